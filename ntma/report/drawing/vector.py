"""A plot as SVG, for reports and downloads: the axes and the legend around the marks."""

import math
from collections.abc import Iterator, Mapping

from ntma.report.colours import GRID, MUTED
from ntma.report.drawing.lettering import FONT_FAMILY, FONT_SIZE, shorten, text_width
from ntma.report.drawing.marks import Axis, Bars, Line, Plot, Points
from ntma.report.drawing.shapes import Frame, draw, lettered, symbol_path

WIDTH = 720
_LINE, _MARGIN = FONT_SIZE + 6, 18


def round_ticks(axis: Axis, span: tuple[float, float], most: float) -> Mapping[float, str]:
    if not axis.visible:
        return {}
    if axis.ticks is not None:
        return axis.ticks
    low, high = sorted(span)
    least_step = (high - low) / max(most, 3)
    power = 10 ** math.floor(math.log10(least_step))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least_step)
    values = [
        count * step for count in range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)
    ]
    names = (f"{value * 100:.6g}%" if axis.percent else f"{value:,.12g}" for value in values)
    return {value: name.replace("-", "−") for value, name in zip(values, names, strict=True)}


def _legend(plot: Plot, width: int, top: float) -> tuple[list[str], float]:
    parts, x, y = [], 4.0, top + _LINE / 2
    for mark in plot.marks:
        if not mark.name or not isinstance(mark, Bars | Line | Points) or not len(mark.x):
            continue
        name = shorten(mark.name, 42)
        needed = text_width(name) + 36
        if x + needed > width:
            x, y = 4, y + _LINE
        if isinstance(mark, Line):
            dashes = ' stroke-dasharray="4 3"' if mark.dashed else ""
            parts.append(f'<path d="M{x} {y}h14" stroke="{mark.colour.light}" stroke-width="2"{dashes}/>')
        else:
            colour, symbol = (
                (mark.colours[0], "square") if isinstance(mark, Bars) else (mark.colour, mark.symbol)
            )
            fill = "#fff" if isinstance(mark, Points) and mark.hollow else colour.light
            parts.append(
                f'<path d="{symbol_path(symbol, x + 7, y, 8)}" fill="{fill}" stroke="{colour.light}"/>'
            )
        parts.append(lettered(name, x + 19, y))
        x += needed
    return parts, y + _LINE if parts else top + 8


def _y_axis(axis: Axis, ticks: Mapping[float, str], frame: Frame) -> Iterator[str]:
    for value, name in ticks.items():
        y = float(frame.y(value))
        if axis.ticks is None:
            yield f'<path d="M{frame.left:.1f} {y:.1f}h{frame.width:.1f}" stroke="{GRID.light}"/>'
        yield lettered(name, frame.left - 8, y, anchor="end")
    yield lettered(axis.title, 8, frame.top + frame.height / 2, anchor="middle", colour=MUTED, turn=-90)


def _x_axis(axis: Axis, frame: Frame) -> tuple[list[str], float]:
    """The axis, and where the drawing ends."""
    ticks = round_ticks(axis, frame.x_span, frame.width / 70)
    widest = max(map(text_width, ticks.values()), default=0)
    slanted = axis.ticks is not None and (widest + 6) * len(ticks) > frame.width
    parts, bottom = [], frame.top + frame.height
    for value, name in ticks.items():
        x = float(frame.x(value))
        if axis.ticks is None:
            parts.append(f'<path d="M{x:.1f} {frame.top:.1f}v{frame.height}" stroke="{GRID.light}"/>')
        if slanted:
            parts.append(lettered(name, x, bottom + 12, anchor="end", turn=-55))
        else:  # the last name may not run off the edge
            x = min(x, frame.left + frame.width + _MARGIN - text_width(name) / 2 - 2)
            parts.append(lettered(name, x, bottom + 12, anchor="middle"))
    bottom += 22 + 0.86 * widest * slanted if ticks else 6
    parts.append(
        lettered(axis.title, frame.left + frame.width / 2, bottom + 9, anchor="middle", colour=MUTED)
    )
    return parts, bottom + (_LINE + 2 if axis.title else 0)


def svg(plot: Plot, width: int = WIDTH, title: str = "") -> str:
    legend, top = _legend(plot, width, _LINE + 8 if title else 0)
    if title:
        legend.append(f'<g font-weight="bold">{lettered(shorten(title, width // 7), 4, _LINE / 2 + 2)}</g>')
    y_ticks = round_ticks(plot.y, plot.span("y"), plot.height / 40)
    left = max(map(text_width, y_ticks.values()), default=0) + 14 + (_LINE if plot.y.title else 0)
    left = min(left, width * 0.6)
    frame = Frame(left, top, width - left - _MARGIN, plot.height, plot.span("x"), plot.span("y"))
    x_axis, height = _x_axis(plot.x, frame)
    parts = [*legend, *x_axis, *_y_axis(plot.y, y_ticks, frame)]
    parts += [shape for mark in plot.marks for shape in draw(mark, frame)]
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height:.0f}" '
        f'viewBox="0 0 {width} {height:.0f}" font-family="{FONT_FAMILY}" font-size="{FONT_SIZE}">'
        f'<rect width="100%" height="100%" fill="#fff"/>{"".join(parts)}</svg>'
    )
