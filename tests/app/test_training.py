"""From a file to a report."""

import os
import re
import signal

import pandas as pd
import pytest
from filelock import FileLock
from playwright.sync_api import expect

import ntma
from ntma.corpus import Corpus
from ntma.workspace import Workspace
from tests.app.serving import wait_until
from tests.app.survey import survey


@pytest.fixture
def held_queue(server):
    """Jobs start, and never get their turn."""
    with FileLock(Workspace(server.workspace).folder / "jobs" / "main.lock"):
        yield
        for job in Workspace(server.workspace).jobs():
            job.dismiss()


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
    visitor.type("Words to ignore", "parcel; zzyzx")
    visitor.toggle("By words only")
    visitor.see("downloads nothing")
    visitor.page.reload()
    visitor.see("240 with a label")
    with FileLock(Workspace(server.workspace).folder / "jobs" / "main.lock"):  # or training could end first
        visitor.button("Train").dblclick()
        visitor.press("Cancel")
        visitor.see("Training was cancelled")
        assert len(Workspace(server.workspace).jobs()) == 1
        visitor.press("Try again")
        expect(visitor.button("Cancel")).to_be_visible()
        visitor.page.reload()
    visitor.arrive("overview")
    study = Workspace(server.workspace).open(visitor.params["study"])
    assert (study.n_topics, study.label_column, "parcel" in study.terms) == (4, "team", False)
    visitor.see("Spring survey")
    assert study.options["preset"] == "offline" and "zzyzx" in " ".join(study.notes)
    for kind in ("cross_validation", "stability"):
        [unasked] = Workspace(server.workspace).jobs(study.folder.name, kind)
        unasked.cancel()

    visitor.menu("Topics")
    visitor.see(study.topics["name"].iloc[0])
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


def test_a_training_that_must_fail_is_refused_before_it_starts(visitor, server):
    visitor.open()
    visitor.upload(("one class.csv", survey().assign(team="same").to_csv(index=False).encode()))
    visitor.arrive("setup")
    visitor.choose("Outcome", "team")
    visitor.press("Train")
    expect(visitor.main.get_by_role("alert")).to_contain_text("same")
    assert Workspace(server.workspace).jobs() == []
    visitor.menu("Studies")
    draft = visitor.main.locator("[class*=st-key-card-draft]", has_text="one class")
    draft.get_by_role("button", name="Discard").click()
    expect(draft).to_have_count(0)


def test_a_killed_job_shows_its_cause_and_its_settings_can_be_changed(visitor, server, held_queue):
    workspace, corpus = Workspace(server.workspace), ntma.read_corpus(survey(), label="team")
    job = workspace.train(corpus, title="Mine", preset="offline", n_topics=5, ignore_words=["parcel"])
    os.kill(wait_until(lambda: job.status().pid), signal.SIGTERM)
    visitor.open("studies")
    visitor.see("process was stopped")
    expect(visitor.button("Try again")).to_be_visible()
    visitor.follow("Mine")
    visitor.press("Change the settings")
    visitor.arrive("setup")
    visitor.expand("Expert settings")
    visitor.page.get_by_role("spinbutton", name="Number of topics").fill("")
    visitor.press("Train")
    visitor.arrive("training")
    assert "earlier job" not in visitor.main.inner_text()
    [changed] = workspace.jobs()
    kept = [changed.options[name] for name in ("preset", "n_topics", "ignore_words")]
    assert (changed.title, kept) == ("Mine", ["offline", None, ["parcel"]])


def test_columns_questions_split_and_code_frame_reach_the_jobs(visitor, server, held_queue):
    table = survey().assign(
        fold=["train", "train", "test"] * 80, more=survey(seed=1)["comment"], title="Hello"
    )
    table["other"] = survey(seed=2)["comment"]
    visitor.open()
    visitor.upload(("three.csv", table.to_csv(index=False).encode()))
    visitor.arrive("setup")
    visitor.toggle("By words only")
    visitor.choose("Text", "comment", "more")
    visitor.choose("Other questions to study", "other")
    visitor.choose("Outcome", "score")
    expect(visitor.box("The outcome is")).to_have_value("A number")
    visitor.choose("The outcome is", "Categories")
    visitor.expand("Expert settings")
    visitor.choose("Rows to hold out", "As marked in “fold”")
    visitor.choose("Languages", "English", "French")
    visitor.choose("Name the topics in", "French")
    visitor.choose("Date", "year")
    visitor.main.locator(".st-key-reading-Date").get_by_role("button", name="Clear").click()
    expect(visitor.box("Date")).to_have_value("")
    visitor.expand("More about the columns")
    visitor.choose("Columns to join to the text", "title")
    visitor.expand("Start from your own list of topics")
    visitor.upload(
        ("frame.csv", b"name,description,heading\nLate parcels,courier,Post\nBills,invoice,Post\n")
    )
    expect(visitor.page.get_by_role("textbox", name="Your topics")).to_have_value(re.compile("Bills"))
    visitor.toggle("Also propose topics for what the list leaves out")
    visitor.press("Train")
    visitor.see("See the 1 other question")

    second, first = Workspace(server.workspace).jobs()
    roles = [Corpus.load(job.folder / "input").roles for job in (first, second)]
    assert [(own.text, own.task, own.date) for own in roles] == [
        (("more", "title"), "classification", None),
        (("other",), "classification", None),
    ]
    assert first.options == second.options
    assert [first.options[name] for name in ("split_column", "language", "n_topics", "code_frame")] == [
        "fold",
        ["fr", "en"],
        2,
        [["Late parcels", "courier", "Post"], ["Bills", "invoice", "Post"]],
    ]


def test_linked_questions_have_their_own_tone_and_share_cancel_and_settings(visitor, server, held_queue):
    best, least = "What do you like best?", "What do you like least?"
    table = pd.DataFrame({best: survey(60)["comment"], least: survey(60, seed=1)["comment"]})
    table = table.assign(**{"Code 1": ["Price", "Staff"] * 30, "Code 2": ["App", None, None] * 20})
    visitor.open()
    visitor.upload(("two.csv", table.to_csv(index=False).encode()))
    visitor.see("see how they go with Code 1 to Code 2")
    visitor.choose("Text", least)
    expect(visitor.box("The answers are")).to_have_value("Mostly complaints (guessed)")
    visitor.choose("Other questions to study", best)
    visitor.choose("The answers to question 2 are", "Varied")
    visitor.toggle("Whole documents (TAM)")
    visitor.see("Better for long texts")
    visitor.press("Train")
    visitor.arrive("training")
    workspace = Workspace(server.workspace)
    assert [(job.options["preset"], job.options["tone"]) for job in workspace.jobs()] == [
        ("tam", "varied"),
        ("tam", "auto"),
    ]
    visitor.press("Cancel")
    visitor.press("Change the settings")
    visitor.see("and 1 other question")
    assert {job.status().state for job in workspace.jobs()} == {"cancelled"}
    visitor.choose("Text", best)
    visitor.press("Train")
    visitor.arrive("training")
    assert [job.title for job in workspace.jobs()] == [f"two: {best}"]


def test_a_guessed_missing_code_can_be_given_back(visitor):
    table = survey(60)[["comment"]].assign(rating=[99, 99, 99, *[1, 2, 3, 4, 5] * 11, 1, 2])
    visitor.open()
    visitor.upload(("coded.csv", table.to_csv(index=False).encode()))
    for labelled in (57, 60, 57):
        visitor.see(f"{labelled} with a label")
        visitor.toggle("Treat these codes as missing")
    visitor.press("Choose another file")
    visitor.arrive("")


def test_sheets_scales_missing_codes_and_non_answers(visitor, tmp_path):
    answers = survey(40).assign(mood=["Glad", "Glum", "Flat", "99"] * 10)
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
    visitor.see("Glum")
    visitor.expand("More about the columns")
    visitor.choose("Order of a worded scale", "Glum", "Flat")
    visitor.see("20 with a label")
    visitor.choose("Order of a worded scale", "Glad")
    visitor.see("30 with a label")
    visitor.type("Codes that mean “missing”", "99; Flat")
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


def test_a_saved_model_makes_a_study_without_training(visitor, server, add_study):
    visitor.open(tab="model")
    visitor.upload(("m.ntma", add_study().model_file()))
    visitor.see("m.ntma")
    later = survey(60, seed=1).rename(columns={"team": "dept"})
    visitor.upload(("later.csv", later.to_csv(index=False).encode()), box=1)
    visitor.see("which predicts team")
    visitor.see("no outcome chosen")
    visitor.choose("Outcome", "dept")
    visitor.see("60 with a label")
    visitor.press("Apply the model")
    visitor.arrive("overview")
    study = Workspace(server.workspace).open(visitor.params["study"])
    assert (study.title, len(study.corpus), study.corpus.roles.label) == ("later", 60, "dept")


def test_a_column_named_like_a_weight_is_offered_but_not_assumed(visitor):
    table = survey(60).assign(final_wt=[0.5, 1.25, 1.5] * 20)
    visitor.open()
    visitor.upload(("weighted.csv", table.to_csv(index=False).encode()))
    visitor.arrive("setup")
    visitor.expand("More about the columns")
    expect(visitor.box("Survey weight")).to_have_value("")
    visitor.toggle("Use this column as the survey weight:")
    expect(visitor.box("Survey weight")).to_have_value("final_wt")
    visitor.press("Choose another file")
    visitor.arrive("")
