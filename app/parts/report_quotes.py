"""Choosing a report's quotes, and reading and striking them before it goes out."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import pandas as pd
import streamlit as st
from markupsafe import Markup

from app import state
from app.parts import clicks
from app.parts.report_choices import bound, save
from app.parts.text import draw, small
from ntma.report import ReportOptions, report_quotes
from ntma.report.highlight import excerpt
from ntma.report.options import MOST_QUOTES
from ntma.report.wording import counted, topic_titles
from ntma.study import Filters, Query, Study

QUOTES_OFFERED = 12
_ELSEWHERE = {
    "html": "The map also shows the start of each text, masked, when you point at its dot.",
    "xlsx": "The workbook has no quotes, but its Documents sheet holds every text, masked.",
    "zip": "These files have no quotes, but documents.csv holds every text, masked.",
}
_QUOTE = Markup('<p class="n-text" dir="auto">{}</p>')


def _pick(study: Study, topic: int, row: int, wanted: bool) -> None:
    quotes = study.report_choices.get("quotes", {})
    rows = [other for other in quotes.get(str(topic), []) if other != row]
    if wanted:
        rows = [*rows, row][-MOST_QUOTES:]
        _restore(study, row)
    save(study, "quotes", quotes | {str(topic): rows})


def choose_quotes(study: Study, filters: Filters) -> None:
    titles = topic_titles(study)
    topic = st.selectbox("Topic", study.topics.index, format_func=titles.__getitem__, **state.kept("quoted"))
    words = st.text_input("Search its documents", placeholder="Any", **state.kept("quote-search"))
    chosen = study.report_choices.get("quotes", {}).get(str(topic), [])
    if words.strip():
        offered = study.find(Query(text=words, topic=topic, filters=filters))[:QUOTES_OFFERED].tolist()
    else:
        offered = state.remember(study, study.quotes, topic, QUOTES_OFFERED, filters=filters).index.tolist()
    passages = state.remember(study, study.passages, topic).drop_duplicates("row").set_index("row")
    draw(
        small(
            f"Tick up to {MOST_QUOTES}, and the topic gets a slide. With none, the report takes typical ones."
        )
    )
    with st.container(height=330, border=False, gap="xsmall"):
        for row in [*(row for row in chosen if row not in offered and row in passages.index), *offered]:
            span = passages.at[row, "start"], passages.at[row, "end"]
            lit = excerpt(study.documents["text"].iloc[row], [span], topic, dark=state.dark(), length=260)
            with st.container(horizontal=True, wrap=False):
                pick = bound(f"quote/{topic}/{row}", row in chosen, partial(_pick, study, topic, row))
                st.checkbox(f"Quote document {row + 1}", label_visibility="collapsed", **pick)
                draw(Markup(lit.html))


def _struck(study: Study) -> list[int]:
    return [row for row in study.report_choices.get("struck", []) if row < len(study.documents)]


def _strike(study: Study, row: int) -> str:
    save(study, "struck", sorted({*_struck(study), row}))
    return f"Struck document {row + 1:,}. Its text is in no report now."


def _restore(study: Study, row: int) -> None:
    save(study, "struck", [other for other in _struck(study) if other != row])


def _line(text: str | Markup, source: str, label: str, action: clicks.Action, key: str) -> None:
    with st.container(horizontal=True, wrap=False, vertical_alignment="center"):
        draw(_QUOTE.format(text), small(source))
        clicks.button(label, action, key=key, type="tertiary")


def check_quotes(studies: Sequence[Study], format: str, options: ReportOptions) -> None:
    """Each quote as the report will print it."""
    draw(small(f"A struck quote gives way to the next, so read that too. {_ELSEWHERE.get(format, '')}"))
    for number, study in enumerate(studies):
        own = replace(options, struck=_struck(study), conclusion="")
        quotes = state.remember(study, _quotes, study, format, own, study.report_choices.get("quotes"))
        question = f"{study.question}: " if len(studies) > 1 else ""
        draw(Markup("<b>{}{}</b>").format(question, counted(len(quotes), "quote")))
        if quotes.empty and not _struck(study):
            continue
        with st.container(gap="xsmall"):  # at full height: a quote hidden in a scrolling box goes out unread
            for row in _struck(study):
                restore = partial(_restore, study, row)
                opening = excerpt(study.documents["text"].iloc[row], [], length=90).text
                opening = Markup("<s>{}</s>").format(opening)
                _line(
                    opening, f"Struck · Document {row + 1:,}", "Restore", restore, f"restore-{number}-{row}"
                )
            for place, quote in enumerate(quotes.itertuples()):
                strike = partial(_strike, study, quote.row)
                source = f"{quote.place} · Document {quote.row + 1:,}"
                _line(quote.text, source, "Strike", strike, f"strike-{number}-{place}")


def _quotes(study: Study, format: str, options: ReportOptions, chosen: object) -> pd.DataFrame:
    """The saved choice of quotes is an argument only so that a change to it is noticed."""
    return report_quotes(study, format, options)
