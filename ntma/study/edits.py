"""The user's edits: a log that several processes may append to, and the state that it adds up to."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock

from ntma.errors import InputError
from ntma.study import folder as files

if TYPE_CHECKING:
    from ntma.study.study import Study
    from ntma.study.topics import Topics

LONGEST_NAME = 200

Edit = dict[str, Any]  # action, topics, name, and a description for people


@dataclass
class Curation:
    kept_as: list[int]  # for each trained topic, the id of the group that it is in
    names: dict[int, str] = field(default_factory=dict)
    hidden: set[int] = field(default_factory=set)

    @classmethod
    def replay(cls, n_topics: int, edits: Iterable[Edit] = ()) -> "Curation":
        curation = cls(list(range(n_topics)))
        for edit in edits:
            curation._apply(
                edit["action"], [curation.kept_as[topic] for topic in edit["topics"]], edit["name"]
            )
        return curation

    def _apply(self, action: str, topics: list[int], name: str | None) -> None:
        kept = min(topics)
        if action == "merge":
            self.kept_as = [kept if group in topics else group for group in self.kept_as]
            inherited = [self.names.pop(topic) for topic in topics if topic in self.names]
            name = name or next(iter(inherited), None)
            stays_hidden = self.hidden.issuperset(topics)
            self.hidden -= set(topics)
            action = "hide" if stays_hidden else action
        if action == "hide":
            self.hidden.add(kept)
        if action == "show":
            self.hidden.discard(kept)
        if name:
            self.names[kept] = name


def read_log(folder: Path) -> dict[str, Any]:
    log = files.read_json(folder / files.EDITS)
    with files.reading(folder / files.EDITS):
        return {"title": str(log["title"]), "edits": list(log["edits"])}


@contextmanager
def editing(folder: Path) -> Iterator[dict[str, Any]]:
    """The log as it is now, held against other writers, and saved when the block ends."""
    with FileLock(folder / ".edits.lock", mode=0o600):
        log = read_log(folder)
        yield log
        files.write_json(folder / files.EDITS, log)


def new_edit(action: str, topics: Iterable[int], description: str, name: str | None = None) -> Edit:
    return {"action": action, "topics": list(topics), "name": name, "description": description}


def tidy_name(name: str) -> str:
    name = " ".join(str(name).split())
    if not 0 < len(name) <= LONGEST_NAME:
        raise InputError(f"Give a name of 1 to {LONGEST_NAME} characters.")
    return name


def rename(study: "Study", topic: int, name: str) -> None:
    name = tidy_name(name)
    _record(study, "rename", [topic], lambda old: f"Renamed {old} to “{name}”", name)


def merge(study: "Study", topics: Iterable[int], name: str | None = None) -> int:
    """Add the topics' shares and mix their words, under the smallest of their ids, which is returned."""
    return min(
        _record(study, "merge", topics, lambda old: f"Merged {old}", tidy_name(name) if name else None)
    )


def hide(study: "Study", topic: int) -> None:
    _record(study, "hide", [topic], lambda old: f"Hid {old}")


def show(study: "Study", topic: int) -> None:
    _record(study, "show", [topic], lambda old: f"Showed {old} again")


def undo(study: "Study") -> str | None:
    """Take back the latest edit, whoever made it, and say what it was."""
    with editing(study.folder) as log:
        return log["edits"].pop()["description"] if log["edits"] else None


def set_title(study: "Study", title: str) -> None:
    with editing(study.folder) as log:
        log["title"] = tidy_name(title)


def _record(
    study: "Study",
    action: str,
    topics: Iterable[int],
    describe: Callable[[str], str],
    name: str | None = None,
) -> list[int]:
    with editing(study.folder) as log:
        current = study.curated  # read under the lock, so it includes every other tab's edits
        ids = list(dict.fromkeys(current.resolve(topic) for topic in topics))
        _check(current, action, ids)
        listed = " and ".join(f"“{current.names[topic]}”" for topic in ids)
        log["edits"].append(new_edit(action, ids, describe(listed), name))
    return ids


def _check(current: "Topics", action: str, ids: list[int]) -> None:
    if action == "merge" and len(ids) < 2:
        raise InputError("Choose at least two different topics to merge.")
    if action == "hide" and current.ids == ids:
        raise InputError("The last visible topic cannot be hidden. Show another one first.")
