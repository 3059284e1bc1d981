"""A study with tone: reading it, correcting it, and turning its specifics into sub-codes."""

import json
import shutil
from itertools import count

import pytest
from playwright.sync_api import expect

from ntma import Study
from ntma.study import Query
from tests.toned import toned_study, topic_about


@pytest.fixture(scope="module")
def add_toned(server, tmp_path_factory):
    trained = toned_study(tmp_path_factory.mktemp("toned") / "study")
    numbers = count()
    return lambda: Study.open(
        shutil.copytree(trained.folder, server.workspace / "studies" / f"toned-{next(numbers)}")
    )


def test_a_tone_is_shown_corrected_and_turned_off(visitor, add_toned):
    study = add_toned()
    food = topic_about(study, "food")
    feelings = study.feelings[food]
    complaints = feelings.isin(["complaint", "mixed"]).sum()
    visitor.open("topics", study=study.folder.name, topic=food)
    visitor.see(f"Mixed: {(feelings == 'mixed').sum()} ")
    visitor.follow(f"Complaint: {complaints}")
    visitor.see(f"{complaints} match")

    row = study.find(Query(topic=food, tone="complaint"))[0]
    visitor.main.get_by_label(f"Correct document {row + 1}", exact=True).click()
    box = visitor.page.get_by_role("dialog")
    box.get_by_label(f"Tone of {study.topic_names[food]}").select_option("Praise")
    box.get_by_role("button", name="Save").click()
    visitor.see(f"Saved document {row + 1}")
    assert study.feelings.at[row, food] == "praise"
    assert len(study.history) == 1

    visitor.open("topics", study=study.folder.name, tab="curate")
    visitor.choose("The answers are", "Not to be given a tone")
    visitor.press("Set the tone")
    visitor.follow("Browse")
    visitor.see("In their words")
    assert not study.has_tone
    assert "Complaint" not in visitor.main.inner_text()


def test_a_specific_complaint_follows_the_filter_and_becomes_a_sub_code(visitor, add_toned):
    study = add_toned()
    food = topic_about(study, "food")
    specific = study.specifics(food).iloc[0]
    north = study.values("region") == "North"
    first = visitor.main.locator(".n-specific").first

    visitor.open("topics", study=study.folder.name, topic=food, filter=json.dumps({"region": ["North"]}))
    visitor.see(f"{study.mentioned[food][north].sum()} of {north.sum()}")
    expect(first).to_have_text(f"{specific['name']}{north[specific['rows']].sum()}")
    first.click()
    visitor.see(f"{north[specific['rows']].sum()} match")

    visitor.open("topics", study=study.folder.name, topic=food)
    visitor.button("Sub-code").dblclick()
    visitor.follow("Open it")
    visitor.see(f"{specific['mentions']} of 400")
    assert len(study.history) == 1
    assert study.topics.at[4, "within"] == food
