"""Run with `pytest tests/model/test_cuda.py` wherever there is a GPU."""

import numpy as np
import pytest
import torch

import ntma
from ntma import TopicModel
from tests.model.conftest import QUICK

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="PyTorch finds no GPU")


@pytest.mark.parametrize("outcome", ["themes", "ratings", "tags"])
@pytest.mark.parametrize("trained_on", ["cpu", "cuda"])
def test_a_model_predicts_the_same_on_either_device(corpus, unseen, tmp_path, outcome, trained_on):
    model = TopicModel(4, preset="offline", device=trained_on, settings=QUICK).fit(
        corpus.texts, getattr(corpus, outcome)
    )
    assert model.score(unseen.texts, getattr(unseen, outcome)) > 0.8
    model.save(tmp_path / "m.ntma")
    on_cpu, on_gpu = (ntma.load(tmp_path / "m.ntma", device=device) for device in ("cpu", "cuda"))
    np.testing.assert_allclose(
        on_gpu.infer(unseen.texts).scores, on_cpu.infer(unseen.texts).scores, atol=1e-3
    )
    explanation = on_gpu.explain(unseen.texts[0])
    assert explanation.bias + explanation.tokens["contribution"].sum() == pytest.approx(
        explanation.score, abs=1e-4
    )


def test_the_same_seed_gives_the_same_model(corpus, unseen):
    first, second = (
        TopicModel(4, preset="offline", settings=QUICK).fit(corpus.texts, corpus.themes) for _ in range(2)
    )
    assert first.device_.startswith("cuda")
    np.testing.assert_array_equal(first.predict_proba(unseen.texts), second.predict_proba(unseen.texts))
