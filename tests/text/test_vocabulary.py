import pytest

from ntma import InputError
from ntma.text import tokenize
from ntma.text.selection import Rules, choose_vocabulary
from ntma.text.stop_words import stop_words
from tests.corpora import planted

TEXTS = [
    *planted(60).texts,
    *["My credit card was not good, see www.example.com/parcel 42 <b>times</b>"] * 8,
    *["Credit. Card"] * 3,
]


def choose(texts=TEXTS, **rules):
    return choose_vocabulary(tokenize(texts), Rules(5_000, True, stop_words("en"), **rules))


def terms_in(vocabulary, text):
    counts = vocabulary.encode(tokenize([text])).term_counts
    return {vocabulary.terms[term]: count for term, count in zip(counts.indices, counts.data, strict=True)}


def test_terms_are_content_words_and_phrases():
    vocabulary, removed = choose()
    assert {"credit card", "good", "parcel", "times"} <= set(vocabulary.terms)
    assert not {"not", "42", "www", "example", "b"} & set(vocabulary.terms)
    assert "not" in vocabulary.words
    assert "not" in removed["stop words"]
    assert "42" in removed["numbers and signs"]


def test_a_phrase_counts_once_and_never_crosses_punctuation():
    vocabulary, _ = choose()
    assert terms_in(vocabulary, "CREDIT card credit  card parcel") == {"credit card": 2, "parcel": 1}
    assert terms_in(vocabulary, "credit, card") == {"credit": 1, "card": 1}
    assert terms_in(vocabulary, "http://example.com/parcel") == {}


def test_words_can_be_ignored_and_kept():
    vocabulary, removed = choose(ignored={"parcel", "credit card"}, kept={"not"})
    assert terms_in(vocabulary, "not my credit card parcel") == {"not": 1}
    assert removed["ignored words"] == ["parcel"]


def test_a_small_corpus_keeps_words_that_are_said_once():
    assert len(choose(["late parcel", "rude staff", "high price"])[0].terms) == 6


def test_stop_words_alone_are_refused():
    with pytest.raises(InputError, match="stop words"):
        choose(["the and of", "it is not"])
