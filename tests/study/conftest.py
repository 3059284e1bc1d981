import shutil

import pytest

from ntma import Study
from tests.study.surveys import QUICK, corpus_of, survey

NO_LABEL = 11


def train(factory, table, **roles):
    return Study.train(corpus_of(table, **roles), factory.mktemp("studies") / "study", n_topics=4, **QUICK)


@pytest.fixture(scope="session")
def by_theme(tmp_path_factory):
    table = survey()
    table.loc[NO_LABEL, ["theme", "household"]] = None, "alone"
    return train(tmp_path_factory, table, label="theme", date="year", unit="household", segments=["region"])


@pytest.fixture(scope="session")
def by_rating(tmp_path_factory):
    return train(
        tmp_path_factory, survey(), label="rating", task="regression", weight="weight", unit="household"
    )


@pytest.fixture(scope="session")
def by_tags(tmp_path_factory):
    return train(tmp_path_factory, survey(200), label="tags", task="multilabel")


@pytest.fixture(scope="session")
def unlabelled(tmp_path_factory):
    return train(tmp_path_factory, survey(200))


@pytest.fixture
def editable(by_theme, tmp_path):
    return Study.open(shutil.copytree(by_theme.folder, tmp_path / "copy"))
