"""Kinds, strictness, locks and sub-codes, and what an edit moved."""

import json
import re

from playwright.sync_api import expect

from ntma import Study, read_corpus
from tests.app.driving import Visitor
from tests.app.survey import survey, topic_about


def test_one_save_is_one_edit_and_subjects_come_first(visitor, add_study):
    study = add_study()
    largest = study.topics["mentions"].idxmax()
    visitor.open("topics", study=study.folder.name, topic=largest)
    visitor.press("Edit")
    visitor.type("Topic name", "The firm")
    visitor.type("Description", "Who we are")
    visitor.toggle("Context")
    visitor.press("Save topic")
    visitor.see("Who we are")
    assert len(study.history) == 1
    assert list(study.topics.loc[largest, ["name", "kind"]]) == ["The firm", "context"]
    listed = visitor.main.locator(".n-ranking.menu bdi").all_inner_texts()
    assert listed[-3:] == ["Context", "The firm", "Other"]


def test_strictness_is_previewed_and_what_it_moved_is_listed(visitor, add_study):
    study = add_study()
    topic = study.add_topic("Refund")  # the trained topics are so clear here that no strictness moves them
    before = study.mentioned[topic]
    visitor.open("topics", study=study.folder.name, topic=topic)
    visitor.press("Strictness")
    visitor.see(f"It counts {before.sum()} of 238")
    visitor.main.get_by_role("slider").press("End")
    visitor.see("It would count")
    previewed = int(re.search(r"would count (\d+)", visitor.main.inner_text())[1])
    assert len(study.history) == 1
    visitor.press("Save strictness")
    visitor.see("strictness 2")
    assert study.mentioned[topic].sum() == previewed < before.sum()

    visitor.main.get_by_title("See what it moved").click()
    visitor.see(f"0 joined, {before.sum() - previewed} left")
    moved = visitor.download_table("Download these documents")["document"] - 1
    assert set(moved) == set(before.index[before & ~study.mentioned[topic]])
    visitor.press("Lock")
    visitor.settle()
    assert study.topics.at[topic, "locked"]


def test_a_sub_code_with_a_counterexample(visitor, add_study):
    study = add_study()
    billing = topic_about(study, "billing")
    visitor.open("topics", study=study.folder.name, topic=billing)
    visitor.follow("Add a sub-code")
    visitor.type("Name", "Refund")
    visitor.type("Counterexamples", "invoice receipt")
    visitor.press("Add this topic")
    visitor.see("Your topics")
    assert study.topics.at[4, "within"] == billing
    expected = study.preview_topic("Refund", counterexamples=["invoice receipt"], within=billing)
    assert set(study.passages(4)["row"]) == set(expected["row"])


def test_hiding_what_ntma_found_spares_an_uploaded_frame(visitor, server):
    folder = server.workspace / "studies" / "framed"
    frame = [("Parcels", "parcel courier delivery", "")]
    options = {"n_topics": 4, "preset": "offline", "settings": {"max_steps": 20}}
    study = Study.train(
        read_corpus(survey(), text="comment", label=None), folder, code_frame=frame, **options
    )
    study.add_topic("Refunds", "refund")
    visitor.open("topics", study="framed", tab="add")
    visitor.press("Hide the 3 topics that ntma found")
    visitor.settle()
    assert set(study.topics["name"]) == {"Parcels", "Refunds"}


def test_the_map_shows_only_what_passes_the_filter(visitor, add_study):
    study = add_study()
    visitor.open("map", study=study.folder.name, filter=json.dumps({"region": ["North"]}))
    visitor.see("Filtered")
    north = (study.values("region") == "North") & study.has_topics
    expect(visitor.chart("map").locator(".scatterlayer .point")).to_have_count(int(north.sum()))
    visitor.press("Save")
    assert b"North" in visitor.download("SVG").read_bytes()
    visitor.page.keyboard.press("Escape")


def test_two_tabs_review_different_documents_and_see_no_proposal_for_a_random_one(visitor, add_study):
    study = add_study()
    other = Visitor(visitor.page.context.new_page(), visitor.server)
    shown = set()
    for tab in (visitor, other):
        tab.open("review", study=study.folder.name, checking=True)
        shown.add(re.search(r"Document (\d+)\n", tab.main.inner_text())[1])
        expect(tab.main.get_by_role("option")).to_have_count(4)
        expect(tab.main.locator(".n-coded mark, .n-coder [aria-selected=true]")).to_have_count(0)
        expect(tab.main.get_by_role("button", name="Save")).to_be_disabled()
    other.page.close()
    assert len(shown) == 2
