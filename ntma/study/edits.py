"""The log of a user's edits. `curation.py` adds them up."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from ntma.errors import InputError
from ntma.study.outside import Codes
from ntma.topics.sources import Source, SourceReader, SourceWriter

LONGEST_NAME = 200
LONGEST_DESCRIPTION = 2000


@dataclass(frozen=True)
class Edit:
    action: str
    topics: tuple[int, ...]
    summary: str  # for people
    name: str | None = None
    details: dict[str, Any] = field(default_factory=dict)  # JSON values, which `Curation` reads
    sources: tuple[Source, ...] = ()  # of the topics that it adds or merges
    parts: tuple["Edit", ...] = ()

    @classmethod
    def several(cls, summary: str, edits: Iterable["Edit"]) -> "Edit":
        """Edits that are made, and undone, as one."""
        return cls("several", (), summary, parts=tuple(edits))

    @classmethod
    def from_json(cls, saved: dict[str, Any], reader: SourceReader) -> "Edit":
        details = dict(saved.get("details", {}))
        sources = tuple(map(reader.read, details.pop("sources", ())))
        parts = tuple(cls.from_json(part, reader) for part in details.pop("edits", ()))
        topics = tuple(saved["topics"])
        return cls(saved["action"], topics, saved["description"], saved["name"], details, sources, parts)

    def to_json(self, writer: SourceWriter) -> dict[str, Any]:
        saved = {"action": self.action, "topics": self.topics, "description": self.summary, "name": self.name}
        details = dict(self.details)
        if self.sources:
            details["sources"] = [writer.refer(source) for source in self.sources]
        if self.parts:
            details["edits"] = [part.to_json(writer) for part in self.parts]
        return saved | {"details": details} if details else saved

    @cached_property
    def codes(self) -> Codes:
        """Kept, so that at every replay what was counted is found again."""
        return Codes.from_json(self.details["codes"])


def single_edits(edits: Iterable[Edit]) -> Iterator[Edit]:
    for edit in edits:
        if edit.action == "several":
            yield from single_edits(edit.parts)
        else:
            yield edit


@dataclass(frozen=True)
class Log:
    title: str
    edits: tuple[Edit, ...] = ()
    undone: tuple[Edit, ...] = ()  # the next to redo is first
    n_format_2: int = 0  # the first so many, undone or not, were made when rulings taught in another way

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Log":
        reader = SourceReader(saved.get("nodes", ()))
        edits = tuple(Edit.from_json(edit, reader) for edit in saved["edits"])
        undone = tuple(Edit.from_json(edit, reader) for edit in saved.get("undone", ()))
        return cls(str(saved["title"]), edits, undone, saved.get("n_format_2", len(edits + undone)))

    def to_json(self) -> dict[str, Any]:
        writer = SourceWriter()
        return {
            "title": self.title,
            "edits": [edit.to_json(writer) for edit in self.edits],
            "undone": [edit.to_json(writer) for edit in self.undone],
            "nodes": writer.nodes,
            "n_format_2": self.n_format_2,
        }

    def after(self, edit: Edit) -> "Log":
        return Log(self.title, (*self.edits, edit), (), min(self.n_format_2, len(self.edits)))

    def after_undo(self) -> "Log":
        return replace(self, edits=self.edits[:-1], undone=self.edits[-1:] + self.undone)

    def after_redo(self) -> "Log":
        return replace(self, edits=self.edits + self.undone[:1], undone=self.undone[1:])

    def before_row(self, n_rows: int, n_passages: int) -> "Log":
        """Without what was said of later rows, and with nothing to redo. For when a wave is removed."""
        saved = self.to_json()
        saved["nodes"] = _trimmed(saved["nodes"], n_rows, n_passages)
        kept = [_before_row(edit, n_rows, n_passages) for edit in Log.from_json(saved).edits]
        n_format_2 = sum(map(bool, kept[: self.n_format_2]))
        return Log(self.title, tuple(filter(None, kept)), (), n_format_2)


def _before_row(edit: Edit, n_rows: int, n_passages: int) -> Edit | None:
    if edit.action == "several":
        parts = (_before_row(part, n_rows, n_passages) for part in edit.parts)
        return Edit.several(edit.summary, filter(None, parts))
    if edit.action == "review" and edit.details["row"] >= n_rows:
        return None
    details = _trimmed(edit.details, n_rows, n_passages)
    details["pulls"] = [pull for pull in details.get("pulls", ()) if max(pull[-1], default=0) < n_passages]
    if edit.action == "code" and edit.codes.rows.max(initial=0) >= n_rows:
        if not details["codes"]["rows"]:
            return None
        details["codes"]["learned"] = []  # partly from the rows that go
    return replace(edit, details=details)


def _trimmed(saved: Any, n_rows: int, n_passages: int) -> Any:
    """Codes and sources name rows and passages in lists under those keys, at any depth."""
    if isinstance(saved, list) and saved and not isinstance(saved[-1], int | float):
        return [_trimmed(each, n_rows, n_passages) for each in saved]
    if not isinstance(saved, dict):
        return saved
    trimmed = {key: _trimmed(value, n_rows, n_passages) for key, value in saved.items()}
    for key, n in (("rows", n_rows), ("passages", n_passages)):
        if isinstance(saved.get(key), list):
            trimmed[key] = [place for place in saved[key] if place < n]
    return trimmed


def tidy_name(name: str) -> str:
    name = " ".join(str(name).split())
    if not 0 < len(name) <= LONGEST_NAME:
        raise InputError(f"Give a name of 1 to {LONGEST_NAME} characters.")
    return name


def tidy_description(description: str | None) -> str:
    description = " ".join(str(description or "").split())
    if len(description) > LONGEST_DESCRIPTION:
        raise InputError(f"Give a description of at most {LONGEST_DESCRIPTION:,} characters.")
    return description


@dataclass(frozen=True)
class Ruling:
    """What a person said that one text raises."""

    row: int
    raised: frozenset[int]
    offered: frozenset[int]  # every id that could have been chosen: a later topic is not ruled out
    random: bool  # drawn at random to measure the error, so it must teach nothing
    # Of the parts of topics split since. These stay final, but nobody chose them.
    ruled_in: frozenset[int] = frozenset()
    ruled_out: frozenset[int] = frozenset()

    def verdict(self, members: Iterable[int]) -> bool | None:
        """What the person chose for a topic of these merged ids, if it was on offer."""
        if not self.raised.isdisjoint(members):
            return True
        return False if self.offered.issuperset(members) else None

    def final(self, members: Iterable[int]) -> bool | None:
        """The verdict, or else what follows from one on the topic that these were split from."""
        if not (self.raised.isdisjoint(members) and self.ruled_in.isdisjoint(members)):
            return True
        is_ruled_out = all(member in self.offered or member in self.ruled_out for member in members)
        return False if is_ruled_out else None
