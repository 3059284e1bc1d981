"""A study's report in each format."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ntma.errors import InputError
from ntma.files import check_output, replacing
from ntma.model.progress import Callback, Reporter
from ntma.report.content import describe
from ntma.report.content.blocks import Contents
from ntma.report.formats import page, pdf, sheets, slides
from ntma.report.options import SECTIONS, ReportOptions
from ntma.report.wording import safe_stem
from ntma.study import Study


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
        f"{_OFFICE}.presentationml.presentation", slides.render, {"data", "documents", *_PICTURES}
    ),
    "xlsx": _Format(f"{_OFFICE}.spreadsheetml.sheet", sheets.render_workbook, _PICTURES, 0.5),
    "zip": _Format("application/zip", sheets.render_zip, _PICTURES, 0.5),
}
FORMATS = {name: format.mime for name, format in _FORMATS.items()}
_DEFAULTS = ReportOptions()


@dataclass(frozen=True)
class Report:
    data: bytes = field(repr=False)
    file_name: str
    mime: str
    warnings: list[str]


def render_report(
    study: Study | Sequence[Study],
    format: str,
    options: ReportOptions = _DEFAULTS,
    *,
    progress: Callback | None = None,
) -> Report:
    """Several studies, such as the questions of one survey, make one report."""
    if format not in FORMATS:
        raise InputError(f"There is no report format {format!r}. Choose from {', '.join(FORMATS)}.")
    mime, render, left_out, writing = _FORMATS[format]
    studies, report = [study] if isinstance(study, Study) else list(study), Reporter(progress)
    report("Reading the study", 0)
    sections = [key for key in SECTIONS if key in options.sections and key not in left_out]
    contents = describe(studies, options, sections, Reporter(report.part(0, 1 - writing)))
    if not contents.sections:
        raise InputError(f"The chosen sections have nothing to show here as {format}. Choose more of them.")
    data = render(contents, Reporter(report.part(1 - writing, 1)))
    return Report(data, f"{safe_stem(contents.title)}-report.{format}", mime, contents.warnings)


def write_report(
    study: Study | Sequence[Study],
    path: str | Path,
    options: ReportOptions = _DEFAULTS,
    *,
    progress: Callback | None = None,
) -> list[str]:
    """Write the format that the path's suffix names, and return any warnings for the user."""
    path = check_output(path, suffixes=[f".{format}" for format in FORMATS])
    report = render_report(study, path.suffix.lower().lstrip("."), options, progress=progress)
    with replacing(path) as scratch:
        scratch.write_bytes(report.data)
    return report.warnings
