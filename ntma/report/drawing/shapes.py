"""Marks as SVG shapes."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ntma.report.colours import INK, Colour, of_shade
from ntma.report.drawing.lettering import FONT_SIZE, text_width
from ntma.report.drawing.marks import Band, Bars, Cells, Labels, Line, Mark, Numbers, Points

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_TOOLTIPS_UP_TO = 60  # points in a mark; more are drawn as one path
_CORNERS = {
    "diamond": ((0, -1.25), (1.25, 0), (0, 1.25), (-1.25, 0)),
    "square": ((-0.9, -0.9), (0.9, -0.9), (0.9, 0.9), (-0.9, 0.9)),
    "triangle-up": ((0, -1.2), (1.15, 0.8), (-1.15, 0.8)),
    "triangle-down": ((0, 1.2), (1.15, -0.8), (-1.15, -0.8)),
}


@dataclass(frozen=True)
class Frame:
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
    return html.escape(_NOT_XML.sub(" ", text), quote=False)


def lettered(
    text: str, x: float, y: float, *, anchor: str = "start", colour: Colour = INK, turn: float = 0
) -> str:
    """Text centred on the height y."""
    if not text:
        return ""
    turned = f' transform="rotate({turn} {x:.1f} {y:.1f})"' if turn else ""
    place = f'x="{x:.1f}" y="{y + FONT_SIZE * 0.35:.1f}" text-anchor="{anchor}"'
    return f'<text {place} fill="{colour.light}"{turned}>{_literal(text)}</text>'


def symbol_path(symbol: str, x: float, y: float, size: float) -> str:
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
    paths = {index: symbol_path(points.symbol, x, y, points.size) for index, x, y in places}
    if len(paths) > _TOOLTIPS_UP_TO:
        yield f'<path d="{"".join(paths.values())}" {paint}/>'
    else:
        yield from (f'<path d="{path}" {paint}>{_tooltip(points, i)}</path>' for i, path in paths.items())


def _outline(places: list[tuple[int, float, float]]) -> str:
    drawn = {index for index, _, _ in places}
    return "".join(f"{'L' if index - 1 in drawn else 'M'}{x:.1f} {y:.1f}" for index, x, y in places)


def draw(mark: Mark, frame: Frame) -> Iterator[str]:
    xs, ys = frame.x(mark.x), frame.y(mark.y)
    places = [(int(i), float(xs[i]), float(ys[i])) for i in np.flatnonzero(np.isfinite(xs + ys))]
    across, down = abs(float(frame.x(1) - frame.x(0))), abs(float(frame.y(1) - frame.y(0)))
    match mark:
        case Bars():
            zero = float(frame.x(0))
            for i, x, y in places:
                paint = f'fill="{mark.colours[i].light}"'
                yield _box((x + zero) / 2, y, abs(x - zero), down * mark.thickness, paint, _tooltip(mark, i))
        case Points():
            yield from _points(mark, places)
        case Line():
            pen = f'stroke="{mark.colour.light}" stroke-width="{mark.width}" stroke-linejoin="round"'
            dashes = ' stroke-dasharray="5 4"' if mark.dashed else ""
            yield f'<path d="{_outline(places)}" fill="none" {pen}{dashes}/>'
        case Band():
            yield f'<path d="{_outline(places)}" fill="{mark.colour.light}" fill-opacity="0.16"/>'
        case Labels():
            anchor, gap = {"left": ("end", -7), "centre": ("middle", 0), "right": ("start", 7)}[mark.side]
            for i, x, y in places:
                if mark.boxed:
                    yield _box(
                        x, y, text_width(mark.texts[i]) + 5, 15, 'rx="3" fill="#fff" fill-opacity="0.8"'
                    )
                yield lettered(mark.texts[i], x + gap, y, anchor=anchor, colour=mark.colour)
        case Cells():
            shades = np.asarray(mark.shades)
            for i, x, y in places:
                yield _box(
                    x, y, across - 1, down - 1, f'fill="{of_shade(shades[i]).light}"', _tooltip(mark, i)
                )
                if text_width(mark.texts[i]) <= across + 2 and down >= FONT_SIZE:
                    yield lettered(mark.texts[i], x, y, anchor="middle")
