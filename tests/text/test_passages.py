import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ntma.text.passages import cut_passages
from ntma.text.tokens import tokenize


def cut(texts):
    passages = cut_passages(texts, tokenize(texts))
    spans = [texts[row][a:b] for row, a, b in zip(passages.rows, passages.starts, passages.ends, strict=True)]
    return [spans[a:b] for a, b in zip(passages.offsets, passages.offsets[1:], strict=False)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Good food, but slow service. Never again", ["Good food", "but slow service", "Never again"]),
        ("Staff were kind and the room was clean", ["Staff were kind", "and the room was clean"]),
        ("Sadly, the lift broke, again", ["Sadly, the lift broke, again"]),
        ("It cost 1,200.50 at 10:30 today", ["It cost 1,200.50 at 10:30 today"]),
        ("Trip Verified | Seats were fine", ["Trip Verified", "Seats were fine"]),
        ("The line was\nwrapped here.Then it went on", ["The line was\nwrapped here", "Then it went on"]),
        ("@airline my bag is lost", ["my bag is lost"]),
        ("房间很干净，服务不太好。", ["房间很干净", "服务不太好"]),
        ("", []),
    ],
)
def test_a_text_is_cut_at_its_clauses(text, expected):
    assert cut([text]) == [expected]


def test_an_encoder_reads_a_short_text_whole_and_a_long_one_by_sentence():
    texts = ["Nice room, bad bed. Kind staff.", "The room was nice, and the bed was bad. " * 5]
    opens = cut_passages(texts, tokenize(texts)).opens.tolist()
    assert opens == [True, False, False, *[True, False] * 5]


def test_a_text_without_punctuation_still_comes_in_passages():
    texts = ["word " * 500]
    assert cut_passages(texts, tokenize(texts)).sizes.max() <= 60


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.text("ab Y.,!\n|é房😀\ud800@<>", max_size=30), min_size=1, max_size=5))
def test_every_token_is_in_one_passage_whatever_the_other_texts(texts):
    tokens = tokenize(texts)
    passages = cut_passages(texts, tokens)
    assert np.array_equal(passages.token_offsets[passages.offsets], tokens.offsets)
    assert (passages.sizes > 0).all()
    assert cut(texts) == [cut([text])[0] for text in texts]
