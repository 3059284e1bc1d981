"""Scoring new texts with the same model and the same edits."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ntma.corpus import Corpus
from ntma.study import mapping, search
from ntma.study.coding import Coding
from ntma.study.feelings import Feelings
from ntma.study.naming import given_frame, saved_frame
from ntma.study.predictions import tokens_of, whole_texts
from ntma.study.results import Results
from ntma.study.snapshot import Snapshot
from ntma.study.topics import Topics, TrainedTopics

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
    outcome = model.outcome_
    tokens = tokens_of(corpus, model)
    inference = model.infer(tokens, evidence_words=EVIDENCE_WORDS if outcome else 0)
    is_listed = np.isin(tokens.digests, np.fromiter(non_answers, np.uint64)) & (tokens.lengths > 0)
    status = np.where(is_listed & (corpus.status == "ok"), "non-answer", corpus.status)
    results = Results.of(outcome, inference, tokens.digests, status)
    rows = results.rows
    if outcome:
        evidence = pd.Series([", ".join(words) for words in inference.evidence_words or ()], dtype="str")
        rows["evidence_words"] = evidence.where(rows["prediction"].notna())
    unread = rows["status"].isin(["no known words", "no topic words"])
    rows["unfamiliar"] = unread | ((rows["status"] == "ok") & (_unknown_share(rows) > most_unknown))
    coding = _coding(model, results, corpus.text_series)
    shown = rows.drop(columns=["n_tokens", "n_terms", "n_known"])
    return coding.export(corpus.table, shown, results.probabilities, outcome), rows, coding


def _coding(model: "TopicModel", results: Results, texts: pd.Series) -> Coding:
    frame = saved_frame(model) or given_frame(model)
    scored = results.scored(model, texts)
    feelings = None
    if results.tone is not None and frame.tone != "off":
        feelings = Feelings(scored, results.tone, frame.tone)
    topics = Topics(TrainedTopics.of(model), frame, scored)
    return Coding(topics, frame.sources, scored, results.shares, feelings)


def score_with_model(model: "TopicModel", corpus: Corpus) -> pd.DataFrame:
    """`Study.score_table` for a model that has no study. An exported one knows its study's non-answers."""
    non_answers = model.curation_.get("frame", {}).get("non_answers", ())
    return _code(model, corpus, UNKNOWN_BOUNDS[1], non_answers)[0]


def score_table(snapshot: Snapshot, corpus: Corpus) -> pd.DataFrame:
    return _code(snapshot.model, corpus, _most_unknown(snapshot.store.rows))[0]


def apply(snapshot: Snapshot, corpus: Corpus) -> Applied:
    store = snapshot.store
    before = snapshot.visible_topics
    table, rows, coding = _code(snapshot.model, corpus, _most_unknown(store.rows))
    documents = pd.concat(
        [corpus.text_series.rename("text"), rows.drop(columns="n_known"), coding.main], axis=1
    )
    answered = coding.scored.answered
    mentions = coding.mentioned.sum()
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
    points = None
    if store.points is not None:
        points = mapping.place(coding.trained_shares, store.shares, store.points)
    return Applied(table, documents.rename_axis("row"), coding.mentioned, comparison, points)


def passages_in(model: "TopicModel", text: str) -> pd.DataFrame:
    tokens = model.fitted_.tokenise([text])
    status = np.where(tokens.lengths > 0, "ok", "blank")
    results = Results.of(model.outcome_, model.infer(tokens), tokens.digests, status)
    coding = _coding(model, results, pd.Series([text]))
    passages = results.passages or whole_texts(np.array([len(text)]), results.rows["n_terms"].to_numpy())
    return search.passages_of(coding, passages, 0)


def _most_unknown(rows: pd.DataFrame) -> float:
    rows = rows.loc[rows["status"] == "ok", ["n_tokens", "n_known", "split"]]
    held_out = rows[rows["split"] == "test"]  # the model knows its training texts better than any new ones
    usual = _unknown_share(held_out if len(held_out) >= 100 else rows).quantile(0.99)
    return float(np.clip(usual, *UNKNOWN_BOUNDS))


def _unknown_share(rows: pd.DataFrame) -> pd.Series:
    return 1 - rows["n_known"] / rows["n_tokens"].clip(lower=1)
