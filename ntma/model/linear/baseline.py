"""What the model has to beat: scikit-learn's own TF-IDF linear model, and a constant guess."""

import warnings
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import Ridge
from sklearn.svm import LinearSVC

from ntma.model.linear.features import choose_pairs, count_features, most_linear_rows, table_size
from ntma.model.splits import fair_order
from ntma.model.texts import Texts
from ntma.network.hardware import side_by_side

if TYPE_CHECKING:
    from ntma.model.estimator import TopicModel


def baseline_scores(
    model: "TopicModel", train: Texts, labels: list[Any], test: Texts
) -> dict[str, np.ndarray]:
    """Scores of the test rows, on the model's scale. Only the counting of words is shared with the model.

    "tfidf" is `LinearSVC()` or `Ridge(0.3)` on sublinear TF-IDF. It is fitted on words, and on words and
    pairs, and the two are averaged: which is better depends on the corpus, and the mean is about as good.
    """
    outcome, vocabulary = model.outcome_, model.fitted_.vocabulary
    assert outcome is not None
    train, test = model.fitted_.tokenise(train), model.fitted_.tokenise(test)
    rows = fair_order(train.digests)
    rows = rows[: most_linear_rows(train.lengths[rows], len(outcome.names))]
    targets = outcome.standardise(outcome.encode([labels[row] for row in rows.tolist()])[0])
    encoded = vocabulary.encode(train.take(rows))
    pairs = choose_pairs(encoded, table_size(len(outcome.names)))
    features = []
    for part in (encoded, vocabulary.encode(test)):
        words, word_pairs = count_features(part, pairs)
        words = words[:, : encoded.n_words]
        features.append((words, sparse.hstack([words, word_pairs], format="csr")))

    def margins(known: sparse.csr_matrix, new: sparse.csr_matrix) -> np.ndarray:
        tfidf = TfidfTransformer(sublinear_tf=True).fit(known)
        known, new = (tfidf.transform(counts.astype(float)) for counts in (known, new))
        if not outcome.has_classes:
            return Ridge(0.3).fit(known, targets[:, 0]).predict(new)[:, None]
        return np.column_stack([_svm_margins(known, column, new) for column in targets.T])

    with side_by_side() as pool, warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        mean = np.mean(list(pool.map(margins, *features)), axis=0)
    constant = np.tile(outcome.prior(targets), (len(test), 1))
    return {"tfidf": outcome.from_margins(mean), "constant": outcome.from_margins(constant)}


def _svm_margins(known: sparse.csr_matrix, marks: np.ndarray, new: sparse.csr_matrix) -> np.ndarray:
    if marks.min() == marks.max():  # a class or tag that these rows never or always have
        return np.full(new.shape[0], 2.0 * marks[0] - 1)
    return LinearSVC(dual=True, tol=0.1, random_state=0).fit(known, marks).decision_function(new)
