"""Curating topics, and finding one's way between pages."""

from playwright.sync_api import expect

from ntma.workspace import Workspace
from tests.app.driving import Visitor
from tests.app.serving import wait_until
from tests.app.survey import topic_about


def rename(visitor, name):
    visitor.press("Rename")
    visitor.type("Topic name", name)
    visitor.press("Save name")
    expect(visitor.main.get_by_role("heading", name=name)).to_be_visible()


def test_rename_merge_hide_and_undo(visitor, add_study):
    study = add_study()
    visitor.open("topics", study=study.folder.name, topic=1)
    rename(visitor, "Money")
    visitor.follow("Merge and hide")
    visitor.choose("Topics to merge", "Money", study.topic_names[3])
    visitor.type("Name for the merged topic", "Both")
    visitor.press("Merge")
    wait_until(lambda: study.topic_names[3] == "Both")

    visitor.open("topics", study=study.folder.name, topic=3)
    visitor.see("merged from topics 1, 3")
    visitor.press("Hide")
    expect(visitor.main.locator(".n-ranking.menu a")).to_have_count(2)
    visitor.press("Undo")
    expect(visitor.main.locator(".n-ranking.menu a")).to_have_count(3)
    visitor.menu("Overview")
    visitor.see("Both")
    assert list(study.topics.index) == [0, 1, 2]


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
