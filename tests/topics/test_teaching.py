"""Describing, narrowing, splitting and correcting topics, on passages whose meanings are known."""

import numpy as np
import pytest
from scipy import sparse

from ntma.text.passages import cut_passages
from ntma.text.tokens import tokenize
from ntma.topics.describing import against, describe, narrow, says_more
from ntma.topics.features import PassageFeatures, unit
from ntma.topics.teaching import Detector, corrected, imitate, most_teaching, pull_of, split

WORDS = ["food", "cold", "tasty", "staff", "rude", "potholes", "terrible"]
MEANINGS = dict(zip(WORDS, np.eye(384), strict=False))
TEXTS = ["food tasty"] * 150 + ["food cold"] * 20 + ["staff rude"] * 60 + ["terrible staff"] * 20
NONE = np.zeros(0, int)


def read(texts, noise=0.5):
    """A text means the sum of its words."""
    meanings = unit([sum(MEANINGS[word] for word in text.split()) for text in texts])
    meanings += noise * unit(np.random.default_rng(0).standard_normal(meanings.shape))
    terms = sparse.csr_matrix(unit([[word in text for word in WORDS] for text in texts]))
    return PassageFeatures(cut_passages(texts, tokenize(texts)), unit(meanings).astype(np.float16), terms)


def holding(word):
    return np.array([word in text for text in TEXTS])


def counts(detector, features):
    return Detector.from_json(detector.to_json()).scores(features) >= 1


@pytest.fixture(scope="module")
def features():
    return read(TEXTS)


def test_a_described_topic_catches_its_subject(features):
    assert np.array_equal(
        counts(describe(features, read(["food"], 0), NONE, "meaning"), features), holding("food")
    )


def test_an_absent_subject_takes_no_passages_of_its_tone_and_counts_once_it_comes(features):
    unread = read(["potholes potholes terrible"], 0)
    name = PassageFeatures(unread.passages, unread.vectors, sparse.csr_matrix(unread.terms.shape))
    detector = describe(features, name, NONE, "meaning")
    assert not counts(detector, features).any()
    assert counts(detector, read(["potholes"] * 5, 0.3)).all()


def test_a_narrow_code_counts_its_part_where_a_broad_reading_takes_the_whole_subject(features):
    name = read(["cold food"], 0)
    food = np.flatnonzero(holding("food"))
    assert counts(describe(features, name, NONE, "meaning"), features).sum() > 100
    assert np.array_equal(counts(narrow(features, name, NONE, food, None), features), holding("cold"))
    assert says_more({"cold", "food"}, features, food, WORDS)
    assert not says_more({"tasty", "food"}, features, food, WORDS)


def test_a_counterexample_takes_its_like_out(features):
    detector = describe(features, read(["staff"], 0), NONE, "meaning")
    counter = read(["terrible staff"], 0)
    pull = against(detector, counter)
    left = corrected(detector.scores(features), pull.scores(features)) >= 1
    assert corrected(detector.scores(counter), pull.scores(counter)) < 1
    assert left[holding("rude")].all()
    assert left[holding("terrible")].mean() < 0.5
    assert against(detector, read(["food"], 0)) is None


def test_a_correction_moves_its_like_and_nothing_else(features):
    scores = np.full(len(TEXTS), 0.6, np.float32)
    pull = pull_of(features, np.flatnonzero(holding("cold"))[:1], np.ones(1))
    assert np.array_equal(corrected(scores, pull.scores(features)) >= 1, holding("cold"))


def test_a_split_divides_exactly_the_parents_passages(features):
    parent = 1.5 * (holding("tasty") | holding("rude")).astype(np.float32)
    parts = split(features, parent, 2).strengths(features, parent)
    assert np.array_equal(parts.sum(axis=1), parent)
    assert sorted((parts > 0).sum(axis=0)) == [60, 150]


@pytest.mark.parametrize("word", ["cold", "staff", "potholes"])
def test_an_imitation_counts_the_same_passages(features, word):
    assert np.array_equal(counts(imitate(features, holding(word)), features), holding(word))


def test_the_rows_to_review_are_new_and_distinct(features):
    strengths = np.column_stack([holding("food"), holding("staff")]).astype(np.float32)
    assert sorted(most_teaching(features, strengths, np.arange(230), 50)) == list(range(230, 250))
