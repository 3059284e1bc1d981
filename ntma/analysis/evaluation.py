"""How well a model predicts: scores with intervals, beside its parts and baselines, and a verdict."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

RESAMPLES = 2000
MOST_BLOCKS = 2000
FEWEST_ROWS, FEWEST_UNITS = 20, 5
METRIC_NAMES = {"accuracy": "Accuracy", "r2": "R²", "micro_f1": "Micro-F1"}
GUESSES = {"accuracy": "the commonest class", "r2": "the mean", "micro_f1": "the commonest tags"}
SYSTEM_NAMES = {
    "model": "This model",
    "attention": "Topic attention alone",
    "evidence": "Word evidence alone",
    "tfidf": "TF-IDF baseline",
}
TABLES = ("table", "per_class", "calibration")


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
        return vars(self) | {name: getattr(self, name).to_dict("split") for name in TABLES}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Scores":
        return cls(**saved | {name: pd.DataFrame(**saved[name]) for name in TABLES})


def evaluate(
    outcome: Any,
    classes: list[str],
    targets: np.ndarray,
    systems: dict[str, np.ndarray],
    probabilities: np.ndarray | None,
    units: np.ndarray,
    basis: str,
) -> Scores:
    """Judge each system's scores (n, C) by the model's `outcome`.

    One system is "model". Without a "constant", the best constant guess for these very rows stands in.
    """
    if "constant" not in systems:
        systems = systems | {"constant": np.tile(outcome.prior(targets), (len(targets), 1))}
    metric, n, n_units = outcome.metric, len(targets), len(np.unique(units))
    decided = {name: outcome.decide(scores) for name, scores in systems.items()}
    draws = bootstrap(metric, targets, decided, units)
    names = SYSTEM_NAMES | {"constant": f"Always guessing {GUESSES[metric]}"}
    table = pd.DataFrame.from_dict(
        {
            system: {"name": names[system], "score": outcome.score(targets, scores)}
            | dict(zip(("low", "high"), _interval(draws[system], metric, n_units), strict=True))
            | outcome.metrics(targets, scores)
            for system, scores in systems.items()
        },
        orient="index",
    )
    if "ece" in table:  # only the whole model's scores are meant as probabilities
        table["ece"] = table["ece"].where(table.index == "model")
    verdict, verdict_text = _verdict(draws, table, metric, n >= FEWEST_ROWS and n_units >= FEWEST_UNITS)
    per_class = _per_class(classes, targets, decided["model"])
    sizes = per_class["n"][per_class["n"] > 0]
    value, low, high = (float(table.loc["model", column]) for column in ("score", "low", "high"))
    return Scores(
        metric=metric,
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
        calibration=_calibration(metric, targets, decided["model"], probabilities),
    )


def bootstrap(
    metric: str, targets: np.ndarray, decided: dict[str, np.ndarray], units: np.ndarray
) -> dict[str, np.ndarray]:
    """Each system's metric on the same resamples of whole units, from sums that add up over rows."""
    rng = np.random.default_rng(0)
    codes = np.unique(units, return_inverse=True)[1]
    # Random blocks of units are as independent as units, and bound the work.
    blocks = rng.permutation(codes.max() + 1)[codes] % MOST_BLOCKS
    n_blocks = blocks.max() + 1
    picks = rng.multinomial(n_blocks, np.full(n_blocks, 1 / n_blocks), size=RESAMPLES).astype(float)

    def total(by_row: np.ndarray) -> np.ndarray:
        return picks @ np.bincount(blocks, by_row.sum(axis=1, dtype=float))

    targets, rows = targets.astype(float), total(np.ones((len(targets), 1)))
    if metric == "r2":
        centred = targets - targets.mean()
        spread = total(centred**2) - total(centred) ** 2 / rows
        spread[spread <= 1e-9 * spread.max()] = np.nan
        return {name: 1 - total((targets - guess) ** 2) / spread for name, guess in decided.items()}
    if metric == "accuracy":
        return {name: total(targets * guess) / rows for name, guess in decided.items()}
    return {
        name: 2 * total(targets * guess) / total(targets + guess).clip(1) for name, guess in decided.items()
    }


def _percentiles(draws: np.ndarray) -> tuple[float, float]:
    draws = draws[np.isfinite(draws)]
    low, high = np.quantile(draws, [0.025, 0.975]) if len(draws) else (np.nan, np.nan)
    return float(low), float(high)


def _interval(draws: np.ndarray, metric: str, n_units: int) -> tuple[float, float]:
    if n_units < 2:
        return np.nan, np.nan
    low, high = _percentiles(draws)
    if metric != "r2" and low == 1:  # resampling cannot show an error that was never made
        low = 0.025 ** (1 / n_units)
    return low, high


def _verdict(draws: dict[str, np.ndarray], table: pd.DataFrame, metric: str, enough: bool) -> tuple[str, str]:
    if not enough:
        return "chance", "There are too few held-out rows or units to tell whether the model beats guessing."
    written = (
        table["score"].map(("{:.1%}" if metric == "accuracy" else "{:z.3f}").format).str.replace("-", "−")
    )
    own, guess = written["model"], written["constant"]
    if not _percentiles(draws["model"] - draws["constant"])[0] > 0:
        return "chance", (
            f"The model does not clearly beat always guessing {GUESSES[metric]} ({own} against {guess}). "
            "Do not rely on its predictions or highlights."
        )
    if "tfidf" not in draws:
        return "better", f"The model clearly beats always guessing {GUESSES[metric]} ({own} against {guess})."
    low, high = _percentiles(draws["model"] - draws["tfidf"])
    against = f"the TF-IDF baseline ({own} against {written['tfidf']})"
    if high < 0:
        return "worse", f"The model beats guessing, but predicts clearly worse than {against}."
    if low <= 0:
        return "level", f"The model beats guessing, but does not clearly beat {against}."
    return "better", f"The model clearly beats both guessing and {against}."


def _per_class(classes: list[str], targets: np.ndarray, decided: np.ndarray) -> pd.DataFrame:
    hits, actual, claimed = (
        part.sum(axis=0, dtype=float)[: len(classes)] for part in (targets * decided, targets, decided)
    )
    with np.errstate(invalid="ignore"):
        figures = {"precision": hits / claimed, "recall": hits / actual, "f1": 2 * hits / (actual + claimed)}
    return pd.DataFrame({"label": classes} | figures | {"n": actual.astype(int)})


def _calibration(
    metric: str, targets: np.ndarray, decided: np.ndarray, probabilities: np.ndarray | None
) -> pd.DataFrame:
    if probabilities is None:
        predicted, observed = decided.ravel(), targets.ravel()
        bins = predicted.argsort().argsort() * 10 // len(predicted)
    else:
        judged = decided > 0 if metric == "accuracy" else np.ones(targets.shape, bool)
        predicted, observed = probabilities[judged], targets[judged]
        bins = (predicted * 10).astype(int).clip(max=9)
    grouped = pd.DataFrame({"predicted": predicted, "observed": observed}, dtype=float).groupby(bins)
    return grouped.mean().assign(n=grouped.size()).reset_index(drop=True)
