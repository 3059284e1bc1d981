import numpy as np
import pytest

from ntma.analysis.words import frex, log_odds_z, relevance
from ntma.topics.naming import default_name, usual_spellings


def test_relevance_runs_from_lift_to_probability():
    beta, overall = np.array([0.6, 0.3, 0.1]), np.array([0.8, 0.19, 0.01])
    assert np.exp(relevance(beta, overall, 1)) == pytest.approx(beta)
    assert np.exp(relevance(beta, overall, 0)) == pytest.approx(beta / overall)


def test_frex_prefers_a_word_that_is_both_frequent_and_exclusive():
    score = frex(np.array([0.5, 0.3, 0.15, 0.05]), np.array([0.1, 0.8, 0.2, 0.9]))
    assert score == pytest.approx([0.4, 0.75, 0.5, 0.4])


def test_a_frequent_difference_outranks_a_rare_one():
    assert log_odds_z(np.array([50, 1, 49]), np.array([100, 0, 900])).argsort().tolist() == [2, 1, 0]


def test_names_skip_repeats_and_prefer_phrases():
    terms = ["card", "cards", "credit card", "deliver", "delivery", "late", "post"]
    assert default_name(terms) == "Credit card, deliver, late"
    assert default_name(terms, {"Credit card, deliver, late"}) == "Credit card, deliver, late, post"
    assert default_name(["tax", "taxes", "use", "using", "key", "keys"]) == "Tax, use, key"
    assert default_name(["free", "freedom", "keys", "key", "world"]) == "Free, keys, world"
    assert default_name(["iPhone", "car", "card"]) == "iPhone, car, card"


def test_capitals_count_only_inside_a_sentence():
    texts = ["Card lost at an ATM in the United States.", "Card, my card! It states so.", "I HATE FEES"]
    terms = ["card", "atm", "united states", "states", "fees"]
    assert usual_spellings(terms, texts) == {"atm": "ATM", "united states": "United States"}
