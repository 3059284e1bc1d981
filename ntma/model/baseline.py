"""What the model has to beat: a plain TF-IDF linear model, and a constant guess."""

from typing import Any

import numpy as np
import torch
from scipy import sparse

from ntma.model.estimator import TopicModel
from ntma.model.features import choose_pairs, count_features, table_size, weigh
from ntma.model.plan import most_linear_rows
from ntma.model.splits import fair_order
from ntma.network.hardware import side_by_side
from ntma.network.linear import fit_dual
from ntma.network.sparse import SparseMatrix, inverse_document_frequency
from ntma.text.tokens import Tokens


def baseline_scores(
    model: TopicModel, train: Tokens, labels: list[Any], test: Tokens
) -> dict[str, np.ndarray]:
    """Scores of the test rows, on the model's scale.

    "tfidf" is a linear SVM or a ridge regression on sublinear TF-IDF. It is fitted on words, and on words and
    pairs, and the two are averaged: which is better depends on the corpus, and the mean is about as good.
    """
    outcome, vocabulary = model.outcome_, model.fitted_.vocabulary
    assert outcome is not None
    rows = fair_order(train.digests)
    rows = rows[: most_linear_rows(train.lengths[rows], len(outcome.names))]
    targets = outcome.standardise(outcome.encode([labels[row] for row in rows.tolist()])[0]).astype(
        np.float32
    )
    encoded = vocabulary.encode(train.take(rows))
    pairs = choose_pairs(encoded, table_size(len(outcome.names)))
    features = []
    for part in (encoded, vocabulary.encode(test)):
        words, word_pairs = count_features(part, pairs)
        words = words[:, : encoded.n_words]
        features.append((words, sparse.hstack([words, word_pairs], format="csr")))

    def margins(known: sparse.csr_matrix, new: sparse.csr_matrix) -> np.ndarray:
        scales = inverse_document_frequency(known)
        matrix, goals = SparseMatrix(weigh(known, scales)), torch.as_tensor(targets)
        signed, penalty = (
            (2 * goals - 1, 0.5) if outcome.has_classes else (goals, 0.3)
        )  # LinearSVC(C=1), Ridge(0.3)
        dual, bias = fit_dual(
            lambda a: matrix @ (matrix.T @ a), signed, penalty=penalty, hinge=outcome.has_classes
        )
        return weigh(new, scales) @ (matrix.T @ dual).numpy() + bias.numpy()

    with side_by_side() as pool:
        mean = np.mean(list(pool.map(margins, *features)), axis=0)
    constant = np.tile(outcome.prior(targets), (len(test), 1))
    return {"tfidf": outcome.from_margins(mean), "constant": outcome.from_margins(constant)}
