"""Word evidence: a linear model of words, pairs and spellings, fitted apart from the ELBO."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from ntma.model.features import (
    count_features,
    pair_ids,
    sentence_vectors,
    spellings,
    token_values,
    weigh,
    weigh_pairs,
)
from ntma.text.encoded import NONE, Encoded


@dataclass(frozen=True)
class Evidence:
    pairs: np.ndarray  # sorted keys
    grams: np.ndarray  # sorted hashes
    word_scales: np.ndarray  # with one more entry, for new words
    pair_scales: np.ndarray
    word_weights: np.ndarray  # (words, C), their spellings' weights included
    pair_weights: np.ndarray
    gram_weights: np.ndarray  # a new word is judged by its spelling alone
    vector_weights: np.ndarray  # no rows, unless a frozen encoder's sentence vectors are features
    bias: np.ndarray

    def scores(self, encoded: Encoded) -> np.ndarray:
        vectors = (
            sentence_vectors(encoded)[0]
            if len(self.vector_weights)
            else np.zeros((len(encoded), 0), np.float32)
        )
        return self.scores_of(*count_features(encoded, self.pairs), vectors, encoded.new_words)

    def scores_of(
        self, words: sparse.csr_matrix, pairs: sparse.csr_matrix, vectors: np.ndarray, new_words: list[str]
    ) -> np.ndarray:
        values, known = weigh(words, self._scales(new_words)), len(self.word_weights)
        scores = (
            values[:, :known] @ self.word_weights
            + weigh_pairs(pairs, self.pair_scales, words) @ self.pair_weights
        )
        return (
            scores + values[:, known:] @ self._spelled(new_words) + vectors @ self.vector_weights + self.bias
        )

    def contributions(self, encoded: Encoded, columns: np.ndarray) -> np.ndarray:
        """What each token adds to its document's score in that document's entry of `columns`."""
        words, pairs = count_features(encoded, self.pairs)
        rows, known = encoded.rows, len(self.word_weights)
        is_new, columns = encoded.words >= known, columns[rows]
        weights = self.word_weights[encoded.words.clip(max=known - 1), columns]
        weights[is_new] = self._spelled(encoded.new_words)[encoded.words[is_new] - known, columns[is_new]]
        added = (
            token_values(words, weigh(words, self._scales(encoded.new_words)), rows, encoded.words) * weights
        )

        ids = pair_ids(encoded, self.pairs)
        at = np.flatnonzero(ids != NONE)
        halves = (
            token_values(pairs, weigh_pairs(pairs, self.pair_scales, words), rows[at], ids[at])
            * self.pair_weights[ids[at], columns[at]]
            / 2
        )
        added[at] += halves
        added[at - 1] += halves
        if len(self.vector_weights) and encoded.states is not None:
            added += (
                np.einsum("id,id->i", encoded.states, self.vector_weights.T[columns])
                / sentence_vectors(encoded)[1][rows]
            )
        return added

    def mixed(self, mixing: np.ndarray, offset: np.ndarray) -> "Evidence":
        """The model whose scores are this one's times the matrix `mixing`, plus `offset`."""
        tables = ("word_weights", "pair_weights", "gram_weights", "vector_weights")
        mixing = mixing.astype(np.float32)
        weights = {name: getattr(self, name) @ mixing for name in tables}
        return replace(self, bias=(self.bias @ mixing + offset).astype(np.float32), **weights)

    def _scales(self, new_words: list[str]) -> np.ndarray:
        return np.pad(self.word_scales, (0, len(new_words)), mode="edge")

    def _spelled(self, new_words: list[str]) -> np.ndarray:
        return spellings(new_words, self.grams) @ self.gram_weights
