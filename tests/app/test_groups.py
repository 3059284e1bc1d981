"""Banners, the order of groups, a chosen wave, and page one under a filter."""

from zipfile import ZipFile

import pandas as pd
from playwright.sync_api import expect

from ntma import read_corpus
from tests.app.survey import survey, topic_about


def test_a_banner_shows_the_studys_letters_in_the_order_that_the_user_set(visitor, add_study):
    study = add_study()
    visitor.open("groups", study=study.folder.name, by="region")
    visitor.press("Order")
    visitor.choose("Pick the groups in order", "South")
    visitor.button("Save the order").dblclick()
    expect(visitor.page.get_by_text("Now: South, North.")).to_be_visible()
    assert len(study.history) == 1
    visitor.press("Order")
    visitor.follow("Banner table")
    banner = visitor.main.locator(".n-banner")
    expect(banner.locator("thead bdi")).to_have_text(["region", "Total", "South", "North"])
    delivery = topic_about(study, "delivery")
    north = study.mentioned[delivery][study.answers & (study.values("region") == "North")]
    row = banner.locator("tr", has_text=study.topic_names[delivery])
    expect(row.locator("td").last).to_have_text(f"{north.mean():.0%}A")
    with ZipFile(visitor.download("Download for printing")) as printed:
        assert any(b"South" in printed.read(part) for part in printed.namelist())


def test_the_wave_box_changes_the_comparison(visitor, add_study):
    study = add_study()
    for name, later in (("Spring", survey(seed=1).query("team != 'billing'")), ("Summer", survey(seed=2))):
        study.add_wave(read_corpus(later, text="comment", label="team"), name)
    visitor.open("trends", study=study.folder.name)
    visitor.see("From “Spring” to “Summer”")
    visitor.choose("Wave", "Spring")
    visitor.see("From “Wave 1” to “Spring”")


def test_overview_and_its_saved_chart_honour_the_filter(visitor, add_study):
    study = add_study()
    visitor.open("overview", study=study.folder.name, filter='{"region": ["North"]}')
    north = study.mentioned[study.answers & (study.values("region") == "North")]
    visitor.see(f"Of {len(north)} answers, {north.sum().max()} (")
    visitor.see("Filtered region: North")
    visitor.see("These counts are unchecked")
    visitor.press("Save")
    saved = pd.read_csv(visitor.download("Data (CSV)"))
    assert (saved["mentions"].max(), set(saved["scope"])) == (
        north.sum().max(),
        {"Filtered by region: North."},
    )


def test_the_demo_opens_on_its_first_segment_and_on_a_banner_that_fits(visitor):
    visitor.open()
    visitor.press("Open the demo")
    visitor.arrive("overview")
    visitor.menu("Groups")
    expect(visitor.box("Group by")).to_have_value("lounge")
    visitor.choose("Group by", "airline")
    grid = visitor.chart("chart-group-overview")
    last_name = grid.locator(".xtick text").last
    expect(last_name).to_be_visible()
    assert last_name.bounding_box()["y"] < grid.locator(".nsewdrag").bounding_box()["y"]
    visitor.follow("Banner table")
    banner = visitor.main.locator(".n-banner")
    expect(banner.locator("thead [colspan]")).to_have_text(["lounge"])
    banner.locator("tr").last.scroll_into_view_if_needed()
    expect(banner.get_by_text("First Class")).to_be_in_viewport()
