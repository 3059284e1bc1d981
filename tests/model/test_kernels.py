import numpy as np
import pytest
import torch

from ntma.model.encoding import word_pieces
from ntma.model.hub import Encoder
from ntma.model.kernels import has_onednn
from ntma.model.pretrained import open_encoder
from ntma.model.texts import TokenisedTexts


@pytest.mark.skipif(not has_onednn(torch.device("cpu")), reason="the processor has no AVX2")
def test_without_bfloat16_rough_states_are_near_the_exact_ones_whatever_their_company(
    folder, unseen, monkeypatch
):
    monkeypatch.setattr("ntma.model.pretrained.has_bfloat16", lambda device: False)
    encoder = open_encoder(Encoder(str(folder)))

    def states(texts, rough):
        found = word_pieces(TokenisedTexts.of(texts), encoder).states(None, rough=rough)
        return found.at(slice(None)).float().numpy()

    exact = states(unseen.texts, rough=False)
    rough = states(unseen.texts, rough=True)
    assert not np.array_equal(rough, exact.astype(np.float16))
    assert np.abs(rough - exact).mean() < 0.01 * np.abs(exact).mean()
    alone = states(unseen.texts[:1], rough=True)
    np.testing.assert_allclose(alone, rough[: len(alone)], atol=5e-3)


@torch.no_grad()
def test_the_exact_reader_gives_the_backbones_states_and_follows_its_weights(folder):
    encoder = open_encoder(Encoder(str(folder))).copied(torch.device("cpu"))
    ids = torch.arange(12).reshape(2, 6)
    for _ in range(2):
        expected = encoder.backbone(input_ids=ids)[0]
        torch.testing.assert_close(encoder.reader(rough=False)(input_ids=ids)[0], expected)
        for weight in encoder.backbone.parameters():
            weight.mul_(1.1)
