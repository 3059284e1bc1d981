"""Surveys' non-answers, scales, codes and label rows, as their tools write them."""

import json

import pandas as pd
import pyreadstat
import pytest

from ntma import InputError, read_corpus
from ntma.corpus import Corpus

SATISFACTION = ["Very dissatisfied", "Dissatisfied", "Neutral", "Satisfied", "Very satisfied"]
ANSWERS = [
    "Nothing really",
    "911",
    "5",
    "HSBC",
    "kfc",
    "sloppy",
    "slowwww",
    "lgbtq",
    "ffwrdd",
    "asdf is my login",
]
NOT_ANSWERS = ["-99", "-66", "999", "-99.0", "asdf", "sdfsdf", "hjg jhgjh", "xxx", "Qwerty.", "dfgdfg " * 9]


@pytest.fixture
def spss(tmp_path):
    def write(frame, **declared):
        pyreadstat.write_sav(pd.DataFrame(frame), tmp_path / "a.sav", **declared)
        return tmp_path / "a.sav"

    return write


def test_codes_and_gibberish_are_no_answers():
    corpus = read_corpus(pd.DataFrame({"comment": ANSWERS + NOT_ANSWERS}))
    assert corpus.status.tolist() == ["ok"] * len(ANSWERS) + ["non-answer"] * len(NOT_ANSWERS)
    assert set(corpus.with_roles(non_answers=[]).status) == {"ok"}


def test_a_corpus_saved_in_format_2_keeps_its_base_groups_and_texts(tmp_path):
    frame = {"comment": ["-99", "sdfsdf", "a_x000D_b"] * 2, "area": ["-77", "North", "South"] * 2}
    read_corpus(pd.DataFrame(frame), segments=["area"]).save(tmp_path)
    assert Corpus.load(tmp_path).texts[:3] == ["-99", "sdfsdf", "a\nb"]
    assert Corpus.load(tmp_path).column("area").count() == 4
    saved = json.loads((tmp_path / "corpus.json").read_text("utf-8"))
    del saved["roles"]["by_old_rules"]
    (tmp_path / "corpus.json").write_text(json.dumps(saved))
    old = Corpus.load(tmp_path)
    assert (set(old.status), old.texts, old.column("area").count()) == ({"ok"}, frame["comment"], 6)


def test_the_users_missing_codes_join_those_that_the_file_declares(spss):
    frame = {"comment": ["It was slow", "skip", "Kind staff", "Cold food"], "rating": [1, 77, 6, 2]}
    path = spss(
        frame | {"age": [30, 0, 40, 77]}, missing_ranges={"comment": ["skip"], "rating": [6], "age": [0]}
    )
    corpus = read_corpus(path, missing=[77], segments=None)
    assert corpus.status.tolist() == ["ok", "non-answer", "ok", "ok"]
    assert pd.Series(corpus.labels).dropna().astype(int).tolist() == [1, 2]
    assert corpus.column("age").dropna().tolist() == [30, 40, 77]


def test_a_labelled_scale_reads_as_its_words_do_in_any_codes(spss):
    codings = {
        "gaps": [1, 2, 3, 6, 7, 9],
        "dont_know_next": [1, 2, 3, 4, 5, 6],
        "neutral_last": [1, 2, 5, 3, 4, 8],
        "best_first": [5, 4, 3, 2, 1, 0],
        "signed": [-2, -1, 0, 1, 2, -9],
    }
    words = [*SATISFACTION, "Don't know"]
    labels = {name: dict(zip(codes, words, strict=True)) for name, codes in codings.items()}
    labels["unused_first"] = dict(enumerate([*SATISFACTION, "Never been"], start=1))
    labels["unfamiliar"] = {1: "Never", 2: "Seldom", 4: "Often", 5: "Always", 9: "Other"}
    cells = codings | {"unused_first": [6, 2, 3, 4, 5, 6], "unfamiliar": [1, 2, 4, 5, 9, 9]}
    path = spss(
        {"comment": "some words", **cells},
        variable_value_labels=labels,
        variable_measure={"unfamiliar": "ordinal"},
    )
    corpus = read_corpus(path, text="comment")

    def scores(name):
        return pd.Series(corpus.with_roles(label=name).labels).fillna(0).tolist()

    assert [scores(name) for name in codings] == [[1, 2, 3, 4, 5, 0]] * len(codings)
    assert scores("unused_first") == [0, 2, 3, 4, 5, 0]
    assert scores("unfamiliar") == [1, 2, 3, 4, 0, 0]


@pytest.mark.parametrize("unused", SATISFACTION[:2] + SATISFACTION[3:])
def test_a_step_that_nobody_chose_keeps_its_place(unused):
    chosen = [step for step in SATISFACTION if step != unused]
    corpus = read_corpus(pd.DataFrame({"text": "some words", "rating": chosen * 3}))
    assert corpus.roles.scale == tuple(SATISFACTION)
    assert corpus.labels[:4].tolist() == [SATISFACTION.index(step) + 1 for step in chosen]


@pytest.mark.parametrize(
    "steps",
    [
        "(Poor)|Fair|Good|Very good|Excellent",
        "(Malo)|Regular|Bueno|Muy bueno|Excelente",
        "(Not at all easy)|Not so easy|Somewhat easy|Very easy|Extremely easy",
        "Poor|Fair|Good|Very good",
        "Poor|Fair|Average|Good|Excellent",
        "Nada satisfecho|Poco satisfecho|Satisfecho|Bastante satisfecho|Muy satisfecho",
    ],
)
def test_a_scale_gains_its_missing_foot_and_no_other_step(steps):
    chosen = [step for step in steps.split("|") if "(" not in step]
    corpus = read_corpus(pd.DataFrame({"text": "some words", "rating": sorted(chosen) * 3}))
    assert corpus.roles.scale == tuple(step.strip("()") for step in steps.split("|"))


def test_value_labels_keep_every_step_and_gain_none(spss):
    points = {
        "None|Mild|Moderate|Severe": [1, 2, 3, 4],
        "Never|Occasional|Regular": [1, 2, 3],
        "Bad|Okay|Good|Very good": [1, 2, 3, 4],
        "Definitely not|Probably not|Not sure|Probably|Definitely|Refused": [1, 2, 3, 4, 5, 0],
        "Very satisfied|Satisfied|So-so|Dissatisfied": [4, 3, 2, 1],
        "Плохо|Средне|Хорошо|Затрудняюсь ответить": [1, 2, 3, 0],
        "Worst||||Best|Don't know": [1, 2, 3, 4, 5, 0],
        "10|20|30|Don't know": [10, 20, 30, 0],
    }
    labels = {f"q{n}": dict(enumerate(words.split("|"), start=1)) for n, words in enumerate(points)}
    path = spss(
        {"comment": "some words", **{name: pd.Series(list(codes)) for name, codes in labels.items()}},
        variable_value_labels=labels,
        variable_measure=dict.fromkeys(labels, "ordinal"),
    )
    corpus = read_corpus(path, text="comment")
    for name, expected in zip(labels, points.values(), strict=True):
        scores = pd.Series(corpus.with_roles(label=name).labels).fillna(0)
        assert scores[: len(expected)].tolist() == expected


@pytest.mark.parametrize(
    "columns",
    [
        {"Found it?": ["Yes", "No", "No"], "Member?": ["No", "Yes", "No"], "Consent": ["Yes"] * 3},
        {"Zip code 1": ["1010", "1020", "1030"], "Zip code 2": ["2010", "2020", "2030"]},
        {"topic_1": [0.5, 0.2, 0.9], "topic_2": [0.5, 0.8, 0.1]},
    ],
)
def test_other_runs_of_columns_are_no_codes(columns):
    frame = pd.DataFrame({"text": "some more words", **{name: cells * 4 for name, cells in columns.items()}})
    assert read_corpus(frame).roles.task != "multilabel"


def test_the_question_behind_a_name_shows_the_outcome(spss):
    frame = {"Q1": [1, 2] * 6, "Q2": [1, 2, 4, 5] * 3, "Q3": "some more words"}
    path = spss(frame, column_labels={"Q1": "Your gender", "Q2": "How satisfied are you?"})
    assert read_corpus(path).roles.label == "Q2"


@pytest.mark.parametrize("clock", ["1:08:56 p. m. GMT-5", "1:08:56 nachm. MESZ", "1:08:56\u202fPM EET"])
def test_the_time_stamps_of_google_forms(clock):
    frame = pd.DataFrame({"when": [f"2021/08/{day} {clock}" for day in (10, 11)], "text": "some words"})
    assert read_corpus(frame).dates[0] == pd.Timestamp("2021-08-10 13:08:56")


@pytest.mark.parametrize(
    ("name", "values", "role"),
    [
        ("Council District", range(1, 11), "segments"),
        ("Bus route", range(1, 11), None),
        ("Food quality", range(1, 6), "label"),
        ("Q7", range(1, 11), "label"),
        ("Q8", ["ANN LEE", "BO WU"], "label"),
        ("SbjNam", ["Ann", "Bo"], None),
    ],
)
def test_what_the_only_other_column_is_taken_for(name, values, role):
    roles = read_corpus(pd.DataFrame({"comment": "some more words", name: list(values) * 4})).roles
    assert (roles.label == name, name in roles.segments) == (role == "label", role == "segments")


def test_names_in_capitals_are_no_groups_but_classes_of_travel_are():
    frame = {"v1": ["ANN LEE", "BO WU"] * 6, "v2": ["Business Class", "First Class", "Frequent Flyer"] * 4}
    assert read_corpus(pd.DataFrame({"comment": "some words", **frame}), label=None).roles.segments == ("v2",)


def test_a_table_without_prose_says_so():
    ids = {"user_id": ["annlee", "bowu", "cyng", "dioh"]}
    with pytest.raises(InputError, match="No column holds words"):
        read_corpus(pd.DataFrame(ids | {"n": range(4)}))
    assert (
        "No column holds running text"
        in read_corpus(pd.DataFrame(ids | {"pet": ["cat", "dog"] * 2})).notes[0]
    )


@pytest.mark.parametrize(
    ("cells", "first"),
    [
        (["1,2", "1,3", "2,3", "1", "2"], ["1", "2"]),
        (["1,4,7", "2", "4", "1,2"], ["1", "4", "7"]),
        (["[1, 0, 1]", "[0, 1, 0]", "[0, 0, 0]"], ["Tag 1", "Tag 3"]),
        (["1,5", "2,5", "3,5", "4", "5"], 1.5),
        (["1,3", "1,7", "2,3", "2,7", "1"], 1.3),
        (["9,2", "1,3", "2,4", "3,4"], 9.2),
    ],
    ids=str,
)
def test_ticked_codes_are_tags_and_decimals_are_numbers(cells, first):
    assert read_corpus(pd.DataFrame({"text": "some words", "Q3": cells * 4})).labels[0] == first


@pytest.mark.parametrize(
    "columns",
    [
        {"Code 1": ["Price, fees", "App", None], "Code 2": ["App", None, None], "Code 3": [None] * 3},
        {"Price, fees": [1, 0, None], "App": [1, 1, None], "Staff": [0, 0, None]},
    ],
)
def test_code_columns_are_the_outcome_unless_there_is_a_rating(columns, tmp_path):
    frame = pd.DataFrame({"text": "some more words", **{name: cells * 4 for name, cells in columns.items()}})
    read_corpus(frame).save(tmp_path)
    corpus = Corpus.load(tmp_path)
    assert (corpus.labels[:3].tolist(), corpus.roles.segments) == (
        [["Price, fees", "App"], ["App"], None],
        (),
    )
    rated = read_corpus(frame.assign(rating=[1, 2, 3, 4] * 3))
    assert (rated.roles.label, rated.roles.segments) == ("rating", ())
    assert rated.with_roles(label=corpus.roles.label).labels.tolist() == corpus.labels.tolist()


@pytest.mark.parametrize(
    "above",
    [
        [",Which branch do you use?,What should we do better?,", "number,Branch,#v_2#,date of last access"],
        [",Which branch do you use?,What should we do better?,"],
        [",Your branch,What should we do better?,", "number,Branch,#v_2#,date of last access"],
        [",,,", "number,Branch,What should we do better?,date of last access"],
        ["Serial number of the interview,,What should we do better?,Time of last access"],
    ],
)
def test_rows_of_questions_and_labels_are_no_respondents(read, above):
    rows = [f"{n},{'NS'[n % 2]},It was slow on day {n},2024-03-{n + 1:02}" for n in range(8)]
    corpus = read("\n".join(["lfdn,v_1,v_2,date_of_last_access", *above, *rows]))
    assert (len(corpus), corpus.descriptions["v_2"]) == (8, "What should we do better?")


def test_questions_over_a_table_with_no_ids_are_no_respondent(read):
    rows = [f"{1 + n % 5},It was slow on day {n}" for n in range(8)]
    assert len(read("\n".join(["Q1,Q2", "Please rate the service from 1 to 5,Tell us why", *rows]))) == 8


@pytest.mark.parametrize("first", [",,Why is it so slow?", "refused,don't know,It was all far too slow"])
def test_a_first_respondent_who_gives_no_numbers_stays(read, first):
    rows = [f"{30 + n % 6},{1 + n % 5},It was slow on day {n}" for n in range(8)]
    assert len(read("\n".join(["age,rating,comment", first, *rows]))) == 9


def test_unquoted_commas_go_back_where_they_were(read):
    rows = [f"{n},Yes, probably,It was slow on day {n},North" for n in range(6)]
    table = read("\n".join(["id,return,comment,region", *rows])).table
    assert table.iloc[0].tolist() == ["0", "Yes, probably", "It was slow on day 0", "North"]
    asked = read("\n".join(["id,If so, why?,region", *(f"{n},It was slow {n},North" for n in range(6))]))
    assert list(asked.table) == ["id", "If so, why?", "region"]
    unclear = read("\n".join(["id,return,comment,region", *rows]).replace(", ", ","))
    assert "may have shifted" in " ".join(unclear.notes)


@pytest.mark.parametrize(
    ("version", "encoding", "text"),
    [
        (13, "cp1251", "Доставка опоздала на три дня, и цена снова выросла"),
        (13, "utf-8", "Die Gebühr war zu hoch und kam spät"),
        (12, "cp1252", "I said “don’t know” twice"),
    ],
)
def test_old_stata_files_in_any_encoding(read, tmp_path, version, encoding, text):
    stand_in = "@" * len(text.encode(encoding))
    pyreadstat.write_dta(pd.DataFrame({"comment": [stand_in] * 3}), tmp_path / "a.dta", version=version)
    content = (tmp_path / "a.dta").read_bytes().replace(stand_in.encode(), text.encode(encoding))
    assert read(content, "a.dta").texts == [text] * 3


def test_one_bad_byte_costs_one_character(read, spss):
    texts = [f"Le café {n} était froid" for n in range(12)]
    content = spss({"comment": [*texts, "bad@byte"]}).read_bytes().replace(b"bad@", b"bad\xc3")
    assert read(content, "a.sav").texts == [*texts, "bad\ufffdbyte"]
