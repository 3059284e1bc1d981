import random

import pandas as pd
import pytest

from ntma import InputError, read_corpus

BOXES = [
    "Online help centre articles",
    "Live chat with an agent",
    "Telephone support line",
    "Community forum",
]


def roles_with(survey, **columns):
    return read_corpus(pd.DataFrame({**columns, "Q7": survey["comment"]})).roles


def test_the_usual_roles(survey):
    roles = read_corpus(survey).roles
    assert (roles.text, roles.label, roles.task) == (("comment",), "rating", "regression")
    assert (roles.date, roles.unit, roles.segments) == ("date", None, ("region",))


@pytest.mark.parametrize(
    "make",
    [
        lambda n: ", ".join(random.Random(n).sample(BOXES, 3)),
        lambda n: (
            f"https://example.org/reviews/{n}/a-rather-long-slug-about-the-visit?utm_source=mail&page={n}"
        ),
        lambda n: (
            f"Smith{n}, J. ({1980 + n}). Topics in Text {n}. Journal of Text Analysis, {n}(2), 1-{n}. " * 3
        ),
        lambda n: (
            f"Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.{n} (KHTML, like Gecko) Chrome/{n}.0"
        ),
        lambda n: "I agree that my answers may be stored and used for research on customer service.",
        lambda n: f'{{"device": "phone {n}", "session": "a{n}f", "flags": ["beta", "returning {n}"]}}',
    ],
    ids=["tick boxes", "urls", "references", "browsers", "consent", "json"],
)
def test_prose_beats_a_longer_column(survey, make):
    assert roles_with(survey, Q1=[make(n) for n in range(40)]).text == ("Q7",)


def test_a_seldom_filled_comment_beats_names(survey):
    names = [
        f"{first} {last}"
        for first in ["Ann", "Bob", "Cy", "Di", "Ed"]
        for last in ["Li", "Wu", "Ng", "Yu", "Oh", "Ek", "Ba", "Do"]
    ]
    frame = pd.DataFrame({"Q1": names, "Q2": survey["comment"].where(survey.index % 5 == 0)})
    assert read_corpus(frame).text_column == "Q2"


def test_a_review_beats_the_longer_reply_to_it(survey):
    replies = "Thank you for writing to us. " + survey["comment"]
    reviews = survey["comment"].where(survey.index % 3 == 0)
    corpus = read_corpus(pd.DataFrame({"Review Text": reviews, "Developer Reply Text": replies}))
    assert corpus.text_column == "Review Text"


def test_unspaced_scripts_count_as_words():
    frame = pd.DataFrame(
        {
            "a": ["Hotel One", "Hotel Two", "Inn Three"],
            "b": ["房间很干净", "服务员态度很差", "早餐不错，位置也好"],
        }
    )
    assert read_corpus(frame).text_column == "b"


def test_two_open_questions_are_joined_only_on_request():
    frame = pd.DataFrame(
        {"like": ["the nice staff", "n/a", None, "none"], "dislike": ["the wait", "noise", None, "-"]}
    )
    assert len(read_corpus(frame).roles.text) == 1
    joined = read_corpus(frame, text=["like", "dislike"])
    assert joined.texts == ["the nice staff\n\nthe wait", "noise", "", "none\n\n-"]
    assert joined.status.tolist() == ["ok", "ok", "blank", "non-answer"]


@pytest.mark.parametrize(
    ("columns", "label"),
    [
        ({"split": ["train", "test"] * 20}, None),
        ({"part": ["train", "test"] * 20, "mood": ["up", "down"] * 20}, "mood"),
        ({"gender": ["f", "m"] * 20}, None),
        ({"mood": ["up", "down"] * 20, "shift": ["day", "night"] * 20}, None),
        ({"label": "same", "verdict": ["yes", "no"] * 20}, "verdict"),
        ({"Q_RecaptchaScore": [0.9, 0.7, 1, 0.8] * 10}, None),
        ({"airline_sentiment": ["pos", "neg"] * 20, "airline": list("abcd") * 10}, "airline_sentiment"),
        ({"id": [f"R_{n}" for n in range(40)]}, None),
        ({"Tags": ["vip", "card"] * 20, "Satisfaction Score": ["Good", "Bad"] * 20}, "Satisfaction Score"),
        (
            {"Would you recommend us?": [0, 7, 9, 10] * 10, "shift": ["day", "night"] * 20},
            "Would you recommend us?",
        ),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, dict) else None,
)
def test_a_label_needs_a_telling_name_or_no_rival(survey, columns, label):
    assert roles_with(survey, **columns).label == label


@pytest.mark.parametrize(
    ("name", "values", "guessed"),
    [
        ("Respondent ID", [n // 2 for n in range(40)], True),
        ("Respondent ID", range(40), False),
        ("id", [n // 2 for n in range(40)], False),
        ("author", list("abcd") * 10, False),
        ("user_age", [20 + n // 2 for n in range(40)], False),
    ],
)
def test_a_unit_needs_a_telling_name_and_many_small_groups(survey, name, values, guessed):
    assert roles_with(survey, **{name: values}).unit == (name if guessed else None)


def test_a_label_that_cannot_work_is_not_guessed_and_a_note_says_why():
    single = read_corpus(pd.DataFrame({"text": ["good food", "bad food"], "label": "a"}))
    assert single.labels is None and "single class" in single.notes[0]
    many = read_corpus(pd.DataFrame({"text": "words", "label": [f"c{n // 20}" for n in range(30_000)]}))
    assert many.labels is None and "1,000 classes" in many.notes[0]


def test_a_rare_class_outside_the_sample_still_makes_a_label():
    labels = ["ham"] * 50 + ["spam"] + ["ham"] * 9_000
    assert read_corpus(pd.DataFrame({"text": "words", "label": labels})).labels.tolist() == labels


def test_a_column_named_text_is_the_text_even_if_it_holds_numbers():
    assert read_corpus(pd.DataFrame({"text": range(20), "label": ["a", "b"] * 10})).text_column == "text"


def test_a_table_without_words_says_so():
    with pytest.raises(InputError, match="No column holds words"):
        read_corpus(pd.DataFrame({"a": [1, 2], "b": ["3,5", "4"]}))


@pytest.mark.parametrize(
    ("name", "values", "is_segment"),
    [
        *((name, ["ann", "bo"], False) for name in ("Creator", "Watchers", "assigned_to", "Resolved By")),
        ("Q9", ["Ann Lee", "Bo van Wu", "O'Neil, Cy"], False),
        ("Q9", ["ann@example.org", "bo.wu"], False),
        ("City", ["New York", "San Diego"], True),
        ("Q9", ["North", "South East", "West"], True),
    ],
)
def test_columns_that_name_people_are_not_segments(survey, name, values, is_segment):
    roles = roles_with(survey, rating=survey["rating"], **{name: (values * 20)[:40]})
    assert (name in roles.segments) == is_segment


def test_a_nearly_empty_column_wins_no_role(survey):
    def seldom(*values):
        return [*values, *[None] * (40 - len(values))]

    roles = roles_with(
        survey,
        text=seldom("see the note that came before", "the same as above"),
        Labels=seldom("vip", "card", "vip"),
        date=seldom("2024-01-13", "2024-02-14"),
        rating=survey["rating"],
        when=survey["date"],
    )
    assert (roles.text, roles.label, roles.date) == (("Q7",), "rating", "when")
