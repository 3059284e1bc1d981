"""Which pretrained encoder a fit gets, and how texts get their states from it."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace

import numpy as np
import torch

from ntma.errors import InputError
from ntma.model.hub import FILES, download, encoder_for, encoder_named, why_missing
from ntma.model.pretrained import Pretrained, WordPieces, open_encoder
from ntma.model.progress import Reporter
from ntma.model.settings import Parameters
from ntma.model.states import UNREAD, States
from ntma.model.texts import TokenisedTexts

# Words whose states a fit holds at once, at 768 bytes each. It learns from so many, and then reads the rest.
HELD_WORDS = {"cpu": 1_500_000, "cuda": 5_000_000}
# A million texts of 25 words. Past them the passages' vectors, which a study keeps, outgrow a laptop.
MOST_WORDS = 25_000_000
_RECENT_LISTS = 12


@dataclass(frozen=True)
class Encoders:
    frozen: Pretrained | None = None
    fine_tuned: Pretrained | None = None  # a copy, which the predictor is going to train
    failure: str | None = None  # why there is none, if one was wanted


def open_encoders(
    parameters: Parameters,
    languages: list[str],
    device: torch.device,
    report: Reporter,
    *,
    has_labels: bool,
    n_words: int,
    by_document: bool,
) -> Encoders:
    """`by_document` says that the topics will come from whole documents."""
    asked = parameters.settings.pretrained
    if asked.encoder is None:
        return Encoders()
    encoder = encoder_for(languages) if asked.encoder == "auto" else encoder_named(asked.encoder)
    is_optional = parameters.fallback is not None
    fine_tune = device.type == "cuda" if asked.fine_tune is None else asked.fine_tune
    fine_tune = fine_tune and has_labels

    # So many articles have words enough to tell their subjects, and would take long to read.
    most_words = encoder.most_words if device.type == "cpu" else HELD_WORDS[device.type]
    if is_optional and not fine_tune and by_document and n_words > most_words:
        return Encoders()
    if is_optional and not fine_tune and n_words > MOST_WORDS:
        return Encoders(failure=f"These texts hold over {MOST_WORDS:,} words, too many to read by meaning.")
    if not download(encoder, report.callback):
        if is_optional:
            return Encoders(failure=why_missing(encoder))
        raise InputError(
            f"{why_missing(encoder)} Check the name “{encoder.name}” and the connection. Offline, copy its "
            f"{', '.join(FILES)} into a folder and give that as the setting `encoder`, or use the preset "
            "'offline'."
        )
    report("Loading the encoder", 1)
    frozen = open_encoder(encoder).on(device)
    return Encoders(frozen, frozen.copied(device) if fine_tune else None)


def with_states(
    texts: TokenisedTexts,
    encoder: Pretrained | None,
    pool: Executor,
    *,
    rough: bool = False,
    report: Callable[[float], object] | None = None,
) -> TokenisedTexts:
    """No text that has this encoder's states is encoded again. `rough` is for training, in half precision."""
    if encoder is None or is_encoded(texts, encoder):
        return texts
    if texts.encoder != encoder.fingerprint:
        states = word_pieces(texts, encoder).states(pool, rough=rough, report=report)
        return replace(texts, states=states, encoder=encoder.fingerprint)
    assert isinstance(texts.states, States)
    is_unread = texts.total(texts.states.ids == UNREAD) > 0
    rest = word_pieces(texts.take(is_unread), encoder).states(pool, rough=True, report=report)
    return replace(texts, states=texts.states.completed(rest))


def phrases_with_states(phrases: Sequence[str], encoder: Pretrained | None, pool: Executor) -> TokenisedTexts:
    """The last few lists are remembered, as every fit and every naming reads the headwords."""
    if encoder is None:
        return TokenisedTexts.of(phrases)
    recent = encoder.recent_phrases
    key = tuple(phrases)
    read = recent.pop(key, None) or with_states(TokenisedTexts.of(phrases), encoder, pool)
    recent[key] = read
    for oldest in list(recent)[:-_RECENT_LISTS]:
        recent.pop(oldest, None)
    return read


def with_states_of_rows(
    texts: TokenisedTexts,
    rows: np.ndarray,
    encoder: Pretrained,
    pool: Executor,
    report: Callable[[float], object],
) -> TokenisedTexts:
    """For training. If the texts are too many to hold, those outside `rows` are left for `with_states`."""
    if len(texts.ids) <= HELD_WORDS[encoder.device.type] or is_encoded(texts, encoder):
        return with_states(texts, encoder, pool, rough=True, report=report)
    is_read = np.zeros(len(texts), bool)
    is_read[rows] = True
    states = word_pieces(texts.take(is_read), encoder).states(pool, rough=True, report=report)
    ids = np.full(len(texts.ids), UNREAD, np.int32)
    ids[np.repeat(is_read, texts.lengths)] = states.ids
    return replace(texts, states=replace(states, ids=ids), encoder=encoder.fingerprint)


def is_encoded(texts: TokenisedTexts, encoder: Pretrained) -> bool:
    if texts.states is None or texts.encoder != encoder.fingerprint:
        return False
    return UNREAD not in texts.states.ids


def word_pieces(texts: TokenisedTexts, encoder: Pretrained) -> WordPieces:
    passages = texts.passages
    return encoder.cut(texts.strings(), texts, passages.token_offsets[:-1][passages.opens])
