"""Documents of any length, laid end to end in flat arrays."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from itertools import pairwise
from typing import Self

import numpy as np

_BLOCK_TOKENS = 2_000_000  # bounds the working arrays


@dataclass(frozen=True)
class Ragged:
    """Document `i` runs from `offsets[i]` to `offsets[i + 1]` in each array field of a subclass."""

    offsets: np.ndarray

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    @property
    def rows(self) -> np.ndarray:
        """The document of each token."""
        return np.repeat(np.arange(len(self), dtype=np.int32), self.lengths)

    @property
    def firsts(self) -> np.ndarray:
        """The place of each document's first token."""
        return self.offsets[:-1][self.lengths > 0]

    def total(self, values: np.ndarray) -> np.ndarray:
        """Sum a count of each token by document."""
        totals = np.zeros(len(self), dtype=np.int64)
        totals[self.lengths > 0] = np.add.reduceat(values, self.firsts, dtype=np.int32)
        return totals

    def take(self, rows: np.ndarray | list[int]) -> Self:
        """The documents picked by an index or a mask."""
        rows = np.asarray(rows)
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows.astype(np.int64)
        lengths = self.offsets[rows + 1] - self.offsets[rows]
        offsets = np.concatenate([[0], np.cumsum(lengths)])
        columns = self._columns()
        taken = {name: np.empty((offsets[-1], *old.shape[1:]), old.dtype) for name, old in columns.items()}
        for first, last in block_bounds(lengths, _BLOCK_TOKENS):
            places = np.repeat(self.offsets[rows[first:last]] - offsets[first:last], lengths[first:last])
            places += np.arange(offsets[first], offsets[last])
            for name, column in columns.items():
                taken[name][offsets[first] : offsets[last]] = column[places]
        return replace(self, offsets=offsets, **taken)

    def blocks(self, size: int = _BLOCK_TOKENS) -> Iterator[Self]:
        """Runs of whole documents of about `size` tokens, as views."""
        for first, last in block_bounds(self.lengths, size):
            offsets = self.offsets[first : last + 1]
            views = {name: column[offsets[0] : offsets[-1]] for name, column in self._columns().items()}
            yield replace(self, offsets=offsets - offsets[0], **views)

    def _columns(self) -> dict[str, np.ndarray]:
        values = {field.name: getattr(self, field.name) for field in fields(self)[1:]}
        return {name: value for name, value in values.items() if isinstance(value, np.ndarray)}


def block_bounds(sizes: np.ndarray, block_size: int) -> Iterator[tuple[int, int]]:
    blocks = (np.cumsum(sizes) - sizes) // block_size
    return pairwise([0, *(np.flatnonzero(np.diff(blocks)) + 1).tolist(), len(sizes)])
