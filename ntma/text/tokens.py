"""Words in any script, with their offsets. A whole corpus is one array of word ids, made once for every use.

A model keeps the version of the rules that it was trained with. Version 2 added compounds, escapes, the
markup of `markup.py` and the masking of contacts.
"""

import re
import unicodedata
import zlib
from codecs import utf_32_le_decode
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import cache, cached_property
from itertools import filterfalse, pairwise
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import regex
from icu4py.breakers import WordBreaker

from ntma.errors import InputError
from ntma.text.contacts import NUMBER_MASK, find_contacts
from ntma.text.markup import blank_markup, unescape

TOKENISER_VERSION = 2
LONGEST_WORD = 48  # longer tokens are told apart by their first characters
# No model may hold a contact. Yet who wrote can predict well, so each piece of an e-mail address becomes one
# of this many stand-ins, far too few to tell what it was. The pieces of numbers all become the last one.
_STAND_INS = 4_096
STAND_IN = "[contact "
_BLOCK_CHARACTERS = 1_000_000  # keeps the working arrays in cache
_BLOCK_TOKENS = 2_000_000  # bounds the working arrays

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
_IS_COMPOUND_SIGN = np.array([chr(code) in "-_&+#" for code in range(128)])
_SHORT_PART = 3  # letters. Longer parts, as of "self-service", are words in their own right
_UNSPACED_PAIR = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Line_Break=SA}]{2}")
_LIST_SEPARATORS = re.compile(r"[,;|\t\r\n，；、､،؛]")

# Each pattern opens with a literal, which `re` finds at memory speed. NUL separates documents.
_HTML = (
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
class TokenVectors:
    """Rows of a large table, one for each token. A part of the corpus takes its ids and shares the table."""

    ids: np.ndarray

    def at(self, places: np.ndarray | slice) -> Any:
        """These tokens' vectors, as a tensor on the table's device."""
        raise NotImplementedError

    def sums(self, offsets: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        """Of each run of tokens from one offset to the next, in float32."""
        raise NotImplementedError


@dataclass(frozen=True)
class Ragged:
    """Document `i` runs from `offsets[i]` to `offsets[i + 1]` in each array field of a subclass."""

    offsets: np.ndarray

    @property
    def n_texts(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    @property
    def rows(self) -> np.ndarray:
        """The document of each token."""
        return np.repeat(np.arange(self.n_texts, dtype=np.int32), self.lengths)

    @property
    def firsts(self) -> np.ndarray:
        """The place of each document's first token."""
        return self.offsets[:-1][self.lengths > 0]

    def total(self, values: np.ndarray) -> np.ndarray:
        """Sum a count of each token by document."""
        totals = np.zeros(self.n_texts, dtype=np.int64)
        totals[self.lengths > 0] = np.add.reduceat(values, self.firsts, dtype=np.int32)
        return totals

    def take(self, rows: np.ndarray | list[int]) -> Self:
        """The documents picked by an index or a mask."""
        rows = np.asarray(rows)
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows.astype(np.int64)
        lengths = self.offsets[rows + 1] - self.offsets[rows]
        offsets = np.concatenate([[0], np.cumsum(lengths)])
        columns = self._columns()
        taken = {name: np.empty(offsets[-1], old.dtype) for name, old in columns.items()}
        for first, last in block_bounds(lengths, _BLOCK_TOKENS):
            places = np.repeat(self.offsets[rows[first:last]] - offsets[first:last], lengths[first:last])
            places += np.arange(offsets[first], offsets[last])
            for name, column in columns.items():
                taken[name][offsets[first] : offsets[last]] = column[places]
        return self._with_columns(offsets, taken)

    def blocks(self, size: int = _BLOCK_TOKENS) -> Iterator[Self]:
        """Runs of whole documents of about `size` tokens, as views."""
        for first, last in block_bounds(self.lengths, size):
            offsets = self.offsets[first : last + 1]
            views = {name: column[offsets[0] : offsets[-1]] for name, column in self._columns().items()}
            yield self._with_columns(offsets - offsets[0], views)

    def _columns(self) -> dict[str, np.ndarray]:
        values = {field.name: getattr(self, field.name) for field in fields(self)[1:]}
        values |= {name: value.ids for name, value in values.items() if isinstance(value, TokenVectors)}
        return {name: value for name, value in values.items() if isinstance(value, np.ndarray)}

    def _with_columns(self, offsets: np.ndarray, columns: dict[str, np.ndarray]) -> Self:
        values: dict[str, Any] = {
            name: replace(old, ids=new) if isinstance(old := getattr(self, name), TokenVectors) else new
            for name, new in columns.items()
        }
        return replace(self, offsets=offsets, **values)


def block_bounds(sizes: np.ndarray, block_size: int) -> Iterator[tuple[int, int]]:
    blocks = (np.cumsum(sizes) - sizes) // block_size
    return pairwise([0, *(np.flatnonzero(np.diff(blocks)) + 1).tolist(), len(sizes)])


@dataclass(frozen=True)
class WordIds(Ragged):
    """All that counting needs of a corpus, in under half the memory of its `Tokens`."""

    words: list[str]  # the distinct normal forms, which `ids` index
    ids: np.ndarray
    in_markup: np.ndarray  # no part of the writer's prose: the predictor reads it, but no topic holds it
    after_stop: np.ndarray  # punctuation or the document's start comes before it
    version: int

    def __len__(self) -> int:
        return self.n_texts

    @property
    def phrase_breaks(self) -> np.ndarray:
        """The token cannot make a phrase with the one before it."""
        breaks = self.after_stop | self.in_markup
        return breaks if self.version == 1 else breaks | np.roll(self.in_markup, 1)

    def by_word(self, value_of: Callable[[str], int], dtype: type = bool) -> np.ndarray:
        """A table for `ids` to index. Only words in use are asked: a block keeps its whole corpus's list."""
        used = np.zeros(len(self.words), dtype=bool)
        table: np.ndarray = np.zeros(len(self.words), dtype)
        used[self.ids] = True
        table[used] = [value_of(self.words[word]) for word in np.flatnonzero(used).tolist()]
        return table

    @cached_property
    def word_hashes(self) -> np.ndarray:
        return pd.util.hash_array(np.array(self.words, dtype=object), categorize=False)

    @cached_property
    def digests(self) -> np.ndarray:
        """A hash of each document's words, blind to case, spacing and the other documents."""
        digests = []
        for block in self.blocks():
            places = np.arange(len(block.ids)) - np.repeat(block.offsets[:-1], block.lengths)
            mixed = pd.util.hash_array(self.word_hashes[block.ids] + places.astype(np.uint64))
            totals = np.concatenate([np.zeros(1, np.uint64), np.cumsum(mixed)])
            digests.append(np.diff(totals[block.offsets]))
        return np.concatenate(digests)


@dataclass(frozen=True)
class Tokens(WordIds):
    starts: np.ndarray  # character offsets in the token's own document
    ends: np.ndarray

    def word_ids(self) -> WordIds:
        return WordIds(*(getattr(self, field.name) for field in fields(WordIds)))


def normalise(word: str) -> str:
    """One spelling for any case, and for composed, decomposed and full-width forms."""
    if not word.isascii():
        word = unicodedata.normalize("NFKC", word).replace("’", "'").replace("İ", "i")
        word = word.replace("\u00ad", "").replace("\ufe0f", "")
    return word.lower().removesuffix("'s")[:LONGEST_WORD]


def tokenize(
    texts: Iterable[str | None],
    version: int = TOKENISER_VERSION,
    report: Callable[[float], object] | None = None,
) -> Tokens:
    """The tokens that a model reads. `report` gets the fraction done."""
    return _tokenize(as_strings(texts), version, for_model=True, report=report)


def as_word_ids(texts: Iterable[str | None] | WordIds, version: int) -> WordIds:
    if not isinstance(texts, WordIds):
        return tokenize(texts, version)
    if texts.version != version:
        raise InputError("These tokens were cut by other rules than the model's. Pass the texts themselves.")
    return texts


def find_words(texts: Iterable[str | None]) -> Tokens:
    """The words as written, which is quicker: contacts stay, and markup is not looked for."""
    return _tokenize(as_strings(texts), TOKENISER_VERSION, for_model=False)


def word_lists(texts: Iterable[str]) -> list[list[str]]:
    """The words of each of a few texts."""
    tokens = find_words(texts)
    return [[tokens.words[word] for word in tokens.ids[start:end]] for start, end in pairwise(tokens.offsets)]


def spell(words: Sequence[str]) -> str:
    """Words as one term."""
    return ("" if len(words) > 1 and _UNSPACED_PAIR.match(words[0][-1] + words[1][0]) else " ").join(words)


def split_words(typed: str | Iterable[str] | None) -> list[str]:
    """The entries of a typed list, parted by commas, semicolons or lines. Spaces make a phrase."""
    if typed is None:
        return []
    lines = [typed] if isinstance(typed, str) else as_strings(typed)
    entries = (entry.strip().strip('"“”') for line in lines for entry in _LIST_SEPARATORS.split(line))
    return list(dict.fromkeys(filter(None, entries)))


def as_strings(texts: Iterable[object]) -> list[str]:
    if isinstance(texts, str | bytes):
        raise InputError("Expected a list of texts, not one string. Wrap a single text in a list: [text].")
    if getattr(texts, "ndim", 1) != 1:
        table = np.asarray(texts, dtype=object)
        if table.ndim != 2 or table.shape[1] != 1:
            raise InputError(
                f"Expected one column of texts, not a table of shape {table.shape}. Pick a column."
            )
        texts = table[:, 0]
    return [text if isinstance(text, str) else _as_string(text) for text in texts]


def _as_string(text: object) -> str:
    if isinstance(text, bytes):
        raise InputError("The texts are bytes. Decode them, or open the file with ntma.read_corpus.")
    return "" if pd.isna(text) is True else str(text)


def _tokenize(
    documents: list[str], version: int, *, for_model: bool, report: Callable[[float], object] | None = None
) -> Tokens:
    sizes = np.fromiter(map(len, documents), dtype=np.int64, count=len(documents)) + 1
    counts = []
    ids_by_form = dict[bytes, int]()
    numbers = dict[str, int]()
    contacts = [np.zeros((2, 0), np.int64)]  # their places, and whether each is of a number
    # These grow in place. Joined at the end, the blocks' arrays would take twice the memory.
    columns = [(bytearray(), dtype) for dtype in (np.int32, np.int32, np.int32, bool, bool)]
    n_tokens = 0
    for first, last in block_bounds(sizes, _BLOCK_CHARACTERS):
        block = documents[first:last] if version == 1 else [*map(unescape, documents[first:last])]
        text = "\0".join(block)
        starts, ends, after_stop, written = _find_spans(text, version)
        in_markup = np.zeros(len(starts), dtype=bool)
        if version == 1:
            in_markup = _address_mask(text)[starts]
        elif for_model:
            in_contact, in_number = _touch_contacts(text, starts, ends)
            in_markup = in_contact | (_code_points("\0".join(map(blank_markup, block)))[starts] == ord(" "))
            contacts.append(np.stack([n_tokens + np.flatnonzero(in_contact), in_number[in_contact]]))
        origins = np.concatenate([[0], np.cumsum(sizes[first:last])])
        counts.append(np.diff(np.searchsorted(starts, origins)))
        origin = np.repeat(origins[:-1], counts[-1])
        found = _number(written, ids_by_form, numbers), starts - origin, ends - origin, in_markup, after_stop
        for (column, dtype), values in zip(columns, found, strict=True):
            column.extend(values.astype(dtype, copy=False).data)
        n_tokens += len(starts)
        if report:
            report(last / max(len(documents), 1))

    ids, starts, ends, in_markup, after_stop = (np.frombuffer(column, dtype) for column, dtype in columns)
    words = list(numbers)
    (places, in_number) = np.hstack(contacts)
    pieces, members = np.unique(np.where(in_number, -1, ids[places]), return_inverse=True)
    codes = [_STAND_INS if piece < 0 else zlib.crc32(words[piece].encode()) % _STAND_INS for piece in pieces]
    stand_ins = [numbers.setdefault(f"{STAND_IN}{code}]", len(numbers)) for code in codes]
    ids[places] = np.array(stand_ins, dtype=np.int32)[members]
    offsets = np.concatenate([[0], np.cumsum(np.concatenate(counts))])
    return Tokens(offsets, list(numbers), ids, in_markup, after_stop, version, starts, ends)


def _number(written: pa.Array, ids_by_form: dict[bytes, int], numbers: dict[str, int]) -> np.ndarray:
    """Each token's id, with new words added to `numbers`. Python touches distinct forms, and never tokens."""
    coded = written.dictionary_encode()
    forms = coded.dictionary.to_numpy(zero_copy_only=False).tolist()
    for form in filterfalse(ids_by_form.__contains__, forms):
        ids_by_form[form] = numbers.setdefault(normalise(utf_32_le_decode(form)[0]), len(numbers))
    return np.fromiter(map(ids_by_form.__getitem__, forms), np.int32, len(forms))[coded.indices.to_numpy()]


def _find_spans(text: str, version: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, pa.Array]:
    """Each token's start and end, whether punctuation comes before it, and its characters."""
    codes = _code_points(text)
    kinds = _classify(codes)
    for pattern in _HTML:
        for match in pattern.finditer(text):
            kinds[match.start() : match.end()] = STOP
    if version > 1:
        _join_compounds(codes, kinds)

    cuts = np.ones(len(codes) + 1, dtype=bool)  # cuts[i]: nothing runs from character i - 1 into i
    cuts[1:-1] = kinds[1:] != kinds[:-1]
    _cut_emoji(codes, kinds, cuts)
    _cut_unspaced(codes, kinds, cuts)

    edges = np.flatnonzero(cuts)
    run_kinds = kinds[edges[:-1]]
    runs = np.flatnonzero(run_kinds >= LETTER)
    starts = edges[runs]
    ends = edges[runs + 1]
    after_stop = np.diff(np.cumsum(run_kinds == STOP, dtype=np.int32)[runs], prepend=-1) > 0
    bounds = np.concatenate([[0], np.cumsum(ends - starts)]) * codes.itemsize
    buffers = [None, pa.py_buffer(bounds), pa.py_buffer(codes[kinds >= LETTER])]
    return starts, ends, after_stop, pa.Array.from_buffers(pa.large_binary(), len(starts), buffers)


def _code_points(text: str) -> np.ndarray:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), dtype=np.uint32)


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


def _join_compounds(codes: np.ndarray, kinds: np.ndarray) -> None:
    """Keep whole what means nothing in pieces: e-mail, A&E, credit_card, C++ and C#."""
    signs = np.flatnonzero(_IS_COMPOUND_SIGN.take(codes, mode="clip"))
    letters = np.pad(kinds == LETTER, _SHORT_PART + 1)
    padded = np.pad(codes, _SHORT_PART + 1)
    places = signs + _SHORT_PART + 1
    steps = np.arange(1, _SHORT_PART + 2)[:, None]
    before = letters[places - steps]
    after = letters[places + steps]
    previous = padded[places - 1]
    sign = codes[signs]
    following = padded[places + 1]
    inner = before[0] & after[0] & (np.maximum(previous, following) > ord("9"))  # not 1933-1945
    has_short_part = ~before.all(axis=0) | ~after.all(axis=0)
    joins = inner & ((sign == ord("_")) | (np.isin(sign, (ord("-"), ord("&"))) & has_short_part))
    after_letter = before[0] & (previous > ord("9"))
    sharp = after_letter & (sign == ord("#")) & ~before[1] & ~after[0]
    plus_plus = after_letter & (sign == ord("+")) & (following == ord("+"))
    kinds[signs[joins | sharp | plus_plus]] = kinds[signs[plus_plus] + 1] = LETTER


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


def _touch_contacts(text: str, starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Whether each token overlaps a contact, and whether that is a number."""
    found = [(start, end, mask == NUMBER_MASK) for start, end, mask in find_contacts(text)]
    contacts = np.array([*found, (len(text), len(text) + 1, False)])
    following = np.searchsorted(contacts[:, 1], starts, side="right")
    touches = contacts[:, 0][following] < ends
    return touches, touches & (contacts[:, 2] == 1)[following]


def _address_mask(text: str) -> np.ndarray:
    """All that version 1 took for markup: URLs and e-mail addresses."""
    mask = np.zeros(len(text), dtype=bool)
    for pattern in _ADDRESS_TAILS:
        for tail in pattern.finditer(text):
            head = _ADDRESS_HEAD.match(text, 0, tail.start())
            mask[head.start() if head else tail.start() : tail.end()] = True
    return mask
