"""The data: how it was read, and every row of it."""

import re
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from ntma.corpus.wording import quoted as cited
from ntma.report.coded import code_columns
from ntma.report.content.blocks import Block, Bullets, Data, Heading, Paragraph, Table
from ntma.report.content.material import Material
from ntma.report.options import ID_NAME, holds_open_answers
from ntma.report.wording import counted, listed, numbered, percent, quoted
from ntma.study import Study
from ntma.study.anonymity import identifying_cells
from ntma.text.contacts import mask_contacts

_PLAIN_NUMBER = re.compile(r"-?\d+(?:[.,]\d+)?")
_STATUSES = {
    "ok": "Analysed",
    "no topic words": "Too few topic words to have a topic",
    "no known words": "No word that the model knows",
    "non-answer": "Non-answers, such as “n/a”",
    "blank": "Blank",
}


def _roles(material: Material) -> Table:
    study = material.study
    roles = study.corpus.roles
    uses: list[tuple[str | None, str]] = [(name, "The text") for name in roles.text]
    if study.outcome:
        uses.append((study.label_column, f"The outcome to predict: {study.outcome.description}"))
    uses += [
        (roles.unit, "Rows that share it stay together in splits and intervals"),
        (roles.weight, "Survey weight"),
    ]
    shown = [(roles.date, "The date"), *((name, "Groups to compare") for name in roles.segments)]
    uses += [(name, use) for name, use in shown if name in material.columns]
    questions = study.corpus.descriptions
    rows = [[f"{name}: {questions[name]}" if name in questions else name, use] for name, use in uses if name]
    return Table(["Column", "Used as"], rows, worded=2)


def _disclosed(material: Material, note: str) -> str:
    """Notes quote cells and skipped rows, which must not bring in what the user left out."""
    names = {name: cited(name) for name in material.study.corpus.table.columns}
    left_out = tuple(f"In {names[name]}," for name in names if name not in material.columns)
    if note.startswith(left_out) or not material.options.include_text:
        # To the last closing mark, since a cell may hold quotation marks of its own.
        note = re.sub(f"(?s)(?!{'|'.join(map(re.escape, names.values()))})“.*”", "“…”", note)
    return material.masker.text(note)


def data(material: Material) -> Iterator[Block]:
    study = material.study
    facts = study.methods()
    total = len(study.documents)
    opening = f"{quoted(facts['source'])} has {counted(total, 'row')}."
    if not facts["command"]:
        opening += " A saved model was applied to them."
    elif facts["n_test"]:
        opening += (
            f" The model learned from {facts['n_train']:,} of them and was tested on {facts['n_test']:,} "
            "that it never saw."
        )
    counts = pd.Series({name: study.row_counts[status] for status, name in _STATUSES.items()})
    found = counts[counts > 0]
    yield Paragraph(opening, "lead")
    if list(found.index) != [_STATUSES["ok"]]:
        yield Table.of(
            {"Rows": found.index, "Number": found.map("{:,}".format), "Share": (found / total).map(percent)}
        )
    yield Data("Rows", "What became of each row.", lambda: counts.rename_axis("status").to_frame("rows"))
    yield Heading("How it was read")
    yield _roles(material)
    if notes := [_disclosed(material, note) for note in (*study.corpus.notes, *study.notes)]:
        yield Bullets(notes)
    if left_out := [f"{reason} ({count:,})" for reason, count in facts["removed_words"].items() if count]:
        vocabulary = f"Topics are made of {facts['n_terms']:,} words and phrases."
        yield Paragraph(f"{vocabulary} Left out of them: {listed(left_out)}.", "note")


def _masked_cell(cell: object, is_id: bool) -> object:
    """Ids and plain numbers are full of digits that would pass for phone numbers."""
    if not isinstance(cell, str) or _PLAIN_NUMBER.fullmatch(cell):
        return cell
    return mask_contacts(cell, phones=not is_id)


def _anonymous(material: Material, table: pd.DataFrame) -> pd.DataFrame:
    """An id or an open answer is there only because the user asked for it, and stays."""
    study = material.study
    roles = study.corpus.roles
    grouping = {*study.columns.index, *roles.segments, roles.date}
    grouping -= {study.label_column, roles.unit, roles.weight}
    cells = {
        name: table[name]
        for name in material.columns
        if name in grouping and not ID_NAME.search(name) and not _is_open(study, name)
    }
    rare = identifying_cells(cells, material.options.smallest_group)
    return table.assign(**{name: cells[name].mask(rare[name].to_numpy()) for name in cells})


def _is_open(study: Study, name: str) -> bool:
    """Prose, and not a category with some rare values."""
    roles = study.corpus.roles
    return name in roles.text or (name not in roles.segments and holds_open_answers(study, name))


def _further_codes(material: Material, table: pd.DataFrame) -> pd.DataFrame:
    """What rebuilds the counts of headings and tones, and lets a corrected sheet come back in."""
    study = material.study
    outcome_shown = study.label_column in table or "prediction" in table
    codes = code_columns(study, {}, passages=False, outcome_shown=outcome_shown)
    return codes.drop(columns=table.columns, errors="ignore").iloc[material.rows].set_axis(table.index)


def document_table(material: Material) -> pd.DataFrame:
    study = material.study
    table = _anonymous(material, study.table(material.rows, columns=material.columns))
    for name in material.columns:
        if _is_open(study, name):
            table[name] = material.censored(table[name])
        elif material.options.mask_contacts and name not in (study.label_column, study.corpus.roles.date):
            table[name] = table[name].map(partial(_masked_cell, is_id=bool(ID_NAME.search(name))))
    table = table.join(_further_codes(material, table))
    computed = [name for name in table.select_dtypes("floating") if name not in material.columns]
    return numbered(table.astype(dict.fromkeys(computed, float)).round(dict.fromkeys(computed, 5)))


def _term_counts(material: Material) -> pd.DataFrame:
    rows = np.setdiff1d(material.rows, list(material.struck))
    counts = material.study.counts[rows].tocoo()
    documents = rows[counts.row] + 1
    return pd.DataFrame({"document": documents, "term_id": counts.col + 1, "count": counts.data.astype(int)})


def documents(material: Material) -> Iterator[Block]:
    description = (
        "Each row of the data, counted from 1, with a 1 for each topic that it raises. Correct the 1s and "
        "the tones, keep the column ntma_key, and import the sheet to bring the changes back."
    )
    if (smallest := material.options.smallest_group) > 1:
        description += f" A group or a date is blank where it would narrow a row to fewer than {smallest}."
    if (scores := material.study.best_scores) and scores.verdict != "better":
        description += f" Of the predictions: {scores.verdict_text}"
    yield Data(
        "Documents", description, partial(document_table, material), own_columns=material.columns, leads=True
    )
    if material.options.include_text:  # a short text can be read from its word counts
        description = (
            "The document-term matrix, one line for each count above zero. term_id is as in beta.csv."
        )
        yield Data("Document term matrix", description, partial(_term_counts, material), zip_only=True)
