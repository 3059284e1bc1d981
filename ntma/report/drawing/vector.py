"""A plot as SVG, for reports and downloads."""

import html
import textwrap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from ntma.report.colours import GRID, INK, MUTED, Colour, of_shade
from ntma.report.drawing.lettering import FONT_FAMILY, FONT_SIZE, printable, shorten, text_width
from ntma.report.drawing.marks import Axis, Band, Bars, Cells, Labels, Line, Mark, Numbers, Plot, Points

WIDTH = 720
_LINE = FONT_SIZE + 6
_MARGIN = 18
_TOOLTIPS_UP_TO = 60  # points in a mark; more are drawn as one path
_CORNERS = {
    "diamond": ((0, -1.25), (1.25, 0), (0, 1.25), (-1.25, 0)),
    "square": ((-0.9, -0.9), (0.9, -0.9), (0.9, 0.9), (-0.9, 0.9)),
    "triangle-up": ((0, -1.2), (1.15, 0.8), (-1.15, 0.8)),
    "triangle-down": ((0, 1.2), (1.15, -0.8), (-1.15, -0.8)),
}


@dataclass(frozen=True)
class _Frame:
    """The area inside the axes, which turns values into pixels."""

    left: float
    top: float
    width: float
    height: float
    x_span: tuple[float, float]
    y_span: tuple[float, float]

    def x(self, values: Numbers) -> np.ndarray:
        low, high = self.x_span
        return self.left + (np.asarray(values, dtype=float) - low) / (high - low) * self.width

    def y(self, values: Numbers) -> np.ndarray:
        low, high = self.y_span
        return self.top + (high - np.asarray(values, dtype=float)) / (high - low) * self.height


def _literal(text: str) -> str:
    return html.escape(printable(text), quote=False)


def _lettered(
    text: str, x: float, y: float, *, anchor: str = "start", colour: Colour = INK, turn: float = 0
) -> str:
    """Text centred on the height y."""
    if not text:
        return ""
    turned = f' transform="rotate({turn} {x:.1f} {y:.1f})"' if turn else ""
    place = f'x="{x:.1f}" y="{y + FONT_SIZE * 0.35:.1f}" text-anchor="{anchor}"'
    return f'<text {place} fill="{colour.light}"{turned}>{_literal(text)}</text>'


def _symbol_path(symbol: str, x: float, y: float, size: float) -> str:
    r = size / 2
    if symbol == "circle":
        return f"M{x - r:.1f} {y:.1f}a{r} {r} 0 1 0 {size} 0a{r} {r} 0 1 0 {-size} 0z"
    return "M" + "L".join(f"{x + dx * r:.1f} {y + dy * r:.1f}" for dx, dy in _CORNERS[symbol]) + "z"


def _tooltip(mark: Mark, index: int) -> str:
    return "" if mark.hover is None else f"<title>{_literal(mark.hover[index])}</title>"


def _box(x: float, y: float, width: float, height: float, paint: str, tooltip: str = "") -> str:
    """A rectangle centred on (x, y)."""
    place = f'x="{x - width / 2:.1f}" y="{y - height / 2:.1f}" width="{width:.1f}" height="{height:.1f}"'
    return f"<rect {place} {paint}>{tooltip}</rect>"


def _points(points: Points, places: list[tuple[int, float, float]]) -> Iterator[str]:
    colour = points.colour.light
    paint = f'fill="#fff" stroke="{colour}" stroke-width="1.5"' if points.hollow else f'fill="{colour}"'
    paint += f' fill-opacity="{points.opacity}"'
    paths = {index: _symbol_path(points.symbol, x, y, points.size) for index, x, y in places}
    if len(paths) > _TOOLTIPS_UP_TO:
        yield f'<path d="{"".join(paths.values())}" {paint}/>'
    else:
        yield from (f'<path d="{path}" {paint}>{_tooltip(points, i)}</path>' for i, path in paths.items())


def _outline(places: list[tuple[int, float, float]]) -> str:
    drawn = {index for index, _, _ in places}
    return "".join(f"{'L' if index - 1 in drawn else 'M'}{x:.1f} {y:.1f}" for index, x, y in places)


def _draw(mark: Mark, frame: _Frame) -> Iterator[str]:
    xs = frame.x(mark.x)
    ys = frame.y(mark.y)
    places = [(int(i), float(xs[i]), float(ys[i])) for i in np.flatnonzero(np.isfinite(xs + ys))]
    across = abs(float(frame.x(1) - frame.x(0)))
    down = abs(float(frame.y(1) - frame.y(0)))
    match mark:
        case Bars():
            starts = frame.x(np.zeros(len(xs)) + mark.start)
            for i, x, y in places:
                paint = f'fill="{mark.colours[i].light}"'
                middle = (x + starts[i]) / 2
                yield _box(middle, y, abs(x - starts[i]), down * mark.thickness, paint, _tooltip(mark, i))
        case Points():
            yield from _points(mark, places)
        case Line():
            pen = f'stroke="{mark.colour.light}" stroke-width="{mark.width}" stroke-linejoin="round"'
            dashes = ' stroke-dasharray="5 4"' if mark.dashed else ""
            yield f'<path d="{_outline(places)}" fill="none" {pen}{dashes}/>'
        case Band():
            places = [(i, x, min(max(y, frame.top), frame.top + frame.height)) for i, x, y in places]
            yield f'<path d="{_outline(places)}" fill="{mark.colour.light}" fill-opacity="0.16"/>'
        case Labels():
            anchor, gap = {"left": ("end", -7), "centre": ("middle", 0), "right": ("start", 7)}[mark.side]
            for i, x, y in places:
                if mark.boxed:
                    yield _box(
                        x, y, text_width(mark.texts[i]) + 5, 15, 'rx="3" fill="#fff" fill-opacity="0.8"'
                    )
                yield _lettered(mark.texts[i], x + gap, y, anchor=anchor, colour=mark.colour)
        case Cells():
            shades = np.asarray(mark.shades)
            for i, x, y in places:
                yield _box(
                    x, y, across - 1, down - 1, f'fill="{of_shade(shades[i]).light}"', _tooltip(mark, i)
                )
                if text_width(mark.texts[i]) <= across + 2 and down >= FONT_SIZE:
                    yield _lettered(mark.texts[i], x, y, anchor="middle")


def _legend(plot: Plot, width: int, top: float) -> tuple[list[str], float]:
    parts = []
    x = 4.0
    y = top + _LINE / 2
    for mark in plot.marks:
        if not mark.name or not isinstance(mark, Bars | Line | Points) or not len(mark.x):
            continue
        name = shorten(mark.name, 42)
        needed = text_width(name) + 36
        if x + needed > width:
            x = 4
            y = y + _LINE
        if isinstance(mark, Line):
            dashes = ' stroke-dasharray="4 3"' if mark.dashed else ""
            parts.append(f'<path d="M{x} {y}h14" stroke="{mark.colour.light}" stroke-width="2"{dashes}/>')
        else:
            colour, symbol = (
                (mark.colours[0], "square") if isinstance(mark, Bars) else (mark.colour, mark.symbol)
            )
            fill = "#fff" if isinstance(mark, Points) and mark.hollow else colour.light
            parts.append(
                f'<path d="{_symbol_path(symbol, x + 7, y, 8)}" fill="{fill}" stroke="{colour.light}"/>'
            )
        parts.append(_lettered(name, x + 19, y))
        x += needed
    return parts, y + _LINE if parts else top + 8


def _y_axis(axis: Axis, ticks: Mapping[float, str], frame: _Frame) -> Iterator[str]:
    for value, name in ticks.items():
        y = float(frame.y(value))
        if axis.ticks is None:
            yield f'<path d="M{frame.left:.1f} {y:.1f}h{frame.width:.1f}" stroke="{GRID.light}"/>'
        yield _lettered(name, frame.left - 8, y, anchor="end")
    yield _lettered(axis.title, 8, frame.top + frame.height / 2, anchor="middle", colour=MUTED, turn=-90)


def _x_axis(axis: Axis, frame: _Frame) -> tuple[list[str], float]:
    """The axis, and where the drawing ends."""
    ticks = axis.round_ticks(frame.x_span, frame.width / 70)
    widest = max(map(text_width, ticks.values()), default=0)
    slanted = axis.ticks is not None and (widest + 6) * len(ticks) > frame.width
    parts = []
    bottom = frame.top + frame.height
    for value, name in ticks.items():
        x = float(frame.x(value))
        if axis.ticks is None:
            parts.append(f'<path d="M{x:.1f} {frame.top:.1f}v{frame.height}" stroke="{GRID.light}"/>')
        if slanted:
            parts.append(_lettered(name, x, bottom + 12, anchor="end", turn=-55))
        else:  # the last name may not run off the edge
            x = min(x, frame.left + frame.width + _MARGIN - text_width(name) / 2 - 2)
            parts.append(_lettered(name, x, bottom + 12, anchor="middle"))
    bottom += 22 if ticks else 6
    if slanted:
        bottom += 0.86 * widest
    parts.append(
        _lettered(axis.title, frame.left + frame.width / 2, bottom + 9, anchor="middle", colour=MUTED)
    )
    return parts, bottom + (_LINE + 2 if axis.title else 0)


def svg(plot: Plot, width: int = WIDTH, title: str = "", scope: str = "") -> str:
    scope_lines = textwrap.wrap(scope, width // 7)
    heading_height = _LINE * (1 + len(scope_lines)) + 8 if title else 0
    legend, top = _legend(plot, width, heading_height)
    for number, line in enumerate(scope_lines, 1):
        legend.append(_lettered(line, 4, _LINE * (number + 0.5) + 2, colour=MUTED))
    if title:
        legend.append(f'<g font-weight="bold">{_lettered(shorten(title, width // 7), 4, _LINE / 2 + 2)}</g>')
    y_ticks = plot.y.round_ticks(plot.span("y"), plot.height / 40)
    left = max(map(text_width, y_ticks.values()), default=0) + 14 + (_LINE if plot.y.title else 0)
    left = min(left, width * 0.6)
    frame = _Frame(left, top, width - left - _MARGIN, plot.height, plot.span("x"), plot.span("y"))
    x_axis, height = _x_axis(plot.x, frame)
    parts = [*legend, *x_axis, *_y_axis(plot.y, y_ticks, frame)]
    parts += [shape for mark in plot.marks for shape in _draw(mark, frame)]
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height:.0f}" '
        f'viewBox="0 0 {width} {height:.0f}" font-family="{FONT_FAMILY}" font-size="{FONT_SIZE}">'
        f'<rect width="100%" height="100%" fill="#fff"/>{"".join(parts)}</svg>'
    )
