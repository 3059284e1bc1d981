"""Plots with one named row for each value."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ntma.report.colours import MUTED, NEUTRAL, Colour
from ntma.report.drawing import Axis, Bars, Labels, Line, Mark, Plot, Points
from ntma.report.wording import percent

ROW_HEIGHT = 24
ROOM_FOR_FIGURES = 0.1  # of the axis, beyond the usual


def _plot(marks: Sequence[Mark], names: Sequence[str], axis: Axis, row_height: int = ROW_HEIGHT) -> Plot:
    return Plot(marks, axis, Axis.of_names(names), height=row_height * max(len(names), 2))


def _hover(names: Sequence[str], texts: Sequence[str]) -> list[str]:
    return [f"{name}\n{text}" for name, text in zip(names, texts, strict=True)]


def _beside(ends: np.ndarray, texts: Sequence[str], leftward: np.ndarray) -> list[Labels]:
    rows = np.arange(len(ends))
    words = np.array(texts, dtype=object)
    return [
        Labels(ends[leftward], rows[leftward], list(words[leftward]), "left", MUTED),
        Labels(ends[~leftward], rows[~leftward], list(words[~leftward]), "right", MUTED),
    ]


def bar_rows(
    names: Sequence[str],
    values: Iterable[float],
    texts: Sequence[str],
    colours: Sequence[Colour],
    axis: Axis,
    *,
    ids: Sequence[Any] | None = None,
    against: Iterable[float] | None = None,
    legend: tuple[str, str] = ("", ""),
) -> Plot:
    """A bar a row, with a thin grey bar of `against` under it for comparison."""
    lengths = np.fromiter(values, dtype=float)
    rows = np.arange(len(names))
    hover = _hover(names, texts)
    if against is None:
        bars = Bars(lengths, rows, colours, hover=hover, ids=ids)
        return _plot([bars, *_beside(lengths, texts, lengths < 0)], names, axis)
    others = np.fromiter(against, dtype=float)
    marks: list[Mark] = [
        Bars(lengths, rows - 0.13, colours, 0.5, hover=hover, ids=ids, name=legend[0]),
        Bars(others, rows + 0.26, [NEUTRAL] * len(rows), 0.22, name=legend[1]),
        *_beside(np.fmax(lengths, others), texts, lengths < 0),
    ]
    return _plot(marks, names, axis, ROW_HEIGHT + 4)


def stacked_rows(
    names: Sequence[str],
    series: Mapping[str, tuple[Iterable[float], Colour]],
    axis: Axis,
    texts: Sequence[str],
    *,
    ids: Sequence[Any] | None = None,
) -> Plot:
    """A bar a row, in parts from the left, with its text after it."""
    rows = np.arange(len(names))
    end = np.zeros(len(names))
    marks: list[Mark] = []
    for name, (values, colour) in series.items():
        lengths = np.fromiter(values, dtype=float)
        parts = [f"{name}: {percent(part) if axis.percent else f'{part:,g}'}" for part in lengths]
        start = end
        end = end + lengths
        marks.append(
            Bars(end, rows, [colour] * len(rows), start=start, name=name, hover=_hover(names, parts), ids=ids)
        )
    return _plot([*marks, Labels(end, rows, texts, colour=MUTED)], names, axis)


def interval_rows(rows: pd.DataFrame, axis: Axis, *, zero_line: bool = False) -> Plot:
    """Dots with intervals, from columns name, value, low, high, text, detail, colour, hollow, id."""
    names = list(rows["name"])
    marks: list[Mark] = [Line.guide([0, 0], [-0.5, len(rows) - 0.5])] if zero_line else []
    rows = rows.assign(place=np.arange(len(rows)), hover=_hover(names, list(rows["detail"])))
    for (colour, hollow), part in rows.groupby(["colour", "hollow"], sort=False):
        marks.append(Line.intervals(part["low"], part["high"], part["place"], colour))
        hover = list(part["hover"])
        ids = list(part["id"])
        marks.append(Points(part["value"], part["place"], colour, hollow=hollow, hover=hover, ids=ids))
    # Figures go on the right, where a narrow screen cannot push them into the names.
    ends = rows[["value", "low", "high"]].to_numpy(float)
    if zero_line:
        ends = np.column_stack([ends, np.zeros(len(ends))])
    marks.append(Labels(np.fmax.reduce(ends, axis=1), rows["place"], list(rows["text"]), "right", MUTED))
    low, high = _plot(marks, names, axis).span("x")
    return _plot(marks, names, replace(axis, span=(low, high + ROOM_FOR_FIGURES * (high - low))))
