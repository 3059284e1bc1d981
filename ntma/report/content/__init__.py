"""The one description of a report's content, which every format renders.

A section is a function that yields blocks. To add one, name it in `options.SECTIONS` and in `_BUILDERS`.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from datetime import date

from ntma import __version__
from ntma.errors import InputError
from ntma.model.progress import Callback, Reporter
from ntma.report.content import data, findings, methods, scores, summary, topics, views
from ntma.report.content.blocks import Block, Contents, Paragraph, Section
from ntma.report.content.material import Material
from ntma.report.options import SECTIONS, ReportOptions
from ntma.report.sentences import filters_in_words
from ntma.study import Study

_BUILDERS: dict[str, Callable[[Material], Iterator[Block]]] = {
    "summary": summary.summary,
    "topics": topics.topics,
    "drivers": findings.drivers,
    "groups": findings.groups,
    "trends": findings.trends,
    "map": views.document_map,
    "ldavis": views.explorer,
    "scores": scores.scores,
    "examples": views.examples,
    "data": data.data,
    "documents": data.documents,
    "methods": methods.methods,
}
_APPENDIX = {"scores", "examples", "data", "documents", "methods"}
_NEED_STABILITY = {"summary", "topics", "drivers", "groups", "trends"}  # an unstable topic leads no finding
_JOB_WEIGHT = 20  # the refits, or the map, take about as long as this many sections


def _questions(studies: Sequence[Study]) -> list[str]:
    """What tells several studies apart: their questions, or else their titles, or else their order."""
    asked = [study.question for study in studies]
    titles = [study.title for study in studies]
    numbered = [f"{title} ({number})" for number, title in enumerate(titles, 1)]
    return next(names for names in (asked, titles, numbered) if len(set(names)) == len(names))


def _title(study: Study, several: bool) -> str:
    """A file's name such as "hotel_reviews" is written as words. A title that someone gave stays."""
    name = study.corpus.name
    if not several and study.title != name:
        return study.title
    if "_" not in name or not name.islower():
        return name
    words = re.sub(r"\b[b-df-hj-np-tv-xz]+\b", lambda initials: initials[0].upper(), name.replace("_", " "))
    return words[0].upper() + words[1:]


def _sections(material: Material, keys: Sequence[str], question: str, report: Reporter) -> Iterator[Section]:
    jobs: dict[str, Callable[[Callback], None]] = {}
    if _NEED_STABILITY.intersection(keys) and material.lacks_stability:
        jobs["Checking how stable the topics are"] = material.measure_stability
    if "map" in keys and material.study.map is None:
        jobs["Laying out the map"] = material.build_map
    total = _JOB_WEIGHT * len(jobs) + len(keys)
    for done, (stage, job) in enumerate(jobs.items()):
        report(stage, start := _JOB_WEIGHT * done / total)
        job(report.part(start, start + _JOB_WEIGHT / total, stage))
    for done, key in enumerate(keys, total - len(keys)):
        report(SECTIONS[key], done / total)
        if blocks := list(_BUILDERS[key](material)):
            yield Section(key, SECTIONS[key], blocks, question, key in _APPENDIX)


def describe(
    studies: Sequence[Study], options: ReportOptions, keys: Sequence[str], report: Reporter
) -> Contents:
    if not studies:
        raise InputError("A report needs at least one study.")
    first, several = studies[0], len(studies) > 1
    if several and options.quotes:
        raise InputError(
            "Topic numbers differ between studies, so choose each one's quotes on its Export page."
        )
    materials = [Material(study, options) for study in studies]
    sections: list[Section] = []
    for done, question in enumerate(_questions(studies) if several else [""]):
        part = Reporter(report.part(done / len(studies), (done + 1) / len(studies)))
        sections += _sections(materials[done], keys, question, part)
    written = first.report_choices.get("conclusion", "") if options.conclusion is None else options.conclusion
    if conclusion := [Paragraph(line.strip()) for line in written.splitlines() if line.strip()]:
        sections.insert(0, Section("conclusion", "Conclusion", conclusion))
    sections.sort(key=lambda section: (section.key != "summary", section.appendix))

    today = date.today()
    return Contents(
        title=options.title or _title(first, several),
        byline=f"Topic analysis · {today.day} {today:%B %Y} · ntma {__version__}",
        scope=f"Only rows with {filters_in_words(options.filters)}." if options.filters else "",
        language=first.language,
        sections=sections,
        warnings=list(dict.fromkeys(warning for material in materials for warning in material.warnings)),
    )
