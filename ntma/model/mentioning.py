"""The part of a model that reads passage by passage: which topics each raises, and in what tone."""

from dataclasses import dataclass, replace

import numpy as np

from ntma.model.texts import TokenisedTexts
from ntma.network.batches import PassageTopics
from ntma.text.vocabulary import Encoded, Vocabulary
from ntma.topics.detectors import Detectors, strengths_of
from ntma.topics.features import PassageFeatures, Space, summing
from ntma.topics.shares import token_topics
from ntma.topics.tone import Tone

_CLAIMED = 0.8  # of its words, at most, by the topics that a passage counts for


@dataclass(frozen=True)
class MentionModel:
    space: Space
    detectors: Detectors
    headings: list[int]  # the heading of each topic, from 0
    guides_network: bool  # t and attention follow the passages; otherwise the detectors follow from β
    tone: Tone | None = None

    def topics_in(self, features: PassageFeatures) -> PassageTopics:
        passages, scores = features.passages, self.detectors.scores(features)
        shares, likeness = _CLAIMED * token_topics(scores), scores.clip(min=0) + 1e-6
        # The rest of a passage goes by its likeness to every topic, which places it among its own topic's.
        shares += (1 - shares.sum(1, keepdims=True)) * likeness / likeness.sum(1, keepdims=True)
        words = summing(passages.offsets, passages.sizes) @ shares
        return PassageTopics(words, passages.sizes, strengths_of(scores))

    def tone_of(self, texts: TokenisedTexts, features: PassageFeatures) -> np.ndarray | None:
        if self.tone is None:
            return None
        vectors = passage_vectors(texts) * features.has_content[:, None]
        return self.tone.of(vectors, texts, texts.passages.token_offsets).astype(np.float32)


def features_in(
    space: Space, vocabulary: Vocabulary, texts: TokenisedTexts, encoded: Encoded | None = None
) -> PassageFeatures:
    """`texts` carry the frozen encoder's states, if the space reads them."""
    encoded = replace(vocabulary.encode(texts) if encoded is None else encoded, states=texts.states)
    return space.features(encoded, texts.passages, vocabulary.words)


def passage_vectors(texts: TokenisedTexts) -> np.ndarray:
    """The encoder's own, without the corpus's centring."""
    assert texts.states is not None
    return texts.states.sums(texts.passages.token_offsets)
