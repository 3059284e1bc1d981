"""The state that a log of edits adds up to. Working it out reads no document."""

from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any

from ntma.study.edits import Edit, Ruling, single_edits
from ntma.study.format_2 import Lessons
from ntma.study.outside import Codes
from ntma.topics.frame import CodeFrame
from ntma.topics.sources import Detected, Source, either

Layout = tuple[tuple[int, bool], ...]
Pulls = dict[int, tuple[int, tuple[int, ...]]]  # by digest: 1 or −1, and the passages that were corrected


@dataclass
class Curation:
    frame: CodeFrame
    rulings: dict[int, Ruling] = field(default_factory=dict)  # by the text's digest
    tone_rulings: dict[tuple[int, int], str] = field(default_factory=dict)  # by digest and topic, in order
    final_tones: set[tuple[int, int]] = field(default_factory=set)  # those of them that teach nothing
    outside: list[Codes] = field(default_factory=list)
    saw_outcome: set[int] = field(default_factory=set)  # digests of texts coded with their outcome in view
    orders: dict[str, list[str]] = field(default_factory=dict)  # of a column's groups
    # By topic. `deciding.py` lays these over the frame's sources.
    strictness: dict[int, float] = field(default_factory=dict)
    pulls: dict[int, Pulls] = field(default_factory=dict)
    learned: dict[int, Source] = field(default_factory=dict)  # from an outside coder's rows
    lessons: dict[int, Lessons] = field(default_factory=dict)  # the rulings that taught it in format 2
    formed_after: dict[int, int] = field(default_factory=dict)  # so many `outside` runs, by merge or split
    sub_codes: set[int] = field(default_factory=set)  # which follow their parent's later changes
    locked: set[int] = field(default_factory=set)

    def after(self, edits: Iterable[Edit]) -> "Curation":
        parts = {name: copy(value) for name, value in vars(self).items()}
        curation = Curation(**parts)
        curation.frame = self.frame.copy()
        for edit in single_edits(edits):
            curation._apply(edit)
        return curation

    def with_lessons(self) -> "Curation":
        """In format 2, every ruling that was not drawn at random taught every topic as it then stood."""
        chosen = [ruling for ruling in self.rulings.values() if not ruling.random]
        lessons = {}
        for topic in self.frame.sources if chosen else ():
            members = self.frame.members(topic)
            verdicts = ((ruling.row, ruling.verdict(members)) for ruling in chosen)
            lessons[topic] = tuple(sorted((row, said) for row, said in verdicts if said is not None))
        return replace(self, lessons=lessons)

    def _apply(self, edit: Edit) -> None:
        frame = self.frame
        details = edit.details
        topics = [frame.kept_as[topic] for topic in edit.topics]
        self.saw_outcome.update(details.get("saw_outcome", ()))
        match edit.action:
            case "hide":
                frame.hidden |= set(topics)
            case "show":
                frame.hidden -= set(topics)
            case "lock":
                self.locked |= set(topics)
            case "unlock":
                self.locked -= set(topics)
            case "merge":
                topics = [self._merge(topics, edit.sources)]
            case "add":
                topics = [frame.add(edit.sources[0])]
                if "within" in details:
                    self.sub_codes.update(topics)
            case "extend":  # in format 2, a retrain kept an added topic's examples so
                frame.sources[topics[0]] = either([frame.sources[topics[0]], *edit.sources])
            case "split":
                topics = self._split(topics[0], edit.sources, details)
            case "review":
                self._rule(topics, details)
            case "code":
                self._take(edit.codes)
            case "tone":
                frame.tone = details["tone"]
            case "order":
                self._order(details["column"], details["groups"])
        for digest, topic, sign, passages in details.get("pulls", ()):
            self.pulls[topic] = self.pulls.get(topic, {}) | {digest: (sign, tuple(passages))}
        for digest, topic, feeling in details.get("feelings", ()):
            self._rule_tone((digest, topic), feeling, topic in self.locked or details.get("random", False))
        for topic in topics:
            self._set(topic, edit.name, details)

    def _set(self, topic: int, name: str | None, details: dict[str, Any]) -> None:
        """What any edit can say of its topics."""
        frame = self.frame
        if name:
            frame.names[topic] = name
        for key, words in (("description", frame.descriptions), ("heading", frame.headings)):
            if details.get(key):
                words[topic] = details[key]
            elif key in details:
                words.pop(topic, None)
        if "kind" in details:
            frame.kinds |= dict.fromkeys(frame.members(topic), details["kind"])
        if "within" in details:
            frame.within[topic] = details["within"]
        if "strictness" in details:
            self.strictness[topic] = details["strictness"]

    def _merge(self, topics: list[int], as_counted: Sequence[Source]) -> int:
        """`as_counted` has all that was laid over each topic's source, so that the merge is their union."""
        self.frame.sources |= zip(topics, as_counted, strict=False)
        for topic in topics:
            for layer in (self.strictness, self.pulls, self.learned, self.lessons):
                layer.pop(topic, None)
        kept = self.frame.merge(topics)
        self.formed_after[kept] = len(self.outside)
        if not self.locked.isdisjoint(topics):
            self.locked.add(kept)
        return kept

    def _split(self, topic: int, sources: Sequence[Source], details: dict[str, Any]) -> list[int]:
        frame = self.frame
        parts = [frame.add(source) for source in sources]
        members = frame.members(topic)
        frame.parents |= dict.fromkeys(parts, members)
        frame.kinds |= dict.fromkeys(parts, frame.kind(topic))
        self.formed_after |= dict.fromkeys(parts, len(self.outside))
        if topic in self.locked:
            self.locked.update(parts)
        frame.default_names |= dict(zip(parts, details["names"], strict=True))
        for digest, ruling in self.rulings.items():
            if ruling.final(members) is False:
                self.rulings[digest] = replace(ruling, ruled_out=ruling.ruled_out.union(parts))
        for part, digests in zip(parts, details.get("ruled_in", ()), strict=False):
            for digest in self.rulings.keys() & digests:
                ruling = self.rulings[digest]
                self.rulings[digest] = replace(ruling, ruled_in=ruling.ruled_in | {part})
        for (digest, ruled), feeling in list(self.tone_rulings.items()):
            for part in parts if ruled in members else ():
                self._rule_tone((digest, part), feeling, (digest, ruled) in self.final_tones)
        return parts

    def _rule(self, raised: Sequence[int], details: dict[str, Any]) -> None:
        """What an earlier ruling on the text said of topics that are now hidden still holds."""
        digest = details["digest"]
        withheld = frozenset(details["withheld"])
        said = {
            "raised": frozenset(raised),
            "offered": frozenset(range(len(self.frame.kept_as))) - withheld,
            "ruled_in": frozenset(details.get("ruled_in", ())),
            "ruled_out": frozenset(details.get("ruled_out", ())),
        }
        if earlier := self.rulings.get(digest):
            said = {name: ids | (getattr(earlier, name) & withheld) for name, ids in said.items()}
        self.rulings[digest] = Ruling(row=details["row"], random=details["random"], **said)

    def _rule_tone(self, mention: tuple[int, int], feeling: str, is_final: bool) -> None:
        self.tone_rulings.pop(mention, None)
        self.tone_rulings[mention] = feeling
        self.final_tones.discard(mention)
        if is_final:
            self.final_tones.add(mention)

    def _take(self, codes: Codes) -> None:
        self.outside.append(codes)
        for topic, detector in codes.learned.items():
            self.learned[topic] = Detected(detector, self.frame.sources[topic])

    def _order(self, column: str, groups: list[str] | None) -> None:
        if groups is None:
            self.orders.pop(column, None)
        else:
            self.orders[column] = groups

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
