import shutil

import pytest

from ntma import Study
from tests.study.surveys import QUICK, corpus_of, survey


@pytest.fixture(scope="session")
def by_theme(tmp_path_factory):
    folder = tmp_path_factory.mktemp("studies") / "study"
    return Study.train(corpus_of(survey(), label="theme"), folder, n_topics=4, **QUICK)


@pytest.fixture
def editable(by_theme, tmp_path):
    return Study.open(shutil.copytree(by_theme.folder, tmp_path / "copy"))
