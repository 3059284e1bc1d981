"""Finding the passage of a text that shows a topic best."""

import re
from collections.abc import Sequence

import numpy as np

_SENTENCE_END = re.compile(r"(?<!\b[A-Z])(?<!\b[A-Z][a-z])[.!?؟।]+[\"”’)]* |[。！？]+")  # not "U.S." or "Mr."


def best_passage(text: str, terms: Sequence[str], length: int) -> str:
    """At most `length` characters where the terms are densest: whole sentences, if any that fit have one."""
    text = " ".join(text.split())
    if len(text) <= length:
        return text
    pattern = re.compile("|".join(rf"(?<![a-z]){re.escape(term)}" for term in terms), re.IGNORECASE)
    hits = np.array([match.start() for match in pattern.finditer(text)] or [0])
    edges = np.array([0, *(match.end() for match in _SENTENCE_END.finditer(text)), len(text)])
    ends = edges[np.searchsorted(edges, edges + length, side="right") - 1]
    in_sentences = np.searchsorted(hits, ends) - np.searchsorted(hits, edges)
    anywhere = np.searchsorted(hits, hits + length * 3 // 4) - np.arange(len(hits))
    if 2 * in_sentences.max() >= anywhere.max():
        # Of equally good runs, the last is the one that opens on the subject.
        best = np.flatnonzero((in_sentences == in_sentences.max()) & (edges <= hits[-1]))
        first_hit = hits[np.searchsorted(hits, edges[best[0]])]
        start = best[edges[best] <= first_hit][-1]
        if ends[start] - edges[start] >= length // 4:
            return text[edges[start] : ends[start]].strip()
    return _cut(text, int(hits[anywhere.argmax()]), edges, length)


def nearly_the_same(first: str, second: str) -> bool:
    """Judged by runs of letters, which serve for scripts without spaces too."""
    a, b = ({text[i : i + 6].lower() for i in range(max(len(text) - 5, 1))} for text in (first, second))
    return len(a & b) > 0.7 * min(len(a), len(b))


def _cut(text: str, anchor: int, edges: np.ndarray, length: int) -> str:
    earliest = max(0, anchor - length // 4)
    start, opening = int(edges[edges <= anchor][-1]), ""
    if start < earliest:
        start, opening = text.find(" ", earliest, anchor) + 1 or earliest, "…"
    passage = text[start : start + length]
    if start + length >= len(text):
        return opening + passage
    last_space = passage.rfind(" ", length // 2)
    return opening + (passage[:last_space] if last_space > 0 else passage).rstrip(",;:") + "…"
