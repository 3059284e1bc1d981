"""A topic's count, corrected by a random sample of reviewed rows: prediction-powered inference."""

from typing import NamedTuple

import numpy as np

_DRAWS = 4_000


class CheckedCount(NamedTuple):
    estimate: float
    low: float  # of a 95% interval
    high: float
    precision: float
    recall: float


def checked_count(proposed: np.ndarray, sample: np.ndarray, truth: np.ndarray) -> CheckedCount:
    """`proposed` is the model's answer for every row, and `truth` a person's for the rows in `sample`.

    The model's answer parts the rows in two, and the sample gives each part's true rate (stratified PPI;
    Fisch et al., 2024). Samples are small and errors rare, where a normal interval fails, so the interval is
    that of the unreviewed rows' count under Jeffreys' prior.
    """
    proposed, truth = np.asarray(proposed, dtype=bool), np.asarray(truth, dtype=bool)
    rng, said = np.random.default_rng(0), proposed[sample]
    estimates, draws = [], np.full(_DRAWS, truth.sum())
    for side in (True, False):
        hits, n = truth[said == side].sum(), np.count_nonzero(said == side)
        unseen = np.count_nonzero(proposed == side) - n
        estimates.append(hits + unseen * (hits / n if n else float(side)))
        draws += rng.binomial(unseen, rng.beta(hits + 0.5, n - hits + 0.5, _DRAWS))
    estimate, (low, high) = float(sum(estimates)), np.quantile(draws, [0.025, 0.975])
    return CheckedCount(
        estimate,
        float(min(low, estimate)),
        float(max(high, estimate)),
        float(truth[said].mean()) if said.any() else np.nan,
        float(estimates[0] / estimate) if truth.any() else np.nan,
    )
