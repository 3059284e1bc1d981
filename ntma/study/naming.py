"""The code frame that a study starts with: its topics' names and headings."""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy import sparse

from ntma.topics.features import PassageFeatures, summing
from ntma.topics.frame import CodeFrame
from ntma.topics.kinds import under_review
from ntma.topics.naming import TopicName, Wording, name_heading, name_topics
from ntma.topics.sources import ScoredPassages
from ntma.topics.subjects import name_and_sort

if TYPE_CHECKING:
    from ntma.model import TopicModel

NAMING_ROWS = 20_000
# What is no subject has headings of its own, as it would swell any other's count.
HEADINGS = {"general": "General comments", "context": "Context"}


def wording_of(model: "TopicModel", texts: pd.Series, features: PassageFeatures) -> Wording:
    """`features` are those of `texts`."""
    assert model.fitted_.mentions is not None
    return Wording(
        texts,
        model.fitted_.mentions.space,
        model.read_phrases,
        model.languages_,
        ignored=model.ignore_words or (),
        understood=under_review(model.components_, model.terms_, features),
        terms=model.terms_,
    )


def name_passage_sets(
    model: "TopicModel",
    texts: pd.Series,
    features: PassageFeatures,
    strengths: np.ndarray | sparse.spmatrix,
    taken: Collection[str] = (),
) -> list[str]:
    """A distinct phrase of the texts for each column of `strengths`, which is passages by topics."""
    wording = wording_of(model, texts, features)
    return [name.text for name in name_topics(wording, features, sparse.csr_matrix(strengths), taken)]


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


def first_frame(model: "TopicModel", texts: pd.Series, scored: ScoredPassages, question: str) -> CodeFrame:
    """With names, kinds and headings from the passages that each topic counts."""
    frame = given_frame(model)
    if model.headings_ is None:
        return frame
    rows = np.flatnonzero(scored.answered)
    rows = np.sort(rows[np.argsort(scored.digests[rows], kind="stable")[:NAMING_ROWS]])
    features = scored.features_of(rows)
    strengths = scored.strengths[np.isin(scored.rows, rows)].tocsr()

    names = [TopicName(name, (name,)) for name in frame.names.values()]
    found = slice(len(names), model.n_topics_)
    if len(names) < model.n_topics_:
        wording = wording_of(model, texts.iloc[rows], features)
        beta = model.components_[found]
        taken = frame.names.values()
        made, kinds = name_and_sort(wording, features, strengths[:, found], beta, taken, question)
        names += made
        frame.kinds = {topic: kind for topic, kind in enumerate(kinds, found.start) if kind != "subject"}
    frame.default_names = {topic: name.text for topic, name in enumerate(names)}

    frame.headings |= {topic: HEADINGS[kind] for topic, kind in frame.kinds.items()}
    groups: dict[int, list[int]] = {}
    for topic, group in enumerate(model.headings_.tolist()):
        if topic not in frame.headings:
            groups.setdefault(group, []).append(topic)
    sizes = (summing(features.passages.offsets) @ strengths).getnnz(axis=0)
    for topics in groups.values():
        members = [names[topic] for topic in sorted(topics, key=lambda topic: -sizes[topic])]
        frame.headings |= dict.fromkeys(topics, name_heading(members, model.languages_[0]))
    return frame
