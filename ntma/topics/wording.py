"""Finding a complaint or praise by its words. It needs no encoder, and a reader can check each count."""

from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from ntma.text.language import word_class
from ntma.text.passages import Passages
from ntma.text.tokens import tokenize

NOT = "not"
LONGEST_PHRASE = 3  # words
_REACH = 16  # characters between a phrase and what it is said of
# Passed over, so that "wasn't very clean" and "not clean" are one phrase.
_SLIGHT = frozenset(
    """
    a actually also an any are at be been being bit even exactly extremely fairly is its it's just
    particularly quite rather really so that the very was were erg heel muy sehr très
    """.split()  # noqa: SIM905
)


class Phrase(NamedTuple):
    words: str  # in plain form, with spaces between
    start: int  # among the characters of its passage
    end: int


@cache
def plain_form(text: str) -> str:
    """The words by which a phrase is looked for."""
    tokens = tokenize([text])
    words = (tokens.words[word] for word in tokens.ids)
    return " ".join(NOT if word in _negations() else word for word in words if word not in _SLIGHT)


def phrases_in(passages: Sequence[str]) -> Iterator[list[Phrase]]:
    """Each passage's runs of a few words. One that follows a negation is left out: it is denied."""
    tokens = tokenize(passages)
    plain = np.array([NOT if word in _negations() else word for word in tokens.words], dtype=object)
    is_kept = ~tokens.in_markup & ~tokens.by_word(_SLIGHT.__contains__)[tokens.ids]
    stretches = np.cumsum(tokens.after_stop)
    for first, last in zip(tokens.offsets, tokens.offsets[1:], strict=False):
        at = first + np.flatnonzero(is_kept[first:last])
        words = plain[tokens.ids[at]].tolist()
        stretch = stretches[at].tolist()
        starts = tokens.starts[at].tolist()
        ends = tokens.ends[at].tolist()
        yield [
            Phrase(" ".join(words[i : j + 1]), starts[i], ends[j])
            for i in range(len(words))
            if not (i and words[i - 1] == NOT and stretch[i - 1] == stretch[i])
            for j in range(i, min(i + LONGEST_PHRASE, len(words)))
            if stretch[j] == stretch[i]
        ]


@dataclass(frozen=True)
class Wording:
    """A passage says this if it holds one of the phrases, and its tone is within the bounds.

    "Slow wifi limited food" counts for two subjects, so a phrase goes with the nearest subject's word.
    """

    least_tone: float
    most_tone: float
    phrases: frozenset[str]
    unless: frozenset[str] = frozenset()  # longer phrases that hold one of those and mean something else
    own_words: frozenset[str] = frozenset()  # of its subject
    other_words: frozenset[str] = frozenset()  # of other subjects

    def is_in(self, passages: Sequence[str], tone: np.ndarray) -> np.ndarray:
        said = map(self.is_said, phrases_in(passages), tone)
        return np.fromiter(said, bool, len(passages))

    def is_said(self, phrases: Sequence[Phrase], tone: float) -> bool:
        """Of one passage."""
        if not self.least_tone <= tone <= self.most_tone:
            return False
        return any(self._is_meant(phrase, phrases) for phrase in phrases if phrase.words in self.phrases)

    def _is_meant(self, phrase: Phrase, phrases: Sequence[Phrase]) -> bool:
        def gap_to(wanted: frozenset[str]) -> float:
            """In characters; below 0 if they overlap."""
            found = (other for other in phrases if other.words in wanted)
            return min(
                (max(other.start - phrase.end, phrase.start - other.end) for other in found), default=np.inf
            )

        gap_to_other = gap_to(self.other_words)
        is_said_of_another = 0 <= gap_to_other <= _REACH and gap_to_other < gap_to(self.own_words)
        return gap_to(self.unless) >= 0 and not is_said_of_another

    def to_json(self) -> dict[str, Any]:
        return {
            name: sorted(value) if isinstance(value, Set) else value for name, value in vars(self).items()
        }

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        values: dict[str, Any] = {
            name: frozenset(value) if isinstance(value, list) else value for name, value in saved.items()
        }
        return cls(**values)


def said_in(
    texts: pd.Series | Sequence[str], passages: Passages, tone: np.ndarray | None, places: np.ndarray
) -> tuple[list[str], np.ndarray]:
    """The words and the tone of the passages at these places."""
    rows = np.searchsorted(passages.offsets, places, "right") - 1
    whole = texts.iloc[rows] if isinstance(texts, pd.Series) else [texts[row] for row in rows]
    spans = zip(whole, passages.starts[places], passages.ends[places], strict=True)
    written = [text[start:end] for text, start, end in spans]
    return written, np.full(len(places), np.nan) if tone is None else tone[places]


@cache
def _negations() -> set[str]:
    return word_class("negations", "en")
