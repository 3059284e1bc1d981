import unicodedata

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ntma.text.search import Search


def lit(query, text):
    search = Search(query)
    spans = search.spans(text)
    assert search.matches(pd.Series(["", text, "other"])).tolist() == [False, bool(spans), False]
    return [text[start:end] for start, end in spans]


@pytest.mark.parametrize(
    ("query", "text", "found"),
    [
        ("art", "Part of the ART, an artist's art.", ["ART", "art"]),
        ("art", "party artists", []),
        ("art*", "Part of the art, an artist's", ["art", "artist's"]),
        ("art", "state-of-the-art", ["art"]),
        ('"health care"', "Health  care and health-care", ["Health  care", "health-care"]),
        ("“health care”", "care for health. Care", []),
        ('"health car*', "health careers", ["health careers"]),
        ("we've", "We’ve won", ["We’ve"]),
        ("we’ve", "we've won", ["we've"]),
        ("nurse", "the nurse’s smile", ["nurse’s"]),
        ("e-mail", "an E-mail, not mail", ["E-mail"]),
        ("U.S.", "the U.S. and us", ["U.S"]),
        ("jo@example.org", "ask jo@example.org", ["jo@example.org"]),
        ("房间", "酒店的房间很干净", ["房间"]),
        ("房间很干净", "酒店的房间很干净", ["房间很干净"]),
        ("店", "酒店的房间", []),
        ("배달", "배달이 늦어요", ["배달이"]),
        ("ışık", "IŞIK ve Işık", ["IŞIK", "Işık"]),
        ("café", unicodedata.normalize("NFD", "CAFÉ"), [unicodedata.normalize("NFD", "CAFÉ")]),
        ("wifi", "ＷＩＦＩ很慢", ["ＷＩＦＩ"]),
        ("$", "paid $5", ["$"]),
        ("(*", "a (* b", []),
    ],
)
def test_whole_words_are_found(query, text, found):
    assert lit(query, text) == found


def test_every_word_must_occur_and_a_phrase_stays_in_one_text():
    texts = ["late parcel", "late", "parcel", "my parcel, late"]
    assert Search("parcel, late").matches(texts).tolist() == [True, False, False, True]
    assert Search('"late parcel"').matches(texts).tolist() == [True, False, False, False]
    assert Search.for_terms(["late parcel", "my"]).matches(texts).tolist() == [True, False, False, True]


def test_a_blank_query_matches_everything():
    assert not Search(" ")
    assert Search(" ").matches(["a", ""]).all()


WORDS = st.sampled_from(["a", "ab", "AB", "abc", "é", "b2", "да"])


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.lists(WORDS, max_size=5), max_size=5), st.lists(WORDS, min_size=1, max_size=2))
def test_a_phrase_matches_as_it_would_in_a_list_of_words(documents, phrase):
    texts, typed = [" ".join(words) for words in documents], " ".join(phrase)
    expected = [f" {typed} ".lower() in f" {text} ".lower() for text in texts]
    assert Search(f'"{typed}"').matches(texts).tolist() == expected
