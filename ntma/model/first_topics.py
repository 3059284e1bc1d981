"""A fit's topics, as `ntma.topics` finds them: among passages, or in whole documents."""

from concurrent.futures import Executor
from dataclasses import dataclass, replace

import numpy as np
import torch

from ntma.model.encoding import phrases_with_states
from ntma.model.mentioning import MentionModel, features_in
from ntma.model.pretrained import Pretrained
from ntma.model.settings import Parameters
from ntma.model.texts import TokenisedTexts
from ntma.model.tone_learning import tone_for
from ntma.model.training_set import TrainingSet
from ntma.network.hardware import on_cpu_if_full
from ntma.text.tokens import spell, word_lists
from ntma.text.vocabulary import Encoded
from ntma.topics.detectors import fit_detectors
from ntma.topics.documents import document_topics
from ntma.topics.features import PassageFeatures, Space
from ntma.topics.finding import count_themes, find_topics, topics_from_beta
from ntma.topics.spaces import fit_space
from ntma.topics.tone_reader import ToneReader


@dataclass(frozen=True)
class Sample:
    """The first training texts, from which the detectors are made."""

    texts: TokenisedTexts
    data: TrainingSet
    parameters: Parameters
    encoder: Pretrained | None
    pool: Executor
    seed: int

    @property
    def encoded(self) -> Encoded:
        states = self.texts.states if self.encoder else None
        return replace(self.data.vocabulary.encode(self.texts), states=states)

    @property
    def ignored_words(self) -> list[str]:
        return [spell(words) for words in word_lists(self.parameters.choices.ignore_words)]

    def read(self, space: Space, texts: list[str]) -> PassageFeatures:
        tokens = phrases_with_states(texts, self.encoder, self.pool)
        return features_in(space, self.data.vocabulary, tokens)


def topics_of_passages(sample: Sample, labels: np.ndarray | None) -> tuple[MentionModel, np.ndarray]:
    """The detectors, and β."""
    data = sample.data
    found = find_topics(
        sample.encoded,
        sample.texts.passages,
        data.vocabulary,
        data.n_topics,
        most_topics=data.most_topics,
        texts=sample.texts.strings(),
        read=sample.read,
        languages=data.facts["languages"],
        names=sample.parameters.code_frame,
        labels=None if labels is None else labels[: len(sample.texts)],
        seeds=data.seeds,
        ignored=sample.ignored_words,
        seed=sample.seed,
    )
    return MentionModel.of(found, guides_network=True, tone=_tone(sample)), found.beta


def topics_of_articles(sample: Sample, beta: np.ndarray) -> tuple[MentionModel, np.ndarray]:
    """Topics of whole documents, with detectors that read by meaning, taught by ones that read terms."""
    encoded = sample.encoded
    passages = sample.texts.passages
    vocabulary = sample.data.vocabulary
    by_terms = topics_from_beta(beta, encoded, passages, vocabulary)
    members = by_terms.detectors.scores(by_terms.space.features(encoded, passages, vocabulary.words)) >= 1

    space = fit_space(encoded, passages, vocabulary, ignored=sample.ignored_words)
    features = space.features(encoded, passages, vocabulary.words)
    detectors = fit_detectors(features.exact_vectors, features.terms, members)
    found = replace(by_terms, space=space, detectors=detectors)
    return MentionModel.of(found, guides_network=True, tone=_tone(sample)), beta


def beta_of_documents(
    data: TrainingSet, labels: np.ndarray | None, label_weight: float, seed: int, device: torch.device
) -> np.ndarray:
    counts = data.encoded.term_counts

    def find(n_topics: int) -> np.ndarray:
        def on(place: torch.device) -> np.ndarray:
            return document_topics(
                counts,
                n_topics,
                labels=labels,
                label_weight=label_weight,
                seeds=data.seeds,
                seed=seed,
                device=place,
            )

        return on_cpu_if_full(on, device)

    beta = find(data.n_document_topics)
    if data.n_topics is None and (n_themes := count_themes(counts, beta)) < len(beta):
        return find(max(n_themes, len(data.seeds), 2))  # some were twins
    return beta


def _tone(sample: Sample) -> ToneReader | None:
    if sample.encoder is None:
        return None
    return tone_for(sample.encoder, sample.texts, sample.data.facts["languages"], sample.pool)
