import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from tokenizers import Tokenizer, models, pre_tokenizers, processors

import ntma
from ntma import InputError, TopicModel
from ntma.encoders import offer
from ntma.model.linear.features import sentence_vectors
from ntma.model.pretrained import Pretrained
from ntma.text import tokenize
from tests.corpora import THEMES
from tests.model.conftest import QUICK


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A tiny BERT with random weights, which cuts each word after its third letter."""
    from transformers import BertConfig, BertModel

    words = " ".join(THEMES.values()).split()
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *sorted({p for w in words for p in (w[:3], f"##{w[3:]}")})]
    tokenizer = Tokenizer(models.WordPiece({piece: n for n, piece in enumerate(pieces)}, unk_token="[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    folder = tmp_path_factory.mktemp("encoder")
    tokenizer.save(str(folder / "tokenizer.json"))
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
    BertModel(BertConfig(vocab_size=len(pieces), max_position_embeddings=160, **sizes)).save_pretrained(
        folder
    )
    return folder


def with_encoder(folder, **settings):
    return TopicModel(4, preset="pretrained", settings=QUICK | {"encoder": str(folder)} | settings)


def test_word_states_add_up_to_the_encoders_own_pooling(folder, trained):
    encoder, vocabulary = Pretrained.fetch(str(folder)), trained(None).fitted_.vocabulary
    texts = ["parcel courier unheard", "van", "rude waiter " * 10]
    encoded = vocabulary.encode(tokenize(texts))
    states = encoder.states(encoded, vocabulary.words, ThreadPoolExecutor(1))
    ours, _ = sentence_vectors(type(encoded)(**vars(encoded) | {"states": states}))
    for text, vector in zip(texts, ours, strict=True):
        pooled = encoder.backbone(torch.tensor([encoder.tokenizer.encode(text).ids]))[0][0].mean(0)
        np.testing.assert_allclose(vector, (pooled / pooled.norm()).detach(), atol=1e-5)


@pytest.mark.parametrize("fine_tune", [False, True])
def test_the_model_is_exact_and_opens_without_its_encoder(folder, corpus, unseen, tmp_path, fine_tune):
    own = shutil.copytree(folder, tmp_path / "encoder")
    model = with_encoder(own, fine_tune=fine_tune).fit(corpus.texts, corpus.themes)
    assert model.score(unseen.texts, unseen.themes) > 0.9
    before, after = (
        e.backbone.embeddings.word_embeddings.weight
        for e in (Pretrained.fetch(str(own)), model.fitted_.pretrained)
    )
    assert torch.equal(before, after.cpu()) is not fine_tune

    model.save(tmp_path / "m.ntma")
    shutil.rmtree(own)
    loaded, texts = ntma.load(tmp_path / "m.ntma"), ["", "Rude courier!", " ".join(unseen.texts)]
    np.testing.assert_array_equal(loaded.predict_proba(texts), model.predict_proba(texts))
    for text, scores in zip(texts, model.infer(texts).scores, strict=True):
        explanation = loaded.explain(text)
        assert explanation.bias + explanation.tokens["contribution"].sum() == pytest.approx(
            scores.max(), abs=1e-4
        )


def test_a_study_encodes_each_text_once(folder, corpus, monkeypatch):
    states, encoded_texts = Pretrained.states, []

    def counted(self, encoded, *arguments, **keywords):
        encoded_texts.append(len(encoded))
        return states(self, encoded, *arguments, **keywords)

    monkeypatch.setattr(Pretrained, "states", counted)
    rows = np.arange(len(corpus.texts))[::2]
    inference = with_encoder(folder, fine_tune=False).fit_and_infer(corpus.texts, rows, corpus.themes[::2])
    assert sum(encoded_texts) == len(corpus.texts)
    assert np.mean(inference.predictions == corpus.themes) > 0.9


def test_pickled_weights_and_other_architectures_are_refused(folder, corpus, tmp_path):
    own = shutil.copytree(folder, tmp_path / "encoder")
    (own / "config.json").write_text(json.dumps({"model_type": "custom", "auto_map": {"AutoModel": "a.B"}}))
    with pytest.raises(InputError, match="kind 'custom'"):
        with_encoder(own).fit(corpus.texts)
    (own / "model.safetensors").rename(own / "pytorch_model.bin")
    with pytest.raises(InputError, match="safetensors weights only"):
        with_encoder(own).fit(corpus.texts)


def test_offline_the_message_says_what_to_do(corpus, monkeypatch):
    def offline(*_, **__):
        raise OSError

    monkeypatch.setattr("huggingface_hub.snapshot_download", offline)
    with pytest.raises(InputError, match="Offline, copy"):
        with_encoder("nobody/nothing").fit(corpus.texts)


def test_an_encoder_is_recommended_for_short_texts_and_few_labels():
    assert offer("en", 5_000, 12, 5_000).recommended
    assert not offer("en", 10_000, 300, 10_000).recommended
    assert not offer("en", 1_000_000, 50, 100).possible
    assert "multilingual" in offer("de", 500, 12, 500).encoder.name
