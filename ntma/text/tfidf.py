"""Sublinear TF-IDF, on sparse counts of documents by terms."""

import numpy as np
from scipy import sparse


def with_values(matrix: sparse.csr_matrix, values: np.ndarray) -> sparse.csr_matrix:
    data = values.astype(np.float32, copy=False)
    return sparse.csr_matrix((data, matrix.indices, matrix.indptr), matrix.shape)


def sublinear(counts: sparse.csr_matrix) -> sparse.csr_matrix:
    """Repeats of a word within a document say less than its first use."""
    return with_values(counts, 1 + np.log(counts.data))


def inverse_document_frequency(counts: sparse.csr_matrix) -> np.ndarray:
    documents = np.bincount(counts.indices, minlength=counts.shape[1])
    return (np.log((counts.shape[0] + 1) / (documents + 1)) + 1).astype(np.float32)


def tfidf(counts: sparse.csr_matrix, idf: np.ndarray | None = None) -> sparse.csr_matrix:
    """Rows of length one. `idf` weighs the columns, and is by default that of these counts."""
    idf = inverse_document_frequency(counts) if idf is None else idf
    values = sublinear(counts).data * idf[counts.indices]
    norms = np.sqrt(with_values(counts, values**2) @ np.ones(counts.shape[1], np.float32))
    return with_values(counts, values / np.repeat(np.maximum(norms, 1e-12), np.diff(counts.indptr)))
