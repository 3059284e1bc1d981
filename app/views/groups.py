"""Who says what?"""

import pandas as pd
import streamlit as st
from markupsafe import Markup

from app import address, state
from app.parts.figures import download_table, show_chart
from app.parts.filters import finding_options, fine_print, show_filters, verdict
from app.parts.names import topic_link, topic_namer
from app.parts.text import answer, draw, empty, heading, link, links, table, tabs
from ntma.report import charts, wording
from ntma.study import Findings, Study

TABS = {"all": "All topics", "topic": "One topic"}
ROLE_ORDER = {"segment": 0, "label": 1, "": 2, "date": 3, "unit": 4, "weight": 5}


def show(study: Study) -> None:
    heading("Groups")
    if study.columns.empty:
        why = "To compare groups, the file needs a column such as region, age band or wave beside the text."
        empty("No column to group by", why, link("Browse the topics", "topics"))
        return
    summary = st.container()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        columns = study.columns["role"].map(ROLE_ORDER).sort_values(kind="stable").index
        by = address.select("Group by", "by", list(columns), width=240)
        reference = address.select(
            "Compare each with",
            "reference",
            [None, *study.levels(by).cat.categories],
            lambda level: "All the others" if level is None else level,
            width=240,
        )
        options = finding_options(study, by)
    show_filters(options["filters"])
    findings = state.remember(study, study.compare, by, reference=reference, **options)
    ranked = findings.table.sort_values(["significant", "difference"], ascending=False)
    with summary:
        draw(answer(_in_words(ranked, reference)))

    if tabs(TABS, by=by, reference=reference, topic=address.number("topic")) == "topic":
        _one_topic(study, findings, list(ranked["topic"].unique()))
    elif picked := show_chart(charts.group_overview(study, findings), "group-overview", pick=True):
        address.go("groups", by=by, reference=reference, tab="topic", topic=picked[0])
    draw(fine_print(findings))
    download_table("Download the table", lambda: findings.table, "groups")


def _in_words(ranked: pd.DataFrame, reference: str | None) -> Markup:
    clear = ranked[ranked["significant"]]
    if clear.empty:
        return Markup(
            "No group differs from chance in any topic. Small differences may need more rows to show."
        )
    top = clear.loc[clear["difference"].abs().idxmax()]
    return Markup(
        "{}. The largest: <b><bdi>{}</bdi></b> says {} about {} than {} ({} points of share)."
    ).format(
        wording.counted(len(clear), "clear difference"),
        top["group"],
        "more" if top["difference"] > 0 else "less",
        topic_link(top["topic"], top["name"]),
        reference or "the others",
        wording.points(top["difference"]),
    )


def _one_topic(study: Study, findings: Findings, topics: list[int]) -> None:
    chart, figures = st.columns(2, gap="large")
    with figures:
        topic = address.select("Topic", "topic", topics, topic_namer(study))
        rows = findings.table[findings.table["topic"] == topic]
        columns = {
            "Group": rows["group"],
            "Rows": [f"{n:,}" for n in rows["n"]],
            "Share": map(wording.percent, rows["estimate"]),
            "Difference": map(wording.points, rows["difference"]),
            "Adjusted p": map(wording.p_value, rows["p_adjusted"]),
            "Clear?": map(verdict, rows["significant"], rows["small_base"]),
        }
        draw(table(columns, numbers=list(columns)[1:]))
        draw(
            links(
                link("About this topic →", "topics", topic=topic),
                link("Its documents →", "documents", topic=topic),
            )
        )
    with chart:
        show_chart(charts.groups(study, findings, topic), "groups")
