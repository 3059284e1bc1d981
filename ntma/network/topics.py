"""The topics Θ: β = softmax(E Fᵀ)."""

import torch
from torch import Generator, Tensor, nn

from ntma.network.layers import fill_uniform, weights


class Topics(nn.Module):
    def __init__(self, n_topics: int, n_terms: int, dim: int) -> None:
        super().__init__()
        self.topic_vectors = weights(n_topics, dim)  # E
        self.term_vectors = weights(n_terms, dim)  # F

    @torch.no_grad()
    def initialise(self, generator: Generator, beta: Tensor | None) -> None:
        nn.init.orthogonal_(self.topic_vectors, generator=generator)
        if beta is None:
            fill_uniform(self.term_vectors, 1, generator)
            return
        # E has orthonormal rows, so this F gives back β exactly. Centring keeps F small, and E's steps safe.
        logs = beta.cpu().clamp(min=1e-12).log()
        self.term_vectors.copy_((logs - logs.mean(1, keepdim=True)).T @ self.topic_vectors)

    def forward(self) -> Tensor:
        """βᵀ, (V, K): a term's row is one lookup."""
        return (self.topic_vectors @ self.term_vectors.T).softmax(1).T.contiguous()
