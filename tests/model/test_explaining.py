import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import softmax

from ntma import InputError, TopicModel
from ntma.model import inference
from tests.corpora import THEMES
from tests.model.conftest import QUICK

WORDS = [*" ".join(THEMES.values()).split(), "the", "not", "parcell", "新词", "😀", "!", "\n", "<b>"]
TEXTS = st.lists(st.sampled_from(WORDS), max_size=50).map(" ".join)
MODELS = [("themes", "offline"), ("ratings", "offline"), ("tags", "offline"), ("themes", "paper")]


@pytest.mark.parametrize(("outcome", "preset"), MODELS)
@settings(max_examples=15, derandomize=True, deadline=None)
@given(text=TEXTS)
def test_contributions_add_up_to_the_score_that_predict_uses(trained, outcome, preset, text):
    model = trained(outcome, preset)
    scores = model.infer([text]).scores[0]
    for column, label in enumerate(getattr(model, "classes_", [None])):
        explanation = model.explain(text, label)
        assert explanation.bias + explanation.tokens["contribution"].sum() == pytest.approx(
            scores[column], abs=1e-4
        )
        assert explanation.score == pytest.approx(scores[column], abs=1e-4)
    assert [text[start:end] for start, end in explanation.tokens[["start", "end"]].to_numpy()] == list(
        explanation.tokens["text"]
    )


def test_class_scores_are_centred_logits(trained, unseen):
    model = trained("themes")
    scores = model.infer(unseen.texts).scores
    np.testing.assert_allclose(scores.sum(1), 0, atol=1e-4)
    np.testing.assert_allclose(softmax(scores, 1), model.predict_proba(unseen.texts), atol=1e-6)


@pytest.mark.parametrize(("outcome", "preset"), MODELS)
def test_a_prediction_ignores_the_other_texts_in_its_batch(trained, unseen, outcome, preset):
    model, texts = trained(outcome, preset), [*unseen.texts[:6], "", "unheard words", "van " * 9_000]
    together, alone = model.infer(texts), [model.infer([text]) for text in texts]
    np.testing.assert_allclose(together.scores, [one.scores[0] for one in alone], atol=2e-5)
    np.testing.assert_allclose(together.shares, [one.shares[0] for one in alone], atol=1e-6)


def test_the_words_of_a_theme_speak_for_it_and_belong_to_its_topic(trained):
    model, text = trained("themes"), "The parcel and the courier, but a rude waiter"
    tokens = model.explain(text, "delivery").tokens.set_index("text")
    assert tokens.loc["parcel", "contribution"] > 0 > tokens.loc["waiter", "contribution"]
    assert "depot" in model.top_words(10)[tokens.loc["parcel", "topic"]]
    assert tokens.loc["and", "topic"] == -1
    assert tokens["attention"].sum() == pytest.approx(1, abs=1e-5)
    assert set(model.infer(["the parcel van"], evidence_words=2).evidence_words[0]) == {"parcel", "van"}


def test_the_end_of_a_long_text_is_read(trained):
    explanation = trained("themes").explain("the " * 40_000 + "rude waiter", "staff")
    assert explanation.tokens["contribution"].iloc[-1] > 0.1


def test_without_labels_attention_follows_the_topics(trained):
    explanation = trained(None).explain("the parcel and the courier")
    assert sorted(explanation.tokens["attention"].nlargest(2).index) == [1, 4]
    with pytest.raises(InputError, match="without labels"):
        trained(None).predict(["parcel"])


def test_an_unknown_label_is_named(trained):
    with pytest.raises(InputError, match="no label “food”"):
        trained("themes").explain("parcel", "food")


def test_a_notebook_shows_the_text_as_text(trained):
    shown = trained("themes").explain("<script>parcel</script> & van")._repr_html_()
    assert "&lt;script&gt;" in shown
    assert "<script>" not in shown


@pytest.mark.parametrize("outcome", ["themes", "ratings"])
def test_a_long_text_is_read_in_pieces_with_the_same_result(trained, unseen, monkeypatch, outcome):
    model, text, sizes = trained(outcome), " ".join(unseen.texts), []
    whole, explained = model.infer([text], evidence_words=3), model.explain(text)
    monkeypatch.setitem(inference._BATCH_TOKENS, model.fitted_.device.type, 100)
    hook = model.fitted_.network.predictor.register_forward_pre_hook(
        lambda _, given: sizes.append(given[0].words.numel())
    )
    in_pieces, explained_in_pieces = model.infer([text], evidence_words=3), model.explain(text)
    hook.remove()
    assert max(sizes) <= 100
    np.testing.assert_allclose(in_pieces.parts["attention"], whole.parts["attention"], atol=1e-4)
    assert in_pieces.evidence_words == whole.evidence_words
    pd.testing.assert_frame_equal(explained_in_pieces.tokens, explained.tokens, atol=1e-5)


def test_attention_adds_up_to_one_as_published_too(trained, unseen):
    attention = trained("themes", "paper").explain(unseen.texts[0]).tokens["attention"]
    assert attention.min() >= 0 and attention.sum() == pytest.approx(1, abs=1e-5)


def test_a_prediction_stays_in_range_though_its_score_may_not(corpus):
    ratings = np.round(corpus.ratings).clip(1, 5)
    model = TopicModel(4, preset="offline", settings=QUICK).fit(corpus.texts, ratings)
    found = model.infer(corpus.texts)
    assert found.scores.max() > 5 or found.scores.min() < 1
    np.testing.assert_array_equal(found.predictions, found.scores[:, 0].clip(1, 5))
