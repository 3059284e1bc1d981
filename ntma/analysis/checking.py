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


def checked_count(
    proposed: np.ndarray, sample: np.ndarray, truth: np.ndarray, known: np.ndarray | None = None
) -> CheckedCount:
    """`proposed` is the model's answer for every row, and `truth` a person's for the rows in `sample`.

    The model's answer parts the rows in two, and the sample gives each part's true rate (stratified PPI;
    Fisch et al., 2024). Samples are small and errors rare, where a normal interval fails, so the interval is
    that of the unreviewed rows' count under Jeffreys' prior.

    `known` is 1 or 0 for any row that a person ruled on, and otherwise NaN. People choose the rows that look
    wrong, so these say nothing of the rates. They only bound each part's count.
    """
    proposed = np.asarray(proposed, dtype=bool)
    truth = np.asarray(truth, dtype=bool)
    if known is None:
        known = np.full(len(proposed), np.nan)
    said = proposed[sample]
    rng = np.random.default_rng(0)
    estimates = []
    draws = np.zeros(_DRAWS)
    for side in (True, False):
        hits = truth[said == side].sum()
        n = np.count_nonzero(said == side)
        ruled = known[proposed == side]
        bounds = np.count_nonzero(ruled == 1), np.count_nonzero(ruled != 0)
        unseen = len(ruled) - n
        rate = hits / n if n else float(side)
        estimates.append(np.clip(hits + unseen * rate, *bounds))
        rates = rng.beta(hits + 0.5, n - hits + 0.5, _DRAWS)
        draws += np.clip(hits + rng.binomial(unseen, rates), *bounds)
    estimate = float(sum(estimates))
    low, high = np.quantile(draws, [0.025, 0.975])
    return CheckedCount(
        estimate,
        float(min(low, estimate)),
        float(max(high, estimate)),
        float(truth[said].mean()) if said.any() else np.nan,
        float(estimates[0] / estimate) if truth.any() else np.nan,
    )
