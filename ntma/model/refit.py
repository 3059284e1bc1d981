"""Topics alone, from a document-term matrix: the quick fits behind stability and the choice of K."""

import numpy as np
import torch
from scipy import sparse

from ntma.network.config import Config
from ntma.network.hardware import side_by_side
from ntma.network.sparse import SparseMatrix
from ntma.network.warm_start import SHARE_PSEUDO_COUNT, fold_in, warm_topics


def fit_topics(
    counts: sparse.csr_matrix, n_topics: int, *, targets: np.ndarray | None = None, seed: int = 0
) -> np.ndarray:
    """β as the warm start gives it. `targets` are `Outcome.as_words` columns, zero for unlabelled rows."""
    with side_by_side():
        return warm_topics(
            sparse.csr_matrix(counts, dtype=np.float32), n_topics, Config(), labels=targets, seed=seed
        ).numpy()


def infer_shares(
    counts: sparse.csr_matrix, beta: np.ndarray, *, steps: int = 20, pseudo_count: float = SHARE_PSEUDO_COUNT
) -> np.ndarray:
    """Shares by plain EM, which treats the topics of any system alike."""
    with side_by_side():
        words = torch.tensor(beta.T, dtype=torch.float32).contiguous()
        return fold_in(
            SparseMatrix(sparse.csr_matrix(counts)), words, steps=steps, pseudo_count=pseudo_count
        ).numpy()
