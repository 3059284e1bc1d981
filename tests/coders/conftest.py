import shutil

import pytest

from ntma import LanguageModel, Study
from tests.coders.mock import MODEL, mock_server
from tests.toned import SUBJECTS, reviews, toned_study


@pytest.fixture
def mock(monkeypatch):
    monkeypatch.delenv("NTMA_LM_KEY", raising=False)
    monkeypatch.setattr("ntma.coders.server.RETRIES", 1)  # each waits twice as long as the last
    with mock_server() as running:
        yield running


@pytest.fixture
def model(mock):
    return LanguageModel(mock.address, MODEL, texts_at_once=10)


@pytest.fixture(scope="session")
def lounge(tmp_path_factory):
    """Four given topics, named for the columns of `reviews` that hold the truth."""
    return toned_study(tmp_path_factory.mktemp("lounge") / "study", reviews(300), code_frame=list(SUBJECTS))


@pytest.fixture
def study(lounge, tmp_path):
    return Study.open(shutil.copytree(lounge.folder, tmp_path / "study"))
