from functools import cache

import pytest

from ntma import TopicModel
from ntma.model import hub
from ntma.model.pretrained import Pretrained
from tests.corpora import planted, tiny_encoder

QUICK = {"max_steps": 40}


def encoded_texts(monkeypatch):
    """A list that gets every text that an encoder reads from now on."""
    read = []
    cut = Pretrained.cut

    def noted(encoder, texts, *rest):
        read.extend(texts)
        return cut(encoder, texts, *rest)

    monkeypatch.setattr(Pretrained, "cut", noted)
    return read


@pytest.fixture(scope="session")
def corpus():
    return planted()


@pytest.fixture(scope="session")
def unseen():
    return planted(80, seed=1)


@pytest.fixture(scope="session")
def trained(corpus):
    """A model for each outcome of the planted corpus: "themes", "ratings", "tags" or None."""

    @cache
    def train(outcome, preset="offline"):
        model = TopicModel(4, preset=preset, settings=QUICK)
        return model.fit(corpus.texts, outcome and getattr(corpus, outcome))

    return train


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    return tiny_encoder(tmp_path_factory.mktemp("encoder"))


@pytest.fixture
def tiny_default(folder, monkeypatch):
    """The default preset, on the tiny encoder."""
    monkeypatch.setattr(hub, "ENGLISH", hub.Encoder(str(folder)))
