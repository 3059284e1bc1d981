import subprocess
import sys

import numpy as np
import pytest
import torch

from ntma import InputError
from ntma.network.hardware import naming_device_faults
from ntma.network.training import Objective, Schedule, Supervision, train
from ntma.outcomes import Classes
from ntma.topics.documents import document_topics

ROWS = np.arange(6)
SUPERVISION = Supervision(Classes([0, 1]), np.eye(2, dtype=np.float32)[ROWS % 2], ROWS >= 0, ROWS[:0])


def run(built, steps=30, supervision=SUPERVISION):
    network, batcher, _, settings = built
    return train(
        Objective(network, batcher, supervision, settings), Schedule(steps, 6, True, False), lambda *_: None
    )


def limit_memory(monkeypatch, most_rows):
    forward = Objective.forward

    def limited(self, rows, **options):
        if len(rows) > most_rows:
            raise torch.OutOfMemoryError
        return forward(self, rows, **options)

    monkeypatch.setattr(Objective, "forward", limited)


def test_running_out_of_memory_retries_with_smaller_batches(build, monkeypatch):
    limit_memory(monkeypatch, most_rows=2)
    losses = run(build(dropout=0.0), steps=80).losses
    assert losses[-1] < losses[0] / 2


def test_running_out_of_memory_on_one_document_is_an_error(build, monkeypatch):
    limit_memory(monkeypatch, most_rows=0)
    with pytest.raises(InputError, match="out of memory"), naming_device_faults():
        run(build())


def test_training_stops_early_and_keeps_the_best_weights(build, monkeypatch):
    network, *_ = built = build(patience=2)
    seen = []

    def validation_loss(self):
        seen.append(network.predictor.output.bias.clone())
        return [3.0, 1.0, 2.0, 2.0][len(seen) - 1]

    monkeypatch.setattr(Objective, "validation_loss", validation_loss)
    supervision = Supervision(SUPERVISION.outcome, SUPERVISION.targets, ROWS >= 0, np.zeros(40, int))
    history = run(built, 20, supervision)
    assert (history.steps, len(seen)) == (4, 4)
    assert torch.equal(network.predictor.output.bias, seen[1])


def test_every_tensor_is_made_on_the_device_of_the_data(build):
    """A tensor made without a device lands on `meta` here, and fails as it would on the CPU beside a GPU."""
    _, documents, *_ = built = build()
    with torch.device("meta"):
        beta = document_topics(documents.counts, 2, labels=SUPERVISION.targets, seeds=[[1]])
        assert len(run(built, steps=4).losses) == 4
    assert beta.shape == (2, 7)


def test_the_network_needs_only_torch_and_the_numeric_libraries():
    blocked = ["pandas", "pyarrow", "regex", "streamlit", "transformers", "safetensors"]
    script = f"import sys; sys.modules.update(dict.fromkeys({blocked})); import ntma.network.training"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
