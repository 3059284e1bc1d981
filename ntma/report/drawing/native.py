"""Marks as PowerPoint's own charts, each with the workbook that "Edit Data" opens."""

from typing import Any

import numpy as np
import pandas as pd
from pptx.chart.data import CategoryChartData, XyChartData
from pptx.chart.series import LineSeries
from pptx.dml.color import RGBColor
from pptx.enum.chart import (
    XL_CHART_TYPE,
    XL_LABEL_POSITION,
    XL_LEGEND_POSITION,
    XL_MARKER_STYLE,
    XL_TICK_LABEL_POSITION,
    XL_TICK_MARK,
)
from pptx.enum.dml import MSO_THEME_COLOR
from pptx.oxml import parse_xml
from pptx.oxml.ns import nsdecls
from pptx.util import Pt
from xlsxwriter.utility import xl_range_abs

from ntma.report.colours import ACCENT, GRID, INK, MUTED, NEUTRAL, PAPER, WASH, Colour, mix
from ntma.report.drawing.lettering import FONT_SIZE, printable, text_width
from ntma.report.drawing.marks import Axis, Band, Bars, Labels, Line, Plot, Points, round_step
from ntma.report.tables import xlsx_bytes

_SIDES = {"left": XL_LABEL_POSITION.LEFT, "centre": XL_LABEL_POSITION.ABOVE, "right": XL_LABEL_POSITION.RIGHT}
_SHEET = "Sheet1"  # as python-pptx names it in its references
_OPACITIES = {NEUTRAL: 38, GRID: 12, WASH: 5}  # in per cent


# python-pptx's own workbooks would run a name that starts with "=" as a formula.
class _CategoryData(CategoryChartData):
    xlsx_blob = b""


class _XyData(XyChartData):
    """A row for each point, with x in column A and y in its series' own column."""

    xlsx_blob = b""

    def _cells(self, series: Any, column: int) -> str:
        return f"{_SHEET}!{xl_range_abs(1, column, len(series), column)}"

    def x_values_ref(self, series: Any) -> str:
        return self._cells(series, 0)

    def y_values_ref(self, series: Any) -> str:
        return self._cells(series, series.index + 1)

    def series_name_ref(self, series: Any) -> str:
        return f"{_SHEET}!{xl_range_abs(0, series.index + 1, 0, series.index + 1)}"


def rgb(colour: str) -> RGBColor:
    return RGBColor.from_string(colour[1:])


def set_theme_colour(target: Any, colour: Colour) -> None:
    """The template's accent, or a shade of its text colour, so that it reads on any background."""
    if colour == ACCENT:
        target.theme_color = MSO_THEME_COLOR.ACCENT_1
        return
    target.theme_color = MSO_THEME_COLOR.TEXT_1
    if colour == MUTED:  # lettering, which LibreOffice clips if it is translucent
        target.brightness = 0.3
    elif colour != INK:
        target._color._xClr[:] = [parse_xml(f'<a:alpha {nsdecls("a")} val="{1000 * _OPACITIES[colour]}"/>')]


def paint(fill: Any, colour: str) -> None:
    fill.solid()
    fill.fore_color.rgb = rgb(colour)


def is_drawable(plot: Plot) -> bool:
    """Rows, periods and named points are; a cloud of documents is not."""
    return any(len(mark.x) for mark in plot.marks) and bool(
        plot.y.ticks or plot.x.periods or (plot.y.visible and plot.of_kind(Labels))
    )


def add_chart(shapes: Any, plot: Plot, box: tuple[int, ...], size: float) -> Any:
    """Returns the shape. `size` is that of the lettering, in points."""
    if plot.y.ticks:
        shape = _rows(shapes, plot, box, size)
    elif plot.x.periods:
        shape = _periods(shapes, plot, box, size)
    else:
        shape = _scatter(shapes, plot, box, size)
    chart = shape.chart
    chart.has_title = False
    chart.font.size = Pt(size)
    set_theme_colour(chart.font.color, INK)
    chart.has_legend = len(chart.series) > 1
    if chart.has_legend:
        chart.legend.position = XL_LEGEND_POSITION.TOP
        chart.legend.include_in_layout = False
    return shape


def _style(
    native: Any, axis: Axis, size: float, span: tuple[float, float] | None = None, most_ticks: int = 7
) -> None:
    """An axis with a `span` holds numbers, and one without holds names."""
    native.major_tick_mark = XL_TICK_MARK.NONE
    native.tick_label_position = XL_TICK_LABEL_POSITION.LOW
    set_theme_colour(native.format.line.color, GRID if span else NEUTRAL)
    if axis.title:
        _write(native.axis_title.text_frame, axis.title, size)
    if span:
        ticks = list(axis.round_ticks(span, most_ticks))
        step = ticks[1] - ticks[0] if len(ticks) > 1 else round_step(span, most_ticks)
        # PowerPoint counts its ticks from the minimum, so that must be a round number.
        native.minimum_scale = np.floor(span[0] / step + 1e-9) * step
        native.maximum_scale = span[1]
        native.major_unit = step
        native.has_major_gridlines = True
        set_theme_colour(native.major_gridlines.format.line.color, GRID)
        # "General" would show the error that builds up along the axis, as in 4.59999999999999.
        decimals = f"{step:.9f}".rstrip("0").partition(".")[2]
        plain = f"0.{'0' * len(decimals)}" if decimals else "0"
        in_per_cent = "0%" if step > 0.009 else "0.0%"
        native.tick_labels.number_format = in_per_cent if axis.percent else plain


def _write(frame: Any, text: str, size: float, colour: Colour = MUTED) -> None:
    run = frame.paragraphs[0].add_run()
    run.text = printable(text)
    run.font.size = Pt(size)
    run.font.bold = False
    set_theme_colour(run.font.color, colour)


def _add_categories(shapes: Any, kind: XL_CHART_TYPE, values: pd.DataFrame, box: tuple[int, ...]) -> Any:
    values = values.rename(index=printable, columns=printable).astype(float)
    data = _CategoryData()
    data.categories = list(values.index)
    for name, column in values.items():
        data.add_series(name, [None if np.isnan(value) else value for value in column])
    data.xlsx_blob = xlsx_bytes({_SHEET: values.reset_index(names=" ")})
    return shapes.add_chart(kind, *box, data)


def _add_intervals(series: Any, low: np.ndarray, high: np.ndarray, colour: str, width: float) -> None:
    """python-pptx has no error bars, so they go in as XML."""
    values = np.array(series.values, dtype=float)
    direction = '<c:errDir val="y"/>' if isinstance(series, LineSeries) else ""  # bars have only one

    def numbers(lengths: np.ndarray) -> str:
        points = (f'<c:pt idx="{i}"><c:v>{v:.6g}</c:v></c:pt>' for i, v in enumerate(np.nan_to_num(lengths)))
        return f'<c:numLit><c:ptCount val="{len(lengths)}"/>{"".join(points)}</c:numLit>'

    series._element.cat.addprevious(
        parse_xml(
            f'<c:errBars {nsdecls("c", "a")}>{direction}<c:errBarType val="both"/>'
            '<c:errValType val="cust"/><c:noEndCap val="1"/>'
            f"<c:plus>{numbers(high - values)}</c:plus><c:minus>{numbers(values - low)}</c:minus>"
            f'<c:spPr><a:ln w="{Pt(width)}"><a:solidFill><a:srgbClr val="{colour[1:]}"/></a:solidFill>'
            "</a:ln></c:spPr></c:errBars>"
        )
    )


def _dots(plot: Plot) -> pd.DataFrame:
    """Every bar's length and every point's place, with its series and its look."""
    parts = [
        pd.DataFrame(
            {"x": np.asarray(mark.x) - mark.start, "y": np.asarray(mark.y), "series": mark.name}
        ).assign(colour=[colour.light for colour in mark.colours], hollow=False)
        for mark in plot.of_kind(Bars)
    ]
    parts += [
        pd.DataFrame({"x": np.asarray(mark.x), "y": np.asarray(mark.y), "series": mark.name}).assign(
            colour=mark.colour.light, hollow=mark.hollow
        )
        for mark in plot.of_kind(Points)
    ]
    return pd.concat(parts, ignore_index=True).astype({"x": float, "y": float}).dropna()


def _rows(shapes: Any, plot: Plot, box: tuple[int, ...], size: float) -> Any:
    """Bars, which also stand in for points with intervals."""
    names = list((plot.y.ticks or {}).values())
    dots = _dots(plot)
    dots = dots.assign(row=dots["y"].round().astype(int)).replace({"series": {"": plot.x.title or "Value"}})
    texts = {
        round(y): text for mark in plot.of_kind(Labels) for y, text in zip(mark.y, mark.texts, strict=True)
    }
    intervals = {
        round(y): (low, high)
        for line in plot.of_kind(Line)
        if not line.dashed
        for (low, high, _), y in zip(np.reshape(line.x, (-1, 3)), line.y[::3], strict=True)
    }
    stacked = any(np.any(mark.start) for mark in plot.of_kind(Bars))
    if intervals or stacked:  # there is no room at the end of such a bar
        names = [f"{name}   {texts.get(row, '')}" for row, name in enumerate(names)]
        texts = {}
    values = dots.pivot_table("x", "row", "series", sort=False).reindex(range(len(names))).set_axis(names)
    kind = XL_CHART_TYPE.BAR_STACKED if stacked else XL_CHART_TYPE.BAR_CLUSTERED
    shape = _add_categories(shapes, kind, values, box)
    chart = shape.chart
    chart.plots[0].gap_width = 45
    chart.plots[0].vary_by_categories = False
    for series, name in zip(chart.series, values, strict=True):
        own = dots[dots["series"] == name]
        series.invert_if_negative = False
        paint(series.format.fill, own["colour"].iloc[0])
        for dot in own.itertuples():
            bar = series.points[dot.row].format
            paleness = 0.3 if intervals else 0
            paint(bar.fill, mix(dot.colour, PAPER.light, 1 if dot.hollow else paleness))
            bar.line.color.rgb = rgb(dot.colour)
            # Or PowerPoint would paint a negative bar white, whatever its series says.
            bar._element.idx.addnext(parse_xml(f'<c:invertIfNegative {nsdecls("c")} val="0"/>'))
    first = chart.series[0]
    for row, text in texts.items():
        _write(first.points[row].data_label.text_frame, text, size, INK)
        first.points[row].data_label.position = XL_LABEL_POSITION.OUTSIDE_END
    if texts:
        first.data_labels.show_value = False
    if intervals:
        low, high = np.array([intervals.get(row, (np.nan, np.nan)) for row in range(len(names))]).T
        _add_intervals(first, low, high, INK.light, 1.25)
    low, high = plot.span("x")
    _style(chart.value_axis, plot.x, size, (min(low, 0), max(high, 0)), 7 if box[2] > Pt(500) else 4)
    _style(chart.category_axis, plot.y, size)
    chart.category_axis.reverse_order = True
    chart.value_axis.tick_label_position = XL_TICK_LABEL_POSITION.HIGH  # below, as the names run downward
    _show_every_name(chart, max(map(text_width, names)) * size / FONT_SIZE, box, size)
    return shape


def _show_every_name(chart: Any, widest: float, box: tuple[int, ...], size: float) -> None:
    """Left to themselves, office programs wrap long names and then drop every other one."""
    width = box[2] / Pt(1)
    height = box[3] / Pt(1)
    left = min((1.12 * widest + 16) / width, 0.6)
    top = (2.4 * size if len(chart.series) > 1 else 4) / height
    bottom = 4.2 * size / height
    edges = {"x": left, "y": top, "w": 0.97 - left, "h": 1 - top - bottom}
    layout = "".join(f'<c:{name} val="{value:.4f}"/>' for name, value in edges.items())
    chart._chartSpace.chart.plotArea.insert(
        0,
        parse_xml(
            f'<c:layout {nsdecls("c")}><c:manualLayout><c:layoutTarget val="inner"/><c:xMode val="edge"/>'
            f'<c:yMode val="edge"/>{layout}</c:manualLayout></c:layout>'
        ),
    )
    _turn_names(chart.category_axis, 0, size)
    chart.category_axis.tick_labels.offset = 60
    chart.category_axis._element.lblOffset.addnext(parse_xml(f'<c:tickLblSkip {nsdecls("c")} val="1"/>'))


def _periods(shapes: Any, plot: Plot, box: tuple[int, ...], size: float) -> Any:
    periods = plot.x.periods or {}
    dots = _dots(plot)

    def by_period(x: Any, y: Any) -> pd.Series:
        return pd.Series(np.asarray(y, dtype=float), np.asarray(x, dtype=float)).reindex(list(periods))

    lines = [line for line in plot.of_kind(Line) if not line.dashed]
    named = {mark.colour: mark.name for mark in plot.marks if isinstance(mark, Points | Line) and mark.name}
    names = [named.get(line.colour, plot.y.title or "Value") for line in lines]
    values = pd.concat([by_period(line.x, line.y) for line in lines], axis=1, keys=names)
    shape = _add_categories(shapes, XL_CHART_TYPE.LINE_MARKERS, values.set_axis(list(periods.values())), box)
    chart = shape.chart
    bands = {band.colour: band for band in plot.of_kind(Band)}
    for series, line in zip(chart.series, lines, strict=True):
        colour = line.colour.light
        series.smooth = False
        series.format.line.width = Pt(2)
        series.format.line.color.rgb = rgb(colour)
        _mark(series.marker, colour, 6, hollow=False)
        for day in dots["x"][dots["hollow"] & (dots["colour"] == colour)]:
            _mark(series.points[list(periods).index(day)].marker, colour, 6, hollow=True)
        if band := bands.get(line.colour):
            days, _ = np.split(np.asarray(band.x), 2)
            low, high = np.split(np.asarray(band.y), 2)
            ends = by_period(days, low).to_numpy(), by_period(days, high[::-1]).to_numpy()
            _add_intervals(series, *ends, mix(colour, PAPER.light, 0.55), 1.5)
    _style(chart.value_axis, plot.y, size, plot.span("y"))
    _style(chart.category_axis, plot.x, size)
    if sum(map(text_width, periods.values())) * size / FONT_SIZE > 0.7 * box[2] / Pt(1):
        _turn_names(chart.category_axis, -45, size - 2)
    return shape


def _turn_names(axis: Any, degrees: int, size: float) -> None:
    axis.tick_labels.font.size = Pt(size)
    axis._element.txPr[0].set("rot", str(60_000 * degrees))


def _mark(marker: Any, colour: str, size: int, *, hollow: bool) -> None:
    marker.style = XL_MARKER_STYLE.CIRCLE
    marker.size = size
    # Not quite white, since LibreOffice draws no outline.
    paint(marker.format.fill, mix(colour, PAPER.light, 0.7 if hollow else 0))
    marker.format.line.color.rgb = rgb(colour)


def _labels_of(dots: pd.DataFrame, plot: Plot) -> pd.DataFrame:
    """Each label goes to the nearest point that has none."""
    extent = np.ptp([plot.span("x"), plot.span("y")], axis=1)
    labels: dict[int, tuple[str, str]] = {}
    for mark in plot.of_kind(Labels):
        for x, y, text in zip(mark.x, mark.y, mark.texts, strict=True):
            distances = (((dots[["x", "y"]] - np.array([x, y])) / extent) ** 2).sum(axis=1)
            labels[distances.drop(list(labels)).idxmin()] = text.strip(), mark.side
    return pd.DataFrame(labels.values(), list(labels), ["label", "side"])


def _scatter(shapes: Any, plot: Plot, box: tuple[int, ...], size: float) -> Any:
    data = _XyData()
    dots = _dots(plot).reset_index(drop=True)
    dots = dots.join(_labels_of(dots, plot))
    named = dots.groupby("colour")["series"].max()
    parts = dict(list(dots.groupby(["colour", "hollow"])))
    table = [dots["x"].rename(plot.x.title)]
    for (colour, hollow), part in parts.items():
        name = printable(named[colour] or "Topics") + (", unclear" if hollow else "")
        table.append(part["y"].rename(name))
        points = data.add_series(name)
        for place, x in dots["x"].items():  # LibreOffice loses series that differ in length
            points.add_data_point(x, part["y"].get(place))
    data.xlsx_blob = xlsx_bytes({_SHEET: pd.concat([*table, dots["label"].rename("Name")], axis=1)})
    shape = shapes.add_chart(XL_CHART_TYPE.XY_SCATTER, *box, data)
    for series, ((colour, hollow), part) in zip(shape.chart.series, parts.items(), strict=True):
        _mark(series.marker, colour, 10, hollow=hollow)
        for dot in part.dropna(subset="label").itertuples():
            label = series.points[dot.Index].data_label
            _write(label.text_frame, dot.label, size - 1, INK)
            label.position = _SIDES[dot.side]
    _style(shape.chart.category_axis, plot.x, size, plot.span("x"))
    _style(shape.chart.value_axis, plot.y, size, plot.span("y"))
    set_theme_colour(shape.chart.category_axis.format.line.color, MUTED)  # it lies at zero
    return shape
