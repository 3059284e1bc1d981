"""The sequence encoder Ψ: tokens to states h_i, as (D, T, W)."""

from typing import Any

import torch
from torch import Generator, Tensor, nn

from ntma.network.batches import UNKNOWN, Windows
from ntma.network.config import Config
from ntma.network.layers import embed, fill_uniform, kept, weights

_MOST_WINDOWS = 2_048  # at a time, so that a very long text needs little more memory than its states
_HOLD = 30.0  # added to the update gate at padding, which then leaves the state as it is


class Recurrence(torch.autograd.Function):
    """The GRU's time loop for both directions at once, with its gradient written out.

    It computes what `nn.GRU` does, about three times as fast on a CPU, and lets padding be masked:
    `pack_padded_sequence` is ten times slower still.
    """

    @staticmethod
    def forward(context: Any, inputs: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        """inputs (2, 3H, T, W) hold the reset, update and candidate terms of x; returns (2, H, T, W)."""
        size = weight.shape[2]
        state = inputs.new_zeros(2, size, inputs.shape[3])
        states, context.steps = [], []
        for step in inputs.unbind(2):
            recalled = torch.baddbmm(bias, weight, state)
            gates = (step[:, : 2 * size] + recalled[:, : 2 * size]).sigmoid_()
            reset, update = gates[:, :size], gates[:, size:]
            candidate = torch.addcmul(step[:, 2 * size :], reset, recalled[:, 2 * size :])
            candidate.mul_(2).sigmoid_().mul_(2).sub_(1)  # tanh
            if context.needs_input_grad[0]:
                context.steps.append((state, gates, candidate, recalled[:, 2 * size :]))
            state = torch.lerp(candidate, state, update)
            states.append(state)
        context.weight = weight
        return torch.stack(states, 2)

    @staticmethod
    def backward(context: Any, to_states: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        transposed = context.weight.mT.contiguous()
        size = transposed.shape[1]
        to_state = torch.zeros_like(to_states[:, :, 0])
        to_inputs, to_weight = [], torch.zeros_like(context.weight, dtype=torch.float32)
        to_bias = to_weight.new_zeros(2, 3 * size, 1)
        for from_above, step in zip(to_states.unbind(2)[::-1], context.steps[::-1], strict=True):
            before, gates, candidate, recalled = step
            reset, update = gates[:, :size], gates[:, size:]
            to_state = to_state + from_above
            carried = to_state * update
            to_candidate = torch.ops.aten.tanh_backward(to_state - carried, candidate)
            to_gates = torch.cat([to_candidate * recalled, to_state * (before - candidate)], 1)
            to_gates = torch.ops.aten.sigmoid_backward(to_gates, gates)
            to_inputs.append(torch.cat([to_gates, to_candidate], 1))
            to_recalled = torch.cat([to_gates, to_candidate * reset], 1)
            to_weight += to_recalled @ before.mT
            to_bias += to_recalled.sum(2, keepdim=True)
            to_state = torch.baddbmm(carried, transposed, to_recalled)
        return torch.stack(to_inputs[::-1], 2), to_weight, to_bias


class WindowedGRU(nn.Module):
    def __init__(self, n_words: int, config: Config) -> None:
        super().__init__()
        self.config = config
        size = config.hidden_dim
        self.dim = 2 * size + config.word_dim * config.join_embedding
        self.embeddings = weights(n_words, config.word_dim)
        self.input_weight, self.input_bias = weights(2, 3 * size, config.word_dim), weights(2, 3 * size, 1)
        self.state_weight, self.state_bias = weights(2, 3 * size, size), weights(2, 3 * size, 1)

    def initialise(self, generator: Generator) -> None:
        nn.init.zeros_(self.embeddings)
        for parameter in (self.input_weight, self.input_bias, self.state_weight, self.state_bias):
            fill_uniform(parameter, self.config.hidden_dim, generator)

    def forward(self, windows: Windows, noise: Generator | None) -> Tensor:
        embedded = _embedded(self.embeddings, windows, self.config, noise)
        if embedded.shape[2] <= _MOST_WINDOWS or not embedded.is_cpu:
            return self._read(embedded, windows.real)
        parts = zip(embedded.split(_MOST_WINDOWS, 2), windows.real.split(_MOST_WINDOWS, 1), strict=True)
        return torch.cat([self._read(*part) for part in parts], 2)

    def _read(self, embedded: Tensor, real: Tensor) -> Tensor:
        size, dtype = self.config.hidden_dim, embedded.dtype

        # Two more input rows carry the bias and the padding through the one product.
        flags = torch.stack([torch.ones_like(real), ~real]).to(dtype)
        hold = torch.zeros_like(self.input_bias)
        hold[:, size : 2 * size] = _HOLD
        forwards = torch.cat([embedded, flags])
        both = torch.stack([forwards, forwards.flip(1)]).flatten(2)
        inputs = (torch.cat([self.input_weight, self.input_bias, hold], 2) @ both).unflatten(2, real.shape)

        ahead, behind = Recurrence.apply(inputs, self.state_weight.to(dtype), self.state_bias.to(dtype))
        return torch.cat([ahead, behind.flip(1), *[embedded] * self.config.join_embedding])


class JoinedContext(nn.Module):
    """In the GRU's place: a pretrained encoder's state of each word, joined to an embedding of our own."""

    def __init__(self, n_words: int, context_dim: int, config: Config) -> None:
        super().__init__()
        self.config, self.dim = config, context_dim + config.word_dim
        self.embeddings = weights(n_words, config.word_dim)

    def initialise(self, generator: Generator) -> None:
        nn.init.zeros_(self.embeddings)

    def forward(self, windows: Windows, noise: Generator | None) -> Tensor:
        assert windows.context is not None
        embedded = _embedded(self.embeddings, windows, self.config, noise)
        context = nn.functional.layer_norm(windows.context.to(embedded.dtype), windows.context.shape[1:])
        return torch.cat([context.to(embedded.dtype).T.unflatten(1, windows.real.shape), embedded])


def _embedded(table: Tensor, windows: Windows, config: Config, noise: Generator | None) -> Tensor:
    words, device = windows.words, table.device.type
    if noise is not None:
        words = words.where(kept(words, config.word_dropout, noise), UNKNOWN)
    dtype = torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else table.dtype
    return embed(table, words.flatten()).to(dtype).T.contiguous().unflatten(1, words.shape)
