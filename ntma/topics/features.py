"""What a topic can see of a passage: a vector for its meaning, and its terms."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Literal, Self

import numpy as np
import pandas as pd
from scipy import sparse

from ntma.text.passages import Passages
from ntma.text.subwords import character_grams
from ntma.text.tfidf import tfidf
from ntma.text.vocabulary import NONE, Encoded, count_ids, look_up

SHARED_TERMS = 0.3  # their weight in the nearness of two passages, beside the cosine of the vectors
_FAMILIAR = 0.3  # of a passage's n-grams must be known, or a stray one would decide its topic
_SURROUNDING = 100  # tokens on either side
_PASSAGE_FIELDS = [field.name for field in fields(Passages)]
_SPARSE_PARTS = ("data", "indices", "indptr")

SpaceKind = Literal["meaning", "characters", "terms"]


def unit(vectors: np.ndarray) -> np.ndarray:
    """Rows of length one, in float32. A row of zeros stays so."""
    vectors = np.asarray(vectors, dtype=np.float32)
    return vectors / np.maximum(np.sqrt(np.einsum("...d,...d->...", vectors, vectors)), 1e-12)[..., None]


def summing(offsets: np.ndarray, weights: np.ndarray | None = None) -> sparse.csr_matrix:
    """The matrix that adds up each run of rows from one offset to the next."""
    n = int(offsets[-1])
    weights = np.ones(n, np.float32) if weights is None else weights.astype(np.float32)
    return sparse.csr_matrix((weights, np.arange(n), offsets), shape=(len(offsets) - 1, n))


@dataclass(frozen=True, eq=False)
class PassageFeatures:
    passages: Passages
    vectors: np.ndarray  # (P, D) float16, of length one, or zero where the passage says nothing
    terms: sparse.csr_matrix  # (P, V) TF-IDF, of length one

    @cached_property
    def exact_vectors(self) -> np.ndarray:
        """In float32, which multiplies a hundred times faster."""
        return self.vectors.astype(np.float32)

    @cached_property
    def has_content(self) -> np.ndarray:
        """False for boilerplate, markup and words that nothing is known of. These raise no topic."""
        return np.any(self.vectors.view(np.uint16), axis=1)

    def passages_of(self, rows: np.ndarray | Sequence[int]) -> np.ndarray:
        """The places of these documents' passages."""
        offsets = self.passages.offsets
        rows = np.arange(self.passages.n_texts)[np.asarray(rows, dtype=int)]
        lengths = offsets[rows + 1] - offsets[rows]
        return np.repeat(offsets[rows] - np.cumsum(lengths) + lengths, lengths) + np.arange(lengths.sum())

    def take(self, rows: np.ndarray | Sequence[int]) -> Self:
        """The documents picked by an index or a mask."""
        rows = np.asarray(rows)
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        places = self.passages_of(rows)
        return type(self)(self.passages.take(rows), self.vectors[places], self.terms[places])

    def document_vectors(self) -> np.ndarray:
        weights = np.sqrt(self.passages.sizes)
        return unit(summing(self.passages.offsets, weights) @ self.vectors.astype(np.float32))

    def closeness(self, vectors: np.ndarray, terms: sparse.csr_matrix) -> np.ndarray:
        """(P, n): how near other passages are to each of these texts, in meaning and in their terms."""
        own_terms = unit((summing(self.passages.offsets) @ self.terms).toarray())
        return vectors @ self.document_vectors().T + SHARED_TERMS * (terms @ own_terms.T)

    @classmethod
    def joined(cls, parts: Sequence["PassageFeatures"]) -> Self:
        return cls(
            Passages.joined([part.passages for part in parts]),
            np.concatenate([part.vectors for part in parts]),
            sparse.vstack([part.terms for part in parts], format="csr"),
        )

    def arrays(self) -> dict[str, np.ndarray]:
        return (
            {name: getattr(self.passages, name) for name in _PASSAGE_FIELDS}
            | {f"terms.{part}": getattr(self.terms, part) for part in _SPARSE_PARTS}
            | {"terms.shape": np.array(self.terms.shape), "vectors": self.vectors}
        )

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        parts = tuple(arrays[f"terms.{part}"] for part in _SPARSE_PARTS)
        terms = sparse.csr_matrix(parts, shape=tuple(arrays["terms.shape"]))
        terms.check_format(full_check=True)  # scipy trusts indices, and would read outside the arrays
        return cls(Passages(*(arrays[name] for name in _PASSAGE_FIELDS)), arrays["vectors"], terms)


@dataclass(frozen=True, eq=False)
class Space:
    """How passages become vectors: from an encoder's states, from character n-grams, or from terms."""

    word_weights: np.ndarray  # of each known word in its passage; a new word weighs 1
    idf: np.ndarray  # by term
    boilerplate: np.ndarray  # sorted hashes of the passages that are not read
    centre: np.ndarray  # of the corpus, which says nothing about any one passage
    context: np.ndarray  # one number: the weight of the whole text beside the passage
    grams: np.ndarray | None = None  # sorted hashes
    table: np.ndarray | None = None  # a vector for each gram or, with no grams, for each term

    @property
    def kind(self) -> SpaceKind:
        """What its vectors are made from. Only "meaning" knows anything that the corpus did not teach it."""
        if self.table is None:
            return "meaning"
        if self.grams is None:
            return "terms"
        return "characters"

    @property
    def reads_states(self) -> bool:
        return self.kind == "meaning"

    def features(self, encoded: Encoded, passages: Passages, words: Sequence[str]) -> PassageFeatures:
        """`words` are the vocabulary's. No text has any effect on another's features."""
        terms = tfidf(self.term_counts(encoded, passages), self.idf)
        sums = self.sums(encoded, passages, words)
        if self.kind == "terms":
            texts = self.centred(_surroundings(passages, sums))
        else:
            texts = self.centred(summing(passages.offsets) @ sums)[passages.rows]
        vectors = unit(self.centred(sums) + self.context * texts * np.any(sums, axis=1, keepdims=True))
        return PassageFeatures(passages, vectors.astype(np.float16), terms)

    def centred(self, sums: np.ndarray) -> np.ndarray:
        return unit(unit(sums) - self.centre * np.any(sums, axis=1, keepdims=True))

    def uncentred(self, vectors: np.ndarray) -> np.ndarray:
        """The way back from `centred`: what these say beside any text, and not just beside this corpus."""
        along = vectors @ self.centre
        lengths = np.sqrt(along**2 + 1 - self.centre @ self.centre) - along
        return (self.centre + lengths[:, None] * vectors) * np.any(vectors, axis=1, keepdims=True)

    def term_counts(self, encoded: Encoded, passages: Passages) -> sparse.csr_matrix:
        counted = encoded.counted & self._read(encoded, passages)
        return count_ids(np.where(counted, encoded.terms, NONE), passages.token_offsets, encoded.n_terms)

    def sums(self, encoded: Encoded, passages: Passages, words: Sequence[str]) -> np.ndarray:
        """Each passage's own vector, which grows with its length."""
        if self.table is None:
            assert encoded.states is not None
            return encoded.states.sums(passages.token_offsets, self._token_weights(encoded, passages))
        table = self.table.astype(np.float32)
        if self.grams is None:
            return self.term_counts(encoded, passages) @ table
        word_counts, hashes, offsets = self.word_ngrams(encoded, passages, words)
        known = count_ids(look_up(self.grams, hashes), offsets, len(table))
        known_shares = known @ np.ones(len(table), np.float32) / np.diff(offsets).clip(min=1)
        is_familiar = word_counts @ (known_shares - _FAMILIAR) >= 0
        return word_counts @ (known @ table) * is_familiar[:, None]

    def word_ngrams(
        self, encoded: Encoded, passages: Passages, words: Sequence[str]
    ) -> tuple[sparse.csr_matrix, np.ndarray, np.ndarray]:
        """The weights of the words in use by passage, and those words' `character_grams`."""
        used, columns = np.unique(encoded.words, return_inverse=True)
        parts = self._token_weights(encoded, passages), columns, passages.token_offsets
        counts = sparse.csr_matrix(parts, shape=(len(passages.sizes), len(used)))
        counts.eliminate_zeros()
        written = [
            words[word] if word < len(words) else encoded.new_words[word - len(words)]
            for word in used.tolist()
        ]
        return counts, *character_grams(written)

    def _token_weights(self, encoded: Encoded, passages: Passages) -> np.ndarray:
        weights = np.pad(self.word_weights, (0, len(encoded.new_words)), constant_values=1)
        return (weights[encoded.words] * self._read(encoded, passages)).astype(np.float32)

    def _read(self, encoded: Encoded, passages: Passages) -> np.ndarray:
        if not len(self.boilerplate):
            return ~encoded.in_markup
        is_boilerplate = np.isin(passage_hashes(encoded, passages), self.boilerplate)
        return ~encoded.in_markup & ~np.repeat(is_boilerplate, passages.sizes)

    def arrays(self) -> dict[str, np.ndarray]:
        return {name: value for name, value in vars(self).items() if value is not None}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        return cls(**{field.name: arrays[field.name] for field in fields(cls) if field.name in arrays})


def passage_hashes(encoded: Encoded, passages: Passages) -> np.ndarray:
    """Equal for passages of the same words, whatever their order, case and markup."""
    mixed = pd.util.hash_array(encoded.words.astype(np.uint64) + np.uint64(1)) * ~encoded.in_markup
    totals = np.concatenate([np.zeros(1, np.uint64), np.cumsum(mixed)])
    return np.diff(totals[passages.token_offsets]).view(np.int64)


def _surroundings(passages: Passages, sums: np.ndarray) -> np.ndarray:
    """For each passage, the sum over those near it in its text. A long text goes from subject to subject."""
    places = passages.token_offsets
    own = passages.offsets[passages.rows[:, None] + np.arange(2)]
    firsts = np.searchsorted(places, places[:-1] - _SURROUNDING).clip(min=own[:, 0])
    lasts = (np.searchsorted(places, places[1:] + _SURROUNDING, "right") - 1).clip(max=own[:, 1])
    totals = np.concatenate([np.zeros((1, sums.shape[1])), np.cumsum(sums, axis=0, dtype=np.float64)])
    return (totals[lasts] - totals[firsts]).astype(np.float32)
