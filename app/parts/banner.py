"""The banner table on Groups: headings and codes down the side, and the chosen groups across."""

import json
from functools import partial
from itertools import groupby
from typing import Any

import pandas as pd
import streamlit as st
from markupsafe import Markup

from app import address, state
from app.parts.figures import download, download_table
from app.parts.filters import banner_options, show_filters
from app.parts.names import topic_link
from app.parts.text import answer, draw, joined, small
from ntma.report.banners import banner_workbook
from ntma.report.wording import MISSING
from ntma.study import Study
from ntma.study.banners import Banner

COLUMNS_AT_FIRST = 3
MOST_GROUPS_AT_FIRST = 12  # in one column
HOW_TO_READ = (
    "Read down a column. A letter marks a share that is clearly above that of the group with that letter."
)


def show_banner(study: Study, columns: list[str]) -> None:
    draw(answer(HOW_TO_READ))
    with st.container(horizontal=True, vertical_alignment="bottom"):
        across = _columns_across(study, columns)
        options = banner_options(study)
    show_filters(options.get("filters"))
    banner = state.remember(study, study.crosstab, across, **options)
    draw(_table(banner), small(f"{banner.description}. {banner.basis} {banner.note}"))
    with st.container(horizontal=True):
        workbook = partial(banner_workbook, study, across, **options)
        download("Download for printing", workbook, "banner.xlsx", icon=":material/download:", key="banner")
        download_table("Download the table", lambda: banner.table, "banner")


def _columns_across(study: Study, columns: list[str]) -> list[str]:
    """Kept in the address. At first they are the segments of few groups, and the waves."""
    try:
        wanted = json.loads(st.query_params.get("across", "null"))
    except (ValueError, RecursionError):
        wanted = None
    if not isinstance(wanted, list):
        segments = [name for name in study.corpus.roles.segments if name != study.wave_column]
        segments = [name for name in segments if name in columns and _has_few_groups(study, name)]
        wanted = [*(segments[:COLUMNS_AT_FIRST] or columns[:1]), study.wave_column]
    st.session_state["across"] = list(dict.fromkeys(name for name in wanted if name in columns))

    def keep() -> None:
        address.change(across=json.dumps(st.session_state["across"], ensure_ascii=False))

    return st.multiselect("Across", columns, key="across", on_change=keep, width=420)


def _has_few_groups(study: Study, column: str) -> bool:
    return len(study.group_names(column)) <= MOST_GROUPS_AT_FIRST


def _table(banner: Banner) -> Markup:
    across = banner.across
    starts = ["" if repeated else "first" for repeated in across["column"].duplicated()]

    def line(kind: str, name: object, cells: list[object], tag: str = "td") -> Markup:
        cell = Markup('<{0} class="{1}">{2}</{0}>')
        row = joined(cell.format(tag, start, content) for start, content in zip(starts, cells, strict=True))
        return Markup('<tr class="{}"><th scope="row">{}</th>{}</tr>').format(kind, name, row)

    span = Markup('<th class="first" colspan="{}"><bdi>{}</bdi></th>')
    columns = joined(span.format(len(list(own)), name) for name, own in groupby(across["column"].iloc[1:]))
    head = Markup('<tr><th scope="row"></th><th class="first"></th>{}</tr>').format(columns)
    head += line("", "", [_group(group) for group in across.itertuples()], "th")

    lines = [line("base", "Answers", [f"{base:,}" for base in across["base"]])]
    if banner.weighted:
        lines.append(line("base", "Answers, weighted", [f"{base:,.0f}" for base in across["weighted_base"]]))
    grids = zip(banner.down.itertuples(), *map(banner.grid, ("rate", "count", "letters")), strict=True)
    for row, *figures in grids:
        lines.append(line(_kind(row), _name(row), list(map(_cell, *figures))))
    table = Markup('<table class="n-banner"><thead>{}</thead><tbody>{}</tbody></table>')
    frame = Markup('<div class="n-scroll" tabindex="0" role="region" aria-label="Banner table">{}</div>')
    return frame.format(table.format(head, joined(lines)))


def _group(group: Any) -> Markup:
    letter = "†" if group.small_base else group.letter
    return Markup('<bdi>{}</bdi><br><span class="n-small">{}&nbsp;</span>').format(group.group, letter)


def _kind(row: Any) -> str:
    return "under" if row.kind == "topic" and pd.notna(row.heading) else row.kind


def _name(row: Any) -> Markup:
    return (
        topic_link(row.topic, row.name) if row.kind == "topic" else Markup("<bdi>{}</bdi>").format(row.name)
    )


def _cell(rate: float, count: int, letters: str) -> Markup:
    if pd.isna(rate):
        return Markup(MISSING)
    share = "<1%" if 0 < rate < 0.005 else f"{rate:.0%}"
    return Markup('<span title="{:,} counted">{}</span><b>{}</b>').format(count, share, letters)
