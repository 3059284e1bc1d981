"""A prediction for every labelled row from a model that never saw it."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ntma.analysis.evaluation import Scores, evaluate
from ntma.corpus import Corpus
from ntma.errors import InputError
from ntma.model.progress import Reporter
from ntma.model.texts import TokenisedTexts
from ntma.outcomes import Outcome
from ntma.study.predictions import judged, labels_at, rows_of, tokens_of
from ntma.study.splitting import text_links
from ntma.study.training import new_model, supervision_of

if TYPE_CHECKING:
    from ntma.model import TopicModel

FOLDS = 5
SMALL_CORPUS = 1000
FEWEST_ROWS = 20
NEVER = -30.0  # the score of a class that a fold's model has not met


def is_advised(rows: pd.DataFrame) -> bool:
    """With few labelled rows, a fifth of them is too little to judge by."""
    labelled = _labelled(rows)
    return FEWEST_ROWS <= len(labelled) < SMALL_CORPUS and rows["unit"].iloc[labelled].nunique() >= FOLDS


def cross_validate(
    corpus: Corpus,
    rows: pd.DataFrame,
    whole: "TopicModel",
    encoded: TokenisedTexts | None,
    options: dict[str, Any],
    report: Reporter,
) -> tuple[Scores, pd.DataFrame]:
    """Refit the whole model without each fifth of the labelled rows in turn, and pool the predictions."""
    from ntma.model.linear.baseline import baseline_scores
    from ntma.model.splits import folds, linked_rows

    labelled = _labelled(rows)
    outcome = whole.outcome_
    if outcome is None or len(labelled) < FEWEST_ROWS:
        raise InputError(f"Cross-validation needs at least {FEWEST_ROWS} labelled rows that ntma trained on.")
    options = options | {"shape_topics": whole.shape_topics, "device": whole.device}
    if whole.encoder_ is None and whole.preset == "default":  # the folds go without it too
        options["preset"] = "offline"
    report("Reading the texts", 0)
    tokens = whole.read(encoded or tokens_of(corpus, whole))
    units = corpus.units
    usable = ~rows["split"].isin(["unused", "later wave"]).to_numpy()
    linked = tokens.digests.copy()
    texts = text_links(corpus, tokens, np.flatnonzero(usable))
    linked[usable] = linked_rows(texts, None if units is None else units[usable])
    seed = options.get("random_state", 0)
    fold_of = folds(linked[labelled], labels_at(corpus, labelled), n_folds=FOLDS, seed=seed)

    frames = []
    pooled = []
    for done, fold in enumerate(numbers := np.unique(fold_of)):
        test = labelled[fold_of == fold]
        train = labelled[fold_of != fold]
        fitted = np.flatnonzero(usable & ~np.isin(linked, linked[test]))
        part = report.part(
            done / len(numbers), (done + 1) / len(numbers), f"Fold {done + 1} of {len(numbers)}"
        )
        model = new_model(corpus, options).fit(
            tokens.take(fitted), *supervision_of(corpus, fitted), progress=part
        )
        inference = model.infer(tokens.take(test))
        own = model.outcome_
        assert own is not None
        frame = rows_of(own, inference, corpus.status[test]).set_axis(test).assign(fold=done + 1)
        read = np.flatnonzero(frame["prediction"].notna())
        frames.append(judged(frame, own, labels_at(corpus, test), inference.scores).iloc[read])

        baselines = baseline_scores(model, tokens.take(train), labels_at(corpus, train), tokens.take(test))
        systems = {"model": inference.scores} | inference.parts | baselines
        # Each fold tunes its own threshold for tags, so pooled scores are measured from it.
        pooled.append(
            {
                name: _aligned(scores[read] - own.cut, own, outcome, NEVER) + outcome.cut
                for name, scores in systems.items()
            }
        )
        if inference.probabilities is not None:
            pooled[-1]["probabilities"] = _aligned(inference.probabilities[read], own, outcome, 0)

    predictions = pd.concat(frames).rename_axis("row")
    systems = {name: np.vstack([fold[name] for fold in pooled]) for name in pooled[0]}
    probabilities = systems.pop("probabilities", None)
    at = predictions.index.to_numpy()
    basis = f"{len(at):,} rows, cross-validated in {len(numbers)} folds"
    targets = outcome.encode(labels_at(corpus, at))[0]
    scores = evaluate(outcome, targets, systems, probabilities, rows["unit"].to_numpy()[at], basis)
    return scores, predictions[["fold", "label", "prediction", "confidence", "error", "doubt"]].sort_index()


def _labelled(rows: pd.DataFrame) -> np.ndarray:
    if "label" not in rows or not (rows["split"] == "train").any():
        return np.array([], dtype=int)
    return np.flatnonzero(rows["split"].isin(["train", "test"]) & rows["label"].notna())


def _aligned(values: np.ndarray, own: Outcome, outcome: Outcome, absent: float) -> np.ndarray:
    if not own.has_classes:  # each fold keeps its predictions within its own labels' range
        return own.decide(values)
    table = pd.DataFrame(values, columns=own.classes)
    return table.reindex(columns=outcome.classes, fill_value=absent).to_numpy(np.float32)
