"""Finding, explaining and scoring documents."""

import re

import pandas as pd
from playwright.sync_api import expect

from ntma.study import Query
from tests.app.driving import draw_around
from tests.app.survey import survey, topic_about


def click_point(visitor, point, at=0.5):
    """Plotly listens on a layer above its points, so click where the point is."""
    box = point.bounding_box()
    visitor.page.mouse.move(box["x"] + box["width"] * at, box["y"] + box["height"] * at, steps=3)
    expect(visitor.main.locator(".hovertext")).to_be_attached()
    visitor.page.mouse.down()
    visitor.page.mouse.up()


def test_search_filters_and_pages(visitor, add_study):
    study = add_study()
    visitor.open("documents", study=study.folder.name)
    visitor.follow("Next")
    visitor.see("Page 2 of 12")
    visitor.type("Search", "REFUND")
    has_word = survey()["comment"].str.contains("refund")
    visitor.see(f"{has_word.sum()} of 240 documents")
    expect(visitor.main.locator(".n-passage span[style]").first).to_have_text("refund")
    visitor.choose("Label", "billing")
    wanted = survey()[has_word & (survey()["team"] == "billing")]
    visitor.see(f"{len(wanted)} of 240 documents")
    assert list(visitor.download_table("Download these documents")["comment"]) == list(wanted["comment"])
    visitor.type("Search", "fund")  # inside a word
    visitor.see("No document matches")
    visitor.type("Search", "refu*")
    visitor.see(f"{len(wanted)} of 240 documents")


def test_a_confusion_cell_opens_its_documents(visitor, add_study):
    study = add_study()
    visitor.open("errors", study=study.folder.name)
    click_point(visitor, visitor.chart("chart-confusion").locator(".points .point").first, at=0.1)
    visitor.see("and read as")
    rows = study.find(
        Query(label=visitor.params["label"], prediction=visitor.params["prediction"], split="test")
    )
    expect(visitor.main.locator(".n-passage")).to_have_count(len(rows))
    visitor.page.go_back()
    visitor.follow(re.compile(r"^\d+ rows?$"))
    visitor.see("What misled the model")
    word = study.misleading_words(visitor.params["label"], visitor.params["prediction"])["term"][0]
    expect(visitor.main.locator(".n-ranking bdi").first).to_have_text(word)
    visitor.follow("Labels to check")
    visitor.see("confidently disagrees")
    assert (int(visitor.main.locator(".n-passage .n-id").first.inner_text()) - 1) % 10 == 3


def test_a_residual_opens_its_explanation(visitor, add_study):
    study = add_study("score")
    visitor.open("errors", study=study.folder.name)
    click_point(visitor, visitor.chart("chart-residuals").locator(".points .point").first)
    visitor.arrive("explain")
    assert study.documents.at[int(visitor.params["document"]) - 1, "split"] == "test"


def test_editing_a_text_moves_the_prediction(visitor, add_study):
    study = add_study()
    row = study.find(Query(label="staff", prediction="staff", split="train"))[0]
    visitor.open("explain", study=study.folder.name, document=row + 1)
    visitor.see("The model trained on this document")
    visitor.see("Evidence by topic")
    visitor.see("Similar documents")
    visitor.toggle("Edit the text")
    edited = "My INVOICE:  overcharged!\n\n  No refund, no receipt."
    visitor.type("Text", edited)
    visitor.see(re.compile("Predicted billing.*Before your edit: Predicted staff"))
    assert visitor.main.locator(".ntma-text").text_content() == edited
    visitor.main.locator(".n-passage").first.click()
    visitor.see("It is counted under")
    visitor.page.go_back()
    expect(visitor.main.locator(".ntma-text")).to_have_text(edited)
    visitor.toggle("Attention")
    visitor.see("Little attention")
    visitor.toggle("One topic")
    visitor.see("Much weight in")


def test_each_passage_is_lit_beside_its_topic(visitor, add_study):
    study = add_study()
    visitor.open("explain", study=study.folder.name, tab="typed", mode="passages")
    said = {"billing": "The invoice refund payment was overcharged", "staff": "The friendly staff smile"}
    visitor.type("Text to explain", ". ".join(said.values()) + ".")
    expect(visitor.main.locator(".n-coded mark")).to_have_text(list(said.values()))
    names = [study.topic_names[topic_about(study, theme)] for theme in said]
    expect(visitor.main.locator(".n-coded > div")).to_have_text(names)


def test_arabic_reads_from_the_right(visitor, add_study):
    visitor.open("explain", study=add_study().folder.name, tab="typed")
    visitor.type("Text to explain", "تأخر الطلب parcel")
    expect(visitor.main.locator(".ntma-text")).to_have_css("direction", "rtl")


def test_map_colours_search_and_lasso(visitor, add_study):
    study = add_study()
    visitor.open("map", study=study.folder.name)
    visitor.choose("Colour by", "region")
    expect(visitor.main.locator(".legendtext")).to_have_text(["North", "South"])
    visitor.type("Search", "refund")
    visitor.see(f"{len(study.find(Query(text='refund')))} of the 238 documents shown")
    visitor.type("Search", "")
    visitor.see("Draw around some")
    visitor.choose("Colour by", "error")
    held_out = study.documents.query("split == 'test' and status == 'ok'")
    expect(visitor.main.locator(".scatterlayer .point")).to_have_count(len(held_out))
    visitor.settle()

    draw_around(visitor)
    visitor.see(f"Your selection: {len(held_out)} documents")
    visitor.see("Distinctive words")
    assert list(visitor.download_table("Download these documents")["comment"]) == list(held_out["text"])

    visitor.main.locator(".n-passage").first.click()
    visitor.arrive("explain")
    visitor.page.go_back()
    visitor.see(f"Your selection: {len(held_out)} documents")
    expect(visitor.chart("map").locator(".selectionlayer path").first).to_be_attached()
    visitor.chart("map").locator(".nsewdrag").dblclick(force=True)
    visitor.see("Draw around some")


def test_scoring_a_new_file_returns_every_row_and_column(visitor, add_study):
    visitor.open("apply", study=add_study().folder.name)
    rows = [
        "id,comment",
        "007,invoice refund payment",
        "008,",
        "009,violins and oboes tuned the invoice quietly",
    ]
    visitor.upload(("new.csv", "\n".join(rows).encode()))
    visitor.see("Scored 2 of 3 rows")
    visitor.see("unfamiliar")
    visitor.follow("Topics")
    expect(visitor.chart("chart-comparison")).to_contain_text("This study")
    visitor.follow("On the map")
    expect(visitor.chart("chart-placed")).to_contain_text("New texts")
    scored = pd.read_csv(visitor.download("Download CSV"), dtype=str, keep_default_na=False)
    assert scored[["id", "comment", "status", "prediction"]].head(2).to_numpy().tolist() == [
        ["007", "invoice refund payment", "ok", "billing"],
        ["008", "", "blank", ""],
    ]


def test_adding_the_next_wave_shows_what_no_topic_covers(visitor, add_study):
    study = add_study()
    visitor.open("apply", study=study.folder.name)
    new = [f"The violin {word} solo" for word in ["oboe", "cello", "flute", "harp", "drum", "viola"]] * 4
    rows = ["comment", *(f"{text} {n}" for n, text in enumerate(new)), *["invoice refund payment"] * 6]
    visitor.upload(("spring.csv", "\n".join(rows).encode()))
    visitor.press("Add as the next wave")
    visitor.type("Name of the wave", "Spring")
    visitor.button("Add the wave").dblclick()
    visitor.see("What no topic covers")
    visitor.follow("Make it a topic")
    visitor.see("would catch")
    visitor.menu("Documents")
    visitor.see("All 270 documents")


def test_unfamiliar_rows_do_not_crowd_out_the_others(visitor, add_study):
    visitor.open("apply", study=add_study().folder.name)
    rows = ["comment", *["invoice refund payment"] * 25, *["violins and oboes tuned quietly"] * 25]
    visitor.upload(("new.csv", "\n".join(rows).encode()))
    visitor.see("25 are unlike")
    expect(visitor.main.locator("tbody tr")).to_have_count(20)
    expect(visitor.main.locator("tbody tr", has_text="unfamiliar")).to_have_count(3)
