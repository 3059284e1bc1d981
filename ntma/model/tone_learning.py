"""Teaching an encoder's states to tell tone. The default encoders' layers are shipped ready."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from safetensors.numpy import load_file
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, embedding_bag

from ntma.model.encoding import with_states
from ntma.model.pretrained import Pretrained
from ntma.model.texts import TokenisedTexts
from ntma.network.batches import spread
from ntma.topics import tone_examples
from ntma.topics.tone_examples import FACTUAL, NEUTRAL
from ntma.topics.tone_reader import N_CUES, Layers, ToneReader, cues_of, inputs_of, roles_of

SHIPPED = Path(tone_examples.__file__).with_name("tone_layers.safetensors")
SHIPPED_REPEATS = 5  # of the examples. Another encoder reads them once, since its user waits
_HIDDEN = 64
_BATCH = 128
_EPOCHS = 16
# Of a state's entries, and of a clause's cues as a whole, since no word list is complete. With more, less is
# learned of the examples' own words, which must not count for much if the lesson is to serve other languages.
_DROPOUT = 0.3
_MULTILINGUAL_DROPOUT = 0.5
_OPINION_SHARE = 0.55

# Those that the default multilingual encoder learned, which others of its kind are taken to share.
_MANY_LANGUAGES = """
ar bg bs ca cs da de el en es et fa fi fr gl gu he hi hr hu hy id it ja ka ko ku lt lv mk mn mr ms my nl no
pl pt ro ru sk sl sq sr sv th tr uk ur vi zh
"""
_MOST_ENGLISH_PIECES = 100_000

_learned: dict[object, Layers] = {}  # by encoder, since cross-validation and sweeps fit many times


def tone_for(
    encoder: Pretrained, sample: TokenisedTexts, languages: Sequence[str], pool: Executor
) -> ToneReader:
    """`sample` is a fair one of the corpus, with the encoder's states."""
    assert sample.states is not None
    multilingual = _is_multilingual(encoder)
    learned_languages = _MANY_LANGUAGES.split() if multilingual else ["en"]
    tone = ToneReader(
        _layers_of(encoder, pool), tone_examples.roles(multilingual), learned_languages, list(languages)
    )
    opinion_share = tone.opinion_share(sample, sample.passages, sample.states)
    return replace(tone, holds_opinions=opinion_share >= _OPINION_SHARE)


def _layers_of(encoder: Pretrained, pool: Executor) -> Layers:
    shipped = load_file(SHIPPED)
    if f"{encoder.name}/hidden" in shipped:
        return Layers(*(shipped[f"{encoder.name}/{name}"].astype(np.float32) for name in Layers._fields))
    if encoder.fingerprint not in _learned:
        _learned[encoder.fingerprint] = learn_layers(encoder, pool, repeats=1)
    return _learned[encoder.fingerprint]


def learn_layers(encoder: Pretrained, pool: Executor, repeats: int) -> Layers:
    multilingual = _is_multilingual(encoder)
    strings, clauses = tone_examples.examples(repeats, multilingual)
    texts = with_states(TokenisedTexts.of(strings), encoder, pool, rough=True)
    assert texts.states is not None
    rows, starts, kinds = np.array(clauses).T
    firsts = np.searchsorted(texts.rows.astype(np.int64) << 32 | texts.starts, rows << 32 | starts)
    offsets = np.append(firsts, len(texts.ids))
    cues = cues_of(roles_of(texts, tone_examples.roles(multilingual)), texts, offsets)
    inputs = torch.from_numpy(inputs_of(texts.states, cues, slice(None)))
    return _trained(inputs, offsets, kinds, _MULTILINGUAL_DROPOUT if multilingual else _DROPOUT)


def _is_multilingual(encoder: Pretrained) -> bool:
    """No encoder's files list its languages, but to learn many takes many more word pieces."""
    return encoder.tokenizer.get_vocab_size() > _MOST_ENGLISH_PIECES


@torch.enable_grad()
def _trained(inputs: torch.Tensor, offsets: np.ndarray, kinds: np.ndarray, dropout: float) -> Layers:
    chance = np.random.default_rng(0)
    width = inputs.shape[1]
    starts = [
        chance.uniform(-1, 1, (width, _HIDDEN)) / np.sqrt(width),
        np.zeros(_HIDDEN),
        chance.uniform(-1, 1, (_HIDDEN, 4)) / np.sqrt(_HIDDEN),
        np.zeros(4),
    ]
    weights = [torch.tensor(start, dtype=torch.float32, requires_grad=True) for start in starts]
    hidden, hidden_bias, output, output_bias = weights
    n_batches = len(kinds) // _BATCH
    optimiser = torch.optim.AdamW(weights, lr=3e-3, weight_decay=0.5)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, _EPOCHS * n_batches)
    for _ in range(_EPOCHS):
        for batch in np.array_split(chance.permutation(len(kinds)), n_batches):
            clause_of, ranks = spread(np.diff(offsets)[batch])
            kept = (chance.random((len(batch), width), np.float32) > dropout) / np.float32(1 - dropout)
            kept[:, -N_CUES:] = kept[:, -1:] > 0
            read = inputs[offsets[batch][clause_of] + ranks] * torch.from_numpy(kept[clause_of])
            firsts = torch.from_numpy(np.flatnonzero(ranks == 0))
            means = embedding_bag(torch.arange(len(read)), (read @ hidden + hidden_bias).relu(), firsts)
            optimiser.zero_grad()
            _loss(means @ output + output_bias, torch.from_numpy(kinds[batch])).backward()
            optimiser.step()
            schedule.step()
    return Layers(*(weight.detach().numpy() for weight in weights))


def _loss(logits: torch.Tensor, kinds: torch.Tensor) -> torch.Tensor:
    """A report is neutral in tone. The few reports weigh as much as all the praise and complaints."""
    is_report = kinds == FACTUAL
    is_opinion = ~is_report & (kinds != NEUTRAL)
    tone = cross_entropy(logits[:, :3], kinds.where(~is_report, NEUTRAL), label_smoothing=0.05)
    weights = is_report / is_report.sum().clamp(min=1) + is_opinion / is_opinion.sum().clamp(min=1)
    return tone + 0.1 * binary_cross_entropy_with_logits(
        logits[:, 3], is_opinion.float(), weights, reduction="sum"
    )
