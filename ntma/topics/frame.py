"""A code frame: a model's topics as a person has named, merged, split, added to and corrected them.

The frame holds no document, so it can travel in a model file.
"""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ntma.topics.sources import ScoredPassages, Source, SourceReader, SourceWriter, Trained, either

KINDS = ("subject", "context", "general")


@dataclass
class CodeFrame:
    """Ids never change. Trained topics come first, and a merged group goes by its smallest id."""

    n_trained: int
    kept_as: list[int]  # for each id, its group
    sources: dict[int, Source]  # by group
    made: dict[int, Source] = field(default_factory=dict)  # each added or split topic, as it began
    parents: dict[int, list[int]] = field(default_factory=dict)  # for each part, the ids that were split
    default_names: dict[int, str] = field(default_factory=dict)
    names: dict[int, str] = field(default_factory=dict)  # those that a person gave
    descriptions: dict[int, str] = field(default_factory=dict)
    headings: dict[int, str] = field(default_factory=dict)
    hidden: set[int] = field(default_factory=set)
    kinds: dict[int, str] = field(default_factory=dict)  # of the topics that are no subject
    within: dict[int, int] = field(default_factory=dict)  # the parent of each sub-code
    non_answers: set[int] = field(default_factory=set)  # digests; only an exported frame needs them
    tone: str | None = None  # what the question asks for; format 2 has none, and keeps its own rule

    @classmethod
    def unedited(cls, n_topics: int) -> "CodeFrame":
        return cls(n_topics, list(range(n_topics)), {topic: Trained((topic,)) for topic in range(n_topics)})

    @property
    def retired(self) -> set[int]:
        """The topics that were split, whose parts now stand for them."""
        return {topic for parent in self.parents.values() for topic in parent}

    @property
    def visible(self) -> list[int]:
        return sorted(set(self.kept_as) - self.hidden - self.retired)

    def mentioned(self, scored: ScoredPassages) -> np.ndarray:
        """Rows by visible topics."""
        is_answer = ~scored.copies(self.non_answers)
        return np.array([scored.raised(self.sources[topic]) & is_answer for topic in self.visible]).T

    def copy(self) -> "CodeFrame":
        return CodeFrame(**{name: copy(value) for name, value in vars(self).items()})

    def members(self, topic: int) -> list[int]:
        """The ids that were merged into a topic, its own first."""
        return [member for member, kept in enumerate(self.kept_as) if kept == topic]

    def lineage(self, topic: int) -> set[int]:
        """Its members, and all that any of them was split from."""
        ids = set(self.members(topic))
        for member in range(len(self.kept_as) - 1, -1, -1):  # a part's id is above its parents'
            if member in ids:
                ids.update(self.parents.get(member, ()))
        return ids

    def kind(self, topic: int) -> str:
        """A merged topic is the most telling of its members' kinds."""
        return min((self.kinds.get(member, "subject") for member in self.members(topic)), key=KINDS.index)

    def merge(self, topics: Sequence[int]) -> int:
        topics = list(dict.fromkeys(topics))
        kept = min(topics)
        stays_hidden = self.hidden.issuperset(topics)
        self.kept_as = [kept if group in topics else group for group in self.kept_as]
        self.sources[kept] = either([self.sources.pop(topic) for topic in topics])
        self.hidden -= set(topics)
        if stays_hidden:
            self.hidden.add(kept)
        for words in (self.names, self.descriptions, self.headings):
            if given := [words.pop(topic) for topic in topics if topic in words]:
                words[kept] = given[0]
        return kept

    def add(self, source: Source) -> int:
        topic = len(self.kept_as)
        self.kept_as.append(topic)
        self.sources[topic] = self.made[topic] = source
        return topic

    def to_json(self) -> dict[str, Any]:
        writer = SourceWriter()
        return {
            "n_trained": self.n_trained,
            "kept_as": self.kept_as,
            "sources": {str(topic): writer.refer(source) for topic, source in self.sources.items()},
            "made": {str(topic): writer.refer(source) for topic, source in self.made.items()},
            "nodes": writer.nodes,
            "parents": list(self.parents.items()),
            "default_names": list(self.default_names.items()),
            "names": list(self.names.items()),
            "descriptions": list(self.descriptions.items()),
            "headings": list(self.headings.items()),
            "hidden": sorted(self.hidden),
            "kinds": list(self.kinds.items()),
            "within": list(self.within.items()),
            "tone": self.tone,
            "non_answers": sorted(self.non_answers),
        }

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "CodeFrame":
        if "filler" in saved:  # format 2
            saved = saved | {"kinds": dict.fromkeys(saved["filler"], "general"), "within": {}, "tone": None}
        reader = SourceReader(saved.get("nodes", ()))
        return cls(
            n_trained=saved["n_trained"],
            kept_as=list(saved["kept_as"]),
            sources={int(topic): reader.read(source) for topic, source in saved["sources"].items()},
            made={int(topic): reader.read(source) for topic, source in saved["made"].items()},
            parents=dict(saved["parents"]),
            default_names=dict(saved["default_names"]),
            names=dict(saved["names"]),
            descriptions=dict(saved["descriptions"]),
            headings=dict(saved["headings"]),
            hidden=set(saved["hidden"]),
            kinds=dict(saved["kinds"]),
            within=dict(saved["within"]),
            tone=saved["tone"],
            non_answers=set(saved.get("non_answers", ())),
        )
