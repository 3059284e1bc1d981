"""The report's tables as a workbook to read, or as a zip of CSV files for a program."""

import io
import re
import zipfile
from collections.abc import Collection, Iterator
from dataclasses import replace

import pandas as pd

from ntma.model.progress import Reporter
from ntma.report.coded import HEADING, CodedData
from ntma.report.content.blocks import Bullets, Contents, Data, Paragraph
from ntma.report.tables import csv_bytes, flat, with_named_index
from ntma.report.wording import safe_stem
from ntma.report.workbook import workbook

_HEADINGS = {
    "topic": "Topic number",
    "name": "Name",
    "n": "Documents",
    "mentions": "Raised by",
    "count": "Checked estimate",
    "count_low": "Checked estimate: 95% interval from",
    "count_high": "Checked estimate: 95% interval to",
    "rate": "Share who raise it",
    "estimated_rate": "Share, weighted or held out",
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
_PERCENTAGES = {_HEADINGS[name] for name in ("rate", "estimated_rate", "share")}
_PREFIXES = {r"topic_\d+ ": "Share of text: ", "probability_": "Probability: "}
_CODES = {
    "mentions": "Raises: {name} (#{id})",
    "tone": "Tone: {name} (#{id})",
    "passage": "Passage: {name}",
    "specific": "Says: {name}",
    "heading": "Heading: {name}",
    "other": "Other (no topic)",
    "coded_by": "Coded by",
    "status": "Status",
    "ntma_key": "ntma_key",
}


def plain_heading(name: str) -> str:
    if code := HEADING.fullmatch(name):
        question = f"Q{code['question']} " if code["question"] else ""
        return question + _CODES[code["kind"] or code["plain"]].format_map(code.groupdict())
    for prefix, words in _PREFIXES.items():
        if start := re.match(prefix, name):
            return words + name[start.end() :]
    if name in _HEADINGS:
        return _HEADINGS[name]
    return name.replace("_", " ").capitalize() if re.fullmatch(r"[a-z\d_]+", name) else name


def _with_plain_headings(frame: pd.DataFrame, own_columns: Collection[str] = ()) -> pd.DataFrame:
    frame = flat(with_named_index(frame).reset_index(drop=True))
    plain = pd.Index([name if name in own_columns else plain_heading(name) for name in frame.columns])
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


def _said(contents: Contents, keys: Collection[str]) -> Iterator[tuple[str, str]]:
    for section in contents.sections:
        for block in section.blocks if section.key in keys else ():
            if isinstance(block, Paragraph):
                yield section.full_title, block.text
            elif isinstance(block, Bullets):
                yield from ((section.full_title, item) for item in block.items)


def _about(contents: Contents, tables: dict[str, Data]) -> pd.DataFrame:
    rows = [
        (contents.title, f"{contents.byline}. {contents.scope}".strip()),
        *_said(contents, ("summary", "conclusion")),
        *((number, question) for question, number in _questions(contents).items()),
        *((name, table.description) for name, table in tables.items()),
        *_said(contents, ("methods",)),
    ]
    return pd.DataFrame(rows, columns=["item", "description"])


def _stacked(name: str, by_question: dict[str, Data]) -> Data:
    def frame() -> pd.DataFrame:
        frames = {question: with_named_index(table.frame()) for question, table in by_question.items()}
        return pd.concat(frames, names=["question"]).droplevel(1)

    descriptions = (f"{question}: {table.description}" for question, table in by_question.items())
    return Data(name, "\n".join(descriptions), frame)


def _sheets(contents: Contents) -> Iterator[Data]:
    """First the few that people read, one a question. The questions share each of the rest."""
    numbers = _questions(contents)
    by_name: dict[str, dict[str, Data]] = {}
    for section in contents.sections:
        for block in section.blocks:
            if isinstance(block, Data) and not block.zip_only:
                by_name.setdefault(block.name, {})[section.question] = block
    for name, tables in sorted(by_name.items(), key=lambda pair: not any(t.leads for t in pair[1].values())):
        if numbers and not any(table.leads or table.layout for table in tables.values()):
            yield _stacked(name, tables)
            continue
        for question, table in tables.items():
            yield replace(table, name=f"{numbers.get(question, '')} {name}".strip())


def render_workbook(contents: Contents, report: Reporter) -> bytes:
    tables = {table.name: table for table in _sheets(contents)}
    file = io.BytesIO()
    with workbook(file, Reporter(report.part(0.2, 1))) as book:
        book.append("About", _about(contents, tables).rename(columns=str.capitalize), wrap=True)
        for done, (name, table) in enumerate(tables.items()):
            report("Gathering the tables", 0.2 * done / len(tables))
            if table.layout:
                book.lay_out(name, table.layout)
            else:
                frame = _with_plain_headings(table.frame(), table.own_columns)
                book.append(name, frame, percent=_PERCENTAGES.difference(table.own_columns))
    return file.getvalue()


def coded_workbook(data: CodedData, report: Reporter) -> bytes:
    rows = [
        ("Coded data", "A row for each respondent. A code is 1 or 0, and blank where there is no answer.")
    ]
    if len(data.studies) > 1:
        rows += [(f"Q{number}", study.question) for number, study in enumerate(data.studies, 1)]
    rows += [
        ("Tone", "“mixed” counts as both a complaint and praise."),
        ("ntma_key", "Keep this column, and the codes and tones that you correct can be imported."),
        ("Privacy", "Nothing here is masked or suppressed."),
    ]
    file = io.BytesIO()
    with workbook(file, report) as book:
        book.append("Coded data", _with_plain_headings(data.table, data.inputs))
        book.append("About", pd.DataFrame(rows, columns=["Item", "Description"]), wrap=True)
    return file.getvalue()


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
