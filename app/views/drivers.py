"""Which topics go with each label, or with a higher or lower score?"""

from typing import Any

import pandas as pd
import streamlit as st
from markupsafe import Markup

from app import address, state
from app.parts.figures import download_table, show_chart
from app.parts.filters import clearest_first, finding_options, fine_print, mean_score, show_filters, verdict
from app.parts.names import label_name, topic_link, topic_links
from app.parts.text import answer, draw, empty, heading, joined, link, section, small, stats, table
from ntma.report import charts, wording
from ntma.report.charts.findings import driver_format
from ntma.study import MENTION_THRESHOLD, Study

QUOTED_TOPICS = 8


def show(study: Study) -> None:
    heading("Drivers")
    if study.task is None:
        why = "Drivers are the topics that go with an outcome, such as a rating. This study has none."
        empty(
            "No outcome to explain", why, link("Compare groups instead", "groups"), link("Start a study", "")
        )
        return
    summary = st.container()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        label = address.select("Label", "label", study.classes, width=320) if study.classes else None
        options = finding_options(study, study.label_column)
    show_filters(options["filters"])
    findings = state.remember(study, study.drivers, **options)
    rows = findings.table if label is None else findings.table[findings.table["label"] == label]
    with summary:
        draw(
            answer(_in_words(study, rows, label)),
            small(f"{findings.description}. These are associations: they do not show cause."),
        )

    subset = {"filters": options["filters"], "weighted": options["weighted"]}
    if picked := show_chart(charts.drivers(study, findings, label), "drivers", pick=True):
        address.go("topics", topic=picked[0])
    _totals(study, subset)
    _details(study, rows, state.remember(study, study.mentions, **subset).table)
    draw(fine_print(findings))
    download_table("Download the table", lambda: findings.table, "drivers")


def _in_words(study: Study, rows: pd.DataFrame, label: str | None) -> Markup:
    clear = rows[rows["significant"]]
    if clear.empty:
        return Markup("No topic stands out from chance here. Small differences may need more rows to show.")
    more = joined(topic_links(clear[clear["estimate"] > 0].head(2)), " and ")
    less = joined(topic_links(clear[clear["estimate"] < 0].nsmallest(2, "estimate")), " and ")
    if label is None:
        parts = [
            more and "Higher scores go with " + more + ".",
            less and "Lower scores go with " + less + ".",
        ]
        return joined(parts, " ")
    parts = [more and "more about " + more, less and "less about " + less]
    return Markup("Texts labelled {} say {}.").format(label_name(study, label), joined(parts, ", and "))


def _totals(study: Study, subset: dict[str, Any]) -> None:
    totals = state.remember(study, study.score_totals, **subset)
    if totals is None:
        return
    banded = study.is_net_promoter and st.toggle("Show Net Promoter bands", True)
    if not totals.at["No comment", "n"]:
        totals = totals.head(1)
    cards = []
    for who, row in totals.iterrows():
        detail = wording.counted(int(row["n"]), "row") + (
            f" · NPS {wording.decimal(row['nps'], 0)}" if banded else ""
        )
        cards.append((f"Mean score: {str(who).lower()}", wording.number(row["mean_score"]), detail))
    stats(cards)
    if banded:
        show_chart(charts.net_promoter(totals), "bands")


def _details(study: Study, rows: pd.DataFrame, mentions: pd.DataFrame) -> None:
    rows = clearest_first(rows)
    mentions = mentions.loc[rows["topic"]]

    effect = driver_format(study)
    columns: dict[str, Any] = {
        "Topic": [
            topic_link(row.topic, row.name) + (_quote(study, row.topic) if place < QUOTED_TOPICS else "")
            for place, row in enumerate(rows.itertuples())
        ],
        "Score change" if study.task == "regression" else "Points of share": map(effect, rows["estimate"]),
        "95% interval": [f"{effect(row.low)} to {effect(row.high)}" for row in rows.itertuples()],
        "Clear?": [verdict(row.significant, row.small_base) for row in rows.itertuples()],
        "Share of text": map(wording.percent, mentions["share"]),
        "Mentions": [
            link(f"{row.mentions:,} of {row.out_of:,}", "documents", topic=row.Index)
            for row in mentions.itertuples()
        ],
    }
    if "mean_score" in mentions:
        columns["Their mean score"] = map(mean_score, mentions["mean_score"], mentions["n_scored"])
    if "nps" in mentions:
        columns["Their NPS"] = [wording.decimal(nps, 0) for nps in mentions["nps"]]
    rule = f"A document mentions a topic when at least {MENTION_THRESHOLD:.0%} of it is about that topic."
    draw(section("Topic by topic", rule), table(columns, numbers=list(columns)[1:]))


def _quote(study: Study, topic: int) -> Markup:
    found = state.remember(study, study.quotes, topic, n=1, length=140)["quote"]
    return joined(small(Markup("<bdi>“{}”</bdi>").format(quote)) for quote in found)
