import numpy as np
import pytest
from sklearn.feature_extraction.text import HashingVectorizer

from ntma.model import hub
from ntma.model.pretrained import open_encoder
from ntma.text import tokenize
from ntma.topics.kinds import is_subject
from ntma.topics.tone import COMPLAINT_UP_TO, PRAISE_FROM, Tone

PRAISE = ["The nurses were friendly and helpful.", "Excellent coffee", "I loved the showers"]
COMPLAINTS = ["The nurses were rude and unhelpful.", "Terrible coffee", "The showers were dirty"]
ABSTRACTS = [
    "This project will produce a critical edition of medieval letters.",
    "We propose a robust method that improves on earlier results.",
]


def bag_of_words(texts):
    return HashingVectorizer(n_features=1024).transform(texts).toarray()


def tones(tone, embed, texts):
    tokens = tokenize(texts)
    return tone.of(embed(texts), tokens, tokens.offsets)


def check(tone, embed):
    assert (tones(tone, embed, PRAISE) >= PRAISE_FROM).all()
    assert (tones(tone, embed, COMPLAINTS) <= COMPLAINT_UP_TO).all()
    assert tone.holds_opinions(embed(PRAISE + COMPLAINTS))
    assert not tone.holds_opinions(embed(ABSTRACTS))


def test_tone_is_learned_for_any_encoder_and_carries_to_new_subjects():
    tone = Tone.for_encoder("a bag of words", bag_of_words)
    check(Tone.from_arrays(tone.arrays()), bag_of_words)
    assert tone.of(7 * bag_of_words(PRAISE)) == pytest.approx(tone.of(bag_of_words(PRAISE)), abs=1e-5)
    assert tone.of(np.zeros((1, 1024))).tolist() == [0]
    assert not tone.holds_opinions(np.zeros((1, 1024)))


def test_english_words_settle_what_the_encoder_leaves_open():
    def blind(texts):
        return np.ones((len(texts), 384))

    texts = ["it was", "it was filthy", "it was not very filthy", "no, it was filthy", "not", "spotless"]
    english = Tone.from_arrays(Tone.for_encoder(hub.ENGLISH.name, blind, ["en"]).arrays())
    found = tones(english, blind, texts)
    assert np.sign(found - found[0]).tolist() == [0, -1, 1, -1, 0, 1]
    assert np.ptp(tones(Tone.for_encoder(hub.ENGLISH.name, blind, ["de"]), blind, texts)) < 1e-6


@pytest.mark.parametrize("encoder", [hub.ENGLISH, hub.MULTILINGUAL], ids=["English", "multilingual"])
def test_the_default_encoders_need_no_learning(encoder):
    assert Tone.for_encoder(encoder.name, embed=None).weights.shape == (2, 384)


@pytest.mark.integration
def test_the_shipped_probes_are_those_of_the_templates():
    assert hub.download(hub.ENGLISH)
    embed = open_encoder(hub.ENGLISH).embed
    shipped = Tone.for_encoder(hub.ENGLISH.name, embed, ["en"])
    assert shipped.weights == pytest.approx(Tone.learn(embed).weights, abs=0.01)
    check(shipped, embed)


def test_bare_sentiment_and_filler_are_no_subject():
    terms = ["great", "overall", "experience", "rude", "staff", "good food"]
    beta = np.array([[5, 2, 2, 0, 1, 0], [3, 0, 0, 3, 4, 0], [1, 0, 0, 0, 0, 9], [0, 0, 0, 5, 5, 0]]) / 10
    assert is_subject(beta, terms, ["en"]).tolist() == [False, True, True, True]
    names = ["Great", "Rude staff", "Food", "Don't know"]
    assert is_subject(beta, terms, ["en"], names).tolist() == [False, True, True, False]
