import io
import re

import numpy as np
from playwright.sync_api import expect
from pptx import Presentation

from ntma import Study, read_corpus
from tests.app.survey import survey


def slide_words(path):
    with path.open("rb") as file:
        shapes = [shape for slide in Presentation(file).slides for shape in slide.shapes]
    return " ".join(shape.text_frame.text for shape in shapes if shape.has_text_frame)


def test_no_text_stays_off_after_leaving_and_reloading(visitor, add_study):
    study = add_study()
    visitor.open("export", study=study.folder.name)
    visitor.toggle("Include document text")
    visitor.see("no text")
    visitor.open("topics", study=study.folder.name)
    visitor.menu("Export")
    visitor.page.reload()
    visitor.arrive("export")
    expect(visitor.page.get_by_label("Include document text", exact=True)).not_to_be_checked()
    assert "comment" not in visitor.download_table("Download the table")


def test_slides_hold_the_conclusion_and_the_quote_that_was_ticked(visitor, add_study):
    study = add_study()
    visitor.open("export", study=study.folder.name)
    visitor.toggle("Slides")
    visitor.see("PowerPoint")
    visitor.type("Your conclusion", "Hire more couriers.")
    visitor.toggle("Choose the quotes")
    visitor.see("Tick up to")
    row = study.quotes(study.topics.index[0], 12).index[-1]
    visitor.main.locator(
        "label", has=visitor.page.get_by_label(f"Quote document {row + 1}", exact=True)
    ).click()
    visitor.settle()
    visitor.press("Make the report")
    words = slide_words(visitor.download("Download the report"))
    assert "Hire more couriers." in words
    assert f"Document {row + 1} " in words
    assert list(visitor.download_table("Download the frame")["name"]) == list(study.code_frame["name"])


def test_the_filter_holds_on_export(visitor, add_study):
    study = add_study()
    visitor.open("export", study=study.folder.name)
    visitor.press("Filter")
    visitor.choose("Filter by", "region")
    visitor.choose("Keep", "North")
    visitor.page.keyboard.press("Escape")
    visitor.see("The rows that pass the filter")
    north = np.flatnonzero(study.corpus.table["region"] == "North")
    assert list(visitor.download_table("Download the table")["document"]) == list(north + 1)
    visitor.press("Make the report")
    assert "Only rows with region" in visitor.download("Download the report").read_text(encoding="utf-8")


def test_one_report_covers_the_linked_questions(visitor, server):
    table, studies = (
        survey().assign(more=lambda rows: rows["comment"][::-1].to_numpy()),
        server.workspace / "studies",
    )
    for column in ("comment", "more"):
        corpus = read_corpus(table, text=column, label=None)
        Study.train(corpus, studies / f"asked-{column}", link="upload", n_topics=4, preset="offline")
    visitor.open("export", study="asked-more")
    visitor.toggle("Slides")
    visitor.see(re.compile("Cover all 2 questions.*PowerPoint", re.S))
    visitor.press("Make the report")
    words = slide_words(visitor.download("Download the report"))
    assert words.index("Summary: comment") < words.index("Summary: more") < words.index("What people raise")
    visitor.toggle("CSV")
    visitor.press("Make the coded data")
    coded = visitor.download_table("Download the coded data")
    assert {"comment", "more", "q1_other", "q2_other"} <= set(coded)


def test_a_struck_quote_leaves_slides_made_on_the_users_template(visitor, add_study):
    study = add_study()
    visitor.open("export", study=study.folder.name)
    visitor.toggle("Slides")
    visitor.see("Your own PowerPoint template")
    visitor.upload(("broken.pptx", b"plain"))
    visitor.see("no PowerPoint file")
    Presentation().save(template := io.BytesIO())
    visitor.upload(("house.pptx", template.getvalue()))
    visitor.see("Template: house.pptx")
    visitor.toggle("Read and strike the quotes")
    visitor.see("A struck quote gives way")
    strikes = visitor.main.get_by_role("button", name="Strike")
    below_the_last = visitor.main.get_by_role("heading", name="Methods paragraph").bounding_box()["y"]
    assert strikes.last.bounding_box()["y"] < below_the_last, "a quote is hidden in a scrolling box"
    strikes.first.dblclick()
    visitor.see("Struck · Document")
    (row,) = study.report_choices["struck"]
    visitor.press("Make the report")
    path = visitor.download("Download the report")
    assert not re.search(rf"Document {row + 1}\b", slide_words(path))
    with path.open("rb") as file:
        assert Presentation(file).slide_width == Presentation().slide_width
