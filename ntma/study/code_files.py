"""Reading a file of codes: which columns hold them, and which of the study's rows they belong to."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ntma.coders.sheet import Blanks, Found, code_columns, stamps_in
from ntma.corpus.code_columns import CodeColumns, code_columns_named, find_code_columns
from ntma.corpus.reading import Source, read_table
from ntma.corpus.table import Table, as_text
from ntma.corpus.values import tidy
from ntma.corpus.wording import counted
from ntma.errors import InputError
from ntma.study.edits import tidy_name
from ntma.study.own_sheets import changes_since_export, exported_codes, shows_outcome, study_key
from ntma.study.snapshot import Snapshot
from ntma.study.taking import codable

_MOST_BLANK = 1 / 3  # of a fully coded file's rows may have no code
_LONGEST_BLANK_RUN = 20


def read(
    snapshot: Snapshot,
    source: Source,
    *,
    on: str | None = None,
    columns: str | None = None,
    blanks: Blanks | None = None,
    sheet: str | int | None = None,
    hide_others: bool = False,
) -> Found:
    if blanks not in (None, "uncoded", "no topic"):
        raise InputError(f"`blanks` is “uncoded” or “no topic”, not {blanks!r}.")
    if isinstance(source, pd.Series):
        source = source.to_frame(source.name or "codes")
    table = _with_keys_if_any(source, sheet)
    cells = table.frame.reset_index(drop=True).apply(as_text)
    exported = code_columns(cells, table.descriptions)
    for stamps in stamps_in(cells):
        if columns is None and (stamps.table["study"] == study_key(snapshot)).any():
            return changes_since_export(snapshot, cells, stamps, exported)

    rows, on = _matched(snapshot, cells, on)
    notes = []
    if n_unmatched := int((rows < 0).sum()):
        notes.append(f"Left out: {counted(n_unmatched, 'row')} whose “{on}” is not in the study.")
    if exported and columns is None:
        found = exported_codes(snapshot, cells[rows >= 0], rows[rows >= 0], exported)
    else:
        typed = cells
        if isinstance(
            source, pd.DataFrame
        ):  # which, unlike a file, can tell an empty cell from a missing one
            without_index = cells.iloc[:, cells.shape[1] - source.shape[1] :]
            typed = without_index.mask(source.isna().to_numpy())
        found = _any_codes(snapshot, typed[rows >= 0].set_axis(rows[rows >= 0]), on, columns, blanks)
    is_shown = shows_outcome(snapshot, cells)
    return replace(found, shows_outcome=is_shown, on=on, hide_others=hide_others, notes=notes + found.notes)


def _with_keys_if_any(source: Source, sheet: str | int | None) -> Table:
    """A report's workbook has many sheets, and the codes are not on its first."""
    table = read_table(source, sheet)
    if sheet is None and len(table.sheets) > 1:
        for name in table.sheets:
            if name.endswith(("Documents", "Coded data")):
                return read_table(source, name)
    return table


def _matched(snapshot: Snapshot, cells: pd.DataFrame, on: str | None) -> tuple[np.ndarray, str | None]:
    """The study's row for each of the file's, or −1, and the column that they were matched by."""
    corpus = snapshot.store.corpus
    if on is None:
        on = corpus.text_column
        has_texts = on in cells and on in corpus.table
        is_in_order = len(cells) == len(corpus)
        if has_texts and is_in_order:  # a sheet that was sorted in Excel is not
            is_in_order = (_keys(cells[on]) == _keys(corpus.table[on])).mean() > 0.9
        if is_in_order:
            return np.arange(len(cells)), None
        if not has_texts:
            raise InputError(
                f"The file has {len(cells):,} rows and the study {len(corpus):,}. "
                "Name a column that both have, such as an id, to match the rows by."
            )
    for table, owner in ((cells, "file"), (corpus.table, "study")):
        if on not in table:
            raise InputError(f"The {owner} has no column “{on}”. It has: {', '.join(table.columns[:30])}.")
    theirs = _keys(cells[on])
    ours = _keys(corpus.table[on])
    if on != corpus.text_column:
        counts = pd.concat([theirs.value_counts(), ours.value_counts()], axis=1, join="inner").drop(
            "", errors="ignore"
        )
        if len(unclear := counts.index[counts.iloc[:, 0] != counts.iloc[:, 1]]):
            raise InputError(
                f"“{unclear[0]}” is under “{on}” more than once. Match by a column that is an id."
            )
    rows = _numbered(ours).get_indexer(_numbered(theirs))
    rows[(theirs == "").to_numpy()] = -1
    if (rows < 0).all():
        raise InputError(f"No row of the file has the same “{on}” as a row of the study. Match by another.")
    return rows, on


def _keys(cells: pd.Series) -> pd.Series:
    return as_text(cells).map(tidy).reset_index(drop=True)


def _numbered(keys: pd.Series) -> pd.MultiIndex:
    """So that the second of two equal keys is matched with the second."""
    return pd.MultiIndex.from_arrays([keys, keys.groupby(keys).cumcount()])


def _any_codes(
    snapshot: Snapshot, typed: pd.DataFrame, on: str | None, columns: str | None, blanks: Blanks | None
) -> Found:
    """`typed` is by the study's row."""
    names = [snapshot.topics.names[topic] for topic in snapshot.topics.ids]
    corpus = snapshot.store.corpus
    candidates = typed.drop(columns=[on, *corpus.roles.text], errors="ignore")
    sets = find_code_columns(candidates, names)
    if not sets and candidates.shape[1] == 1:
        columns = columns or candidates.columns[0]
    chosen = _chosen(candidates, sets, columns)
    codes = chosen.read(typed)
    ticks = pd.DataFrame([dict.fromkeys(own or (), True) for own in codes], typed.index)
    offered = list(chosen.columns if chosen.layout == "ticks" else ticks.columns)
    used = {topic for name in offered for topic in snapshot.topics.named(name)}
    if chosen.layout != "ticks" and 2 * len(used) > len(names):  # it is this frame, of which some went unused
        offered += [snapshot.topics.names[topic] for topic in snapshot.topics.ids if topic not in used]
    ticks = ticks.reindex(columns=offered).notna().astype("boolean")

    is_answer = codable(snapshot.store.scored)[typed.index]
    is_blank = np.array([own is None for own in codes]) & is_answer
    is_null = typed[list(chosen.columns)].isna().all(axis=1).to_numpy() & is_answer
    notes = []
    if is_blank.any():
        if blanks is None:
            blanks = "no topic" if chosen.layout != "ticks" and _are_few(is_blank & ~is_null) else "uncoded"
            is_uncoded = is_null if blanks == "no topic" else is_blank
        else:
            is_uncoded = is_blank & (blanks == "uncoded")
        ticks.loc[is_uncoded] = pd.NA
        if n_none := int((is_blank & ~is_uncoded).sum()):
            notes.append(f"Taken to raise no topic: {counted(n_none, 'row')} without a code.")
        if is_uncoded.any():
            notes.append(f"Left to the detectors: {counted(int(is_uncoded.sum()), 'row')} without a code.")
    others = [each.name for each in sets if each.name != chosen.name]
    ticks = ticks.rename(columns=tidy_name)
    return Found(ticks, columns=chosen.name, other_columns=others, blanks=blanks, notes=notes)


def _chosen(candidates: pd.DataFrame, sets: list[CodeColumns], columns: str | None) -> CodeColumns:
    if columns is None:
        if not sets:
            raise InputError(
                "No columns of codes were found. Give tags joined by |, Code 1 to Code n, or a 0/1 column "
                "for each code, or name the column that holds them."
            )
        return sets[0]
    if named := [each for each in sets if each.name == columns]:
        return named[0]
    if columns in candidates:
        is_ticks = as_text(candidates[columns]).str.lower().isin(["0", "1", "true", "false", ""]).all()
        return CodeColumns("ticks" if is_ticks else "tags", (columns,))
    if run := code_columns_named(candidates, columns):
        return run
    raise InputError(f"The file has no column “{columns}”. Give one, or a run such as “Code 1 to Code 3”.")


def _are_few(is_blank: np.ndarray) -> bool:
    """Scattered blanks are answers with no code. Many, or a long run, are where the coder did not get to."""
    runs = np.diff(np.flatnonzero(np.concatenate([[True], ~is_blank, [True]]))) - 1
    return bool(is_blank.any() and is_blank.mean() < _MOST_BLANK and runs.max() < _LONGEST_BLANK_RUN)
