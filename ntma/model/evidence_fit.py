"""Fitting word evidence, and calibrating it on rows that it has not seen."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from ntma.model.blending import evidence_mixing
from ntma.model.evidence import Evidence
from ntma.model.features import (
    choose_pairs,
    common_keys,
    count_features,
    learn_scales,
    sentence_vectors,
    spellings,
    table_size,
    weigh,
    weigh_pairs,
)
from ntma.network.config import Config
from ntma.network.linear import fit_dual
from ntma.network.sparse import SparseMatrix
from ntma.outcomes import Outcome
from ntma.text.encoded import Encoded
from ntma.text.subwords import character_grams

_USUAL_TOKENS = 50
_REFIT_FROM = 0.02  # a smaller share of the rows is not worth a second fit
_BAYES_PSEUDO_COUNT = 0.1


@dataclass(frozen=True)
class Checked:
    evidence: Evidence
    unseen_scores: np.ndarray  # by row, from a fit without that row; NaN where there was none
    bend: float


def fit_evidence(
    encoded: Encoded,
    words: list[str],
    targets: np.ndarray,
    folds: np.ndarray,
    outcome: Outcome,
    config: Config,
    device: torch.device,
) -> Checked:
    """Rows are scored fold by fold; those of a negative fold are only ever trained on."""
    fitter = _Fitter(encoded, words, targets, outcome, _for_length(config, encoded.lengths.mean()), device)
    held = folds >= 0
    unseen = np.zeros((len(folds), targets.shape[1] * (1 + outcome.exclusive)), dtype=np.float32)
    for fold in np.unique(folds[held]):
        evidence = fitter.fit(folds != fold)
        unseen[folds == fold] = evidence.scores_of(*fitter.features(folds == fold), [])
    if not 0 < held.mean() < _REFIT_FROM:
        evidence = fitter.fit(np.ones(len(folds), dtype=bool))
    mixing, offset, bend = evidence_mixing(unseen[held], targets[held], outcome.prior(targets), outcome)
    return Checked(
        evidence.mixed(mixing, offset), np.where(held[:, None], unseen @ mixing + offset, np.nan), bend
    )


def _for_length(config: Config, mean_tokens: float) -> Config:
    """Short texts share few exact words and need spellings. Long ones share many, and gain from pairs."""
    length = float(np.clip((mean_tokens / _USUAL_TOKENS) ** 0.5, 0.5, 3))
    return replace(
        config, spelling_weight=config.spelling_weight / length, pair_weight=config.pair_weight * length**0.5
    )


class _Fitter:
    def __init__(
        self,
        encoded: Encoded,
        words: list[str],
        targets: np.ndarray,
        outcome: Outcome,
        config: Config,
        device: torch.device,
    ) -> None:
        self.targets, self.outcome, self.config, self.device = targets, outcome, config, device
        most = table_size(targets.shape[1])
        self.pairs = choose_pairs(encoded, most if config.pair_weight else 0)
        self.grams = common_keys(character_grams(words)[0], most // 3 if config.spelling_weight else 0)
        self.spellings = SparseMatrix(spellings(words, self.grams), device)
        word_counts, self.pair_counts = count_features(encoded, self.pairs)
        self.word_counts = word_counts[:, : len(words)] if encoded.new_words else word_counts
        self.vectors = (
            np.zeros((len(encoded), 0), np.float32)
            if encoded.states is None
            else sentence_vectors(encoded)[0]
        )

    def features(self, rows: np.ndarray) -> tuple[sparse.csr_matrix, sparse.csr_matrix, np.ndarray]:
        return self.word_counts[rows], self.pair_counts[rows], self.vectors[rows]

    def fit(self, rows: np.ndarray) -> Evidence:
        """An SVM or a ridge regression; for classes, the columns of complement naive Bayes follow it."""
        targets, outcome, config = self.targets[rows], self.outcome, self.config
        scales, matrices = self._weighted(rows)
        words, pairs = matrices
        vectors = torch.as_tensor(self.vectors[rows], device=self.device)
        vector_weight = config.vector_weight if vectors.shape[1] else 0.0

        def weights(dual: Tensor) -> list[Tensor]:
            dual = dual / (1 + config.pair_weight + config.spelling_weight + vector_weight)
            own = words.T @ dual
            by_gram = self.spellings.T @ own * config.spelling_weight
            by_pair, by_vector = pairs.T @ (dual * config.pair_weight), vectors.T @ (dual * vector_weight)
            return [own.add_(self.spellings @ by_gram), by_pair, by_gram, by_vector]

        def kernel(dual: Tensor) -> Tensor:
            by_word, by_pair, _, by_vector = weights(dual)
            return (words @ by_word).add_(pairs @ by_pair).addmm_(vectors, by_vector)

        goals = torch.as_tensor(targets, device=self.device)
        signed = 2 * goals - 1 if outcome.has_classes else goals
        dual, bias = fit_dual(kernel, signed, penalty=config.evidence_penalty, hinge=outcome.has_classes)
        tables = [*weights(dual), bias]
        if outcome.exclusive:
            bayes = [_complement_bayes(matrix.T @ goals) for matrix in matrices]
            bayes += map(torch.zeros_like, tables[2:])
            tables = [torch.cat(both, -1) for both in zip(tables, bayes, strict=True)]
        return Evidence(self.pairs, self.grams, *scales, *(table.cpu().numpy() for table in tables))

    def _weighted(self, rows: np.ndarray) -> tuple[list[np.ndarray], list[SparseMatrix]]:
        words, pairs = (
            counts if rows.all() else counts[rows] for counts in (self.word_counts, self.pair_counts)
        )
        scales = [learn_scales(counts, self.targets[rows], self.outcome) for counts in (words, pairs)]
        values = weigh(words, scales[0]), weigh_pairs(pairs, scales[1], words)
        return scales, [SparseMatrix(matrix, self.device) for matrix in values]


def _complement_bayes(sums: Tensor) -> Tensor:
    """Rennie et al. (2003): a feature speaks for a class by being rare in all the others."""
    others = sums.sum(1, keepdim=True) - sums + _BAYES_PSEUDO_COUNT
    logs = (others.sum(0) / others).log_()
    return (logs - logs.mean(1, keepdim=True)) * (sums.sum(1, keepdim=True) > 0)
