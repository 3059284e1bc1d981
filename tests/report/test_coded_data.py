"""The coded file is read back here with no help from ntma, and the report's counts are made from it."""

import io
import re

import pandas as pd
import pyreadstat
import pytest

from ntma import InputError, Study, read_corpus
from ntma.cli import main
from ntma.report import CODED_FORMATS, ReportOptions, render_coded_data, render_report
from tests.report.conftest import survey
from tests.report.reading import files, sheets

PLAIN = {"Raises": "mentions", "Tone": "tone"}


def read_back(data, format):
    """With the same short headings in every format, such as mentions_3 and “Heading: Comfort”."""
    if format == "sav":
        table, about = pyreadstat.read_sav(io.BytesIO(data), apply_value_formats=True)
        table = table.astype(object).replace({"Yes": 1, "No": 0, "": None})
        labels = about.column_names_to_labels
        return table.rename(columns=lambda name: labels[name] if re.match("heading|specific", name) else name)
    if format == "csv":
        table = pd.read_csv(io.BytesIO(data))
        table = table.rename(columns=lambda name: re.sub(r"^heading_\d+ ", "Heading: ", name))
        table = table.rename(columns=lambda name: re.sub(r"^specific_[\d_]+ ", "Says: ", name))
        return table.rename(columns=lambda name: re.sub(r"^((?:mentions|tone)_\d+) .*", r"\1", name))
    table = sheets(data)["Coded data"].replace("", None).rename(columns={"Other (no topic)": "other"})
    code = re.compile(r"(Raises|Tone): .* \(#(\d+)\)")
    return table.rename(columns=lambda name: code.sub(lambda found: f"{PLAIN[found[1]]}_{found[2]}", name))


def counted(rows, topic, measure="mentions"):
    if measure == "mentions":
        return int((rows[f"mentions_{topic}"] == 1).sum())
    tones = ["neutral"] if measure == "neutral" else [measure, "mixed"]
    return int(rows[f"tone_{topic}"].isin(tones).sum())


@pytest.fixture(scope="module")
def reported(toned):
    return files(render_report(toned, "zip").data)


@pytest.mark.parametrize("format", CODED_FORMATS)
def test_every_count_of_the_report_can_be_rebuilt(toned, reported, format):
    table = read_back(render_coded_data(toned, format).data, format)
    answers = table[table["other"].notna()]
    assert (len(table), len(answers)) == (520, 517)

    for row in reported["topics.csv"].itertuples():
        assert row.out_of == len(answers)
        for measure in ("mentions", "complaint", "praise", "mixed", "neutral"):
            assert getattr(row, measure) == counted(answers, row.topic, measure)
    assert reported["topics.csv"]["mixed"].sum() > 0
    for row in reported["headings.csv"].itertuples():
        assert row.mentions == answers[f"Heading: {row.heading}"].sum()
    for row in reported["specifics.csv"].itertuples():
        assert row.mentions == answers[f"Says: {row.subject}, {row.tone}: {row.name}"].sum()
    assert f"Other, with none: {answers['other'].sum():.0f}." in " ".join(
        reported["about.csv"]["description"]
    )
    for row in reported["drivers_by_tone.csv"].itertuples():
        assert row.mentions == counted(answers, row.topic, row.tone)

    answers = answers.assign(year=answers["year"].astype(str).str[:4], Total="Total")
    for file, column, key, measure in [
        ("groups_by_region.csv", "region", "group", "mentions"),
        ("complaints_by_region.csv", "region", "group", "complaint"),
        ("waves.csv", "Wave", "group", "mentions"),
        ("trends.csv", "year", "period", "mentions"),
    ]:
        for row in reported[file].itertuples():
            group = answers[answers[column] == str(getattr(row, key))]
            assert (row.mentions, row.out_of) == (counted(group, row.topic, measure), len(group))

    for row in reported["banner.csv"].itertuples():
        group = answers[answers[row.column] == row.group]
        headings = {"heading": f"Heading: {row.name}", "other": "other"}
        marks = group[headings.get(row.kind) or f"mentions_{row.topic:.0f}"].astype(float)
        weights = group["weight"].astype(float)
        assert (row.count, row.base) == (marks.sum(), len(group))
        assert row.rate == pytest.approx((marks * weights).sum() / weights.sum())


def test_nothing_is_suppressed_and_each_mention_has_its_passage(toned):
    table = pd.read_csv(io.BytesIO(render_coded_data(toned, "csv").data))
    assert table["review"][0].endswith("Ask Priya Raghunathan.")
    assert (table["region"] == "Legal").sum() == 1
    assert set(table["coded_by"].dropna()) == {"detector"}
    for topic, name in toned.topics["name"].items():
        passages = table[f"passage_{topic} {name}"]
        assert list(passages.notna()) == list(toned.mentioned[topic])
        assert all(words in table["review"][row] for row, words in passages.dropna().items())


@pytest.fixture(scope="module")
def linked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("linked")
    table = survey(80).rename(columns={"private": "1st choice?", "why": "other", "tags": "WITH"})
    table["worst"] = table["text"][::-1].to_numpy()
    return [
        Study.train(
            read_corpus(table, text=column, label=None, date=None, unit=None),
            folder / column,
            link="upload",
            n_topics=4,
            preset="offline",
        )
        for column in ("text", "worst")
    ]


def test_linked_questions_share_a_row_and_spss_gets_legal_names_with_labels(linked, tmp_path):
    assert not main(["report", str(linked[1].folder), "--out", str(tmp_path / "coded.sav")])
    table, about = pyreadstat.read_sav(tmp_path / "coded.sav")
    assert len(table) == 80
    for number, study in enumerate(linked, 1):
        for topic in study.topic_ids:
            marks = table[f"q{number}_mentions_{topic}"]
            assert list(marks.isna()) == list(~study.answers)
            assert list(marks == 1) == list(study.mentioned[topic])
    labels = about.column_names_to_labels
    assert (labels["v1st_choice"], labels["vWITH"], labels["input_other"]) == ("1st choice?", "WITH", "other")
    assert labels["q2_mentions_0"] == f"Q2 Raises: {linked[1].topic_names[0]} (#0) – worst"
    assert about.variable_value_labels["q2_mentions_0"] == {0: "No", 1: "Yes"}
    assert about.variable_value_labels["region"] == {1: "North", 2: "South"}
    assert table["id"][7] == "ID-0007"


def test_chosen_columns_and_a_filter_hold(linked):
    options = ReportOptions(columns=["id"], filters={"region": ["North"]})
    table = pd.read_csv(io.BytesIO(render_coded_data(linked, "csv", options).data))
    assert list(table.columns[:5]) == ["document", "id", "text", "worst", "q1_status"]
    assert len(table) == (linked[0].corpus.table["region"] == "North").sum()


def test_studies_of_different_rows_are_refused(linked, toned):
    with pytest.raises(InputError, match="do not come from the same rows"):
        render_coded_data([linked[0], toned], "csv")
