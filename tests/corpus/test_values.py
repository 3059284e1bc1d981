import math
from datetime import datetime

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ntma import InputError, read_corpus
from ntma.corpus.dates import parse_date
from ntma.corpus.values import parse_number


def with_column(name, values, **options):
    return read_corpus(pd.DataFrame({"text": "some words", name: values}), **options)


@pytest.mark.parametrize(
    ("text", "number"),
    [
        *(("9,2", 9.2), ("1.234,5", 1234.5), ("1,234.5", 1234.5), ("1\u202f234,5", 1234.5), ("1'234", 1234)),
        *(("−3", -3), ("(12.5)", -12.5), ("-$1,200.00", -1200), ("12 €", 12), ("45%", 45), ("1e-3", 0.001)),
        *(("12,34,567", 1234567), ("0,125", 0.125), (".5", 0.5), ("４２", 42), ("٣٫٥", 3.5)),
    ],
)
def test_number_spellings(text, number):
    assert parse_number(text, ".") == number


@pytest.mark.parametrize(
    "text", ["", "inf", "1e999", "1.2.3", "18-29", "2024-01-31", "1,2,3", "5 stars", "5-"]
)
def test_not_numbers(text):
    assert math.isnan(parse_number(text, "."))


def test_an_ambiguous_number_follows_its_column_then_its_file_and_is_noted(read):
    assert with_column("score", ["1.234", "2,5", "3"]).labels.tolist() == [1234, 2.5, 3]
    content = "text;score;price\ngood food;1.234;2,5\nbad food;2.500;3,5\nso so;900;1\n"
    assert read(content).labels.tolist() == [1234, 2500, 900]
    assert "“1.234” was read as 1234" in read(content).notes[0]
    assert read(content, decimal=".").labels.tolist() == [1.234, 2.5, 900]


@pytest.mark.parametrize(
    "text",
    [
        *(
            "2024-03-31",
            "2024/3/31",
            "31/03/2024",
            "31.3.24",
            "31-Mar-24",
            "March 31st, 2024",
            "31. März 2024",
        ),
        *("Sunday, 31 March 2024", "31 de marzo de 2024", "2024年3月31日", "2024. 3. 31."),
    ],
)
def test_date_spellings(text):
    assert parse_date(text, day_first=True) == datetime(2024, 3, 31)


@pytest.mark.parametrize(
    "text",
    [
        *("2024-03-31T23:05:00.120Z", "2024-03-31 23:05:00-08:00", "3/31/24 11:05 PM"),
        *("Sun Mar 31 23:05:00 +0000 2024", "2024/03/31 11:05:00 pm GMT+1", "Mar 31, 2024 at 11:05pm"),
    ],
)
def test_times_stay_as_written(text):
    assert with_column("when", [text], date="when").dates[0] == datetime(2024, 3, 31, 23, 5)


@pytest.mark.parametrize("values", [[45382, 45383], [20240331, 20240401], [1711843200, 1711929600]])
def test_dates_stored_as_numbers(values):
    assert with_column("date", values).dates.tolist() == [datetime(2024, 3, 31), datetime(2024, 4, 1)]


@settings(derandomize=True, deadline=None, max_examples=30)
@given(
    st.lists(st.dates(datetime(1970, 1, 1).date(), datetime(2060, 1, 1).date()), min_size=1), st.booleans()
)
def test_day_and_month_are_right_or_refused(days, day_first):
    spelled = [day.strftime("%d/%m/%Y" if day_first else "%m/%d/%Y") for day in days]
    try:
        corpus = with_column("date", spelled, date="date")
    except InputError:
        assert all(day.day <= 12 for day in days)
        corpus = with_column("date", spelled, date="date", day_first=day_first)
    assert corpus.dates.dt.date.tolist() == days


@pytest.mark.parametrize("values", [["01/02/2024", "03/04/2024"], ["13/01/2024", "01/14/2024"]])
def test_unclear_dates_are_not_guessed(values):
    corpus = with_column("date", values)
    assert corpus.dates is None
    assert "whether the day or the month comes first" in corpus.notes[0]
    assert corpus.column("date").tolist() == values
    assert corpus.with_roles(day_first=True).dates[0] == datetime.strptime(values[0], "%d/%m/%Y")


def test_labels_that_differ_in_case_or_spaces_are_one():
    corpus = with_column("label", ["Good", " good ", "Good", "bad", None, " ", "Café", "Cafe\u0301"])
    assert corpus.labels.tolist() == ["Good", "Good", "Good", "bad", None, None, "Café", "Café"]
    assert "“Café”, “Good”" in corpus.notes[0]


@pytest.mark.parametrize(
    ("name", "values", "task"),
    [
        ("rating", ["1", "2", "3", "4", "5", "n/a"], "regression"),
        ("label", [0, 1, 2, 3], "classification"),
        ("score", [0.0, 1.0], "classification"),
        ("label", [0.1, 0.5, 0.9], "regression"),
        ("label", ["a", "b", "a|b"], "multilabel"),
        ("label", ["a; b", "b", "c"], "multilabel"),
        ("label", ["a, b", "a", "b", "b, a"], "multilabel"),
        ("label", [["a"], ["b"], []], "multilabel"),
        ("label", ["Yes, often", "Yes, rarely", "No"], "classification"),
        ("label", ["Arts, culture", "Arts", "Sport"], "classification"),
        ("label", [True, False], "classification"),
    ],
    ids=str,
)
def test_the_task_is_guessed(name, values, task):
    assert with_column(name, values * 5).roles.task == task


@pytest.mark.parametrize(
    "cells",
    [
        ["a|b", "B", None],
        ["a; b", "B", ""],
        [["a", "b"], ("B",), None],
        ["['a', 'b']", "['B']", None],
        ["['a' 'b']", "[B]", ""],
    ],
)
def test_tag_spellings(cells):
    labels = with_column("tags", [*cells, cells[0]], task="multilabel", label="tags").labels
    assert labels.tolist() == [["a", "b"], ["b"], None, ["a", "b"]]


def test_a_rating_may_be_classes():
    corpus = with_column("rating", [1.0, 5.0, None, 3.0], task="classification")
    assert corpus.labels.tolist() == ["1", "5", None, "3"]


def test_a_worded_scale_and_missing_codes():
    corpus = with_column("q", ["low", "High", "mid", "unsure"], label="q", scale=["Low", "Mid", "High"])
    assert corpus.labels.tolist() == pytest.approx([1, 3, 2, math.nan], nan_ok=True)
    assert "“unsure”" in corpus.notes[0]
    for values in ([1, 99, 3, 4], ["1", "99.0", "3", "4"]):
        labels = with_column("rating", values, missing=[99]).labels
        assert labels.tolist() == pytest.approx([1, math.nan, 3, 4], nan_ok=True)


@pytest.mark.parametrize(
    ("values", "options", "cause"),
    [
        ([f"R_{n}" for n in range(50)], {"label": "x"}, "looks like an id.*1,000 classes"),
        ([f"c{n // 3}" for n in range(3003)], {"label": "x"}, "1,000 classes"),
        (["good", "bad"], {"label": "x", "task": "regression"}, "not numbers"),
        (["good", "bad"], {"date": "x"}, "no dates"),
        ([1, -1], {"weight": "x"}, "positive numbers"),
        ([1, 2], {"label": "text", "text": "text"}, "both the text and the label"),
        ([1, 2], {"text": "txt"}, "no column “txt”. Did you mean “text”"),
    ],
)
def test_roles_that_cannot_work_name_the_cause(values, options, cause):
    with pytest.raises(InputError, match=cause):
        with_column("x", values, **options)


@pytest.mark.parametrize(
    "values",
    [
        ["★☆☆☆☆", "★★★☆☆", "★★★★☆", "⭐️⭐️⭐️⭐️⭐️"],
        ["1/5", "3/5", "4/5", "5/5"],
        ["1.0 out of 5 stars", "3,0 of 5", "4 stars", "5 Stars"],
        ["1 - Not at all likely", "3", "4", "Extremely likely (5)"],
    ],
)
def test_ratings_with_words_or_stars_are_numbers(values):
    assert with_column("rating", values).labels.tolist() == [1, 3, 4, 5]


def test_coded_answers_are_classes_unless_numbers_are_asked_for():
    values = ["1 - Billing", "2 - Cards", "3 - Loans"]
    assert with_column("category", values).labels.tolist() == values
    assert with_column("category", values, task="regression").labels.tolist() == [1, 2, 3]


def test_tags_that_are_objects_go_by_their_names():
    cells = [[{"name": "bug", "default": True}, {"name": "ui", "default": None}], []]
    assert with_column("labels", cells).labels.tolist() == [["bug", "ui"], []]


@pytest.mark.parametrize(
    "steps",
    [
        "Muy malo, Malo, Regular, Bueno, Muy bueno",
        "Muy insatisfecho/a, Insatisfecho/a, Ni satisfecho ni insatisfecho, Satisfecho, Muy satisfecho",
        "Totalmente en desacuerdo, En desacuerdo, De acuerdo, Totalmente de acuerdo",
        "Nada satisfecho, Poco satisfecho, Bastante satisfecho, Muy satisfecho",
        "Strongly disagree, Disagree, Neither agree nor disagree, Agree, Strongly agree",
        "Not at all likely, Not very likely, Somewhat likely, Very likely, Extremely likely",
        "Very poor, Poor, Fair, Good, Very good, Excellent",
        "Pas du tout d'accord, Plutôt pas d'accord, Plutôt d'accord, Tout à fait d'accord",
        "Stimme überhaupt nicht zu, Stimme eher nicht zu, Teils/teils, Stimme eher zu, Stimme voll zu",
        "Péssimo, Ruim, Regular, Bom, Ótimo",
        "Per niente soddisfatto, Poco soddisfatto, Abbastanza soddisfatto, Molto soddisfatto",
        "Zeer ontevreden, Ontevreden, Neutraal, Tevreden, Zeer tevreden",
        "1 - Muy malo, 2 - Malo, 3 - Regular, 4 - Bueno, 5 - Muy bueno",
        "1 estrella, 2 estrellas, 3 estrellas, 4 estrellas, 5 estrellas",
    ],
)
def test_familiar_worded_scales_are_numbers(steps):
    steps = steps.split(", ")
    corpus = with_column("P3", [*steps[::-1], "Don't know"] * 3, label="P3")
    assert corpus.labels[: len(steps)].tolist() == list(range(len(steps), 0, -1))
    assert math.isnan(corpus.labels[-1])
    assert corpus.with_roles(task="classification").labels[0] == steps[-1]


@pytest.mark.parametrize("values", [["Good", "Neutral", "Bad"], ["Very good", "Good", "Bad", "Poor", "Late"]])
def test_other_words_stay_classes(values):
    assert with_column("rating", values * 3).roles.task == "classification"


@pytest.mark.parametrize(
    "name", ["Valoración", "Calidad y servicio (1-5)", "¿Cómo valora la atención y el trato?"]
)
def test_a_spanish_rating_is_a_number(name):
    assert with_column(name, [1, 2, 3, 4, 5, None] * 5).roles.task == "regression"
