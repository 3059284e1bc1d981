import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline

import ntma
from ntma import TopicModel
from tests.model.conftest import QUICK


def test_folds_are_stratified_on_sorted_rows(corpus):
    table = pd.DataFrame({"text": corpus.texts, "theme": corpus.themes}).sort_values("theme")
    scores = cross_val_score(
        TopicModel(4, preset="offline", settings=QUICK), table["text"], table["theme"], cv=2
    )
    assert scores.min() > 0.9


def test_grid_search_on_numbers(corpus):
    search = GridSearchCV(
        TopicModel(preset="offline", settings=QUICK), {"n_topics": [2, 4]}, cv=2, scoring="r2"
    )
    assert search.fit(corpus.texts, corpus.ratings).best_score_ > 0.7


def test_shares_feed_a_pipeline(corpus, unseen):
    pipeline = make_pipeline(TopicModel(4, preset="offline", settings=QUICK), LogisticRegression())
    assert pipeline.fit(corpus.texts, corpus.themes).score(unseen.texts, unseen.themes) > 0.9


def test_a_clone_is_untrained(trained):
    copy = clone(trained("themes"))
    assert copy.get_params() == trained("themes").get_params()
    with pytest.raises(NotFittedError):
        copy.transform(["parcel"])


def test_labels_come_back_in_their_own_type(corpus):
    codes = pd.Series(corpus.themes).map(len).astype("Int64").mask(lambda values: values.index < 5)
    predictions = (
        TopicModel(4, preset="offline", settings=QUICK)
        .fit(pd.DataFrame({"text": corpus.texts}), codes)
        .predict(corpus.texts)
    )
    assert predictions.dtype == np.int64
    assert set(predictions) == {5, 7, 8}


def test_fitting_leaves_global_state_alone(corpus):
    def state():
        return torch.get_num_threads(), torch.get_rng_state().tolist(), np.random.get_state()[1].tolist()

    before = state()
    TopicModel(4, preset="offline", settings=QUICK).fit(corpus.texts, corpus.themes).explain("parcel")
    assert state() == before


def test_importing_ntma_loads_nothing_heavy():
    script = "import sys, ntma; print(*{'torch', 'pandas', 'numpy', 'streamlit'} & set(sys.modules))"
    assert (
        subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
        == "\n"
    )
    assert ntma.TopicModel is TopicModel


def test_explaining_from_many_threads_leaves_their_number_alone(trained):
    model, before = trained("themes"), torch.get_num_threads()
    torch.set_num_threads(3)
    with ThreadPoolExecutor(4) as pool:
        scores = set(pool.map(lambda text: model.explain(text).score, ["late parcel"] * 24))
    with ThreadPoolExecutor(1) as pool:
        in_new_thread = pool.submit(torch.get_num_threads).result()
    torch.set_num_threads(before)
    assert (len(scores), in_new_thread) == (1, 3)
