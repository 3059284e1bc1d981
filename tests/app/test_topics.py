"""Curating topics, and finding one's way between pages."""

import re

from playwright.sync_api import expect

from ntma.workspace import Workspace
from tests.app.driving import Visitor
from tests.app.serving import wait_until
from tests.app.survey import topic_about


def rename(visitor, name):
    visitor.press("Edit")
    visitor.type("Topic name", name)
    visitor.press("Save topic")
    expect(visitor.main.get_by_role("heading", name=name)).to_be_visible()


def test_rename_merge_hide_and_undo(visitor, add_study):
    study = add_study()
    visitor.open("topics", study=study.folder.name, topic=1)
    rename(visitor, "Money")
    visitor.follow("Organise")
    visitor.choose("Topics to merge", "Money", study.topic_names[3])
    visitor.type("Name for the merged topic", "Both")
    visitor.press("Merge")
    wait_until(lambda: study.topic_names[3] == "Both")

    visitor.open("topics", study=study.folder.name, topic=3)
    visitor.see("merged from 2 topics")
    listed = visitor.main.locator(".n-ranking.menu a[href*='topics?']")  # with Other
    visitor.press("Hide")
    expect(listed).to_have_count(3)
    for button, left in (("Undo", 4), ("Redo", 3), ("Show again", 4)):
        visitor.press(button)
        expect(listed).to_have_count(left)
        visitor.settle()
    visitor.menu("Overview")
    visitor.see("Both")
    assert list(study.topics.index) == [0, 1, 2]


def test_a_double_click_acts_once(visitor, add_study):
    study = add_study()
    study.rename(0, "First")
    visitor.open("topics", study=study.folder.name, topic=2)
    visitor.button("Hide").dblclick(delay=100)
    visitor.see("This topic is left out")
    assert list(study.topics.index) == [0, 1, 3]
    visitor.button("Undo").evaluate("button => (button.click(), setTimeout(() => button.click(), 5))")
    visitor.see("Undone: Hid")
    assert len(study.history) == 1


def test_a_stale_tab_touches_nothing_that_it_has_not_shown(visitor, add_study):
    study = add_study()
    study.rename(0, "First")
    visitor.open("topics", study=study.folder.name, topic=3)
    study.merge([1, 3])
    visitor.press("Hide")
    expect(visitor.main.get_by_role("alert")).to_be_visible()
    visitor.see("merged from 2 topics")
    study.rename(2, "Second")
    visitor.press("Undo")
    visitor.see("Second")
    assert len(study.history) == 3


def test_hiding_every_topic_hides_none(visitor, add_study):
    study = add_study()
    visitor.open("topics", study=study.folder.name, tab="curate")
    visitor.choose("Topics to hide", *study.topics["name"])
    visitor.press("Hide")
    visitor.see("must stay visible")
    assert study.history == []


def test_one_count_on_every_page_also_by_an_old_link(visitor, add_study):
    study = add_study()
    study.merge([1, 3])
    hidden = study.mentioned[0].sum()
    study.hide(0)
    count, other = study.mentioned[1].sum(), study.other.sum()
    visitor.open("overview", study=study.folder.name)
    expect(visitor.main.locator(".themes a[href$='topic=1'] b")).to_have_text(str(count))
    visitor.follow(re.compile("^Other"))
    visitor.see(f"{other} of 238")
    for page, topic, expected in (("topics", 3, count), ("documents", 0, hidden), ("documents", 3, count)):
        visitor.open(page, study=study.folder.name, topic=topic)
        visitor.see(f"{expected} of 238")
    assert len(visitor.download_table("Download these documents")) == count
    strongest = study.passages(1)["row"].iloc[0]
    expect(visitor.main.locator(".n-passage .n-id").first).to_have_text(str(strongest + 1))


def test_two_tabs_lose_no_edit(visitor, add_study):
    study = add_study()
    other = Visitor(visitor.page.context.new_page(), visitor.server)
    visitor.open("topics", study=study.folder.name, topic=0)
    other.open("topics", study=study.folder.name, topic=1)
    rename(visitor, "From the first tab")
    rename(other, "From the second tab")
    other.page.close()
    assert list(study.topics["name"][:2]) == ["From the first tab", "From the second tab"]


def test_topic_to_documents_to_explanation_and_back(visitor, add_study):
    study = add_study()
    topic = topic_about(study, "billing")
    visitor.open("topics", study=study.folder.name, topic=topic)
    visitor.follow("Its documents")
    visitor.arrive("documents")
    visitor.main.locator(".n-passage").first.click()
    visitor.see("Predicted billing")
    document = visitor.params["document"]
    expect(visitor.main.locator(".ntma-text")).to_have_text(study.corpus.texts[int(document) - 1])
    visitor.main.locator(f".ntma-text [data-topic='{topic}']").first.click()
    visitor.arrive("topics")
    assert visitor.params == {"study": study.folder.name, "topic": str(topic)}

    for page in ("explain", "documents", "topics"):
        visitor.page.go_back()
        visitor.arrive(page)
    expect(visitor.main.get_by_role("heading", name=study.topic_names[topic])).to_be_visible()


def test_a_chart_downloads_with_its_data(visitor, add_study):
    study = add_study()
    visitor.open("topics", study=study.folder.name, topic=0)
    visitor.press("Save")
    assert visitor.download("PNG").read_bytes().startswith(b"\x89PNG")
    assert visitor.download("SVG").read_bytes().startswith(b"<svg")
    assert list(visitor.download_table("CSV")["term"]) == list(study.topic_words(0, 12, "relevance")["term"])


def test_retraining_takes_seed_words_and_carries_names_over(visitor, add_study, server):
    study = add_study()
    study.rename(topic_about(study, "billing"), "Money")
    visitor.open("topics", study=study.folder.name, tab="retrain")
    visitor.type("Seed words", "courier, driver")
    visitor.type("Words to ignore", "smile")
    visitor.press("Retrain")
    visitor.arrive("overview")
    visitor.see("Money")
    retrained = Workspace(server.workspace).open(visitor.params["study"])
    assert (topic_about(retrained, "delivery"), "smile" in retrained.terms) == (0, False)


def test_a_heading_lists_every_topic_that_it_counts(visitor, add_study):
    study = add_study()
    study.set_heading([0, 1, 2], "Three")
    study.set_heading([3], "Lone")
    study.edit_topic(0, name="Place", kind="context")
    visitor.open("topics", study=study.folder.name)
    lines = visitor.main.locator(".n-ranking.menu > *")
    expect(lines.first).to_have_text(f"Three{study.mentioned[[0, 1, 2]].any(axis=1).sum()}")
    expect(lines.nth(3)).to_contain_text("Placecontext")
