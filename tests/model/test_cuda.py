"""Run with `pytest tests/model/test_cuda.py` wherever there is a GPU."""

from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest
import torch

import ntma
from ntma import TopicModel
from tests.corpora import planted
from tests.model.conftest import QUICK

pytestmark = [
    pytest.mark.skipif(not torch.cuda.is_available(), reason="PyTorch finds no GPU"),
    pytest.mark.filterwarnings("error::UserWarning"),  # torch so names an operation that is not repeatable
    pytest.mark.usefixtures("tiny_default"),
]
PRESETS = ["offline", "default", "pretrained", "paper"]


def fit(corpus, preset, outcome="themes", **keywords):
    model = TopicModel(4, preset=preset, settings=QUICK, **keywords)
    return model.fit(corpus.texts, outcome and getattr(corpus, outcome))


def assert_same_results(first, second, texts):
    one, other = first.infer(texts), second.infer(texts)
    np.testing.assert_allclose(one.shares, other.shares, atol=1e-3)
    np.testing.assert_allclose(one.scores, other.scores, atol=1e-3)
    np.testing.assert_array_equal(first.mentions(texts), second.mentions(texts))


@contextmanager
def free_memory(megabytes):
    """Caps this process's allocator, so that the errors are torch's own."""
    torch.cuda.empty_cache()
    allowed = torch.cuda.memory_reserved() + (megabytes << 20)
    torch.cuda.set_per_process_memory_fraction(allowed / torch.cuda.get_device_properties().total_memory)
    try:
        yield
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)


@pytest.mark.parametrize("outcome", ["themes", "ratings", "tags"])
@pytest.mark.parametrize("preset", ["offline", "default"])
@pytest.mark.parametrize("trained_on", ["cpu", "cuda"])
def test_a_model_predicts_the_same_on_either_device(corpus, unseen, tmp_path, outcome, preset, trained_on):
    model = fit(corpus, preset, outcome, device=trained_on)
    assert model.score(unseen.texts, getattr(unseen, outcome)) > 0.8
    model.save(tmp_path / "m.ntma")
    on_cpu, on_gpu = (ntma.load(tmp_path / "m.ntma", device=device) for device in ("cpu", "cuda"))
    assert_same_results(on_gpu, on_cpu, unseen.texts)
    explanation = on_gpu.explain(unseen.texts[0])
    assert explanation.bias + explanation.tokens["contribution"].sum() == pytest.approx(
        explanation.score, abs=1e-4
    )


@pytest.mark.parametrize("outcome", ["themes", None])
@pytest.mark.parametrize("preset", PRESETS)
def test_the_same_seed_gives_the_same_model(corpus, unseen, preset, outcome):
    first, second = (fit(corpus, preset, outcome) for _ in range(2))
    assert first.device_.startswith("cuda")
    assert first.method_["fine_tuned"] == (preset == "pretrained" and outcome is not None)
    one, other = first.infer(unseen.texts), second.infer(unseen.texts)
    np.testing.assert_array_equal(one.shares, other.shares)
    np.testing.assert_array_equal(one.scores, other.scores)


def test_document_topics_are_repeatable():
    long = planted(300, words=120)
    first, second = (
        TopicModel(4, preset="offline", settings=QUICK | {"passages": False}).fit(long.texts, long.themes)
        for _ in range(2)
    )
    np.testing.assert_array_equal(first.components_, second.components_)


def test_a_fine_tuned_model_opens_on_a_cpu(corpus, unseen, tmp_path):
    model = fit(corpus, "pretrained")
    model.save(tmp_path / "m.ntma")
    assert_same_results(model, ntma.load(tmp_path / "m.ntma", device="cpu"), unseen.texts)


@pytest.mark.parametrize("preset", PRESETS)
def test_no_text_affects_the_result_of_another(corpus, unseen, preset):
    model = fit(corpus, preset)
    alone = np.vstack([model.infer([text]).scores for text in unseen.texts[:5]])
    np.testing.assert_allclose(model.infer(unseen.texts).scores[:5], alone, atol=1e-4)


def test_the_settings_of_torch_are_left_as_they_were(corpus):
    def settings():
        return (
            torch.get_deterministic_debug_mode(),
            torch.utils.deterministic.fill_uninitialized_memory,
            torch.backends.cudnn.rnn.fp32_precision,
            torch.backends.cuda.cudnn_sdp_enabled(),
        )

    before = settings()
    fit(corpus, "offline").predict(corpus.texts)
    assert settings() == before


def test_a_full_card_is_passed_over(corpus):
    with free_memory(64):
        model = fit(corpus, "offline")
    assert model.device_ == "cpu" and "out of memory" in model.notes_[-1]


@pytest.mark.parametrize("preset", ["offline", "default"])
def test_prediction_goes_on_in_little_memory(corpus, unseen, preset):
    model, texts = fit(corpus, preset), unseen.texts * 150
    expected, errors = model.infer(texts).scores, torch.cuda.memory_stats()["num_ooms"]
    with free_memory(48):
        found = model.infer(texts).scores
    assert torch.cuda.memory_stats()["num_ooms"] > errors
    np.testing.assert_allclose(found, expected, atol=1e-3)


def test_a_study_names_its_card_and_opens_on_a_cpu(corpus, tmp_path):
    table = pd.DataFrame({"text": corpus.texts, "theme": corpus.themes})
    study = ntma.Study.train(ntma.read_corpus(table, text="text", label="theme"), tmp_path / "study")
    assert study.model.device_.startswith("cuda") and study.scores.value > 0.8
    on_cpu = ntma.Study.open(tmp_path / "study", device="cpu")
    assert_same_results(study.model, on_cpu.model, corpus.texts)
