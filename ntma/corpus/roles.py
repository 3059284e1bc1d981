"""Which column plays which part: what the user asked for, checked, with the rest guessed."""

import difflib
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from enum import Enum
from typing import Any, TypedDict

import pandas as pd

from ntma.corpus.answers import NON_ANSWERS
from ntma.corpus.code_columns import code_columns_named
from ntma.corpus.columns import Column
from ntma.corpus.guessing import Guesser
from ntma.corpus.labels import scale_of, task_of
from ntma.corpus.missing import missing_codes, null_codes, number_codes
from ntma.corpus.table import Table, cell_text
from ntma.corpus.values import fold
from ntma.corpus.wording import quoted, quoted_list
from ntma.errors import InputError
from ntma.outcomes import OUTCOMES, Number


class Guess(Enum):
    GUESS = "guess"


GUESS = Guess.GUESS
TASKS = tuple(OUTCOMES)
_BRACKETS = str.maketrans("[]", "()")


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
    text_guessed: bool = field(default=False, compare=False)  # not saved: a saved text was accepted
    by_old_rules: bool = False  # saved in format 1 or 2, whose bases and groups must stay as they were

    def options(self) -> dict[str, Any]:
        """The keywords of `read_corpus` that give these roles again."""
        options = asdict(self)
        del options["label_guessed"], options["text_guessed"], options["by_old_rules"]
        if options.pop("missing_guessed"):
            del options["missing"]
        return options


def read_column(table: Table, name: str, roles: Roles) -> Column:
    """The column, with its missing codes blank."""
    column = Column(table.frame[name])
    is_answer = name == roles.label or name in roles.segments
    if roles.by_old_rules:
        column = column.without(null_codes(column, table) if roles.missing_guessed else ())
    elif roles.missing_guessed or (roles.missing and not is_answer):
        column = column.without(missing_codes(column, table))
    elif roles.missing:  # the user's codes take the place of guesses, but not of what the file declares
        column = column.without(table.missing_codes.get(name, ()))
    if is_answer:
        column = column.without(number_codes(column) if roles.missing_guessed else roles.missing)
    if roles.by_old_rules or roles.decimal == ",":
        column.holds_ticked_codes = False
    return column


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


def assign_roles(table: Table, options: RoleOptions) -> tuple[Table, Roles, list[str]]:
    """The table, which gains a column if the label is several; the roles; and notes on the guesses."""
    if unknown := set(options) - set(RoleOptions.__annotations__):
        raise TypeError(f"Unknown keyword: {', '.join(sorted(unknown))}")
    guesser = Guesser(table, options.get("day_first"))
    table = _with_codes(table, options.get("label"))
    chosen = _chosen_columns(table, options)
    _check_choices(chosen, options)
    is_text_chosen = "text" in chosen
    for role in ("text", "unit", "date", "label", "segments"):
        if role not in chosen:
            taken = {name for columns in chosen.values() for name in columns}
            is_stated = role in table.roles and table.roles[role] not in taken
            chosen[role] = _several(table.roles[role] if is_stated else getattr(guesser, role)(taken))
    single = {role: next(iter(chosen[role]), None) for role in ("label", "date", "unit", "weight")}
    table = _with_codes(table, single["label"])
    missing = options.get("missing", GUESS)
    roles = Roles(
        text=chosen["text"],
        label=single["label"],
        date=single["date"],
        unit=single["unit"],
        segments=chosen["segments"],
        weight=single["weight"],
        missing=() if missing is GUESS else _texts(missing),
        missing_guessed=missing is GUESS,
        label_guessed=options.get("label", GUESS) is GUESS,
        text_guessed=not is_text_chosen,
        non_answers=_texts(options.get("non_answers", NON_ANSWERS)),
        day_first=options.get("day_first"),
        decimal=options.get("decimal"),
    )
    coded = filter(None, (roles.label, roles.unit, *roles.segments))
    columns = {name: read_column(table, name, roles) for name in coded}
    if roles.missing_guessed:
        codes = (code for column in columns.values() for code in column.missing)
        roles = replace(roles, missing=tuple(dict.fromkeys(codes)))
    if roles.label:
        roles = _with_task(roles, columns[roles.label], table, options)
    return table, roles, guesser.doubts


def _chosen_columns(table: Table, options: RoleOptions) -> dict[str, tuple[str, ...]]:
    asked: dict[str, Any] = {"weight": None, **options}
    chosen = {
        role: tuple(dict.fromkeys(find_column(table, name) for name in _several(asked[role])))
        for role in ("text", "label", "date", "unit", "weight", "segments")
        if asked.get(role, GUESS) is not GUESS
    }
    if not chosen.get("text"):
        chosen.pop("text", None)
    return chosen


def _with_codes(table: Table, label: object) -> Table:
    """A label such as "Code 1 to Code 3" becomes a column of that name, with a list of tags in each row."""
    if not isinstance(label, str) or label in table.frame:
        return table
    found = code_columns_named(table.frame, label)
    if found is None or found.name in table.frame:
        return table
    cells = pd.Series([_as_list(codes) for codes in found.read(table.frame)], dtype="str")
    note = f"The {len(found.columns)} columns {quoted(found.name)} are read as one set of tags."
    return replace(table, frame=table.frame.assign(**{found.name: cells}), notes=[*table.notes, note])


def _as_list(codes: list[str] | None) -> str | None:
    """A list keeps a code's commas. Brackets would end it."""
    return None if codes is None else cell_text([code.translate(_BRACKETS) for code in codes])


def _with_task(roles: Roles, label: Column, table: Table, options: RoleOptions) -> Roles:
    asked = options.get("task")
    task = asked if asked in OUTCOMES else None
    scale = _texts(options.get("scale"))
    if not scale and (task == Number.task or (task is None and "scale" not in options)):
        scale = tuple(table.scales.get(label.name) or scale_of(label))
    if task is None:
        task = Number.task if scale else task_of(label)
    return replace(roles, task=task, scale=scale or None)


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
