"""The data: how it was read, and every row of it."""

import re
from collections.abc import Iterator
from functools import partial

import pandas as pd

from ntma.corpus.wording import quoted as cited
from ntma.report.content.blocks import Block, Bullets, Data, Heading, Paragraph, Table
from ntma.report.content.material import Material
from ntma.report.options import ID_NAME
from ntma.report.wording import counted, listed, numbered, percent, quoted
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
    study, roles = material.study, material.study.corpus.roles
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
    return material.masked(note)


def data(material: Material) -> Iterator[Block]:
    study, facts = material.study, material.study.methods()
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


def _document_table(material: Material) -> pd.DataFrame:
    study = material.study
    table = numbered(study.table(material.rows, columns=material.columns))
    if material.options.mask_contacts:
        for name in material.columns:
            if name in study.corpus.roles.text:
                table[name] = table[name].map(lambda cell: mask_contacts(str(cell)), na_action="ignore")
            elif name not in (study.label_column, study.corpus.roles.date):
                table[name] = table[name].map(partial(_masked_cell, is_id=bool(ID_NAME.search(name))))
    computed = [name for name in table.select_dtypes("floating") if name not in material.columns]
    return table.astype(dict.fromkeys(computed, float)).round(dict.fromkeys(computed, 5))


def _term_counts(material: Material) -> pd.DataFrame:
    counts = material.study.counts[material.rows].tocoo()
    documents = material.rows[counts.row] + 1
    return pd.DataFrame({"document": documents, "term_id": counts.col + 1, "count": counts.data.astype(int)})


def documents(material: Material) -> Iterator[Block]:
    description = (
        "Each row of the data, counted from 1, with a 1 for each topic that it raises and its shares."
    )
    if (scores := material.study.best_scores) and scores.verdict != "better":
        description += f" Of the predictions: {scores.verdict_text}"
    yield Data("Documents", description, partial(_document_table, material), own_columns=material.columns)
    if material.options.include_text:  # a short text can be read from its word counts
        description = (
            "The document-term matrix, one line for each count above zero. term_id is as in beta.csv."
        )
        yield Data("Document term matrix", description, partial(_term_counts, material), zip_only=True)
