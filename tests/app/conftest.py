"""One server and one tab for all tests. Each kind of study is trained once, and copied for each test."""

import shutil
from functools import cache
from itertools import count
from unittest.mock import patch

import pytest

from ntma import Study, read_corpus
from ntma.workspace import Workspace
from tests.app.driving import Visitor
from tests.app.serving import serving
from tests.app.survey import HOSTILE, hostile_survey, survey


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("server")) as running:
        yield running


@pytest.fixture(scope="session")
def tab(browser, server, add_study):
    """Shared, because loading Streamlit and Plotly into a new tab takes longer than most tests."""
    add_study()  # an empty workspace is a new install, which compiles UMAP in the background
    context = browser.new_context(viewport={"width": 1280, "height": 720})
    yield Visitor(context.new_page(), server)
    context.close()


@pytest.fixture
def visitor(tab):
    yield tab
    for job in Workspace(tab.server.workspace).jobs():  # maps and cross-validation that no test waits for
        job.dismiss()
    errors, tab.script_errors = tab.script_errors, []
    assert (tab.dialogs, errors) == ([], [])
    assert [url for url in tab.requests if not url.startswith((tab.server.root, "data:", "blob:"))] == []


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    @cache
    def train(label):
        if label == HOSTILE:
            corpus = read_corpus(hostile_survey(), text="comment", label=HOSTILE, task="classification")
        else:
            table = survey()
            table.loc[table.index % 12 == 5, "tags"] = None
            corpus = read_corpus(table, text="comment", label=label, date="year", segments=["region"])
        folder = tmp_path_factory.mktemp("trained") / "study"
        title = HOSTILE if label == HOSTILE else "Survey"
        study = Study.train(
            corpus, folder, title=title, n_topics=4, preset="offline", settings={"max_steps": 60}
        )
        # Importing UMAP takes longer than most tests. The test that starts from an upload draws a real map.
        with patch("ntma.analysis.projection.project", lambda shares, **_: shares[:, :2] - shares[:, 2:]):
            study.build_map()
        return folder

    return train


@pytest.fixture(scope="session")
def add_study(server, trained):
    """Puts a fresh copy of the study of one label column in the server's workspace."""
    numbers = count()

    def add(label="team"):
        folder = Workspace(server.workspace).folder / "studies" / f"copy-{next(numbers)}"
        return Study.open(shutil.copytree(trained(label), folder))

    return add
