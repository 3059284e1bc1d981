"""A study's report in each format, and its coded data."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from ntma.errors import InputError
from ntma.files import check_output, replacing
from ntma.model.progress import Callback, Reporter
from ntma.report.coded import coded_data
from ntma.report.content import describe
from ntma.report.content.blocks import Cards, Contents, Example
from ntma.report.formats import page, pdf, sheets, slides, spss
from ntma.report.options import SECTIONS, ReportOptions
from ntma.report.tables import csv_bytes
from ntma.report.wording import safe_stem
from ntma.study import Study
from ntma.text.shading import Highlight


class _Format(NamedTuple):
    mime: str
    render: Callable[[Contents, Reporter], bytes]
    left_out: set[str]  # the sections that it cannot show
    writing: float = 0.15  # the part of a progress bar that `render` gets


_OFFICE = "application/vnd.openxmlformats-officedocument"
_PICTURES = {"map", "ldavis", "examples"}
_FORMATS = {
    "html": _Format("text/html", page.render, {"documents"}),
    "pdf": _Format("application/pdf", pdf.render, {"documents", "ldavis"}),
    "pptx": _Format(
        f"{_OFFICE}.presentationml.presentation", slides.render, {"banner", "data", "documents", *_PICTURES}
    ),
    "xlsx": _Format(f"{_OFFICE}.spreadsheetml.sheet", sheets.render_workbook, _PICTURES, 0.5),
    "zip": _Format("application/zip", sheets.render_zip, _PICTURES, 0.5),
}
FORMATS = {name: format.mime for name, format in _FORMATS.items()}
CODED_FORMATS = {"xlsx": FORMATS["xlsx"], "csv": "text/csv", "sav": "application/x-spss-sav"}
_SPREADSHEETS = ("xlsx", "zip")
_DEFAULTS = ReportOptions()


@dataclass(frozen=True)
class Report:
    data: bytes = field(repr=False)
    file_name: str
    mime: str
    warnings: list[str]


def _as_list(study: Study | Sequence[Study]) -> list[Study]:
    return [study] if isinstance(study, Study) else list(study)


def _contents(studies: Sequence[Study], format: str, options: ReportOptions, report: Reporter) -> Contents:
    if format not in FORMATS:
        raise InputError(f"There is no report format {format!r}. Choose from {', '.join(FORMATS)}.")
    keys = [key for key in SECTIONS if key in options.sections and key not in _FORMATS[format].left_out]
    return describe(studies, options, keys, report, slides=format == "pptx")


def _template(options: ReportOptions) -> bytes | None:
    if options.template is None or isinstance(options.template, bytes):
        return options.template
    if not Path(options.template).is_file():
        raise InputError(f"There is no template at {options.template}. Give a .pptx or .potx file.")
    return Path(options.template).read_bytes()


def render_report(
    study: Study | Sequence[Study],
    format: str,
    options: ReportOptions = _DEFAULTS,
    *,
    progress: Callback | None = None,
) -> Report:
    """Several studies, such as the questions of one survey, make one report."""
    report = Reporter(progress)
    report("Reading the study", 0)
    template = _template(options)
    described = 1 - _FORMATS[format].writing if format in FORMATS else 1
    contents = _contents(_as_list(study), format, options, Reporter(report.part(0, described)))
    if not contents.sections:
        raise InputError(f"The chosen sections have nothing to show here as {format}. Choose more of them.")
    data = _FORMATS[format].render(replace(contents, template=template), Reporter(report.part(described, 1)))
    return Report(data, f"{safe_stem(contents.title)}-report.{format}", FORMATS[format], contents.warnings)


def report_quotes(study: Study, format: str, options: ReportOptions = _DEFAULTS) -> pd.DataFrame:
    """Every quote that the report would print, with its `row`, the `place` where it stands, and its `text`.

    For a question of a report on several, this holds all that the report quotes of it.
    """
    quoting = [key for key in ("topics", "examples") if key in options.sections]
    found: list[tuple[int, str, Highlight]] = []
    if quoting and format not in _SPREADSHEETS:
        contents = _contents([study], format, replace(options, sections=quoting), Reporter())
        for block in (block for section in contents.sections for block in section.blocks):
            if isinstance(block, Example):
                found.append((block.row, block.title, block.highlight))
            elif isinstance(block, Cards):
                for card in map(block.card, block.topics):
                    found += [(quote.row, card.title, quote.highlight) for quote in card.quotes]
    rows = [(row, place, highlight.text) for row, place, highlight in found]
    return pd.DataFrame(rows, columns=["row", "place", "text"])


def render_coded_data(
    study: Study | Sequence[Study],
    format: str,
    options: ReportOptions = _DEFAULTS,
    *,
    progress: Callback | None = None,
) -> Report:
    """A row a respondent. A study that is given alone brings the questions that are linked to it."""
    if format not in CODED_FORMATS:
        raise InputError(
            f"Coded data cannot be written as {format!r}. Choose from {', '.join(CODED_FORMATS)}."
        )
    studies = _as_list(study)
    if isinstance(study, Study) and study.questions:
        studies = [Study.open(folder) for folder, _ in study.questions]
    if not studies:
        raise InputError("The coded data needs at least one study.")
    report = Reporter(progress)
    report("Gathering the codes", 0)
    coded = coded_data(studies, options)
    report("Writing the file", 0.3)
    if format == "xlsx":
        data = sheets.coded_workbook(coded, Reporter(report.part(0.3, 1)))
    elif format == "sav":
        data = spss.render(coded)
    else:
        data = csv_bytes(coded.table)
    return Report(data, f"{safe_stem(studies[0].corpus.name)}-coded.{format}", CODED_FORMATS[format], [])


def write_report(
    study: Study | Sequence[Study],
    path: str | Path,
    options: ReportOptions = _DEFAULTS,
    *,
    coded: bool = False,
    progress: Callback | None = None,
) -> list[str]:
    """Write the format that the path's suffix names, and return any warnings for the user.

    A .sav or .csv file holds the coded data, and so does an .xlsx file with `coded`.
    """
    formats = CODED_FORMATS if coded else FORMATS | CODED_FORMATS
    path = check_output(path, suffixes=[f".{format}" for format in formats])
    format = path.suffix.lower().lstrip(".")
    render = render_coded_data if coded or format not in FORMATS else render_report
    report = render(study, format, options, progress=progress)
    with replacing(path) as scratch:
        scratch.write_bytes(report.data)
    return report.warnings
