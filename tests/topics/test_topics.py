"""Finding topics on texts whose themes are known."""

import numpy as np
import pytest

from ntma.text.passages import cut_passages
from ntma.text.tokens import tokenize
from ntma.text.word_choices import WordChoices, choose_words
from ntma.topics import finding
from ntma.topics.clusters import join_translations, one_hot
from ntma.topics.detectors import raised
from ntma.topics.features import PassageFeatures, summing, unit
from ntma.topics.finding import count_themes, find_topics, is_by_document, topics_from_beta
from tests.corpora import THEMES, clauses, planted


class Fit:
    def __init__(self, texts, n_topics=None, names=(), **options):
        self.vocabulary = choose_words(tokenize(texts), WordChoices(["en"]), 5000).vocabulary
        self.found = find_topics(
            *self.cut(texts),
            self.vocabulary,
            n_topics,
            most_topics=50,
            texts=texts,
            read=lambda space, texts: self.read(texts, space),
            languages=["en"],
            names=names,
            **options,
        )
        self.features = self.read(texts)
        self.strengths = self.found.detectors.strengths(self.features)
        self.mentioned = raised(self.features.passages, self.strengths).toarray()

    def cut(self, texts):
        return self.vocabulary.encode(texts), cut_passages(texts, tokenize(texts))

    def read(self, texts, space=None):
        return (space or self.found.space).features(*self.cut(list(texts)), self.vocabulary.words)

    def rows(self, strengths):
        return summing(self.features.passages.offsets) @ strengths > 0

    def topic_of(self, truth):
        return int((self.mentioned == truth[:, None]).mean(axis=0).argmax())


TEXTS, OWN = clauses(300)
TRUTH = {theme: np.array([theme in own for own in OWN]) for theme in THEMES}


@pytest.fixture(scope="module")
def fit():
    return Fit(TEXTS)


def test_each_theme_is_one_topic_with_its_true_count_and_words(fit):
    assert len(fit.found.detectors) == len(THEMES)
    for theme, truth in TRUTH.items():
        topic = fit.topic_of(truth)
        assert (fit.mentioned[:, topic] == truth).mean() >= 0.99
        top = {fit.vocabulary.terms[term] for term in np.argsort(-fit.found.beta[topic])[:5]}
        assert top <= set(THEMES[theme].split())


def test_a_passage_counts_however_long_its_text_is_and_unknown_words_count_for_nothing(fit):
    texts = [
        "Parcel courier van depot. " * 40 + "Login password browser crash.",
        "The violin oboe was out of tune",
    ]
    features = fit.read(texts)
    counted = raised(features.passages, fit.found.detectors.strengths(features)).toarray()
    assert set(np.flatnonzero(counted[0])) == {fit.topic_of(TRUTH[name]) for name in ("delivery", "website")}
    assert not counted[1].any()


def test_a_misspelt_answer_finds_its_topic(fit):
    strengths = fit.found.detectors.strengths(fit.read(["pasword", "shiping"]))
    assert strengths.indices.tolist() == [fit.topic_of(TRUTH[name]) for name in ("website", "delivery")]


def test_a_badge_is_no_topic_and_in_none():
    badged = Fit([f"Trip Verified | {text}" if row % 2 else text for row, text in enumerate(TEXTS)])
    assert len(badged.found.detectors) == len(THEMES)
    assert not badged.strengths[badged.features.passages.offsets[1:-1:2]].nnz
    assert badged.found.beta[:, [term.startswith("trip") for term in badged.vocabulary.terms]].max() < 1e-3


def test_a_stock_answer_that_also_stands_alone_is_no_boilerplate():
    texts = [f"Parking spaces. {text}" for text in TEXTS[:40]] + ["Parking spaces"] * 20 + TEXTS[40:]
    stock = Fit(texts)
    truth = np.arange(len(texts)) < 60
    assert np.array_equal(stock.mentioned[:, stock.topic_of(truth)], truth)


@pytest.mark.parametrize("n_topics", [1, 2, 9])
def test_an_asked_number_of_topics_is_given(n_topics):
    assert len(Fit(TEXTS, n_topics).found.beta) == n_topics


@pytest.mark.parametrize("texts", [["red van", "blue van"], ["van", "van", "cost", "cost", "the"]])
def test_a_tiny_corpus_gives_proper_topics(texts):
    assert np.allclose(Fit(texts, 2).found.beta.sum(axis=1), 1)


def test_named_topics_come_first_and_what_is_left_is_proposed():
    framed = Fit(TEXTS, names=["Login page", "Expensive fee", "Giraffes"])
    assert framed.mentioned.shape[1] == 5
    assert [framed.topic_of(TRUTH[theme]) for theme in ("website", "price")] == [0, 1]
    assert (framed.mentioned[:, 0] == TRUTH["website"]).mean() >= 0.99
    assert not framed.mentioned[:, 2].any()


def test_features_come_back_from_their_arrays_and_their_parts(fit):
    parts = [fit.features.take(rows) for rows in np.array_split(np.arange(len(TEXTS)), 3)]
    again = PassageFeatures.from_arrays(PassageFeatures.joined(parts).arrays())
    assert (fit.found.detectors.strengths(again) != fit.strengths).nnz == 0


def test_reviews_are_read_by_passage_and_long_texts_on_one_subject_by_document():
    rng = np.random.default_rng(0)
    subjects = [[f"{a}{b}{c}word" for b in "abcde" for c in "abcdef"] for a in "abcdefghijkl"]

    def encoded(pick):
        texts = [". ".join(" ".join(rng.choice(subjects[s], 8)) for s in pick()) for _ in range(200)]
        return choose_words(tokenize(texts), WordChoices(["en"]), 5000).vocabulary.encode(texts)

    assert is_by_document(encoded(lambda: [rng.integers(12)] * 4))
    assert not is_by_document(encoded(lambda: rng.integers(12, size=4)))


def test_twin_document_topics_count_once():
    texts = planted(words=60).texts
    vocabulary = choose_words(tokenize(texts), WordChoices(["en"]), 5000, phrases=False).vocabulary
    own = np.array([[term in words for term in vocabulary.terms] for words in THEMES.values()])
    beta = np.repeat(own, 3, axis=0) * np.random.default_rng(0).gamma(3, size=(12, own.shape[1])) + 1e-6
    assert count_themes(vocabulary.encode(texts).term_counts, beta / beta.sum(1, keepdims=True)) == 4


def test_a_theme_is_one_across_languages_and_other_themes_stay_apart():
    subjects, accents = np.eye(6)[[0, 1, 2, 0, 1]], 1.2 * np.eye(6)[[4, 4, 4, 5, 5]]
    clusters = np.repeat(np.arange(5), 10)
    languages = np.where(clusters < 3, "en", "es")
    joined = join_translations(unit(subjects + accents)[clusters], one_hot(clusters), languages)
    assert joined.argmax(axis=1)[::10].tolist() == [0, 1, 2, 0, 1]


def test_a_cluster_of_a_stray_text_is_no_topic(monkeypatch):
    texts, find_themes = clauses(600)[0], finding.find_themes

    def with_a_stray(*arguments, **options):
        themes = find_themes(*arguments, **options)
        return np.column_stack([themes, np.arange(len(themes)) == 0])

    monkeypatch.setattr(finding, "find_themes", with_a_stray)
    assert Fit(texts).mentioned.shape[1] == len(THEMES)


def test_a_document_topic_is_raised_by_a_stretch_on_it_and_not_by_a_stray_word(fit):
    own = np.array([[term in words.split() for term in fit.vocabulary.terms] for words in THEMES.values()])
    found = topics_from_beta((own + 1e-4) / 10, *fit.cut(planted(words=60).texts), fit.vocabulary)
    delivery, staff = "Parcel courier van depot. " * 200, "Rude manager cashier smile. " * 60
    features = fit.read([f"{delivery} The page is. {delivery}", delivery + staff], found.space)
    counted = raised(features.passages, found.detectors.strengths(features)).toarray()
    assert counted.tolist() == [[True, False, False, False], [True, False, True, False]]
