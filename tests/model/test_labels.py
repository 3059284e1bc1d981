from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.model_selection import cross_val_score

from ntma import InputError, TopicModel, read_corpus
from ntma.model.labels import as_labels, task_of
from tests.model.conftest import QUICK

TABLE = pd.DataFrame({"late": [1, 0, None], "rude": [1, 1, None]})


@pytest.mark.parametrize(
    ("y", "task"),
    [
        (["a", "b", None], "classification"),
        ([True, False], "classification"),
        ([*range(77)] * 20, "classification"),
        (np.array([1, 2, 5, np.nan]), "regression"),
        ([1.0, 2.0, 5.0], "regression"),
        ([0.5, np.nan, 2], "regression"),
        ([Decimal("1.5"), Decimal("2")], "regression"),
        ([*range(18, 80)] * 20, "regression"),
        ([{"a"}, set()], "multilabel"),
    ],
)
def test_the_task_is_guessed(y, task):
    assert task_of(as_labels(y, len(y), "auto")) == task


@pytest.mark.parametrize(
    "y", [TABLE, TABLE.astype("Int64"), TABLE.astype("boolean"), ["rude| late", "rude", ""]]
)
def test_tags_come_as_tables_or_joined(y):
    assert as_labels(y, 3, "multilabel") == [["late", "rude"], ["rude"], None]


@pytest.mark.parametrize("container", [list, np.array, sparse.csr_matrix])
def test_a_table_without_names_numbers_its_tags(container):
    assert as_labels(container([[1, 0, 1], [0, 0, 0]]), 2, "auto") == [[0, 2], []]


def test_a_table_of_other_numbers_is_refused():
    with pytest.raises(InputError, match="2 columns"):
        as_labels(np.array([[0.1, 2], [3, 4]]), 2, "auto")


def test_tags_work_in_cross_validation(corpus):
    table = pd.Series(corpus.tags).str.join("|").str.get_dummies()
    model = TopicModel(4, preset="offline", task="multilabel", settings=QUICK)
    assert cross_val_score(model, corpus.texts, table, cv=2, scoring="f1_micro").min() > 0.8
    assert cross_val_score(model, corpus.texts, corpus.tags, cv=2).min() > 0.8


def test_one_blank_rating_does_not_turn_a_number_into_classes(corpus):
    ratings = np.round(corpus.ratings).clip(1, 5)
    table = pd.DataFrame({"text": corpus.texts, "rating": [np.nan, *ratings[1:]]})
    read, model = read_corpus(table), TopicModel(4, preset="offline", settings={"max_steps": 2})
    assert model.fit(read.texts, read.labels).task_ == read.roles.task == "regression"
    assert model.fit(read.texts, table["rating"].rename("label")).task_ == "classification"
