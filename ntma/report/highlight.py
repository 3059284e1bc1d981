"""A text as it was written, with its words shaded by what the model made of them."""

import html
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import pairwise
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from ntma.errors import InputError
from ntma.report.charts.explanations import directions
from ntma.report.colours import ACCENT, AGAINST, Colour, of_topic, translucent
from ntma.report.contacts import find_contacts, mask_contacts
from ntma.report.wording import number, percent, topic_titles

if TYPE_CHECKING:
    from ntma.model import Explanation
    from ntma.study import Study

Mode = Literal["evidence", "attention", "topic"]

PAGE_WORDS = 5000
STYLE = """
.ntma-text { white-space: pre-wrap; overflow-wrap: anywhere; line-height: 1.75; }
.ntma-text { unicode-bidi: plaintext; text-align: start; }
.ntma-text span, .ntma-legend span { border-radius: 3px; padding: 1px 0; }
.ntma-text span[data-topic]:hover { outline: 1px solid currentColor; }
.ntma-against { text-decoration: underline dotted; text-underline-offset: 3px; }
.ntma-legend { font-size: 0.85em; margin: 0.4em 0; }
.ntma-legend span { padding: 2px 6px; margin-inline-end: 8px; }
"""
_SENTENCE_END, _SPACE = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n\s*"), re.compile(r"\s+")
_LIT = 0.4
_AMOUNTS = {"evidence": "Evidence", "attention": "Attention", "topic": "Weight"}
_DARKEST, _FAINTEST = 0.55, 0.1  # opacities; fainter words are left plain, or none would stand out


class Piece(NamedTuple):
    """A word, or what lies between two."""

    text: str
    shade: float = 0  # from -1 to 1
    topic: int = -1
    tooltip: str = ""


@dataclass(frozen=True)
class Highlight:
    pieces: list[Piece]
    colour: Colour
    dark: bool
    key: list[Piece] = field(default_factory=list)
    pages: int = 1
    strongest_page: int = 0

    def tint(self, piece: Piece) -> tuple[str, float]:
        """The colour behind a piece, and its opacity."""
        opacity = _DARKEST * abs(piece.shade)
        return (AGAINST if piece.shade < 0 else self.colour).on(
            self.dark
        ), opacity if opacity >= _FAINTEST else 0

    def _span(self, piece: Piece) -> str:
        colour, opacity = self.tint(piece)
        attributes = f' style="background:{translucent(colour, opacity)}"' if opacity else ""
        attributes += ' class="ntma-against"' if opacity and piece.shade < 0 else ""
        attributes += f' data-topic="{piece.topic}"' if piece.topic >= 0 else ""
        attributes += f' title="{html.escape(piece.tooltip)}"' if piece.tooltip else ""
        # Newlines as entities, since some hosts strip indentation from the HTML that they are given.
        text = html.escape(piece.text).replace("\r\n", "\n").replace("\n", "&#10;")
        return f"<span{attributes}>{text}</span>" if attributes else text

    @property
    def text(self) -> str:
        return "".join(piece.text for piece in self.pieces)

    @property
    def inline(self) -> str:
        return "".join(map(self._span, self.pieces))

    @property
    def html(self) -> str:
        return f'<div class="ntma-text" dir="auto">{self.inline}</div>'

    @property
    def legend(self) -> str:
        return f'<div class="ntma-legend">{"".join(map(self._span, self.key))}</div>'

    def _repr_html_(self) -> str:
        return f"<style>{STYLE}</style>{self.legend}{self.html}"


def _reading(
    study: "Study", explanation: "Explanation", mode: Mode, topic: int | None
) -> tuple[np.ndarray, Colour, list[Piece]]:
    """Each word's weight, with the colour and the key that go with it."""
    if mode == "evidence":
        toward, away = directions(study, explanation)
        return explanation.tokens["contribution"].to_numpy(), ACCENT, [Piece(toward, 0.7), Piece(away, -0.7)]
    if mode == "attention":
        key = [Piece("Little attention", 0.2), Piece("Much attention", 1)]
        attention = np.abs(explanation.tokens["attention"].to_numpy())
        return attention / (attention.sum() or 1), ACCENT, key  # the paper's α does not sum to one
    if topic is None or topic not in study.topic_names:
        raise InputError(f"Choose the topic whose words to show, from 0 to {study.n_topics - 1}.")
    key = [Piece("Little weight", 0.2), Piece(f"Much weight in {topic_titles(study)[topic]}", 1)]
    return np.asarray(explanation.topic_attention)[:, topic], of_topic(topic), key


def _masked(pieces: list[Piece]) -> list[Piece]:
    """Replace each contact, whichever pieces it spans, with its mask."""
    text = "".join(piece.text for piece in pieces)
    letters = list(text)
    for start, end, mask in find_contacts(text):
        letters[start:end] = [mask] + [""] * (end - start - 1)
    ends = np.cumsum([len(piece.text) for piece in pieces])
    shown = ["".join(letters[end - len(piece.text) : end]) for piece, end in zip(pieces, ends, strict=True)]
    return [piece if piece.text == left else Piece(left) for piece, left in zip(pieces, shown, strict=True)]


def highlight(
    study: "Study",
    explanation: "Explanation",
    mode: Mode = "evidence",
    topic: int | None = None,
    *,
    dark: bool = False,
    page: int = 0,
    page_words: int = PAGE_WORDS,
    mask: bool = False,
) -> Highlight:
    """A long text comes in pages, which are shaded on one scale and together hold every character."""
    weights, colour, key = _reading(study, explanation, mode, topic)
    sizes = np.abs(weights)
    # In a long text one outlying word would otherwise wash out all the others.
    scale = float(np.quantile(sizes, 0.99, method="higher") or sizes.max()) if len(sizes) else 0
    shades = np.clip(weights / (scale or 1), -1, 1)
    pages = max(-(-len(weights) // page_words), 1)
    first = min(max(page, 0), pages - 1) * page_words

    text, titles = explanation.text, topic_titles(study)
    starts, ends, topics = (explanation.tokens[name].to_numpy() for name in ("start", "end", "topic"))
    # Masking reads a little past both edges of the page, which may cut through a contact.
    margin = 40 if mask else 0
    words = range(max(first - margin, 0), min(first + page_words + margin, len(weights)))
    pieces = [Piece("" if words.start else text[: starts[0] if len(starts) else None])]
    for i in words:
        amount = number(weights[i], signed=True) if mode == "evidence" else percent(weights[i])
        tooltip = f"{_AMOUNTS[mode]} {amount}" + (f" | Topic {titles[topics[i]]}" if topics[i] >= 0 else "")
        pieces.append(Piece(text[starts[i] : ends[i]], float(shades[i]), int(topics[i]), tooltip))
        pieces.append(Piece(text[ends[i] : starts[i + 1] if i + 1 < len(starts) else None]))
    if mask:
        before = 2 * (first - words.start)
        pieces = _masked(pieces)[before + bool(first) : before + 1 + 2 * page_words]
    strongest = int(np.bincount(np.arange(len(sizes)) // page_words, sizes, minlength=1).argmax())
    return Highlight([piece for piece in pieces if piece.text], colour, dark, key, pages, strongest)


def _window(text: str, start: int, end: int, length: int) -> tuple[int, int]:
    """About `length` characters around a span, from and to the edge of a sentence, or else of a word."""
    if len(text) <= length:
        return 0, len(text)
    spare = max(length - (end - start), 0)
    first = max(start - spare // 2, 0)
    if first and (edge := _SENTENCE_END.search(text, first, start + 1) or _SPACE.search(text, first, start)):
        first = min(edge.end(), start)
    last = first + length
    if last >= len(text):
        return first, len(text)
    ends = [edge.start() for edge in _SENTENCE_END.finditer(text, end, last + 1)]
    space = text.rfind(" ", first + length * 3 // 4, last + 1)
    return first, ends[-1] if ends else space if space > 0 else last


def excerpt(
    text: str,
    spans: Iterable[tuple[int, int]],
    topic: int | None = None,
    *,
    dark: bool = False,
    length: int = 300,
    mask: bool = False,
) -> Highlight:
    """The part of a text around the first span given, on one line, with the spans lit."""
    spans = list(spans)
    first, last = _window(text, *(spans[0] if spans else (0, 0)), length)
    lit = np.zeros(last - first, dtype=bool)
    for start, end in spans:
        lit[max(start - first, 0) : max(end - first, 0)] = True
    edges = [first, *(first + 1 + np.flatnonzero(np.diff(lit))), last] if len(lit) else []
    pieces = [Piece("… ")] if text[:first].strip() else []
    for start, end in pairwise(edges):
        words = mask_contacts(text, start, end) if mask else text[start:end]
        pieces.append(Piece(_SPACE.sub(" ", words), _LIT if lit[start - first] else 0))
    pieces += [Piece(" …")] if text[last:].strip() else []
    return Highlight(pieces, ACCENT if topic is None else of_topic(topic), dark)
