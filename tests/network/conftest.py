import numpy as np
import pytest
import torch
from scipy import sparse

from ntma.model.settings import PRESETS, Settings
from ntma.network.batches import Batcher
from ntma.network.tam import TAM, FrozenTAM, Sizes

K, V, WORDS, CLASSES = 3, 7, 12, 2
LENGTHS = [5, 23, 1, 16, 0, 9]


@pytest.fixture
def build():
    """A network with every weight at random, and documents for it. Words from V on are no terms."""

    def build(preset="offline", device="cpu", detected=None, **settings):
        chosen = Settings.from_flat(
            PRESETS[preset] | {"topic_dim": 4, "word_dim": 6, "hidden_dim": 5} | settings
        )
        generator = torch.Generator().manual_seed(0)
        network = (FrozenTAM if detected else TAM)(Sizes(K, V, WORDS, CLASSES), chosen.network)
        for weight in network.parameters():
            weight.data.normal_(0, 0.4, generator=generator)
        words = np.random.default_rng(0).integers(WORDS, size=sum(LENGTHS)).astype(np.int32)
        offsets = np.cumsum([0, *LENGTHS])
        counts = [np.bincount(part, minlength=WORDS)[:V] for part in np.split(words, offsets[1:-1])]
        counts = sparse.csr_matrix(np.array(counts, dtype=np.float32))
        batcher = Batcher(counts, words, words.clip(max=V), offsets, torch.device(device), detected)
        return network.to(device), batcher, np.split(words, offsets[1:-1]), chosen.training

    return build
