import itertools
from dataclasses import replace

import numpy as np
import pytest
import torch

from ntma.model import states as module
from ntma.model.states import States
from ntma.model.texts import TokenisedTexts


@pytest.mark.parametrize("seed", range(20))
def test_sums_hold_for_empty_runs_and_runs_longer_than_a_block(monkeypatch, seed):
    rng = np.random.default_rng(seed)
    monkeypatch.setitem(module._SUMMED_AT_ONCE, "cpu", int(rng.integers(1, 9)))
    offsets = np.cumsum([0, *rng.choice([0, 0, 1, 4, 20], rng.integers(8))])
    table, ids = rng.standard_normal((9, 3)).astype(np.float16), rng.integers(9, size=offsets[-1])
    weights = rng.random(len(ids), np.float32)
    weighted = table[ids] * weights[:, None]
    expected = [weighted[first:last].sum(0) for first, last in itertools.pairwise(offsets)]
    found = States(ids, torch.from_numpy(table)).sums(offsets, weights)
    np.testing.assert_allclose(found, np.reshape(expected, (-1, 3)), atol=1e-5)


def test_parts_of_a_corpus_share_its_table():
    texts, table = TokenisedTexts.of(["a b", "", "c", "d e f"]), torch.arange(6.0)[:, None]
    texts = replace(texts, states=States(np.arange(6), table))
    for part, expected in ((texts.take([3, 0]), [3, 4, 5, 0, 1]), ([*texts.blocks(3)][1], [3, 4, 5])):
        assert part.states.table is table
        assert part.states.at(slice(None)).ravel().tolist() == expected
