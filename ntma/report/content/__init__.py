"""The one description of a report's content, which every format renders.

A section is a function that yields blocks. To add one, name it in `options.SECTIONS` and in `_BUILDERS`.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date
from typing import Any

from ntma import __version__
from ntma.errors import InputError
from ntma.model.progress import Callback, Reporter
from ntma.report.content import banner, data, deck, findings, methods, scores, summary, topics, views
from ntma.report.content.blocks import (
    Block,
    Bullets,
    Card,
    Cards,
    Contents,
    Digest,
    Figure,
    Heading,
    Panels,
    Paragraph,
    Plan,
    Section,
)
from ntma.report.content.material import Material
from ntma.report.drawing import Axis, Chart, Plot
from ntma.report.options import SECTIONS, ReportOptions
from ntma.report.wording import quoted
from ntma.study import Study

_BUILDERS: dict[str, Callable[[Material], Iterator[Block]]] = {
    "summary": summary.summary,
    "topics": topics.topics,
    "drivers": findings.drivers,
    "groups": findings.groups,
    "trends": findings.trends,
    "banner": banner.banner,
    "map": views.document_map,
    "ldavis": views.explorer,
    "scores": scores.scores,
    "examples": views.examples,
    "data": data.data,
    "documents": data.documents,
    "methods": methods.methods,
}
_IN_FULL_WORDING = {"data", "methods"}  # they say what was asked, which a short label does not
_APPENDIX = {"banner", "scores", "examples", "data", "documents", "methods"}
_NEED_STABILITY = {"summary", "topics", "drivers", "groups", "trends"}  # an unstable topic leads no finding
_JOB_WEIGHT = 20  # the refits, or the map, take about as long as this many sections


def _tell_apart(materials: Sequence[Material]) -> None:
    """Several studies go by their questions, or else by their titles, or else by their order."""
    asked = [material.name for material in materials]
    titles = [material.study.title for material in materials]
    numbered = [f"{title} ({number})" for number, title in enumerate(titles, 1)]
    names = next(names for names in (asked, titles, numbered) if len(set(names)) == len(names))
    for material, name in zip(materials, names, strict=True):
        material.name = name


def _title(study: Study, several: bool) -> str:
    """A file's name such as "hotel_reviews" is written as words. A title that someone gave stays."""
    name = study.corpus.name
    if not several and study.title != name:
        return study.title
    if "_" not in name or not name.islower():
        return name
    words = re.sub(r"\b[b-df-hj-np-tv-xz]+\b", lambda initials: initials[0].upper(), name.replace("_", " "))
    return words[0].upper() + words[1:]


def _run_slow_jobs(materials: Sequence[Material], keys: Sequence[str], report: Reporter) -> Reporter:
    """Those that the sections need and the studies lack. Returns the rest of the progress bar."""
    jobs: list[tuple[str, Callable[[Callback], None]]] = []
    for material in materials:
        if _NEED_STABILITY.intersection(keys) and material.lacks_stability:
            jobs.append(("Checking how stable the topics are", material.measure_stability))
        if "map" in keys and material.study.map is None:
            jobs.append(("Laying out the map", material.build_map))
    step = _JOB_WEIGHT / (_JOB_WEIGHT * len(jobs) + len(keys) * len(materials) or 1)
    for done, (stage, job) in enumerate(jobs):
        report(stage, done * step)
        job(report.part(done * step, (done + 1) * step, stage))
    return Reporter(report.part(len(jobs) * step, 1))


def _in_full(materials: Sequence[Material], keys: Sequence[str]) -> Iterator[Plan]:
    for material in materials:
        question = material.name if len(materials) > 1 else ""
        for key in keys:
            yield Plan(key, SECTIONS[key], _BUILDERS[key](material), question, key in _APPENDIX)


def _as_slides(materials: Sequence[Material], keys: Sequence[str], appendix: bool) -> Iterator[Plan]:
    yield from deck.short_deck(materials, keys)
    if appendix or deck.SECTIONS.isdisjoint(keys):
        for plan in _in_full(materials, [key for key in keys if key != "summary"]):
            yield plan._replace(appendix=True)


def _with_labels(part: Any, labels: Mapping[str, str]) -> Any:
    """Any part of a report, with each long question's short label wherever a sentence quotes it."""
    if isinstance(part, str):
        for name, label in labels.items():
            part = part.replace(quoted(name), quoted(label))
        return part
    if isinstance(part, Cards):
        return replace(part, card=lambda topic: _with_labels(part.card(topic), labels))
    if isinstance(
        part, Section | Paragraph | Heading | Bullets | Figure | Panels | Card | Chart | Plot | Axis
    ):
        return replace(part, **{name: _with_labels(value, labels) for name, value in vars(part).items()})
    if isinstance(part, Digest):
        return Digest({label: _with_labels(said, labels) for label, said in part.points.items()})
    return [_with_labels(item, labels) for item in part] if isinstance(part, list) else part


def describe(
    studies: Sequence[Study],
    options: ReportOptions,
    keys: Sequence[str],
    report: Reporter,
    *,
    slides: bool = False,
) -> Contents:
    if not studies:
        raise InputError("A report needs at least one study.")
    several = len(studies) > 1
    if several and options.quotes:
        raise InputError(
            "Topic numbers differ between studies, so choose each one's quotes on its Export page."
        )
    subject_slides = max(deck.SUBJECT_SLIDES // len(studies), 1) if slides else 0
    materials = [Material(study, options, subject_slides) for study in studies]
    _tell_apart(materials)
    report = _run_slow_jobs(materials, keys, report)
    plans = list(_as_slides(materials, keys, options.appendix) if slides else _in_full(materials, keys))
    sections = []
    for done, plan in enumerate(plans):
        report(plan.title, done / len(plans))
        if blocks := list(plan.blocks):
            sections.append(Section(plan.key, plan.title, blocks, plan.question, plan.appendix))

    first = materials[0]
    written = first.choice("conclusion", "")
    if conclusion := [Paragraph(line.strip()) for line in written.splitlines() if line.strip()]:
        sections.insert(0, Section("conclusion", "Conclusion", conclusion))
    sections.sort(key=lambda section: (section.key != "summary", section.appendix))
    labels = {name: label for material in materials for name, label in material.labels.items()}
    today = date.today()
    return Contents(
        title=options.title or _title(first.study, several),
        byline=f"Topic analysis · {today.day} {today:%B %Y} · ntma {__version__}",
        scope=first.scope,
        language=first.study.language,
        sections=[_with_labels(one, {} if one.key in _IN_FULL_WORDING else labels) for one in sections],
        warnings=list(dict.fromkeys(warning for material in materials for warning in material.warnings)),
    )
