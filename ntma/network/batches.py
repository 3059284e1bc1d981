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
class PassageTopics:
    """What the detectors found in some documents, whose tokens fall into P passages."""

    words: np.ndarray  # (n, K) how many of each document's words go to each topic
    sizes: np.ndarray  # (P,) in tokens
    strengths: sparse.csr_matrix  # (P, K) from 1 up, where the passage counts for the topic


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
    strengths: Tensor | None  # (T, W, K) of each token's passage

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
        topics: PassageTopics | None = None,
    ) -> None:
        """`words` and `terms` are the ids of all tokens, end to end; document i starts at `offsets[i]`."""
        self.counts, self.offsets, self.device = counts, offsets, device
        self.lengths = np.diff(offsets)
        self.context: Callable[[np.ndarray], Tensor] | None = None  # a pretrained encoder's states, by place
        self._words, self._terms, self._topics = words, terms, topics
        self._passage_ends = np.cumsum(topics.sizes if topics else [], dtype=np.int64)

    def __len__(self) -> int:
        return len(self.lengths)

    def send(self, array: np.ndarray) -> Tensor:
        return send(array, self.device)

    def bags(self, rows: np.ndarray) -> Bags:
        topic_words = self.send(self._topics.words[rows]) if self._topics else None
        return Bags(SparseMatrix(self.counts[rows], self.device), topic_words)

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
        places, cells = grid[real], self.send(np.flatnonzero(real))

        def laid_out(values: Tensor, padding: int = 0) -> Tensor:
            blank = values.new_full((real.size, *values.shape[1:]), padding)
            return blank.index_copy_(0, cells, values).unflatten(0, real.shape)

        words = laid_out(self.send(self._words[places]), UNKNOWN)
        terms = laid_out(self.send(self._terms[places]), self.counts.shape[1])
        context = laid_out(self.context(places)) if self.context else None
        strengths = None
        if self._topics:
            passages = np.searchsorted(self._passage_ends, places, "right")
            strengths = laid_out(self.send(self._topics.strengths[passages].toarray()))
        return Windows(
            len(rows), self.send(documents), self.send(real), places, words, terms, context, strengths
        )


def in_runs(items: np.ndarray, sizes: np.ndarray, total: int) -> list[np.ndarray]:
    """Cut items into runs whose sizes add up to about `total`."""
    return np.split(items, np.flatnonzero(np.diff(np.cumsum(sizes) // total)) + 1)


def spread(sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For groups of these sizes laid end to end, each item's group and its rank in it."""
    owners = np.repeat(np.arange(len(sizes)), sizes)
    return owners, np.arange(len(owners)) - (np.cumsum(sizes) - sizes)[owners]
