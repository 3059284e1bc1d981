"""Small parts that draw from a given generator, so that training never touches torch's global one."""

import math

import torch
from torch import Generator, Tensor, nn


def weights(*shape: int) -> nn.Parameter:
    """Left unset until `fill_uniform` or a saved model gives it values."""
    return nn.Parameter(torch.empty(shape))


def fill_uniform(parameter: Tensor, fan_in: int, generator: Generator) -> None:
    bound = 1 / math.sqrt(fan_in)
    nn.init.uniform_(parameter, -bound, bound, generator=generator)


class Linear(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight, self.bias = weights(outputs, inputs), weights(outputs)

    def initialise(self, generator: Generator, scale: float = 1.0) -> None:
        fill_uniform(self.weight, self.weight.shape[1], generator)
        self.weight.data *= scale
        nn.init.zeros_(self.bias)

    def forward(self, inputs: Tensor) -> Tensor:
        return nn.functional.linear(inputs, self.weight, self.bias)


def embed(table: Tensor, ids: Tensor) -> Tensor:
    """Rows of `table`. Their gradient goes straight into the table's own, if it has one to reuse."""
    buffer = table.grad
    if buffer is None or not torch.is_grad_enabled():
        return table.index_select(0, ids)

    def add_to_buffer(gradient: Tensor) -> None:
        buffer.index_add_(0, ids, gradient.contiguous())

    rows = table.detach().index_select(0, ids).requires_grad_()
    rows.register_hook(add_to_buffer)
    return rows


def kept(like: Tensor, drop: float, noise: Generator) -> Tensor:
    return torch.rand(like.shape, generator=noise, device=like.device) >= drop


def dropout(values: Tensor, drop: float, noise: Generator | None) -> Tensor:
    """Throughout the network, a `noise` of None means prediction: nothing is dropped or sampled."""
    return values if noise is None or not drop else values * kept(values, drop, noise) / (1 - drop)
