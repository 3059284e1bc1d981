"""Turn the roles that a user asked for into checked roles, guessing the rest."""

import difflib
from collections.abc import Iterable
from typing import Any

from ntma.corpus.answers import NON_ANSWERS
from ntma.corpus.columns import Column, fold
from ntma.corpus.guessing import Guesser
from ntma.corpus.labels import guess_task
from ntma.corpus.roles import GUESS, TASKS, RoleOptions, Roles
from ntma.corpus.table import Table, cell_text
from ntma.corpus.wording import listed, quoted
from ntma.errors import InputError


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
    raise InputError(f"There is no column {quoted(name)}.{hint} The columns are {listed(table.frame, 30)}.")


def assign_roles(table: Table, options: RoleOptions) -> tuple[Roles, list[str]]:
    """The roles, and a note for each likely column that was not given one."""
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

    guesser = Guesser(table.frame, options.get("day_first"))
    for role in ("text", "unit", "date", "label", "segments"):
        if role not in chosen:
            taken = {name for columns in chosen.values() for name in columns}
            chosen[role] = _several(getattr(guesser, role)(taken))
    label, date, unit, weight = (
        next(iter(chosen[role]), None) for role in ("label", "date", "unit", "weight")
    )

    scale = _texts(options.get("scale"))
    missing = _texts(options.get("missing"))
    task = options.get("task", GUESS)
    if label is None:
        task = None
    elif not isinstance(task, str) or task == "auto":
        task = "regression" if scale else guess_task(Column(table.frame[label], missing))
    roles = Roles(
        text=chosen["text"],
        label=label,
        task=task,
        date=date,
        unit=unit,
        segments=chosen["segments"],
        weight=weight,
        scale=scale if scale and label else None,
        missing=missing,
        non_answers=_texts(options.get("non_answers", NON_ANSWERS)),
        day_first=options.get("day_first"),
        decimal=options.get("decimal"),
    )
    return roles, guesser.doubts


def _check_choices(chosen: dict[str, tuple[str, ...]], options: RoleOptions) -> None:
    for role in ("label", "date", "unit", "weight"):
        if len(chosen.get(role, ())) > 1:
            raise InputError(f"The {role} is one column, but {listed(chosen[role])} were given. Choose one.")
    for role in ("text", "unit"):
        if both := set(chosen.get(role, ())) & set(chosen.get("label", ())):
            raise InputError(
                f"{listed(both)} cannot be both the {role} and the label. Choose another column."
            )
    if options.get("task") not in (*TASKS, "auto", GUESS, None):
        raise InputError(f"There is no task {quoted(options['task'])}. Choose one of {listed(TASKS)}.")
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
