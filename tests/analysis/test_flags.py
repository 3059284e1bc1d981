import numpy as np
from scipy import sparse

from ntma.analysis.flags import duplicate_of, is_filler, is_formula
from ntma.analysis.matching import match, similarity


def block_topics(blocks):
    beta = np.repeat(np.eye(4)[blocks], 10, axis=1) + 0.001
    return beta / beta.sum(axis=1, keepdims=True)


def test_topics_are_matched_one_to_one_whatever_their_order():
    alike = similarity(block_topics([0, 0, 1, 2]), block_topics([3, 1, 0]), np.full(40, 1 / 40))
    pairs = match(alike)
    assert pairs.pop(2) == 1
    assert list(pairs.values()) == [2]


def test_the_smaller_of_two_twins_is_the_duplicate():
    beta = block_topics([0, 1, 0])
    alike = similarity(beta, beta, np.full(40, 1 / 40))
    assert duplicate_of(alike, np.array([0.2, 0.3, 0.5])).tolist() == [2, -1, -1]


def test_a_signature_is_a_formula_and_a_subject_is_not():
    rng = np.random.default_rng(0)
    signed, on_subject = rng.random((2, 300, 1)) < 0.3
    counts = np.hstack([signed * np.ones(5), on_subject * rng.poisson(3, (300, 5))])
    shares = np.hstack([signed, on_subject]) / 2
    assert is_formula(np.arange(10).reshape(2, 5), sparse.csr_matrix(counts), shares).tolist() == [
        True,
        False,
    ]


def test_a_topic_that_is_a_little_of_every_document_is_filler():
    shares = np.hstack([np.full((90, 1), 0.2), 0.8 * np.eye(9)[np.arange(90) % 9]])
    assert np.flatnonzero(is_filler(shares)).tolist() == [0]
