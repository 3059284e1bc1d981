"""Which column plays which part: what the user asked for, checked, with the rest guessed."""

import difflib
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from enum import Enum
from typing import Any, TypedDict

from ntma.corpus.columns import Column
from ntma.corpus.guessing import Guesser
from ntma.corpus.labels import scale_of, task_of
from ntma.corpus.missing import missing_codes, number_codes
from ntma.corpus.table import Table, cell_text
from ntma.corpus.values import NON_ANSWERS, fold
from ntma.corpus.wording import quoted, quoted_list
from ntma.errors import InputError
from ntma.outcomes import OUTCOMES, Number


class Guess(Enum):
    GUESS = "guess"


GUESS = Guess.GUESS
TASKS = tuple(OUTCOMES)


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
    missing: Sequence[str | float] | Guess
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
    missing_guessed: bool = False  # then each code counts only in the columns where it is plainly one
    label_guessed: bool = field(default=False, compare=False)

    def options(self) -> dict[str, Any]:
        """The keywords of `read_corpus` that give these roles again."""
        options = asdict(self)
        del options["label_guessed"]
        if options.pop("missing_guessed"):
            del options["missing"]
        return options


def read_column(table: Table, name: str, roles: Roles) -> Column:
    """The column, with its missing codes blank."""
    column = Column(table.frame[name])
    is_answer = name == roles.label or name in roles.segments
    if not roles.missing_guessed:
        return column.without(roles.missing if is_answer else ())
    column = column.without(missing_codes(column, table))
    return column.without(number_codes(column) if is_answer else ())


def find_column(table: Table, wanted: object) -> str:
    """Match a name exactly, or else loosely, or by the column's question."""
    name = cell_text(wanted)
    if name in table.frame:
        return name
    aliases = zip(table.frame, table.frame, strict=True), table.descriptions.items()
    for pairs in aliases:
        matches = [column for column, alias in pairs if fold(alias) == fold(name)]
        if len(matches) == 1:
            return matches[0]
    close = difflib.get_close_matches(name, list(table.frame), n=1)
    hint = f" Did you mean {quoted(close[0])}?" if close else ""
    raise InputError(
        f"There is no column {quoted(name)}.{hint} The columns are {quoted_list(table.frame, 30)}."
    )


def assign_roles(table: Table, options: RoleOptions) -> tuple[Roles, list[str]]:
    """The roles, and notes on what was guessed or passed over."""
    if unknown := set(options) - set(RoleOptions.__annotations__):
        raise TypeError(f"Unknown keyword: {', '.join(sorted(unknown))}")
    asked: dict[str, Any] = {"weight": None, **options}
    chosen = {
        role: tuple(dict.fromkeys(find_column(table, name) for name in _several(asked[role])))
        for role in ("text", "label", "date", "unit", "weight", "segments")
        if asked.get(role, GUESS) is not GUESS
    }
    if not chosen.get("text"):
        chosen.pop("text", None)
    _check_choices(chosen, options)

    guesser = Guesser(table, options.get("day_first"))
    for role in ("text", "unit", "date", "label", "segments"):
        if role not in chosen:
            taken = {name for columns in chosen.values() for name in columns}
            is_stated = role in table.roles and table.roles[role] not in taken
            chosen[role] = _several(table.roles[role] if is_stated else getattr(guesser, role)(taken))
    label, date, unit, weight = (
        next(iter(chosen[role]), None) for role in ("label", "date", "unit", "weight")
    )
    missing = options.get("missing", GUESS)
    roles = Roles(
        text=chosen["text"],
        label=label,
        date=date,
        unit=unit,
        segments=chosen["segments"],
        weight=weight,
        missing=() if missing is GUESS else _texts(missing),
        missing_guessed=missing is GUESS,
        label_guessed=options.get("label", GUESS) is GUESS,
        non_answers=_texts(options.get("non_answers", NON_ANSWERS)),
        day_first=options.get("day_first"),
        decimal=options.get("decimal"),
    )
    columns = {name: read_column(table, name, roles) for name in filter(None, (label, unit, *roles.segments))}
    if roles.missing_guessed:
        codes = (code for column in columns.values() for code in column.missing)
        roles = replace(roles, missing=tuple(dict.fromkeys(codes)))
    if label is None:
        return roles, guesser.doubts

    task, scale = options.get("task"), _texts(options.get("scale"))
    task = task if task in OUTCOMES else None
    if not scale and (task == Number.task or (task is None and "scale" not in options)):
        scale = tuple(table.scales.get(label) or scale_of(columns[label]))
    task = task or (Number.task if scale else task_of(columns[label]))
    return replace(roles, task=task, scale=scale or None), guesser.doubts


def _check_choices(chosen: dict[str, tuple[str, ...]], options: RoleOptions) -> None:
    for role in ("label", "date", "unit", "weight"):
        if len(chosen.get(role, ())) > 1:
            raise InputError(
                f"The {role} is one column, but {quoted_list(chosen[role])} were given. Choose one."
            )
    for role in ("text", "unit"):
        if both := set(chosen.get(role, ())) & set(chosen.get("label", ())):
            raise InputError(
                f"{quoted_list(both)} cannot be both the {role} and the label. Choose another column."
            )
    if options.get("task") not in (*TASKS, "auto", GUESS, None):
        raise InputError(f"There is no task {quoted(options['task'])}. Choose one of {quoted_list(TASKS)}.")
    if options.get("decimal") not in (".", ",", None):
        raise InputError("The decimal mark must be “.” or “,”.")
    scale = _texts(options.get("scale"))
    if scale and not 2 <= len(set(map(fold, scale))) == len(scale):
        raise InputError("A scale lists two or more different values, from lowest to highest.")


def _several(value: Any) -> tuple[Any, ...]:
    if value is None:
        return ()
    return tuple(value) if isinstance(value, Iterable) and not isinstance(value, str) else (value,)


def _texts(values: Any) -> tuple[str, ...]:
    return tuple(map(cell_text, _several(values)))
