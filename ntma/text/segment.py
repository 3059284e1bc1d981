"""Find words in any script, as character spans, with array operations over the code points."""

import re
from dataclasses import dataclass
from functools import cache

import numpy as np
import regex
from icu4py.breakers import WordBreaker

# Kinds of character. Those from LETTER on form tokens; a change of kind ends one.
SPACE, STOP, LETTER, UNSPACED, SIGN, EMOJI, MARK = range(7)
_KINDS = regex.compile(
    r"(?P<MARK>[\p{M}\p{Emoji_Modifier}\u200c\u200d\u00ad\U000e0020-\U000e007f])"
    r"|(?P<UNSPACED>(?=\p{L})[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{Line_Break=SA}])"
    r"|(?P<LETTER>[\p{L}\p{N}])"
    r"|(?P<SIGN>[?!%？！؟\p{Sc}\p{Regional_Indicator}])"
    r"|(?P<EMOJI>\p{Extended_Pictographic})"
    r"|(?P<SPACE>[\s\-\u2010\u2011])"
)
_KIND_NUMBERS = {"MARK": MARK, "UNSPACED": UNSPACED, "LETTER": LETTER, "SIGN": SIGN, "EMOJI": EMOJI}
_JOINER = 0x200D
# English contractions go on with these consonants; French and Italian elisions go on with a vowel.
_AFTER_INNER_APOSTROPHE = [ord(letter) for letter in "strvldmSTRVLDMяюєї"]

# Each pattern opens with a literal, which `re` finds at memory speed. NUL separates documents.
_MARKUP = (
    re.compile(r"</?[a-zA-Z][\w:-]{0,30}(?:\s+[\w:-]{1,30}=[^<>\0]{0,2000})?\s{0,9}/?>"),
    re.compile(r"&(?:[a-z]{2,6}|#\d{2,6}|#x[\da-fA-F]{2,5});"),
)
_ADDRESS_TAILS = (
    re.compile(r"://[!#-;=?-~]+"),
    re.compile(r"www\.[!#-;=?-~]+"),
    re.compile(r"@[\w-]{1,63}(?:\.[\w-]+)+", re.ASCII),
)
_ADDRESS_HEAD = regex.compile(r"(?r)[\p{Latin}\d._+-]{0,64}")


@dataclass(frozen=True)
class Spans:
    starts: np.ndarray
    ends: np.ndarray
    in_address: np.ndarray  # part of a URL or an e-mail address
    after_stop: np.ndarray  # punctuation stands between this token and the one before
    characters: np.ndarray  # the code points of all the tokens, end to end


def find_spans(text: str) -> Spans:
    codes = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), dtype=np.uint32)
    kinds = _classify(codes)
    for pattern in _MARKUP:
        for match in pattern.finditer(text):
            kinds[match.start() : match.end()] = STOP

    cuts = np.ones(len(codes) + 1, dtype=bool)  # cuts[i]: nothing runs from character i - 1 into i
    cuts[1:-1] = kinds[1:] != kinds[:-1]
    _cut_emoji(codes, kinds, cuts)
    _cut_unspaced(codes, kinds, cuts)

    edges = np.flatnonzero(cuts)
    run_kinds = kinds[edges[:-1]]
    runs = np.flatnonzero(run_kinds >= LETTER)
    starts = edges[runs]
    return Spans(
        starts=starts,
        ends=edges[runs + 1],
        in_address=_address_mask(text)[starts],
        after_stop=np.diff(np.cumsum(run_kinds == STOP, dtype=np.int32)[runs], prepend=-1) > 0,
        characters=codes[kinds >= LETTER],
    )


@cache
def _kind(code: int) -> int:
    match = _KINDS.match(chr(code))
    return _KIND_NUMBERS.get(match.lastgroup or "", SPACE) if match else STOP


def _classify(codes: np.ndarray) -> np.ndarray:
    present = [*range(128), *np.unique(codes[codes > 127]).tolist()]
    table = np.zeros(present[-1] + 1, dtype=np.uint8)
    table[present] = [_kind(code) for code in present]
    kinds = table.take(codes)

    marks = np.flatnonzero(kinds == MARK)  # a mark belongs to the character that it follows
    bases = np.maximum.accumulate(np.where(np.diff(marks, prepend=-2) > 1, marks - 1, -1))
    kinds[marks] = np.where(bases >= 0, kinds[bases], SPACE)

    inner = np.flatnonzero((codes[1:-1] == ord("'")) | (codes[1:-1] == ord("’"))) + 1
    kinds[inner[(kinds[inner - 1] == LETTER) & np.isin(codes[inner + 1], _AFTER_INNER_APOSTROPHE)]] = LETTER
    return kinds


def _cut_emoji(codes: np.ndarray, kinds: np.ndarray, cuts: np.ndarray) -> None:
    places = np.flatnonzero(kinds == EMOJI)
    pictures = places[np.array([_kind(code) == EMOJI for code in codes[places].tolist()], dtype=bool)]
    cuts[pictures[codes[pictures - 1] != _JOINER]] = True


def _cut_unspaced(codes: np.ndarray, kinds: np.ndarray, cuts: np.ndarray) -> None:
    """Let ICU's dictionaries split the scripts that are written without spaces."""
    unspaced = kinds == UNSPACED
    if not unspaced.any():
        return
    places = np.flatnonzero(unspaced | np.roll(unspaced, 1))  # each run, and one character to end it
    runs = np.where(unspaced[places], codes[places], ord("\n")).astype("<u4").tobytes().decode("utf-32-le")
    lengths = np.fromiter(map(len, WordBreaker(runs, "und")), dtype=np.int64)
    starts = places[np.cumsum(lengths) - lengths]
    cuts[starts[unspaced[starts]]] = True


def _address_mask(text: str) -> np.ndarray:
    mask = np.zeros(len(text), dtype=bool)
    for pattern in _ADDRESS_TAILS:
        for tail in pattern.finditer(text):
            head = _ADDRESS_HEAD.match(text, 0, tail.start())
            mask[head.start() if head else tail.start() : tail.end()] = True
    return mask
