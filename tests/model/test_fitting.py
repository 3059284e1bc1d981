from pathlib import Path

import numpy as np
import pytest
import torch

from ntma import InputError, TopicModel, TrainingError
from ntma.analysis.quality import completion_perplexity
from ntma.model import inference, training_set
from ntma.model.settings import check_parameters
from ntma.model.texts import TokenisedTexts
from ntma.text import tokenize
from tests.corpora import THEMES, planted
from tests.model.conftest import QUICK

ENDINGS = [vowel + last for vowel in "aeiou" for last in "klmnprtx"]
PLANTED = sorted(sorted(words.split()) for words in THEMES.values())


def quick(n_topics=4, **options):
    return TopicModel(n_topics, preset="offline", settings=QUICK | options.pop("settings", {}), **options)


@pytest.mark.parametrize("words", [4, 20, 80])
@pytest.mark.parametrize("labelled", [False, True])
def test_planted_topics_are_recovered(words, labelled):
    corpus = planted(300, words)
    model = quick().fit(corpus.texts, corpus.themes if labelled else None)
    assert sorted(map(sorted, model.top_words(10))) == PLANTED
    np.testing.assert_allclose(model.components_.sum(1), 1, atol=1e-5)


@pytest.mark.parametrize(
    ("outcome", "task", "least"),
    [("themes", "classification", 0.95), ("ratings", "regression", 0.8), ("tags", "multilabel", 0.9)],
)
def test_each_kind_of_outcome_is_guessed_and_learned(trained, unseen, outcome, task, least):
    model, labels = trained(outcome), getattr(unseen, outcome)
    assert model.task_ == task
    assert model.score(unseen.texts, labels) > least
    attention = model.infer(unseen.texts).parts["attention"]
    assert model.outcome_.score(model.outcome_.encode(labels)[0], attention) > least - 0.2


def test_the_published_model_and_its_two_halves_train(corpus, unseen):
    steps = {"max_steps": 120, "topic_steps": 120, "rate": 0.01}
    for attention in ("topics", "free"):
        model = TopicModel(4, preset="paper", settings=steps | {"attention": attention, "window": 20})
        assert model.fit(corpus.texts, corpus.themes).score(unseen.texts, unseen.themes) > 0.85
    gsm = TopicModel(4, preset="paper", settings=steps).fit(corpus.texts)
    assert gsm.summary_["losses"][-1] < gsm.summary_["losses"][0]


def test_the_elbo_of_the_preset_tam_rises_and_its_steps_improve_held_out_perplexity():
    """Words that all themes share blur the start, which leaves the ELBO something to do."""
    rng = np.random.default_rng(0)
    words = np.array([first + second for first in ("bor", "kel", "mut", "vin", "zap") for second in ENDINGS])
    beta = rng.dirichlet(np.full(len(words), 0.3), 4)
    texts = [" ".join(rng.choice(words, 60, p=t @ beta)) for t in rng.dirichlet(np.ones(4), 900)]
    options = {"preset": "tam", "language": "en", "vocabulary": list(words)}
    trained = TopicModel(4, **options).fit(texts[:500])
    started = TopicModel(4, settings={"topic_steps": 0}, **options).fit(texts[:500])
    losses = trained.summary_["losses"]
    assert np.mean(losses[-10:]) < np.mean(losses[:5]) - 0.01
    assert trained.method_["trained_by_elbo"] and not started.method_["trained_by_elbo"]
    held_out = trained.count_terms(texts[500:])
    before, after = (
        completion_perplexity(held_out, each.components_, pseudo_count=1) for each in (started, trained)
    )
    assert after < before


def test_the_model_depends_on_the_seed_but_not_on_row_order_or_threads(trained, corpus, unseen):
    order, threads = np.random.default_rng(0).permutation(len(corpus.texts)), torch.get_num_threads()
    torch.set_num_threads(3)
    shuffled = quick().fit(np.array(corpus.texts)[order], np.array(corpus.themes)[order])
    torch.set_num_threads(threads)
    expected = trained("themes").predict_proba(unseen.texts)
    np.testing.assert_array_equal(shuffled.components_, trained("themes").components_)
    np.testing.assert_array_equal(shuffled.predict_proba(unseen.texts), expected)
    reseeded = quick(random_state=1).fit(corpus.texts, corpus.themes)
    assert not np.array_equal(reseeded.predict_proba(unseen.texts), expected)


def test_unlabelled_texts_shape_the_topics_and_get_predictions(corpus):
    labels = [None if theme == "website" or row % 2 else theme for row, theme in enumerate(corpus.themes)]
    model = quick().fit(corpus.texts, labels)
    assert sorted(map(sorted, model.top_words(10))) == PLANTED
    assert list(model.classes_) == ["delivery", "price", "staff"]
    hidden = [row for row, theme in enumerate(corpus.themes) if theme != "website" and row % 2]
    assert model.score(np.array(corpus.texts)[hidden], np.array(corpus.themes)[hidden]) > 0.9


def test_labels_can_be_kept_out_of_the_topics(corpus):
    shares = [
        quick(shape_topics=False).fit_transform(corpus.texts, y)
        for y in (corpus.themes, corpus.ratings, None)
    ]
    np.testing.assert_array_equal(shares[0], shares[1])
    np.testing.assert_array_equal(shares[0], shares[2])


def test_validation_labels_reach_neither_the_topics_nor_attention(corpus, monkeypatch):
    held = np.arange(len(corpus.texts)) < 30
    monkeypatch.setattr("ntma.model.training_set.choose_validation", lambda *_: (held, np.where(held, 0, -1)))
    validation = np.argsort(tokenize(corpus.texts).digests)[:30]
    changed = np.array(corpus.themes)
    changed[validation] = np.roll(changed[validation], 1)
    first, second = (quick().fit(corpus.texts, y).infer(corpus.texts) for y in (corpus.themes, changed))
    np.testing.assert_array_equal(first.shares, second.shares)
    np.testing.assert_array_equal(first.parts["attention"], second.parts["attention"])
    assert not np.array_equal(first.scores, second.scores)


def test_labels_that_mean_nothing_get_no_confidence(corpus, unseen):
    model = quick().fit(corpus.texts, np.random.default_rng(0).permutation(corpus.themes))
    assert model.predict_proba(unseen.texts).max(1).mean() < 0.45


def test_seed_words_claim_the_first_topics(corpus):
    model = quick(seed_words=[["Login", "unheard"], ["rude"]], ignore_words=["PARCEL"]).fit(corpus.texts)
    assert "password" in model.top_words(10)[0]
    assert "waiter" in model.top_words(10)[1]
    assert "parcel" not in model.terms_
    assert "unheard" in model.notes_[0]


def test_progress_only_rises_and_carries_the_loss(corpus):
    seen = []
    quick().fit(corpus.texts, corpus.themes, progress=seen.append)
    fractions, losses = [step.fraction for step in seen], [step.loss for step in seen if step.loss]
    assert fractions == sorted(fractions)
    assert (fractions[0], fractions[-1]) == (0, 1)
    assert losses[-1] < losses[0]


@pytest.mark.parametrize("rows", [2, 5, 30])
def test_tiny_corpora_train_with_fewer_topics(corpus, rows):
    model = quick(50).fit(corpus.texts[:rows], ["rare", *["usual"] * (rows - 1)])
    assert model.n_topics_ == max(2, rows // 3)
    assert "not 50" in model.notes_[-1]
    assert np.isfinite(model.predict_proba(corpus.texts)).all()


@pytest.mark.parametrize("settings", [{"term_vector_rate": 300.0, "passages": False}, {"rate": 1e20}])
def test_divergence_is_an_error(corpus, settings):
    with pytest.raises(TrainingError, match="diverged"):
        quick(settings=settings).fit(corpus.texts, corpus.themes)


def test_collapse_is_an_error(corpus, monkeypatch):
    monkeypatch.setattr(
        "ntma.model.first_topics.document_topics", lambda counts, k, **_: np.ones((k, counts.shape[1]), "f")
    )
    with pytest.raises(TrainingError, match="collapsed"):
        quick(settings={"passages": False}).fit(corpus.texts)


@pytest.mark.parametrize(
    ("options", "texts", "labels", "message"),
    [
        ({}, [], None, "holds a word"),
        ({}, ["", " "], None, "holds a word"),
        ({}, ["late parcel"] * 9, None, "all the same"),
        ({}, [f"rude waiter, cold soup {n}" for n in range(30)], None, "all the same"),
        ({}, ["the and", "of it"], None, "stop words"),
        ({}, ["12", "3.5"], None, "numbers"),
        ({}, ["late parcel", "rude staff"], ["a", "a"], "only one class"),
        ({}, ["late parcel", "rude staff", ""], ["a", "a", "b"], "only one class"),
        ({}, ["late parcel", "rude staff"], [None, float("nan")], "No text has a label"),
        ({}, ["late parcel", "rude staff"], ["a"], "2 texts but 1 labels"),
        ({}, ["late parcel", "rude staff"], [1.5, float("inf")], "infinite"),
        ({}, [f"late parcel {n}" for n in range(1_001)], [f"id{n}" for n in range(1_001)], "limit is 1,000"),
        ({"task": "regression"}, ["late parcel", "rude staff"], ["a", "b"], "needs numbers"),
        ({"task": "ranking"}, ["late parcel", "rude staff"], ["a", "b"], "no task"),
        ({"code_frame": "Parking"}, ["late parcel"], None, "not one string"),
        ({"code_frame": ["Parking", ("parking ", "cars")]}, ["late parcel"], None, "twice"),
        ({"code_frame": ["Parking", ("?", "")]}, ["late parcel"], None, "a name in words"),
        ({"code_frame": ["Parking", "Food"], "n_topics": 1}, ["late parcel"], None, "Give fewer"),
        ({"code_frame": ["Parking"], "preset": "paper"}, ["late parcel"], None, "warm start"),
        ({"n_topics": 0}, ["late parcel"], None, "number of topics"),
        ({"preset": "best"}, ["late parcel"], None, "no preset"),
        ({"device": "cuda:99"}, ["late parcel"], None, "no GPU"),
        ({"settings": {"epoch": 3}}, ["late parcel"], None, "no setting"),
        ({"settings": {"dropout": "some"}}, ["late parcel"], None, "does not suit"),
    ],
)
def test_mistakes_are_named(options, texts, labels, message):
    with pytest.raises(InputError, match=message):
        TopicModel(**{"preset": "offline"} | options).fit(texts, labels)
    with pytest.raises(InputError, match=message):
        TopicModel(**options).check(texts, labels)


def test_the_level_of_a_held_out_group_does_not_shift_every_prediction():
    corpus, rng = planted(600, 8), np.random.default_rng(2)
    groups = rng.integers(12, size=600)
    ratings = np.array(corpus.ratings) + rng.normal(0, 1.5, 12)[groups]
    assert abs(np.mean(quick().fit(corpus.texts, ratings, groups).predict(corpus.texts) - ratings)) < 0.2


def test_answers_that_mostly_repeat_are_learned_and_counted_fairly():
    words, rng = np.array(THEMES["price"].split()), np.random.default_rng(0)
    picks = rng.integers(10, size=4_000)
    ratings = rng.normal(size=10)[picks] + rng.normal(0, 0.1, 4_000)
    model = quick().fit(words[picks], ratings)
    assert model.score(words[picks], ratings) > 0.9
    np.testing.assert_allclose(model.topic_shares_, model.transform(words[picks]).mean(0), atol=0.02)


def test_progress_goes_on_while_every_row_is_scored(corpus, monkeypatch):
    monkeypatch.setitem(inference._BLOCK_TOKENS, "cpu", 1_000)
    seen = []
    quick(device="cpu").fit_and_infer(corpus.texts, np.arange(100), corpus.themes[:100], progress=seen.append)
    fractions = [step.fraction for step in seen]
    assert fractions == sorted(fractions) and fractions[-1] == 1
    assert sum(step.stage == "Scoring every row" for step in seen) == 5


def test_every_setting_is_in_the_manual_with_its_usual_value():
    manual = (Path(__file__).parents[2] / "docs" / "settings.md").read_text("utf-8")
    for name, value in check_parameters(preset="offline").settings.flat().items():
        assert f"| `{name}` | `{value!r}`" in manual


def test_a_huge_corpus_is_sampled_without_losing_a_rare_class_or_the_few_labels(corpus, monkeypatch):
    for name, value in (("AMPLE_ROWS", 60), ("AMPLE_TOKENS", 100), ("_LEAST_OF_A_CLASS", 2)):
        monkeypatch.setattr(training_set, name, value)
    texts, parameters = TokenisedTexts.of(corpus.texts), check_parameters(4, preset="offline")
    last = training_set.prepare(texts, None, None, parameters, 0).rows
    rare = np.setdiff1d(np.arange(len(texts)), last)[:2]
    labels = ["rare" if row in rare else theme for row, theme in enumerate(corpus.themes)]
    data = training_set.prepare(texts, labels, None, parameters, 0)
    assert set(data.rows) == {*last, *rare} and "62 of the 240 texts" in data.facts["notes"][0]

    few = [theme if row % 8 == 0 else None for row, theme in enumerate(corpus.themes)]
    rows = training_set.prepare(texts, few, None, parameters, 0).rows
    assert (np.count_nonzero(rows % 8 == 0), len(rows)) == (30, 90)

    models = [
        TopicModel(4, preset="offline", settings=QUICK).fit(corpus.texts[::step], labels[::step])
        for step in (1, -1)
    ]
    np.testing.assert_array_equal(*(model.predict_proba(corpus.texts) for model in models))
