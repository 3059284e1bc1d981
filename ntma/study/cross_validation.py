"""A prediction for every labelled row from a model that never saw it: for a small corpus's scores."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ntma.analysis.evaluation import Scores, evaluate
from ntma.errors import InputError
from ntma.files import replacing
from ntma.study import folder as files
from ntma.study.progress import Callback, Reporter
from ntma.study.results import classes_of, mistakes, results_of
from ntma.study.scoring import labels_at, probabilities_at
from ntma.study.training import new_model, tokens_of

if TYPE_CHECKING:
    from ntma.study.study import Study

FOLDS = 5
SMALL_CORPUS, FEWEST_ROWS = 1000, 20
NEVER = -30.0  # the score of a class that a fold's model has not met


def wanted(study: "Study") -> bool:
    """True for a small labelled corpus that has not been cross-validated yet."""
    if study.task is None or study.options.get("split_by_time") or study.stamp(files.CROSS_VALIDATION):
        return False
    rows = _labelled_rows(study)
    return FEWEST_ROWS <= len(rows) < SMALL_CORPUS and study.results["unit"].iloc[rows].nunique() >= FOLDS


def cross_validate(study: "Study", progress: Callback | None = None) -> Scores:
    """Refit the whole model without each fifth of the labelled rows in turn, and pool the predictions."""
    from ntma.model.baseline import baseline_scores
    from ntma.model.splits import folds, linked_rows

    corpus, rows, report = study.corpus, _labelled_rows(study), Reporter(progress)
    outcome = study.model.outcome_
    if outcome is None or len(rows) < FEWEST_ROWS:
        raise InputError(f"Cross-validation needs at least {FEWEST_ROWS} labelled rows that ntma trained on.")
    tokens, units = tokens_of(corpus), corpus.units
    usable, linked = corpus.status == "ok", tokens.digests.copy()
    linked[usable] = linked_rows(linked[usable], None if units is None else units[usable])
    seed = study.options.get("random_state", 0)
    fold_of = folds(linked[rows], labels_at(corpus, rows), n_folds=FOLDS, seed=seed)

    frames, pooled = [], []
    for done, fold in enumerate(numbers := np.unique(fold_of)):
        test, train = rows[fold_of == fold], rows[fold_of != fold]
        fitted = np.flatnonzero(usable & ~np.isin(linked, linked[test]))
        model = new_model(corpus, study.options, shape_topics=study.model.shape_topics)
        part = report.part(
            done / len(numbers), (done + 1) / len(numbers), f"Fold {done + 1} of {len(numbers)}"
        )
        groups = None if units is None else units[fitted]
        model.fit(tokens.take(fitted), labels_at(corpus, fitted), groups, progress=part)

        inference = model.infer(tokens.take(test))
        frame = (
            results_of(study.task, inference, corpus.status[test]).rows.set_axis(test).assign(fold=done + 1)
        )
        read = np.flatnonzero(frame["prediction"].notna())
        scores, probabilities = inference.scores[read], probabilities_at(inference, read)
        found = mistakes(model.outcome_, labels_at(corpus, test[read]), scores, probabilities)
        frames.append(frame.iloc[read].assign(**found))
        baselines = baseline_scores(model, tokens.take(train), labels_at(corpus, train), tokens.take(test))
        systems = {"model": inference.scores} | inference.parts | baselines
        classes = classes_of(model), study.classes
        systems = {name: values[read] - _cut(model.outcome_) for name, values in systems.items()}
        pooled.append({name: _aligned(own, *classes, NEVER) + _cut(outcome) for name, own in systems.items()})
        if probabilities is not None:
            pooled[-1]["probabilities"] = _aligned(probabilities, *classes, 0)

    predictions = pd.concat(frames).rename_axis("row")
    systems = {name: np.vstack([fold[name] for fold in pooled]) for name in pooled[0]}
    probabilities, at = systems.pop("probabilities", None), predictions.index.to_numpy()
    targets, basis = (
        outcome.encode(labels_at(corpus, at))[0],
        f"{len(at):,} rows, cross-validated in {len(numbers)} folds",
    )
    result = evaluate(
        outcome, study.classes, targets, systems, probabilities, study.results["unit"].to_numpy()[at], basis
    )
    with replacing(study.folder / files.OUT_OF_FOLD) as path:
        kept = predictions.join(study.results["label"]).sort_index()
        kept[["fold", "label", "prediction", "confidence", "error", "doubt"]].to_parquet(path)
    files.write_json(study.folder / files.CROSS_VALIDATION, result.to_json())
    return result


def _labelled_rows(study: "Study") -> np.ndarray:
    results = study.results
    if study.task is None or not (results["split"] == "train").any():
        return np.array([], dtype=int)
    return np.flatnonzero(results["split"].isin(["train", "test"]) & results["label"].notna())


def _cut(outcome: object) -> np.ndarray:
    """Each fold tunes its own threshold for tags, so pooled scores are measured from it."""
    return np.array(getattr(outcome, "thresholds", 0), dtype=np.float32)


def _aligned(values: np.ndarray, own: list[str], classes: list[str], absent: float) -> np.ndarray:
    if own == classes:
        return values
    return pd.DataFrame(values, columns=own).reindex(columns=classes, fill_value=absent).to_numpy(np.float32)
