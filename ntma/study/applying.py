"""Scoring new texts with the same model and the same edits."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ntma.corpus import Corpus
from ntma.study import mapping, search
from ntma.study.coding import Coding
from ntma.study.naming import given_frame, saved_frame
from ntma.study.predictions import read_rows, results_of, tokens_of, whole_texts
from ntma.study.snapshot import Snapshot
from ntma.study.topics import Topics, TrainedTopics
from ntma.topics.frame import CodeFrame, ScoredPassages

if TYPE_CHECKING:
    from ntma.model import TopicModel

EVIDENCE_WORDS = 5
# A text is unfamiliar when more of its words are unknown than in 99% of the study's, within these bounds.
UNKNOWN_BOUNDS = (0.25, 0.5)


@dataclass(frozen=True)
class Applied:
    table: pd.DataFrame
    documents: pd.DataFrame
    mentioned: pd.DataFrame
    comparison: pd.DataFrame
    points: pd.DataFrame | None

    @property
    def n_unfamiliar(self) -> int:
        return int(self.documents["unfamiliar"].sum())


def _code(
    model: "TopicModel", corpus: Corpus, most_unknown: float, non_answers: Collection[int] = ()
) -> tuple[pd.DataFrame, pd.DataFrame, Coding]:
    """The table to export, the results by row, and the topics of each."""
    outcome, tokens = model.outcome_, tokens_of(corpus, model)
    inference = model.infer(tokens, evidence_words=EVIDENCE_WORDS if outcome else 0)
    is_listed = np.isin(tokens.digests, np.fromiter(non_answers, np.uint64)) & (tokens.lengths > 0)
    status = np.where(is_listed & (corpus.status == "ok"), "non-answer", corpus.status)
    results = results_of(outcome, inference, status)
    rows, reader = results.rows, partial(read_rows, model, corpus.text_series)
    scored = ScoredPassages.of(inference, tokens.digests, status == "ok", reader)
    if outcome:
        evidence = pd.Series([", ".join(words) for words in inference.evidence_words or ()], dtype="str")
        rows["evidence_words"] = evidence.where(rows["prediction"].notna())
    unread = rows["status"].isin(["no known words", "no topic words"])
    rows["unfamiliar"] = unread | ((rows["status"] == "ok") & (_unknown_share(rows) > most_unknown))
    frame = saved_frame(model) or given_frame(model)
    coding = _coding(model, frame, scored, results.shares, inference.tone)
    shown = rows.drop(columns=["n_tokens", "n_terms", "n_known"])
    return coding.export(corpus.table, shown, results.probabilities, outcome), rows, coding


def _coding(
    model: "TopicModel", frame: CodeFrame, scored: ScoredPassages, shares: np.ndarray, tone: np.ndarray | None
) -> Coding:
    return Coding(Topics(TrainedTopics.of(model), frame, scored), frame.sources, scored, shares, tone)


def score_with_model(model: "TopicModel", corpus: Corpus) -> pd.DataFrame:
    """`Study.score_table` for a model that has no study. An exported one knows its study's non-answers."""
    non_answers = model.curation_.get("frame", {}).get("non_answers", ())
    return _code(model, corpus, UNKNOWN_BOUNDS[1], non_answers)[0]


def score_table(snapshot: Snapshot, corpus: Corpus) -> pd.DataFrame:
    return _code(snapshot.model, corpus, _most_unknown(snapshot.store.rows))[0]


def apply(snapshot: Snapshot, corpus: Corpus) -> Applied:
    store, before = snapshot.store, snapshot.visible_topics
    table, rows, coding = _code(snapshot.model, corpus, _most_unknown(store.rows))
    documents = pd.concat(
        [corpus.text_series.rename("text"), rows.drop(columns="n_known"), coding.main], axis=1
    )
    answered, mentions = coding.scored.answered, coding.mentioned.sum()
    comparison = before[["name"]].assign(
        study_mentions=before["mentions"],
        new_mentions=mentions,
        study_rate=before["mentions"] / store.scored.answered.sum(),
        new_rate=mentions / answered.sum(),
        rate_difference=lambda both: both["new_rate"] - both["study_rate"],
        study_share=before["share"],
        new_share=coding.topics.fold(coding.mean_shares(answered, corpus.weights)),
        difference=lambda both: both["new_share"] - both["study_share"],
    )
    points = (
        None if store.points is None else mapping.place(coding.trained_shares, store.shares, store.points)
    )
    return Applied(table, documents.rename_axis("row"), coding.mentioned, comparison, points)


def passages_in(model: "TopicModel", text: str) -> pd.DataFrame:
    tokens = model.fitted_.tokenise([text])
    inference, frame = model.infer(tokens), CodeFrame.from_json(model.curation_["frame"])
    scored = ScoredPassages.of(inference, tokens.digests, tokens.lengths > 0)
    coding = _coding(model, frame, scored, inference.shares, inference.tone)
    passages = (
        whole_texts(np.array([len(text)]), inference.n_terms)
        if inference.passages is None
        else inference.passages
    )
    return search.passages_of(coding, passages, 0)


def _most_unknown(rows: pd.DataFrame) -> float:
    rows = rows.loc[rows["status"] == "ok", ["n_tokens", "n_known", "split"]]
    held_out = rows[rows["split"] == "test"]  # the model knows its training texts better than any new ones
    usual = _unknown_share(held_out if len(held_out) >= 100 else rows).quantile(0.99)
    return float(np.clip(usual, *UNKNOWN_BOUNDS))


def _unknown_share(rows: pd.DataFrame) -> pd.Series:
    return 1 - rows["n_known"] / rows["n_tokens"].clip(lower=1)
