"""The user's edits: a log of them, and the state that it adds up to."""

from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from ntma.errors import InputError

LONGEST_NAME = 200
Layout = tuple[tuple[int, bool], ...]


@dataclass(frozen=True)
class Edit:
    action: str
    topics: tuple[int, ...]
    description: str  # for people
    name: str | None = None

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Edit":
        return cls(saved["action"], tuple(saved["topics"]), saved["description"], saved["name"])

    @cached_property
    def as_json(self) -> dict[str, Any]:
        return {
            "action": self.action,
            "topics": self.topics,
            "description": self.description,
            "name": self.name,
        }


@dataclass(frozen=True)
class Log:
    title: str
    edits: tuple[Edit, ...] = ()
    undone: tuple[Edit, ...] = ()  # the next to redo is first

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Log":
        edits, undone = (
            tuple(map(Edit.from_json, part)) for part in (saved["edits"], saved.get("undone", ()))
        )
        return cls(str(saved["title"]), edits, undone)

    def to_json(self) -> dict[str, Any]:
        edits, undone = ([edit.as_json for edit in part] for part in (self.edits, self.undone))
        return {"title": self.title, "edits": edits, "undone": undone}

    def after(self, *edits: Edit) -> "Log":
        return Log(self.title, (*self.edits, *edits))

    def after_undo(self) -> "Log":
        return Log(self.title, self.edits[:-1], self.edits[-1:] + self.undone)

    def after_redo(self) -> "Log":
        return Log(self.title, self.edits + self.undone[:1], self.undone[1:])


@dataclass
class Curation:
    kept_as: list[int]  # for each trained topic, the id of the group that it is in
    names: dict[int, str] = field(default_factory=dict)
    hidden: set[int] = field(default_factory=set)

    @classmethod
    def unedited(cls, n_topics: int) -> "Curation":
        return cls(list(range(n_topics)))

    def after(self, edits: Iterable[Edit]) -> "Curation":
        curation = replace(self, **{name: copy(value) for name, value in vars(self).items()})
        for edit in edits:
            curation._apply(edit, [curation.kept_as[topic] for topic in edit.topics])
        return curation

    def _apply(self, edit: Edit, topics: list[int]) -> None:
        kept, name = min(topics), edit.name
        if edit.action == "merge":
            self.kept_as = [kept if group in topics else group for group in self.kept_as]
            inherited = [self.names.pop(topic) for topic in topics if topic in self.names]
            name = name or next(iter(inherited), None)
            stays_hidden = self.hidden.issuperset(topics)
            self.hidden -= set(topics) - ({kept} if stays_hidden else set())
        elif edit.action == "hide":
            self.hidden |= set(topics)
        elif edit.action == "show":
            self.hidden -= set(topics)
        if name:
            self.names[kept] = name

    @property
    def layout(self) -> Layout:
        """For each id, what it goes by and whether that is hidden: all that a click on it relies on."""
        return tuple((kept, kept in self.hidden) for kept in self.kept_as)


def tidy_name(name: str) -> str:
    name = " ".join(str(name).split())
    if not 0 < len(name) <= LONGEST_NAME:
        raise InputError(f"Give a name of 1 to {LONGEST_NAME} characters.")
    return name
