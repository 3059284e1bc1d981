import json
import shutil

import numpy as np
import pandas as pd
import pytest
import torch

import ntma
from ntma import InputError, TopicModel
from ntma.model import hub
from ntma.model.hub import Encoder
from ntma.model.pretrained import open_encoder
from ntma.model.texts import TokenisedTexts
from tests.model.conftest import QUICK, encoded_texts


def with_encoder(folder, **settings):
    return TopicModel(4, preset="pretrained", settings=QUICK | {"encoder": str(folder)} | settings)


@pytest.mark.parametrize(
    ("name", "pooling", "prefix"), [("mini", "mean", ""), ("bge", "cls", ""), ("e5-tiny", "mean", "query: ")]
)
def test_states_add_up_to_the_encoders_own_pooling_of_the_text_as_written(
    folder, tmp_path, name, pooling, prefix
):
    own = shutil.copytree(folder, tmp_path / name)
    (own / "1_Pooling").mkdir()
    (own / hub.POOLING).write_text(json.dumps({"pooling_mode_cls_token": pooling == "cls"}))
    encoder = open_encoder(Encoder(str(own)))
    written = [", Parcel, courier... unheard.", "van", "rude waiter, " * 10, "van", "the <b>van</b>."]
    texts = TokenisedTexts.of(written)
    states = encoder.cut(written, texts, texts.firsts).states(None).at(slice(None)).numpy()
    plain = [*written[:-1], "the van ."]
    for text, words in zip(plain, np.split(states, texts.offsets[1:-1]), strict=True):
        hidden = encoder.backbone(torch.tensor([encoder.tokenizer.encode(prefix + text).ids]))[0][0].detach()
        pooled = hidden[0] if pooling == "cls" else hidden.mean(0)
        np.testing.assert_allclose(words.sum(0) / len(hidden), pooled, atol=1e-5)


@pytest.mark.parametrize("fine_tune", [False, True])
def test_the_model_is_exact_and_opens_without_its_encoder(folder, corpus, unseen, tmp_path, fine_tune):
    own = shutil.copytree(folder, tmp_path / "encoder")
    model = with_encoder(own, fine_tune=fine_tune).fit(corpus.texts, corpus.themes)
    assert model.score(unseen.texts, unseen.themes) > 0.9
    reader = model.fitted_.fine_tuned or model.fitted_.pretrained
    before, after = (
        each.backbone.embeddings.word_embeddings.weight for each in (open_encoder(Encoder(str(own))), reader)
    )
    assert torch.equal(before, after.cpu()) is not fine_tune

    model.save(tmp_path / "m.ntma")
    shutil.rmtree(own)
    loaded, texts = (
        ntma.load(tmp_path / "m.ntma"),
        ["", "...", "\ud800 van", "Rude courier!", " ".join(unseen.texts)],
    )
    np.testing.assert_array_equal(loaded.predict_proba(texts), model.predict_proba(texts))
    for text, scores in zip(texts, model.infer(texts).scores, strict=True):
        explanation = loaded.explain(text)
        assert explanation.bias + explanation.tokens["contribution"].sum() == pytest.approx(
            scores.max(), abs=1e-4
        )


def test_masking_moves_contributions_toward_what_the_score_loses_without_each_word(folder, corpus):
    model = with_encoder(folder, fine_tune=False).fit(corpus.texts, corpus.themes)
    words = ["the", "parcel", "and", "rude", "courier"]
    plain, traced = (model.explain(" ".join(words), "delivery", masking=each) for each in (False, True))
    without = [" ".join(words).replace(word, "ǃǃ") for word in words]
    losses = plain.score - model.infer(without).scores[:, list(model.classes_).index("delivery")]
    mean = (plain.tokens["contribution"] + losses) / 2
    found = traced.tokens["contribution"]
    np.testing.assert_allclose(found - found.mean(), mean - mean.mean(), atol=1e-4)
    assert found.sum() == pytest.approx(plain.tokens["contribution"].sum())


def test_each_text_is_encoded_once(folder, corpus, monkeypatch):
    read = encoded_texts(monkeypatch)
    monkeypatch.setattr("ntma.model.first_topics.tone_for", lambda *_: None)
    model, rows = with_encoder(folder, fine_tune=False), np.arange(len(corpus.texts))[::2]
    inference = model.fit_and_infer(corpus.texts, rows, corpus.themes[::2])
    assert np.mean(inference.predictions == corpus.themes) > 0.9
    model.fit_transform(corpus.texts)
    assert sorted(text for text in read if text in corpus.texts) == sorted(corpus.texts * 2)


def test_cross_validation_after_training_encodes_nothing_and_agrees_with_a_later_one(
    folder, corpus, tmp_path, monkeypatch
):
    table = pd.DataFrame({"text": corpus.texts, "theme": corpus.themes}).head(100)
    options = {
        "n_topics": 4,
        "preset": "pretrained",
        "settings": with_encoder(folder, fine_tune=False).settings,
    }
    study = ntma.Study.train(ntma.read_corpus(table, text="text", label="theme"), tmp_path / "s", **options)
    later = ntma.Study.open(shutil.copytree(study.folder, tmp_path / "later"))
    later.cross_validate()
    read = encoded_texts(monkeypatch)
    study.cross_validate()
    assert not set(read) & set(corpus.texts)
    pd.testing.assert_frame_equal(study.out_of_fold, later.out_of_fold, check_exact=True)


def test_models_share_one_copy_of_an_encoder_in_a_store(folder, corpus, unseen, tmp_path):
    model, store = with_encoder(folder, fine_tune=False).fit(corpus.texts, corpus.themes), tmp_path / "store"
    store.mkdir()
    shared = model.save(tmp_path / "a.ntma", encoder_store=store)
    loaded = ntma.load(tmp_path / "a.ntma", encoder_store=store)
    assert loaded.save(tmp_path / "b.ntma", encoder_store=store) == shared
    assert list(store.iterdir()) == [shared]
    with pytest.raises(InputError, match="shares its encoder"):
        ntma.load(tmp_path / "b.ntma")

    assert loaded.read(unseen.texts).encoder == open_encoder(Encoder(str(folder))).fingerprint
    loaded.save(tmp_path / "whole.ntma")
    shutil.rmtree(store)
    expected = model.predict_proba(unseen.texts)
    np.testing.assert_array_equal(ntma.load(tmp_path / "whole.ntma").predict_proba(unseen.texts), expected)


def test_pickled_weights_and_other_architectures_are_refused(folder, corpus, tmp_path):
    own = shutil.copytree(folder, tmp_path / "encoder")
    (own / "config.json").write_text(json.dumps({"model_type": "custom", "auto_map": {"AutoModel": "a.B"}}))
    with pytest.raises(InputError, match="kind 'custom'"):
        with_encoder(own).fit(corpus.texts)
    (own / "model.safetensors").rename(own / "pytorch_model.bin")
    with pytest.raises(InputError, match="safetensors weights only"):
        with_encoder(own).fit(corpus.texts)


def test_without_a_network_the_default_goes_on_and_a_chosen_encoder_is_an_error(corpus, trained, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr(hub, "ENGLISH", Encoder("nobody/absent"))
    monkeypatch.setattr(hub, "_failures", {})
    model = TopicModel(4, settings=QUICK).fit(corpus.texts, corpus.themes)
    cause = "The encoder could not be downloaded: HF_HUB_OFFLINE is set."
    assert model.method_["by_words_only"] == cause and cause in model.notes_[-1]
    assert trained("themes").method_["by_words_only"] is None
    np.testing.assert_array_equal(
        model.predict_proba(corpus.texts), trained("themes").predict_proba(corpus.texts)
    )
    with pytest.raises(InputError, match="Offline, copy"):
        with_encoder("nobody/nothing").fit(corpus.texts)
