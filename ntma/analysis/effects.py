"""How topic shares (n, K) differ between groups, change over time and go with a score.

Each function returns a long table with a `topic` column of positions in `shares`. `controls` is an (n, m)
matrix, and m may be 0.
"""

import numpy as np
import pandas as pd

from ntma.analysis.regression import LEVEL, Estimates, Sample, adjust_p, estimate

SMALL_BASE = 30
SHARE_STEP = 0.1  # a score's slope is given per ten points of share


def group_shares(
    shares: np.ndarray, groups: np.ndarray, controls: np.ndarray, sample: Sample, reference: int | None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each group's mean shares at average controls, and their difference from the reference or the rest.

    `groups` are codes 0..G-1, all in use. The two tables have the same rows.
    """
    own = np.eye(groups.max() + 1)
    mass = np.bincount(groups, sample.weights)
    if reference is None:
        rest = (1 - own) * mass
        other = rest / rest.sum(axis=1, keepdims=True).clip(1e-300)
    else:
        other = own[[reference] * len(own)]
    contrasts = np.pad(np.vstack([own, own - other]), [(0, 0), (0, controls.shape[1])])
    design = np.hstack([own[groups], _standardised(controls, sample)])
    estimates = estimate(design, shares, contrasts, sample)

    overall = sample.weights @ shares / sample.weights.sum()
    means, differences = _means(estimates[: len(own)], overall), _tests(estimates[len(own) :])
    group = np.repeat(np.arange(len(own)), shares.shape[1])
    untested = (group == reference) | (len(own) == 1)
    differences.loc[untested, differences.columns != "topic"] = np.nan
    n = np.bincount(groups)[group]
    n_units = pd.Series(sample.units).groupby(groups).nunique().to_numpy()[group]
    return means.assign(group=group, n=n, n_units=n_units, small_base=n < SMALL_BASE), differences


def share_slopes(shares: np.ndarray, x: np.ndarray, controls: np.ndarray, sample: Sample) -> pd.DataFrame:
    """Each topic's change in share for one unit of x."""
    return _tests(_slope(x, shares, _standardised(controls, sample), sample))


def score_slopes(shares: np.ndarray, score: np.ndarray, controls: np.ndarray, sample: Sample) -> pd.DataFrame:
    """The difference in score that goes with ten points more of a topic, one topic at a time."""
    controls = _standardised(controls, sample)
    fits = [_slope(share / SHARE_STEP, score[:, None], controls, sample) for share in shares.T]
    parts = ("value", "error", "pooled_error", "df")
    return _tests(Estimates(*(np.hstack([getattr(fit, part) for fit in fits]) for part in parts)))


def corrected(tests: pd.DataFrame) -> pd.DataFrame:
    """Add `p_adjusted` and `significant`, taking all the rows as one family of tests."""
    adjusted = adjust_p(tests["p"].to_numpy())
    return tests.assign(p_adjusted=adjusted, significant=adjusted < LEVEL)


def _slope(x: np.ndarray, outcomes: np.ndarray, controls: np.ndarray, sample: Sample) -> Estimates:
    design = np.column_stack([x - x.mean(), np.ones(len(x)), controls])
    return estimate(design, outcomes, np.eye(1, design.shape[1]), sample)


def _standardised(controls: np.ndarray, sample: Sample) -> np.ndarray:
    controls = controls[:, np.ptp(controls, axis=0) > 0]
    centred = controls - sample.weights @ controls / sample.weights.sum()
    return centred / centred.std(axis=0)


def _tests(estimates: Estimates) -> pd.DataFrame:
    margin = estimates.critical_value * estimates.test_error
    return _long(
        estimate=estimates.value,
        error=estimates.error,
        test_error=estimates.test_error,
        df=estimates.df,
        low=estimates.value - margin,
        high=estimates.value + margin,
        p=estimates.p,
    )


def _means(estimates: Estimates, overall: np.ndarray) -> pd.DataFrame:
    """Wilson intervals at an effective sample size: shares are skewed, and must stay within 0..1."""
    mean, overall = estimates.value.clip(1e-9, 1 - 1e-9), overall.clip(1e-9, 1 - 1e-9)
    inverse_size = np.maximum(
        estimates.error**2 / (mean * (1 - mean)), estimates.pooled_error**2 / (overall * (1 - overall))
    )
    pull = estimates.critical_value**2 * inverse_size
    margin = np.sqrt(pull * mean * (1 - mean) + pull**2 / 4)
    low, high = ((mean + pull / 2 + side * margin) / (1 + pull) for side in (-1, 1))
    # Controls can adjust a mean to outside 0..1, where only the symmetric interval makes sense.
    outside = (estimates.value < 0) | (estimates.value > 1)
    symmetric = estimates.critical_value * estimates.test_error
    return _long(
        estimate=estimates.value,
        error=estimates.error,
        low=np.where(outside, estimates.value - symmetric, low),
        high=np.where(outside, estimates.value + symmetric, high),
    )


def _long(**columns: np.ndarray) -> pd.DataFrame:
    n_contrasts, n_topics = columns["estimate"].shape
    topic = np.tile(np.arange(n_topics), n_contrasts)
    return pd.DataFrame({"topic": topic} | {name: values.ravel() for name, values in columns.items()})
