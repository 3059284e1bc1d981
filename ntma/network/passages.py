"""A pretrained encoder's reading of a corpus: words go in as pieces, in passages, and come out as states."""

from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from ntma.network.batches import in_runs, spread
from ntma.network.hardware import send

PASSAGE_PIECES = 126
MOST_WORD_PIECES = 12
_BATCH_PIECES = {"cpu": 1_024, "cuda": 32_768}


@dataclass(frozen=True)
class Spelling:
    """Word `w` is `pieces[offsets[w]:offsets[w + 1]]`, and has at least one."""

    pieces: np.ndarray
    offsets: np.ndarray
    opening: int  # the special pieces around a passage
    closing: int
    padding: int


class Passages:
    def __init__(self, words: np.ndarray, offsets: np.ndarray, spelling: Spelling) -> None:
        """Cut each document into passages of about equal length."""
        self.words, self.spelling = words, spelling
        self.sizes = np.diff(spelling.offsets)[words]
        before = np.concatenate([[0], np.cumsum(self.sizes)])
        lengths, totals = np.diff(offsets), np.diff(before[offsets])
        counts = -(-totals // PASSAGE_PIECES)
        within = (before[:-1] - np.repeat(before[offsets[:-1]], lengths)) * np.repeat(counts, lengths)
        self.of_token = np.repeat(np.cumsum(counts) - counts, lengths) + within // np.repeat(totals, lengths)
        self.bounds = np.searchsorted(self.of_token, np.arange(counts.sum() + 1))
        self.lengths = np.diff(before[self.bounds])

    def batches(self, device: torch.device, chosen: np.ndarray | None = None) -> Iterator[np.ndarray]:
        """Passages of like length together, so that little is padding."""
        chosen = np.arange(len(self.lengths)) if chosen is None else chosen
        chosen = chosen[np.argsort(self.lengths[chosen], kind="stable")]
        return filter(len, in_runs(chosen, self.lengths[chosen] + 2, _BATCH_PIECES[device.type]))

    def read(self, backbone: nn.Module, batch: np.ndarray, device: torch.device) -> tuple[np.ndarray, Tensor]:
        """The tokens of these passages, and a state for each.

        A word's state is the sum of its pieces' and an even share of the special pieces'. A passage's words
        then add up to what a sentence encoder pools.
        """
        spelling, lengths, n_tokens = self.spelling, self.lengths[batch], np.diff(self.bounds)[batch]
        passage_of, ranks = spread(n_tokens)
        tokens = self.bounds[batch][passage_of] + ranks
        token_of, ranks = spread(self.sizes[tokens])
        rows, columns = spread(lengths)
        width = int(lengths.max()) + 2
        pieces = np.full((len(batch), width), spelling.padding)
        pieces[rows, columns + 1] = spelling.pieces[spelling.offsets[self.words[tokens]][token_of] + ranks]
        everyone = np.arange(len(batch))
        pieces[:, 0], pieces[everyone, lengths + 1] = spelling.opening, spelling.closing

        put = partial(send, device=device)

        mask = None if lengths.min() + 2 == width else put(np.arange(width) < lengths[:, None] + 2)
        hidden = backbone(input_ids=put(pieces), attention_mask=mask)[0].float()
        special = (hidden[:, 0] + hidden[put(everyone), put(lengths + 1)]) / put(n_tokens)[:, None]
        own = hidden.flatten(0, 1).index_select(0, put(rows * width + columns + 1))
        return tokens, special.index_select(0, put(passage_of)).index_add(0, put(token_of), own)

    def read_places(self, backbone: nn.Module, places: Tensor) -> Tensor:
        """States for tokens anywhere, with gradients. Places past the last token are padding."""
        wanted = places.cpu().numpy()
        chosen = np.unique(self.of_token[wanted[wanted < len(self.words)]])
        # On a CPU, the fused attention kernel's gradient is several times slower than the plain one's.
        with sdpa_kernel(SDPBackend.MATH) if places.is_cpu else nullcontext():
            parts = [
                self.read(backbone, batch, places.device) for batch in self.batches(places.device, chosen)
            ]
        tokens = np.concatenate([tokens for tokens, _ in parts])
        order = tokens.argsort()
        found = order[np.searchsorted(tokens[order], wanted).clip(max=len(tokens) - 1)]
        return torch.cat([states for _, states in parts])[send(found, places.device)]
