"""Weighted least squares for many outcomes at once, with errors that hold for small, skewed groups."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse, special

LEVEL = 0.05


@dataclass(frozen=True)
class Sample:
    """Sampling weights and unit codes, one of each a row. Rows of one unit may be correlated."""

    weights: np.ndarray
    units: np.ndarray

    def take(self, rows: np.ndarray) -> "Sample":
        return Sample(self.weights[rows], self.units[rows])

    @cached_property
    def membership(self) -> sparse.csr_matrix:
        """(units, rows): multiplying by it sums within units."""
        codes = np.unique(self.units, return_inverse=True)[1]
        return sparse.csr_matrix((np.ones(len(codes)), (codes, np.arange(len(codes)))))

    @property
    def n_units(self) -> int:
        return self.membership.shape[0]


@dataclass(frozen=True)
class Estimates:
    """Arrays of (contrasts, outcomes)."""

    value: np.ndarray
    error: np.ndarray  # sandwich: HC1, or CR1 when rows share units
    pooled_error: np.ndarray  # if every row had the same variance and every unit the same correlation
    df: np.ndarray  # NaN where one unit carries the estimate, so that nothing can be said

    @property
    def test_error(self) -> np.ndarray:
        # A small group often has no document on a topic; its own variance is then near zero by luck.
        return np.maximum(self.error, self.pooled_error)

    @property
    def critical_value(self) -> np.ndarray:
        return special.stdtrit(self.df, 1 - LEVEL / 2)

    @property
    def p(self) -> np.ndarray:
        return 2 * special.stdtr(self.df, -np.abs(self.value) / self.test_error.clip(1e-9))

    def __getitem__(self, contrasts: slice) -> "Estimates":
        parts = self.value, self.error, self.pooled_error, self.df
        return Estimates(*(part[contrasts] for part in parts))


def estimate(design: np.ndarray, outcomes: np.ndarray, contrasts: np.ndarray, sample: Sample) -> Estimates:
    """Regress outcomes (n, K) on a design (n, p), and estimate the contrasts (c, p) of the coefficients.

    A contrast that the design cannot tell apart from its other columns comes back as NaN.
    """
    weighted = design * sample.weights[:, None]
    gram = weighted.T @ design
    bread = np.linalg.pinv(gram, rcond=1e-11, hermitian=True)
    projection = bread @ gram
    rank = round(np.trace(projection))
    coefficients = bread @ (weighted.T @ outcomes)
    residuals = outcomes - design @ coefficients
    influence = weighted @ (bread @ contrasts.T)  # (n, c): each estimate is influence.T @ outcomes

    identified = np.abs(contrasts @ projection - contrasts).max(axis=1) < 1e-5
    blank = np.where(identified, 0.0, np.nan)[:, None] + np.zeros(outcomes.shape[1])
    no_error = blank if len(design) > rank and sample.n_units > 1 else blank + np.nan
    sandwich, pooled = _variances(influence, residuals, sample, rank)
    return Estimates(
        value=contrasts @ coefficients + blank,
        error=np.sqrt(sandwich) + no_error,
        pooled_error=np.sqrt(pooled) + no_error,
        df=_degrees_of_freedom(influence, sample)[:, None] + no_error,
    )


def _variances(
    influence: np.ndarray, residuals: np.ndarray, sample: Sample, rank: int
) -> tuple[np.ndarray, np.ndarray]:
    n = len(residuals)
    n_units = sample.n_units
    members = sample.membership
    squares = np.square(residuals)
    leverage = np.square(influence)
    residual_sum = squares.sum(axis=0)
    variance = residual_sum / max(n - rank, 1)
    if n_units == n:
        return leverage.T @ squares * n / max(n - rank, 1), np.outer(leverage.sum(axis=0), variance)

    sandwich = np.stack([np.square(_scaled(members, row) @ residuals).sum(axis=0) for row in influence.T])
    sandwich *= n_units / max(n_units - 1, 1) * (n - 1) / max(n - rank, 1)
    sizes = np.diff(members.indptr).astype(float)
    covariance = (np.square(members @ residuals).sum(axis=0) - residual_sum) / (sizes @ (sizes - 1))
    between = covariance.clip(0, variance)
    within = variance - between
    between = between * n_units / max(n_units - rank, 1)  # fitting absorbs part of the units' variation
    pooled = np.outer(leverage.sum(axis=0), within)
    return sandwich, pooled + np.outer(np.square(members @ influence).sum(axis=0), between)


def _scaled(members: sparse.csr_matrix, by_row: np.ndarray) -> sparse.csr_matrix:
    return sparse.csr_matrix((by_row[members.indices], members.indices, members.indptr), members.shape)


def _degrees_of_freedom(influence: np.ndarray, sample: Sample) -> np.ndarray:
    """One less than the effective number of units (Carter, Schnepel and Steigerwald, 2017)."""
    load = np.square(sample.membership @ np.abs(influence))
    with np.errstate(invalid="ignore"):
        df = np.square(load.sum(axis=0)) / np.square(load).sum(axis=0) - 1
    return np.where(df > 1 - 1e-9, df, np.nan)
