"""The report's tables as a workbook to read, or as a zip of CSV files for a program."""

import io
import re
import zipfile
from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from ntma.model.progress import Reporter
from ntma.report.content.blocks import Bullets, Contents, Data, Paragraph
from ntma.report.tables import csv_bytes, with_named_index, xlsx_bytes
from ntma.report.wording import safe_stem

_WORDED_SECTIONS = ("summary", "conclusion", "methods")
_HEADINGS = {
    "topic": "Topic number",
    "name": "Name",
    "n": "Documents",
    "mentions": "Raised by",
    "rate": "Share who raise it",
    "share": "Share of text",
    "n_scored": "Documents with a score",
    "nps": "Net Promoter Score",
    "members": "Made of topics",
    "words": "Top words",
    "error": "Standard error",
    "low": "95% interval from",
    "high": "95% interval to",
    "difference_error": "Difference: standard error",
    "difference_low": "Difference: 95% interval from",
    "difference_high": "Difference: 95% interval to",
    "impact_low": "Impact: 95% interval from",
    "impact_high": "Impact: 95% interval to",
    "n_raising": "Tested answers that raise it",
    "headline": "Fit for a headline",
    "is_subject": "Is a subject",
    "n_checked": "Rows checked",
    "p": "p-value",
    "p_adjusted": "Adjusted p-value",
    "significant": "Beyond chance",
    "small_base": "Rests on few documents",
    "time": "Period starts",
    "rmse": "RMS error",
    "mae": "Mean error",
    "ece": "Calibration error",
}
_PREFIXES = {r"topic_\d+ ": "Share of text: ", r"mentions_\d+ ": "Raises: ", "probability_": "Probability: "}


def _plain(name: str) -> str:
    for prefix, words in _PREFIXES.items():
        if start := re.match(prefix, name):
            return words + name[start.end() :]
    return _HEADINGS.get(
        name, name.replace("_", " ").capitalize() if re.fullmatch(r"[a-z\d_]+", name) else name
    )


def _with_plain_headings(table: Data) -> pd.DataFrame:
    frame = with_named_index(table.frame()).reset_index(drop=True)
    plain = pd.Index([name if name in table.own_columns else _plain(name) for name in frame.columns])
    # Where two headings would read the same, they keep their own names.
    return frame.set_axis(plain.where(~plain.duplicated(keep=False), frame.columns), axis=1)


def _questions(contents: Contents) -> dict[str, str]:
    """Sheets' names are short, so there a number stands for each question."""
    questions = dict.fromkeys(section.question for section in contents.sections if section.question)
    return {question: f"({number})" for number, question in enumerate(questions, 1)}


def _tables(contents: Contents) -> Iterator[Data]:
    numbers = _questions(contents)
    for section in contents.sections:
        for block in section.blocks:
            if isinstance(block, Data):
                yield replace(block, name=f"{numbers.get(section.question, '')} {block.name}".strip())


def _about(contents: Contents, tables: dict[str, Data]) -> pd.DataFrame:
    rows = [(contents.title, f"{contents.byline}. {contents.scope}".strip())]
    rows += [(number, question) for question, number in _questions(contents).items()]
    rows += [(name, table.description) for name, table in tables.items()]
    for section in contents.sections:
        for block in section.blocks if section.key in _WORDED_SECTIONS else ():
            if isinstance(block, Paragraph):
                rows.append((section.full_title, block.text))
            elif isinstance(block, Bullets):
                rows += [(section.full_title, item) for item in block.items]
    return pd.DataFrame(rows, columns=["item", "description"])


def render_workbook(contents: Contents, report: Reporter) -> bytes:
    tables = {table.name: table for table in _tables(contents) if not table.zip_only}
    sheets = {"About": _about(contents, tables).rename(columns=str.capitalize)}
    for done, (name, table) in enumerate(tables.items()):
        report("Gathering the tables", 0.2 * done / len(tables))
        sheets[name] = _with_plain_headings(table)
    return xlsx_bytes(sheets, report.part(0.2, 1))


def render_zip(contents: Contents, report: Reporter) -> bytes:
    tables: dict[str, Data] = {}
    for table in _tables(contents):
        stem = safe_stem(table.name).replace("-", "_")
        tables[f"{stem}_{len(tables)}.csv" if f"{stem}.csv" in tables else f"{stem}.csv"] = table
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("about.csv", csv_bytes(_about(contents, tables)))
        for done, (name, table) in enumerate(tables.items()):
            report("Writing the tables", done / len(tables))
            archive.writestr(name, csv_bytes(table.frame()))
    return file.getvalue()
