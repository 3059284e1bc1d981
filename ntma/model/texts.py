"""Texts with what has been worked out from them, so that none is tokenised or encoded twice."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa

from ntma.text.passages import Passages, cut_passages
from ntma.text.tokens import TOKENISER_VERSION, Tokens, TokenVectors, as_strings, block_bounds, tokenize


@dataclass(frozen=True)
class TokenisedTexts(Tokens):
    texts: list[str] | pa.ChunkedArray = field(default_factory=list)  # a table's column need not be copied
    known_passages: Passages | None = None
    states: TokenVectors | None = None
    encoder: Any = None  # the fingerprint of the one that gave the states

    @classmethod
    def of(
        cls, texts: "Texts", version: int = TOKENISER_VERSION, report: Callable[[float], object] | None = None
    ) -> "TokenisedTexts":
        if isinstance(texts, TokenisedTexts) and texts.version == version:
            return texts
        strings = texts.strings() if isinstance(texts, TokenisedTexts) else as_strings(texts)
        tokens = tokenize(strings, version, report)
        return cls(**{each.name: getattr(tokens, each.name) for each in fields(tokens)}, texts=strings)

    def strings(self, rows: np.ndarray | None = None) -> list[str]:
        """The texts of these rows, or of all."""
        if isinstance(self.texts, list):
            return self.texts if rows is None else [self.texts[row] for row in rows.tolist()]
        # One at a time, since Arrow's `take` would first join the column's pieces into a copy.
        return self.texts.to_pylist() if rows is None else [self.texts[row].as_py() for row in rows.tolist()]

    @property
    def passages(self) -> Passages:
        if self.known_passages is None:  # a field, so that they go along to every part and copy
            object.__setattr__(self, "known_passages", cut_passages(self.strings(), self))
        return self.known_passages  # type: ignore[return-value]

    def take(self, rows: np.ndarray | list[int]) -> Self:
        places = np.arange(len(self))[rows]
        return self._with_texts(super().take(rows), self.strings(places), places)

    def blocks(self, size: int = 2_000_000) -> Iterator[Self]:
        for (first, last), block in zip(block_bounds(self.lengths, size), super().blocks(size), strict=True):
            yield self._with_texts(block, self.texts[first:last], np.arange(first, last))

    def in_sections(self, most_tokens: int) -> tuple[Self, np.ndarray]:
        """With each longer text cut between stretches into about equal ones. Also gives their rows."""
        passages = self.passages
        counts = (-(-self.lengths // most_tokens)).clip(min=1)
        rows = np.repeat(np.arange(len(self)), counts)
        ranks = np.concatenate([*map(np.arange, counts)])
        opens = np.flatnonzero(passages.opens)
        wanted = self.offsets[rows] + ranks * self.lengths[rows] // counts[rows]
        nearest = opens[np.searchsorted(passages.token_offsets[opens], wanted, "right") - 1]
        bounds = np.append(np.where(ranks > 0, nearest, passages.offsets[rows]), len(passages.sizes))
        offsets = passages.token_offsets[bounds]
        begins = np.where(ranks > 0, np.append(self.starts, 0)[offsets[:-1]], 0).astype(np.int32)
        ends = [begin or None for begin in np.roll(begins, -1).tolist()]

        def moved(part: Any, own: np.ndarray) -> Any:
            shifts = np.repeat(begins, np.diff(own))
            return replace(part, offsets=own, starts=part.starts - shifts, ends=part.ends - shifts)

        whole = self.strings()
        texts = [whole[row][begin:end] for row, begin, end in zip(rows, begins, ends, strict=True)]
        return replace(moved(self, offsets), texts=texts, known_passages=moved(passages, bounds)), rows

    def _with_texts(self, part: Self, texts: list[str] | pa.ChunkedArray, rows: np.ndarray) -> Self:
        passages = None if self.known_passages is None else self.known_passages.take(rows)
        return replace(part, texts=texts, known_passages=passages)


Texts = Iterable[str | None] | TokenisedTexts
