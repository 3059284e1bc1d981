from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ntma.study.feelings import FEELINGS, NONE, Feelings, counts_as
from ntma.topics.features import unit

TOPIC = 7


def felt(mentions, setting="varied", rulings=None, coded=None, vectors=None):
    """The feelings of mentions, each a list of its passages' tones, and of the passages."""
    tone = np.concatenate(mentions).astype(np.float32)
    scored = SimpleNamespace(
        n_rows=len(mentions),
        rows=np.repeat(np.arange(len(mentions)), [len(mention) for mention in mentions]),
        digests=np.arange(len(mentions), dtype=np.uint64),
        features=SimpleNamespace(vectors=np.eye(len(tone)) if vectors is None else unit(vectors)),
    )
    said = ({(row, TOPIC): feeling for row, feeling in (each or {}).items()} for each in (rulings, coded))
    feelings = Feelings(scored, tone, setting, *said)
    passages = np.arange(len(tone))
    return feelings.of_mentions(passages, [TOPIC]), feelings.of_passages(passages, [TOPIC])


def names(codes):
    return [None if code == NONE else FEELINGS[code] for code in codes]


MENTIONS = [[-0.9, 0.9], [-0.9, 0, 0, 0, 0], [0], [0.4], [0.9, 0, 0], [-0.4], [np.nan]]


@pytest.mark.parametrize(
    ("setting", "expected"),
    [
        ("varied", ["mixed", "complaint", "neutral", "praise", "praise", "complaint", None]),
        ("complaints", ["mixed", "complaint", "complaint", "complaint", "praise", "complaint", None]),
        ("praise", ["mixed", "complaint", "praise", "praise", "praise", "praise", None]),
        (None, ["neutral", "neutral", "neutral", "praise", "neutral", "complaint", None]),
    ],
)
def test_the_question_settles_only_plain_mentions(setting, expected):
    assert names(felt(MENTIONS, setting)[0]) == expected


def test_a_mixed_mention_counts_for_both_and_is_quoted_by_passage():
    mentions, passages = felt([[-0.9, 0.9, 0], [0.9]])
    assert counts_as(mentions, "complaint").tolist() == [True, False]
    assert counts_as(mentions, "praise").tolist() == [True, True]
    assert names(passages) == ["complaint", "praise", "neutral", "praise"]


def test_a_correction_teaches_only_what_is_like_it_and_was_read_alike():
    vectors = [[1, 0], [1, 0.2], [1, 0.2], [0, 1]]
    mentions = [[0.9], [0.8], [0.0], [0.9]]
    ruled, _ = felt(mentions, rulings={0: "complaint"}, vectors=vectors)
    assert names(ruled) == ["complaint", "complaint", "neutral", "praise"]
    coded, _ = felt(mentions, coded={0: "complaint"}, vectors=vectors)
    assert names(coded) == ["complaint", "praise", "neutral", "praise"]


def test_a_correction_to_neutral_holds_against_the_question():
    mentions, _ = felt([[0], [0], [0]], "complaints", {0: "neutral"}, vectors=[[1, 0], [1, 0.1], [0, 1]])
    assert names(mentions) == ["neutral", "neutral", "complaint"]


def test_a_plain_passage_beside_the_corrected_one_teaches_nothing():
    vectors = [[1, 0], [0, 1], [1, 0], [0, 1]]
    mentions, _ = felt([[0.9, 0], [0.9], [0]], rulings={0: "complaint"}, vectors=vectors)
    assert names(mentions) == ["complaint", "complaint", "neutral"]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.lists(st.lists(st.floats(-1, 1), min_size=1, max_size=4), min_size=2, max_size=5),
    st.sampled_from(["varied", "complaints", "praise"]),
    st.sampled_from(FEELINGS),
)
def test_a_ruling_is_final_and_a_mention_has_a_passage_for_each_of_its_feelings(mentions, setting, ruling):
    of_mentions, of_passages = felt(mentions, setting, {0: ruling}, coded={0: "praise"})
    assert FEELINGS[of_mentions[0]] == ruling
    firsts = np.cumsum([0, *map(len, mentions[:-1])])
    assert (np.bitwise_or.reduceat(of_passages, firsts) == of_mentions)[1:].all()
