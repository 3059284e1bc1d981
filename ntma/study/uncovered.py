"""Subjects that no topic covers: those that are new in a wave, or that the topics miss in all the texts."""

from collections.abc import Collection
from contextlib import suppress
from itertools import islice

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.linalg import norm

from ntma.analysis.novelty import Theme, Vectors, mean_direction, new_themes
from ntma.errors import InputError, TrainingError
from ntma.model.mentioning import features_in
from ntma.model.texts import TokenisedTexts
from ntma.study.naming import name_passage_sets
from ntma.study.snapshot import Snapshot
from ntma.study.store import Store
from ntma.study.waves import wave_of_rows
from ntma.text.language import stop_words, word_class
from ntma.text.tokens import spell, word_lists
from ntma.text.word_choices import WordChoices, choose_words
from ntma.topics.clusters import TWINS
from ntma.topics.features import PassageFeatures, summing
from ntma.topics.naming import Wording, name_topics
from ntma.topics.sources import ScoredPassages
from ntma.topics.spaces import fit_space

FEWEST_MENTIONS = 5
LEAST_RATE = 0.01
MOST_PROPOSALS = 8
MOST_PASSAGES = 5_000
MOST_TERMS = 5_000
NAMING_PASSAGES = 300
BLOCK = 50_000


class _ByMeaning:
    """Reads passages, given by their places in the study, as its encoder did. That knows any word."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def vectors(self, at: np.ndarray) -> Vectors:
        scored = self._store.scored
        rows = np.unique(scored.rows[at])
        own = np.flatnonzero(np.isin(scored.rows, rows))
        return scored.features_of(rows).exact_vectors[np.searchsorted(own, at)]

    def names(self, at: np.ndarray, members: np.ndarray, taken: Collection[str]) -> list[str]:
        texts = _texts(self._store, at)
        features = self._store.model.read_passages(texts)
        return name_passage_sets(self._store.model, texts, features, members[features.passages.rows], taken)


class _ByWords:
    """Reads passages in a space of their own words, as a model without an encoder knows only the old ones."""

    def __init__(self, store: Store, sample: np.ndarray) -> None:
        self._store = store
        model = store.model
        tokens = TokenisedTexts.of(_texts(store, sample))
        choices = WordChoices.typed(model.languages_, model.ignore_words, model.keep_words, None, None)
        self._vocabulary = choose_words(tokens, choices, MOST_TERMS).vocabulary
        self._ignored = list(map(spell, word_lists(choices.ignore_words)))
        encoded = self._vocabulary.encode(tokens)
        self._space = fit_space(encoded, tokens.passages, self._vocabulary, ignored=self._ignored)

    def vectors(self, at: np.ndarray) -> Vectors:
        """With the terms, since vectors from n-grams are too rough to go by alone."""
        features = self._read(_texts(self._store, at))
        terms = summing(features.passages.offsets) @ features.terms
        both = sparse.hstack([sparse.csr_matrix(features.document_vectors()), terms], "csr", np.float32)
        return sparse.diags(1 / norm(both, axis=1).clip(1e-12), dtype=np.float32) @ both

    def names(self, at: np.ndarray, members: np.ndarray, taken: Collection[str]) -> list[str]:
        texts = _texts(self._store, at)
        features = self._read(texts)
        wording = Wording(texts, self._space, self._read, self._store.model.languages_, self._ignored)
        strengths = sparse.csr_matrix(members[features.passages.rows])
        return [name.text for name in name_topics(wording, features, strengths, taken)]

    def _read(self, texts: pd.Series | list[str]) -> PassageFeatures:
        return features_in(self._space, self._vocabulary, TokenisedTexts.of(texts))


def uncovered(snapshot: Snapshot, wave: str | None) -> pd.DataFrame:
    """The subjects of a later wave that the first hardly raised, unless a topic has them, even a hidden one.

    With no earlier wave to go by, the passages that count for no topic are set against those that do.
    """
    store = snapshot.store
    scored = store.scored
    scored.check_teachable()
    counted = [snapshot.coding.counted(topic).passages for topic in snapshot.topics.listed]
    numbers, number = _wave_numbers(store, wave)
    is_new = (scored.answered & (numbers == number))[scored.rows]
    if number > 0:
        is_known = (scored.answered & (numbers == 0))[scored.rows]
    else:
        is_known = is_new & np.isin(np.arange(scored.n_passages), np.concatenate(counted))
        is_new &= ~is_known
    subjects = {}
    with suppress(InputError, TrainingError):  # there is too little text to find anything in
        if is_new.any() and is_known.any():
            subjects = _subjects(snapshot, counted, is_new, is_known, widen=number > 0)
    filler = word_class("empty", store.model.languages_) | stop_words(store.model.languages_)
    proposals = []
    for name, words in zip(subjects, word_lists(list(subjects)), strict=True):
        rows = pd.unique(scored.rows[subjects[name]])
        if not filler.issuperset(words):
            proposals.append((name, len(rows), rows.tolist()))
    table = pd.DataFrame(proposals, columns=["name", "mentions", "rows"])
    return table.astype({"mentions": int}).sort_values("mentions", ascending=False, ignore_index=True)


def _subjects(
    snapshot: Snapshot, counted: list[np.ndarray], is_new: np.ndarray, is_known: np.ndarray, *, widen: bool
) -> dict[str, np.ndarray]:
    """The passages of each new subject by its name, the clearest first."""
    store = snapshot.store
    scored = store.scored
    rows = np.union1d(_sampled_rows(scored, is_new), _sampled_rows(scored, is_known))
    sample = np.flatnonzero(np.isin(scored.rows, rows) & (is_new | is_known))
    mentions = store.model.fitted_.mentions
    reader = _ByMeaning(store) if mentions and mentions.space.reads_states else _ByWords(store, sample)
    vectors = reader.vectors(sample)
    in_topics = [np.isin(sample, own) for own in counted]
    themes = (
        theme
        for theme in new_themes(vectors, scored.rows[sample], is_new[sample], widen=widen)
        if not _is_a_topic(vectors, is_new[sample] & (theme.nearness(vectors) > 0), in_topics)
    )
    found = _members(scored, reader, list(islice(themes, MOST_PROPOSALS)), np.flatnonzero(is_new))
    if not found:
        return {}
    at = np.unique(np.concatenate([own[:: len(own) // NAMING_PASSAGES + 1] for own in (*found, sample)]))
    members = np.column_stack([np.isin(at, own) for own in found]).astype(np.float32)
    return dict(zip(reader.names(at, members, snapshot.topics.names.values()), found, strict=True))


def _wave_numbers(store: Store, wave: str | None) -> tuple[np.ndarray, int]:
    """Of each row and of `wave`, from 0. Without one, all rows are one wave."""
    if wave is None:
        return np.zeros(len(store.rows), int), 0
    waves = wave_of_rows(store.manifest.waves, wave).cat
    return waves.codes.to_numpy(), list(waves.categories).index(wave)


def _sampled_rows(scored: ScoredPassages, passages: np.ndarray) -> np.ndarray:
    """Rows that hold about `MOST_PASSAGES` in all, however long they are."""
    rows = np.random.default_rng(0).permutation(np.unique(scored.rows[passages]))
    return rows[: np.searchsorted(np.diff(scored.offsets)[rows].cumsum(), MOST_PASSAGES) + 1]


def _texts(store: Store, at: np.ndarray) -> pd.Series:
    whole = store.texts.iloc[store.scored.rows[at]]
    spans = zip(whole, store.passages.starts[at], store.passages.ends[at], strict=True)
    return pd.Series([text[start:end] for text, start, end in spans], dtype="str")


def _is_a_topic(vectors: Vectors, members: np.ndarray, in_topics: list[np.ndarray]) -> bool:
    """Topics catch much of a new subject by the way, so one must also mean the same, or hold little else."""
    centre = mean_direction(vectors, members)
    return any(
        2 * own[members].sum() > own.sum() or mean_direction(vectors, own & ~members) @ centre > TWINS
        for own in in_topics
        if 2 * own[members].sum() > members.sum()
    )


def _members(
    scored: ScoredPassages, reader: _ByMeaning | _ByWords, themes: list[Theme], at: np.ndarray
) -> list[np.ndarray]:
    """The passages of each theme that enough texts raise, the clearest first. `at` is no sample."""
    if not themes:
        return []
    blocks = (reader.vectors(at[first : first + BLOCK]) for first in range(0, len(at), BLOCK))
    nearness = np.hstack([[theme.nearness(vectors) for theme in themes] for vectors in blocks])
    found = [at[np.argsort(-own, kind="stable")[: np.count_nonzero(own)]] for own in nearness]
    fewest = max(FEWEST_MENTIONS, LEAST_RATE * len(np.unique(scored.rows[at])))
    return [passages for passages in found if len(np.unique(scored.rows[passages])) >= fewest]
