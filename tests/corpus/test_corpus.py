import pandas as pd
import pytest

from ntma import InputError, read_corpus
from ntma.corpus import Corpus, demo, profile


def test_every_row_has_a_text_and_a_status():
    texts = ["Fine.", None, " \u200b", "N/A", " No comment!", "...", "no refund", "👍", 42]
    corpus = read_corpus(pd.DataFrame({"text": texts}))
    assert corpus.texts == ["Fine.", "", "", "N/A", " No comment!", "...", "no refund", "👍", "42"]
    assert corpus.status.tolist() == ["ok", "blank", "blank", *["non-answer"] * 3, "ok", "ok", "ok"]
    edited = corpus.with_roles(non_answers=["fine"])
    assert edited.status.tolist() == ["non-answer", "blank", "blank", *["ok"] * 6]


def test_changing_one_role_keeps_the_rest_and_frees_its_column(survey):
    corpus = read_corpus(survey, unit="id").with_roles(label="region")
    assert (corpus.roles.task, corpus.roles.segments, corpus.roles.unit) == ("classification", (), "id")
    assert corpus.with_roles(text="region").roles.label is None
    assert corpus.with_roles(label=None).labels is None
    assert corpus.with_roles(scale=["North", "East", "Süd", "West"]).labels[:2].tolist() == [1, 3]


def test_units_and_weights():
    frame = pd.DataFrame(
        {"text": "words", "who": ["007", "7", None, None, "007 "], "w": ["1,5", "2", None, "1", "1"]}
    )
    corpus = read_corpus(frame, unit="who", weight="w")
    assert pd.factorize(corpus.units)[0].tolist() == [0, 1, 2, 3, 0]
    assert corpus.weights.tolist() == [1.5, 2, 0, 1, 1]
    assert "no weight for 1 row" in corpus.notes[0]


def test_saving_changes_nothing(survey, assert_is_survey, read, tmp_path):
    corpus = read("Title\n" + survey.to_csv(index=False), missing=[99], non_answers=["pass"])
    corpus.save(tmp_path)
    loaded = Corpus.load(tmp_path)
    assert_is_survey(loaded)
    assert (loaded.name, loaded.roles, loaded.notes) == (corpus.name, corpus.roles, corpus.notes)
    (tmp_path / "corpus.parquet").write_bytes(b"PAR1")
    with pytest.raises(InputError, match="damaged"):
        Corpus.load(tmp_path)


def test_profile():
    texts = [
        "Die Lieferung kam viel zu spät",
        "Die Lieferung kam viel zu spät",
        "Sehr freundlich",
        "",
        "k.A.",
    ]
    facts = profile(read_corpus(pd.DataFrame({"text": texts, "label": ["neg", "neg", "pos", None, "neg"]})))
    assert (facts.rows, facts.usable, facts.blank, facts.non_answers, facts.duplicate) == (5, 3, 1, 1, 1)
    assert (facts.language, facts.lengths) == ("de", {"shortest": 2, "median": 6, "longest": 6})
    assert (facts.labelled, facts.balance) == (4, {"neg": 3, "pos": 1})
    assert "one row only" in facts.notes[-1]


def test_profile_of_numbers_and_tags(survey):
    assert profile(read_corpus(survey)).balance["1.5"] == 5
    assert sum(profile(read_corpus(survey.assign(rating=range(40)))).balance.values()) == 40
    assert profile(read_corpus(survey.assign(label=["a|b", "a"] * 20))).balance == {"a": 40, "b": 20}


def test_the_demo_has_its_roles():
    corpus = demo()
    assert (len(corpus), len(set(corpus.labels)), len(set(corpus.units))) == (3571, 5, 90)
    assert (corpus.dates.dt.year.min(), corpus.dates.dt.year.max()) == (1934, 2021)
