"""The sequence encoders: windows of tokens to states h_i, (T, W, D)."""

import math

import torch
from torch import Generator, Tensor, nn

from ntma.network.batches import UNKNOWN, Windows
from ntma.network.settings import NetworkSettings


def fill_uniform(parameter: Tensor, fan_in: int, generator: Generator) -> None:
    bound = 1 / math.sqrt(fan_in)
    nn.init.uniform_(parameter, -bound, bound, generator=generator)


class _WordEncoder(nn.Module):
    def __init__(self, n_words: int, settings: NetworkSettings) -> None:
        super().__init__()
        self.settings = settings
        self.embeddings = nn.Parameter(torch.empty(n_words, settings.word_dim))

    def initialise(self, generator: Generator) -> None:
        nn.init.zeros_(self.embeddings)

    def embed(self, words: Tensor, noise: Generator | None) -> Tensor:
        if noise is not None:
            kept = torch.rand(words.shape, generator=noise, device=words.device) >= self.settings.word_dropout
            words = words.where(kept, UNKNOWN)
        device = words.device.type
        dtype = torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else torch.float32
        if words.is_cuda:  # the gradient of `index_select` would add up a common word's uses one by one
            return nn.functional.embedding(words, self.embeddings).to(dtype)
        return self.embeddings.index_select(0, words.flatten()).to(dtype).unflatten(0, words.shape)


class WindowedGRU(_WordEncoder):
    """A bidirectional GRU, as two one-way ones so that each meets the padding last."""

    def __init__(self, n_words: int, settings: NetworkSettings) -> None:
        super().__init__(n_words, settings)
        self.dim = 2 * settings.hidden_dim + (settings.word_dim if settings.join_embedding else 0)
        self.ahead = nn.GRU(settings.word_dim, settings.hidden_dim)
        self.behind = nn.GRU(settings.word_dim, settings.hidden_dim)

    def initialise(self, generator: Generator) -> None:
        super().initialise(generator)
        for name in ("weight_ih_l0", "bias_ih_l0", "weight_hh_l0", "bias_hh_l0"):
            for gru in (self.ahead, self.behind):
                fill_uniform(getattr(gru, name), self.settings.hidden_dim, generator)

    def forward(self, windows: Windows, noise: Generator | None) -> Tensor:
        embedded = self.embed(windows.words, noise)
        length, width = windows.real.shape
        steps = torch.arange(length, device=embedded.device)
        columns = torch.arange(width, device=embedded.device)
        mirror = ((windows.real.sum(0) - 1 - steps[:, None]) % length * width + columns).flatten()

        def backwards(sequences: Tensor) -> Tensor:
            return sequences.flatten(0, 1).index_select(0, mirror).view_as(sequences)

        states = [self.ahead(embedded)[0], backwards(self.behind(backwards(embedded))[0])]
        if self.settings.join_embedding:
            states.append(embedded)
        return torch.cat(states, 2).to(embedded.dtype)


class JoinedContext(_WordEncoder):
    """In the GRU's place: a pretrained encoder's state of each word, joined to an embedding of our own."""

    def __init__(self, n_words: int, context_dim: int, settings: NetworkSettings) -> None:
        super().__init__(n_words, settings)
        self.dim = context_dim + settings.word_dim

    def forward(self, windows: Windows, noise: Generator | None) -> Tensor:
        assert windows.context is not None
        embedded = self.embed(windows.words, noise)
        context = nn.functional.layer_norm(windows.context.to(embedded.dtype), windows.context.shape[2:])
        return torch.cat([context.to(embedded.dtype), embedded], 2)
