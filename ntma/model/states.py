"""An encoder's states of a corpus: gigabytes that are written once, on its device, and never copied."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from ntma.network.hardware import CPU, in_smaller_batches, on_cpu_if_full, send
from ntma.text.tokens import TokenVectors

UNREAD = -1  # the id of a token that has no state yet
_SUMMED_AT_ONCE = {"cpu": 2_000, "cuda": 100_000}  # tokens, in float32


def empty_table(n_rows: int, dim: int, dtype: torch.dtype, device: torch.device) -> Tensor:
    """On the host if it would take over a quarter of what the GPU has free, which training needs more."""
    if device.type == "cuda" and 4 * n_rows * dim * dtype.itemsize > torch.cuda.mem_get_info(device)[0]:
        device = CPU
    return on_cpu_if_full(lambda place: torch.zeros(n_rows, dim, dtype=dtype, device=place), device)


@dataclass(frozen=True)
class States(TokenVectors):
    table: Tensor  # (words, D). The tokens of a repeated sentence share their rows

    def at(self, places: np.ndarray | slice) -> Tensor:
        return self.table.index_select(0, send(self.ids[places], self.table.device))

    def completed(self, rest: "States") -> "States":
        """With `rest` for the tokens that are UNREAD, and without the rows that no token here uses."""
        is_read = self.ids != UNREAD
        ids = np.empty_like(self.ids)
        ids[is_read] = np.arange(np.count_nonzero(is_read))
        ids[~is_read] = np.count_nonzero(is_read) + rest.ids
        own = self.at(np.flatnonzero(is_read))
        return States(ids, torch.cat([own, rest.table.to(own)]))

    def sums(self, offsets: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        device = self.table.device

        def add_up(size: int) -> np.ndarray:
            sums = np.zeros((len(offsets) - 1, self.table.shape[1]), np.float32)
            for first in range(0, len(self.ids), size):
                block = slice(first, first + size)
                low = np.searchsorted(offsets, first, "right") - 1
                high = np.searchsorted(offsets, block.stop)
                own = offsets[low : min(high, len(sums))]
                states = self.at(block).float()
                found = embedding_bag(
                    torch.arange(len(states), device=device),
                    states,
                    send((own - first).clip(min=0).astype(np.int64), device),
                    mode="sum",
                    per_sample_weights=None if weights is None else send(weights[block], device),
                )
                sums[low : low + len(own)] += found.cpu().numpy()
            return sums

        return in_smaller_batches(add_up, _SUMMED_AT_ONCE[device.type])
