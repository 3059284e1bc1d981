"""The analyst's own code frame: adding, splitting and correcting topics, and checking the counts."""

import re
import shutil
from pathlib import Path

from playwright.sync_api import expect

from ntma.study import Query
from ntma.study.checks import PAYS_FROM
from tests.app.driving import draw_around
from tests.app.serving import wait_until
from tests.app.survey import HOSTILE, topic_about

FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "format-1" / "study"


def preview_and_add(visitor, study, name):
    """Returns the rows that the new topic counts, which must be as many as the preview said."""
    visitor.press("Preview")
    visitor.see(f"{name} would catch")
    previewed = int(re.search(r"would catch (\d+)", visitor.main.inner_text())[1])
    assert study.history == []
    visitor.button("Add this topic").dblclick()
    visitor.see("Your topics")
    (topic,) = study.topics.index[study.topics["name"] == name]
    assert study.mentioned[topic].sum() == previewed > 0
    return study.mentioned.index[study.mentioned[topic]]


def test_adding_a_topic_by_name_description_and_example(visitor, add_study):
    study = add_study()
    visitor.open("topics", study=study.folder.name, tab="add")
    visitor.type("Name", "Refunds")
    visitor.type("Description", "refund of a payment")
    visitor.type("Example passages", "refund overcharged invoice\nreceipt refund")
    rows = preview_and_add(visitor, study, "Refunds")
    assert study.mentioned.loc[rows, topic_about(study, "billing")].mean() > 0.9
    visitor.press("Hide the 4 topics that ntma found")
    wait_until(lambda: list(study.topics["name"]) == ["Refunds"])
    visitor.follow("Refunds")
    visitor.see("refund of a payment")
    visitor.follow("Organise")
    visitor.choose("Hidden topics", study.topic_names[1])
    visitor.press("Show again")
    wait_until(lambda: study.topic_ids == [1, 4])


def test_adding_a_topic_from_a_search(visitor, add_study):
    study = add_study()
    visitor.open("documents", study=study.folder.name, q="password")
    visitor.follow("Make a topic from this search")
    rows = preview_and_add(visitor, study, "Password")
    assert rows.isin(study.find(Query(text="password"))).mean() > 0.7


def test_adding_a_topic_from_a_lasso(visitor, add_study):
    study = add_study()
    visitor.open("map", study=study.folder.name)
    draw_around(visitor, right=0.3)
    visitor.see("Your selection")
    chosen = visitor.download_table("Download these documents")["document"] - 1
    assert "Prediction" not in visitor.main.inner_text()
    visitor.follow("Make a topic from these")
    visitor.see(f"The {len(chosen)} documents that you chose")
    visitor.type("Name", "West")
    assert preview_and_add(visitor, study, "West").isin(chosen).mean() > 0.7


def test_splitting_shows_the_parts_first(visitor, add_study):
    study = add_study()
    parent = study.merge([topic_about(study, "billing"), topic_about(study, "staff")])
    raised = study.mentioned[parent]
    visitor.open("topics", study=study.folder.name, topic=parent)
    visitor.press("Split")
    visitor.choose("Parts", "2")
    visitor.press("Split into these 2")
    visitor.see("split from another topic")
    parts = study.topics.index[study.topics["origin"] == "split"]
    assert len(parts) == 2
    assert study.mentioned[parts].any(axis=1).equals(raised.rename(None))


def test_moving_topics_under_a_heading(visitor, add_study):
    study = add_study()
    moved = [topic_about(study, "billing"), topic_about(study, "website")]
    visitor.open("topics", study=study.folder.name, tab="curate")
    visitor.choose("Topics to move", *study.topics.loc[moved, "name"])
    visitor.choose("Heading", "Back office")
    visitor.press("Move")
    wait_until(lambda: "Back office" in study.headings.index)
    frame = visitor.download_table("Download the code frame")
    assert set(frame.loc[frame["heading"] == "Back office", "name"]) == set(study.topics.loc[moved, "name"])
    visitor.follow("Browse")
    visitor.follow("Back office")
    visitor.see(f"{study.mentioned[moved].any(axis=1).sum()} of 238")


def test_correcting_a_document_in_a_list(visitor, add_study):
    study = add_study()
    billing, staff = topic_about(study, "billing"), topic_about(study, "staff")
    row = study.find(Query(topic=billing))[0]
    visitor.open("documents", study=study.folder.name, topic=billing)
    visitor.follow(re.compile(f"Correct document {row + 1}$"))
    box = visitor.page.get_by_role("dialog")
    expect(box.get_by_role("combobox")).to_be_focused()
    visitor.page.keyboard.press("Escape")
    wait_until(lambda: visitor.settle() or "correct" not in visitor.params)
    visitor.follow(re.compile(f"Correct document {row + 1}$"))
    expect(box).to_contain_text("You have seen its outcome")
    box.get_by_role("option", name=study.topic_names[billing]).click()
    box.get_by_role("option", name=study.topic_names[staff]).click()
    box.get_by_role("button", name="Save").dblclick()
    expect(box).to_have_count(0)
    visitor.see(f"Saved document {row + 1}")
    assert len(study.history) == 1
    assert list(study.mentioned.columns[study.mentioned.loc[row]]) == [staff]
    visitor.see(f"{study.mentioned[billing].sum()} of 238")


def test_reviewing_from_the_keyboard_until_counts_are_checked(visitor, add_study):
    study = add_study("score")
    visitor.open("review", study=study.folder.name)
    keyboard = visitor.page.keyboard

    def shown():
        expect(visitor.main.locator(".n-coder:not([aria-busy]) input")).to_be_focused()
        visitor.settle()
        return int(re.search(r"Document (\d+)\n", visitor.main.inner_text())[1]) - 1

    def press(*keys):
        for key in keys:
            keyboard.press(key)
        return shown()

    first = shown()
    assert not re.search("Label|Predict|score", visitor.main.inner_text())
    second = press("0", "2", "Enter")
    assert list(study.mentioned.loc[first]) == [False, True, False, False]
    assert press("ArrowRight") not in (first, second)
    assert press("ArrowLeft") == second
    assert press("ArrowLeft") == first
    assert not study.reviewed.any()

    keyboard.press("0")
    keyboard.type(study.topic_names[3])
    press("Enter", "Enter")
    assert list(study.mentioned.loc[first]) == [False, False, False, True]

    visitor.follow("Checked counts")
    visitor.see("These counts are unchecked")
    visitor.follow("Review documents")
    visitor.toggle("Only check the counts")
    visitor.see("Each is drawn at random")
    for _ in range(4):
        press("ArrowRight")
    visitor.see("It checks the counts")  # skips do not use up the random rows
    press("1", "Enter")
    visitor.see(f"takes {PAYS_FROM - 1} more")
    for row in study.to_review(PAYS_FROM, checking=True):
        study.review(row, study.mentioned.columns[study.mentioned.loc[row]])
    visitor.open("topics", study=study.folder.name, topic=0)
    visitor.see(f"About {study.checked_counts().at[0, 'estimate']:.0f} of 238")
    visitor.follow("Checked: 95% interval")
    visitor.see("Counts are corrected from")
    table = visitor.download_table("Download").set_index("topic").sort_index()
    assert list(table["mentions"]) == list(study.mentioned.sum())
    assert ((table["low"] <= table["estimate"]) & (table["estimate"] <= table["high"])).all()


def test_markup_in_a_code_frame_stays_text(visitor, add_study):
    study = add_study(HOSTILE)
    study.set_heading([0, 1], HOSTILE)
    visitor.open("topics", study=study.folder.name, tab="add")
    for field in ("Name", "Description"):
        visitor.type(field, HOSTILE)
    visitor.press("Preview")
    visitor.press("Add this topic")
    expect(visitor.main.locator(".n-toast")).to_contain_text(HOSTILE)
    for page in ("topics", "review"):
        visitor.open(page, study=study.folder.name, topic=4)
        expect(visitor.main.locator(".n-coder li, .menu a").filter(has_text=HOSTILE).first).to_be_visible()
        expect(visitor.main.locator("img, strong")).to_have_count(0)
    assert [url for url in visitor.requests if url.endswith("/leak")] == []


def test_a_format_1_study_opens_everywhere_and_offers_a_retrain(visitor, server):
    shutil.copytree(FORMAT_1, server.workspace / "studies" / "format-1")
    visitor.open("overview", study="format-1")
    visitor.see("An earlier ntma made this study")
    for page in ("Topics", "Documents", "Explain", "Quality", "Review"):
        visitor.menu(page)
    visitor.follow("Retrain")
    expect(visitor.button("Retrain")).to_be_visible()
