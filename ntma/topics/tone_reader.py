"""A passage's tone, from −1, a complaint, to 1, praise. It is learned from made-up texts, never from labels.

A small network reads the encoder's state of each token, beside what a word list says of it. The passage takes
the mean of its tokens' hidden layers, and its tone is the chance of praise less the chance of complaint.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple, Self

import numpy as np
from scipy.special import softmax

from ntma.text.language import is_written_in
from ntma.text.passages import Passages
from ntma.text.tokens import Tokens, TokenVectors, block_bounds
from ntma.topics.features import summing, unit

CUE_SIGNS = np.array([1, -1, -1, -1, 1, -1, -1])  # the side that each of `cues_of` is usually on
N_CUES = len(CUE_SIGNS)
_STATE_LENGTH = 20  # so that its entries are near 1
_CUE_WEIGHT = 15  # nearly as loud as a whole state
_NEGATION_REACH = 3  # tokens
_EMOJI_ODDS = 3.0  # in logits. The English encoder has no emoji among its pieces
_BLOCK_TOKENS = 20_000


class Role(IntEnum):
    """Model files hold these numbers."""

    PRAISING = 1
    COMPLAINING = 2
    NEGATION = 3
    WISH = 4
    PRAISING_EMOJI = 5
    COMPLAINING_EMOJI = 6


class Layers(NamedTuple):
    """The outputs are the logits of neutral, complaint and praise, and then of opinion against report."""

    hidden: np.ndarray  # (D + N_CUES, H)
    hidden_bias: np.ndarray
    output: np.ndarray  # (H, 4)
    output_bias: np.ndarray


@dataclass(frozen=True, eq=False)
class ToneReader:
    layers: Layers
    roles: Mapping[str, int]  # by word
    learned_languages: Sequence[str]  # the encoder's
    languages: Sequence[str]  # the corpus's
    holds_opinions: bool = True  # the corpus does. Abstracts and news have warm words, but no praise

    def of(
        self, texts: Sequence[str], tokens: Tokens, passages: Passages, states: TokenVectors
    ) -> np.ndarray:
        """By passage. NaN in a text whose language the encoder did not learn."""
        logits = self._logits(tokens, passages.token_offsets, states)
        _, complaint, praise = softmax(logits[:, :3], axis=1).T
        is_read = is_written_in(texts, self.learned_languages, self.languages)
        return np.where(is_read[passages.rows], praise - complaint, np.nan)

    def opinion_share(self, tokens: Tokens, passages: Passages, states: TokenVectors) -> float:
        """The share of these passages that read more like an opinion than like a report."""
        return float(np.mean(self._logits(tokens, passages.token_offsets, states)[:, 3] > 0))

    def _logits(self, tokens: Tokens, offsets: np.ndarray, states: TokenVectors) -> np.ndarray:
        layers = self.layers
        roles = roles_of(tokens, self.roles)
        cues = cues_of(roles, tokens, offsets)
        is_prose = ~tokens.in_markup
        sums = np.zeros((len(offsets) - 1, len(layers.hidden_bias)), np.float32)
        for first, last in block_bounds(np.diff(offsets), _BLOCK_TOKENS):
            block = slice(offsets[first], offsets[last])
            hidden = (inputs_of(states, cues, block) @ layers.hidden + layers.hidden_bias).clip(min=0)
            sums[first:last] = summing(offsets[first : last + 1] - offsets[first], is_prose[block]) @ hidden
        total = summing(offsets)
        logits = sums / (total @ is_prose).clip(min=1)[:, None] @ layers.output + layers.output_bias
        logits[:, 1] += _EMOJI_ODDS * (total @ (roles == Role.COMPLAINING_EMOJI) > 0)
        logits[:, 2] += _EMOJI_ODDS * (total @ (roles == Role.PRAISING_EMOJI) > 0)
        return logits

    def arrays(self) -> dict[str, np.ndarray]:
        described = {name: value for name, value in vars(self).items() if name != "layers"}
        return self.layers._asdict() | {
            "description": np.frombuffer(json.dumps(described).encode(), np.uint8)
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        layers = Layers(*(arrays[name] for name in Layers._fields))
        return cls(layers, **json.loads(arrays["description"].tobytes()))


def roles_of(tokens: Tokens, roles: Mapping[str, int]) -> np.ndarray:
    """By token; 0 for none. An emoji goes by its first character, whatever its skin tone."""
    by_word = tokens.by_word(lambda word: roles.get(word if word[:1].isalnum() else word[:1], 0), np.int8)
    return by_word[tokens.ids] * ~tokens.in_markup


def cues_of(roles: np.ndarray, tokens: Tokens, offsets: np.ndarray) -> np.ndarray:
    """(tokens, N_CUES). The network learns what each is worth: "not bad" is less than "good"."""
    praises = roles == Role.PRAISING
    complains = roles == Role.COMPLAINING
    negated = follows(roles == Role.NEGATION, tokens, offsets, _NEGATION_REACH)
    # "Could be more helpful" is a wish, and "could not have been more helpful" is none.
    wished = follows(roles == Role.WISH, tokens, offsets) & ~follows(roles == Role.NEGATION, tokens, offsets)
    plain = ~negated & ~wished
    cues = [praises & plain, praises & negated, praises & wished, complains & ~negated, complains & negated]
    return np.column_stack([*cues, roles == Role.NEGATION, roles == Role.WISH])


def inputs_of(states: TokenVectors, cues: np.ndarray, block: slice) -> np.ndarray:
    vectors = unit(states.at(block).float().cpu().numpy())
    return np.hstack([_STATE_LENGTH * vectors, _CUE_WEIGHT * cues[block]], dtype=np.float32)


def follows(marks: np.ndarray, tokens: Tokens, offsets: np.ndarray, reach: float = np.inf) -> np.ndarray:
    """The tokens at most `reach` after a marked one, in its passage and with no punctuation between."""
    places = np.arange(len(marks))
    breaks = tokens.after_stop.copy()
    breaks[offsets[:-1]] = True
    last_mark = np.maximum.accumulate(np.where(marks, places, -1))
    last_break = np.maximum.accumulate(np.where(breaks, places, -1))
    return (last_mark >= last_break) & (places - last_mark <= reach)
