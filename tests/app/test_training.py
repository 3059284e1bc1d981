"""From a file to a report."""

import os
import re
import signal

import pandas as pd
import pytest
from playwright.sync_api import expect

import ntma
from ntma.corpus import Corpus
from ntma.workspace import Workspace
from tests.app.serving import wait_until
from tests.app.survey import survey


def survey_file():
    return "Spring survey.csv", survey().to_csv(index=False).encode()


def test_upload_cancel_refresh_train_explore_and_export(visitor, server):
    visitor.open()
    visitor.upload(survey_file())
    visitor.arrive("setup")
    visitor.see("1 blank, 1 non-answer")
    visitor.choose("Outcome", "team")
    visitor.see("240 with a label")
    visitor.expand("Expert settings")
    visitor.page.get_by_role("spinbutton", name="Number of topics").fill("4")
    visitor.type("Words to ignore", "parcel")
    visitor.press("Train")

    visitor.press("Cancel")
    visitor.see("Training was cancelled")
    visitor.press("Try again")
    expect(visitor.button("Cancel")).to_be_visible()
    visitor.page.reload()
    visitor.arrive("overview")
    study = Workspace(server.workspace).open(visitor.params["study"])
    assert (study.n_topics, study.label_column, "parcel" in study.terms) == (4, "team", False)
    visitor.see("Spring survey")
    visitor.see(f"{study.scores.value:.1%}")
    visitor.see("on the CPU" if study.device == "cpu" else "on the GPU")
    for job in Workspace(server.workspace).jobs(kind="cross_validation"):
        job.cancel()

    visitor.menu("Topics")
    visitor.see("Typical passages")
    visitor.follow("Distances")
    expect(visitor.main.frame_locator("iframe").locator("circle.dot")).to_have_count(4)
    visitor.menu("Map")
    visitor.chart("map")
    visitor.menu("Explain")
    visitor.see("Held out: the model never saw this document")

    visitor.menu("Export")
    visitor.press("Make the report")
    assert "Spring survey" in visitor.download("Download the report").read_text(encoding="utf-8")
    table = visitor.download_table("Download the table")
    assert list(table["comment"]) == list(survey()["comment"])
    assert list(table["status"].tail(2)) == ["blank", "non-answer"]
    assert list(ntma.load(visitor.download("Download the model")).predict(["invoice refund"])) == ["billing"]


@pytest.mark.parametrize(
    ("file", "message"),
    [(("empty.csv", b""), "empty"), (("photo.png", b"\x89PNG\r\n\x1a\n\0\0\0\0"), "photo.png")],
)
def test_a_file_that_cannot_be_read_says_why(visitor, file, message):
    visitor.open()
    visitor.upload(file)
    expect(visitor.main.get_by_role("alert")).to_contain_text(message)


def test_a_failed_job_shows_its_cause_and_a_retry(visitor):
    visitor.open()
    visitor.upload(("one class.csv", survey().assign(team="same").to_csv(index=False).encode()))
    visitor.arrive("setup")
    visitor.choose("Outcome", "team")
    visitor.see("has one value only")
    visitor.press("Train")
    visitor.see("Training failed")
    cause = visitor.main.get_by_role("alert").locator("div").inner_text()
    assert "same" in cause
    visitor.menu("Studies")
    visitor.see(cause)
    expect(visitor.button("Try again")).to_be_visible()
    visitor.press("Dismiss")
    expect(visitor.main).not_to_contain_text(cause)


def test_a_killed_trainer_shows_as_failed(visitor, server):
    job = Workspace(server.workspace).train(ntma.read_corpus(survey(), label="team"))
    os.kill(wait_until(lambda: job.status().pid), signal.SIGTERM)
    visitor.open("training", job=job.id)
    visitor.see("process was stopped")
    expect(visitor.button("Try again")).to_be_visible()


def test_the_task_and_the_split_can_be_changed(visitor, server):
    visitor.open()
    visitor.upload(survey_file())
    visitor.arrive("setup")
    visitor.choose("Outcome", "score")
    expect(visitor.box("The outcome is")).to_have_value("A number")
    visitor.choose("The outcome is", "Categories")
    visitor.see(re.compile("Recommended here.*downloads 91 MB"))
    visitor.expand("Expert settings")
    visitor.choose("Rows to hold out", "The latest fifth")
    visitor.press("Train")
    visitor.press("Cancel")
    job = Workspace(server.workspace).job(visitor.params["job"])
    options = job.request["options"]
    assert (options["split_by_time"], options["preset"]) == (True, "default")
    assert Corpus.load(job.folder / "input").roles.task == "classification"


def test_sheets_scales_missing_codes_and_non_answers(visitor, tmp_path):
    answers = survey(40).assign(mood=["Good", "Poor", "Fair", "99"] * 10)
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        survey(60).to_excel(book, sheet_name="Old", index=False)
        answers.to_excel(book, sheet_name="New", index=False)
    visitor.open()
    visitor.upload(("book.xlsx", (tmp_path / "book.xlsx").read_bytes()))
    visitor.arrive("setup")
    visitor.choose("Sheet", "New")
    visitor.see("Rows40")
    visitor.choose("Outcome", "comment")
    visitor.see("cannot be both the text and the label")
    visitor.choose("Outcome", "mood")
    visitor.see("Poor")
    visitor.expand("More about the columns")
    visitor.choose("Order of a worded scale", "Poor", "Fair")
    visitor.see("20 with a label")
    visitor.choose("Order of a worded scale", "Good")
    visitor.see("30 with a label")
    visitor.type("Codes that mean “missing”", "99, Fair")
    visitor.see("20 with a label")
    visitor.type("Non-answers", "no comment")
    visitor.see("1 blank, 0 non-answers")
    expect(visitor.box("The outcome is")).to_have_value("A number")


def test_several_files_and_pasted_text(visitor):
    visitor.open()
    visitor.upload(*[(f"{n}.txt", text.encode()) for n, text in enumerate(survey(12)["comment"][:3])])
    visitor.see("Rows3")
    visitor.page.go_back()
    visitor.follow("Paste text")
    visitor.type("Pasted texts", "\n".join(survey(12)["comment"][:7]))
    visitor.press("Continue")
    visitor.see("Rows7")


def test_a_saved_model_makes_a_study_without_training(visitor, add_study):
    visitor.open(tab="model")
    visitor.upload(("m.ntma", add_study().model_file()))
    visitor.see("m.ntma")
    visitor.upload(("later.csv", survey(60, seed=1)[["comment"]].to_csv(index=False).encode()), box=1)
    visitor.press("Apply the model")
    visitor.arrive("overview")
    visitor.see(re.compile("later.*60 documents · 4 topics", re.S))
