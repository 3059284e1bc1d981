"""The demo opens trained, and offers the encoder where a page needs it."""

import io
import zipfile

from playwright.sync_api import expect

from ntma import Study
from ntma.corpus import demo
from ntma.model import hub
from ntma.report import render_report
from ntma.workspace import Workspace
from ntma.workspace.demo import FILE


def test_the_shipped_demo_is_small_whole_and_reported_without_its_encoder(tmp_path, monkeypatch):
    monkeypatch.setattr(hub.Encoder, "folder", None)  # as on a new computer
    workspace = Workspace(tmp_path)
    study = workspace.open(workspace.open_demo(), download=False)
    assert FILE.stat().st_size < 6_000_000
    assert study.corpus.texts == demo().texts, "assets/demo/README.md says how to build the demo again."
    assert study.has_tone and study.map and study.wanted_encoder
    assert study.topic_quality()["stability"].notna().all()
    with zipfile.ZipFile(io.BytesIO(render_report(study, "pptx").data)) as slides:
        assert "ppt/slides/slide5.xml" in slides.namelist()
    assert study.title in render_report(study, "html").data.decode()

    study.rename(0, "Mine")
    assert Study.open(workspace.folder / "studies" / workspace.open_demo()).topic_names[0] == "Mine"


def test_the_demo_opens_with_no_job_and_review_offers_the_encoder(visitor, server):
    visitor.open()
    visitor.button("Open the demo").dblclick()
    visitor.arrive("overview")
    visitor.see("Of 2,140 answers")
    visitor.menu("Topics")
    visitor.see("What they complain of")
    visitor.press("Sub-code")  # which the demo could not show without its encoder, so it is not saved
    expect(visitor.main.get_by_role("alert").locator("a[href^='./encoder']")).to_be_visible()
    visitor.menu("Review")
    expect(visitor.main.locator(".n-empty a[href^='./encoder']")).to_be_visible()
    assert Workspace(server.workspace).open("demo").history == []
    assert Workspace(server.workspace).jobs("demo") == []
