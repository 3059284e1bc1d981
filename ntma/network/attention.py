"""Topic attention: a_ik = softmax over i of (u_i · v_k), and α_i = Σ_k a_ik (t_k − δ)."""

import math
from dataclasses import dataclass

import torch
from torch import Generator, Tensor, nn

from ntma.network.batches import Windows
from ntma.network.config import Config
from ntma.network.layers import Linear, fill_uniform, weights

_BITS = math.log2(math.e)  # exp2 is three times as fast as exp
_LARGEST_EXPONENT = 60.0  # u is bounded, so sums stay finite without subtracting each document's maximum


@dataclass(frozen=True)
class Attended:
    alpha: Tensor  # (T, W)
    exponentials: Tensor  # (K, T, W), the softmax's numerators
    totals: Tensor  # (B, K), its denominators


class TopicAttention(nn.Module):
    def __init__(self, state_dim: int, topic_dim: int, config: Config) -> None:
        super().__init__()
        self.config = config
        self.project = Linear(state_dim, topic_dim)
        self.free_query = weights(1, topic_dim) if config.attention == "free" else None

    def initialise(self, generator: Generator) -> None:
        self.project.initialise(generator)
        if self.free_query is not None:
            fill_uniform(self.free_query, self.free_query.shape[1], generator)

    def forward(
        self, states: Tensor, windows: Windows, queries: Tensor, shares: Tensor, topics: Tensor
    ) -> Attended:
        """states (D, T, W); queries E (K, L); shares t (B, K); topics βᵀ (V, K)."""
        # u = tanh(x) = 2 sigmoid(2x) − 1. On a CPU the sigmoid is much faster, and the weights take the rest.
        halves = torch.addmm(
            2 * self.project.bias[:, None], 2 * self.project.weight, states.flatten(1)
        ).sigmoid()
        free = self.free_query is not None
        queries = _BITS * (queries if self.free_query is None else self.free_query)
        exponents = torch.addmm(-queries.sum(1, keepdim=True), 2 * queries, halves)
        mix = torch.ones_like(shares[:, :1]) if free else shares - self.config.offset / shares.shape[1]
        if self.config.topic_focus and not free:
            exponents = exponents + self._own_words(topics.detach(), windows, halves.dtype)
        exponentials = (
            exponents.clamp(max=_LARGEST_EXPONENT).exp2().unflatten(1, windows.real.shape) * windows.real
        )
        totals = windows.total(exponentials).clamp(min=1e-15)
        factors = (mix / totals).index_select(0, windows.rows).T.contiguous().to(exponentials.dtype)
        return Attended((exponentials * factors[:, None]).sum(0), exponentials, totals)

    def _own_words(self, topics: Tensor, windows: Windows, dtype: torch.dtype) -> Tensor:
        """p(k | word), scaled. Without it nothing ties a topic's attention to that topic's words."""
        scale = self.config.topic_focus * _BITS / topics.sum(1, keepdim=True).clamp(min=1e-30)
        table = nn.functional.pad((topics * scale).to(dtype), (0, 0, 0, 1))
        return table.index_select(0, windows.terms.flatten()).T
