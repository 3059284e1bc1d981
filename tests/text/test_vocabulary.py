import pytest

from ntma import InputError
from ntma.text import tokenize
from ntma.text.tokens import split_words
from ntma.text.word_choices import WordChoices, choose_words
from tests.corpora import planted

TEXTS = [
    *planted(60).texts,
    *["My credit card was not good, see www.example.com/parcel 42 <b>times</b>"] * 8,
    *["Credit. Card"] * 3,
]


def chosen(texts=TEXTS, language="auto", ignored=None, kept=None, seeds=None, vocabulary=None):
    return choose_words(tokenize(texts), WordChoices.typed(language, ignored, kept, seeds, vocabulary), 5_000)


def choose(*texts, **choices):
    words = chosen(*texts, **choices)
    return words.vocabulary, words.removed


def terms_in(vocabulary, text):
    counts = vocabulary.encode([text]).term_counts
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


@pytest.mark.parametrize(
    "typed", ["酒店，房间", "酒店、房间", "酒店; 房间\n", ["酒店,房间"], ("酒店", " 房间", "")]
)
def test_lists_are_split_at_any_separator(typed):
    assert split_words(typed) == ["酒店", "房间"]


def test_every_entry_without_effect_is_named():
    words = chosen(ignored=["parcel,zebra; credit card", "card credit"], kept="yak", seeds=[["good", "gnu"]])
    assert not {"parcel", "credit card"} & set(words.vocabulary.terms)
    assert [note.split(": ")[1] for note in words.notes] == ["zebra, card credit.", "yak.", "gnu."]
    assert [[words.vocabulary.terms[term] for term in terms] for terms in words.seeds] == [["good"]]


def test_a_typed_phrase_need_not_be_a_common_one():
    texts = ["Trip Verified good seat", "a long trip", "a verified seat"]
    vocabulary, _ = choose(texts, ignored="trip verified", kept="long trip")
    assert terms_in(vocabulary, "Trip Verified: a long trip, verified") == {"long trip": 1, "verified": 1}


def test_a_flat_list_of_seeds_and_an_unknown_language_are_refused():
    with pytest.raises(InputError, match="not one flat list"):
        chosen(seeds=["delivery", "late"])
    with pytest.raises(InputError, match="no language 'xx'"):
        chosen(language="en, xx")


def test_no_piece_of_a_contact_is_a_known_word():
    text = (
        "Ring tel555 867 5309 or 020-7946-0958, card 4111 2222 3333 4444, zoe.quux@frob.example, late parcel"
    )
    vocabulary, removed = choose([text, text + " again"])
    known = {word for word in vocabulary.words if not word.startswith("[contact ")}
    assert known == {"ring", "or", "card", "late", "parcel", "again"}
    assert removed == {"stop words": ["or", "again"]}


def test_the_predictor_reads_markup_and_topics_do_not():
    vocabulary, _ = choose(["Late parcel\n> rude staff", "Wet box !a.png|width=600!"])
    assert set(vocabulary.terms) == {"late", "parcel", "wet", "box"}
    assert {"rude", "png"} <= set(vocabulary.words)


def test_a_given_vocabulary_may_hold_compounds_and_phrases():
    given = ["E-mail", "credit_card", "long-term", "late fee", "C#"]
    vocabulary, _ = choose(["An e-mail on my credit_card: a long-term late fee in C#"], vocabulary=given)
    assert vocabulary.terms == [term.lower() for term in given]
    assert terms_in(vocabulary, " and ".join(given)) == dict.fromkeys(vocabulary.terms, 1)


@pytest.mark.parametrize(
    ("texts", "terms"),
    [
        (["IŞIK KIRIK", "Işık Kırık", "ışık kırık"], {"ışık", "kırık"}),
        (["배달이 고양이", "배달은 고양이", "배달을 고양이"], {"배달", "고양이"}),
        (["lost bags", "lost bags", "lost bag"], {"lost", "bags"}),
        (["die Häuser sind alt", "das Haus ist alt", "ein Haus ist alt"], {"haus", "alt"}),
        (["wi-fi slow", "wifi slow"], {"wifi", "slow"}),
    ],
)
def test_forms_of_a_word_are_one_term(texts, terms):
    vocabulary, _ = choose(texts)
    assert all(set(terms_in(vocabulary, text)) == terms for text in texts)


def test_a_phrase_is_spelled_as_it_is_written():
    texts = [*TEXTS, *["United States"] * 9, *["united state"] * 6, *["a state"] * 20]
    vocabulary, _ = choose(texts)
    assert terms_in(vocabulary, "united state, united states, states") == {"united states": 2, "state": 1}
    assert "united states" not in choose(texts, ignored="united states")[0].terms
    assert terms_in(choose([*texts, "states"], kept="states")[0], "states, state") == {
        "states": 1,
        "state": 1,
    }


def test_each_language_of_a_mix_loses_its_own_stop_words():
    english = [f"The car was parked near the gate number {n} for the whole week" for n in range(12)]
    french = [f"Nous avons attendu {n} heures dans la gare avec les enfants" for n in range(8)]
    words = chosen(english + french)
    assert words.languages == ["en", "fr"]
    used = set(" ".join(words.vocabulary.terms).split())
    assert {"car", "gare"} <= used
    assert not {"nous", "avons", "dans", "was"} & used
    assert chosen(english + french, language=["en", "FR"]).vocabulary.terms == words.vocabulary.terms
