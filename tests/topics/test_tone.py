"""Tone as the real default encoder reads it. The first run downloads the encoder."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import ntma
from ntma.model import hub
from ntma.model.encoding import with_states
from ntma.model.pretrained import open_encoder
from ntma.model.texts import TokenisedTexts
from ntma.model.tone_learning import SHIPPED_REPEATS, learn_layers, tone_for
from ntma.study.feelings import LEANING
from ntma.topics.tone_format_2 import stored_tone
from tests.toned import SUBJECTS, reviews

# None of these is among the examples that tone is learned from.
PRAISE = [
    "I really can't fault the midwives",
    "The porters could not have been more obliging",
    "No complaints about the ferry",
    "The cabin was not at all cramped",
    "Nothing it was all lovely",
    "Parcel came on Tuesday 😍",
    "👍🏽",
]
COMPLAINTS = [
    "Fresh fruit would be great",
    "It would be lovely to have a working lift",
    "The cabin wasn't very clean",
    "Nobody got back to me for a fortnight",
    "There are no lockers",
    "Parcel came on Tuesday 😡",
    "👎",
]
PLAIN = ["Documentation", "We took the ferry on Tuesday", "The lockers are on the first floor"]
WELSH = ["Roedd y bwyd yn ofnadwy", "Dim digon o lefydd parcio", "Neb yn ateb y ffôn"]
ABSTRACTS = [
    "This project will produce a critical edition of medieval letters.",
    "We propose a robust method that improves on earlier results.",
]


def downloaded(encoder):
    if not hub.download(encoder):
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop(f"{encoder.name} could not be downloaded.")
    return open_encoder(encoder)


@pytest.fixture(scope="module")
def english():
    return downloaded(hub.ENGLISH)


def read(encoder, texts, languages=("en",)):
    """The reader for a corpus of these texts, and each text's tone after the reader is saved and opened."""
    with ThreadPoolExecutor(1) as pool:
        sample = with_states(TokenisedTexts.of(texts), encoder, pool)
        reader = stored_tone(tone_for(encoder, sample, languages, pool).arrays())
    tone = reader.of(texts, sample, sample.passages, sample.states)
    return reader, pd.Series(tone).groupby(sample.passages.rows).mean().set_axis(texts)


def test_negation_wishes_and_emoji_read_right(english):
    reader, tone = read(english, PRAISE + COMPLAINTS + PLAIN)
    assert tone[tone >= LEANING].index.tolist() == PRAISE
    assert tone[tone <= -LEANING].index.tolist() == COMPLAINTS
    assert reader.holds_opinions
    assert not read(english, ABSTRACTS)[0].holds_opinions


def test_a_clause_is_read_apart_from_the_mood_of_its_text(english):
    text = "The room was filthy and the staff were rude, but the breakfast was excellent."
    reader, _ = read(english, [text])
    texts = with_states(TokenisedTexts.of([text]), english, None)
    assert reader.of([text], texts, texts.passages, texts.states).round().tolist() == [-1, -1, 1]


def test_a_text_in_a_language_that_the_encoder_did_not_learn_has_no_tone(english):
    _, tone = read(english, [*WELSH, *COMPLAINTS, "ok", "wifi"])
    assert tone[tone.isna()].index.tolist() == WELSH
    # An answer too short to show its language is taken to be in its corpus's.
    assert read(english, ["Parcio", "Dim wifi"], ["cy"])[1].isna().all()


def test_the_default_preset_counts_complaints_and_praise(english, tmp_path):
    table = reviews(160)
    corpus = ntma.read_corpus(table[["review"]], text="review")
    study = ntma.Study.train(corpus, tmp_path / "study", n_topics=4)
    assert study.tone_setting == "varied"
    for subject in SUBJECTS:
        topic = study.mentioned.corrwith(table[subject].notna()).idxmax()
        counted = table[subject].notna() & study.mentioned[topic]
        assert (study.feelings[topic].astype(object) == table[subject])[counted].mean() > 0.8


@pytest.mark.integration
def test_the_multilingual_encoder_reads_its_languages_and_no_others():
    praise = ["房间很干净", "医生非常耐心", "Das Essen war hervorragend", "Le personnel est adorable"]
    complaints = ["房间不太干净", "快递慢得要命", "Das Essen war nicht gut", "La habitación olía fatal"]
    _, tone = read(downloaded(hub.MULTILINGUAL), praise + complaints + WELSH, ["zh", "de", "fr", "es", "cy"])
    assert tone[tone >= LEANING].index.tolist() == praise
    assert tone[tone <= -LEANING].index.tolist() == complaints
    assert tone[tone.isna()].index.tolist() == WELSH


@pytest.mark.integration
def test_the_shipped_layers_are_those_of_the_examples(english):
    shipped = read(english, PLAIN)[0].layers
    learned = learn_layers(english, None, SHIPPED_REPEATS)
    assert np.corrcoef(shipped.hidden.ravel(), learned.hidden.ravel())[0, 1] > 0.98
