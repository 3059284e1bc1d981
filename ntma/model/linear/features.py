"""Words and word pairs as weighted TF-IDF, with each token's part in them."""

import numpy as np
from scipy import sparse

from ntma.outcomes import Outcome
from ntma.text.subwords import character_grams
from ntma.text.tfidf import inverse_document_frequency, tfidf, with_values
from ntma.text.vocabulary import NONE, Encoded, count_ids, look_up, pair_keys

_SAMPLE_TOKENS = 8_000_000  # pairs are chosen from this many
_RELEVANCE_POWER = 0.4
_MOST_CELLS = 10_000_000
_MOST_TOKENS = 12_000_000
_LEAST_ROWS = 10_000


def common_keys(keys: np.ndarray, most: int) -> np.ndarray:
    """Up to `most` of the commonest keys that occur twice or more, sorted."""
    distinct, counts = np.unique(keys[keys != NONE], return_counts=True)
    distinct = distinct[counts > 1]
    counts = counts[counts > 1]
    return np.sort(distinct[np.argsort(-counts, kind="stable")[:most]])


def table_size(n_outputs: int) -> int:
    """The most pairs that a linear model may weigh."""
    return min(300_000, 6_000_000 // n_outputs)


def most_linear_rows(lengths: np.ndarray, n_outputs: int) -> int:
    """How many of these documents a linear model may learn from. This bounds its memory."""
    within = int(np.searchsorted(np.cumsum(lengths), _MOST_TOKENS)) + 1
    return min(max(within, _LEAST_ROWS), _MOST_CELLS // n_outputs)


def choose_pairs(encoded: Encoded, most: int) -> np.ndarray:
    sample = next(encoded.blocks(_SAMPLE_TOKENS))
    return common_keys(pair_keys(sample.words, sample.firsts), most)


def pair_ids(encoded: Encoded, pairs: np.ndarray) -> np.ndarray:
    """For each token, the pair that it ends."""
    return np.concatenate([look_up(pairs, pair_keys(part.words, part.firsts)) for part in encoded.blocks()])


def count_features(encoded: Encoded, pairs: np.ndarray) -> tuple[sparse.csr_matrix, sparse.csr_matrix]:
    n_words = encoded.n_words + len(encoded.new_words)
    return (
        count_ids(encoded.words, encoded.offsets, n_words),
        count_ids(pair_ids(encoded, pairs), encoded.offsets, len(pairs)),
    )


def ngram_matrix(words: list[str], grams: np.ndarray) -> sparse.csr_matrix:
    """Words by known n-grams. A row has length one if every n-gram of the word is known."""
    hashes, offsets = character_grams(words)
    counts = count_ids(look_up(grams, hashes), offsets, len(grams))
    return with_values(counts, np.repeat(np.diff(offsets).clip(min=1) ** -0.5, np.diff(counts.indptr)))


def weigh_pairs(pairs: sparse.csr_matrix, scales: np.ndarray, words: sparse.csr_matrix) -> sparse.csr_matrix:
    """Shrunk by the share of a text's pairs that are known: one stray pair cannot speak for them all."""
    known = np.asarray(pairs.sum(1) / np.maximum(words.sum(1) - 1, 1)).ravel()
    return with_values(pairs, tfidf(pairs, scales).data * np.repeat(np.sqrt(known), np.diff(pairs.indptr)))


def token_values(
    counts: sparse.csr_matrix, values: sparse.csr_matrix, rows: np.ndarray, ids: np.ndarray
) -> np.ndarray:
    """Each token's even share of its feature's value in its document."""
    if not len(ids):
        return np.zeros(0, dtype=np.float32)
    return np.asarray(with_values(counts, values.data / counts.data)[rows, ids]).ravel()


def learn_scales(counts: sparse.csr_matrix, targets: np.ndarray, outcome: Outcome) -> np.ndarray:
    """IDF, times how much a feature says about the label. The last entry is for a feature never seen."""
    present = sparse.csr_matrix(
        (np.ones_like(counts.data), counts.indices, counts.indptr), (len(targets), counts.shape[1] + 1)
    )
    documents = np.bincount(counts.indices, minlength=present.shape[1])[:, None].astype(np.float32)
    relevance = outcome.relevance(present.T @ targets, documents, targets)
    return (inverse_document_frequency(present) * relevance**_RELEVANCE_POWER).astype(np.float32)


def sentence_vectors(encoded: Encoded) -> tuple[np.ndarray, np.ndarray]:
    """The sum of each document's pretrained states at length one, and the length that it had."""
    assert encoded.states is not None
    vectors = encoded.states.sums(encoded.offsets)
    lengths = np.linalg.norm(vectors, axis=1).clip(min=1e-9)
    return vectors / lengths[:, None], lengths
