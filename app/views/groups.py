"""Who says what?"""

from functools import partial
from typing import Any

import streamlit as st

from app import address, state
from app.parts import clicks
from app.parts.banner import show_banner
from app.parts.figures import download_table, show_chart
from app.parts.filters import finding_options, show_filters
from app.parts.findings import fine_print, show_headlines, table_of_tests
from app.parts.names import topic_links, topic_namer
from app.parts.text import draw, empty, heading, link, links, section, small, tabs
from ntma import InputError
from ntma.report import sentences
from ntma.report.charts import findings as charts
from ntma.study import Findings, Study
from ntma.study.orders import MOST_STEPS

TABS = {"all": "All topics", "topic": "One topic", "banner": "Banner table"}
ROLE_ORDER = {"segment": 0, "label": 1, "": 2, "date": 3}  # a unit or a weight makes no groups to compare
DIFFERENCES_LISTED = 10


def show(study: Study) -> None:
    heading("Groups")
    columns = _columns(study)
    if not columns:
        why = "To compare groups, the file needs a column such as region, age band or wave beside the text."
        empty("No column to group by", why, link("Browse the topics", "topics"))
        return
    kept: dict[str, Any] = {
        name: st.query_params.get(name) for name in ("by", "reference", "measure", "across", "topic")
    }
    tab = tabs(TABS, **kept)
    if tab == "banner":
        show_banner(study, columns)
        return
    summary = st.container()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        by = address.select("Group by", "by", columns, width=200)
        reference = address.select(
            "Compare each with",
            "reference",
            [None, *study.group_names(by)],
            lambda level: "All the others" if level is None else level,
            width=180,
        )
        options = finding_options(study, by)
        _order_menu(study, by)
    show_filters(options.get("filters"), options.get("controls", ()))
    if reference:
        options["reference"] = reference
    found = state.remember(study, study.compare, by, **options)
    with summary:
        show_headlines(found)

    if tab == "topic":
        _one_topic(study, found)
    else:
        with st.container(key="wide-only"):  # too wide for a phone, where the list below stands in
            if picked := show_chart(charts.group_overview(study, found), "group-overview", pick=True):
                kept["topic"] = picked[0]
                address.go("groups", tab="topic", **kept)
        _differences(found)
    draw(fine_print(found))
    download_table("Download the table", lambda: found.table, "groups")


def _columns(study: Study) -> list[str]:
    """The first is shown at first, so the groups to compare lead, in the order of the set-up."""
    by_role = study.columns["role"].map(ROLE_ORDER).dropna().sort_values(kind="stable").index
    segments = [name for name in study.corpus.roles.segments if name in by_role]
    return list(dict.fromkeys([*segments, *by_role]))


def _order_menu(study: Study, column: str) -> None:
    groups = list(study.group_names(column))
    if study.columns.at[column, "kind"] != "category" or len(groups) > MOST_STEPS:
        return
    key = f"order/{column}/{clicks.turn()}"

    def save() -> str:
        if not st.session_state[key]:
            raise InputError("Pick the groups in the order that you want, and then save it.")
        study.set_order(column, st.session_state[key])
        return "The groups are now in this order on every page and in reports."

    with st.popover("Order", icon=":material/sort:"), st.container(width=320):
        draw(small(f"Now: {', '.join(groups)}."))
        st.multiselect("Pick the groups in order", groups, key=key, help="Any that you leave out come last.")
        with st.container(horizontal=True):
            clicks.button("Save the order", save, key="order", type="primary")
            if column in study.orders:
                clicks.button("Use the default", partial(study.set_order, column, None), key="default-order")


def _differences(found: Findings) -> None:
    rows = sentences.surest_differences(found).head(DIFFERENCES_LISTED)
    if len(rows):
        names = {"Topic": topic_links(rows), "Group": list(rows["group"])}
        draw(
            section("The largest differences"),
            table_of_tests(rows, sentences.group_columns(found, rows), names),
        )


def _one_topic(study: Study, found: Findings) -> None:
    topics = list(dict.fromkeys([*sentences.surest_differences(found)["topic"], *found.table["topic"]]))
    topic = address.select("Topic", "topic", topics, topic_namer(study), width=360)
    show_chart(charts.groups(study, found, topic), "groups")
    rows = found.table[found.table["topic"] == topic]
    if len(rows) > DIFFERENCES_LISTED and not found.ordered:
        rows = sentences.clearest_first(rows, "n")
    draw(
        table_of_tests(rows, sentences.group_columns(found, rows), {"Group": list(rows["group"])}),
        links(
            link("About this topic →", "topics", topic=topic),
            link("Its documents →", "documents", topic=topic),
        ),
    )
