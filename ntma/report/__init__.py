"""Charts, highlights, tables and reports of a study."""

from ntma.report.content.methods import methods_paragraph
from ntma.report.options import SECTIONS, ReportOptions, default_columns
from ntma.report.writing import FORMATS, Report, render_report, write_report

__all__ = [
    "FORMATS",
    "SECTIONS",
    "Report",
    "ReportOptions",
    "default_columns",
    "methods_paragraph",
    "render_report",
    "write_report",
]
