"""Charts, and the buttons that download them with their data. Files are made only when asked for."""

from collections.abc import Callable
from typing import Any

import pandas as pd
import streamlit as st
from markupsafe import Markup

from app import state
from app.parts.text import draw, section, small
from ntma.report import charts
from ntma.report.charts import Chart
from ntma.report.tables import csv_bytes


def show_chart(chart: Chart, key: str, *, title: object = None, pick: bool = False) -> list[Any]:
    """With `pick`, points can be clicked, and the ids of the clicked ones come back."""
    with st.container(gap="xxsmall"):
        chart_header(chart, key, title)
        figure = chart.figure(state.dark())
        if pick:
            figure.update_layout(dragmode="zoom")  # with a lasso, Streamlit ignores clicks
        event = st.plotly_chart(
            figure,
            theme=None,
            config=charts.PLOTLY_CONFIG,
            key=f"chart-{key}",
            on_select="rerun" if pick else "ignore",
            selection_mode="points",
            alt=chart.title,
        )
        if chart.caption:
            draw(small(chart.caption))
    return charts.picked(event["selection"]["points"]) if pick else []  # type: ignore[index]


def show_block(key: str, title: str, *body: Markup, chart: Chart | None = None) -> None:
    """A titled piece of HTML. `chart` is the same thing as a figure, to download."""
    with st.container(gap="xxsmall"):
        chart_header(chart, key, title)
        draw(*body)


def chart_header(chart: Chart | None, key: str, title: object = None) -> None:
    """With no chart it is a bare title, level with a chart's title beside it."""
    with st.container(horizontal=True, vertical_alignment="center", wrap=False, key=f"header-{key}"):
        draw(section(title or (chart and chart.title)))
        if chart:
            chart_downloads(chart, key)


def chart_downloads(chart: Chart, key: str) -> None:
    with st.popover("Save", icon=":material/download:", type="tertiary", size="small", key=f"save-{key}"):
        for label, make, suffix in (
            ("Picture (PNG)", chart.png, "png"),
            ("Vector (SVG)", chart.svg, "svg"),
            ("Data (CSV)", chart.csv, "csv"),
        ):
            download(label, make, f"{chart.file_stem}.{suffix}", key=f"{key}-{suffix}", type="tertiary")


def download(label: str, make: Callable[[], bytes | str], file_name: str, **button: Any) -> None:
    st.download_button(label, make, file_name, on_click="ignore", **button)


def download_table(label: str, make: Callable[[], pd.DataFrame], stem: str, **button: Any) -> None:
    download(
        label,
        lambda: csv_bytes(make()),
        f"{stem}.csv",
        icon=":material/download:",
        key=f"csv-{stem}",
        **button,
    )
