"""How topics differ between groups, change along a line and go with an outcome.

`amounts` is (n, K): each document's shares of text, or 1 where it raises the topic. Each function returns a
long table with a `topic` column of positions in it. `controls` is an (n, m) matrix, and m may be 0.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import linalg, sparse

from ntma.analysis.regression import LEVEL, Estimates, Sample, estimate

SMALL_BASE = 30
SHARE_STEP = 0.1  # a score's slope is given per ten points of share
FEWEST_DF = 3  # with fewer, a test rests wholly on units being normal, and topics' shares are far from it
_OUTCOMES_AT_ONCE = 64


@dataclass(frozen=True)
class PassageTones:
    """Every passage of every text, also those that raise no topic."""

    rows: np.ndarray  # (P,)
    tone: np.ndarray  # (P,) from -1 to 1; NaN in a language that is not read
    topics: sparse.csr_matrix  # bool (P, K)

    def of_texts(self, n_rows: int) -> np.ndarray:
        """Each text's mean, and 0 where it has none."""
        n_passages = np.bincount(self.rows, minlength=n_rows)
        return np.bincount(self.rows, np.nan_to_num(self.tone), n_rows) / n_passages.clip(1)


def group_shares(
    amounts: np.ndarray, groups: np.ndarray, controls: np.ndarray, sample: Sample, reference: int | None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each group's mean at average controls, and its difference from the reference or the rest.

    `groups` are codes 0..G-1, all in use. The two tables have the same rows.
    """
    own = np.eye(groups.max() + 1)
    if reference is None:
        rest = (1 - own) * np.bincount(groups, sample.weights)
        other = rest / rest.sum(axis=1, keepdims=True).clip(1e-300)
    else:
        other = own[[reference] * len(own)]
    estimates = group_contrasts(amounts, groups, np.vstack([own, own - other]), controls, sample)
    means = mean_shares(estimates[: len(own)], amounts, groups, sample)
    differences = as_tests(estimates[len(own) :])
    untested = (means["group"] == reference) | (len(own) == 1)
    differences.loc[untested, differences.columns != "topic"] = np.nan
    return means, differences


def group_contrasts(
    outcomes: np.ndarray, groups: np.ndarray, contrasts: np.ndarray, controls: np.ndarray, sample: Sample
) -> Estimates:
    """Weighted sums (c, G) of the groups' means at average controls."""
    controls = _standardised(controls, sample)
    design = np.hstack([np.eye(contrasts.shape[1])[groups], controls])
    return _estimate(design, outcomes, np.pad(contrasts, [(0, 0), (0, controls.shape[1])]), sample)


def mean_shares(means: Estimates, amounts: np.ndarray, groups: np.ndarray, sample: Sample) -> pd.DataFrame:
    """Wilson intervals at an effective sample size: shares are skewed, and must stay within 0..1."""
    value = means.value.round(12) + 0.0
    overall = sample.weights @ amounts / sample.weights.sum()
    mean = value.clip(1e-9, 1 - 1e-9)
    overall = overall.clip(1e-9, 1 - 1e-9)
    inverse_size = np.maximum(
        means.error**2 / (mean * (1 - mean)), means.pooled_error**2 / (overall * (1 - overall))
    )
    pull = means.critical_value**2 * inverse_size
    margin = np.sqrt(pull * mean * (1 - mean) + pull**2 / 4)
    low, high = ((mean + pull / 2 + side * margin) / (1 + pull) for side in (-1, 1))
    # Controls can adjust a mean to outside 0..1, where only the symmetric interval makes sense.
    outside = (value < 0) | (value > 1)
    symmetric = means.critical_value * means.test_error
    table = _long(
        estimate=value,
        error=means.error,
        low=np.where(outside, value - symmetric, low),
        high=np.where(outside, value + symmetric, high),
    )
    group = np.repeat(np.arange(len(value)), amounts.shape[1])
    n = np.bincount(groups)[group]
    n_units = pd.Series(sample.units).groupby(groups).nunique().to_numpy()[group]
    return table.assign(group=group, n=n, n_units=n_units, small_base=n < SMALL_BASE)


def share_slopes(amounts: np.ndarray, x: np.ndarray, controls: np.ndarray, sample: Sample) -> pd.DataFrame:
    """Each topic's change for one unit of x."""
    return as_tests(_slope(x, amounts, _standardised(controls, sample), sample))


def score_slopes(shares: np.ndarray, score: np.ndarray, controls: np.ndarray, sample: Sample) -> pd.DataFrame:
    """The difference in score that goes with ten points more of a topic, one topic at a time."""
    controls = _standardised(controls, sample)
    return as_tests(
        _beside(_slope(share / SHARE_STEP, score[:, None], controls, sample) for share in shares.T)
    )


def outcome_gaps(
    kinds: Iterable[tuple[np.ndarray, np.ndarray]],
    ways: np.ndarray,
    outcomes: sparse.csc_matrix,
    sample: Sample,
) -> pd.DataFrame:
    """How the outcomes (n, L) of those who raise a topic differ from those of the rows that do not.

    `kinds` gives, topic by topic, each row's kind of mention (from 1, or 0 if it has none) and the controls.
    Each row of `ways` marks the kinds that count as one way of raising the topic, and ways may share a kind.
    `impact` is the gap times the rate of raising, and its interval allows for the error of both.
    """
    blocks = range(0, outcomes.shape[1], _OUTCOMES_AT_ONCE)
    weights = sample.weights / sample.weights.sum()
    gaps = []
    rates = []
    rate_errors = []
    counts = []
    for codes, controls in kinds:
        raised = ways.T[codes]
        rate = weights @ raised
        with np.errstate(invalid="ignore"):
            contrasts = ways * np.bincount(codes, weights, ways.shape[1]) / rate[:, None]
        contrasts[:, 0] = -1
        parts = (outcomes[:, at : at + _OUTCOMES_AT_ONCE].toarray() for at in blocks)
        gaps.append(_beside(group_contrasts(part, codes, contrasts, controls, sample) for part in parts))
        rates.append(rate)
        rate_errors.append(np.linalg.norm(sample.membership @ (weights[:, None] * (raised - rate)), axis=0))
        counts.append(raised.sum(axis=0).astype(int))

    gap = _beside(gaps)
    n_outcomes = outcomes.shape[1]
    rate, rate_error, n_raising = (
        np.repeat(part, n_outcomes, axis=0).T for part in (rates, rate_errors, counts)
    )
    impact = rate * gap.value
    margin = _for_tests(gap).critical_value * np.hypot(rate * gap.test_error, gap.value * rate_error)
    table = as_tests(gap)
    topic, outcome = np.divmod(table["topic"].to_numpy(), n_outcomes)
    added = _long(estimate=impact, rate=rate, n_raising=n_raising, margin=margin)
    return table.assign(
        topic=topic,
        outcome=outcome,
        way=np.repeat(np.arange(len(ways)), impact.shape[1]),
        n_raising=added["n_raising"],
        rate=added["rate"],
        impact=added["estimate"],
        impact_low=added["estimate"] - added["margin"],
        impact_high=added["estimate"] + added["margin"],
    )


def other_tones(passages: PassageTones, rows: np.ndarray, n_rows: int) -> Iterator[np.ndarray]:
    """Topic by topic, controls for the tone of the passages in each of the rows that are not on the topic.

    The powers let the outcome follow tone along a curve. A text with no other passage gives nothing to adjust
    for, and gets the mean of those that do not raise the topic.
    """
    scores = np.nan_to_num(passages.tone)
    terms = np.column_stack([np.ones(len(scores)), scores, scores.clip(max=0)])
    totals = np.column_stack([np.bincount(passages.rows, term, n_rows) for term in terms.T])[rows]
    topics = passages.topics.tocsc()
    for topic in range(topics.shape[1]):
        on = topics[:, topic].nonzero()[0]
        own = np.column_stack([np.bincount(passages.rows[on], term, n_rows) for term in terms[on].T])[rows]
        # One typical passage is added, as one passage says less about its writer than ten do.
        count, tone, negative = (totals - own + terms.mean(axis=0)).T
        mean = tone / count
        controls = np.column_stack([mean, mean**2, mean**3, negative / count])
        if (silent := own[:, 0] == 0).any():
            controls[(count == 1) & ~silent] = controls[silent].mean(axis=0)
        yield controls.round(9)


def explained(groups: sparse.csr_matrix, raised: sparse.csr_matrix) -> float:
    """How far mentions (n, K) account for membership of groups (n, G): the adjusted R²."""
    n = groups.shape[0]
    design = sparse.hstack([np.ones((n, 1)), raised], format="csr", dtype=float)
    inverse, rank = linalg.pinvh((design.T @ design).toarray(), return_rank=True)
    sums = (design.T @ groups).toarray()
    sizes = sums[0]
    total = (sizes - sizes**2 / n).sum()
    if n <= 2 * rank or not total:
        return 0.0
    residual = sizes.sum() - (sums * (inverse @ sums)).sum()
    return float(1 - residual / total * (n - 1) / (n - rank))


def as_tests(estimates: Estimates) -> pd.DataFrame:
    estimates = _for_tests(estimates)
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


def corrected(tests: pd.DataFrame) -> pd.DataFrame:
    """Add `p_adjusted` and `significant` by Benjamini and Hochberg's rule. A row with no p is no test."""
    from scipy.stats import false_discovery_control  # slow to import, and only findings need it

    adjusted = tests["p"].to_numpy(float, copy=True)
    tested = np.isfinite(adjusted)
    adjusted[tested] = false_discovery_control(adjusted[tested])
    return tests.assign(p_adjusted=adjusted, significant=adjusted < LEVEL)


def _estimate(design: np.ndarray, outcomes: np.ndarray, contrasts: np.ndarray, sample: Sample) -> Estimates:
    """Each column of the design that is constant within units uses up one unit's degree of freedom."""
    estimates = estimate(design, outcomes, contrasts, sample)
    if sample.n_units == len(design):
        return estimates
    weighted = design * sample.weights[:, None]
    sums = sample.membership @ weighted
    between = sums.T @ (sums / (sample.membership @ sample.weights)[:, None])
    used_up = np.trace(np.linalg.pinv(weighted.T @ design, rcond=1e-11, hermitian=True) @ between)
    df = np.minimum(estimates.df, (estimates.df + 1) * (1 - used_up / sample.n_units))
    return replace(estimates, df=np.where(df > 1 - 1e-9, df, np.nan))


def _for_tests(estimates: Estimates) -> Estimates:
    return replace(estimates, df=np.where(estimates.df > FEWEST_DF - 1e-9, estimates.df, np.nan))


def _slope(x: np.ndarray, outcomes: np.ndarray, controls: np.ndarray, sample: Sample) -> Estimates:
    design = np.column_stack([x - x.mean(), np.ones(len(x)), controls])
    return _estimate(design, outcomes, np.eye(1, design.shape[1]), sample)


def _standardised(controls: np.ndarray, sample: Sample) -> np.ndarray:
    controls = controls[:, np.ptp(controls, axis=0) > 0]
    centred = controls - sample.weights @ controls / sample.weights.sum()
    return centred / centred.std(axis=0)


def _beside(fits: Iterable[Estimates]) -> Estimates:
    parts: Iterable[Sequence[np.ndarray]] = [(f.value, f.error, f.pooled_error, f.df) for f in fits]
    return Estimates(*map(np.hstack, zip(*parts, strict=True)))


def _long(**columns: np.ndarray) -> pd.DataFrame:
    n_contrasts, n_topics = columns["estimate"].shape
    topic = np.tile(np.arange(n_topics), n_contrasts)
    return pd.DataFrame({"topic": topic} | {name: values.ravel() for name, values in columns.items()})
