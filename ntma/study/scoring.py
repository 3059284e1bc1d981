"""Judging a model's predictions, row by row and on the held-out rows together."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ntma.analysis.evaluation import Scores, evaluate
from ntma.corpus import Corpus
from ntma.study.results import classes_of, mistakes

if TYPE_CHECKING:
    from ntma.model import Inference, TopicModel
    from ntma.text import Tokens

MOST_BASELINE_WORDS = 10_000_000  # bounds the memory of its word pairs


def judged(rows: pd.DataFrame) -> np.ndarray:
    return (rows["label"].notna() & rows["prediction"].notna()).to_numpy()


def labels_at(corpus: Corpus, rows: np.ndarray) -> list[Any]:
    return [] if corpus.labels is None else corpus.labels[rows].tolist()


def some_rows(tokens: "Tokens", rows: np.ndarray, most_words: int) -> np.ndarray:
    """A fair sample of about so many words, the same however the rows are sorted."""
    rows = rows[np.argsort(tokens.digests[rows], kind="stable")]
    return rows[: 1 + np.searchsorted(np.cumsum(tokens.lengths[rows]), most_words)]


def probabilities_at(inference: "Inference", rows: np.ndarray) -> np.ndarray | None:
    return None if inference.probabilities is None else inference.probabilities[rows]


def judge_rows(
    model: "TopicModel", corpus: Corpus, inference: "Inference", rows: pd.DataFrame
) -> pd.DataFrame:
    at = np.flatnonzero(judged(rows))
    if not len(at):
        return pd.DataFrame(columns=["error", "doubt"], dtype=float)
    found = mistakes(
        model.outcome_, labels_at(corpus, at), inference.scores[at], probabilities_at(inference, at)
    )
    return pd.DataFrame(found, index=at, dtype=float)


def held_out_scores(
    model: "TopicModel", corpus: Corpus, tokens: "Tokens", inference: "Inference", rows: pd.DataFrame
) -> Scores | None:
    from ntma.model.baseline import baseline_scores

    held_out = (rows["split"] == "test") & rows["label"].notna()
    test, train = np.flatnonzero(held_out & judged(rows)), np.flatnonzero(rows["split"] == "train")
    if model.outcome_ is None or not len(test):
        return None
    targets = model.outcome_.encode(labels_at(corpus, test))[0]
    systems = {"model": inference.scores[test]} | {name: part[test] for name, part in inference.parts.items()}
    sample = some_rows(tokens, train, MOST_BASELINE_WORDS)
    if len(sample):  # an applied model brings no training rows to fit a baseline on
        systems |= baseline_scores(model, tokens.take(sample), labels_at(corpus, sample), tokens.take(test))
    basis = f"{len(test):,} held-out rows"
    if unread := held_out.sum() - len(test):
        basis += f" (leaving out {unread:,} with no known word)"
    if len(sample) < len(train):
        basis += f", with the baseline fitted on {len(sample):,} of the {len(train):,} training rows"
    units = rows["unit"].to_numpy()[test]
    return evaluate(
        model.outcome_, classes_of(model), targets, systems, probabilities_at(inference, test), units, basis
    )
