"""Names and kinds, with a made-up encoder that knows a few families of words."""

import zlib
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pytest

from ntma.analysis.stability import agreement_with_refit
from ntma.text.passages import cut_passages
from ntma.text.tokens import tokenize
from ntma.text.word_choices import WordChoices, choose_words
from ntma.topics.detectors import _thresholds, raised
from ntma.topics.features import summing, unit
from ntma.topics.finding import find_topics
from ntma.topics.headwords import headwords
from ntma.topics.kinds import is_general
from ntma.topics.naming import Wording
from ntma.topics.subjects import name_and_sort

FAMILIES = {
    "price": "price cost expensive cheap overpriced affordable",
    "food": "food meal dishes snacks tasty bland chicken salad",
    "places": "London Beijing Sydney Chicago Manhattan",
    "praise": "excellent great wonderful loved satisfied best",
    "nothing": "nothing none",
    "sauna": "sauna saunas",
    "jobs": "jobs unemployment employment",
    "pay": "salary wages bonus underpaid",
    "managers": "management leadership boss supervisors",
}
FAMILY_OF = {word.lower(): family for family, words in FAMILIES.items() for word in words.split()}


def direction(name):
    return unit(np.random.default_rng(zlib.crc32(name.encode())).standard_normal(192))


def meaning(word):
    if word in FAMILY_OF:
        return direction(f"family of {FAMILY_OF[word]}") + 0.7 * direction(word)
    return 0.4 * direction(word)


@dataclass
class States:
    table: np.ndarray

    def sums(self, offsets, weights):
        return summing(offsets, weights) @ self.table


class Fit:
    def __init__(self, texts, n_topics=None, language="en", question=""):
        self.vocabulary = choose_words(tokenize(texts), WordChoices(["en"]), 5000).vocabulary
        options = {"most_topics": 50, "texts": texts, "read": self.read, "languages": [language]}
        found = find_topics(*self.encode(texts), self.vocabulary, n_topics, **options)
        features = self.read(found.space, texts)
        strengths = found.detectors.strengths(features)
        wording = Wording(
            texts, found.space, partial(self.read, found.space), [language], terms=self.vocabulary.terms
        )
        names, kinds = name_and_sort(wording, features, strengths, found.beta, question=question)
        self.kinds = {name.text: kind for name, kind in zip(names, kinds, strict=True)}
        self.counted = dict(zip(self.kinds, raised(features.passages, strengths).toarray().T, strict=True))

    def encode(self, texts):
        tokens = tokenize(texts)
        states = States(np.array([*map(meaning, tokens.words)])[tokens.ids])
        return replace(self.vocabulary.encode(texts), states=states), cut_passages(texts, tokens)

    def read(self, space, texts):
        return space.features(*self.encode(texts), self.vocabulary.words)

    @property
    def subjects(self):
        return {name for name, kind in self.kinds.items() if kind == "subject"}


def reviews(n, families, clauses):
    """Texts, and the families that each speaks of."""
    rng = np.random.default_rng(0)
    own = [rng.choice(families, clauses, replace=False) for _ in range(n)]
    frames = ["it was {}", "they had {} there", "we saw the {}", "this is {} again"]

    def sentence(family):
        clause = rng.choice(frames).format(rng.choice(FAMILIES[family].split()))
        return " ".join(
            [clause.capitalize(), *rng.choice(["here", "now", "too", "also", "still", "then"], 2)]
        )

    texts = [". ".join(map(sentence, each)) for each in own]
    return texts, {family: np.array([family in each for each in own]) for family in families}


TEXTS, TRUTH = reviews(400, ["price", "food", "places", "praise", "sauna"], 2)


def test_subjects_are_named_broadly_and_counted_truly_and_the_rest_is_no_subject():
    fit = Fit(TEXTS)
    assert fit.kinds == {
        "Price": "subject",
        "Food": "subject",
        "Saunas": "subject",
        "Places": "context",
        "Overall opinion": "general",
    }
    for name, family in (("Price", "price"), ("Food", "food"), ("Saunas", "sauna")):
        assert (fit.counted[name] == TRUTH[family]).all()


def test_a_subject_with_no_headword_is_not_lost_in_the_verdict_that_comes_with_it():
    rng = np.random.default_rng(0)
    verdicts = rng.choice(FAMILIES["praise"].split(), 100)
    places = rng.choice(["here", "there", "now", "again", "too"], 100)
    on_saunas = [f"The sauna was {verdict} {place}" for verdict, place in zip(verdicts, places, strict=True)]
    fit = Fit([*on_saunas, *reviews(300, ["price", "food", "jobs"], 2)[0]])
    assert fit.counted["Sauna"].tolist() == [True] * 100 + [False] * 300
    assert "Sauna" in fit.subjects


def test_places_are_subjects_where_they_are_the_answers():
    fit = Fit(reviews(200, ["places", "food"], 1)[0])
    assert fit.subjects == {"Places", "Food"}


@pytest.mark.parametrize(
    ("question", "kind"),
    [
        ("What did you think of the food?", "context"),
        ("Any remarks on the food or the rooms?", "subject"),
        ("Comments (food, rooms)", "subject"),
        ("Q7", "subject"),
    ],
)
def test_a_topic_that_only_repeats_the_question_is_context(question, kind):
    kinds = Fit(TEXTS, question=question).kinds
    assert (kinds["Food"], kinds["Price"]) == (kind, "subject")


def test_a_field_is_context_only_where_its_parts_are_what_people_speak_of():
    assert Fit(reviews(300, ["jobs", "pay", "managers"], 1)[0]).subjects == {"Pay", "Management"}
    assert Fit(reviews(300, ["jobs", "price", "food"], 1)[0]).subjects == {"Jobs", "Price", "Food"}


def test_outside_english_a_headwords_name_is_among_its_words():
    (fees,) = (each for each in headwords() if each.names["en"] == "Fees and charges")
    assert fees.words_in(["en"]) == fees.cues
    assert fees.words_in(["es", "zh", "cy"]) == [*fees.cues, "Comisiones", "cargos", "收费"]


def test_a_loose_topic_gets_no_leniency():
    scores = np.tile(np.linspace(1, 0, 1_000)[:, None], 2)
    places = np.arange(1_000)
    members = np.column_stack([places < 300, (places < 300) & (places % 2 == 0)])
    tight, loose = (scores >= _thresholds(scores, members)).sum(axis=0)
    assert tight > 400 and loose == 299


def test_names_are_in_the_first_language():
    assert {"Preis", "Essen"} <= Fit(TEXTS, language="de").subjects


@pytest.mark.parametrize("n_topics", [2, 9])
def test_an_asked_number_of_topics_is_given_each_with_a_name_of_its_own(n_topics):
    assert len(Fit(TEXTS, n_topics).kinds) == n_topics


def test_nothing_and_gibberish_are_under_no_subject():
    rng = np.random.default_rng(0)
    gibberish = ["".join(rng.choice(list("sdfghjkl"), 7)) for _ in range(40)]
    fit = Fit([*TEXTS, *["Nothing really", "None", "Nothing"] * 10, *gibberish])
    assert fit.subjects == {"Price", "Food", "Saunas"}
    assert not any(fit.counted[name][len(TEXTS) :].any() for name in fit.subjects)


def test_bare_sentiment_and_filler_are_general():
    assert is_general("Food", {"great": 0.5, "overall": 0.2, "experience": 0.2, "staff": 0.1}, ["en"])
    assert not is_general("Rude staff", {"great": 0.3, "rude": 0.3, "staff": 0.4}, ["en"])
    assert not is_general("Food", {"great": 0.1, "good food": 0.9}, ["en"])
    assert is_general("Don't know", {"rude": 0.5, "staff": 0.5}, ["en"])


def test_every_headword_has_a_name_of_its_own_in_every_language():
    entries = {tuple(headword.names.values()) for headword in headwords()}
    for names in zip(*entries, strict=True):
        assert all(names)
        assert len(set(names)) == len(entries)


def test_a_topic_that_loses_half_of_its_documents_is_not_fully_stable():
    counted, kept = np.random.default_rng(0).random((2, 4_000, 1)) < [[[0.1]], [[0.5]]]
    assert agreement_with_refit(counted, counted) == pytest.approx([1])
    assert agreement_with_refit(counted, counted & kept) == pytest.approx([0.69], abs=0.04)
