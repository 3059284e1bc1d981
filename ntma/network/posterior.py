"""The posterior Φ: q(ω | d) = N(μ(d), diag σ²(d)), and t = softmax(W ω + b)."""

import torch
from torch import Generator, Tensor, nn

from ntma.network.batches import Bags
from ntma.network.config import Config
from ntma.network.layers import Linear, dropout, fill_uniform, weights
from ntma.network.warm_start import SHARE_PSEUDO_COUNT

_EM_STEPS = 4


class Posterior(nn.Module):
    def __init__(self, n_terms: int, n_topics: int, config: Config) -> None:
        super().__init__()
        self.drop = config.posterior_dropout
        self.first = weights(n_terms, config.posterior_dim)
        self.last = Linear(config.posterior_dim, 2 * n_topics)
        self.to_shares = Linear(n_topics, n_topics)

    def moments(self, bags: Bags, term_topics: Tensor, noise: Generator | None) -> tuple[Tensor, Tensor]:
        """μ and log σ², (B, K) each. `term_topics` holds β's column for each entry of `bags`."""
        raise NotImplementedError

    def forward(self, bags: Bags, term_topics: Tensor, noise: Generator | None) -> tuple[Tensor, Tensor]:
        """t, (B, K), and KL(q ‖ N(0, I)), (B,)."""
        mean, log_variance = self.moments(bags, term_topics, noise)
        variance = log_variance.exp()
        omega = mean
        if noise is not None:
            omega = mean + variance.sqrt() * torch.randn(mean.shape, generator=noise, device=mean.device)
        divergence = 0.5 * (mean**2 + variance - log_variance - 1).sum(1)
        return self.to_shares(omega).softmax(1), divergence

    def _first_layer(self, bags: Bags, counts: Tensor) -> Tensor:
        return bags.total(self.first.index_select(0, bags.terms) * counts[:, None])


class NeuralPosterior(Posterior):
    """As published: two ReLU layers, batch norm and dropout."""

    def __init__(self, n_terms: int, n_topics: int, config: Config) -> None:
        super().__init__(n_terms, n_topics, config)
        self.second = Linear(config.posterior_dim, config.posterior_dim)
        self.norm = nn.BatchNorm1d(config.posterior_dim)

    def initialise(self, generator: Generator) -> None:
        fill_uniform(self.first, len(self.first), generator)
        for layer in (self.second, self.last, self.to_shares):
            layer.initialise(generator)

    def moments(self, bags: Bags, term_topics: Tensor, noise: Generator | None) -> tuple[Tensor, Tensor]:
        hidden = self.second(self._first_layer(bags, bags.counts).relu()).relu()
        norm, learning = self.norm, noise is not None and bags.size > 1
        hidden = nn.functional.batch_norm(
            hidden, norm.running_mean, norm.running_var, norm.weight, norm.bias, learning
        )
        mean, log_variance = self.last(dropout(hidden, self.drop, noise)).chunk(2, 1)
        return mean, log_variance.clamp(-15, 8)


class UnrolledPosterior(Posterior):
    """A few EM steps under the current β, plus a small correction that starts at zero."""

    def initialise(self, generator: Generator) -> None:
        fill_uniform(self.first, self.first.shape[1], generator)
        for layer in (self.last, self.to_shares):
            layer.initialise(generator, scale=0.0)
        self.to_shares.weight.data.fill_diagonal_(2.0)

    def moments(self, bags: Bags, term_topics: Tensor, noise: Generator | None) -> tuple[Tensor, Tensor]:
        counts = 1 + bags.counts.log()
        shares = None
        for _ in range(_EM_STEPS):
            joint = term_topics if shares is None else term_topics * shares.index_select(0, bags.rows)
            shares = (
                bags.total(joint * (counts / joint.sum(1).clamp(min=1e-30))[:, None]) + SHARE_PSEUDO_COUNT
            )
        assert shares is not None
        logs = shares.log()  # of expected word counts N·t, which centring makes the same as log t
        lengths = bags.total(counts**2).clamp(min=1).sqrt()[:, None]
        hidden = (self._first_layer(bags, counts) / lengths).relu()
        mean, log_variance = self.last(dropout(hidden, self.drop, noise)).chunk(2, 1)
        return mean + (logs - logs.mean(1, keepdim=True)) / 2, log_variance - torch.log1p(4 * shares)
