"""Passages, lit in the text that they come from."""

import re
from collections.abc import Iterable

import pandas as pd
from markupsafe import Markup

from app import state
from app.address import here
from app.parts.bars import coloured
from app.parts.names import topic_name
from app.parts.text import joined, link, small
from ntma.report.colours import ACCENT, of_topic
from ntma.report.highlight import excerpt
from ntma.study import Study

EXCERPT_LENGTH = 220
LONGEST_SHOWN = 20_000  # characters of one document
_LETTER = re.compile(r"\w")
_PUNCTUATION = re.compile(r"[.,;:!?…)”。，；！？、]*")


def lit(
    text: str, spans: Iterable[tuple[int, int]], topic: int | None = None, length: int = EXCERPT_LENGTH
) -> Markup:
    return Markup(excerpt(text, spans, topic, dark=state.dark(), length=length).inline)


def correct_link(study: Study, row: int, *, outcome_seen: bool) -> Markup:
    """Opens the box in which a document's topics and tones are corrected, over the present page."""
    if not study.answers.iloc[row]:
        return Markup()
    address = here(correct=row + 1, outcome="seen" if outcome_seen else None)
    anchor = Markup('<a class="n-correct" data-replace href="{}" aria-label="Correct document {}">{}</a>')
    return anchor.format(address, row + 1, "Reviewed ✓" if study.reviewed.iloc[row] else "Correct")


def quotes(study: Study, topic: int | None, found: pd.DataFrame, length: int = EXCERPT_LENGTH) -> Markup:
    """`found` has a span for each row. `topic` is None for one that is only proposed.

    No outcome shows, so a correction cannot lean on one.
    """
    quote = Markup(
        '<blockquote class="n-quote" style="{}"><p dir="auto">{}</p>'
        '<footer class="n-small">{}</footer></blockquote>'
    )
    texts = study.documents["text"]
    return joined(
        quote.format(
            coloured(ACCENT if topic is None else of_topic(topic)),
            lit(texts.iloc[row], [(start, end)], topic, length),
            joined(
                [
                    link(f"Document {row + 1}", "explain", document=row + 1, topic=topic),
                    correct_link(study, row, outcome_seen=False),
                ],
                " · ",
            ),
        )
        for row, start, end in found[["start", "end"]].itertuples()
    )


def strongest_by_document(passages: pd.DataFrame) -> pd.DataFrame:
    """From a table of passages that has the strongest first."""
    return passages.drop_duplicates("row").set_index("row")


def coded_text(study: Study, text: str, passages: pd.DataFrame) -> Markup:
    """A whole text, with each counted passage lit on a line of its own and its topics in the margin."""
    passages = passages[passages["end"] <= LONGEST_SHOWN].sort_values("strength", ascending=False)
    line = Markup('<p class="n-text" dir="auto">{}</p><div class="n-small">{}</div>')
    lines = []
    done = 0
    for (start, end), counted in passages.groupby(["start", "end"]):
        before = text[done:start]
        start = max(start, done)
        if _LETTER.search(before):
            lines.append(line.format(before.strip(), ""))
            before = ""
        done = _PUNCTUATION.match(text, end).end()  # type: ignore[union-attr]
        colour = coloured(of_topic(counted["topic"].iloc[0]))
        mark = Markup('<mark style="{}">{}</mark>').format(colour, text[start:end])
        lines.append(line.format(before.lstrip() + mark + text[end:done], _margin(study, counted)))
    if rest := text[done:LONGEST_SHOWN].strip():
        lines.append(line.format(rest, ""))
    cut = f"The first {LONGEST_SHOWN:,} of {len(text):,} characters." if len(text) > LONGEST_SHOWN else ""
    return Markup('<div class="n-coded">{}</div>').format(joined(lines)) + small(cut)


def _margin(study: Study, counted: pd.DataFrame) -> Markup:
    tag = Markup('<span>{}<b class="{}">{}</b></span>')
    tones = counted["feeling"].where(counted["feeling"] != "neutral").fillna("")
    return joined(
        tag.format(topic_name(topic, study.topic_names[topic]), tone, tone)
        for topic, tone in zip(counted["topic"], tones, strict=True)
    )
