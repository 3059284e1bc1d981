"""Searching texts for whole words, as the tokeniser cuts them."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ntma.text.forms import KOREAN_PARTICLES
from ntma.text.tokens import Tokens, find_words

_PIECE = re.compile(r'["“”„«»「」]([^"“”„«»「」]*)["“”„«»「」]?|([^\s,，、"“”„«»「」]+)')
_NOTHING = r"[^\s\S]"
_PLAIN_START = re.compile(r"[\w]{1,20}")
# Where one of these stands, a word may be written otherwise than it is spelled: a loose accent, a ligature.
_ODDLY_WRITTEN = (
    r"[\x{AD}\x{300}-\x{36F}\x{1100}-\x{11FF}\x{3099}\x{309A}\x{FB00}-\x{FEFC}\x{FF10}-\x{FF19}\x{FF21}-\x{FF9F}"
    r"\x{E33}\x{1D400}-\x{1D7FF}]|&#?[a-z0-9]+;\pL|\pL&#?[a-z0-9]+;|\\[ux][0-9a-f]"
)


@dataclass(frozen=True)
class _Phrase:
    words: list[str]
    after_stop: np.ndarray  # punctuation may part two words only where the query has some, as "U.S." does
    is_prefix: bool  # of its last word

    def clue(self) -> str:
        """A pattern that every text with the phrase matches, and that Arrow finds far sooner than words."""
        word = max(self.words, key=len)
        start = _PLAIN_START.match(word)
        pattern = (start[0] if start else re.escape(word[0])).replace("ı", "i").replace("i", "[iıİ]")
        if not (word.isascii() and word.isalpha() and start and start[0] == word):
            return pattern
        is_open = self.is_prefix and word == self.words[-1]
        return rf"(?:^|[^a-z]|\\[nrt]){pattern}" + ("" if is_open else "(?:$|[^a-z])")

    def proof(self) -> str:
        """A pattern that only texts with the phrase match, which spares most texts the tokeniser."""
        if not all(word.isascii() and word.isalpha() for word in self.words):
            return _NOTHING
        return f" {' '.join(self.words)}" + ("" if self.is_prefix else "[ .,]")

    def places(self, tokens: Tokens) -> np.ndarray:
        """The first token of each occurrence."""
        places = np.arange(len(tokens.ids) - len(self.words) + 1)
        rows = tokens.rows
        known = [word.replace("ı", "i") for word in tokens.words]
        for step, word in enumerate(word.replace("ı", "i") for word in self.words):
            if self.is_prefix and step == len(self.words) - 1:
                fits = [other.startswith(word) for other in known]
            else:
                forms = {word, *(word + particle for particle in KOREAN_PARTICLES)}
                fits = [other in forms for other in known]
            places = places[np.array(fits, dtype=bool)[tokens.ids[places + step]]]
            if step and not self.after_stop[step]:
                places = places[~tokens.after_stop[places + step]]
        return places[rows[places] == rows[places + len(self.words) - 1]]


class Search:
    """Every word of the query must occur. Quotes make a phrase, and `art*` is any word that starts so."""

    def __init__(self, query: str) -> None:
        self._phrases = _phrases(quoted or bare for quoted, bare in _PIECE.findall(query))
        self._blank = not query.strip()
        self._any_will_do = False

    @classmethod
    def for_terms(cls, terms: Iterable[str]) -> Self:
        """Any of these words or phrases."""
        search = cls("")
        search._phrases = _phrases(terms)
        search._blank = False
        search._any_will_do = True
        return search

    def __bool__(self) -> bool:
        return not self._blank

    def matches(self, texts: pd.Series | Sequence[str]) -> np.ndarray:
        """Whether each text matches. All match a blank query, and none matches one of punctuation alone."""
        if not self._phrases:
            return np.full(len(texts), self._blank)
        column = pa.array(texts, pa.large_string())
        combined = np.any if self._any_will_do else np.all

        def holding(patterns: Iterable[str]) -> np.ndarray:
            found = (pc.match_substring_regex(column, pattern, ignore_case=True) for pattern in patterns)
            return combined([np.asarray(each.fill_null(False)) for each in found], axis=0)

        matched = holding(phrase.proof() for phrase in self._phrases)
        unsure = ~matched & holding(f"{phrase.clue()}|{_ODDLY_WRITTEN}" for phrase in self._phrases)
        tokens = _parts(column.filter(unsure).to_pylist())
        owners = tokens.rows
        rows = np.arange(len(tokens))
        matched[unsure] = combined(
            [np.isin(rows, owners[each.places(tokens)]) for each in self._phrases], axis=0
        )
        return matched

    def spans(self, text: str) -> list[tuple[int, int]]:
        """Where the query's words and phrases stand in the text: in order, and without overlaps."""
        tokens = _parts([text])
        spans: list[tuple[int, int]] = []
        for start, end in sorted(
            (int(tokens.starts[place]), int(tokens.ends[place + len(phrase.words) - 1]))
            for phrase in self._phrases
            for place in phrase.places(tokens)
        ):
            if spans and start < spans[-1][1]:
                start = spans[-1][0]
                end = max(spans.pop()[1], end)
            spans.append((start, end))
        return spans


def _parts(texts: Iterable[str]) -> Tokens:
    """With compounds in pieces, "check in" finds "check-in", and "art" finds "state-of-the-art"."""
    return find_words([text.replace("-", " ").replace("_", " ") for text in texts])


def _phrases(typed: Iterable[str]) -> list[_Phrase]:
    pieces = [(_parts([piece]), piece.rstrip().endswith(("*", "＊"))) for piece in typed]
    return [
        _Phrase([tokens.words[word] for word in tokens.ids], tokens.after_stop, is_prefix)
        for tokens, is_prefix in pieces
        if len(tokens.ids)
    ]
