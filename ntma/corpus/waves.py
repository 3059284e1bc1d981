"""Put a later file's rows under an earlier one's, so that both still read as they did apart."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ntma.corpus.columns import commonest_spellings
from ntma.corpus.corpus import LANGUAGE_COLUMN, Corpus
from ntma.corpus.formats.frames import stack
from ntma.corpus.matching import ROLE_NAMES, Match
from ntma.corpus.table import as_text, cell_text, unique_names
from ntma.corpus.values import decimal_mark, fold, reads_two_ways
from ntma.corpus.wording import quoted


def extended(
    old: Corpus, new: Corpus, column: str, names: tuple[str, str], matches: Sequence[Match] = ()
) -> Corpus:
    """`new`'s rows after `old`'s, under its roles. A segment, `column`, marks the two with `names`.

    Columns that `matches` leaves out go by their names.
    """
    matched = {match.name: match.column for match in matches}
    label = matched.get(old.roles.label or "")
    if label and label not in new.table:
        new = new.with_roles(label=label)  # which makes one column of several code columns
    earlier = dict(old.table.items())
    later = {old.roles.text[0]: new.text_series.replace("", None)}
    for name, target in _targets(old, new, matched).items():
        later[target] = _respelled(new, name, old, target) if target in earlier else new.table[name]
    notes = [*new.source.notes, *_notes(old, new, matches)]
    weight = old.roles.weight
    if weight and (weight not in later or later[weight].isna().all()):
        later[weight] = pd.Series(_mean_weight(old), index=new.table.index)
        notes.append("With no weights of its own, each of its rows has the mean weight of the earlier ones.")
    if old.source.language_of:
        later[LANGUAGE_COLUMN] = new.language_column(old.languages)
    earlier.setdefault(column, pd.Series(names[0], index=old.table.index, dtype="str"))
    later[column] = pd.Series(names[1], index=new.table.index, dtype="str")
    added = {name: text for name, text in new.descriptions.items() if name in later and name not in earlier}
    source = replace(
        old.source,
        frame=stack([pd.DataFrame(earlier), pd.DataFrame(later)]),
        file_name=None,  # no one file holds these rows now
        notes=[*old.source.notes, *(f"{names[1]}: {note}" for note in notes)],
        descriptions=old.descriptions | added,
    )
    segments = tuple(dict.fromkeys((*old.roles.segments, column)))
    return Corpus(old.name, source, replace(old.roles, segments=segments), old.doubts)


def shortened(corpus: Corpus, n_rows: int, column: str, first_file: str | None) -> Corpus:
    """What `extended` began with, where the last wave starts at `n_rows`."""
    roles = corpus.roles
    name = corpus.table[column].iloc[-1]
    frame = corpus.table.iloc[:n_rows]
    in_use = [*roles.text, roles.label, roles.date, roles.unit, roles.weight, *roles.segments]
    came_with_it = corpus.table.count().gt(0) & frame.count().eq(0) & ~frame.columns.isin(in_use)
    frame = frame.loc[:, ~came_with_it]
    is_alone = frame[column].nunique() == 1
    if is_alone:
        frame = frame.drop(columns=column)
        roles = replace(roles, segments=tuple(segment for segment in roles.segments if segment != column))
    source = replace(
        corpus.source,
        frame=frame,
        file_name=first_file if is_alone else None,
        notes=[note for note in corpus.source.notes if not note.startswith(f"{name}: ")],
        descriptions={key: text for key, text in corpus.descriptions.items() if key in frame},
    )
    return Corpus(corpus.name, source, roles, corpus.doubts)


def _targets(old: Corpus, new: Corpus, matched: Mapping[str, str | None]) -> dict[str, str]:
    """The name that each new column takes. One that only shares a matched column's name is numbered."""
    claimed = [*old.roles.text, *matched]
    targets = {column: name for name, column in matched.items() if column}
    others = [name for name in new.table if name not in (*new.roles.text, *targets)]
    known = {fold(name): name for name in old.table}
    names = unique_names([*claimed, *(known.get(fold(name), name) for name in others)])
    return targets | dict(zip(others, names[len(claimed) :], strict=True))


def _notes(old: Corpus, new: Corpus, matches: Sequence[Match]) -> list[str]:
    notes = []
    if fold(new.text_column) != fold(old.text_column):
        notes.append(f"{quoted(new.text_column)} was read as {quoted(old.text_column)}.")
    for match in matches:
        if match.column is None:
            notes.append(f"It has no {quoted(match.name)}, the study's {ROLE_NAMES[match.role]}.")
        elif fold(match.column) != fold(match.name):
            notes.append(f"{quoted(match.column)} was read as {quoted(match.name)}.")
    return notes


def _mean_weight(old: Corpus) -> float | str:
    assert old.weights is not None and old.roles.weight is not None
    mean = float(np.format_float_positional(old.weights[old.weights > 0].mean(), 4, fractional=False))
    if old.table[old.roles.weight].dtype == "str":
        return _written(mean, _mark_of(old, old.roles.weight))
    return mean


def _respelled(new: Corpus, name: str, old: Corpus, target: str) -> pd.Series:
    """The new cells with ISO dates, and with the old column's decimal mark and spellings of categories."""
    typed = new.table[name]
    if typed.dtype != "str" and typed.dtype == old.table[target].dtype:
        return typed
    column = new.read_column(name)
    earlier = old.read_column(target)
    cells = pd.Series(column.by_row(column.values), dtype="str")
    is_date = target == old.roles.date
    if is_date or column.holds_dates:
        orders = (column.day_first, new.roles.day_first, old.roles.day_first, earlier.day_first)
        day_first = next((order for order in orders if order is not None), None)
        if day_first is not None or is_date:
            dates = pd.Series(column.dates(day_first))
            cells = as_text(dates).where(dates.notna(), cells)
    elif column.holds_numbers and earlier.holds_numbers:
        mark = _mark_of(old, target)
        amounts = pd.Series(column.numbers(new.decimal_mark))
        cells = amounts.map({x: _written(x, mark) for x in amounts.dropna().unique()}).fillna(cells)
    else:
        usual = {fold(value): value for value in commonest_spellings(earlier.filled.items()).values()}
        cells = cells.map({value: usual.get(fold(value), value) for value in cells.unique()})
    return cells.astype("str").replace("", None)


def _mark_of(corpus: Corpus, name: str) -> str:
    return decimal_mark(corpus.read_column(name).filled) or corpus.decimal_mark() or "."


def _written(amount: float, mark: str) -> str:
    text = cell_text(amount).replace(".", mark)
    return f"{text}0" if reads_two_ways(text) else text
