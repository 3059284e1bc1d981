"""Tone as the models of format 2 read it, so that their new waves are counted like their first."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ntma.text.language import word_class
from ntma.text.passages import Passages
from ntma.text.tokens import Tokens, TokenVectors
from ntma.topics.features import summing, unit
from ntma.topics.tone_reader import ToneReader, follows

_NEGATION_REACH = 3


@dataclass(frozen=True, eq=False)
class LinearTone:
    """A probe on a passage's pooled vector, plus its English words of praise less those of complaint."""

    weights: np.ndarray  # (2, D), of which the first row is for tone
    bias: np.ndarray
    word_weight: np.ndarray  # one number, 0 unless the texts are English
    holds_opinions: ClassVar[bool] = True  # or the model would have had no tone

    def of(
        self, texts: Sequence[str], tokens: Tokens, passages: Passages, states: TokenVectors
    ) -> np.ndarray:
        offsets = passages.token_offsets
        scores = unit(states.sums(offsets)) @ self.weights[0] + self.bias[0]

        def listed(name: str) -> np.ndarray:
            return tokens.by_word(word_class(name, "en").__contains__)[tokens.ids]

        signs = (listed("praise").astype(np.float32) - listed("complaint")) * ~tokens.in_markup
        signs[follows(listed("negations"), tokens, offsets, _NEGATION_REACH)] *= -1
        words = (summing(offsets) @ signs).clip(-2, 2)
        return np.tanh((scores + self.word_weight * words) / (1 + self.word_weight / 2))

    def arrays(self) -> dict[str, np.ndarray]:
        return dict(vars(self))


AnyTone = ToneReader | LinearTone


def stored_tone(arrays: Mapping[str, np.ndarray]) -> AnyTone:
    """A model of format 2 keeps its probe when it is saved again."""
    if "word_weight" in arrays:
        return LinearTone(arrays["weights"], arrays["bias"], arrays["word_weight"])
    return ToneReader.from_arrays(arrays)
