"""The settings of the network and of its training. docs/settings.md says what each does."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class NetworkSettings:
    # Topics and their posterior
    topic_dim: int = 64  # L; raised to K where K is larger
    warm_start: bool = True  # False: random topics under a plain neural posterior, as published
    posterior_dim: int = 32
    posterior_dropout: float = 0.2

    # The sequence
    n_embedded: int = 30_000  # words that the sequence encoder tells apart
    min_count: int = 2  # rarer words are unknown to it
    content_only: bool = False  # it drops stop words, numbers and unknown words
    max_tokens: int | None = None
    window: int = 16
    word_dim: int = 64
    hidden_dim: int = 32  # in each direction
    join_embedding: bool = True  # h_i is the GRU state joined to the word's embedding
    word_dropout: float = 0.15

    # Attention
    attention: Literal["topics", "free"] = "topics"  # "free": one learned query, the attention RNN
    offset: float = 0.0  # δ = offset / K
    topic_focus: float = 0.25  # the weight of a term's vector in u_i, where the topics are learned
    dropout: float = 0.4


@dataclass(frozen=True)
class TrainingSettings:
    # The objective
    per_token: bool = True  # divide the word and KL terms by the number of words
    share_head_weight: float = 0.3
    number_sigma: float | None = None  # of a number's Gaussian on a 0–1 scale; None: the label's own

    # The schedule
    batch_size: int = 256
    train_tokens: int = 32  # of each document, at each step
    epochs: float = 7.0
    fit_schedule: bool = True  # suit the epochs and the batch size to the corpus
    min_steps: int = 120
    max_steps: int = 6_000
    topic_steps: int = 0  # of the ELBO, when no label shapes the topics
    topic_interval: int = 6  # beside a label, the topic side learns at every nth step
    patience: int = 3

    # Learning rates
    rate: float = 1e-2
    embedding_rate: float = 4e-2
    topic_vector_rate: float = 2e-4
    term_vector_rate: float = 2e-3
    posterior_rate: float = 4e-3
    decay: bool = True
