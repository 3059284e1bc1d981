"""How well a model predicts: scores with intervals, beside its parts and baselines, and a verdict."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import pandas as pd

from ntma.outcomes import OUTCOMES, Outcome, Total

RESAMPLES = 2000
MOST_BLOCKS = 2000
FEWEST_ROWS = 20
FEWEST_UNITS = 5
SYSTEM_NAMES = {
    "model": "This model",
    "attention": "Topic attention alone",
    "evidence": "Word evidence alone",
    "tfidf": "TF-IDF baseline",
}
METRIC_NAMES = {kind.metric: kind.metric_name for kind in OUTCOMES.values()}
# The stored keys, which outlast any rename of a field.
_VALUES = ("metric", "value", "low", "high", "n", "n_units", "basis", "verdict", "verdict_text", "imbalanced")
_TABLES = ("table", "per_class", "calibration")


@dataclass(frozen=True)
class Scores:
    metric: str
    value: float
    low: float
    high: float
    n: int
    n_units: int
    basis: str
    verdict: str
    verdict_text: str
    imbalanced: bool
    table: pd.DataFrame
    per_class: pd.DataFrame
    calibration: pd.DataFrame

    @property
    def metric_name(self) -> str:
        return METRIC_NAMES[self.metric]

    def to_json(self) -> dict[str, Any]:
        values = [getattr(self, field.name) for field in fields(self)]
        plain = [value.to_dict("split") if isinstance(value, pd.DataFrame) else value for value in values]
        return dict(zip(_VALUES + _TABLES, plain, strict=True))

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Scores":
        return cls(*[saved[key] for key in _VALUES], *[pd.DataFrame(**saved[key]) for key in _TABLES])


def evaluate(
    outcome: Outcome,
    targets: np.ndarray,
    systems: dict[str, np.ndarray],
    probabilities: np.ndarray | None,
    units: np.ndarray,
    basis: str,
) -> Scores:
    """Judge each system's scores (n, C).

    One system is "model". Without a "constant", the best constant guess for these very rows stands in.
    """
    if "constant" not in systems:
        systems = systems | {"constant": np.tile(outcome.prior(targets), (len(targets), 1))}
    n = len(targets)
    n_units = len(np.unique(units))
    decided = {name: outcome.decide(scores) for name, scores in systems.items()}
    draws = bootstrap(outcome, targets, decided, units)
    names = SYSTEM_NAMES | {"constant": f"Always guessing {outcome.constant_guess}"}
    table = pd.DataFrame.from_dict(
        {
            system: {"name": names[system], "score": outcome.score(targets, scores)}
            | dict(zip(("low", "high"), _interval(draws[system], outcome, n_units), strict=True))
            | outcome.metrics(targets, scores)
            for system, scores in systems.items()
        },
        orient="index",
    )
    if "ece" in table:  # only the whole model's scores are meant as probabilities
        table["ece"] = table["ece"].where(table.index == "model")
    if n >= FEWEST_ROWS and n_units >= FEWEST_UNITS:
        rivals: list[str] = [name for name in ("constant", "tfidf") if name in decided]
        leads = {
            name: clear_lead(outcome, targets, decided["model"], decided[name], units) for name in rivals
        }
        verdict, verdict_text = _verdict(leads, table["score"].map(outcome.write_score), outcome)
    else:
        verdict = "chance"
        verdict_text = "There are too few held-out rows or units to tell whether the model beats guessing."
    per_class = _per_class(outcome.classes, targets, decided["model"])
    sizes = per_class["n"][per_class["n"] > 0]
    value, low, high = (float(table.loc["model", column]) for column in ("score", "low", "high"))
    return Scores(
        metric=outcome.metric,
        value=value,
        low=low,
        high=high,
        n=n,
        n_units=n_units,
        basis=basis,
        verdict=verdict,
        verdict_text=verdict_text,
        imbalanced=bool(len(sizes) and sizes.max() >= 3 * sizes.min()),
        table=table,
        per_class=per_class,
        calibration=outcome.calibration(targets, decided["model"], probabilities),
    )


def bootstrap(
    outcome: Outcome, targets: np.ndarray, decided: dict[str, np.ndarray], units: np.ndarray
) -> dict[str, np.ndarray]:
    """Each system's metric on the same resamples of whole units."""
    blocks, n_blocks = _blocks(units)
    picks = np.random.default_rng(0).multinomial(n_blocks, np.full(n_blocks, 1 / n_blocks), size=RESAMPLES)
    total = _weighted_total(picks, blocks)
    return {name: outcome.metric_from(total, targets.astype(float), guess) for name, guess in decided.items()}


def clear_lead(
    outcome: Outcome, targets: np.ndarray, first: np.ndarray, second: np.ndarray, units: np.ndarray
) -> int:
    """1 if the first system's predictions are clearly the better, −1 if the second's are, and otherwise 0.

    A two-sided permutation test at 5%, which swaps the two systems' answers within units. A bootstrap
    would call four documents to none clear, though a coin gives that one time in eight.
    """
    blocks, n_blocks = _blocks(units)
    kept = np.random.default_rng(0).random((RESAMPLES, n_blocks)) < 0.5
    kept[0] = True  # as observed
    both = np.vstack([targets, targets]).astype(float), np.vstack([first, second])
    stacked = np.concatenate([blocks, blocks + n_blocks])
    own, other = (
        outcome.metric_from(_weighted_total(np.hstack([side, ~side]), stacked), *both)
        for side in (kept, ~kept)
    )
    leads = np.nan_to_num(own - other)
    return int(np.sign(leads[0])) if np.mean(np.abs(leads) >= abs(leads[0]) - 1e-12) < 0.05 else 0


def _blocks(units: np.ndarray) -> tuple[np.ndarray, int]:
    """Random blocks of units are as independent as units, and bound the work."""
    codes = np.unique(units, return_inverse=True)[1]
    blocks = np.random.default_rng(0).permutation(codes.max() + 1)[codes] % MOST_BLOCKS
    return blocks, blocks.max() + 1


def _weighted_total(weights: np.ndarray, blocks: np.ndarray) -> Total:
    weights = weights.astype(float)
    return lambda by_row: weights @ np.bincount(blocks, by_row.sum(axis=1, dtype=float))


def _interval(draws: np.ndarray, outcome: Outcome, n_units: int) -> tuple[float, float]:
    draws = draws[np.isfinite(draws)]
    if n_units < 2 or not len(draws):
        return np.nan, np.nan
    low, high = np.quantile(draws, [0.025, 0.975]).tolist()
    if outcome.has_classes and low == 1:  # resampling cannot show an error that was never made
        low = 0.025 ** (1 / n_units)
    return low, high


def _verdict(leads: dict[str, int], written: pd.Series, outcome: Outcome) -> tuple[str, str]:
    guessing = f"always guessing {outcome.constant_guess} ({written['model']} against {written['constant']})"
    if leads["constant"] <= 0:
        return "chance", (
            f"The model does not clearly beat {guessing}. Do not rely on its predictions or highlights."
        )
    if "tfidf" not in leads:
        return "better", f"The model clearly beats {guessing}."
    baseline = f"the TF-IDF baseline ({written['model']} against {written['tfidf']})"
    return {
        -1: ("worse", f"The model beats guessing, but predicts clearly worse than {baseline}."),
        0: ("level", f"The model beats guessing, but does not clearly beat {baseline}."),
        1: ("better", f"The model clearly beats both guessing and {baseline}."),
    }[leads["tfidf"]]


def _per_class(classes: list[str], targets: np.ndarray, decided: np.ndarray) -> pd.DataFrame:
    hits, actual, claimed = (
        part.sum(axis=0, dtype=float)[: len(classes)] for part in (targets * decided, targets, decided)
    )
    with np.errstate(invalid="ignore"):
        figures = {"precision": hits / claimed, "recall": hits / actual, "f1": 2 * hits / (actual + claimed)}
    return pd.DataFrame({"label": classes} | figures | {"n": actual.astype(int)})
