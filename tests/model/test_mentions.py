"""One set of topics gives the mentions, β, t and the attention."""

import numpy as np
import pytest
from scipy.special import softmax

import ntma
from ntma import TopicModel
from ntma.model import encoding, inference
from ntma.model.pretrained import WordPieces
from ntma.topics.detectors import Detectors
from tests.corpora import THEMES, clauses, planted
from tests.model.conftest import QUICK, encoded_texts

TEXTS, RAISED = clauses()
FIRST = [themes[0] for themes in RAISED]
FRAME = [
    ("Web", "login password page"),
    "Parcel courier",
    ["Staff", "rude waiter manager", "People"],
    "Cost discount",
]
TRUTH = np.array([[theme in own for theme in ("website", "delivery", "staff", "price")] for own in RAISED])


def agreement(mentions):
    """For each true theme, the share of texts on which its best topic is right."""
    return (mentions[:, :, None] == TRUTH[:, None]).mean(0).max(0)


@pytest.fixture(scope="module")
def model():
    return TopicModel(preset="offline", settings=QUICK).fit(TEXTS, FIRST)


def test_the_themes_are_counted_and_lead_the_shares(model):
    mentions, shares = model.mentions(TEXTS), model.transform(TEXTS)
    assert mentions.dtype == bool and mentions.shape == shares.shape == (len(TEXTS), 4)
    assert agreement(mentions).min() > 0.97
    assert mentions[np.arange(len(TEXTS)), shares.argmax(1)].mean() > 0.97
    assert not model.mentions(["", "?!"]).any()
    assert model.mentions([]).shape == (0, 4)


def test_one_passage_of_a_long_text_is_a_mention_and_draws_its_topics_attention(model):
    opening, ending = "Parcel courier van depot. " * 30, "Rude waiter and manager."
    (staff,) = np.flatnonzero(model.mentions([ending])[0])
    assert model.mentions([opening + ending])[0, staff]
    explanation = model.explain(opening + ending)
    brightest = np.argsort(-explanation.topic_attention[:, staff])[:3]
    assert set(explanation.tokens["text"][brightest]) == {"Rude", "waiter", "manager"}


@pytest.mark.parametrize("y", [FIRST, None])
def test_attention_is_the_softmax_of_the_detectors_scores_of_single_words(y):
    model = TopicModel(4, preset="offline", settings=QUICK).fit(TEXTS, y)
    words = ["parcel", "waiter", "password", "discount"]
    alone = model.read_passages(words)  # a text of one word has that word's own vector and term
    scores = alone.exact_vectors @ model.detectors_.weights + alone.terms @ model.detectors_.term_weights
    found = model.explain(". ".join(words)).topic_attention
    np.testing.assert_allclose(found, softmax(2 * scores, axis=0), atol=2e-3)


def test_topics_of_passages_take_no_step_without_a_label():
    seen = []
    model = TopicModel(4, preset="offline").fit(TEXTS, progress=seen.append)
    assert model.summary_["steps"] == 0 and not any("Training" in step.stage for step in seen)


def test_a_texts_mentions_ignore_its_block(model, monkeypatch):
    whole = model.infer(TEXTS)
    monkeypatch.setitem(inference._BLOCK_TOKENS, model.fitted_.device.type, 500)
    monkeypatch.setattr(inference, "_MOST_FEATURED_TOKENS", 100)
    in_blocks = model.infer(TEXTS)
    np.testing.assert_allclose(in_blocks.strengths.toarray(), whole.strengths.toarray(), atol=1e-3)
    np.testing.assert_equal(vars(in_blocks.passages), vars(whole.features.passages))
    assert in_blocks.features is None


@pytest.mark.parametrize(
    "options", [{"preset": "offline"}, {}, {"settings": QUICK | {"fine_tune": True, "max_steps": 4}}]
)
def test_unless_labels_may_shape_the_topics_permuting_them_changes_nothing(tiny_default, options):
    texts = [
        *TEXTS,
        *(text.upper().replace(".", ",") for text in TEXTS[:40]),
    ]  # the same words, written otherwise
    labels = np.array([*FIRST, *FIRST[40:80]])
    first, second = (
        TopicModel(4, shape_topics=False, **{"settings": QUICK} | options).fit(texts, y).infer(texts)
        for y in (labels, np.random.default_rng(0).permutation(labels))
    )
    assert first.strengths.nnz and not np.array_equal(first.scores, second.scores)
    np.testing.assert_array_equal(first.strengths.toarray(), second.strengths.toarray())
    np.testing.assert_array_equal(first.shares, second.shares)


def test_the_default_reads_by_meaning_whatever_the_order_of_the_rows(tiny_default, tmp_path):
    model = TopicModel(4, settings=QUICK).fit(TEXTS, FIRST)
    assert (model.method_["start"], model.method_["fine_tuned"]) == ("meaning", False)
    TopicModel(4, settings=QUICK).fit(TEXTS[::-1], FIRST[::-1]).save(tmp_path / "m.ntma")
    expected, found = model.infer(TEXTS), ntma.load(tmp_path / "m.ntma").infer(TEXTS)
    np.testing.assert_array_equal(found.scores, expected.scores)
    np.testing.assert_array_equal(found.strengths.toarray(), expected.strengths.toarray())
    np.testing.assert_array_equal(found.tone, expected.tone)


def test_a_corpus_too_large_to_hold_is_read_by_meaning_all_the_same_and_once(tiny_default, monkeypatch):
    monkeypatch.setitem(encoding.HELD_WORDS, "cpu", 1_500)
    monkeypatch.setattr("ntma.model.training_set.SAMPLE_TOKENS", 1_000)
    monkeypatch.setattr(inference, "_ENCODED_BLOCK_TOKENS", 1_000)
    model = TopicModel(4, device="cpu", settings=QUICK)
    found = model.fit_and_infer(TEXTS, np.arange(len(TEXTS)), FIRST)
    assert "fair sample" in model.notes_[0] and model.method_["start"] == "meaning"
    again = model.infer(TEXTS)
    np.testing.assert_allclose(found.features.vectors, again.features.vectors, atol=0.02)
    assert np.mean(found.predictions == again.predictions) > 0.97

    read = encoded_texts(monkeypatch)
    model.fit_transform(TEXTS)
    assert sorted(text for text in read if text in TEXTS) == sorted(TEXTS)


def test_past_what_memory_holds_the_default_reads_by_words_and_says_so(tiny_default, monkeypatch):
    monkeypatch.setattr(encoding, "MOST_WORDS", 1_000)
    model = TopicModel(4).fit(TEXTS)
    assert model.encoder_ is None and "over 1,000 words" in model.method_["by_words_only"]


def test_long_texts_on_one_subject_get_the_words_of_whole_documents(tiny_default, monkeypatch):
    monkeypatch.setattr("ntma.model.fitting.is_by_document", lambda _: True)
    articles = planted(200, 60)
    model = TopicModel(4, settings=QUICK).fit(articles.texts, articles.themes)
    assert (model.method_["start"], model.method_["attention"]) == ("words", "detectors")
    assert sorted(map(sorted, model.top_words(10))) == sorted(sorted(own.split()) for own in THEMES.values())
    assert model.fitted_.mentions.space.kind == "meaning"
    assert model.mentions(articles.texts).any(axis=1).all()


@pytest.mark.parametrize("n_named", [2, 4])
def test_a_code_frames_topics_come_first(n_named):
    mentions = TopicModel(4, preset="offline", code_frame=FRAME[:n_named]).fit(TEXTS).mentions(TEXTS)
    assert (mentions == TRUTH)[:, :n_named].mean(0).min() > 0.95
    assert agreement(mentions).min() > 0.95


def test_a_frame_of_as_many_names_as_topics_gets_no_others():
    model = TopicModel(2, preset="offline", code_frame=FRAME[:2]).fit(TEXTS)
    assert [
        set(words) <= set(THEMES[theme].split())
        for words, theme in zip(model.top_words(5), ("website", "delivery"), strict=True)
    ] == [True] * 2


def test_topics_of_whole_documents_are_counted_by_passage_too(corpus):
    model = TopicModel(4, preset="tam").fit(corpus.texts)
    assert model.method_["start"] == "words"
    assert agreement(model.mentions(TEXTS)).min() > 0.95


@pytest.mark.parametrize("kind", [float, int, str, "two classes", "words"])
def test_a_rating_or_a_sentiment_never_shapes_topics_of_passages(model, kind):
    codes = np.unique(FIRST, return_inverse=True)[1]
    steps = {
        "two classes": ["bad", "bad", "good", "good"],
        "words": ["Very poor", "Poor", "Good", "Very good"],
    }
    y = np.array(steps[kind])[codes] if kind in steps else codes.astype(kind)
    rated, alone = (
        TopicModel(4, preset="offline", settings={"max_steps": 6}).fit(TEXTS, each) for each in (y, None)
    )
    assert model.method_["labels_shaped_topics"] and not rated.method_["labels_shaped_topics"]
    np.testing.assert_array_equal(rated.transform(TEXTS), alone.transform(TEXTS))


@pytest.mark.parametrize("y", [FIRST, [float(len(own)) for own in RAISED], None])
def test_with_an_encoder_a_long_text_is_read_in_sections_and_explained_exactly(tiny_default, monkeypatch, y):
    model, texts = (
        TopicModel(4, settings={"max_steps": 10}).fit(TEXTS, y),
        ["", TEXTS[0], " ".join(TEXTS[:40]), "", "Van"],
    )
    whole, states, sizes = model.infer(texts), WordPieces.states, []
    monkeypatch.setattr(inference, "_SECTION_TOKENS", 100)
    monkeypatch.setattr(inference, "_ENCODED_BLOCK_TOKENS", 50)
    monkeypatch.setattr(
        WordPieces, "states", lambda own, *a, **k: sizes.append(len(own.sources)) or states(own, *a, **k)
    )
    found, explanation = model.infer(texts, evidence_words=2), model.explain(texts[2])
    assert max(sizes) < 130 < whole.n_tokens[2] / 2

    np.testing.assert_equal(vars(found.features.passages), vars(whole.passages))
    np.testing.assert_array_equal(found.n_known, whole.n_known)
    np.testing.assert_allclose(found.shares[[0, 1, 3, 4]], whole.shares[[0, 1, 3, 4]], atol=1e-3)
    assert np.mean((found.strengths > 0).toarray() == (whole.strengths > 0).toarray()) > 0.9
    tokens = explanation.tokens
    assert [texts[2][start:end] for start, end in tokens[["start", "end"]].to_numpy()] == tokens[
        "text"
    ].tolist()
    if y:
        assert explanation.bias + tokens["contribution"].sum() == pytest.approx(
            found.scores[2].max(), abs=1e-4
        )
        assert len(found.evidence_words) == len(texts)


def test_whole_documents_are_not_split_into_twin_topics():
    assert TopicModel(preset="tam").fit(planted(300, 60).texts).n_topics_ == 4


@pytest.mark.parametrize("answers", [["price", "staff", "delivery"], ["😀", "👍", "😡"]])
def test_each_repeated_answer_can_have_a_topic_to_itself(answers):
    mentions = TopicModel(preset="offline", language="en").fit(answers * 14).mentions(answers)
    assert mentions.sum(0).tolist() == mentions.sum(1).tolist() == [1, 1, 1]


def test_passages_that_tell_no_topics_apart_are_no_error(monkeypatch):
    monkeypatch.setattr(
        Detectors, "scores", lambda own, read: np.zeros((len(read.vectors), len(own)), np.float32)
    )
    model = TopicModel(preset="offline", settings={"max_steps": 2}).fit(TEXTS[:5], [1.0, 2.5, 3, 4, 5])
    assert not model.mentions(TEXTS[:5]).any()
