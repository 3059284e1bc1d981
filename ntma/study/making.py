"""The edits that make topics: adding one, splitting one, and merging some."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ntma.errors import InputError
from ntma.study.edits import Edit, tidy_description, tidy_name
from ntma.study.naming import name_passage_sets
from ntma.study.snapshot import Snapshot
from ntma.text.language import stop_words, word_class
from ntma.text.search import Search
from ntma.text.tokens import word_lists
from ntma.topics import describing
from ntma.topics.features import PassageFeatures
from ntma.topics.sources import Corrected, Detected, Part, ScoredPassages, Source, Strict, Within
from ntma.topics.teaching import Detector, split

MOST_EXAMPLE_ROWS = 2000
MOST_WORDS_OF_A_PART = 3  # a longer name with no definition more often spells a whole subject out
LEAST_STRICTNESS = 0.25
MOST_STRICTNESS = 4


@dataclass(frozen=True)
class Examples:
    """What a person gave to show what an added topic is, or is not."""

    texts: list[str]
    rows: list[int]
    query: str | None = None

    @classmethod
    def of(cls, snapshot: Snapshot, given: Iterable[str | int], query: str | None = None) -> "Examples":
        """Each is a text or a row. Rows that measure the error are passed over: they must teach nothing."""
        texts = [each for each in given if isinstance(each, str) and each.strip()]
        rows = snapshot.checked_rows([each for each in given if not isinstance(each, str)])
        return cls(texts, np.unique(rows[~snapshot.drawn[rows]]).tolist(), query)

    def passages(self, scored: ScoredPassages, texts: pd.Series) -> np.ndarray:
        """Those of the chosen rows, and those that hold the query's words."""
        chosen = np.flatnonzero(np.isin(scored.rows, self.rows))
        if not (search := Search(self.query or "")):
            return chosen
        rows = np.flatnonzero(search.matches(texts) & scored.answered)
        if not len(rows):
            raise InputError(f"No document holds “{self.query}”. Try other words, or leave the search out.")
        rows = rows[:: len(rows) // MOST_EXAMPLE_ROWS + 1]
        at = np.flatnonzero(np.isin(scored.rows, rows))
        cut = scored.features.passages
        whole = dict(zip(rows.tolist(), texts.iloc[rows], strict=True))
        holds = search.matches([whole[scored.rows[i]][cut.starts[i] : cut.ends[i]] for i in at])
        spread_out = ~np.isin(scored.rows[at], scored.rows[at[holds]])  # its words lie in several passages
        return np.union1d(chosen, at[holds | spread_out])


@dataclass(frozen=True)
class NewTopic:
    """A topic as a person has asked for it."""

    name: str
    description: str
    examples: Examples
    counterexamples: Examples
    within: int | None
    strictness: float

    @classmethod
    def of(
        cls,
        snapshot: Snapshot,
        name: str,
        description: str | None = None,
        examples: Iterable[str | int] = (),
        rows: Iterable[int] = (),
        query: str | None = None,
        counterexamples: Iterable[str | int] = (),
        within: int | None = None,
        strictness: float = 1.0,
    ) -> "NewTopic":
        snapshot.store.scored.check_teachable()
        if within is not None:
            (within,) = snapshot.topics.current([within])
        return cls(
            tidy_name(name),
            tidy_description(description),
            Examples.of(snapshot, [*_listed(examples), *rows], query),
            Examples.of(snapshot, _listed(counterexamples)),
            within,
            checked_strictness(strictness),
        )

    def source(self, snapshot: Snapshot, competes: bool = True) -> Source:
        """At a strictness of 1. One that `competes` is read as a part of any topic that it would swallow."""
        store = snapshot.store
        features = store.scored.features
        model = store.model
        assert model.fitted_.mentions is not None
        kind = model.fitted_.mentions.space.kind
        given = model.read_passages(
            [text for text in (self.name, self.description, *self.examples.texts) if text]
        )
        examples = self.examples.passages(store.scored, store.texts)

        def read_terms(terms: np.ndarray) -> PassageFeatures:
            return model.read_passages([store.manifest.terms[term] for term in terms])

        detector = describing.describe(features, given, examples, kind)
        parent = self.within
        if parent is None and competes:
            parent = self._swallowed(snapshot, detector)
        if parent is not None and len(passages := snapshot.coding.counted(parent).passages):
            reading = read_terms if kind == "meaning" else None
            detector = describing.narrow(features, given, examples, passages, reading)
        source: Source = Detected(detector)
        if pull := self._against(snapshot, detector):
            source = Corrected(source, pull)
        if self.within is None:
            return source
        return Within(source, snapshot.coding.sources[self.within])

    def _swallowed(self, snapshot: Snapshot, detector: Detector) -> int | None:
        """The topic that would only be repeated, though the name says more: "Food" for "Cold food"."""
        store = snapshot.store
        features = store.scored.features
        languages = store.model.languages_
        caught = np.flatnonzero(detector.scores(features) >= 1)
        words = set(word_lists([self.name])[0]) - (stop_words(languages) - word_class("negations", languages))
        is_defined = bool(self.description or self.examples.texts)
        if len(words) > MOST_WORDS_OF_A_PART and not is_defined:
            return None
        if not describing.says_more(words, features, caught, store.manifest.terms):
            return None
        return _holder(snapshot, caught)

    def _against(self, snapshot: Snapshot, detector: Detector) -> Detector | None:
        store = snapshot.store
        parts = [store.scored.features.take(self.counterexamples.rows)] if self.counterexamples.rows else []
        if self.counterexamples.texts:
            parts.append(store.model.read_passages(self.counterexamples.texts))
        return describing.against(detector, PassageFeatures.joined(parts)) if parts else None

    def previewed(self, snapshot: Snapshot) -> Source:
        return Strict(self.source(snapshot), self.strictness)

    def edit(self, snapshot: Snapshot, source: Source, outcome_seen: bool = False) -> Edit:
        details: dict[str, Any] = {"description": self.description, "strictness": self.strictness}
        if outcome_seen:
            scored = snapshot.store.scored
            shown = [
                each.passages(scored, snapshot.store.texts) for each in (self.examples, self.counterexamples)
            ]
            details["saw_outcome"] = np.unique(scored.digests[scored.rows[np.concatenate(shown)]]).tolist()
        return addition(snapshot, self.name, source, self.within, **details)


def addition(
    snapshot: Snapshot, name: str, source: Source, within: int | None = None, **details: Any
) -> Edit:
    """By default it takes the heading of the topic that holds most of its passages, or its own."""
    snapshot.topics.check_free(name)
    parent = within
    if parent is None:
        parent = _holder(snapshot, snapshot.store.scored.counted(source).passages)
    else:
        details["within"] = within
    heading = name if parent is None else snapshot.curation.frame.headings.get(parent)
    return Edit("add", (), f"Added “{name}”", name, {"heading": heading} | details, (source,))


def _holder(snapshot: Snapshot, passages: np.ndarray) -> int | None:
    """The visible topic that holds most of these passages, if one does."""
    shared = snapshot.coding.strengths[passages].getnnz(axis=0)
    return snapshot.topics.ids[shared.argmax()] if 2 * shared.max() > len(passages) else None


def checked_strictness(strictness: float) -> float:
    if not (isinstance(strictness, Real) and LEAST_STRICTNESS <= float(strictness) <= MOST_STRICTNESS):
        raise InputError(
            f"Give a strictness from {LEAST_STRICTNESS} to {MOST_STRICTNESS}, not {strictness!r}. "
            "Above 1, the topic counts fewer passages."
        )
    return float(strictness)


def strictness_edit(snapshot: Snapshot, topic: int, strictness: float) -> Edit:
    snapshot.store.scored.check_teachable()
    return snapshot.topics.edit("strictness", [topic], strictness=checked_strictness(strictness))


def merger(snapshot: Snapshot, topics: Sequence[int], name: str | None) -> Edit:
    """Each topic goes in as it is counted now, so that the merged one is their union."""
    as_counted = tuple(snapshot.coding.sources[topic] for topic in snapshot.topics.current(topics))
    return replace(snapshot.topics.edit("merge", topics, name), sources=as_counted)


def proposed_parts(snapshot: Snapshot, topic: int, n_parts: int | None) -> dict[str, Part]:
    """By name, largest first."""
    store = snapshot.store
    scored = store.scored
    features = scored.features
    (topic,) = snapshot.topics.current([topic])
    parent = snapshot.coding.sources[topic]
    if n_parts is not None and not (isinstance(n_parts, int | np.integer) and n_parts >= 2):
        raise InputError(f"A split needs a whole number of parts, from 2 up, not {n_parts!r}.")
    too_alike = InputError(f"“{snapshot.topics.names[topic]}” has too few different passages to split.")
    if len(scored.counted(parent).passages) < 2 * (n_parts or 2):
        raise too_alike
    parts = split(features, scored.dense(parent), n_parts)
    strengths = parts.strengths(features, scored.dense(parent))
    sizes = np.count_nonzero(strengths, axis=0)
    order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    if len(order) < 2:
        raise too_alike
    taken = snapshot.topics.names.values()
    names = name_passage_sets(store.model, store.texts, features, strengths[:, order], taken)
    return {name: Part(parent, parts, int(index)) for name, index in zip(names, order, strict=True)}


def division(snapshot: Snapshot, topic: int, n_parts: int | None) -> Edit:
    parts = proposed_parts(snapshot, topic, n_parts)
    topic = snapshot.topics.resolve(topic)
    members = snapshot.topics.members[topic]
    rulings = snapshot.curation.rulings
    raising = {digest: ruling.row for digest, ruling in rulings.items() if ruling.final(members)}
    ruled_in = [
        [digest for digest, row in raising.items() if raised[row]]
        for raised in map(snapshot.store.scored.raised, parts.values())
    ]
    heading = snapshot.curation.frame.headings.get(topic)
    edit = snapshot.topics.edit("split", [topic], names=list(parts), heading=heading, ruled_in=ruled_in)
    return replace(edit, sources=tuple(parts.values()))


def _listed(examples: Iterable[str | int]) -> list[str | int]:
    return [examples] if isinstance(examples, str) else list(examples)
