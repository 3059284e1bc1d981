"""Codes from outside: what a language model or an imported file said of a study's rows."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import Any, Self

import numpy as np

from ntma.topics.sources import Answers
from ntma.topics.teaching import Detector

CODER_KINDS = ("language model", "imported")  # a later kind overrules an earlier one


@dataclass(frozen=True, eq=False)
class Codes:
    """One run of one coder. A topic goes by the id that it had then."""

    coder: str
    kind: str
    answers: dict[int, Answers]  # by topic
    members: dict[int, list[int]]  # the ids that had been merged into each
    feelings: dict[tuple[int, int], str] = field(default_factory=dict)  # by the text's digest and the topic
    learned: dict[int, Detector] = field(default_factory=dict)  # for the rows that no coder has answered
    about: dict[str, Any] = field(default_factory=dict)  # JSON values, for the coder's own use

    @property
    def rows(self) -> np.ndarray:
        """Those with an answer for any topic."""
        return reduce(np.union1d, (answers.rows for answers in self.answers.values()), np.empty(0, int))

    def of(self, members: Sequence[int], rows_of_passages: np.ndarray) -> Answers | None:
        """For a topic of these merged ids. A row has an answer if it raises one of them, or none of all."""
        parts = [self.answers[member] for member in members if member in self.answers]
        if not parts:
            return None
        passages = reduce(np.union1d, (part.passages for part in parts))
        rows = np.unique(rows_of_passages[passages])
        offered = {each for member in members for each in self.members.get(member, ())}
        if offered.issuperset(members):
            rows = np.union1d(rows, reduce(np.intersect1d, (part.rows for part in parts)))
        return Answers(rows, passages)

    def to_json(self) -> dict[str, Any]:
        """Most topics have an answer for the same rows, which are written once."""
        rows = self.rows
        topics = []
        for topic, answers in self.answers.items():
            saved = {"members": self.members[topic], "passages": answers.passages.tolist()}
            if len(answers.rows) < len(rows):
                saved["rows"] = answers.rows.tolist()
            topics.append([topic, saved])
        return {
            "coder": self.coder,
            "kind": self.kind,
            "rows": rows.tolist(),
            "topics": topics,
            "feelings": [[digest, topic, feeling] for (digest, topic), feeling in self.feelings.items()],
            "learned": [[topic, detector.to_json()] for topic, detector in self.learned.items()],
            "about": self.about,
        }

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Self:
        rows = np.array(saved["rows"], int)
        answers = {
            topic: Answers(np.asarray(own.get("rows", rows), int), np.array(own["passages"], int))
            for topic, own in saved["topics"]
        }
        return cls(
            saved["coder"],
            saved["kind"],
            answers,
            {topic: own["members"] for topic, own in saved["topics"]},
            {(digest, topic): feeling for digest, topic, feeling in saved["feelings"]},
            {topic: Detector.from_json(detector) for topic, detector in saved["learned"]},
            saved["about"],
        )


def weakest_first(runs: Iterable[Codes]) -> tuple[Codes, ...]:
    """A stronger kind overrules, and then a later run."""
    return tuple(sorted(runs, key=lambda run: CODER_KINDS.index(run.kind)))


def overlaid(layers: Iterable[Answers | None], rows_of_passages: np.ndarray) -> Answers | None:
    """The last that has an answer for a row decides it."""
    given = [answers for answers in layers if answers]
    return reduce(lambda under, over: over.laid_over(under, rows_of_passages), given) if given else None


def together(runs: Sequence[Codes], members: Sequence[int], rows_of_passages: np.ndarray) -> Answers | None:
    """What these runs say of a topic."""
    return overlaid((run.of(members, rows_of_passages) for run in weakest_first(runs)), rows_of_passages)
