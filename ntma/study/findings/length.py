"""Longer answers raise more topics, so whatever goes with length seems to go with every topic."""

import numpy as np
import pandas as pd

from ntma.study.observations import Base

BENDS = (0.2, 0.4, 0.6, 0.8)  # quantiles of length at which its effect may change
HOLDS_FROM = 0.5  # of an estimate's size


def length_controls(base: Base) -> np.ndarray:
    """A broken line in the logarithm of length. It has no columns where length cannot matter."""
    length = np.log1p(base.data.results["n_tokens"].to_numpy(float)[base.rows])
    if base.measure == "share" or not np.ptp(length):
        return np.empty((len(length), 0))
    bends = np.unique([length.min(), *np.quantile(length, BENDS)])
    return (length[:, None] - bends).clip(0)


def explained_away(estimates: pd.Series, controlled: pd.Series, still_clear: pd.Series) -> np.ndarray:
    """Whether further controls halve an estimate, or leave it no longer clear."""
    with np.errstate(invalid="ignore", divide="ignore"):
        kept = controlled.to_numpy(float) / estimates.to_numpy(float)
    return ~((kept > HOLDS_FROM) & still_clear.to_numpy(bool))


def marked_for_length(base: Base, tests: pd.DataFrame, at_equal_length: pd.DataFrame | None) -> pd.DataFrame:
    """Add `length`, which marks the significant tests that answers of equal length do not bear out.

    A topic that short answers raise more owes nothing to having more words in which to come up.
    """
    if at_equal_length is None:
        return tests.assign(length=False)
    length = length_controls(base)[:, 0]
    grows_with_length = (length - length.mean()) @ base.amounts > 0
    gone = explained_away(tests["estimate"], at_equal_length["estimate"], at_equal_length["significant"])
    return tests.assign(length=tests["significant"] & gone & grows_with_length[tests["topic"]])
