import pytest

from ntma.coders import LanguageModel
from tests.coders.mock import MODEL, mock_server


@pytest.fixture
def mock(monkeypatch):
    monkeypatch.delenv("NTMA_LM_KEY", raising=False)
    monkeypatch.setattr("ntma.coders.server.RETRIES", 1)  # each waits twice as long as the last
    with mock_server() as running:
        yield running


@pytest.fixture
def model(mock):
    return LanguageModel(mock.address, MODEL, texts_at_once=10)
