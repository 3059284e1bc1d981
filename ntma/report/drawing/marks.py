"""What a chart is made of. All text here is plain; each renderer escapes it for its own format."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

import numpy as np

from ntma.report.colours import INK, NEUTRAL, Colour
from ntma.report.drawing.lettering import shorten

Numbers = Any  # a list, an array or a Series
Kind = TypeVar("Kind", bound="Mark")
SYMBOLS = ("circle", "diamond", "square", "triangle-up", "triangle-down")


@dataclass(frozen=True)
class Axis:
    title: str = ""
    percent: bool = False
    ticks: Mapping[float, str] | None = None  # None: round numbers, with grid lines
    span: tuple[float, float] | None = None  # None: whatever holds the marks
    visible: bool = True
    periods: Mapping[float, str] | None = None  # of time: all of them, where `ticks` has those that fit

    @classmethod
    def of_names(cls, names: Iterable[object], title: str = "", *, downward: bool = True) -> "Axis":
        """One name at each of 0, 1, 2 and so on."""
        ticks = {float(place): shorten(str(name), 42) for place, name in enumerate(names)}
        end = max(len(ticks), 1) - 0.5
        return cls(title, ticks=ticks, span=(end, -0.5) if downward else (-0.5, end))

    @classmethod
    def of_periods(cls, days: Numbers, names: Iterable[str], *, ends_only: bool = False) -> "Axis":
        """Time, from the day on which each period starts. Periods may be repeated and in any order."""
        periods = dict(sorted(zip(map(float, days), names, strict=True)))
        first = min(periods)
        last = max(periods)
        ticks: dict[float, str] = {}
        for day in (first, last) if ends_only else periods:
            if not ticks or day - max(ticks) >= (last - first) * (len(periods[day]) + 3) / 70:
                ticks[day] = periods[day].removeprefix("Week of ") if ends_only else periods[day]
        return cls(ticks=ticks, periods=periods)

    def round_ticks(self, span: tuple[float, float], most: float) -> Mapping[float, str]:
        if not self.visible:
            return {}
        if self.ticks is not None:
            return self.ticks
        low, high = sorted(span)
        step = round_step(span, most)
        values = [
            count * step for count in range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)
        ]
        names = (f"{value * 100:.6g}%" if self.percent else f"{value:,.12g}" for value in values)
        return {value: name.replace("-", "−") for value, name in zip(values, names, strict=True)}


def round_step(span: tuple[float, float], most: float) -> float:
    """Between ticks, so that there are at most about `most`. There may be only one."""
    least_step = abs(span[1] - span[0]) / max(most, 3)
    power = 10 ** math.floor(math.log10(least_step))
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least_step)


@dataclass(frozen=True)
class Mark:
    x: Numbers
    y: Numbers
    name: str = field(default="", kw_only=True)  # a named mark is listed in the legend
    hover: Sequence[str] | None = field(default=None, kw_only=True)
    ids: Sequence[Any] | None = field(default=None, kw_only=True)  # what a click or a lasso reports


@dataclass(frozen=True)
class Bars(Mark):
    """Horizontal bars from `start` to x."""

    colours: Sequence[Colour]
    thickness: float = 0.68
    start: Numbers = 0


@dataclass(frozen=True)
class Points(Mark):
    colour: Colour
    size: float = 9
    symbol: str = "circle"
    hollow: bool = False
    opacity: float = 1


@dataclass(frozen=True)
class Line(Mark):
    """A NaN lifts the pen."""

    colour: Colour
    width: float = 2
    dashed: bool = False

    @classmethod
    def guide(cls, x: Numbers, y: Numbers, name: str = "") -> "Line":
        return cls(x, y, NEUTRAL, width=1.2, dashed=True, name=name)

    @classmethod
    def intervals(cls, low: Numbers, high: Numbers, y: Numbers, colour: Colour) -> "Line":
        gaps = np.full(len(y), np.nan)
        return cls(np.column_stack([low, high, gaps]).ravel(), np.column_stack([y, y, gaps]).ravel(), colour)


@dataclass(frozen=True)
class Band(Mark):
    """The area inside the outline that x and y trace."""

    colour: Colour

    @classmethod
    def between(cls, x: Numbers, low: Numbers, high: Numbers, colour: Colour) -> "Band":
        x, low, high = np.array([x, low, high], dtype=float)[:, np.isfinite(np.array(high, dtype=float))]
        return cls(np.r_[x, x[::-1]], np.r_[low, high[::-1]], colour)


@dataclass(frozen=True)
class Labels(Mark):
    texts: Sequence[str]
    side: Literal["left", "centre", "right"] = "right"
    colour: Colour = INK
    boxed: bool = False  # on a patch of background, to stand out from points beneath


@dataclass(frozen=True)
class Cells(Mark):
    """Unit squares at whole-number places, shaded from -1 to 1."""

    shades: Numbers
    texts: Sequence[str]


@dataclass(frozen=True)
class Plot:
    marks: Sequence[Mark]
    x: Axis
    y: Axis
    height: int = 300  # of the area inside the axes, in pixels
    lasso: bool = False

    def of_kind(self, kind: type[Kind]) -> list[Kind]:
        return [mark for mark in self.marks if isinstance(mark, kind)]

    def span(self, along: Literal["x", "y"]) -> tuple[float, float]:
        axis: Axis = getattr(self, along)
        if axis.span:
            return axis.span
        values = np.concatenate([[], *(np.asarray(getattr(mark, along), dtype=float) for mark in self.marks)])
        values = values[np.isfinite(values)]
        low, high = (float(values.min()), float(values.max())) if len(values) else (0.0, 1.0)
        from_zero = along == "x" and self.of_kind(Bars)
        if from_zero:
            low = min(low, 0)
            high = max(high, 0)
        width = high - low or abs(high) or 1
        sides = {mark.side for mark in self.of_kind(Labels) if len(mark.x) and along == "x"}
        before = 0.04 if low else 0
        if "left" in sides:
            before = 0.16
        after = 0.2 if "right" in sides else 0.04
        return low - before * width, high + after * width
