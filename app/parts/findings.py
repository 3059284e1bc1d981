"""Findings as the pages show them: sentences whose topics are links, and tables of tests."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import pandas as pd
from markupsafe import Markup

from app import state
from app.parts.filters import FEW
from app.parts.names import topic_link, topic_links
from app.parts.text import answer, draw, joined, link, small, table
from ntma import InputError
from ntma.report import sentences
from ntma.report.sentences import Sentence
from ntma.study import Filters, Findings, Study

_HEADLINES = 3
_CLEAR = "“Clear” goes by the adjusted p-value, so it is stricter than an interval that excludes zero."
_PAGES = {"drivers": "drivers", "groups": "groups", "waves": "trends", "trend": "trends"}


def main_findings(study: Study, filters: Filters | None) -> tuple[list[Markup], str]:
    """The sentences of the report's summary, each leading to its page, and what they must be read with."""
    roles = study.columns["role"].drop([study.wave_column], errors="ignore")
    segments = roles.index[roles == "segment"][: sentences.SEGMENTS_SUMMARISED]
    questions: list[tuple[Callable[..., Findings], tuple[str, ...]]] = [
        (study.drivers, ()),
        (study.compare_waves, ()),
        *((study.compare, (column,)) for column in segments),
        (study.trend, ()),
    ]
    options = {"filters": filters} if filters else {}  # as their own pages ask, to share the results
    answered = []
    for ask, arguments in questions:
        with suppress(InputError):  # no outcome or no dates, say; the question's own page explains
            answered.append(state.remember(study, ask, *arguments, **options))
    chosen = sentences.main_findings(answered)
    cautions = [
        f"Over time there is also a change in {found.shifting}, which can move topics."
        for found, sentence in chosen
        if found.shifting and sentence.topic
    ][:1]
    if chosen:
        cautions.append("These are associations, not causes.")
    return [joined([_title(sentence), _onward(found)], " ") for found, sentence in chosen], " ".join(cautions)


def show_headlines(found: Findings, label: str | None = None, tone: str | None = None) -> None:
    if tone is None:
        said = sentences.headlines(found, label)
    else:
        said = sentences.headlines_of_tone(found, label, tone)
    first, *further = said[:_HEADLINES]
    if moved := sentences.outcome_moved(found):
        further.append(moved)
    detail = Markup(' <span class="n-small">{}</span>').format(first.detail)
    items = joined(Markup("<li>{}</li>").format(_title(sentence)) for sentence in further)
    draw(
        answer(_title(first) + detail),
        Markup('<ul class="n-list n-further">{}</ul>').format(items) if items else "",
    )


def table_of_tests(
    rows: pd.DataFrame, figures: Mapping[str, Sequence[object]], names: Mapping[str, Any] | None = None
) -> Markup:
    """`names` are the leading columns, by default the topic."""
    figures = {**figures, "Clear?": [_verdict(row) for row in rows.itertuples()]}
    return table({**(names or {"Topic": topic_links(rows)}), **figures}, numbers=figures)


def fine_print(found: Findings) -> Markup:
    return small(f"{found.description}. {sentences.small_print(found)} {_CLEAR}")


def _title(sentence: Sentence) -> Markup:
    topic = topic_link(sentence.topic.id, sentence.topic.name) if sentence.topic else ""
    return joined([sentence.before, topic, sentence.after])


def _onward(found: Findings) -> Markup:
    params: dict[str, dict[str, Any]] = {
        "groups": {"by": found.column},
        "waves": {"tab": "waves"},
        "trend": {"tab": "dates"},
    }
    return link("More →", _PAGES[found.question], adjust=None, **params.get(found.question, {}))


def _verdict(row: Any) -> Markup:
    holds = row.significant and not row.length and not row.refuted
    words = Markup("<b>{}</b>" if holds else "{}").format(sentences.verdict(row))
    return words + (FEW if row.small_base else "")
