"""A chart to draw around. The selection is kept under a key in the address, so Back and a reload keep it."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any
from uuid import uuid4

import numpy as np
import streamlit as st
from plotly.graph_objects import Figure

from app import address, state
from ntma.report import charts
from ntma.report.charts import Chart
from ntma.study import Study

Outline = dict[str, Any]  # one of Plotly's `layout.selections`


@dataclass(frozen=True)
class Lasso:
    rows: np.ndarray
    outlines: Sequence[Outline] = ()
    outcome_seen: bool = False  # whether the chart ever showed these rows' outcomes while they were selected


@dataclass
class _Drawing:
    """A changed figure is drawn afresh, which is slow. So one that is on screen is left as it is."""

    chart: Chart
    dark: bool
    selection: str | None  # the key of what is drawn around now
    figure: Figure
    key: str = field(default_factory=lambda: f"map-{uuid4().hex}")


def selected(study: Study) -> Lasso | None:
    return state.selections(study).get(st.query_params.get("selection", ""))


def keep_selection(study: Study, lasso: Lasso) -> str:
    """Returns the key for the address."""
    key = hashlib.sha256(lasso.rows.tobytes()).hexdigest()[:10]
    selections = state.selections(study)
    seen_before = key in selections and selections[key].outcome_seen
    state.keep_recent(selections, key, replace(lasso, outcome_seen=lasso.outcome_seen or seen_before))
    return key


def lasso_chart(study: Study, chart: Chart, *, height: int, outcome_seen: bool) -> None:
    selection = st.query_params.get("selection")
    dark = state.dark()
    drawing: _Drawing | None = st.session_state.get("lasso")
    if (
        drawing is None
        or drawing.key not in st.session_state  # another page has been shown since
        or drawing.chart is not chart
        or (drawing.dark, drawing.selection) != (dark, selection)
    ):
        lasso = selected(study)
        outlines = lasso.outlines if lasso else []
        figure = chart.figure(dark).update_layout(height=height, selections=outlines)
        drawing = st.session_state["lasso"] = _Drawing(chart, dark, selection, figure)
    st.plotly_chart(
        drawing.figure,
        theme=None,
        config=charts.PLOTLY_CONFIG,
        key=drawing.key,
        on_select=state.lent("lasso", partial(_keep, study, drawing, outcome_seen)),
        alt=chart.title,
    )


def _keep(study: Study, drawing: _Drawing, outcome_seen: bool) -> None:
    event = st.session_state[drawing.key]["selection"]
    rows = np.unique(charts.picked(event["points"]))
    drawing.selection = None
    if len(rows):
        drawing.selection = keep_selection(study, Lasso(rows, _outlines(event), outcome_seen))
    if drawing.selection != st.query_params.get("selection"):
        address.change(selection=drawing.selection)


def _outlines(event: dict[str, Any]) -> list[Outline]:
    outlines = []
    for loop in event["lasso"]:
        path = "L".join(f"{x},{y}" for x, y in zip(loop["x"], loop["y"], strict=True))
        outlines.append({"type": "path", "path": f"M{path}Z"})
    for box in event["box"]:
        left, right = box["x"]
        bottom, top = box["y"]
        outlines.append({"type": "rect", "x0": left, "x1": right, "y0": bottom, "y1": top})
    return outlines
