from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from ntma.errors import InputError
from ntma.files import check_output, replacing
from ntma.report.content import describe
from ntma.report.formats import page, pdf, sheets
from ntma.report.options import ReportOptions
from ntma.report.wording import safe_stem

if TYPE_CHECKING:
    from ntma.study import Study

FORMATS = {
    "html": "text/html",
    "pdf": "application/pdf",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "zip": "application/zip",
}
_RENDERERS = {
    "html": page.render,
    "pdf": pdf.render,
    "xlsx": sheets.render_workbook,
    "zip": sheets.render_zip,
}
_DEFAULTS = ReportOptions()


@dataclass(frozen=True)
class Report:
    data: bytes = field(repr=False)
    file_name: str
    mime: str
    warnings: list[str]


def render_report(study: "Study", format: str, options: ReportOptions = _DEFAULTS) -> Report:
    if format not in FORMATS:
        raise InputError(f"There is no report format {format!r}. Choose from {', '.join(FORMATS)}.")
    document = describe(study, options, format)
    data, warnings = _RENDERERS[format](document)
    return Report(data, f"{safe_stem(document.title)}-report.{format}", FORMATS[format], warnings)


def write_report(study: "Study", path: str | Path, options: ReportOptions = _DEFAULTS) -> list[str]:
    """Write the format that the path's suffix names, and return any warnings for the user."""
    path = check_output(path, suffixes=[f".{format}" for format in FORMATS])
    report = render_report(study, path.suffix.lower().lstrip("."), options)
    with replacing(path) as scratch:
        scratch.write_bytes(report.data)
    return report.warnings
