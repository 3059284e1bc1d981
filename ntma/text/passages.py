"""Cutting texts into passages: clauses, each short enough to be about one thing."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np
import regex
from icu4py.breakers import SentenceBreaker

from ntma.text.tokens import Ragged, Tokens, block_bounds

LEAST_WORDS = 2  # a lone word joins its neighbour
_MOST_TOKENS = 60  # a longer clause is cut into equal parts
_SHORT_TEXT = 28  # words. An encoder reads up to this many at once, and a longer text a sentence at a time
_BLOCK_CHARACTERS = 1_000_000
_PARAGRAPH = "\u2029"

_WRAPPED_LINE = regex.compile(r"[\r\n](?=\n?\p{Ll})|\p{Cs}")
_SENTENCE_END = regex.compile(r"[|•]|[.!?](?<=\p{Ll}{2}.)(?=\p{Lu}\p{Ll})")  # those that ICU leaves
_CLAUSE_END = regex.compile(r"[,;:.](?![\w/])|[，；：、،؛…]|[-–—](?<=\s.)\s")
# A clause starts at these. Those that are other words in another language, such as "en" and "ma", stay out.
_CONJUNCTIONS = frozenset(
    {"and", "but", "however", "although", "whereas", "und", "aber", "jedoch", "et", "mais", "cependant"}
    | {"y", "pero", "aunque", "però", "mas", "porém", "maar", "echter", "och", "og", "ale", "и", "но"}
    | {"ve", "ama", "ancak", "但是", "但", "不过", "而且", "しかし", "그리고", "하지만", "ولكن", "लेकिन", "और"}
)


@dataclass(frozen=True)
class Passages(Ragged):
    """The passages of each document, in order. Every token is in exactly one."""

    starts: np.ndarray  # character offsets in the passage's own document, without markup at either end
    ends: np.ndarray
    sizes: np.ndarray  # in tokens
    opens: np.ndarray  # a stretch that an encoder reads at once starts here

    @property
    def stretch_offsets(self) -> np.ndarray:
        """Where each stretch starts among the passages, and where the last one ends."""
        return np.append(np.flatnonzero(self.opens), len(self.opens))

    @property
    def token_offsets(self) -> np.ndarray:
        return np.concatenate([[0], np.cumsum(self.sizes, dtype=np.int64)])

    @classmethod
    def joined(cls, parts: Sequence["Passages"]) -> "Passages":
        offsets = np.cumsum(np.concatenate([[0], *(part.lengths for part in parts)]))
        columns = (np.concatenate([getattr(part, each.name) for part in parts]) for each in fields(cls)[1:])
        return cls(offsets, *columns)


def cut_passages(texts: Sequence[str], tokens: Tokens) -> Passages:
    """`tokens` are those of `texts`. A text is cut the same way whatever other texts come with it."""
    sizes = np.fromiter(map(len, texts), dtype=np.int64, count=len(texts)) + 1
    is_word = tokens.by_word(lambda word: word[:1].isalnum())
    is_conjunction = tokens.by_word(_CONJUNCTIONS.__contains__)
    blocks = []
    for first, last in block_bounds(sizes, _BLOCK_CHARACTERS):
        block = tokens.take(np.arange(first, last))
        origins = np.cumsum(sizes[first:last]) - sizes[first:last]
        places = origins[block.rows] + block.starts
        sentences, clauses = _punctuated(_PARAGRAPH.join(texts[first:last]), places)
        words = is_word[block.ids] & ~block.in_markup
        blocks.append(_cut(block, words, sentences, clauses | is_conjunction[block.ids]))
    counts, *columns = map(np.concatenate, zip(*blocks, strict=True))
    return Passages(np.concatenate([[0], np.cumsum(counts)]), *columns)


def _punctuated(text: str, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which of the tokens at these places follow the end of a sentence, and which the end of a clause."""

    def following(ends: Sequence[int]) -> np.ndarray:
        marks = np.zeros(len(places) + 1, dtype=bool)
        marks[np.searchsorted(places, ends)] = True
        return marks[:-1]

    def ends_of(pattern: regex.Pattern[str]) -> list[int]:
        return [match.end() for match in pattern.finditer(text, concurrent=False)]

    # `regex` would let go of the interpreter at every match, and on many cores queue to get it back.
    text = _WRAPPED_LINE.sub(" ", text, concurrent=False)
    ends = np.cumsum([len(sentence) for sentence in SentenceBreaker(text, "und")], dtype=np.int64)
    sentences = following([*ends.tolist(), *ends_of(_SENTENCE_END)])
    clauses = following(ends_of(_CLAUSE_END))
    return sentences, clauses


def _cut(
    tokens: Tokens, words: np.ndarray, sentences: np.ndarray, clauses: np.ndarray
) -> tuple[np.ndarray, ...]:
    """Each document's number of passages, then the fields of `Passages`. The masks are over the tokens."""
    documents = np.zeros(len(words), dtype=bool)
    documents[tokens.firsts] = True
    sentences = _kept_cuts(sentences, documents, words, 1)
    cuts = _kept_cuts(clauses, sentences, words, LEAST_WORDS)
    forced = _forced_cuts(cuts)
    firsts = np.flatnonzero(cuts | forced)

    is_long = np.repeat(tokens.lengths > _SHORT_TEXT * 3, tokens.lengths)
    is_long |= np.repeat(tokens.total(words) > _SHORT_TEXT, tokens.lengths)
    starts = np.minimum.reduceat(np.where(tokens.in_markup, np.iinfo(np.int32).max, tokens.starts), firsts)
    ends = np.maximum.reduceat(np.where(tokens.in_markup, 0, tokens.ends), firsts)
    return (
        np.diff(np.searchsorted(firsts, tokens.offsets)),
        np.where(ends > 0, starts, tokens.starts[firsts]),
        np.maximum(ends, tokens.ends[firsts]),
        np.diff(firsts, append=len(words)).astype(np.int32),
        (documents | (is_long & (sentences | forced)))[firsts],
    )


def _kept_cuts(proposed: np.ndarray, fixed: np.ndarray, words: np.ndarray, least: int) -> np.ndarray:
    """The fixed cuts, and the proposed ones that leave no piece with fewer than `least` words."""
    firsts = np.flatnonzero(proposed | fixed)
    sizes = np.add.reduceat(words, firsts, dtype=np.int64)
    before = np.cumsum(sizes) - sizes
    since_fixed = before - np.maximum.accumulate(np.where(fixed[firsts], before, 0))
    kept = fixed.copy()
    kept[firsts[(sizes >= least) & (since_fixed >= least)]] = True
    return kept


def _forced_cuts(cuts: np.ndarray) -> np.ndarray:
    firsts = np.flatnonzero(cuts)
    sizes = np.diff(firsts, append=len(cuts))
    ranks = np.arange(len(cuts)) - np.repeat(firsts, sizes)
    n_parts = -(-sizes // _MOST_TOKENS)
    parts = ranks * np.repeat(n_parts, sizes) // np.repeat(sizes, sizes)
    return np.diff(parts, prepend=0) > 0
