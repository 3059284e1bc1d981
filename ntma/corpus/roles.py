"""Which column plays which part, and how its values are to be read."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Any, TypedDict

from ntma.corpus.answers import NON_ANSWERS


class Guess(Enum):
    GUESS = "guess"


GUESS = Guess.GUESS
TASKS = ("classification", "regression", "multilabel")


class RoleOptions(TypedDict, total=False):
    """The keywords of `read_corpus` and `Corpus.with_roles`. None means that there is no such column."""

    text: str | Sequence[str] | Guess | None
    label: str | Guess | None
    task: str | Guess | None
    date: str | Guess | None
    unit: str | Guess | None
    segments: Sequence[str] | Guess | None
    weight: str | None
    scale: Sequence[str] | None
    missing: Sequence[str | float]
    non_answers: Sequence[str]
    day_first: bool | None
    decimal: str | None


@dataclass(frozen=True)
class Roles:
    text: tuple[str, ...]
    label: str | None = None
    task: str | None = None
    date: str | None = None
    unit: str | None = None
    segments: tuple[str, ...] = ()
    weight: str | None = None
    scale: tuple[str, ...] | None = None
    missing: tuple[str, ...] = ()
    non_answers: tuple[str, ...] = NON_ANSWERS
    day_first: bool | None = None
    decimal: str | None = None

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Roles":
        fields: dict[str, Any] = {
            name: tuple(value) if isinstance(value, list) else value for name, value in saved.items()
        }
        return cls(**fields)
