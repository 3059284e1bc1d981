"""The words that a model knows, and which of them, alone or as phrases, are topic terms."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ntma.text.encoded import NONE, Encoded, look_up, pair_keys
from ntma.text.tokens import Tokens


@dataclass(frozen=True)
class Vocabulary:
    words: list[str]  # commonest first
    terms: list[str]
    word_terms: np.ndarray  # each word's term, or NONE
    content: np.ndarray  # by word: no stop word, number or sign
    phrases: np.ndarray  # sorted pair keys
    phrase_terms: np.ndarray

    @cached_property
    def _word_ids(self) -> dict[str, int]:
        return {word: number for number, word in enumerate(self.words)}

    def encode(self, tokens: Tokens) -> Encoded:
        used = np.zeros(len(tokens.words), dtype=bool)
        used[tokens.ids] = True
        known = self._word_ids
        ids = np.zeros(len(used), dtype=np.int32)
        ids[used] = [known.get(tokens.words[word], NONE) for word in np.flatnonzero(used).tolist()]
        new = np.flatnonzero(ids == NONE)
        ids[new] = len(self.words) + np.arange(len(new))
        word_terms = np.pad(self.word_terms, (0, len(new)), constant_values=NONE)
        parts = [self._find_terms(ids[block.ids], block, word_terms) for block in tokens.blocks()]
        words, terms, counted = map(np.concatenate, zip(*parts, strict=True))
        new_words = [tokens.words[word] for word in new.tolist()]
        content = np.pad(self.content, (0, len(new)))[words]
        return Encoded(
            tokens.offsets, words, terms, counted, content, len(self.words), len(self.terms), new_words
        )

    def _find_terms(
        self, words: np.ndarray, tokens: Tokens, word_terms: np.ndarray
    ) -> tuple[np.ndarray, ...]:
        terms = np.where(tokens.in_address, NONE, word_terms[words])
        counted = terms != NONE
        if len(self.phrases):
            phrases = look_up(self.phrases, pair_keys(words, tokens.after_stop | tokens.in_address))
            seconds = np.flatnonzero(phrases != NONE)
            # Of overlapping phrases the leftmost wins, then the next that is clear of it.
            run_starts = np.maximum.accumulate(np.where(np.diff(seconds, prepend=-2) > 1, seconds, 0))
            seconds = seconds[(seconds - run_starts) % 2 == 0]
            terms[seconds] = terms[seconds - 1] = self.phrase_terms[phrases[seconds]]
            counted[seconds], counted[seconds - 1] = False, terms[seconds] != NONE
        return words, terms, counted
