"""Checks that training produced a model worth keeping."""

import numpy as np
import torch
from scipy import sparse

from ntma.errors import TrainingError
from ntma.network.tam import TAM

_WORSE_THAN_NO_TOPICS = 0.7  # nats a word
_LEAST_VARIATION = 0.005
_REMEDY = "Return to the default settings, or try another seed."


def check_health(network: TAM, counts: sparse.csr_matrix, shares: np.ndarray, beta: np.ndarray) -> None:
    """`counts` and `shares` belong to some training documents that have terms."""
    if not all(bool(torch.isfinite(weight).all()) for weight in network.parameters()):
        raise TrainingError(f"Training diverged: some weights are not finite. {_REMEDY}")
    cells = counts.tocoo()
    likelihoods = np.einsum("ik,ik->i", shares[cells.row], beta.T[cells.col])
    overall = np.bincount(cells.col, cells.data)[cells.col] / cells.data.sum()
    gain = np.average(np.log(likelihoods.clip(1e-30) / overall), weights=cells.data)
    if not gain > -_WORSE_THAN_NO_TOPICS:
        raise TrainingError(
            f"Training diverged: the topics fit the texts worse than no topics would. {_REMEDY}"
        )
    if len(beta) > 1 and min(_variation(shares), _variation(beta)) < _LEAST_VARIATION:
        raise TrainingError(
            "Training collapsed: the topics, or the documents' shares of them, are all alike. "
            f"The texts may differ too little. {_REMEDY}"
        )


def _variation(distributions: np.ndarray) -> float:
    return float(np.abs(distributions - distributions.mean(0)).sum(1).mean() / 2)
