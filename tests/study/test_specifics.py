import shutil

import numpy as np
import pytest

import ntma
from ntma.errors import InputError
from ntma.study import specifics
from ntma.topics.wording import LONGEST_PHRASE, NOT, Wording, plain_form
from tests.toned import reviews, toned_study, topic_about, word_tone


@pytest.fixture(scope="module")
def table():
    table = reviews()
    table.loc[:19, "review"] += " Sadly no hot lunch food."
    return table


@pytest.fixture(scope="module")
def trained(table, tmp_path_factory):
    return toned_study(tmp_path_factory.mktemp("specifics") / "study", table)


@pytest.fixture
def study(trained, tmp_path):
    return ntma.Study.open(shutil.copytree(trained.folder, tmp_path / "study"))


def test_each_specific_counts_the_texts_that_say_it(study, table):
    found = study.specifics(topic_about(study, "food")).set_index("name")
    words = {
        "Stale": "stale",
        "Tastes bad": "bland|greasy",
        "No hot lunch": "no hot lunch",
        "Tasty": "tasty",
        "Fresh": "fresh",
    }
    assert set(found.index) == set(words)
    assert found["tone"].tolist() == 3 * ["complaint"] + 2 * ["praise"]
    for name, pattern in words.items():
        saying = np.flatnonzero(table["review"].str.contains(pattern))
        assert found.loc[name, "rows"].tolist() == saying.tolist()
        assert found.loc[name, "mentions"] == len(saying)
    assert "stale" in found.loc["Stale", "quote"]


def test_a_specific_becomes_a_sub_code_that_also_counts_new_texts(study):
    staff = topic_about(study, "staff")
    before = study.specifics(staff)
    rude = study.add_specific(staff, "Rude or unfriendly", "complaint")
    assert study.topics.loc[rude, "within"] == staff
    assert np.flatnonzero(study.mentioned[rude]).tolist() == before["rows"][0].tolist()
    assert study.specifics(staff)["mentions"].tolist() == before["mentions"].tolist()
    with word_tone():
        new = ntma.Study.open(study.folder).model.mentions(
            ["The staff was surly.", "The staff was not rude."]
        )
    assert new[:, study.topics.index.get_loc(rude)].tolist() == [True, False]
    with pytest.raises(InputError, match="no specific praise"):
        study.add_specific(staff, "Rude or unfriendly", "praise")


def test_specifics_follow_the_tone_that_a_person_gives(study):
    wifi = topic_about(study, "wifi")
    slow = study.specifics(wifi).set_index("name").loc["Slow", "rows"]
    study.rule_tone(slow[0], wifi, "mixed")
    assert study.specifics(wifi).set_index("name").loc["Slow", "rows"].tolist() == slow.tolist()
    staff = topic_about(study, "staff")
    row = study.specifics(staff)["rows"][0][0]
    study.rule_tone(row, staff, "neutral")
    left = study.specifics(staff).set_index("name").loc["Rude or unfriendly", "rows"]
    added = study.add_specific(staff, "Rude or unfriendly", "complaint")
    assert row not in left
    assert np.flatnonzero(study.mentioned[added]).tolist() == left.tolist()
    study.set_tone("off")
    assert study.specifics(wifi).empty


def test_the_question_does_not_settle_a_general_topic(study):
    wifi = topic_about(study, "wifi")
    n_neutral = study.topics.loc[wifi, "neutral"]
    study.set_tone("complaints")
    assert study.topics.loc[wifi, "neutral"] == 0 < n_neutral
    study.set_kind(wifi, "general")
    assert study.topics.loc[wifi, "neutral"] == n_neutral


@pytest.mark.parametrize(
    ("passage", "expected"),
    [
        ("The toilets weren't very clean", True),
        ("Dirty!", True),
        ("The toilets were not dirty", False),
        ("No, dirty toilets", True),
        ("Dirty plates everywhere", False),
        ("Dirty tables and broken toilets", False),
        ("Wobbly tables and dirty toilets", True),
        ("", False),
    ],
)
def test_a_phrase_counts_where_it_is_meant(passage, expected):
    wording = Wording(-1, -0.25, {"dirty", "not clean"}, {"dirty plates"}, {"toilets"}, {"tables"})
    saved = Wording.from_json(wording.to_json())
    assert saved.is_in([passage, passage], np.array([-0.9, 0.9])).tolist() == [expected, False]


def test_every_listed_phrase_can_be_found_and_says_something():
    for tone in ("complaint", "praise"):
        for by_language in specifics._lists()[tone].values():
            for entry in specifics._entries("|".join(by_language.values())):
                assert plain_form(entry) not in ("", NOT), entry
                assert len(plain_form(entry).split()) <= LONGEST_PHRASE, entry
