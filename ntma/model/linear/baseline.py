"""What the model has to beat: scikit-learn's own TF-IDF linear model, and a constant guess."""

import warnings
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import Ridge
from sklearn.svm import LinearSVC

from ntma.memory import return_free_memory
from ntma.model.linear.features import choose_pairs, count_features, most_linear_rows, table_size
from ntma.model.splits import fair_order
from ntma.network.hardware import side_by_side
from ntma.text.tokens import WordIds, as_word_ids
from ntma.text.vocabulary import Vocabulary

if TYPE_CHECKING:
    from ntma.model.estimator import TopicModel


def baseline_scores(
    model: "TopicModel",
    train: Iterable[str] | WordIds,
    labels: list[Any],
    test: Iterable[str] | WordIds,
    report: Callable[[float], object] | None = None,
) -> dict[str, np.ndarray]:
    """Scores of the test rows, on the model's scale. Only the counting of words is shared with the model.

    "tfidf" is `LinearSVC()` or `Ridge(0.3)` on sublinear TF-IDF. It is fitted on words, and on words and
    pairs, and the two are averaged: which is better depends on the corpus, and the mean is about as good.
    """
    outcome = model.outcome_
    vocabulary = model.fitted_.vocabulary
    assert outcome is not None
    train, test = (as_word_ids(side, vocabulary.tokeniser_version) for side in (train, test))
    rows = fair_order(train.digests)
    rows = rows[: most_linear_rows(train.lengths[rows], len(outcome.names))]
    targets = outcome.standardise(outcome.encode([labels[row] for row in rows.tolist()])[0])
    train = train.take(rows)
    counts = _counts(vocabulary, train, test, table_size(len(outcome.names)))
    n_tested = len(test)
    del train, test  # on a large corpus, the fits need their room
    return_free_memory()
    mean = np.zeros((n_tested, targets.shape[1]))
    margins = _svm_margins if outcome.has_classes else _ridge_values
    # One fit at a time: liblinear's threads would share one random generator, and the score would vary.
    with side_by_side(), warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        for turn, with_pairs in enumerate((False, True)):
            seen, new = counts if with_pairs else (each[:, : len(vocabulary.words)] for each in counts)
            weigher = TfidfTransformer(sublinear_tf=True).fit(seen)
            seen, new = (weigher.transform(each, copy=False) for each in (seen, new))
            for column, marks in enumerate(targets.T):
                mean[:, column] += margins(seen, marks, new) / 2
                if report:
                    report((turn + (column + 1) / targets.shape[1]) / 2)
    constant = np.tile(outcome.prior(targets), (n_tested, 1))
    return {"tfidf": outcome.from_margins(mean), "constant": outcome.from_margins(constant)}


def _counts(
    vocabulary: Vocabulary, train: WordIds, test: WordIds, most_pairs: int
) -> list[sparse.csr_matrix]:
    """Of the known words and then the pairs, for each side."""
    pairs = choose_pairs(vocabulary.encode(train), most_pairs)

    def count(block: WordIds) -> sparse.csr_matrix:
        words, word_pairs = count_features(vocabulary.encode(block), pairs)
        return sparse.hstack([words[:, : len(vocabulary.words)], word_pairs], format="csr")

    return [sparse.vstack([*map(count, side.blocks())], format="csr") for side in (train, test)]


def _ridge_values(known: sparse.csr_matrix, values: np.ndarray, new: sparse.csr_matrix) -> np.ndarray:
    return Ridge(0.3).fit(known, values).predict(new)


def _svm_margins(known: sparse.csr_matrix, marks: np.ndarray, new: sparse.csr_matrix) -> np.ndarray:
    if marks.min() == marks.max():  # a class or tag that these rows never or always have
        return np.full(new.shape[0], 2.0 * marks[0] - 1)
    return LinearSVC(dual=True, tol=0.1, random_state=0).fit(known, marks).decision_function(new)
