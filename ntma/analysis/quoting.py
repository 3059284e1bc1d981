"""Cutting a quote out of a text. A span is a start and an end, in characters."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np

SHORT_TEXT = 140  # characters; quoted whole, as one clause of it would read oddly
# Not after "U.S." or "Mr."
SENTENCE_END = re.compile(r"(?<!\b[A-Z])(?<!\b[A-Z][a-z])[.!?؟।]+[\"”’)]*\s+|[。！？]+|\n\s*\n")


def densest_span(text: str, words: Sequence[tuple[int, int]], length: int) -> tuple[int, int]:
    """From the first to the last of the most words that fit in a quote. Words are spans, in order."""
    if len(text) <= length or not words:
        return 0, len(text)
    starts, ends = np.array(words).T
    last = np.maximum(
        np.searchsorted(ends, starts + length * 3 // 4, side="right") - 1, np.arange(len(words))
    )
    first = int((last - np.arange(len(words))).argmax())
    return int(starts[first]), int(ends[last[first]])


def quote(text: str, start: int, end: int, length: int) -> str:
    """The span in at most `length` characters: within its sentences if they fit, and otherwise with "…"."""
    density = _density(text[start:end])
    length //= density
    if len(text) <= min(length, SHORT_TEXT // density):
        return " ".join(text.split())
    near = max(0, start - length)
    edges = np.array(
        [0, *(match.end() for match in SENTENCE_END.finditer(text, near, end + length)), len(text)]
    )
    opening = int(edges[edges <= start][-1])
    closing = int(edges[edges >= end][0])
    first = opening
    last = closing
    if last - first > length:
        first = start if end - first > length else first
        if last - first > length:
            space = text.rfind(" ", first + length // 2, first + length + 1)
            last = space if space > 0 else first + length
    words = " ".join(text[first:last].split())
    return ("…" if first > opening else "") + (words.rstrip(",;:") + "…" if last < closing else words)


def _density(text: str) -> int:
    """A character of Chinese, Japanese or Korean says about as much as three letters."""
    n_wide = sum(unicodedata.east_asian_width(character) == "W" for character in text[:SHORT_TEXT])
    return 3 if 2 * n_wide > len(text[:SHORT_TEXT]) else 1


def nearly_the_same(first: str, second: str) -> bool:
    """Judged by runs of letters, which serve for scripts without spaces too."""
    a, b = ({text[i : i + 6].lower() for i in range(max(len(text) - 5, 1))} for text in (first, second))
    return len(a & b) > 0.7 * min(len(a), len(b))
