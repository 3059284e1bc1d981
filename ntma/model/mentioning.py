"""The part of a model that reads passage by passage: which topics each raises, and in what tone."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from ntma.mentions.detectors import Detectors
from ntma.mentions.features import PassageFeatures, Space, summing
from ntma.mentions.shares import token_topics
from ntma.mentions.tone import Tone
from ntma.model.linear.features import summed_states
from ntma.model.texts import TokenisedTexts
from ntma.network.batches import PassageTopics
from ntma.text.vocabulary import Encoded, Vocabulary


@dataclass(frozen=True)
class MentionModel:
    space: Space
    detectors: Detectors
    headings: list[int]  # the heading of each topic, from 0
    guides_network: bool  # t and attention follow the passages; otherwise the detectors follow from β
    tone: Tone | None = None

    def topics_in(self, features: PassageFeatures) -> PassageTopics:
        passages, scores = features.passages, self.detectors.scores(features)
        shares = token_topics(features, scores)
        shares += (1 - shares.sum(1, keepdims=True)) / shares.shape[1]  # words of no topic favour none
        words = summing(passages.offsets, passages.sizes) @ shares
        return PassageTopics(words, passages.sizes, sparse.csr_matrix(scores * (scores >= 1)))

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
    return summed_states(texts.states, texts.passages.token_offsets)
