"""Scoring a file whose headings changed, adding it as a wave, and taking it out again."""

from playwright.sync_api import expect

from ntma import Study
from tests.app.survey import survey


def test_a_reworded_file_is_matched_on_screen_added_and_removed(visitor, add_study):
    study = add_study()
    later = survey(40, seed=1).rename(columns={"comment": "Likes", "team": "Desk"})
    later["Dislikes"] = survey(40, seed=2)["comment"]
    visitor.open("apply", study=study.folder.name)
    visitor.upload(("later.csv", later.to_csv(index=False).encode()))
    visitor.see("This file has no column “comment”")
    assert "Scored" not in visitor.main.inner_text()
    visitor.choose("Text", "Dislikes")
    visitor.page.reload()
    visitor.see("They are now applied to “Dislikes”")
    visitor.see("of 40 rows")

    visitor.press("Add as the next wave")
    expect(visitor.box("Outcome in this file")).to_have_value("Desk")
    visitor.type("Name of the wave", "wave 1")
    visitor.press("Add the wave")
    expect(visitor.page.get_by_text("already has a wave called")).to_be_visible()
    visitor.type("Name of the wave", "Spring")
    visitor.press("Add the wave")
    visitor.see("“Desk” was read as “team”")
    both = Study.open(study.folder).corpus
    assert (both.texts[240], both.labels[240]) == (later["Dislikes"][0], later["Desk"][0])

    visitor.press("Remove the last wave")
    visitor.button("Remove it").dblclick()
    visitor.see("This study has one wave")
    assert len(Study.open(study.folder).corpus) == 240
