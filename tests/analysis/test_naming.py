from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import ntma
from ntma.analysis.naming import name_topics
from ntma.mentions.tone import is_subject


def sentences(*parts):
    return [" ".join(words) for words in product(*(part.split("|") for part in parts))]


THEMES = {
    "Waiting times": sentences(
        "the waiting time was|the waiting times were", "awful|too long|poor|bad|a joke"
    ),
    "Showers and toilets": sentences("the showers were|the toilets were", "dirty|closed|great|smelly|cold"),
    "Declined card": sentences("my card was declined", "today|again|abroad|twice|online"),
    "ATM": sentences("I think the ATM", "was great|is bad|broke|has gone|is terrible"),
    "Nothing": ["Nothing", "nothing", "Nothing really", "nothing"],
}
TEXTS = [text for texts in THEMES.values() for text in texts]
OWNERS = np.repeat(np.arange(len(THEMES)), [len(texts) for texts in THEMES.values()])


@pytest.fixture(scope="module")
def model():
    return ntma.TopicModel(5, preset="offline", settings={"max_steps": 1}).fit(TEXTS)


def names(model, texts=TEXTS, owners=OWNERS, n_topics=5, language="en", **keywords):
    features = model.read_passages(texts)
    strengths = sparse.csr_matrix(np.eye(n_topics)[np.asarray(owners, dtype=int)[features.passages.rows]])
    return name_topics(texts, features, strengths, model.read_passages, language, **keywords)


def test_names_are_noun_phrases_of_the_texts_in_any_order(model):
    found = names(model)
    assert found[1] in ("Showers and toilets", "Toilets and showers")
    assert [found[0], *found[2:]] == ["Waiting times", "Declined card", "ATM", "Nothing"]
    assert names(model, TEXTS[::-1], OWNERS[::-1]) == found


def test_ignored_words_and_names_in_use_are_avoided(model):
    found = names(model, ignored="toilets; waiting time", taken=["atm"])
    assert found[1] == "Showers"
    assert "aiting" not in found[0]
    assert found[3] != "ATM"


def test_no_contact_or_markup_becomes_a_name(model):
    texts = [
        f"@acme {word} zoe@frob.example 020 7946 0958 [~jsmith]" for word in ("refund", "refund", "late")
    ]
    assert names(model, texts, [0, 0, 0], 1) == ["Refund"]


def test_the_thing_under_review_is_no_subject(model):
    terms = np.array(model.terms_)
    beta = np.array([terms == "showers", terms == "toilets", terms == "atm"]) + 0.2 * (terms == "card")

    def subjects(texts):
        return is_subject(
            beta, terms, ["en"], ["Showers", "Cards", "ATM"], model.read_passages(texts)
        ).tolist()

    assert subjects([f"{text}, by card" for text in TEXTS]) == [True, False, True]
    assert subjects(TEXTS) == [True, True, True]


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.text("ab the.房间 1", max_size=12), st.integers(0, 2)), min_size=1, max_size=6))
def test_every_topic_gets_a_name_of_its_own(model, rows):
    found = names(model, *map(list, zip(*rows, strict=True)), 3)
    assert len({name.lower() for name in found if name.strip()}) == 3
