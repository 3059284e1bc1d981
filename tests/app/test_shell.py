"""What holds on every page: the menu, a phone's width, and which studies stay in memory."""

import gc
import math
import weakref

import numpy as np
import pytest
import streamlit as st
from playwright.sync_api import expect

from app import state
from app.parts import clicks
from ntma import Study, read_corpus
from ntma.model import hub
from tests.app.survey import survey

PHONE, LAPTOP = {"width": 390, "height": 800}, {"width": 1280, "height": 720}
# The ancestors of a table may scroll, so look at every element.
STICKING_OUT = """() => [...document.querySelectorAll(".stMain :is(td, h1, h2, input, button, .n-value)")]
    .filter((element) => element.checkVisibility() && element.getBoundingClientRect().right > innerWidth + 1)
    .map((element) => element.outerHTML.slice(0, 200))"""
DROP_CONNECTION = """() => {
    const send = WebSocket.prototype.send;
    WebSocket.prototype.send = function () {
        WebSocket.prototype.send = send;
        this.close();
    };
    ntmaGo(location.href);
}"""


def test_the_whole_menu_fits_a_laptop(visitor, add_study):
    visitor.open("overview", study=add_study().folder.name)
    menu = visitor.page.get_by_role("navigation", name="Pages")
    expect(menu.get_by_role("link", name="Export")).to_be_in_viewport(ratio=1)


def test_pages_can_be_read_on_a_phone(visitor, add_study):
    study = add_study()
    visitor.open("overview", study=study.folder.name)
    visitor.page.get_by_test_id("stSidebar").hover()
    visitor.page.get_by_test_id("stSidebarCollapseButton").get_by_role("button").click()
    visitor.page.set_viewport_size(PHONE)
    try:
        for page in ("overview", "topics", "review", "groups", "studies", "documents"):
            visitor.open(page, study=study.folder.name)
            assert visitor.page.evaluate(STICKING_OUT) == [], page
            logo = visitor.page.get_by_test_id("stHeaderLogo").bounding_box()
            assert logo["y"] + logo["height"] <= visitor.main.locator("h1").bounding_box()["y"]
        assert visitor.main.locator(".n-passage").first.bounding_box()["width"] > 320
    finally:
        visitor.page.set_viewport_size(LAPTOP)
        visitor.page.get_by_test_id("stExpandSidebarButton").click()


def test_an_overwritten_study_is_opened_afresh(visitor, add_study):
    study = add_study()
    visitor.open("overview", study=study.folder.name)
    visitor.see("238 answers")
    corpus = read_corpus(survey(100), text="comment", label=None)
    Study.train(
        corpus, study.folder, overwrite=True, n_topics=3, preset="offline", settings={"max_steps": 20}
    )
    visitor.menu("Documents")
    visitor.see("All 100 documents")


def test_moving_between_linked_questions(visitor, server):
    table = survey(100).assign(other=survey(100, seed=1)["comment"])
    for column in ("comment", "other"):
        corpus, folder = (
            read_corpus(table, text=column, label=None),
            server.workspace / "studies" / f"linked-{column}",
        )
        Study.train(corpus, folder, link="linked", n_topics=3, preset="offline", settings={"max_steps": 20})
    visitor.open("overview", study="linked-comment")
    visitor.main.get_by_role("navigation", name="Questions").get_by_role("link", name="other").click()
    expect(visitor.main.locator(".n-tabs [aria-current=page]")).to_have_text("other")
    visitor.menu("Documents")
    visitor.see(table.at[0, "other"])
    menu = visitor.page.get_by_role("navigation", name="Pages")
    menu.locator("summary").click()
    menu.get_by_role("link", name="comment", exact=True).click()
    visitor.see(table.at[0, "comment"])


@pytest.mark.filterwarnings("ignore")  # Streamlit warns that no page is running
def test_a_closed_study_leaves_memory_with_its_results(add_study, server, monkeypatch):
    monkeypatch.setenv("NTMA_WORKSPACE", str(server.workspace))
    gc.disable()
    kept, widgets = [], []
    try:
        for _ in range(state.OPEN_STUDIES + 3):
            study = state.open_study(add_study().folder.name)
            result = state.remember(study, np.ones, 3)
            monkeypatch.setattr(st, "query_params", {"study": study.folder.name})
            widgets.append(clicks.once(study.undo, "undo"))  # Streamlit never forgets a widget's callback
            kept.append((weakref.ref(study), weakref.ref(result)))
    finally:
        gc.enable()
    assert [(study(), result()) for study, result in kept[:3]] == [(None, None)] * 3
    assert all(study() and result() is not None for study, result in kept[-state.OPEN_STUDIES :])


def test_a_tab_that_is_locked_out_by_a_restart_says_so_and_carries_on(visitor, add_study):
    """A restart changes the token, so the tab loses its connection and is refused a new one."""
    visitor.open("overview", study=add_study().folder.name)
    visitor.page.route("**/host-config", lambda request: request.fulfill(status=403))
    visitor.page.evaluate(DROP_CONNECTION)
    try:
        expect(visitor.page.get_by_text("CORS")).to_be_attached()
        expect(visitor.page.get_by_text("has stopped or restarted")).to_be_visible()
        expect(visitor.page.get_by_text("CORS")).to_be_hidden()
    finally:
        visitor.page.unroute_all()
    expect(visitor.page.get_by_text("has stopped or restarted")).to_be_hidden()
    visitor.menu("Topics")


def test_a_study_that_could_not_get_its_encoder_says_so_on_its_card_and_pages(visitor, server, monkeypatch):
    cause = "The encoder could not be downloaded: huggingface.co answered 429."
    monkeypatch.setattr(hub.Encoder, "folder", None)
    monkeypatch.setitem(hub._failures, hub.ENGLISH.name, (math.inf, "huggingface.co answered 429"))
    corpus = read_corpus(survey(100), text="comment", label=None)
    Study.train(corpus, server.workspace / "studies" / "words", language="en", settings={"max_steps": 20})
    visitor.open("documents", study="words")
    expect(visitor.main.get_by_role("alert")).to_contain_text(f"By words only. {cause}")
    visitor.menu("Studies")
    expect(visitor.main.locator(".st-key-card-study-words")).to_contain_text("by words only")
