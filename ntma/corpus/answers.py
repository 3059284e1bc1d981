"""Which texts are answers: all but blanks, "no comment", codes such as -99, and gibberish."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable
from functools import cache, lru_cache
from itertools import pairwise
from string import ascii_lowercase

import numpy as np
import pandas as pd
import regex
import stopwordsiso

# Compared without case, spaces or punctuation, so "-" stands for any text of punctuation alone.
NON_ANSWERS = (
    *("-", "n/a", "none", "nil", "null", "nan", "no", "nope", "nothing", "nothing else", "nothing to add"),
    *("no comment", "no comments", "no answer", "no opinion", "no idea", "not applicable", "not sure"),
    *("don't know", "i don't know", "idk", "dk", "no thanks", "[deleted]", "[removed]"),
    "[No abstract available]",
    *("k.A.", "keine Angabe", "kein Kommentar", "nichts", "weiß nicht", "rien", "RAS", "sans commentaire"),
    *("je ne sais pas", "nada", "ninguno", "sin comentarios", "no sé", "niente", "nessun commento", "n.v.t."),
    *("sem comentários", "нет", "无", "没有", "なし", "特になし", "없음"),
)
_LONGEST = 200
_TRIMMED_AT_ONCE = 50_000  # texts; trimming copies them
_IGNORED = regex.compile(r"[\s\p{P}\p{Cf}]+")
_BLANK = regex.compile(r"[\s\p{Cf}]*")

_KEY_ROWS = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
_RESTING_KEYS = _KEY_ROWS[1]
_KEYS = {
    letter: complex(column + row / 3, row)
    for row, letters in enumerate(_KEY_ROWS)
    for column, letter in enumerate(letters)
}
_LETTERS = re.compile("[a-z]+")
_HELD_OR_SWEPT = re.compile(r"x{2,}|([a-z])\1{3,}|(qwer|azerty|asdf|sdfg|dfgh|fghj|ghjk|hjkl|zxcv)[a-z]*")
_CONSONANTS = "[b-df-hj-np-tv-xz]{6}"
_STRETCHED = re.compile(r"([a-z])\1{2,}")
_LONGEST_ACRONYM = 4
# Log odds. Real words such as "sloppy" reach 8, and most are far below 0.
_SURELY_MASHED = 9.0
_LIKELY_WRITTEN = -2.0


def text_status(
    texts: pd.Series, non_answers: Iterable[str], says_nothing: Callable[[str], bool] | None = None
) -> np.ndarray:
    """For each text, "ok", "blank" or "non-answer". `says_nothing` is asked about the other short texts."""
    known = set(map(_bare, non_answers))

    def judge(text: str) -> str:
        if _BLANK.fullmatch(text):
            return "blank"
        if _bare(text) in known or (says_nothing and says_nothing(text)):
            return "non-answer"
        return "ok"

    status = np.array(["ok"], dtype=object).repeat(len(texts))  # `np.full` would make a string for each
    longest = min(_LONGEST, 2 * max(map(len, known), default=0) + 10)
    for first in range(0, len(texts), _TRIMMED_AT_ONCE):
        trimmed = texts.iloc[first : first + _TRIMMED_AT_ONCE].str.strip()
        lengths = trimmed.str.len()
        may_be_mashed = (lengths <= _LONGEST) & trimmed.str.contains(_CONSONANTS)
        short = np.flatnonzero((lengths <= longest) | may_be_mashed)
        codes, distinct = pd.factorize(trimmed.iloc[short])
        status[first + short] = np.array([judge(text) for text in distinct.tolist()], dtype=object)[codes]
    return status


def _bare(text: str) -> str:
    return _IGNORED.sub("", text.casefold())


def is_gibberish(text: str) -> bool:
    """Keys struck to get past a required question, such as "sdfsdf". One likely word makes it an answer."""
    if not text.isascii():
        return False
    is_mashed = False
    for word in _LETTERS.findall(text.lower()):
        odds = _odds_of_mashing(word)
        if odds < _LIKELY_WRITTEN:
            return False
        is_mashed |= odds >= _SURELY_MASHED
    return is_mashed


@lru_cache(maxsize=50_000)
def _odds_of_mashing(word: str) -> float:
    if _HELD_OR_SWEPT.fullmatch(word):
        return math.inf
    word = _STRETCHED.sub(r"\1", word)  # "slowwww"
    odds = sum(map(_odds_of_pairs().__getitem__, pairwise(word)))
    return odds if len(word) > _LONGEST_ACRONYM else min(odds, 0)


@cache
def _odds_of_pairs() -> dict[tuple[str, str], float]:
    """For each pair of letters, the log odds that a careless hand typed it and not a writer.

    The hand strikes a key next to the last, or one on which the fingers rest. The writer's habits are those
    of the stop words of every language that uses these letters.
    """
    words = (word for word in stopwordsiso.stopwords(stopwordsiso.langs()) if re.search("[aeiou]", word))
    written = Counter(pair for word in words for pair in pairwise(word))
    odds = {}
    for first in ascii_lowercase:
        near = [letter for letter in ascii_lowercase if abs(_KEYS[letter] - _KEYS[first]) < 1.5]
        total = sum(written[first, second] + 1 for second in ascii_lowercase)
        for second in ascii_lowercase:
            by_hand = 0.45 * (second in near) / len(near)
            by_hand += 0.4 * (second in _RESTING_KEYS) / len(_RESTING_KEYS)
            by_hand += 0.15 / len(ascii_lowercase)
            odds[first, second] = math.log(by_hand * total / (written[first, second] + 1))
    return odds
