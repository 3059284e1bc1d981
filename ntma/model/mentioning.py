"""The part of a model that reads passage by passage: which topics each raises, and in what tone."""

from dataclasses import dataclass, replace

import numpy as np

from ntma.model.texts import TokenisedTexts
from ntma.text.vocabulary import Encoded, Vocabulary
from ntma.topics.detectors import Detectors
from ntma.topics.features import PassageFeatures, Space
from ntma.topics.finding import FoundTopics
from ntma.topics.tone_format_2 import AnyTone


@dataclass(frozen=True)
class MentionModel:
    space: Space
    detectors: Detectors
    headings: list[int]  # the heading of each topic, from 0
    guides_network: bool  # t and attention follow the detectors; otherwise the detectors follow from β
    tone: AnyTone | None = None

    @classmethod
    def of(cls, found: FoundTopics, *, guides_network: bool, tone: AnyTone | None = None) -> "MentionModel":
        return cls(found.space, found.detectors, found.headings.tolist(), guides_network, tone)

    @property
    def holds_opinions(self) -> bool:
        """Whether the texts that it was trained on do."""
        return self.tone is not None and self.tone.holds_opinions

    def tone_of(self, texts: TokenisedTexts, features: PassageFeatures) -> np.ndarray | None:
        if self.tone is None:
            return None
        assert texts.states is not None
        tone = self.tone.of(texts.strings(), texts, texts.passages, texts.states)
        return (tone * features.has_content).astype(np.float32)


def features_in(
    space: Space, vocabulary: Vocabulary, texts: TokenisedTexts, encoded: Encoded | None = None
) -> PassageFeatures:
    """`texts` carry the frozen encoder's states, if the space reads them."""
    encoded = replace(vocabulary.encode(texts) if encoded is None else encoded, states=texts.states)
    return space.features(encoded, texts.passages, vocabulary.words)
