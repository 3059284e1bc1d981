import shutil

import numpy as np
import pandas as pd
import pytest

from ntma import Study, read_corpus
from ntma.analysis import projection
from tests.toned import SUBJECTS, reviews, word_tone

THEMES = [
    ["parcel", "courier", "late", "driver", "doorstep", "tracking"],
    ["price", "refund", "invoice", "charge", "discount", "bill"],
    ["screen", "battery", "crash", "update", "button", "login"],
    ["staff", "friendly", "helpful", "queue", "manager", "smile"],
]
WHY = [f"matter{letter}{other}" for letter in "abcdef" for other in "abcdefghij"]
MARKUP = '=1+1 </script><img src="http://127.0.0.1:9/a" onerror="window.ran=1"> ![m](x) #panic() *b* $x$ <r>'


def survey(n=240):
    """Every text ends in a sentence of stop words, which can only reach a report by being quoted."""
    random = np.random.default_rng(0)
    theme = np.arange(n) % 4
    words = [" ".join(random.choice(THEMES[one], 9)) for one in theme]
    texts = [
        f"{text.capitalize()}.\nAnd so it was THAT of these: jo@example.org, (212) 555-0123" for text in words
    ]
    return pd.DataFrame(
        {
            "id": [f"ID-{number:04}" for number in range(n)],
            "text": [*texts[:-2], "", "n/a"],
            "kind": np.array(["Delivery", "Money", "App", "People"])[theme],
            "score": np.clip(np.array([1, 5, 7, 10])[theme] + random.integers(-1, 2, n), 0, 10),
            "tags": np.array(["slow", "slow|costly", "broken", "kind"])[theme],
            "region": np.where(random.random(n) < np.where(theme == 1, 0.9, 0.3), "North", "South"),
            "year": np.where(theme == 2, random.integers(2019, 2022, n), random.integers(2016, 2022, n)),
            "private": "Confidential remark",
            "why": [f"Because of {WHY[number % 4]} and {WHY[number // 4 % 60]}" for number in range(n)],
        }
    )


def train(folder, table, segments=("region",), **roles):
    corpus = read_corpus(
        table, **{"text": "text", "date": "year", "unit": None, "segments": segments} | roles
    )
    study = Study.train(corpus, folder / "study", n_topics=4, preset="offline", settings={"max_steps": 40})
    with pytest.MonkeyPatch.context() as patch:  # UMAP takes longer to compile than all these tests to run
        patch.setattr(
            projection, "project", lambda shares, **_: shares @ np.array([[0, 0], [0, 1], [1, 0], [1, 1.0]])
        )
        study.build_map()
    return study


@pytest.fixture(scope="session")
def classified(tmp_path_factory):
    return train(tmp_path_factory.mktemp("classified"), survey(), label="kind")


@pytest.fixture(scope="session")
def scored(tmp_path_factory):
    return train(tmp_path_factory.mktemp("scored"), survey(), label="score", task="regression")


@pytest.fixture(scope="session")
def tagged(tmp_path_factory):
    return train(tmp_path_factory.mktemp("tagged"), survey(), label="tags", task="multilabel")


@pytest.fixture(scope="session")
def unlabelled(tmp_path_factory):
    return train(tmp_path_factory.mktemp("unlabelled"), survey(), label=None)


@pytest.fixture(scope="session")
def toned(tmp_path_factory):
    """Two weighted waves with tone and headings, and with a name, a group of one and three non-answers."""
    table = reviews(520).drop(columns=list(SUBJECTS))
    table["weight"] = np.random.default_rng(0).uniform(0.5, 2, len(table)).round(2)
    table.loc[0, "review"] += " Ask Priya Raghunathan."
    table.loc[1, "region"] = "Legal"
    table.loc[2:4, "review"] = ["", "n/a", ""]
    roles = {"text": "review", "label": "rating", "date": "year", "segments": ["region"], "weight": "weight"}
    folder = tmp_path_factory.mktemp("toned") / "study"
    with word_tone():
        study = Study.train(read_corpus(table[:400], **roles), folder, n_topics=4, preset="offline")
        study.add_wave(read_corpus(table[400:], **roles), "Wave 2")
    study.measure_stability(runs=1)
    study.set_heading(study.topic_ids, "Service")
    study.set_heading(study.topic_ids[:2], "Facilities")
    return study


@pytest.fixture
def editable(classified, tmp_path):
    return Study.open(shutil.copytree(classified.folder, tmp_path / "copy"))


@pytest.fixture(scope="session")
def markup():
    return MARKUP


@pytest.fixture(scope="session")
def hostile(tmp_path_factory):
    """Markup in the documents, a label, a group, two column names, a topic's name and the title."""
    table = survey()
    table["text"] = MARKUP + " " + table["text"]
    table = table.replace({"kind": {"Money": f"{MARKUP} label"}, "region": {"North": f"{MARKUP} group"}})
    label, segment = f"{MARKUP} outcome", f"{MARKUP} column"
    table = table.rename(columns={"kind": label, "region": segment})
    study = train(tmp_path_factory.mktemp("hostile"), table, (segment,), label=label, task="classification")
    study.rename(0, MARKUP[:76])
    study.set_title(MARKUP[:76])
    return study
