"""First values for the word embeddings, learned from the corpus itself."""

import numpy as np
from sklearn.utils.extmath import randomized_svd

from ntma.text.tfidf import tfidf
from ntma.text.vocabulary import NONE, Encoded, count_ids

_SAMPLE_TOKENS = 3_000_000
_LENGTH = 2.0  # of a vector from the SVD


def word_vectors(encoded: Encoded, n_embedded: int, dim: int, method: str, seed: int) -> np.ndarray:
    """(n_embedded, dim), with zeros for UNKNOWN first."""
    sample = next(encoded.blocks(_SAMPLE_TOKENS))
    ids = np.where(sample.words < n_embedded - 1, sample.words + 1, NONE)
    if method == "word2vec":
        return _word2vec(np.where(sample.content, ids, NONE), sample.offsets, n_embedded, dim, seed)
    matrix = tfidf(count_ids(ids, sample.offsets, n_embedded))
    directions = randomized_svd(matrix, min(dim, *matrix.shape), n_iter=2, random_state=seed)[2].T
    lengths = np.linalg.norm(directions, axis=1, keepdims=True).clip(min=1e-6)
    return np.pad(_LENGTH * directions / lengths, ((0, 0), (0, dim - directions.shape[1])))


def _word2vec(ids: np.ndarray, offsets: np.ndarray, n_embedded: int, dim: int, seed: int) -> np.ndarray:
    from gensim.models import Word2Vec

    sentences = [part[part != NONE].tolist() for part in np.split(ids, offsets[1:-1])]
    vectors = np.zeros((n_embedded, dim), dtype=np.float32)
    if any(sentences):
        trained = Word2Vec(sentences, vector_size=dim, min_count=1, seed=seed, workers=1).wv
        vectors[trained.index_to_key] = trained.vectors
    return vectors
