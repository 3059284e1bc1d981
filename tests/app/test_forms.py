"""A form acts on what is typed in it, and loses none of it."""

from playwright.sync_api import expect

from tests.app.survey import survey


def type_in_list(visitor, label, words):
    """Without the Enter or the click that chooses an option."""
    visitor.settle()
    visitor.box(label).click()
    visitor.page.keyboard.type(words)
    expect(visitor.page.get_by_role("option", name=words).first).to_be_visible()


def test_a_typed_heading_is_used_and_an_empty_one_strips_nothing(visitor, add_study):
    study = add_study()
    study.rename(0, "Parcels")
    study.set_heading(0, "Old")
    visitor.open("topics", study=study.folder.name, tab="curate")
    type_in_list(visitor, "Topics to move", "Parcels")
    visitor.page.keyboard.press("Tab")
    visitor.press("Move")
    visitor.see("Choose a heading")
    assert study.topics.at[0, "heading"] == "Old"

    visitor.press("Undo")  # another action clears no form
    type_in_list(visitor, "Heading", "Logistics")
    visitor.main.get_by_text("Move", exact=True).click()  # while a list is open, nothing else has a role
    visitor.settle()
    assert study.topics.at[0, "heading"] == "Logistics"


def test_adding_takes_what_was_changed_after_the_preview(visitor, add_study):
    study = add_study()
    visitor.open("topics", study=study.folder.name, tab="add")
    visitor.type("Name", "Refund")
    visitor.press("Preview")
    visitor.see("Refund would catch")
    visitor.type("Name", "Passwords")
    visitor.type("Search words", "password")
    visitor.press("Add this topic")
    visitor.see("Your topics")
    assert study.topics.at[4, "name"] == "Passwords"
    assert set(study.passages(4)["row"]) == set(study.preview_topic("Passwords", query="password")["row"])
    expect(visitor.page.get_by_role("textbox", name="Name")).to_have_value("")


def test_escape_closes_a_list_and_keeps_its_value(visitor):
    visitor.open()
    visitor.upload(("escape.csv", survey(60)[["comment", "score"]].to_csv(index=False).encode()))
    visitor.see("60 with a label")
    visitor.box("Outcome").click()
    expect(visitor.page.get_by_role("listbox")).to_be_visible()
    visitor.page.keyboard.press("Escape")
    expect(visitor.page.get_by_role("listbox")).to_have_count(0)
    visitor.settle()
    expect(visitor.box("Outcome")).to_have_value("score")
    visitor.press("Choose another file")
    visitor.arrive("")


def test_review_keys_work_after_a_click_elsewhere_and_a_name_may_begin_with_digits(visitor, add_study):
    study = add_study()
    study.rename(2, "111 phone line")
    visitor.open("review", study=study.folder.name)
    ticked = visitor.main.get_by_label("Ticked")
    visitor.main.get_by_role("heading", name="Review").click()
    visitor.page.keyboard.press("0")
    expect(ticked).to_contain_text("No topic")
    visitor.page.keyboard.type("111 phone")
    visitor.page.keyboard.press("Enter")
    expect(ticked).to_have_text("111 phone line")
