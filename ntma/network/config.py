"""Every setting of the model. A preset is one value of `Config`."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from numbers import Integral, Real
from typing import Any, Literal, get_args, get_origin

from ntma.errors import InputError


@dataclass(frozen=True)
class Config:
    # Vocabulary
    n_terms: int = 5_000  # topic words, V
    n_embedded: int = 30_000  # words that the sequence encoder tells apart
    min_count: int = 2  # rarer words are unknown to it
    content_only: bool = False  # the sequence drops stop words, numbers and unknown words
    phrases: bool = True

    # Topics and their posterior
    topic_dim: int = 64  # L; raised to K where K is larger
    warm_start: bool = True  # False: random topics under a plain neural posterior, as published
    word_pairs: bool = True  # on short texts, fit the topics to word pairs and keep them
    start_label_weight: float = 0.5
    posterior_dim: int = 32
    posterior_dropout: float = 0.2

    # Sequence and attention
    attention: Literal["topics", "free"] = "topics"  # "free": one learned query, the attention RNN
    encoder: str | None = None  # in the GRU's place: a Hugging Face name, a folder, or "auto" by language
    fine_tune: bool | None = None  # None: on a GPU
    word_vectors: Literal["svd", "word2vec"] = "svd"
    word_dim: int = 64
    word_vector_length: float = 2.0
    hidden_dim: int = 32  # in each direction
    join_embedding: bool = True  # h_i is the GRU state joined to the word's embedding
    window: int = 16
    max_tokens: int | None = None  # None: nothing is cut off
    offset: float = 0.0  # δ = offset / K
    topic_focus: float = 2.0  # how far each topic's attention starts out on its own words

    # Objective
    per_token: bool = True  # divide the word and KL terms by the number of words
    share_head_weight: float = 0.3
    number_sigma: float | None = None  # of a number's Gaussian on a 0–1 scale; None: the label's own

    # Word evidence
    word_evidence: bool = True
    pair_weight: float = 1.2  # in the kernel, where words weigh 1, for texts of 50 words
    spelling_weight: float = 0.7
    vector_weight: float = 7.0  # of a frozen encoder's sentence vectors
    evidence_penalty: float = 0.25

    # Training
    batch_size: int = 256
    train_tokens: int = 32  # of each document, at each step
    epochs: float = 7.0
    fit_schedule: bool = True  # suit the epochs and the batch size to the corpus
    min_steps: int = 120
    max_steps: int = 6_000
    topic_steps: int = 24  # when no label is involved
    topic_interval: int = 6  # beside a label, the topic side learns at every nth step
    word_dropout: float = 0.15
    dropout: float = 0.4
    rate: float = 1e-2
    embedding_rate: float = 4e-2
    topic_vector_rate: float = 2e-4
    term_vector_rate: float = 2e-3
    posterior_rate: float = 4e-3
    fine_tune_rate: float = 1e-4
    decay: bool = True
    validation_fraction: float = 0.1
    patience: int = 3


PRESETS = {
    "default": Config(),
    "offline": Config(),
    "pretrained": Config(encoder="auto", rate=5e-3, embedding_rate=2e-2, evidence_penalty=0.2),
    # Wang and Yang (2020), with the plain ELBO.
    "paper": Config(
        n_terms=2_000,
        n_embedded=100_000,
        min_count=5,
        content_only=True,
        phrases=False,
        topic_dim=100,
        warm_start=False,
        word_pairs=False,
        posterior_dim=64,
        word_vectors="word2vec",
        word_dim=100,
        hidden_dim=64,
        join_embedding=False,
        window=500,
        max_tokens=500,
        offset=5.0,
        topic_focus=0.0,
        per_token=False,
        share_head_weight=0.0,
        number_sigma=0.1,
        word_evidence=False,
        train_tokens=500,
        epochs=20,
        fit_schedule=False,
        batch_size=64,
        min_steps=1_000,
        max_steps=20_000,
        topic_steps=10_000,
        topic_interval=1,
        word_dropout=0.0,
        dropout=0.0,
        rate=1e-3,
        embedding_rate=1e-3,
        topic_vector_rate=1e-3,
        term_vector_rate=1e-3,
        posterior_rate=1e-3,
        decay=False,
    ),
}

_POSITIVE = (
    "n_terms",
    "n_embedded",
    "posterior_dim",
    "word_dim",
    "hidden_dim",
    "window",
    "batch_size",
    "max_steps",
    "min_steps",
    "topic_interval",
    "train_tokens",
    "max_tokens",
    "evidence_penalty",
    "number_sigma",
)
_BELOW_ONE = ("dropout", "word_dropout", "posterior_dropout", "validation_fraction")


def config_for(preset: str, settings: Mapping[str, Any]) -> Config:
    if preset not in PRESETS:
        raise InputError(f"There is no preset {preset!r}. Use {', '.join(map(repr, PRESETS))}.")
    kinds = {field.name: field.type for field in fields(Config)}
    for name, value in settings.items():
        if name not in kinds:
            raise InputError(f"There is no setting {name!r}. The settings are: {', '.join(kinds)}.")
        if not _suits(name, kinds[name], value):
            raise InputError(
                f"{value!r} does not suit the setting {name!r}, "
                f"which is usually {getattr(PRESETS[preset], name)!r}."
            )
    config = replace(PRESETS[preset], **settings)
    if config.encoder and (config.content_only or config.max_tokens):
        raise InputError("A pretrained encoder reads every word. Leave out `content_only` and `max_tokens`.")
    return config


def _suits(name: str, kind: Any, value: Any) -> bool:
    if get_origin(kind) is Literal:
        return value in get_args(kind)
    kinds = get_args(kind) or (kind,)
    if isinstance(value, bool) or not isinstance(value, Real):
        return type(value) in kinds
    in_range = (float(value) > 0 if name in _POSITIVE else float(value) >= 0) and (
        name not in _BELOW_ONE or float(value) < 1
    )
    return in_range and (float in kinds or (int in kinds and isinstance(value, Integral)))
