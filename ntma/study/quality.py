"""How far to trust the topics: coherence, flags, stability and the choice of their number."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ntma.analysis import flags, stability, sweep
from ntma.analysis.quality import coherence, diversity, top_terms
from ntma.errors import InputError
from ntma.study import folder as files
from ntma.study.progress import Callback, Reporter
from ntma.study.scoring import labels_at

if TYPE_CHECKING:
    from ntma.study.study import Study

MOST_ROWS = 20_000
ROWS_FOR_COHERENCE = 1000  # in fewer, most pairs of words never meet
FEWEST_TO_REFIT = 20


@dataclass(frozen=True)
class Quality:
    coherence: float
    diversity: float
    perplexity: float | None
    stability: float | None
    stability_runs: int
    basis: str


def topic_quality(study: "Study") -> pd.DataFrame:
    topics, rows = study.curated, _reference_rows(study)[0]
    top, sizes = top_terms(study.beta.to_numpy()), study.topics["share"].to_numpy()
    counts, shares = study.counts[rows], study.shares.to_numpy()[rows]
    came_back = np.array(_saved_stability(study)["came_back"] or [np.nan] * study.n_topics)
    steadiness = topics.fold(came_back * topics.trained.sizes) / sizes
    repeated = flags.duplicate_of(topics.similarities, sizes)
    raised = {
        "duplicate": repeated >= 0,
        "tiny": sizes < flags.TINY_SHARE / study.n_topics,
        "boilerplate": flags.is_formula(top, counts, shares) | flags.is_filler(shares),
        "unstable": steadiness < flags.STABLE_FROM - 1e-9,
    }
    return study.topics[["name", "share"]].assign(
        coherence=coherence(top, counts),
        exclusivity=[
            topics.exclusivity(topic)[terms].mean() for topic, terms in zip(topics.ids, top, strict=True)
        ],
        stability=steadiness.round(9),
        flags=[[name for name, where in raised.items() if where[position]] for position in range(len(top))],
        duplicate_of=pd.array(topics.ids, dtype="Int64").take(repeated, allow_fill=True),
    )


def quality(study: "Study") -> Quality:
    table, runs = topic_quality(study), _saved_stability(study)["runs"]
    return Quality(
        coherence=float(table["coherence"].mean()),
        diversity=diversity(top_terms(study.beta.to_numpy())),
        perplexity=study.manifest["perplexity"],
        stability=float(table["stability"].mean()) if runs else None,
        stability_runs=runs,
        basis=_reference_rows(study)[1],
    )


def measure_stability(study: "Study", runs: int = 10, progress: Callback | None = None) -> pd.Series:
    """For each trained topic, the fraction of refits on resampled documents in which it came back."""
    rows, report = _fitted_rows(study), Reporter(progress)
    refits = stability.refits(
        study.counts[rows],
        study.trained_topics.beta,
        _shaping(study, rows),
        study.results["unit"].to_numpy()[rows],
        runs,
    )
    found: list[np.ndarray] = []
    report("Refitting", 0)
    for refit in refits:
        found.append(refit)
        report("Refitting", len(found) / runs)
    came_back = np.mean(found, axis=0)
    files.write_json(study.folder / files.STABILITY, {"runs": runs, "came_back": came_back})
    return pd.Series(came_back, name="stability").rename_axis("topic")


def run_sweep(
    study: "Study", values: Sequence[int] | None = None, progress: Callback | None = None
) -> sweep.Sweep:
    """Fit topics alone at several sizes, judge them on validation rows, and recommend a number."""
    from ntma.model.splits import hold_out, linked_rows
    from ntma.text import tokenize

    rows, report = _fitted_rows(study), Reporter(progress)
    units = study.corpus.units
    digests = tokenize(study.texts.iloc[rows]).digests
    validation = hold_out(linked_rows(digests, None if units is None else units[rows]), None)
    if not validation.any():
        raise InputError("These rows are all of one unit or one text, so none can be set aside to judge by.")
    values = sorted(set(values or sweep.default_values(len(rows), len(study.terms), study.n_topics)))
    trial = sweep.Trial(
        study.counts[rows], validation, _targets(study, rows), study.task, _shaping(study, rows)
    )
    measured: list[dict[str, float]] = []
    for n_topics in values:
        report(f"Trying {n_topics} topics", sum(values[: len(measured)]) / sum(values))
        measured.append(trial.measure(n_topics))
    result = sweep.Sweep.recommend(pd.DataFrame(measured), trial.metric_name)
    files.write_json(study.folder / files.SWEEP, result.to_json())
    return result


def _saved_stability(study: "Study") -> dict[str, Any]:
    return study.added(files.STABILITY, files.read_json) or {"runs": 0, "came_back": None}


def _reference_rows(study: "Study") -> tuple[np.ndarray, str]:
    held_out = study.has_topics & (study.results["split"] == "test").to_numpy()
    enough = held_out.sum() >= ROWS_FOR_COHERENCE
    rows = _at_most(np.flatnonzero(held_out if enough else study.has_topics))
    return (
        rows,
        f"Coherence counts words seen together in {len(rows):,} {'held-out ' if enough else ''}documents.",
    )


def _fitted_rows(study: "Study") -> np.ndarray:
    """Test rows take no part in choosing settings. An applied model has only its new rows to go by."""
    fitted = study.results["split"].isin(["train", "unlabelled"]).to_numpy()
    rows = np.flatnonzero(study.has_topics & fitted if fitted.any() else study.has_topics)
    if len(rows) < FEWEST_TO_REFIT:
        raise InputError(
            f"Refitting needs at least {FEWEST_TO_REFIT} documents with topics; there are {len(rows)}."
        )
    return _at_most(rows)


def _targets(study: "Study", rows: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    outcome = study.model.outcome_ if study.label_column else None
    return None if outcome is None else outcome.encode(labels_at(study.corpus, rows))


def _shaping(study: "Study", rows: np.ndarray) -> np.ndarray | None:
    """The label columns that join the words in a refit, if labels shaped the study's own topics."""
    if not study.manifest["provenance"]["labels_shaped_topics"]:
        return None
    outcome, labels = study.model.outcome_, _targets(study, rows)
    if outcome is None or labels is None:
        return None
    return outcome.as_words(outcome.standardise(labels[0])) * labels[1][:, None]


def _at_most(rows: np.ndarray) -> np.ndarray:
    return np.random.default_rng(0).choice(rows, MOST_ROWS, replace=False) if len(rows) > MOST_ROWS else rows
