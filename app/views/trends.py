"""What is new?"""

import streamlit as st

from app import address, state
from app.parts.figures import download_table, show_chart
from app.parts.filters import finding_options, show_filters
from app.parts.findings import fine_print, show_headlines, table_of_tests
from app.parts.names import topic_links, topic_namer
from app.parts.text import draw, empty, heading, link, section, tabs
from ntma.report import sentences
from ntma.report.charts import findings as charts
from ntma.study import Findings, Study
from ntma.study.periods import period_sizes

TABS = {"waves": "Wave to wave", "dates": "By date"}
MOVERS_SHOWN = 15
MOST_PERIODS_OFFERED = 100


def show(study: Study) -> None:
    heading("Over time")
    columns = study.columns
    dates = list(columns[columns["kind"] == "date"].sort_values("role", ascending=False).index)
    if study.wave_column and (not dates or tabs(TABS) == "waves"):
        _waves(study)
    elif dates:
        _by_date(study, dates)
    else:
        why = (
            "To follow topics over time, the file needs a column of dates or years, or the study a next wave."
        )
        empty("No dates in this study", why, link("Compare groups instead", "groups"))


def _waves(study: Study) -> None:
    summary = st.container()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        wave = _chosen_wave(study)
        options = finding_options(study, study.wave_column)
    show_filters(options.get("filters"), options.get("controls", ()))
    if wave:
        options["wave"] = wave
    found = state.remember(study, study.compare_waves, **options)
    with summary:
        show_headlines(found)
    if picked := show_chart(charts.waves(study, found), "waves", pick=True):
        address.go("topics", topic=picked[0])
    rows = sentences.surest_differences(found)
    draw(
        section("Topic by topic"),
        table_of_tests(rows, sentences.wave_columns(found, rows)),
        fine_print(found),
    )
    download_table("Download the table", lambda: found.table, "waves")


def _chosen_wave(study: Study) -> str | None:
    """None for the latest."""
    earlier = study.group_names(str(study.wave_column))[-2:0:-1]
    if earlier.empty:
        return None
    hint = "It is compared with the wave before it."
    return address.select(
        "Wave", "wave", [None, *earlier], lambda name: name or "Latest", width=200, help=hint
    )


def _by_date(study: Study, dates: list[str]) -> None:
    columns = study.columns
    summary = st.container()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        column = address.select("Date", "date", dates, width=180) if len(dates) > 1 else dates[0]
        period = address.select(
            "Period",
            "period",
            [None, *state.remember(study, _readable_periods, study, column)],
            lambda name: name.capitalize() if name else "Automatic",
            width=150,
        )
        segments = [None, *columns.index[(columns["kind"] == "category") & (columns["role"] != "unit")]]
        by = address.select("Split by", "by", segments, lambda name: name or "Nothing", width=200)
        options = finding_options(study, column, by)
    show_filters(options.get("filters"), options.get("controls", ()))
    chosen = {"column": None if column == study.corpus.roles.date else column, "period": period, "by": by}
    found = state.remember(
        study, study.trend, **{name: each for name, each in chosen.items() if each}, **options
    )
    with summary:
        show_headlines(found)

    if topics := _chosen_topics(study, found):
        show_chart(charts.trends(study, found, topics), "trends")
    if found.outcome is not None:
        show_chart(charts.outcome_over_time(study, found), "outcome-trend")
    _movers(found)
    draw(fine_print(found))
    with st.container(horizontal=True):
        download_table("Download by period", lambda: found.table, "trend-periods")
        download_table("Download the tests", lambda: found.tests, "trend-tests")
        download_table("Download spikes and turns", lambda: found.changes, "trend-changes")


def _readable_periods(study: Study, column: str) -> list[str]:
    sizes = period_sizes(study.values(column))
    return [period for period in sizes if 2 <= len(sizes[period]) <= MOST_PERIODS_OFFERED]


def _chosen_topics(study: Study, found: Findings) -> list[int]:
    """Those of the headlines come first."""
    named = list(dict.fromkeys(topic for each in sentences.headlines(found)[:3] for topic in each.topics))
    topics = list(dict.fromkeys([*named, *sentences.largest_topics(found)]))
    if found.by:
        return [address.select("Topic", "topic", topics, topic_namer(study), width=360)]
    first = [address.chosen("topic", topics)] if "topic" in st.query_params else named or topics[:3]
    return st.multiselect("Topics", topics, first, format_func=topic_namer(study), max_selections=6)


def _movers(found: Findings) -> None:
    rows = sentences.clearest_first(found.tests).head(MOVERS_SHOWN)
    names = {"Topic": topic_links(rows)} | ({"Group": list(rows["group"])} if found.by else {})
    draw(
        section("Trends over the whole span", "The rates seen at each end, and the test of a straight line."),
        table_of_tests(rows, sentences.trend_columns(found, rows), names),
    )
