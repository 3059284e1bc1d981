"""What happens beside a GPU that fails, with the failures simulated."""

import numpy as np
import pytest
import torch

import ntma
from ntma import InputError, TopicModel
from ntma.model import inference
from ntma.model.hub import Encoder
from ntma.model.pretrained import WordPieces, open_encoder
from ntma.model.texts import TokenisedTexts
from ntma.network import hardware
from tests.model.conftest import QUICK

FAULTS = {
    "cannot use the GPU": torch.AcceleratorError("CUDA error: no kernel image is available\nSearch for it."),
    "out of memory": torch.OutOfMemoryError("CUDA out of memory."),
}


@pytest.fixture(params=FAULTS)
def fault(request, monkeypatch):
    def fail(device):
        raise FAULTS[request.param]

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "current_device", lambda: 0)
    monkeypatch.setattr(hardware, "_try_out", fail)
    return request.param


def test_auto_passes_over_a_gpu_that_does_not_work(trained, corpus, tmp_path, fault):
    model = TopicModel(4, preset="offline", settings=QUICK).fit(corpus.texts)
    model.save(tmp_path / "m.ntma")
    for each in (model, ntma.load(tmp_path / "m.ntma")):
        assert each.device_ == "cpu"
        assert fault in each.notes_[-1] and "The CPU was used" in each.notes_[-1]
    assert not ntma.load(tmp_path / "m.ntma", device="cpu").notes_
    with pytest.raises(InputError, match=f"{fault}.*device 'cpu'"):
        ntma.load(tmp_path / "m.ntma", device="cuda")


def test_a_fault_of_the_device_is_not_called_damage(trained, tmp_path, monkeypatch):
    def fail(*_):
        raise FAULTS["out of memory"]

    trained("themes").save(tmp_path / "m.ntma")
    monkeypatch.setattr(torch.nn.Module, "to", fail)
    with pytest.raises(InputError, match="GPU ran out of memory"):
        ntma.load(tmp_path / "m.ntma")


def test_prediction_goes_on_in_smaller_batches(trained, unseen, monkeypatch):
    model, attend = trained("themes"), inference.Block.attend
    expected = model.infer(unseen.texts).scores

    def limited(self, rows, shares):
        if len(rows) > 10:
            raise torch.OutOfMemoryError
        return attend(self, rows, shares)

    monkeypatch.setattr(inference.Block, "attend", limited)
    np.testing.assert_allclose(model.infer(unseen.texts).scores, expected, atol=2e-5)


def test_encoding_goes_on_in_smaller_batches(folder, unseen, monkeypatch):
    texts, read = TokenisedTexts.of(unseen.texts), WordPieces._read
    pieces = open_encoder(Encoder(str(folder))).cut(unseen.texts, texts, texts.firsts)
    expected = pieces.states(None).table

    def limited(self, backbone, batch):
        if len(batch) > 5:
            raise torch.OutOfMemoryError
        return read(self, backbone, batch)

    monkeypatch.setattr(WordPieces, "_read", limited)
    np.testing.assert_allclose(pieces.states(None).table, expected, atol=1e-4)


def test_work_that_cannot_be_cut_moves_to_the_cpu():
    def work(device):
        if device.type == "cuda":
            raise torch.OutOfMemoryError
        return device.type

    assert hardware.on_cpu_if_full(work, torch.device("cuda", 0)) == "cpu"


def test_a_driver_without_a_cuda_build_is_named(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr("shutil.which", lambda name: name)
    assert "CUDA build" in hardware.pick_device("auto")[1][0]
