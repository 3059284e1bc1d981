"""Batches of documents: cut on the host, which then never waits for the device, and sent over."""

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
class TokenLogits:
    """A number for each token and topic, as a sum of rows that tokens share."""

    parts: list[tuple[np.ndarray, np.ndarray]]  # a table (rows, K), and each token's row in it

    def at(self, places: np.ndarray | slice) -> np.ndarray:
        first, *rest = (table[rows[places]] for table, rows in self.parts)
        return sum(rest, start=first.astype(np.float32))

    def take(self, places: np.ndarray | slice) -> "TokenLogits":
        return TokenLogits([(table, rows[places]) for table, rows in self.parts])


@dataclass(frozen=True)
class Detected:
    """What the topics' detectors found in some documents."""

    topic_words: np.ndarray | None = None  # (n, K) how many of each document's words go to each topic
    logits: TokenLogits | None = None  # of attention


@dataclass(frozen=True)
class Bags:
    """B documents, without the order of their words."""

    counts: SparseMatrix  # (B, V)
    topic_words: Tensor | None  # (B, K) from the passages


@dataclass(frozen=True)
class Windows:
    """B documents as W windows of T tokens."""

    size: int
    rows: Tensor  # (W,) the document of each window
    real: Tensor  # (T, W) false for padding
    places: np.ndarray  # each real token's index in the corpus, in the order of `real`
    words: Tensor  # (T, W)
    terms: Tensor  # (T, W) V where the token is no topic word
    context: Tensor | None  # (T, W, D) a pretrained encoder's states
    logits: Tensor | None  # (T, W, K) from the detectors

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
        detected: Detected | None = None,
    ) -> None:
        """`words` and `terms` are the ids of all tokens, end to end; document i starts at `offsets[i]`."""
        self.counts = counts
        self.offsets = offsets
        self.lengths = np.diff(offsets)
        self.device = device
        self.detected = detected or Detected()
        self.context: Callable[[np.ndarray], Tensor] | None = None  # a pretrained encoder's states, by place
        self._words = words
        self._terms = terms

    def __len__(self) -> int:
        return len(self.lengths)

    def send(self, array: np.ndarray) -> Tensor:
        return send(array, self.device)

    def bags(self, rows: np.ndarray) -> Bags:
        counts = SparseMatrix(self.counts[rows], self.device)
        if self.detected.topic_words is None:
            return Bags(counts, None)
        return Bags(counts, self.send(self.detected.topic_words[rows]))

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
        documents, firsts, ends = (
            np.pad(each, (0, spare)) for each in (owners, starts, self.offsets[rows + 1][owners])
        )
        grid = firsts + np.arange(width)[:, None]
        real = grid < ends
        places = grid[real]
        cells = self.send(np.flatnonzero(real))

        def laid_out(values: Tensor, padding: int = 0) -> Tensor:
            blank = values.new_full((real.size, *values.shape[1:]), padding)
            return blank.index_copy_(0, cells, values).unflatten(0, real.shape)

        words = laid_out(self.send(self._words[places]), UNKNOWN)
        terms = laid_out(self.send(self._terms[places]), self.counts.shape[1])
        context = laid_out(self.context(places)) if self.context else None
        logits = laid_out(self.send(self.detected.logits.at(places))) if self.detected.logits else None
        documents_of = self.send(documents)
        return Windows(len(rows), documents_of, self.send(real), places, words, terms, context, logits)


def in_runs(items: np.ndarray, sizes: np.ndarray, total: int) -> list[np.ndarray]:
    """Cut items into runs whose sizes add up to about `total`."""
    return np.split(items, np.flatnonzero(np.diff(np.cumsum(sizes) // total)) + 1)


def spread(sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For groups of these sizes laid end to end, each item's group and its rank in it."""
    owners = np.repeat(np.arange(len(sizes)), sizes)
    return owners, np.arange(len(owners)) - (np.cumsum(sizes) - sizes)[owners]
