"""Drivers, groups, time and quality show what the study computes."""

import re

import pytest
from playwright.sync_api import expect

from ntma import read_corpus
from ntma.report.sentences import out_of
from tests.app.serving import wait_until
from tests.app.survey import survey, topic_about


def lead_sentence(visitor):
    return visitor.main.locator(".n-answer").first


def test_drivers_of_a_label(visitor, add_study):
    study = add_study()
    visitor.open("drivers", study=study.folder.name)
    visitor.choose("Label", "staff")
    name = study.topic_names[topic_about(study, "staff")]
    expect(lead_sentence(visitor)).to_contain_text(re.compile(rf"In “staff”, \d+% raise {re.escape(name)}"))
    visitor.see("they do not show cause")


def test_drivers_of_a_score_with_net_promoter_bands(visitor, add_study):
    study = add_study("score")
    visitor.open("drivers", study=study.folder.name)
    topic = topic_about(study, "delivery")
    count = out_of(study.mentioned[topic].sum(), 238)
    visitor.see(f"{count} raise {study.topic_names[topic]}, and their “score” is")
    visitor.see("Net Promoter bands")
    visitor.see("no comment")


def test_a_control_and_a_filter_survive_a_reload_and_a_change_of_groups(visitor, add_study):
    study = add_study()
    visitor.open("groups", study=study.folder.name, by="region")
    visitor.choose("Compare each with", "South")
    name = study.topic_names[topic_about(study, "delivery")]
    expect(lead_sentence(visitor)).to_contain_text(f"{name} comes up more where “region” is “North”")
    visitor.press("Adjust")
    visitor.choose("Control for", "score")
    visitor.press("Adjust")
    visitor.press("Filter")
    visitor.choose("Filter by", "year")
    visitor.choose("Keep", "2020")
    visitor.press("Filter")
    visitor.choose("Group by", "score")
    visitor.choose("Group by", "region")
    visitor.choose("Compare each with", "South")
    visitor.page.reload()
    for words in ("Filtered year: 2020", "Adjusted for score", "48 of 238 answers", "Fewer than 30 answers"):
        visitor.see(words)
    visitor.follow("One topic")
    visitor.see("under 30")
    expected = study.compare(
        "region", reference="South", controls=["score"], filters={"year": ["2020"]}
    ).table
    shown = visitor.download_table("Download the table")
    assert list(shown["estimate"]) == pytest.approx(list(expected["estimate"]), abs=1e-5)
    assert {"error", "low", "high", "p_adjusted", "n"} <= set(shown)

    visitor.menu("Documents")
    visitor.see("48 of 240 documents")


def test_the_planted_trend_is_found(visitor, add_study):
    study = add_study()
    visitor.open("trends", study=study.folder.name, filter='{"year": 7, "none": [], "score": {"low": "x"}}')
    expect(lead_sentence(visitor)).to_contain_text(
        f"{study.topic_names[topic_about(study, 'website')]} rose from"
    )
    visitor.choose("Split by", "region")
    expect(visitor.chart("chart-trends").locator(".legendtext")).to_have_text(["North", "South"])


def test_a_next_wave_is_compared_with_the_first(visitor, add_study):
    study, later = add_study(), survey(seed=1).query("team != 'billing'")
    study.add_wave(read_corpus(later, text="comment", label="team"), "Later")
    visitor.open("trends", study=study.folder.name)
    expect(lead_sentence(visitor)).to_contain_text(re.compile(r"fell by \d+ points, from .* in “Later”"))
    visitor.see("Before")
    visitor.follow("By date")
    visitor.see("Trends over the whole span")


def test_stability_and_the_sweep_run_in_the_background(visitor, add_study):
    study = add_study()
    visitor.open("quality", study=study.folder.name)
    visitor.press("Measure stability")
    visitor.see("agreement with 10 refits")
    visitor.follow("Predictions")
    visitor.see("Label by label")
    visitor.follow("Number of topics")
    visitor.press("Compare numbers of topics")
    visitor.see("are recommended")
    visitor.see(f"{study.sweep.recommended} topics are recommended")


def test_the_recommended_number_of_topics_is_adopted_in_one_click(visitor, add_study):
    study = add_study(None)
    recommended = study.run_sweep([2, 3]).recommended
    visitor.open("quality", study=study.folder.name, tab="sweep")
    visitor.press(f"Retrain with {recommended} topics")
    visitor.see(f"238 answers · {recommended} topics")


def test_cross_validation_checks_every_label(visitor, add_study):
    study = add_study()
    visitor.open("errors", study=study.folder.name, tab="labels")
    visitor.press("Check every label")
    wait_until(lambda: study.out_of_fold is not None)
    visitor.see(f"disagrees with {len(study.likely_wrong_labels(240))} labels")
    visitor.open("quality", study=study.folder.name, tab="scores")
    assert len(visitor.download_table("Download out-of-fold predictions")) == 238
