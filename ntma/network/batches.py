"""A corpus held on the device, and batches cut from it there.

The host knows every length, so it plans a batch without waiting for the device.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from ntma.network.hardware import send
from ntma.network.sparse import SparseMatrix

UNKNOWN = 0  # the word id of rare words, dropped words and padding


@dataclass(frozen=True)
class Windows:
    """B documents as W windows of T tokens."""

    size: int
    rows: Tensor  # (W,) the document of each window
    real: Tensor  # (T, W) false for padding
    places: Tensor  # (T, W) each token's index in the corpus
    words: Tensor  # (T, W)
    terms: Tensor  # (T, W) V where the token is no topic word
    context: Tensor | None  # (T, W, D) a pretrained encoder's states

    def total(self, values: Tensor) -> Tensor:
        """Sum (T, W, ·) by document, giving (B, ·)."""
        sums = values.sum(0).float()
        return sums.new_zeros(self.size, sums.shape[1]).index_add(0, self.rows, sums)


class Batcher:
    def __init__(
        self,
        counts: sparse.csr_matrix,
        words: np.ndarray,
        terms: np.ndarray,
        offsets: np.ndarray,
        device: torch.device,
    ) -> None:
        """`words` and `terms` are the ids of all tokens, end to end; document i starts at `offsets[i]`."""
        self.counts, self.offsets, self.device = counts, offsets, device
        self.lengths = np.diff(offsets)
        self.context: Callable[[Tensor], Tensor] | None = None  # a pretrained encoder's states, by place
        # One spare token at the end, for padding to point at.
        self._words = self.send(np.append(words, np.int32(UNKNOWN)))
        self._terms = self.send(np.append(terms, np.int32(counts.shape[1])))

    def __len__(self) -> int:
        return len(self.lengths)

    def send(self, array: np.ndarray) -> Tensor:
        return send(array, self.device)

    def keep_context(self, states: np.ndarray) -> None:
        """They stay on the host: all of them together can be larger than a GPU."""
        table = torch.from_numpy(states if len(states) else np.zeros((1, states.shape[1]), states.dtype))
        self.context = lambda places: table.index_select(0, places.cpu().clamp(max=len(table) - 1)).to(
            self.device
        )

    def bags(self, rows: np.ndarray) -> SparseMatrix:
        """The documents' term counts."""
        return SparseMatrix(self.counts[rows], self.device)

    def windows(self, rows: np.ndarray, width: int, piece: slice = slice(None)) -> Windows:
        """Every token of the documents, or those of a `piece` of their windows."""
        owners, ranks = (each[piece] for each in spread(-(-self.lengths[rows] // width)))
        return self._cut(rows, owners, ranks * width, width, spare=0 if len(owners) else 1)

    def sampled_windows(
        self, rows: np.ndarray, width: int, most_tokens: int, rng: np.random.Generator
    ) -> Windows:
        """At most `most_tokens` of each document, in windows spread evenly from a random start."""
        available = -(-self.lengths[rows] // width)
        taken = np.minimum(available, max(1, most_tokens // width))
        owners, ranks = spread(taken)
        picks = (ranks + rng.random(len(rows))[owners]) * available[owners] // taken[owners]
        # bfloat16 kernels are compiled for each new shape, so keep the shapes few.
        step = 1 << max(3, len(owners).bit_length() - 4)
        spare = -len(owners) % step if len(owners) else step
        return self._cut(rows, owners, picks.astype(np.int64) * width, width, spare)

    def runs(self, tokens: int) -> Iterator[np.ndarray]:
        """Consecutive rows, about `tokens` at a time."""
        return filter(len, in_runs(np.arange(len(self)), self.lengths + 8, tokens))

    def _cut(
        self, rows: np.ndarray, owners: np.ndarray, skips: np.ndarray, width: int, spare: int
    ) -> Windows:
        starts = self.offsets[rows][owners] + skips
        width = min(width, int(self.lengths[rows].max(initial=1)))
        plan = np.pad(np.stack([owners, starts, self.offsets[rows + 1][owners]]), ((0, 0), (0, spare)))
        documents, firsts, ends = self.send(plan)
        places = firsts + torch.arange(width, device=self.device)[:, None]
        real = places < ends
        places = places.where(real, len(self._words) - 1)
        words, terms = self._words.take(places), self._terms.take(places)
        context = self.context(places.flatten()).unflatten(0, places.shape) if self.context else None
        return Windows(len(rows), documents, real, places, words, terms, context)


def in_runs(items: np.ndarray, sizes: np.ndarray, total: int) -> list[np.ndarray]:
    """Cut items into runs whose sizes add up to about `total`."""
    return np.split(items, np.flatnonzero(np.diff(np.cumsum(sizes) // total)) + 1)


def spread(sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For groups of these sizes laid end to end, each item's group and its rank in it."""
    owners = np.repeat(np.arange(len(sizes)), sizes)
    return owners, np.arange(len(owners)) - (np.cumsum(sizes) - sizes)[owners]
