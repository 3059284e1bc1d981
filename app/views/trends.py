"""What is changing?"""

import pandas as pd
import streamlit as st
from markupsafe import Markup

from app import address, state
from app.parts.figures import download_table, show_chart
from app.parts.filters import clearest_first, finding_options, fine_print, show_filters, verdict
from app.parts.names import topic_links, topic_namer
from app.parts.text import answer, draw, empty, heading, joined, link, section, table
from ntma.report import charts, wording
from ntma.study import Study

PERIODS = ["auto", "day", "week", "month", "quarter", "year", "5 years", "decade"]
MOVERS_SHOWN = 15


def show(study: Study) -> None:
    heading("Over time")
    columns = study.columns
    dates = list(columns[columns["kind"] == "date"].sort_values("role", ascending=False).index)
    if not dates:
        why = "To follow topics over time, the file needs a column of dates or years."
        empty("No dates in this study", why, link("Compare groups instead", "groups"))
        return
    summary = st.container()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        column = address.select("Date", "date", dates, width=180) if len(dates) > 1 else dates[0]
        period = address.select(
            "Period",
            "period",
            PERIODS,
            lambda name: "Automatic" if name == "auto" else name.capitalize(),
            width=150,
        )
        segments = [None, *columns.index[columns["kind"] == "category"]]
        by = address.select("Split by", "by", segments, lambda name: name or "Nothing", width=200)
        options = finding_options(study, column, by)
    show_filters(options["filters"])
    findings = state.remember(study, study.trend, column, period=period, by=by, **options)
    assert findings.tests is not None
    movers = clearest_first(findings.tests)
    with summary:
        draw(answer(_in_words(movers, by)))

    if topics := _chosen_topics(study, list(movers["topic"].unique()), several=by is None):
        show_chart(charts.trends(study, findings, topics), "trends")
    _movers(movers.head(MOVERS_SHOWN), by)
    draw(fine_print(findings))
    with st.container(horizontal=True):
        download_table("Download shares by period", lambda: findings.table, "trend-shares")
        download_table("Download the tests", lambda: findings.tests, "trend-tests")


def _chosen_topics(study: Study, topics: list[int], *, several: bool) -> list[int]:
    if not several:
        return [address.select("Topic", "topic", topics, topic_namer(study))]
    first = [address.chosen("topic", topics)] if "topic" in st.query_params else topics[:3]
    return st.multiselect("Topics", topics, first, format_func=topic_namer(study), max_selections=6)


def _in_words(movers: pd.DataFrame, by: str | None) -> Markup:
    clear = movers[movers["significant"]]
    if clear.empty:
        return Markup("No topic rises or falls steadily by more than chance allows.")
    sentences = [
        Markup("{} {} most{}, by {} points of share.").format(
            topic_links(rows)[0],
            verb,
            f" (in {rows['group'].iloc[0]})" if by else "",
            wording.points(abs(rows["estimate"].iloc[0])).lstrip("+"),
        )
        for verb, rows in (("rose", clear[clear["estimate"] > 0]), ("fell", clear[clear["estimate"] < 0]))
        if len(rows)
    ]
    return joined(sentences, " ")


def _movers(rows: pd.DataFrame, by: str | None) -> None:
    figures = {
        "Change, in points of share": map(wording.points, rows["estimate"]),
        "95% interval": [
            f"{wording.points(row.low)} to {wording.points(row.high)}" for row in rows.itertuples()
        ],
        "Adjusted p": map(wording.p_value, rows["p_adjusted"]),
        "Clear?": map(verdict, rows["significant"], rows["small_base"]),
    }
    names = {"Topic": topic_links(rows)} | ({"Group": list(rows["group"])} if by else {})
    draw(
        section("What moved most", "From the first date with texts to the last, along a straight line."),
        table({**names, **figures}, numbers=figures),
    )
