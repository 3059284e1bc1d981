"""The code frame that a study starts with: its topics' names and headings."""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy import sparse

from ntma.model.settings import PASSAGE_STARTS
from ntma.topics.features import PassageFeatures, summing
from ntma.topics.frame import CodeFrame, ScoredPassages
from ntma.topics.kinds import is_subject, under_review
from ntma.topics.naming import TopicName, name_heading, name_topics

if TYPE_CHECKING:
    from ntma.model import TopicModel

NAMING_ROWS = 20_000
NO_SUBJECT = "General comments"  # the heading of sentiment and filler, which would swell any other's count


def name_passage_sets(
    model: "TopicModel",
    texts: pd.Series,
    features: PassageFeatures,
    strengths: np.ndarray | sparse.spmatrix,
    taken: Collection[str] = (),
) -> list[str]:
    """A distinct name for each column of `strengths`, which is passages by topics."""
    return [name.text for name in _names(model, texts, features, strengths, taken)]


def _names(
    model: "TopicModel",
    texts: pd.Series,
    features: PassageFeatures,
    strengths: np.ndarray | sparse.spmatrix,
    taken: Collection[str],
) -> list[TopicName]:
    return name_topics(
        texts,
        features,
        sparse.csr_matrix(strengths),
        model.read_passages,
        model.languages_,
        ignored=model.ignore_words or (),
        understood=under_review(model.components_, model.terms_, features),
        taken=taken,
        # Few clauses of a long text hold any one phrase, and a rare one such as "Italy" would name the war.
        coverage_weight=1 if model.method_["start"] in PASSAGE_STARTS else 3,
    )


def code_parts(entry: str | Sequence[str | None]) -> list[str]:
    """The name, description and heading of an entry of `code_frame`, each empty if it is not given."""
    given = [entry] if isinstance(entry, str) else entry
    return [" ".join((part or "").split()) for part in (*given, "", "")[:3]]


def saved_frame(model: "TopicModel") -> CodeFrame | None:
    """That of the study which the model was exported from."""
    return CodeFrame.from_json(model.curation_["frame"]) if "frame" in model.curation_ else None


def given_frame(model: "TopicModel") -> CodeFrame:
    """With only what `code_frame` gave. The other topics go by their top words, whatever the texts."""
    frame = CodeFrame.unedited(model.n_topics_)
    for topic, entry in enumerate(model.code_frame or ()):
        for words, word in zip(
            (frame.names, frame.descriptions, frame.headings), code_parts(entry), strict=True
        ):
            if word:
                words[topic] = word
    return frame


def first_frame(model: "TopicModel", texts: pd.Series, scored: ScoredPassages) -> CodeFrame:
    """With names and headings from the texts' own phrases."""
    frame = given_frame(model)
    if model.headings_ is None:
        return frame
    rows = np.flatnonzero(scored.answered)
    rows = np.sort(rows[np.argsort(scored.digests[rows], kind="stable")[:NAMING_ROWS]])
    texts, features = texts.iloc[rows], scored.features_of(rows)
    strengths = scored.strengths[np.isin(scored.rows, rows)].tocsc()
    found = range(len(frame.names), model.n_topics_)
    made = _names(model, texts, features, strengths[:, found], frame.names.values()) if found else []
    names = dict(zip(found, made, strict=True))
    frame.default_names = frame.names | {topic: name.text for topic, name in names.items()}
    subjects = is_subject(
        model.components_, model.terms_, model.languages_, list(frame.default_names.values()), features
    )
    frame.filler = {topic for topic in found if names[topic].is_mixed or not subjects[topic]}

    frame.headings |= dict.fromkeys(frame.filler, NO_SUBJECT)
    groups: dict[int, list[int]] = {}
    for topic, group in enumerate(model.headings_.tolist()):
        if topic not in frame.headings:
            groups.setdefault(group, []).append(topic)
    sizes = (summing(features.passages.offsets) @ strengths).getnnz(axis=0)
    for topics in groups.values():
        members = [
            names.get(topic) or TopicName(frame.names[topic], frame.names[topic])
            for topic in sorted(topics, key=lambda topic: -sizes[topic])
        ]
        frame.headings |= dict.fromkeys(topics, name_heading(members, model.languages_))
    return frame
