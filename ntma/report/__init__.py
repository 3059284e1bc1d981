"""Charts, highlights, tables and reports of a study. Names load on first use, so `tables` imports quickly."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ntma.report.content.methods import methods_paragraph
    from ntma.report.options import SECTIONS, ReportOptions, default_columns
    from ntma.report.writing import (
        CODED_FORMATS,
        FORMATS,
        Report,
        render_coded_data,
        render_report,
        report_quotes,
        write_report,
    )

__all__ = [
    "CODED_FORMATS",
    "FORMATS",
    "SECTIONS",
    "Report",
    "ReportOptions",
    "default_columns",
    "methods_paragraph",
    "render_coded_data",
    "render_report",
    "report_quotes",
    "write_report",
]
_HOMES = dict.fromkeys(__all__, "writing") | {
    "SECTIONS": "options",
    "ReportOptions": "options",
    "default_columns": "options",
    "methods_paragraph": "content.methods",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'ntma.report' has no attribute {name!r}")
    return getattr(import_module(f"ntma.report.{_HOMES[name]}"), name)
