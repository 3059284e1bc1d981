"""The words that a model knows, which of them are topic terms, and documents as their ids."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from ntma.text.tokens import Ragged, TokenVectors, WordIds, as_word_ids

NONE = -1  # the id of a token that is not counted


@dataclass(frozen=True)
class Encoded(Ragged):
    words: np.ndarray  # ids from `n_words` on index `new_words`
    terms: np.ndarray  # both tokens of a phrase hold its id
    counted: np.ndarray  # the token is a term, and not the second of a phrase
    content: np.ndarray  # no stop word, number or sign
    in_markup: np.ndarray
    n_words: int
    n_terms: int
    new_words: list[str]
    states: TokenVectors | None = None  # from a pretrained encoder

    def __len__(self) -> int:
        return self.n_texts

    def count_frequent(self, least: int) -> int:
        """How many known words are used at least this often."""
        return int(np.count_nonzero(count_uses(self.words, self.n_words)[: self.n_words] >= least))

    @cached_property
    def term_counts(self) -> sparse.csr_matrix:
        return count_ids(np.where(self.counted, self.terms, NONE), self.offsets, self.n_terms)


@dataclass(frozen=True)
class Vocabulary:
    words: list[str]  # commonest first
    terms: list[str]
    word_terms: np.ndarray  # each word's term, or NONE
    content: np.ndarray  # by word: no stop word, number or sign
    phrases: np.ndarray  # sorted pair keys
    phrase_terms: np.ndarray
    tokeniser_version: int = 1

    @cached_property
    def _word_ids(self) -> dict[str, int]:
        return {word: number for number, word in enumerate(self.words)}

    def encode(self, texts: Iterable[str | None] | WordIds) -> Encoded:
        tokens = as_word_ids(texts, self.tokeniser_version)
        known = self._word_ids
        ids = tokens.by_word(lambda word: known.get(word, NONE), np.int32)
        new = np.flatnonzero(ids == NONE)
        ids[new] = len(self.words) + np.arange(len(new))
        word_terms = np.pad(self.word_terms, (0, len(new)), constant_values=NONE)
        parts = [self._find_terms(ids[block.ids], block, word_terms) for block in tokens.blocks()]
        words, terms, counted = map(np.concatenate, zip(*parts, strict=True))
        new_words = [tokens.words[word] for word in new.tolist()]
        content = np.pad(self.content, (0, len(new)))[words]
        return Encoded(
            tokens.offsets,
            words,
            terms,
            counted,
            content,
            tokens.in_markup,
            len(self.words),
            len(self.terms),
            new_words,
        )

    def _find_terms(
        self, words: np.ndarray, tokens: WordIds, word_terms: np.ndarray
    ) -> tuple[np.ndarray, ...]:
        terms = np.where(tokens.in_markup, NONE, word_terms[words])
        counted = terms != NONE
        if len(self.phrases):
            phrases = look_up(self.phrases, pair_keys(words, tokens.phrase_breaks))
            seconds = np.flatnonzero(phrases != NONE)
            # Of overlapping phrases the leftmost wins, then the next that is clear of it.
            run_starts = np.maximum.accumulate(np.where(np.diff(seconds, prepend=-2) > 1, seconds, 0))
            seconds = seconds[(seconds - run_starts) % 2 == 0]
            terms[seconds] = terms[seconds - 1] = self.phrase_terms[phrases[seconds]]
            counted[seconds] = False
            counted[seconds - 1] = terms[seconds] != NONE
        return words, terms, counted


def count_uses(ids: np.ndarray, n_ids: int) -> np.ndarray:
    """As `np.bincount`, which would first copy all the ids to 64 bits."""
    uses = np.zeros(max(n_ids, ids.max(initial=0) + 1), dtype=np.int64)
    np.add.at(uses, ids, 1)
    return uses


def count_ids(ids: np.ndarray, offsets: np.ndarray, n_ids: int) -> sparse.csr_matrix:
    """How often each document uses each id."""
    parts = ((ids != NONE).astype(np.float32), ids.clip(min=0), offsets.copy())
    counts = sparse.csr_matrix(parts, shape=(len(offsets) - 1, max(n_ids, 1)))
    counts.eliminate_zeros()
    counts.sum_duplicates()
    return counts if n_ids else counts[:, :0]


def pair_keys(words: np.ndarray, breaks: np.ndarray) -> np.ndarray:
    """One number for each token with the one before it; NONE at `breaks`, which must cover first tokens."""
    keys = np.zeros(len(words), dtype=np.int64)
    keys[1:] = words[:-1]
    keys <<= 32
    keys |= words
    keys[breaks] = NONE
    return keys


def split_keys(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return keys >> 32, keys & 0xFFFFFFFF


def look_up(table: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Each key's place in a sorted table, or NONE."""
    if len(keys) > len(table) / 4:  # hashing the table pays only for many keys
        return pc.index_in(pa.array(keys), pa.array(table)).fill_null(NONE).to_numpy()
    places = np.searchsorted(table, keys).clip(max=len(table) - 1)
    return np.where(table[places] == keys, places, NONE).astype(np.int32)
