"""First values for the word embeddings, learned from the corpus itself."""

import numpy as np
import torch
from torch import Tensor

from ntma.model.settings import StartSettings
from ntma.network.sparse import SparseMatrix, truncated_svd
from ntma.text.tfidf import tfidf
from ntma.text.vocabulary import NONE, Encoded, count_ids

_SAMPLE_TOKENS = 3_000_000


def word_vectors(
    encoded: Encoded, n_embedded: int, dim: int, settings: StartSettings, seed: int, device: torch.device
) -> Tensor:
    """(n_embedded, dim), with zeros for UNKNOWN first."""
    sample = next(encoded.blocks(_SAMPLE_TOKENS))
    ids = np.where(sample.words < n_embedded - 1, sample.words + 1, NONE)
    if settings.word_vectors == "word2vec":
        return _word2vec(np.where(sample.content, ids, NONE), sample.offsets, n_embedded, dim, seed)
    matrix = SparseMatrix(tfidf(count_ids(ids, sample.offsets, n_embedded)), device)
    vectors = truncated_svd(matrix, dim, seed, rounds=2)[2]
    return torch.nn.functional.normalize(vectors, dim=1, eps=1e-6) * settings.word_vector_length


def _word2vec(ids: np.ndarray, offsets: np.ndarray, n_embedded: int, dim: int, seed: int) -> Tensor:
    from gensim.models import Word2Vec

    sentences = [part[part != NONE].tolist() for part in np.split(ids, offsets[1:-1])]
    vectors = np.zeros((n_embedded, dim), dtype=np.float32)
    if any(sentences):
        trained = Word2Vec(sentences, vector_size=dim, min_count=1, seed=seed, workers=1).wv
        vectors[trained.index_to_key] = trained.vectors
    return torch.as_tensor(vectors)
