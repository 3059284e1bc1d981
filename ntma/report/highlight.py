"""Highlights: words shaded by what the model made of them, and passages lit in their text."""

import re
from collections.abc import Iterable
from itertools import pairwise
from typing import TYPE_CHECKING, Literal

import numpy as np

from ntma.errors import InputError
from ntma.report.charts.explanations import directions
from ntma.report.colours import ACCENT, AGAINST, Colour, of_topic
from ntma.report.wording import number, percent, topic_titles
from ntma.study import Study
from ntma.text.contacts import Finder, masked
from ntma.text.shading import Highlight, Piece, shaded_words

if TYPE_CHECKING:
    from ntma.model import Explanation

Mode = Literal["evidence", "attention", "topic"]

PAGE_WORDS = 5000
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n\s*")
_SPACE = re.compile(r"\s+")
_LIT = 0.4
_AMOUNTS = {"evidence": "Evidence", "attention": "Attention", "topic": "Weight"}


def _reading(
    study: Study, explanation: "Explanation", mode: Mode, topic: int | None
) -> tuple[np.ndarray, Colour, list[Piece]]:
    """Each word's weight, with the colour and the key that go with it."""
    if mode == "evidence":
        toward, away = directions(explanation)
        return explanation.tokens["contribution"].to_numpy(), ACCENT, [Piece(toward, 0.7), Piece(away, -0.7)]
    if mode == "attention":
        key = [Piece("Little attention", 0.2), Piece("Much attention", 1)]
        attention = np.abs(explanation.tokens["attention"].to_numpy())
        return attention / (attention.sum() or 1), ACCENT, key  # the paper's α does not sum to one
    if topic is None or topic not in study.topic_names:
        raise InputError(f"Choose the topic whose words to show, from 0 to {study.n_topics - 1}.")
    key = [Piece("Little weight", 0.2), Piece(f"Much weight in {topic_titles(study)[topic]}", 1)]
    return np.asarray(explanation.topic_attention)[:, topic], of_topic(topic), key


def _masked(pieces: list[Piece], find: Finder) -> list[Piece]:
    """Replace each contact, whichever pieces it spans, with its mask."""
    text = "".join(piece.text for piece in pieces)
    letters = list(text)
    for start, end, mask in find(text):
        letters[start:end] = [mask] + [""] * (end - start - 1)
    ends = np.cumsum([len(piece.text) for piece in pieces])
    shown = ["".join(letters[end - len(piece.text) : end]) for piece, end in zip(pieces, ends, strict=True)]
    return [piece if piece.text == left else Piece(left) for piece, left in zip(pieces, shown, strict=True)]


def highlight(
    study: Study,
    explanation: "Explanation",
    mode: Mode = "evidence",
    topic: int | None = None,
    *,
    dark: bool = False,
    page: int = 0,
    page_words: int = PAGE_WORDS,
    mask: Finder | None = None,
) -> Highlight:
    """A long text comes in pages, which are shaded on one scale and together hold every character."""
    weights, colour, key = _reading(study, explanation, mode, topic)
    pages = max(-(-len(weights) // page_words), 1)
    first = min(max(page, 0), pages - 1) * page_words

    text = explanation.text
    titles = topic_titles(study)
    starts, ends, topics = (explanation.tokens[name].to_numpy() for name in ("start", "end", "topic"))
    # Masking reads a little past both edges of the page, which may cut through a contact.
    margin = 40 if mask else 0
    words = range(max(first - margin, 0), min(first + page_words + margin, len(weights)))
    pieces = shaded_words(text, starts, ends, weights, words)
    for place, i in zip(range(1, len(pieces), 2), words, strict=True):
        amount = number(weights[i], signed=True) if mode == "evidence" else percent(weights[i])
        tooltip = f"{_AMOUNTS[mode]} {amount}" + (f" | {titles[topics[i]]}" if topics[i] >= 0 else "")
        pieces[place] = pieces[place]._replace(topic=int(topics[i]), tooltip=tooltip)
    if mask:
        before = 2 * (first - words.start)
        pieces = _masked(pieces, mask)[before + bool(first) : before + 1 + 2 * page_words]
    strongest = int(np.bincount(np.arange(len(weights)) // page_words, np.abs(weights), minlength=1).argmax())
    pieces = [piece for piece in pieces if piece.text]
    return Highlight(pieces, key, colour.on(dark), AGAINST.on(dark), pages, strongest)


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
    if ends := [edge.start() for edge in _SENTENCE_END.finditer(text, end, last + 1)]:
        return first, ends[-1]
    space = text.rfind(" ", first + length * 3 // 4, last + 1)
    return first, space if space > 0 else last


def excerpt(
    text: str,
    spans: Iterable[tuple[int, int]],
    topic: int | None = None,
    *,
    dark: bool = False,
    length: int = 300,
    mask: Finder | None = None,
) -> Highlight:
    """The part of a text around the first span given, on one line, with the spans lit."""
    spans = list(spans)
    first, last = _window(text, *(spans[0] if spans else (0, 0)), length)
    lit = np.zeros(last - first, dtype=bool)
    for start, end in spans:
        lit[max(start - first, 0) : max(end - first, 0)] = True
    unlit = (letter for letter, is_lit in zip(text[first:last], lit, strict=True) if not is_lit)
    if topic is not None and not any(map(str.isalnum, unlit)):  # all there is to see needs no marking
        lit[:] = False
    edges = [first, *(first + 1 + np.flatnonzero(np.diff(lit))), last] if len(lit) else []
    pieces = [Piece("… ")] if text[:first].strip() else []
    for start, end in pairwise(edges):
        words = masked(text, mask, start, end) if mask else text[start:end]
        pieces.append(Piece(_SPACE.sub(" ", words), _LIT if lit[start - first] else 0))
    pieces += [Piece(" …")] if text[last:].strip() else []
    return Highlight(pieces, colour=(ACCENT if topic is None else of_topic(topic)).on(dark))
