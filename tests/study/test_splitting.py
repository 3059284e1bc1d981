import numpy as np
import pandas as pd
import pytest

from ntma import InputError
from ntma.study.splitting import choose_split
from ntma.text import tokenize
from tests.study.surveys import corpus_of


def table(n):
    rows = np.arange(n)
    return pd.DataFrame(
        {
            "comment": [f"text number {row}" for row in rows],
            "theme": np.array(["a", "b"], dtype=object)[rows % 2],
            "household": rows // 3,
            "year": 2000 + rows * 10 // n,
            "part": np.where(rows % 4 == 0, "Test", "train"),
        }
    )


def split_of(data, column=None, by_time=False, **roles):
    corpus = corpus_of(data, label="theme", **roles)
    return choose_split(corpus, tokenize(corpus.texts), column, by_time, 0, True)


def test_units_and_identical_texts_stay_on_one_side():
    data = table(300)
    data.loc[[0, 100, 200], "comment"] = "the same words"
    names = pd.Series(split_of(data, unit="household").names)
    assert names.groupby(data["household"]).nunique().max() == 1
    assert names[[0, 100, 200]].nunique() == 1
    assert (names == "test").mean() == pytest.approx(0.2, abs=0.04)


def test_stock_answers_fall_on_both_sides_but_copies_of_a_long_text_do_not():
    data = table(300).assign(comment=np.resize(["price", "staff", "late delivery"], 300))
    data.loc[:59, "comment"] = np.resize([f"a long remark number {n}" for n in range(5)], 60)
    sides = pd.Series(split_of(data).names).groupby(data["comment"]).nunique()
    assert sides.tolist() == [1] * 5 + [2] * 3


def test_a_small_corpus_keeps_labels_out_of_the_topics_and_uses_every_row():
    split = split_of(table(1200))
    assert not split.shape_topics
    assert (split.finding_weights == 1).all()


def test_a_large_corpus_gives_findings_only_rows_whose_label_was_never_seen():
    data = table(8000)
    data.loc[6000:, "theme"] = None
    split = split_of(data, unit="household")
    assert split.shape_topics
    assert not split.finding_weights[split.names == "train"].any()
    assert (split.finding_weights[6000:] == 1).all()
    assert split.finding_weights.sum() == pytest.approx(8000)


def test_an_unlabelled_copy_of_a_training_text_is_kept_out_of_findings():
    data = table(6000)
    trained = split_of(data).rows("train")[0]
    data.loc[6000] = data.loc[trained].to_dict() | {"theme": None}
    split = split_of(data)
    assert (split.names[6000], split.finding_weights[6000]) == ("unlabelled", 0)


def test_a_split_by_time_holds_out_the_latest_rows_and_keeps_all_for_trends():
    data = table(6000)
    split = split_of(data, by_time=True, date="year")
    assert set(data["year"][split.names == "test"]) == {2008, 2009}
    assert data["year"][split.names == "train"].max() == 2007
    assert not split.shape_topics


def test_a_split_column_is_obeyed_and_its_leaks_are_counted():
    data = table(40)
    data.loc[4, "comment"] = data.loc[5, "comment"]
    split = split_of(data, column="part")
    assert split.rows("test").tolist() == list(range(0, 40, 4))
    assert len(split.notes) == 1
    assert "share their text with a training row (1 of 10)" in split.notes[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [({"column": "theme"}, "says “test”"), ({"by_time": True}, "needs a date"), ({"column": "nope"}, "nope")],
)
def test_an_impossible_split_names_the_cause(options, message):
    with pytest.raises(InputError, match=message):
        split_of(table(40), **options)
