"""Managing studies, and every page for every kind of study."""

from itertools import chain

import pytest
from playwright.sync_api import expect

from app.shell import STUDY_MENU
from ntma.workspace import STUDY_SUFFIX, Workspace
from tests.app.survey import HOSTILE

TABS = {
    "Topics": ["Add a topic", "Organise", "Retrain"],
    "Quality": ["Predictions"],
    "Review": ["Checked counts", "What moved"],
}


def visit_every_page(visitor):
    for page in chain(*STUDY_MENU.values()):
        visitor.menu(page.title)
        yield
        for title in TABS.get(page.title, []):
            visitor.follow(title)
            expect(visitor.main.get_by_role("link", name=title)).to_have_attribute("aria-current", "page")
            visitor.settle()
            yield


@pytest.mark.parametrize("label", ["score", "tags", None], ids=["numbers", "partly tagged", "unlabelled"])
def test_every_page_works(visitor, add_study, label):
    study = add_study(label)
    verdict = study.best_scores.verdict_text if label else ""
    visitor.open("overview", study=study.folder.name)
    for _ in visit_every_page(visitor):
        assert set(visitor.main.locator("[role=alert] > div").all_inner_texts()) <= {verdict}


def test_hostile_text_stays_text(visitor, add_study):
    study = add_study(HOSTILE)
    study.rename(0, HOSTILE)
    visitor.open("overview", study=study.folder.name)
    expect(visitor.main.get_by_role("heading", level=1)).to_have_text(HOSTILE)
    for _ in visit_every_page(visitor):
        expect(visitor.main.locator("img, strong")).to_have_count(0)
    visitor.open("topics", study=study.folder.name, tab="distances")
    expect(visitor.main.frame_locator("iframe").locator("circle.dot")).to_have_count(4)
    for title in ("Studies", "New study"):
        visitor.menu(title)
        visitor.see(HOSTILE)
    visitor.upload(("hostile.csv", study.corpus.table.to_csv(index=False).encode()))
    visitor.arrive("setup")
    visitor.open("documents", study=study.folder.name, q="leak")
    expect(visitor.main.locator(".n-passage span[style]").first).to_have_text("leak")
    expect(visitor.main.locator(".n-passage").first).to_contain_text("<img src=/leak")
    visitor.open("groups", study=study.folder.name, by=HOSTILE, tab="topic")
    visitor.see(HOSTILE)
    visitor.open("errors", study=study.folder.name, label=HOSTILE, prediction="<img src=/leak>")
    assert [url for url in visitor.requests if url.endswith("/leak")] == []


def test_rename_download_delete_and_upload(visitor, add_study):
    study = add_study()
    study.rename(0, "Kept in the file")
    visitor.open("studies")
    card = visitor.main.locator(f".st-key-card-study-{study.folder.name}")
    card.get_by_role("button", name="Rename").click()
    visitor.type("Study name", "Autumn")
    visitor.press("Save name")
    expect(card).to_contain_text("Autumn")
    with visitor.page.expect_download() as download:
        card.get_by_role("button", name="Download").click()
    packed = download.value.path().read_bytes()

    card.get_by_role("button", name="Delete").click()
    visitor.press("Keep it")
    expect(visitor.page.get_by_role("dialog")).to_have_count(0)
    assert study.folder.exists()
    card.get_by_role("button", name="Delete").click()
    visitor.press("Delete for good")
    expect(card).to_have_count(0)
    assert not study.folder.exists()

    visitor.menu("New study")
    visitor.upload((f"autumn{STUDY_SUFFIX}", packed))
    visitor.arrive("overview")
    visitor.see("Kept in the file")


def test_renaming_a_study_that_another_tab_deleted_says_so(visitor, server, add_study):
    study = add_study()
    visitor.open("studies")
    card = visitor.main.locator(f".st-key-card-study-{study.folder.name}")
    expect(card).to_contain_text("comment → team")
    card.get_by_role("button", name="Rename").click()
    visitor.type("Study name", "Too late")
    Workspace(server.workspace).delete(study.folder.name)
    visitor.press("Save name")
    expect(visitor.page.get_by_role("dialog")).to_contain_text("may have been deleted")
    visitor.page.keyboard.press("Escape")
    expect(card).to_have_count(0)


def test_a_damaged_study_file_is_refused(visitor, add_study):
    visitor.open("studies")
    visitor.upload((f"cut{STUDY_SUFFIX}", b"PK\x03\x04 and no more"))
    expect(visitor.main.get_by_role("alert")).to_contain_text("study")


def test_links_that_lead_nowhere_say_so(visitor, add_study):
    visitor.open("topics", study="../elsewhere")
    visitor.see("No study is open")
    study = add_study().folder.name
    visitor.open("explain", study=study, document=999)
    visitor.see("No such document")
    visitor.open("topics", study=study, topic="²")
    visitor.see("In their words")


def test_a_report_made_with_text_is_withdrawn_when_text_is_left_out(visitor, add_study):
    study = add_study()
    visitor.open("export", study=study.folder.name)
    visitor.press("Make the report")
    assert study.corpus.texts[0][:30] in visitor.download("Download the report").read_text(encoding="utf-8")
    visitor.toggle("Include document text")
    visitor.press("Make the report")
    assert study.corpus.texts[0][:30] not in visitor.download("Download the report").read_text(
        encoding="utf-8"
    )
