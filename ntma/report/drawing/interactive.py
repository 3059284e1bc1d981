"""Marks drawn by Plotly."""

import html
from collections.abc import Iterable
from typing import Any

import numpy as np

from ntma.report import colours
from ntma.report.drawing.lettering import FONT_FAMILY, FONT_SIZE, shorten, text_width
from ntma.report.drawing.marks import Axis, Band, Bars, Cells, Labels, Line, Mark, Plot, Points

Spec = dict[str, Any]

PLOTLY_CONFIG: Spec = {
    "displaylogo": False,
    "responsive": True,
    "typesetMath": False,
    "modeBarButtonsToRemove": ["autoScale2d", "zoomIn2d", "zoomOut2d", "sendChartToCloud"],
    "toImageButtonOptions": {"format": "svg"},
}
_WEBGL_FROM = 1000  # points in a chart; a page can hold only a few WebGL canvases
_LEGEND_ABOVE_UP_TO = 6
_STEADY = {"selected": {"marker": {"opacity": 1}}, "unselected": {"marker": {"opacity": 1}}}


def _literal(text: str) -> str:
    """Plotly reads tags, links included, in every string that it shows."""
    return html.escape(text, quote=False).replace("\n", "<br>")


def _literals(texts: Iterable[str]) -> np.ndarray:
    # Plotly validates a list item by item, and an array at once.
    return np.array([_literal(text) for text in texts], dtype=object)


def _trace(mark: Mark, **style: Any) -> Spec:
    trace = {
        "type": "scatter",
        "x": np.asarray(mark.x, dtype=float),
        "y": np.asarray(mark.y, dtype=float),
        "name": _literal(shorten(mark.name, 42)),
        "showlegend": bool(mark.name),
        "hoverinfo": "skip",
    }
    if mark.hover is not None:
        trace |= {"hovertext": _literals(mark.hover), "hoverinfo": "text"}
    if mark.ids is not None:
        trace["customdata"] = np.array(mark.ids, dtype=object).reshape(
            len(mark.ids), -1 if len(mark.ids) else 1
        )
    return trace | style


def _cells(cells: Cells, dark: bool) -> list[Spec]:
    x = np.asarray(cells.x, dtype=int)
    y = np.asarray(cells.y, dtype=int)
    shades = np.full((y.max(initial=0) + 1, x.max(initial=0) + 1), np.nan)
    shades[y, x] = cells.shades
    scale = [[(shade + 1) / 2, colours.of_shade(shade).on(dark)] for shade in (-1, -1e-6, 0, 1)]
    grid = {"type": "heatmap", "z": shades, "zmin": -1, "zmax": 1, "colorscale": scale, "xgap": 1, "ygap": 1}
    # A heat map's cells cannot be selected, so an unseen bar that fills each takes the click.
    targets = _trace(
        cells,
        type="bar",
        orientation="h",
        x=np.ones(len(x)),
        base=x - 0.5,
        width=1,
        text=_literals(cells.texts),
        textposition="inside",
        insidetextanchor="middle",
        textangle=0,
        textfont={"color": colours.INK.on(dark)},
        marker={"color": "rgba(0,0,0,0)", "line": {"width": 0}},
        selected={"textfont": {"color": colours.INK.on(dark)}},
        unselected={"textfont": {"color": colours.INK.on(dark)}},
    )
    return [grid | {"showscale": False, "hoverinfo": "skip"}, targets]


def _traces(mark: Mark, dark: bool, webgl: bool) -> list[Spec]:
    match mark:
        case Bars():
            marker: Spec = {"color": [colour.on(dark) for colour in mark.colours]}
            start = np.zeros(len(mark.x)) + mark.start
            bars = {"x": np.asarray(mark.x, dtype=float) - start, "base": start, "width": mark.thickness}
            return [_trace(mark, type="bar", orientation="h", marker=marker, **bars, **_STEADY)]
        case Points():
            colour = mark.colour.on(dark)
            marker = {"color": colour, "size": mark.size, "symbol": mark.symbol, "opacity": mark.opacity}
            if mark.hollow:
                marker |= {"color": colours.PAPER.on(dark), "line": {"color": colour, "width": 1.5}}
            return [_trace(mark, type="scattergl" if webgl else "scatter", mode="markers", marker=marker)]
        case Line():
            line = {
                "color": mark.colour.on(dark),
                "width": mark.width,
                "dash": "dash" if mark.dashed else None,
            }
            return [_trace(mark, mode="lines", line=line)]
        case Band():
            fill = colours.translucent(mark.colour.on(dark), 0.16)
            return [_trace(mark, mode="none", fill="toself", fillcolor=fill)]
        case Labels(boxed=False):
            return [
                _trace(
                    mark,
                    mode="text",
                    text=_literals(f"\u00a0\u00a0{text}\u00a0\u00a0" for text in mark.texts),
                    textposition="middle " + mark.side.replace("centre", "center"),
                    textfont={"color": mark.colour.on(dark)},
                    cliponaxis=False,
                )
            ]
        case Cells():
            return _cells(mark, dark)
    return []


def _annotations(plot: Plot, dark: bool) -> list[Spec]:
    style = {"showarrow": False, "bgcolor": colours.translucent(colours.PAPER.on(dark), 0.75)}
    return [
        {"x": x, "y": y, "text": _literal(text), **style}
        for mark in plot.marks
        if isinstance(mark, Labels) and mark.boxed
        for x, y, text in zip(mark.x, mark.y, mark.texts, strict=True)
    ]


def _axis(axis: Axis, span: tuple[float, float], dark: bool) -> Spec:
    spec = {
        "title": {"text": _literal(axis.title), "font": {"size": FONT_SIZE, "color": colours.MUTED.on(dark)}},
        "type": "linear",
        "range": span,
        "visible": axis.visible,
        "automargin": True,
        "zeroline": False,
        "gridcolor": colours.GRID.on(dark),
        "ticklabelstandoff": 6,
    }
    if axis.ticks is None:
        return spec | {"tickformat": ".2~%" if axis.percent else ",~g"}
    return spec | {
        "tickvals": list(axis.ticks),
        "ticktext": _literals(axis.ticks.values()),
        "showgrid": False,
    }


def _slanted_names_height(axis: Axis) -> float:
    widths = [text_width(name) for name in (axis.ticks or {}).values()]
    return 0.7 * max(widths) if widths and max(widths) * len(widths) > 600 else 0


def figure_spec(plot: Plot, dark: bool) -> Spec:
    webgl = sum(len(mark.x) for mark in plot.of_kind(Points)) >= _WEBGL_FROM
    named = sum(bool(mark.name) for mark in plot.marks)
    above = 0 < named <= _LEGEND_ABOVE_UP_TO
    legend = {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"} if above else {}
    slant = _slanted_names_height(plot.x)
    top = 48 if above else 28
    # A grid reads as a table, and the foot of a tall one is off the screen.
    side = "top" if any(isinstance(mark, Cells) for mark in plot.marks) else "bottom"
    angle = 45 if side == "top" else -45  # leftwards, as Plotly drops a name that crosses the right edge
    layout = {
        "template": {},
        "height": round(top + plot.height + slant + (57 if plot.x.visible else 12)),
        "margin": {"l": 8, "r": 16, "t": top, "b": 12},
        "paper_bgcolor": "rgba(0,0,0,0)",
        "plot_bgcolor": "rgba(0,0,0,0)",
        "font": {"family": FONT_FAMILY, "size": FONT_SIZE, "color": colours.INK.on(dark)},
        "xaxis": _axis(plot.x, plot.span("x"), dark) | {"tickangle": angle if slant else None, "side": side},
        "yaxis": _axis(plot.y, plot.span("y"), dark),
        "annotations": _annotations(plot, dark),
        "showlegend": named > 0,
        "legend": legend | {"itemsizing": "constant", "traceorder": "normal"},
        "barmode": "overlay",
        "hovermode": "closest",
        "hoverlabel": {
            "bgcolor": colours.PAPER.on(dark),
            "font": {"color": colours.INK.on(dark)},
            "align": "left",
        },
        "modebar": {
            "bgcolor": "rgba(0,0,0,0)",
            "color": colours.NEUTRAL.on(dark),
            "activecolor": colours.INK.on(dark),
        },
        "dragmode": "lasso" if plot.lasso else "zoom",
    }
    return {"data": [trace for mark in plot.marks for trace in _traces(mark, dark, webgl)], "layout": layout}
