"""Word evidence: a linear model of words, pairs and character n-grams, fitted apart from the ELBO."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from ntma.model.linear.blend import evidence_mixing
from ntma.model.linear.features import (
    choose_pairs,
    common_keys,
    count_features,
    learn_scales,
    ngram_matrix,
    pair_ids,
    sentence_vectors,
    table_size,
    token_values,
    weigh_pairs,
)
from ntma.model.linear.solver import fit_dual
from ntma.model.settings import EvidenceSettings
from ntma.network.sparse import SparseMatrix
from ntma.outcomes import Outcome
from ntma.text.subwords import character_grams
from ntma.text.tfidf import tfidf
from ntma.text.vocabulary import NONE, Encoded

_USUAL_TOKENS = 50
_STRONGER_PENALTIES = (2.5, 5.0)
_REFIT_FROM = 0.02  # a smaller share of the rows is not worth a second fit
_BAYES_PSEUDO_COUNT = 0.1


@dataclass(frozen=True)
class WordEvidence:
    pairs: np.ndarray  # sorted keys
    grams: np.ndarray  # sorted hashes
    word_scales: np.ndarray  # with one more entry, for new words
    pair_scales: np.ndarray
    word_weights: np.ndarray  # (words, C), their n-grams' weights included
    pair_weights: np.ndarray
    gram_weights: np.ndarray  # a new word is judged by its spelling alone
    vector_weights: np.ndarray  # no rows, unless a frozen encoder's sentence vectors are features
    bias: np.ndarray

    def scores(self, encoded: Encoded) -> np.ndarray:
        vectors = (
            sentence_vectors(encoded)[0]
            if len(self.vector_weights)
            else np.zeros((len(encoded), 0), np.float32)
        )
        return self.scores_of(*count_features(encoded, self.pairs), vectors, encoded.new_words)

    def scores_of(
        self, words: sparse.csr_matrix, pairs: sparse.csr_matrix, vectors: np.ndarray, new_words: list[str]
    ) -> np.ndarray:
        values = tfidf(words, self._scales(new_words))
        known = len(self.word_weights)
        scores = (
            values[:, :known] @ self.word_weights
            + weigh_pairs(pairs, self.pair_scales, words) @ self.pair_weights
        )
        return (
            scores
            + values[:, known:] @ self._new_word_weights(new_words)
            + vectors @ self.vector_weights
            + self.bias
        )

    def contributions(self, encoded: Encoded, columns: np.ndarray) -> np.ndarray:
        """What each token adds to its document's score in that document's entry of `columns`."""
        words, pairs = count_features(encoded, self.pairs)
        rows = encoded.rows
        known = len(self.word_weights)
        is_new = encoded.words >= known
        columns = columns[rows]
        weights = self.word_weights[encoded.words.clip(max=known - 1), columns]
        weights[is_new] = self._new_word_weights(encoded.new_words)[
            encoded.words[is_new] - known, columns[is_new]
        ]
        added = (
            token_values(words, tfidf(words, self._scales(encoded.new_words)), rows, encoded.words) * weights
        )

        ids = pair_ids(encoded, self.pairs)
        at = np.flatnonzero(ids != NONE)
        halves = (
            token_values(pairs, weigh_pairs(pairs, self.pair_scales, words), rows[at], ids[at])
            * self.pair_weights[ids[at], columns[at]]
            / 2
        )
        added[at] += halves
        added[at - 1] += halves
        if len(self.vector_weights) and encoded.states is not None:
            states = encoded.states.at(slice(None)).float().cpu().numpy()
            along = np.einsum("id,id->i", states, self.vector_weights.T[columns])
            added += along / sentence_vectors(encoded)[1][rows]
        return added

    def mixed(self, mixing: np.ndarray, offset: np.ndarray) -> "WordEvidence":
        """The model whose scores are this one's times the matrix `mixing`, plus `offset`."""
        tables = ("word_weights", "pair_weights", "gram_weights", "vector_weights")
        mixing = mixing.astype(np.float32)
        weights = {name: getattr(self, name) @ mixing for name in tables}
        return replace(self, bias=(self.bias @ mixing + offset).astype(np.float32), **weights)

    def _scales(self, new_words: list[str]) -> np.ndarray:
        return np.pad(self.word_scales, (0, len(new_words)), mode="edge")

    def _new_word_weights(self, new_words: list[str]) -> np.ndarray:
        return ngram_matrix(new_words, self.grams) @ self.gram_weights


@dataclass(frozen=True)
class CrossFitted:
    evidence: WordEvidence
    unseen_scores: np.ndarray  # by row, from a fit without that row; NaN where there was none
    power: float  # as in `Blend`


def fit_evidence(
    encoded: Encoded,
    words: list[str],
    targets: np.ndarray,
    folds: np.ndarray,
    outcome: Outcome,
    settings: EvidenceSettings,
    device: torch.device,
) -> CrossFitted:
    """Rows are scored fold by fold; those of a negative fold are only ever trained on."""
    settings = _for_length(settings, encoded.lengths.mean())
    held = folds >= 0
    fitter = _Fitter(encoded, words, targets, outcome, settings, device)

    def cross_fit(candidate: EvidenceSettings) -> _Trial:
        unseen = np.zeros((len(folds), targets.shape[1] * (1 + outcome.exclusive)), dtype=np.float32)
        last = None
        for fold in np.unique(folds[held]):
            last = fitter.fit(folds != fold, candidate)
            unseen[folds == fold] = last.scores_of(*fitter.features(folds == fold), [])
        mixing, offset, power = evidence_mixing(unseen[held], targets[held], outcome.prior(targets), outcome)
        scores = np.where(held[:, None], unseen @ mixing + offset, np.nan)
        loss = float(outcome.loss(torch.from_numpy(scores[held]), torch.from_numpy(targets[held])).sum())
        return _Trial(candidate, last, mixing, offset, power, scores, loss)

    best = cross_fit(settings)
    # Sentence vectors fit noise easily, so noisy labels want them weaker, under a larger penalty.
    for stronger in _STRONGER_PENALTIES if encoded.states is not None and held.any() else ():
        penalty = settings.evidence_penalty * stronger
        trial = cross_fit(
            replace(settings, vector_weight=settings.vector_weight / 3, evidence_penalty=penalty)
        )
        if trial.loss >= best.loss:
            break
        best = trial
    evidence = best.last
    if evidence is None or held.mean() >= _REFIT_FROM:
        evidence = fitter.fit(np.ones(len(folds), dtype=bool), best.settings)
    return CrossFitted(evidence.mixed(best.mixing, best.offset), best.scores, best.power)


class _Trial(NamedTuple):
    settings: EvidenceSettings
    last: WordEvidence | None  # fitted without the last fold
    mixing: np.ndarray
    offset: np.ndarray
    power: float
    scores: np.ndarray
    loss: float


def _for_length(settings: EvidenceSettings, mean_tokens: float) -> EvidenceSettings:
    """Short texts share few exact words and need n-grams. Long ones share many, and gain from pairs."""
    length = float(np.clip((mean_tokens / _USUAL_TOKENS) ** 0.5, 0.5, 3))
    return replace(
        settings,
        spelling_weight=settings.spelling_weight / length,
        pair_weight=settings.pair_weight * length**0.5,
    )


class _Fitter:
    def __init__(
        self,
        encoded: Encoded,
        words: list[str],
        targets: np.ndarray,
        outcome: Outcome,
        settings: EvidenceSettings,
        device: torch.device,
    ) -> None:
        self.targets = targets
        self.outcome = outcome
        self.device = device
        most = table_size(targets.shape[1])
        self.pairs = choose_pairs(encoded, most if settings.pair_weight else 0)
        self.grams = common_keys(character_grams(words)[0], most // 3 if settings.spelling_weight else 0)
        self.ngrams = SparseMatrix(ngram_matrix(words, self.grams), device)
        word_counts, self.pair_counts = count_features(encoded, self.pairs)
        self.word_counts = word_counts[:, : len(words)] if encoded.new_words else word_counts
        self.vectors = (
            np.zeros((len(encoded), 0), np.float32)
            if encoded.states is None
            else sentence_vectors(encoded)[0]
        )

    def features(self, rows: np.ndarray) -> tuple[sparse.csr_matrix, sparse.csr_matrix, np.ndarray]:
        return self.word_counts[rows], self.pair_counts[rows], self.vectors[rows]

    def fit(self, rows: np.ndarray, settings: EvidenceSettings) -> WordEvidence:
        """An SVM or a ridge regression; for classes, the columns of complement naive Bayes follow it."""
        targets = self.targets[rows]
        outcome = self.outcome
        scales, matrices = self._weighted(rows)
        words, pairs = matrices
        vectors = torch.as_tensor(self.vectors[rows], device=self.device)
        vector_weight = settings.vector_weight if vectors.shape[1] else 0.0

        def weights(dual: Tensor) -> list[Tensor]:
            dual = dual / (1 + settings.pair_weight + settings.spelling_weight + vector_weight)
            own = words.T @ dual
            by_gram = self.ngrams.T @ own * settings.spelling_weight
            by_pair = pairs.T @ (dual * settings.pair_weight)
            by_vector = vectors.T @ (dual * vector_weight)
            return [own.add_(self.ngrams @ by_gram), by_pair, by_gram, by_vector]

        def kernel(dual: Tensor) -> Tensor:
            by_word, by_pair, _, by_vector = weights(dual)
            return (words @ by_word).add_(pairs @ by_pair).addmm_(vectors, by_vector)

        goals = torch.as_tensor(targets, device=self.device)
        signed = 2 * goals - 1 if outcome.has_classes else goals
        dual, bias = fit_dual(kernel, signed, penalty=settings.evidence_penalty, hinge=outcome.has_classes)
        tables = [*weights(dual), bias]
        if outcome.exclusive:
            bayes = [_complement_bayes(matrix.T @ goals) for matrix in matrices]
            bayes += map(torch.zeros_like, tables[2:])
            tables = [torch.cat(both, -1) for both in zip(tables, bayes, strict=True)]
        return WordEvidence(self.pairs, self.grams, *scales, *(table.cpu().numpy() for table in tables))

    def _weighted(self, rows: np.ndarray) -> tuple[list[np.ndarray], list[SparseMatrix]]:
        words, pairs = (
            counts if rows.all() else counts[rows] for counts in (self.word_counts, self.pair_counts)
        )
        scales = [learn_scales(counts, self.targets[rows], self.outcome) for counts in (words, pairs)]
        values = tfidf(words, scales[0]), weigh_pairs(pairs, scales[1], words)
        return scales, [SparseMatrix(matrix, self.device) for matrix in values]


def _complement_bayes(sums: Tensor) -> Tensor:
    """Rennie et al. (2003): a feature speaks for a class by being rare in all the others."""
    others = sums.sum(1, keepdim=True) - sums + _BAYES_PSEUDO_COUNT
    logs = (others.sum(0) / others).log_()
    return (logs - logs.mean(1, keepdim=True)) * (sums.sum(1, keepdim=True) > 0)
