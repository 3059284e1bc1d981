"""The one description of a report's content, which every format renders."""

from collections.abc import Callable, Iterator
from datetime import date
from typing import TYPE_CHECKING

from ntma import __version__
from ntma.errors import InputError
from ntma.report.content import data, findings, methods, scores, summary, topics, views
from ntma.report.content.blocks import Block, Document, Section
from ntma.report.content.material import Material
from ntma.report.options import SECTIONS, ReportOptions

if TYPE_CHECKING:
    from ntma.study import Study

_PAGES, _SHEETS = {"html", "pdf"}, {"xlsx", "zip"}
_BUILDERS: dict[str, tuple[Callable[[Material], Iterator[Block]], set[str]]] = {
    "summary": (summary.summary, _PAGES | _SHEETS),
    "data": (data.data, _PAGES | _SHEETS),
    "scores": (scores.scores, _PAGES | _SHEETS),
    "topics": (topics.topics, _PAGES | _SHEETS),
    "drivers": (findings.drivers, _PAGES | _SHEETS),
    "groups": (findings.groups, _PAGES | _SHEETS),
    "trends": (findings.trends, _PAGES | _SHEETS),
    "map": (views.document_map, _PAGES),
    "ldavis": (views.explorer, {"html"}),
    "examples": (views.examples, _PAGES),
    "documents": (data.documents, _SHEETS),
    "methods": (methods.methods, _PAGES | _SHEETS),
}


def describe(study: "Study", options: ReportOptions, format: str) -> Document:
    material = Material(study, options)
    sections = [
        Section(key, SECTIONS[key], blocks)
        for key, (build, formats) in _BUILDERS.items()
        if key in options.sections and format in formats and (blocks := list(build(material)))
    ]
    if not sections:
        raise InputError(
            f"The chosen sections have nothing to show for this study as {format}. Choose more of them."
        )
    today = date.today()
    byline = f"Topic analysis · {today.day} {today:%B %Y} · ntma {__version__}"
    return Document(options.title or study.title, byline, study.language, sections)
