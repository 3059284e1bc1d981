"""TAM, after Wang and Yang (2020). docs/model.md has the equations, and says which parts are ours.

`TAM` learns its topics by the ELBO. `FrozenTAM` is given them, by the detectors, and learns only to predict.

Shapes: B documents, K topics, V terms, C outputs, and W windows of T tokens with states of size D.
Throughout, a `noise` of None means prediction: nothing is dropped or sampled.
"""

from dataclasses import dataclass

import torch
from torch import Generator, Tensor, nn

from ntma.network.batches import Bags, Windows
from ntma.network.encoders import JoinedContext, WindowedGRU, fill_uniform
from ntma.network.settings import NetworkSettings
from ntma.network.sparse import SparseMatrix

SHARE_PSEUDO_COUNT = 0.1
_EM_STEPS = 4
_LARGEST_LOGIT = 41.6  # u is bounded, so sums stay finite without subtracting each document's maximum


@dataclass(frozen=True)
class Sizes:
    n_topics: int
    n_terms: int
    n_words: int
    n_outputs: int  # 0 without a label
    context_dim: int = 0  # of a pretrained encoder's states


@dataclass(frozen=True)
class Attention:
    weights: Tensor  # a_ik, (T, W, K)
    alpha: Tensor  # α_i, (T, W)
    states: Tensor  # h_i, (T, W, D)
    totals: Tensor  # the denominators of a_ik, (B, K)
    scores: Tensor  # o, (B, C)


@dataclass(frozen=True)
class Output:
    shares: Tensor  # t, (B, K)
    word_bound: Tensor  # log p(d | t) − KL(q ‖ p), (B,); zero while the topic side is fixed
    attention: Attention | None


class FrozenTAM(nn.Module):
    """β is fixed, and each batch brings the rest: the words of each topic, and the logits u_i · v_k."""

    words: Tensor  # β, transposed to (V, K)

    def __init__(self, sizes: Sizes, settings: NetworkSettings) -> None:
        """The weights mean nothing until `initialise` or a saved model gives them values."""
        super().__init__()
        self.sizes = sizes
        self.settings = settings
        self.register_buffer("words", torch.empty(sizes.n_terms, sizes.n_topics))
        with torch.random.fork_rng(devices=[]):  # torch's layers draw from the global generator
            self.predictor = Predictor(sizes, settings, learns_topics=False) if sizes.n_outputs else None

    def forward(
        self,
        bags: Bags,
        windows: Windows | None = None,
        noise: Generator | None = None,
        *,
        beta: Tensor | None = None,
    ) -> Output:
        assert bags.topic_words is not None
        words = bags.topic_words + SHARE_PSEUDO_COUNT / self.sizes.n_topics
        t = words / words.sum(1, keepdim=True)
        attention = None if windows is None else self.attend(windows, t[: windows.size], noise)
        return Output(t, t.new_zeros(len(t)), attention)

    def attend(
        self, windows: Windows, t: Tensor, noise: Generator | None = None, totals: Tensor | None = None
    ) -> Attention:
        assert self.predictor is not None
        # With δ lower by 1/K, the topics that a text does not raise read the rest of it.
        return self.predictor(windows, t + 1 / self.sizes.n_topics, None, noise, totals)

    def beta(self) -> Tensor:
        return self.words

    def initialise(self, generator: Generator, beta: Tensor | None) -> None:
        assert beta is not None
        self.words.copy_(beta.T)
        if self.predictor is not None:
            self.predictor.initialise(generator)


class TAM(nn.Module):
    def __init__(self, sizes: Sizes, settings: NetworkSettings) -> None:
        """The weights mean nothing until `initialise` or a saved model gives them values."""
        super().__init__()
        self.sizes = sizes
        self.settings = settings
        topic_dim = max(settings.topic_dim, sizes.n_topics)
        self.topic_vectors = nn.Parameter(torch.empty(sizes.n_topics, topic_dim))  # E, with rows v_k
        self.term_vectors = nn.Parameter(torch.empty(sizes.n_terms, topic_dim))  # F
        with torch.random.fork_rng(devices=[]):  # torch's layers draw from the global generator
            self.posterior = (UnrolledPosterior if settings.warm_start else NeuralPosterior)(sizes, settings)
            self.predictor = Predictor(sizes, settings, learns_topics=True) if sizes.n_outputs else None

    def forward(
        self,
        bags: Bags,
        windows: Windows | None = None,
        noise: Generator | None = None,
        *,
        beta: Tensor | None = None,
    ) -> Output:
        """`windows` may cover only the first documents. A given `beta` holds the whole topic side fixed."""
        counts = bags.counts
        fixed = beta is not None
        learning = torch.is_grad_enabled() and not fixed
        with torch.set_grad_enabled(learning), torch.autocast(counts.device.type, enabled=False):
            beta = self.beta() if beta is None else beta
            t, divergence = self.posterior(bags, beta, None if fixed else noise)
            bound = torch.zeros_like(divergence)
            if not fixed:  # Σ_n log (tᵀβ)[x_n] − KL
                bound = counts.row_sums(counts.values * counts.products(t, beta).log()) - divergence
        if windows is None or self.predictor is None:
            return Output(t, bound, None)
        return Output(t, bound, self.attend(windows, t[: windows.size], noise, learning=learning))

    def attend(
        self,
        windows: Windows,
        t: Tensor,
        noise: Generator | None = None,
        totals: Tensor | None = None,
        *,
        learning: bool = True,
    ) -> Attention:
        """The label trains the topic vectors, if they are `learning`, but never the terms' vectors."""
        assert self.predictor is not None
        topic_vectors = self.topic_vectors if learning else self.topic_vectors.detach()
        return self.predictor(windows, t, (topic_vectors, self.term_vectors.detach()), noise, totals)

    def beta(self) -> Tensor:
        """softmax(E Fᵀ), transposed to (V, K) so that a term's row is one lookup."""
        return (self.topic_vectors @ self.term_vectors.T).softmax(1).T.contiguous()

    @torch.no_grad()
    def initialise(self, generator: Generator, beta: Tensor | None) -> None:
        """`beta` is (K, V), or None for random topics."""
        nn.init.orthogonal_(self.topic_vectors, generator=generator)
        if beta is None:
            fill_uniform(self.term_vectors, 1, generator)
        else:
            # E has orthonormal rows, so this F gives back β exactly. Centring keeps F small.
            logs = beta.cpu().clamp(min=1e-12).log()
            self.term_vectors.copy_((logs - logs.mean(1, keepdim=True)).T @ self.topic_vectors)
        self.posterior.initialise(generator)
        if self.predictor is not None:
            self.predictor.initialise(generator)


Network = TAM | FrozenTAM


class Posterior(nn.Module):
    """q(ω | d) = N(μ(d), diag σ²(d)), and t = softmax(W ω + b)."""

    def __init__(self, sizes: Sizes, settings: NetworkSettings) -> None:
        super().__init__()
        self.drop = settings.posterior_dropout
        self.first = nn.Parameter(torch.empty(sizes.n_terms, settings.posterior_dim))
        self.last = nn.Linear(settings.posterior_dim, 2 * sizes.n_topics)
        self.to_shares = nn.Linear(sizes.n_topics, sizes.n_topics)

    def forward(self, bags: Bags, beta: Tensor, noise: Generator | None) -> tuple[Tensor, Tensor]:
        """t, and KL(q ‖ N(0, I))."""
        mean, log_variance = self.moments(bags, beta, noise)
        variance = log_variance.exp()
        omega = mean
        if noise is not None:
            omega = mean + variance.sqrt() * torch.randn(mean.shape, generator=noise, device=mean.device)
        return self.to_shares(omega).softmax(1), 0.5 * (mean**2 + variance - log_variance - 1).sum(1)

    def moments(self, bags: Bags, beta: Tensor, noise: Generator | None) -> tuple[Tensor, Tensor]:
        """μ and log σ², (B, K) each."""
        raise NotImplementedError

    def initialise(self, generator: Generator) -> None:
        raise NotImplementedError


class NeuralPosterior(Posterior):
    """As published: two ReLU layers, batch norm and dropout."""

    def __init__(self, sizes: Sizes, settings: NetworkSettings) -> None:
        super().__init__(sizes, settings)
        self.second = nn.Linear(settings.posterior_dim, settings.posterior_dim)
        self.norm = nn.BatchNorm1d(settings.posterior_dim)

    def moments(self, bags: Bags, beta: Tensor, noise: Generator | None) -> tuple[Tensor, Tensor]:
        hidden = self.second((bags.counts @ self.first).relu()).relu()
        norm = self.norm
        learning = noise is not None and len(hidden) > 1
        hidden = nn.functional.batch_norm(
            hidden, norm.running_mean, norm.running_var, norm.weight, norm.bias, learning
        )
        mean, log_variance = self.last(_dropout(hidden, self.drop, noise)).chunk(2, 1)
        return mean, log_variance.clamp(-15, 8)

    def initialise(self, generator: Generator) -> None:
        fill_uniform(self.first, len(self.first), generator)
        for layer in (self.second, self.last, self.to_shares):
            _initialise(layer, generator)


class UnrolledPosterior(Posterior):
    """A few EM steps under β, plus a small correction that starts at zero."""

    def moments(self, bags: Bags, beta: Tensor, noise: Generator | None) -> tuple[Tensor, Tensor]:
        counts = bags.counts
        tempered = 1 + counts.values.log()
        if bags.topic_words is None:
            words = topic_counts(counts, beta, tempered, steps=_EM_STEPS)
        else:  # a format-2 model of passages
            words = bags.topic_words + SHARE_PSEUDO_COUNT / beta.shape[1]
        logs = words.log()  # of N·t, which centring makes the same as log t
        lengths = counts.row_sums(tempered**2).clamp(min=1).sqrt()[:, None]
        hidden = (counts.times(self.first, tempered) / lengths).relu()
        mean, log_variance = self.last(_dropout(hidden, self.drop, noise)).chunk(2, 1)
        return mean + (logs - logs.mean(1, keepdim=True)) / 2, log_variance - torch.log1p(4 * words)

    def initialise(self, generator: Generator) -> None:
        fill_uniform(self.first, self.first.shape[1], generator)
        for layer in (self.last, self.to_shares):
            _initialise(layer, generator, scale=0.0)
        self.to_shares.weight.data.fill_diagonal_(2.0)


def topic_counts(
    counts: SparseMatrix,
    beta: Tensor,
    values: Tensor,
    *,
    steps: int,
    pseudo_count: float = SHARE_PSEUDO_COUNT,
) -> Tensor:
    """Each document's expected words by topic, (B, K), by EM under a fixed β, (V, K).

    `values` stand in for the entries of `counts`.
    """
    words = counts.times(beta / beta.sum(1, keepdim=True).clamp(min=1e-30), values) + pseudo_count
    for _ in range(steps - 1):
        words = words * counts.times(beta, values / counts.products(words, beta)) + pseudo_count
    return words


class Predictor(nn.Module):
    """The label's side Ψ: the sequence encoder, topic attention and the output."""

    def __init__(self, sizes: Sizes, settings: NetworkSettings, *, learns_topics: bool) -> None:
        super().__init__()
        self.settings = settings
        self.encoder: JoinedContext | WindowedGRU
        if sizes.context_dim:
            self.encoder = JoinedContext(sizes.n_words, sizes.context_dim, settings)
        else:
            self.encoder = WindowedGRU(sizes.n_words, settings)
        topic_dim = max(settings.topic_dim, sizes.n_topics)
        is_free = settings.attention == "free"
        self.project = nn.Linear(self.encoder.dim, topic_dim) if learns_topics or is_free else None
        self.free_query = nn.Parameter(torch.empty(1, topic_dim)) if is_free else None
        self.output = nn.Linear(self.encoder.dim, sizes.n_outputs)
        # It lets a label reach the topics, and never predicts.
        self.share_head = nn.Linear(sizes.n_topics, sizes.n_outputs) if learns_topics else None

    def forward(
        self,
        windows: Windows,
        t: Tensor,
        vectors: tuple[Tensor, Tensor] | None,
        noise: Generator | None = None,
        totals: Tensor | None = None,
    ) -> Attention:
        """`vectors` are E and F. `totals` are given where `windows` hold only a piece of their documents."""
        h = self.encoder(windows, noise)
        mix = t - self.settings.offset / t.shape[1]  # t_k − δ
        if self.free_query is not None:
            mix = torch.ones_like(t[:, :1])
        logits = self._logits(windows, h, vectors).to(h.dtype)
        exponentials = logits.clamp(max=_LARGEST_LOGIT).exp() * windows.real[..., None]
        if totals is None:
            totals = windows.total(exponentials)
        a = exponentials / totals.clamp(min=1e-15).to(h.dtype)[windows.rows]  # softmax over i
        alpha = (a * mix.to(h.dtype)[windows.rows]).sum(2)
        s = windows.total(alpha[..., None] * h)
        return Attention(a, alpha, h, totals, self.output(_dropout(s, self.settings.dropout, noise)).float())

    def _logits(self, windows: Windows, h: Tensor, vectors: tuple[Tensor, Tensor] | None) -> Tensor:
        """u_i · v_k, (T, W, K)."""
        if self.project is None:
            assert windows.logits is not None
            return windows.logits
        u = self.project(h).tanh()
        if self.free_query is not None:
            return u @ self.free_query.T
        assert vectors is not None
        topic_vectors, term_vectors = vectors
        if self.settings.topic_focus:  # with its term's vector in u_i, a topic starts out on its own words
            own = nn.functional.embedding(windows.terms, nn.functional.pad(term_vectors, (0, 0, 0, 1)))
            u = u + self.settings.topic_focus * own.to(u.dtype)
        logits = u @ topic_vectors.T
        return logits if windows.logits is None else logits + windows.logits  # an older format's bonus

    def initialise(self, generator: Generator) -> None:
        self.encoder.initialise(generator)
        if self.project is not None:
            _initialise(self.project, generator)
        if self.free_query is not None:
            fill_uniform(self.free_query, self.free_query.shape[1], generator)
        # Most directions of a pretrained state get little gradient, so random weights would stay as noise.
        _initialise(self.output, generator, scale=0.0 if isinstance(self.encoder, JoinedContext) else 1.0)
        if self.share_head is not None:
            _initialise(self.share_head, generator, scale=0.0)

    def start_from(self, word_vectors: Tensor, prior_scores: Tensor) -> None:
        self.encoder.embeddings.data.copy_(word_vectors)
        self.output.bias.data.copy_(prior_scores)
        if self.share_head is not None:
            self.share_head.bias.data.copy_(prior_scores)


def _dropout(values: Tensor, drop: float, noise: Generator | None) -> Tensor:
    if noise is None or not drop:
        return values
    return values * (torch.rand(values.shape, generator=noise, device=values.device) >= drop) / (1 - drop)


def _initialise(layer: nn.Linear, generator: Generator, scale: float = 1.0) -> None:
    fill_uniform(layer.weight, layer.in_features, generator)
    layer.weight.data *= scale
    nn.init.zeros_(layer.bias)
