"""Ranking a topic's words, naming it after them, and finding the passage that shows it best."""

import re
from collections.abc import Collection, Sequence

import numpy as np

TINY = 1e-12
STEM_LENGTH = 5


def relevance(beta: np.ndarray, overall: np.ndarray, weight: float) -> np.ndarray:
    """Sievert and Shirley (2014): weight 1 ranks by probability, 0 by lift over the corpus."""
    return np.log(beta + TINY) - (1 - weight) * np.log(overall + TINY)


def frex(probability: np.ndarray, exclusivity: np.ndarray) -> np.ndarray:
    """Bischof and Airoldi (2012): the harmonic mean of a word's rank by frequency and by exclusivity."""
    return 2 / (1 / _ecdf(probability) + 1 / _ecdf(exclusivity))


def _ecdf(values: np.ndarray) -> np.ndarray:
    return np.searchsorted(np.sort(values), values, side="right") / len(values)


def log_odds_z(inside: np.ndarray, outside: np.ndarray) -> np.ndarray:
    """How surely each term is more frequent inside a selection than outside (Monroe et al., 2008)."""
    inside, outside = inside + 0.5, outside + 0.5
    log_ratio = np.log(inside / inside.sum()) - np.log(outside / outside.sum())
    return log_ratio / np.sqrt(1 / inside + 1 / outside)


def default_name(ranked_terms: Sequence[str], taken: Collection[str] = ()) -> str:
    """The first three terms that do not repeat each other, and more if that name is taken."""
    chosen: list[str] = []
    for term in ranked_terms:
        overlapping = [old for old in chosen if _stems(old) & _stems(term)]
        if len(overlapping) == 1 and _stems(overlapping[0]) < _stems(term):
            chosen[chosen.index(overlapping[0])] = term  # "credit card" says more than "card"
        elif not overlapping:
            chosen.append(term)
        if len(chosen) >= 3 and _as_name(chosen) not in taken:
            break
    return _as_name(chosen)


def _stems(term: str) -> set[str]:
    return {word.removesuffix("s")[:STEM_LENGTH] if word.isalpha() else word for word in term.split()}


def _as_name(terms: Sequence[str]) -> str:
    name = ", ".join(terms)
    return name[:1].upper() + name[1:]


def best_passage(text: str, terms: Sequence[str], length: int) -> str:
    """About `length` characters where the terms are densest, from the start of a sentence if one is near."""
    text = " ".join(text.split())
    if len(text) <= length:
        return text
    pattern = re.compile("|".join(map(re.escape, terms)), re.IGNORECASE)
    hits = np.array([match.start() for match in pattern.finditer(text)] or [0])
    within_reach = np.searchsorted(hits, hits + length // 2) - np.arange(len(hits))
    anchor = int(hits[within_reach.argmax()])
    earliest = max(0, anchor - length // 2)
    sentences = [match.end() for match in re.compile(r"[.!?]\s|[。！？]").finditer(text, earliest, anchor)]
    if sentences:
        start, opening = sentences[-1], ""
    elif earliest == 0:
        start, opening = 0, ""
    else:
        start, opening = text.find(" ", earliest, anchor) + 1 or earliest, "…"
    passage = text[start : start + length]
    if start + length >= len(text):
        return opening + passage
    last_space = passage.rfind(" ", length // 2)
    return opening + (passage[:last_space] if last_space > 0 else passage) + "…"
