"""The user's edits: a log of them, and the state that it adds up to."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from ntma.errors import InputError
from ntma.topics.frame import CodeFrame, Source, either, source_from_json

LONGEST_NAME, LONGEST_DESCRIPTION = 200, 2000
Layout = tuple[tuple[int, bool], ...]


@dataclass(frozen=True)
class Edit:
    action: str
    topics: tuple[int, ...]
    summary: str  # for people
    name: str | None = None
    details: dict[str, Any] = field(default_factory=dict)  # JSON values, which `Curation` reads

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Edit":
        topics, details = tuple(saved["topics"]), saved.get("details", {})
        return cls(saved["action"], topics, saved["description"], saved["name"], details)

    @cached_property
    def as_json(self) -> dict[str, Any]:
        saved = {"action": self.action, "topics": self.topics, "description": self.summary, "name": self.name}
        return saved | {"details": self.details} if self.details else saved

    @cached_property
    def sources(self) -> list[Source]:
        """The same objects at every replay, so that what was counted for them is found again."""
        return [source_from_json(source) for source in self.details["sources"]]


@dataclass(frozen=True)
class Log:
    title: str
    edits: tuple[Edit, ...] = ()
    undone: tuple[Edit, ...] = ()  # the next to redo is first

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Log":
        edits, undone = saved["edits"], saved.get("undone", ())
        return cls(str(saved["title"]), tuple(map(Edit.from_json, edits)), tuple(map(Edit.from_json, undone)))

    def to_json(self) -> dict[str, Any]:
        edits, undone = ([edit.as_json for edit in part] for part in (self.edits, self.undone))
        return {"title": self.title, "edits": edits, "undone": undone}

    def after(self, edit: Edit) -> "Log":
        return Log(self.title, (*self.edits, edit))

    def after_undo(self) -> "Log":
        return Log(self.title, self.edits[:-1], self.edits[-1:] + self.undone)

    def after_redo(self) -> "Log":
        return Log(self.title, self.edits + self.undone[:1], self.undone[1:])


@dataclass(frozen=True)
class Ruling:
    """What a person said that one text raises."""

    row: int
    raised: frozenset[int]
    offered: frozenset[int]  # every id that could have been chosen: a later topic is not ruled out
    random: bool  # drawn at random to measure the error, so it must teach nothing
    # Of the parts of topics split since. These stay final, but nobody chose them, so they teach nothing.
    ruled_in: frozenset[int] = frozenset()
    ruled_out: frozenset[int] = frozenset()

    def verdict(self, members: Sequence[int]) -> bool | None:
        if not self.raised.isdisjoint(members):
            return True
        return False if self.offered.issuperset(members) else None

    def final(self, members: Sequence[int]) -> bool | None:
        """The verdict, or else what follows from one on the topic that these were split from."""
        if not (self.raised.isdisjoint(members) and self.ruled_in.isdisjoint(members)):
            return True
        return (
            False if all(member in self.offered or member in self.ruled_out for member in members) else None
        )

    def checks(self, members: Sequence[int]) -> bool:
        """With a member that was not on offer, only the yeses would be known, which is no fair sample."""
        return self.random and self.offered.issuperset(members)


@dataclass
class Curation:
    frame: CodeFrame
    rulings: dict[int, Ruling] = field(default_factory=dict)  # by the text's digest
    saw_outcome: set[int] = field(default_factory=set)  # digests of texts coded with their outcome in view
    examples: dict[int, dict[str, Any]] = field(default_factory=dict)  # what each added topic was given

    def after(self, edits: Iterable[Edit]) -> "Curation":
        curation = Curation(self.frame.copy(), dict(self.rulings), set(self.saw_outcome), dict(self.examples))
        for edit in edits:
            curation._apply(edit)
        return curation

    def _apply(self, edit: Edit) -> None:
        frame, details = self.frame, edit.details
        topics = [frame.kept_as[topic] for topic in edit.topics]
        self.saw_outcome.update(details.get("saw_outcome", ()))
        match edit.action:
            case "hide":
                frame.hidden |= set(topics)
            case "show":
                frame.hidden -= set(topics)
            case "merge":
                topics = [frame.merge(topics)]
            case "add":
                topics = [frame.add(edit.sources[0])]
            case "extend":  # a retrain made an added topic its own, and its examples still count
                frame.sources[topics[0]] = either([frame.sources[topics[0]], *edit.sources])
            case "split":
                topics = self._split(topics[0], edit.sources, details)
            case "review":
                self._rule(topics, details)
        for topic in topics:
            if edit.name:
                frame.names[topic] = edit.name
            for key, words in (("description", frame.descriptions), ("heading", frame.headings)):
                if details.get(key):
                    words[topic] = details[key]
                elif key in details:
                    words.pop(topic, None)
            if "examples" in details:
                self.examples[topic] = details["examples"]

    def _rule(self, raised: Sequence[int], details: dict[str, Any]) -> None:
        """What an earlier ruling on the text said of topics that are now hidden still holds."""
        withheld = frozenset(details["withheld"])
        said = {
            "raised": frozenset(raised),
            "offered": frozenset(range(len(self.frame.kept_as))) - withheld,
            "ruled_in": frozenset(details.get("ruled_in", ())),
            "ruled_out": frozenset(details.get("ruled_out", ())),
        }
        if earlier := self.rulings.get(details["digest"]):
            said = {name: ids | (getattr(earlier, name) & withheld) for name, ids in said.items()}
        self.rulings[details["digest"]] = Ruling(row=details["row"], random=details["random"], **said)

    def _split(self, topic: int, sources: list[Source], details: dict[str, Any]) -> list[int]:
        frame, parts = self.frame, [self.frame.add(source) for source in sources]
        members = [member for member, kept in enumerate(frame.kept_as) if kept == topic]
        frame.parents |= dict.fromkeys(parts, members)
        frame.filler |= set(parts) if frame.filler.issuperset(members) else set()
        frame.default_names |= dict(zip(parts, details["names"], strict=True))
        for digest, ruling in self.rulings.items():
            if ruling.final(members) is False:
                self.rulings[digest] = replace(ruling, ruled_out=ruling.ruled_out.union(parts))
        for part, digests in zip(parts, details.get("ruled_in", ()), strict=False):
            for digest in digests:
                ruling = self.rulings[digest]
                self.rulings[digest] = replace(ruling, ruled_in=ruling.ruled_in | {part})
        return parts

    @property
    def layout(self) -> Layout:
        """For each id, what it goes by and whether that is visible: all that a click on it relies on."""
        visible = set(self.frame.visible)
        return tuple((kept, kept in visible) for kept in self.frame.kept_as)

    def moved(self, topics: Iterable[int], seen: Layout) -> bool:
        """Whether any of these topics has been merged, split, hidden or shown since `seen`."""

        def state(layout: Layout, topic: int) -> list[tuple[int, bool]]:
            own = layout[topic : topic + 1]
            return [(other, entry[1]) for other, entry in enumerate(layout) if entry in own]

        now = self.layout
        return any(state(seen, topic) != state(now, topic) for topic in topics)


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
