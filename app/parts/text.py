"""Words on the page.

Streamlit runs Markdown in labels, headings and alerts, so users' text never goes there. It goes through
`Markup.format`, which escapes whatever is not itself `Markup`.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Literal

import streamlit as st
from markupsafe import Markup, escape

from app import state
from app.address import chosen, here, href
from ntma.errors import EncoderNeeded, InputError


def joined(pieces: Iterable[object], separator: str = "") -> Markup:
    return Markup(separator).join(piece for piece in pieces if piece != "")  # type: ignore[misc]


def draw(*pieces: object) -> None:
    if html := joined(pieces):
        st.html(str(html))


def icon(name: str) -> Markup:
    return Markup('<span class="n-icon" aria-hidden="true" translate="no">{}</span>').format(name)


def link(words: object, page: str, /, **params: object) -> Markup:
    return Markup('<a href="{}">{}</a>').format(href(page, **params), words)


def links(*anchors: Markup | str) -> Markup:
    return Markup('<div class="n-links">{}</div>').format(joined(anchors))


def small(words: object) -> Markup:
    return Markup('<p class="n-small">{}</p>').format(words) if words else Markup()


def answer(words: object) -> Markup:
    return Markup('<p class="n-answer">{}</p>').format(words) if words else Markup()


def heading(title: object, words: object = "", detail: object = "") -> None:
    """A page's question and, straight under it, the answer."""
    draw(Markup("<h1><bdi>{}</bdi></h1>").format(title), answer(words), small(detail))


def section(title: object, detail: object = "") -> Markup:
    return Markup("<h2>{}</h2>").format(title) + small(detail)


def note(words: object, kind: Literal["info", "warning", "error"] = "info") -> None:
    role = "status" if kind == "info" else "alert"
    draw(
        Markup('<div class="n-note {}" role="{}">{}<div>{}</div></div>').format(kind, role, icon(kind), words)
    )


def encoder_offer(what: str) -> tuple[str, Markup]:
    """For a study that was shipped without its encoder: why `what` must wait, and the link that mends it."""
    encoder = state.open_study(state.study_id()).wanted_encoder
    if encoder is None or encoder.is_downloaded:
        why = f"{what} needs the study's texts read by their meaning, which is done once."
        return why, link("Read the texts →", "encoder", back=here())
    why = f"{what} needs the encoder, which reads texts by their meaning and is not on this computer yet."
    return why, link(f"Download it ({encoder.megabytes} MB, once) →", "encoder", back=here())


def with_remedy(error: InputError) -> Markup:
    return joined(encoder_offer("This"), " ") if isinstance(error, EncoderNeeded) else escape(error)


@contextmanager
def mistakes_noted() -> Iterator[None]:
    """Say what the user got wrong, in place, and go on with the rest of the page."""
    try:
        yield
    except InputError as error:
        note(with_remedy(error), "info" if isinstance(error, EncoderNeeded) else "warning")


def empty(title: str, why: object, *onward: Markup) -> None:
    """What a page says when it has nothing to show: why, and where to go instead."""
    draw(Markup('<div class="n-empty"><h2>{}</h2><p>{}</p>{}</div>').format(title, why, links(*onward)))


def bullets(items: Iterable[object]) -> Markup:
    rows = joined(Markup("<li>{}</li>").format(item) for item in items)
    return Markup('<ul class="n-list n-small">{}</ul>').format(rows)


def flag(words: object, meaning: str = "") -> Markup:
    return Markup('<span class="n-flag" title="{}">{}</span>').format(meaning, words)


def chips(items: Iterable[object]) -> Markup:
    return Markup('<div class="n-chips">{}</div>').format(
        joined(map(Markup("<span>{}</span>").format, items))
    )


def stats(figures: Sequence[tuple[object, object, object]], *, lead: bool = False) -> None:
    """Cards of (name, value, detail). With `lead`, the first stands out."""
    card = Markup('<div><span class="n-small">{}</span><b>{}</b><span class="n-small">{}</span></div>')
    cards = joined(card.format(*figure) for figure in figures)
    draw(Markup('<div class="n-stats {}">{}</div>').format("lead" if lead else "", cards))


def table(columns: Mapping[str, Iterable[object]], numbers: Iterable[str] = (), *, kind: str = "") -> Markup:
    """Columns by heading; those named in `numbers` line up on the right."""
    names = [escape(name).striptags() for name in columns]
    kinds = ["number" if name in set(numbers) else "" for name in columns]

    def row(tag: str, cells: Iterable[object]) -> Markup:
        cell = Markup('<{0} class="{1}" data-column="{2}">{3}</{0}>')  # a phone shows the column in the cell
        return Markup("<tr>{}</tr>").format(
            joined(cell.format(tag, *parts) for parts in zip(kinds, names, cells, strict=True))
        )

    body = joined(row("td", cells) for cells in zip(*columns.values(), strict=True))
    return Markup(
        '<div class="n-scroll"><table class="n-table {}"><thead>{}</thead><tbody>{}</tbody></table></div>'
    ).format(kind, row("th", columns), body)


def tabs(titles: Mapping[str, str], **params: object) -> str:
    """Tabs that are links, so that only the open one is computed and the back button leaves it."""
    current = chosen("tab", list(titles))
    tab = Markup('<a href="{}" aria-current="{}">{}</a>')
    anchors = joined(
        tab.format(
            href(st.session_state["page"], tab=name, **params), "page" if name == current else "false", title
        )
        for name, title in titles.items()
    )
    draw(Markup('<nav class="n-tabs" aria-label="Sections">{}</nav>').format(anchors))
    return current
