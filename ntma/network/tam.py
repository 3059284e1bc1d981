"""TAM: the topic side and the label side, joined by t and the topic vectors."""

from dataclasses import dataclass

from torch import Generator, Tensor, nn

from ntma.network.attention import Attended, TopicAttention
from ntma.network.batches import Bags, Windows
from ntma.network.config import Config
from ntma.network.encoders import JoinedContext, WindowedGRU
from ntma.network.layers import Linear, dropout
from ntma.network.posterior import NeuralPosterior, UnrolledPosterior
from ntma.network.topics import Topics


@dataclass(frozen=True)
class Sizes:
    n_topics: int
    n_terms: int
    n_words: int
    n_outputs: int  # 0 without a label
    context_dim: int = 0  # of a pretrained encoder's states


@dataclass(frozen=True)
class Reading:
    scores: Tensor  # (B, C)
    states: Tensor  # (D, T, W)
    attended: Attended


class LabelSide(nn.Module):
    def __init__(self, sizes: Sizes, topic_dim: int, config: Config) -> None:
        super().__init__()
        self.drop = config.dropout
        self.encoder: JoinedContext | WindowedGRU = (
            JoinedContext(sizes.n_words, sizes.context_dim, config)
            if sizes.context_dim
            else WindowedGRU(sizes.n_words, config)
        )
        self.attention = TopicAttention(self.encoder.dim, topic_dim, config)
        self.output = Linear(self.encoder.dim, sizes.n_outputs)
        self.share_head = Linear(sizes.n_topics, sizes.n_outputs)  # trains the topics; never predicts

    def initialise(self, generator: Generator) -> None:
        self.encoder.initialise(generator)
        self.attention.initialise(generator)
        self.output.initialise(generator)
        self.share_head.initialise(generator, scale=0.0)

    def start_from(self, word_vectors: Tensor, prior_scores: Tensor) -> None:
        self.encoder.embeddings.data.copy_(word_vectors)
        for layer in (self.output, self.share_head):
            layer.bias.data.copy_(prior_scores)

    def forward(
        self,
        windows: Windows,
        queries: Tensor,
        shares: Tensor,
        topics: Tensor,
        noise: Generator | None = None,
    ) -> Reading:
        states = self.encoder(windows, noise)
        attended = self.attention(states, windows, queries, shares, topics)
        summary = windows.total(states * attended.alpha)  # s = Σ_i α_i h_i
        return Reading(self.output(dropout(summary, self.drop, noise)).float(), states, attended)


class TAM(nn.Module):
    def __init__(self, sizes: Sizes, config: Config) -> None:
        super().__init__()
        self.sizes, self.config = sizes, config
        topic_dim = max(config.topic_dim, sizes.n_topics)
        self.topics = Topics(sizes.n_topics, sizes.n_terms, topic_dim)
        kind = UnrolledPosterior if config.warm_start else NeuralPosterior
        self.posterior = kind(sizes.n_terms, sizes.n_topics, config)
        self.label_side = LabelSide(sizes, topic_dim, config) if sizes.n_outputs else None
        self.backbone: nn.Module | None = None  # a pretrained encoder, while it is being fine-tuned

    def initialise(self, generator: Generator, beta: Tensor | None) -> None:
        self.topics.initialise(generator, beta)
        self.posterior.initialise(generator)
        if self.label_side is not None:
            self.label_side.initialise(generator)

    @property
    def embeddings(self) -> list[Tensor]:
        """The large tables, of which a step touches few rows."""
        return [] if self.label_side is None else [self.label_side.encoder.embeddings]

    def shares(self, bags: Bags, topics: Tensor) -> Tensor:
        """t at the posterior's mean, (B, K). `topics` is `self.topics()`, which callers compute once."""
        return self.posterior(bags, topics.index_select(0, bags.terms), None)[0]

    def word_bound(self, bags: Bags, topics: Tensor, noise: Generator | None) -> tuple[Tensor, Tensor]:
        """One sample of t, and each document's log p(d | t) − KL(q ‖ p)."""
        term_topics = topics.index_select(0, bags.terms)
        shares, divergence = self.posterior(bags, term_topics, noise)
        likelihoods = (shares.index_select(0, bags.rows) * term_topics).sum(1)
        return shares, bags.total(bags.counts * likelihoods.clamp(min=1e-30).log()) - divergence
