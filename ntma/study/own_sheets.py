"""The key that ntma gives each exported row, and what a sheet that comes back has changed."""

import zlib
from dataclasses import replace

import numpy as np
import pandas as pd

from ntma.coders import sheet
from ntma.coders.sheet import Found
from ntma.corpus.wording import counted
from ntma.errors import InputError
from ntma.study.edits import tidy_name
from ntma.study.feelings import FEELINGS
from ntma.study.snapshot import Snapshot


def export_keys(snapshot: Snapshot, outcome_shown: bool) -> pd.Series:
    return sheet.stamp(study_key(snapshot), _text_keys(snapshot), outcome_shown, _feelings(snapshot))


def _feelings(snapshot: Snapshot) -> pd.DataFrame:
    """Rows by topics: a tone, "" for a mention without one, and missing where there is no mention."""
    coding = snapshot.coding
    words = pd.array([*FEELINGS, ""], dtype="str")
    felt = {topic: words[coding.feelings_of(topic)] for topic in snapshot.topics.ids}
    return pd.DataFrame(felt, coding.index).where(coding.mentioned.to_numpy())


def study_key(snapshot: Snapshot) -> str:
    manifest = snapshot.store.manifest
    return f"{zlib.crc32(repr((manifest.created, manifest.provenance.get('text_column'))).encode()):08x}"


def _text_keys(snapshot: Snapshot) -> pd.Series:
    """Short, so that a key cannot be used to guess a text that an export leaves out."""
    return pd.Series(snapshot.store.scored.digests % 997, snapshot.coding.index).astype("str")


def shows_outcome(snapshot: Snapshot, cells: pd.DataFrame) -> bool:
    label = snapshot.store.manifest.label_column
    return label is not None and not {label.casefold(), "prediction"}.isdisjoint(map(str.casefold, cells))


def changes_since_export(
    snapshot: Snapshot, cells: pd.DataFrame, stamps: sheet.Stamps, exported: list[sheet.CodeColumn]
) -> Found:
    keys = stamps.table
    has_its_text = keys["row"].map(_text_keys(snapshot)) == keys["text"]
    is_known = has_its_text & (keys["study"] == study_key(snapshot))
    stamps = replace(stamps, table=keys[is_known].drop_duplicates("row", keep="last"))
    notes = []
    if n_lost := len(cells) - len(stamps.table):
        notes.append(f"Left out: {counted(n_lost, 'row')} whose ntma_key is missing, repeated or changed.")
    is_shown = shows_outcome(snapshot, cells) or (stamps.table["outcome"] == "1").any()
    own = [column for column in exported if column.question == stamps.question]
    own += sheet.added_columns(cells, stamps)
    then = pd.DataFrame(
        {column.topic: stamps.feelings(column.topic) for column in own if column.topic is not None}
    )
    found = _changes(snapshot, cells.loc[stamps.table.index], stamps.table["row"].to_numpy(), own, then)
    return replace(found, shows_outcome=bool(is_shown), notes=notes + found.notes)


def _changes(
    snapshot: Snapshot,
    cells: pd.DataFrame,
    rows: np.ndarray,
    columns: list[sheet.CodeColumn],
    then: pd.DataFrame,
) -> Found:
    """`then` is by the sheet's row and the topic, as `_feelings` is."""
    frame = snapshot.curation.frame
    added = [column for column in columns if column.topic is None and not column.is_tone]
    ticks = {tidy_name(column.name): _whole_column(sheet.ticks(cells[column.header])) for column in added}
    tones = {}
    ids = {}
    notes = []
    for topic, was in then.items():
        own = [column for column in columns if column.topic == topic]
        name = f"{own[0].name} (#{topic})"
        changed, toned = _changed_cells(cells, own, was)
        if topic < len(frame.kept_as) and frame.kept_as[topic] not in frame.retired:
            ids[name] = frame.kept_as[topic]
            ticks[name] = changed
            tones[name] = toned
        elif n_lost := changed.count():
            notes.append(f"Left out: {counted(n_lost, 'change')} to “{name}”, which is split or gone.")
    return Found(_by_row(ticks, cells, rows), _by_row(tones, cells, rows), ids, are_changes=True, notes=notes)


def _changed_cells(
    cells: pd.DataFrame, columns: list[sheet.CodeColumn], was: pd.Series
) -> tuple[pd.Series, pd.Series]:
    """One topic's ticks and tones, missing where they are as they were. A tick that was emptied is a 0."""
    was_raised = was.notna()
    raises = was_raised.astype("boolean")
    tones = was
    for column in columns:
        if column.is_tone:
            tones = sheet.tones(cells[column.header])
        else:
            raises = sheet.ticks(cells[column.header]).fillna(False)
    has_new_tone = raises & tones.notna() & (tones != was)
    return raises.where((raises != was_raised) | has_new_tone), tones.where(has_new_tone)


def _whole_column(ticks: pd.Series) -> pd.Series:
    """Where only 1s were typed, the blanks are the 0s."""
    return ticks.fillna(False) if ticks.any() and ticks.all() else ticks


def _by_row(columns: dict[str, pd.Series], cells: pd.DataFrame, rows: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(columns, cells.index).set_axis(rows)


def exported_codes(
    snapshot: Snapshot, cells: pd.DataFrame, rows: np.ndarray, exported: list[sheet.CodeColumn]
) -> Found:
    """With no key of this study: `Study.table`'s cells that differ now, or all of another study's."""
    if len({column.question for column in exported}) > 1:
        raise InputError(
            "This sheet has the codes of several questions, and none was exported from this study. "
            "Delete the columns of the other questions, then import it again."
        )
    has_keys = any(header.endswith(sheet.KEY_COLUMN) for header in cells)
    same_names = [column.topic in snapshot.topics.named(column.name) for column in exported]
    topics = list(dict.fromkeys(column.topic for column in exported))
    if not has_keys and np.mean(same_names) > 0.5 and set(topics) <= set(snapshot.topics.ids):
        now = _feelings(snapshot)[topics].iloc[rows].set_axis(cells.index)
        return _changes(snapshot, cells, rows, exported, now)
    ticks = {tidy_name(each.name): sheet.ticks(cells[each.header]) for each in exported if not each.is_tone}
    tones = {tidy_name(each.name): sheet.tones(cells[each.header]) for each in exported if each.is_tone}
    return Found(_by_row(ticks, cells, rows), _by_row(tones, cells, rows))
