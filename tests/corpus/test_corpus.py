import json
from pathlib import Path

import pandas as pd
import pytest

from ntma import InputError, read_corpus
from ntma.corpus import Corpus, demo, profile
from ntma.corpus.waves import extended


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
    assert (facts.languages, facts.lengths) == (["de"], {"shortest": 2, "median": 6, "longest": 6})
    assert (facts.labelled, facts.balance) == (4, {"neg": 3, "pos": 1})
    assert "one row only" in facts.notes[-1]


def test_profile_of_numbers_and_tags(survey):
    assert profile(read_corpus(survey)).balance["1.5"] == 5
    assert sum(profile(read_corpus(survey.assign(rating=range(40)))).balance.values()) == 40
    assert profile(read_corpus(survey.assign(label=["a|b", "a"] * 20))).balance == {"a": 40, "b": 20}


def test_the_demo_has_its_roles():
    corpus = demo()
    assert (len(corpus), corpus.roles.task) == (2140, "regression")
    assert (corpus.dates.dt.year.min(), corpus.dates.dt.year.max()) == (2006, 2015)


def test_format_1_is_read_by_its_keys():
    corpus = Corpus.load(Path(__file__).parents[1] / "fixtures" / "format-1" / "study")
    assert corpus.roles.options() | {"non_answers": ()} == {
        **{"text": ("comment",), "label": "theme", "task": "classification", "date": "year", "unit": None},
        **{"segments": ("region",), "weight": None, "scale": None, "missing": (), "non_answers": ()},
        **{"day_first": None, "decimal": None},
    }


def test_a_guessed_label_stays_known_as_one_until_it_is_chosen(survey, tmp_path):
    read_corpus(survey).with_roles(date=None).save(tmp_path)
    corpus = Corpus.load(tmp_path)
    assert corpus.label_guessed and not corpus.with_roles(label="rating").label_guessed


def test_roles_survive_json(survey):
    corpus = read_corpus(survey.assign(rating=[1, 2, 3, 99] * 10))
    assert (
        read_corpus(
            survey.assign(rating=[1, 2, 3, 99] * 10), **json.loads(json.dumps(corpus.roles.options()))
        ).roles
        == corpus.roles
    )


def test_a_mix_of_languages_becomes_a_column_that_follows_the_text():
    english = [f"The parcel came {n} days late and nobody answered the phone" for n in range(30)]
    spanish = [f"El paquete llegó {n} días tarde y nadie contestó el teléfono" for n in range(9)]
    frame = pd.DataFrame({"text": [*english, *spanish, ""], "why": (english * 2)[:40]})
    corpus = read_corpus(frame)
    assert corpus.roles.segments == ("Detected language",) and list(frame) == ["text", "why"]
    assert corpus.column("Detected language").fillna("").tolist() == ["English"] * 30 + ["Spanish"] * 9 + [""]
    facts = profile(corpus)
    assert (facts.languages, facts.text_columns) == (["en", "es"], ["text", "why"])
    assert "English 77%, Spanish 23%" in " ".join(facts.notes)
    assert read_corpus(frame, **corpus.roles.options()).roles == corpus.roles
    assert corpus.with_roles(segments=[]).with_roles(label=None).roles.segments == ()
    other = corpus.with_roles(text="why")
    assert (list(other.table), other.roles.segments) == (["text", "why"], ())
    assert other.with_roles(text="text").roles == corpus.roles


@pytest.mark.parametrize(
    ("columns", "labels"),
    [
        ({"Mood": ["high", "Mid"], "rating": [5, 1]}, [3, 2]),
        ({"mood": [3, 2]}, [3, 2]),
        ({"mood": ["red", "blue"]}, None),
        ({"rating": [5, 1]}, None),
    ],
)
def test_a_saved_outcome_is_read_on_its_own_scale_or_not_at_all(columns, labels):
    corpus = read_corpus(pd.DataFrame({"text": "some words", **columns}))
    found = corpus.with_outcome("mood", "regression", ["Low", "Mid", "High"]).labels
    assert found is None if labels is None else found.tolist() == labels


def test_a_later_wave_reads_as_it_did_apart(read, tmp_path):
    old = read(
        "text;score;date;region\ngood food;1.234;13/01/2024;North\nbad food;2,5;01/02/2024;South\n",
        segments=["region"],
    )
    later = (
        "Why,Score,date,region,age\nslow bus,1.125,01/14/2024,north,30\nkind man,2.5,02/01/2024,north,41\n"
    )
    extended(old, read(later), "Wave", ("Spring", "Autumn")).save(tmp_path)
    both = Corpus.load(tmp_path)
    assert both.texts == ["good food", "bad food", "slow bus", "kind man"]
    assert both.labels.tolist() == [1234, 2.5, 1.125, 2.5]
    assert both.dates.dt.strftime("%d %b").tolist() == ["13 Jan", "01 Feb", "14 Jan", "01 Feb"]
    assert both.column("region").tolist() == ["North", "South", "North", "North"]
    assert (both.column("age").count(), both.roles.segments) == (2, ("region", "Wave"))
    third = extended(
        both, read_corpus(pd.DataFrame({"text": ["late"], "score": [4]})), "Wave", ("", "Winter")
    )
    assert third.column("Wave").tolist() == ["Spring"] * 2 + ["Autumn"] * 2 + ["Winter"]
    assert third.labels.tolist() == [*both.labels, 4]
