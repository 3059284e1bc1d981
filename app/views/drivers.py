"""What should be fixed, or what goes with each label?"""

from typing import Any

import pandas as pd
import streamlit as st
from markupsafe import Markup

from app import address, state
from app.parts.figures import download_table, show_chart
from app.parts.filters import finding_options, show_filters
from app.parts.findings import fine_print, show_headlines, table_of_tests
from app.parts.names import topic_link
from app.parts.text import draw, empty, heading, joined, link, section, small, stats, tabs
from ntma import InputError
from ntma.report import sentences, wording
from ntma.report.charts import findings as charts
from ntma.study import Findings, Study

QUOTED_TOPICS = 6
LISTED_TOPICS = 40
TABS = {"complaint": "Complaints", "praise": "Praise", "all": "All mentions"}


def show(study: Study) -> None:
    heading("Drivers")
    if study.label_column is None:
        why = "Drivers are the topics that go with an outcome, such as a rating. This study has none."
        empty(
            "No outcome to explain", why, link("Compare groups instead", "groups"), link("Start a study", "")
        )
        return
    summary = st.container()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        picker = st.container(width=320) if study.classes else None
        options = finding_options(study, study.label_column, toned=False)
    show_filters(options.get("filters"), options.get("controls", ()))
    found = state.remember(study, study.drivers, **options)
    label = None
    if picker:
        with picker:
            label = address.select("Label", "label", _labels(found))
    tab = "all" if found.by_tone is None else tabs(TABS, label=label, measure=options.get("measure"))
    tone = None if tab == "all" else tab
    with summary:
        show_headlines(found, label, "praise" if tone == "praise" else None)
        draw(small(_how_to_read(found)))

    picked = show_chart(charts.drivers(study, found, label, tone=tone), "drivers", pick=True)
    _details(study, found, charts.driver_rows(found, label, tone), tone)
    if found.measure == "mentions":
        with st.container(key="wide-only"):  # on a phone its names would collide, and the table stands in
            picked += show_chart(charts.frequency_and_gap(study, found, label), "frequency-gap", pick=True)
    if picked:
        address.go("topics", topic=picked[0])
    _totals(study, {name: options[name] for name in ("filters", "weighted") if name in options})
    draw(fine_print(found))
    download_table("Download the table", lambda: pd.concat([found.table, found.by_tone]), "drivers")


def _labels(found: Findings) -> list[str]:
    """The one that complaints go with, and then the largest first."""
    labels = found.table.sort_values("n", ascending=False, kind="stable")["label"].unique()
    return list(dict.fromkeys(filter(None, [sentences.label_of_complaints(found), *labels])))


def _how_to_read(found: Findings) -> str:
    words = ["These are associations: they do not show cause."]
    if found.by_tone is not None:
        words.append("Part of a gap can still be a writer's general mood, so compare topics with each other.")
    if found.measure == "mentions":
        words.insert(0, "Each gap is from those who do not raise the topic.")
    return " ".join(words)


def _details(study: Study, found: Findings, rows: pd.DataFrame, tone: str | None) -> None:
    rows = sentences.clearest_first(rows).head(LISTED_TOPICS)
    topics = [
        topic_link(row.topic, row.name)
        + (_quote(study, found, row.topic, tone) if place < QUOTED_TOPICS else "")
        for place, row in enumerate(rows.itertuples())
    ]
    figures: dict[str, Any] = sentences.driver_columns(found, rows)
    if "Answers" in figures:
        counts = zip(figures["Answers"], rows["topic"], strict=True)
        figures["Answers"] = [link(count, "documents", topic=topic, tone=tone) for count, topic in counts]
    cut = f"The first {LISTED_TOPICS}; the download has all." if len(rows) == LISTED_TOPICS else ""
    draw(section("Topic by topic", cut), table_of_tests(rows, figures, {"Topic": topics}))


def _quote(study: Study, found: Findings, topic: int, tone: str | None) -> Markup:
    quotes = state.remember(study, study.quotes, topic, n=1, length=140, tone=tone, filters=found.filters)
    return joined(small(Markup("<bdi>“{}”</bdi>").format(quote)) for quote in quotes["quote"])


def _totals(study: Study, subset: dict[str, Any]) -> None:
    totals = state.remember(study, study.score_totals, **subset)
    if totals is None:
        return
    draw(section("The score overall"))
    try:
        banded = state.remember(study, study.score_totals, net_promoter=True, **subset)
    except InputError:  # not a scale that the bands fit
        banded = None
    offered = banded is not None and banded.at["Everyone", "promoters"] > 0
    show_bands = offered and st.toggle("Show Net Promoter bands", "nps" in totals, **state.kept("bands"))
    totals = banded if banded is not None and show_bands else totals
    totals = totals if totals.at["No comment", "n"] else totals.head(1)
    cards = []
    for who, row in totals.iterrows():
        nps = f" · NPS {wording.decimal(row['nps'], 0)}" if show_bands else ""
        detail = wording.counted(int(row["n"]), "row") + nps
        cards.append((f"Mean score: {str(who).lower()}", wording.number(row["mean_score"]), detail))
    stats(cards)
    if show_bands:
        show_chart(charts.net_promoter(totals, subset.get("filters")), "bands")
