"""What a fit is asked to do, checked. Each part has its own settings, and a preset is a set of changes."""

import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from numbers import Integral, Real
from typing import Any, Literal, get_args, get_origin

from ntma.errors import InputError
from ntma.network.settings import NetworkSettings, TrainingSettings
from ntma.outcomes import OUTCOMES
from ntma.text.word_choices import WordChoices

PASSAGE_STARTS = ("meaning", "characters")  # the values of `method_["start"]` that cluster passages
MOST_TOPICS = 500
RETIRED_SETTINGS = (
    "word_pairs",
    "word_vector_length",
    "validation_fraction",
    "fine_tune_rate",
)  # in format 3


@dataclass(frozen=True)
class VocabularySettings:
    n_terms: int = 5_000  # topic words, V
    phrases: bool = True


@dataclass(frozen=True)
class EncoderSettings:
    encoder: str | None = None  # a Hugging Face name, a folder, or "auto" by language
    fine_tune: bool | None = None  # None: on a GPU
    optional_encoder: bool = False  # "auto" gives way to a failed download or a very large corpus


@dataclass(frozen=True)
class StartSettings:
    passages: bool = True  # False: topics come from whole documents
    start_label_weight: float = 0.5
    word_vectors: Literal["svd", "word2vec"] = "svd"


@dataclass(frozen=True)
class EvidenceSettings:
    word_evidence: bool = True
    pair_weight: float = 1.2  # in the kernel, where words weigh 1, for texts of 50 words
    spelling_weight: float = 0.7  # of character n-grams
    vector_weight: float = 7.0  # of a frozen encoder's sentence vectors
    evidence_penalty: float = 0.25


@dataclass(frozen=True)
class Settings:
    """Users and files name a setting by its own name alone, without its part's."""

    vocabulary: VocabularySettings
    pretrained: EncoderSettings
    start: StartSettings
    network: NetworkSettings
    training: TrainingSettings
    evidence: EvidenceSettings

    @classmethod
    def from_flat(cls, values: Mapping[str, Any]) -> "Settings":
        parts: list[Any] = [part.type for part in fields(cls)]
        return cls(
            *(part(**{f.name: values[f.name] for f in fields(part) if f.name in values}) for part in parts)
        )

    def flat(self) -> dict[str, Any]:
        return {name: value for part in asdict(self).values() for name, value in part.items()}


_WITH_ENCODER = {
    "encoder": "auto",
    "train_tokens": 128,
    "word_dropout": 0.4,
    "rate": 2.5e-3,
    "embedding_rate": 1e-2,
    "evidence_penalty": 0.2,
}
PRESETS: dict[str, dict[str, Any]] = {
    "default": _WITH_ENCODER | {"fine_tune": False, "optional_encoder": True},
    "offline": {},
    "pretrained": _WITH_ENCODER,
    "tam": {"passages": False, "topic_steps": 200},
    # Wang and Yang (2020), with the plain ELBO.
    "paper": {
        "n_terms": 2_000,
        "n_embedded": 100_000,
        "min_count": 5,
        "content_only": True,
        "phrases": False,
        "topic_dim": 100,
        "warm_start": False,
        "posterior_dim": 64,
        "word_vectors": "word2vec",
        "word_dim": 100,
        "hidden_dim": 64,
        "join_embedding": False,
        "window": 500,
        "max_tokens": 500,
        "offset": 5.0,
        "topic_focus": 0.0,
        "per_token": False,
        "share_head_weight": 0.0,
        "number_sigma": 0.1,
        "word_evidence": False,
        "train_tokens": 500,
        "epochs": 20,
        "fit_schedule": False,
        "batch_size": 64,
        "min_steps": 1_000,
        "max_steps": 20_000,
        "topic_steps": 10_000,
        "topic_interval": 1,
        "word_dropout": 0.0,
        "dropout": 0.0,
        "rate": 1e-3,
        "embedding_rate": 1e-3,
        "topic_vector_rate": 1e-3,
        "term_vector_rate": 1e-3,
        "posterior_rate": 1e-3,
        "decay": False,
    },
}

_PARTS: list[Any] = [part.type for part in fields(Settings)]
_KINDS = {setting.name: setting.type for part in _PARTS for setting in fields(part)}
_POSITIVE = {
    *("n_terms", "n_embedded", "posterior_dim", "word_dim", "hidden_dim", "window", "max_tokens"),
    *("batch_size", "max_steps", "min_steps", "topic_interval", "train_tokens"),
    *("evidence_penalty", "number_sigma"),
}
_BELOW_ONE = {"dropout", "word_dropout", "posterior_dropout"}


@dataclass(frozen=True)
class Parameters:
    n_topics: int | None
    task: str
    seed: int | None
    shape_topics: bool
    choices: WordChoices
    code_frame: list[str]  # a text for each named topic
    settings: Settings
    fallback: Settings | None  # for a predictor that does without the encoder, if it may


def check_parameters(
    n_topics: Any = None,
    *,
    preset: str = "default",
    task: str = "auto",
    device: str = "auto",
    random_state: Any = 0,
    shape_topics: bool = True,
    language: Any = "auto",
    ignore_words: Any = None,
    keep_words: Any = None,
    seed_words: Any = None,
    vocabulary: Any = None,
    code_frame: Any = None,
    settings: Mapping[str, Any] | None = None,
) -> Parameters:
    """`TopicModel`'s parameters, as far as they can be judged without the texts and the hardware."""
    if n_topics is not None and not (isinstance(n_topics, Integral) and 1 <= int(n_topics) <= MOST_TOPICS):
        raise InputError(
            f"The number of topics must be a whole number from 1 to {MOST_TOPICS}, not {n_topics!r}."
        )
    if random_state is not None and not (
        isinstance(random_state, Integral) and 0 <= int(random_state) < 2**32
    ):
        raise InputError(f"The seed must be a whole number from 0 to {2**32 - 1:,}, not {random_state!r}.")
    if task != "auto" and task not in OUTCOMES:
        raise InputError(f"There is no task {task!r}. Use 'auto', {', '.join(map(repr, OUTCOMES))}.")
    check_device(device)
    choices = WordChoices.typed(language, ignore_words, keep_words, seed_words, vocabulary)
    chosen = _settings(preset, settings or {})
    fallback = None
    if chosen.pretrained.optional_encoder and chosen.pretrained.encoder in ("auto", None):
        by_words = "offline" if preset == "default" else preset
        fallback = _settings(by_words, {**(settings or {}), "encoder": None})
    reads_every_word = not (chosen.network.content_only or chosen.network.max_tokens)
    if fallback and not (chosen.pretrained.encoder and reads_every_word):
        chosen = fallback
    elif chosen.pretrained.encoder and not reads_every_word:
        raise InputError("A pretrained encoder reads every word. Leave out `content_only` and `max_tokens`.")
    frame = _frame_texts(code_frame)
    if (frame or choices.seed_words) and not chosen.network.warm_start:
        raise InputError(
            "Seed words and a code frame need the warm start, which these settings leave out. "
            "Use the default preset."
        )
    if frame and not chosen.start.passages:
        raise InputError(
            "A code frame needs passages, which these settings leave out. Use the default preset."
        )
    if (n_named := len(frame) + len(choices.seed_words)) > (n_topics or MOST_TOPICS):
        raise InputError(
            f"There are {n_named} named topics and lists of seed words "
            f"for {n_topics or MOST_TOPICS} topics. Give fewer."
        )
    seed = None if random_state is None else int(random_state)
    return Parameters(
        None if n_topics is None else int(n_topics),
        task,
        seed,
        shape_topics,
        choices,
        frame,
        chosen,
        fallback,
    )


def _frame_texts(code_frame: Any) -> list[str]:
    """An entry is a name, or a name and a description, which a heading may follow."""
    if isinstance(code_frame, str):
        raise InputError(
            "code_frame needs a list of names, such as ['Waiting time', 'Parking'], not one string."
        )
    entries = code_frame.items() if isinstance(code_frame, Mapping) else code_frame
    texts: dict[str, str] = {}
    for entry in () if entries is None else entries:
        parts: list[Any] = list(entry) if isinstance(entry, list | tuple) else [entry]
        name, description = [*parts, "", ""][:2]
        in_words = isinstance(name, str) and re.search(r"\w", name) and isinstance(description, str | None)
        if not in_words or len(parts) > 3:
            raise InputError(
                f"An entry of a code frame is a name in words, or a name and a description, not {entry!r}."
            )
        if (key := " ".join(name.casefold().split())) in texts:
            raise InputError(f"The code frame names “{name}” twice. Keep one.")
        texts[key] = f"{name}: {description}" if description else name
    return list(texts.values())


def check_device(name: Any) -> None:
    if not re.fullmatch(r"auto|(cpu|cuda)(:\d+)?", str(name)):
        raise InputError(f"There is no device {name!r}. Use 'auto', 'cpu' or 'cuda'.")


def _settings(preset: str, changes: Mapping[str, Any]) -> Settings:
    if preset not in PRESETS:
        raise InputError(f"There is no preset {preset!r}. Use {', '.join(map(repr, PRESETS))}.")
    usual = Settings.from_flat(PRESETS[preset]).flat()
    for name, value in changes.items():
        if name not in usual:
            raise InputError(f"There is no setting {name!r}. The settings are: {', '.join(usual)}.")
        if not _suits(name, value):
            raise InputError(
                f"{value!r} does not suit the setting {name!r}, which is usually {usual[name]!r}."
            )
    return Settings.from_flat(usual | dict(changes))


def _suits(name: str, value: Any) -> bool:
    kinds = get_args(_KINDS[name]) or (_KINDS[name],)
    if get_origin(_KINDS[name]) is Literal:
        return value in kinds
    if isinstance(value, bool) or not isinstance(value, Real):
        return type(value) in kinds
    above = float(value) > 0 if name in _POSITIVE else float(value) >= 0
    below = float(value) < (1 if name in _BELOW_ONE else float("inf"))
    return above and below and (float in kinds or (int in kinds and isinstance(value, Integral)))
