"""What goes with the outcome, who says what, and what is changing."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ntma.report.charts.rows import ROW_HEIGHT, interval_rows
from ntma.report.charts.topics import SHARE_AXIS
from ntma.report.colours import ACCENT, AGAINST, INK, NEUTRAL, of_label, of_topic
from ntma.report.drawing import Axis, Band, Bars, Cells, Chart, Labels, Line, Mark, Plot, Points
from ntma.report.drawing.marks import SYMBOLS
from ntma.report.wording import number, p_value, percent, points, quoted, topic_titles

if TYPE_CHECKING:
    from ntma.study import Findings, Study

_SMALL_BASE = " Hollow dots rest on fewer than 30 documents."
_GRID_GROUPS, _ROOMY_GROUPS = 15, 9
_GRID_TOPICS = (8, 20)  # the fewest and the most


def driver_format(study: "Study") -> Callable[[float], str]:
    return partial(number, signed=True) if study.task == "regression" else points


def _with_interval(table: pd.DataFrame, written: Callable[[float], str]) -> list[str]:
    return [
        f"{written(row.estimate)} (95% interval {written(row.low)} to {written(row.high)}), n = {row.n:,}"
        for row in table.itertuples()
    ]


def drivers(study: "Study", drivers: "Findings", label: str | None = None, top: int = 12) -> Chart:
    label = drivers.table["label"].iloc[0] if label is None else label
    data = drivers.table[drivers.table["label"] == label]
    ranked = data.assign(size=data["estimate"].abs()).sort_values(["significant", "size"], ascending=False)
    if study.task == "regression":  # both ends, even if one is much the stronger
        ranked = ranked.iloc[ranked.groupby(ranked["estimate"] > 0).cumcount().argsort(kind="stable")]
    shown = ranked.head(top).sort_values("estimate", ascending=False)
    written = driver_format(study)
    details = zip(_with_interval(shown, written), shown["p_adjusted"], strict=True)
    rows = shown[["low", "high"]].assign(
        name=shown["topic"].map(topic_titles(study)),
        value=shown["estimate"],
        text=shown["estimate"].map(written),
        detail=[f"{detail}\nAdjusted p: {p_value(p)}" for detail, p in details],
        colour=[of_topic(topic) for topic in shown["topic"]],
        hollow=~shown["significant"],
        id=shown["topic"],
    )
    if study.task == "regression":
        title = f"Topics that go with a higher or lower {quoted(label)}"
        axis = Axis("Difference in score for 10 points more of the topic")
    else:
        title = f"Topics that go with {quoted(label)}"
        axis = Axis("Difference in share of text, in percentage points")
        rows[["value", "low", "high"]] *= 100
    caption = (
        "Lines are 95% intervals. A hollow dot could be chance, given how many topics were tested. "
        "These are associations, not causes."
    )
    return Chart(title, caption, data, interval_rows(rows, axis, zero_line=True))


def groups(study: "Study", effects: "Findings", topic: int) -> Chart:
    data = effects.table[effects.table["topic"] == topic]
    rows = data[["low", "high"]].assign(
        name=data["group"].astype(str),
        value=data["estimate"],
        text=data["estimate"].map(percent) + np.where(data["significant"], " *", ""),
        detail=_with_interval(data, percent),
        colour=[of_topic(topic)] * len(data),
        hollow=data["small_base"],
        id=data["group"],
    )
    caption = f"Lines are 95% intervals. * differs from {_yardstick(effects)} by more than chance."
    caption += _SMALL_BASE * bool(data["small_base"].any())
    return Chart(f"{topic_titles(study)[topic]}, by group", caption, data, interval_rows(rows, SHARE_AXIS))


def _yardstick(effects: "Findings") -> str:
    return "the other groups" if effects.reference is None else quoted(effects.reference)


def group_overview(study: "Study", effects: "Findings") -> Chart:
    table = effects.table.assign(group=effects.table["group"].astype(str))
    sizes = table.groupby("group", sort=False)["n"].max()
    names = sizes.index[sizes.index.isin(sizes.nlargest(_GRID_GROUPS).index)]
    table = table[table["group"].isin(names)]
    gaps = table["difference"].abs().fillna(0)
    standing_out = (gaps + gaps * 100 * table["significant"]).groupby(table["topic"]).max()
    topics = standing_out.nlargest(
        np.clip(table["topic"][table["significant"]].nunique(), *_GRID_TOPICS)
    ).index
    digits = int(len(names) <= _ROOMY_GROUPS)
    shown, titles = table[table["topic"].isin(topics)], topic_titles(study)
    differences = shown["difference"].where(shown["significant"], 0)
    cells = Cells(
        names.get_indexer(shown["group"]),
        topics.get_indexer(shown["topic"]),
        np.sign(differences) * np.sqrt(differences.abs() / (differences.abs().max() or 1)),
        [
            f"{r.estimate * 100:.{digits}f}{('▲' if r.difference > 0 else '▼') * r.significant}"
            for r in shown.itertuples()
        ],
        hover=[
            f"{titles[topic]}\n{group}: {detail}"
            for topic, group, detail in zip(
                shown["topic"], shown["group"], _with_interval(shown, percent), strict=True
            )
        ],
        ids=shown["topic"].tolist(),
    )
    small = set(shown["group"][shown["small_base"]])
    x = Axis.of_names((f"† {name}" if name in small else name for name in names), downward=False)
    plot = Plot([cells], x, Axis.of_names(titles[topic] for topic in topics), ROW_HEIGHT * len(topics))
    caption = f"Per cent of each group's text. ▲ is clearly above {_yardstick(effects)}, ▼ clearly below."
    caption += " † Fewer than 30 documents." * bool(small)
    caption += f" Shown: the {len(topics)} topics that differ most." * (
        len(topics) < table["topic"].nunique()
    )
    caption += f" Only the {len(names)} largest of {len(sizes)} groups are drawn." * (len(names) < len(sizes))
    return Chart("Topic shares by group", caption, effects.table, plot)


def _days(times: pd.Series) -> np.ndarray:
    return times.to_numpy(dtype="datetime64[D]").astype(float)


def _time_axis(table: pd.DataFrame, ends_only: bool) -> Axis:
    periods = table.drop_duplicates("time").sort_values("time")
    periods = periods.iloc[[0, -1]] if ends_only else periods
    days = _days(periods["time"])
    ticks: dict[float, str] = {}
    for day, period in zip(days, periods["period"], strict=True):
        if not ticks or day - max(ticks) >= np.ptp(days) * (len(period) + 3) / 70:
            ticks[day] = period.removeprefix("Week of " * ends_only)
    return Axis(ticks=ticks)


def trends(study: "Study", trend: "Findings", topics: Sequence[int], *, small: bool = False) -> Chart:
    """A `small` chart is a third of a page wide, and leaves the naming of its one topic to its title."""
    data, titles = trend.table[trend.table["topic"].isin(topics)], topic_titles(study)
    # One wide interval must not flatten the lines, so bands are cut off here.
    ceiling = min(data[["estimate", "high"]].max().max(), 1.5 * data["estimate"].max()) if len(data) else 1
    group_names = list(data["group"].unique())
    bands: list[Mark] = []
    lines: list[Mark] = []
    for place, ((topic, group), series) in enumerate(data.groupby(["topic", "group"], sort=False)):
        series = series.sort_values("time")
        if len(group_names) == 1:
            name, colour = titles[topic], of_topic(topic)
        else:
            name = str(group) if len(topics) == 1 else f"{group}: {titles[topic]}"
            colour = of_label(
                study.classes.index(group) if group in study.classes and len(topics) == 1 else place
            )
        days, values, few = (
            _days(series["time"]),
            series["estimate"].to_numpy(),
            series["small_base"].to_numpy(),
        )
        # Where other periods have a fair base, a small one's wide interval is left to its hover text.
        high = series["high"].mask(few & ((~few).sum() > 1))
        details = zip(series["period"], _with_interval(series, percent), strict=True)
        hover = np.array([f"{name}\n{period}: {detail}" for period, detail in details], dtype=object)
        bands.append(Band.between(days, series["low"].clip(0, ceiling), high.clip(0, ceiling), colour))
        lines.append(Line(days, values, colour))
        dots = partial(Points, colour=colour, size=5 if small else 7, symbol=SYMBOLS[place % len(SYMBOLS)])
        lines.append(
            dots(days, values, name="" if small else name, hover=list(hover), ids=[topic] * len(days))
        )
        lines.append(dots(days[few], values[few], hollow=True))
    y = Axis("" if small else SHARE_AXIS.title, percent=True, span=(0, 1.03 * ceiling or 1))
    plot = Plot([*bands, *lines], _time_axis(trend.table, small), y, 110 if small else 260)
    caption = "Bands are 95% intervals." + _SMALL_BASE * bool(data["small_base"].any())
    return Chart(titles[topics[0]] if small else "Topic shares over time", caption, data, plot)


def net_promoter(bands: pd.DataFrame) -> Chart:
    """From any table with the columns detractors, passives, promoters and nps."""
    shown = bands.dropna(subset="nps")
    names = [f"{t} · {name}" for t, name in shown["name"].items()] if "name" in shown else list(shown.index)
    rows, end = np.arange(len(shown)), np.ones(len(shown))
    marks: list[Mark] = []
    # Each band is drawn over the longer one before it.
    for column, name, colour in (
        ("promoters", "Promoters (9–10)", ACCENT),
        ("passives", "Passives (7–8)", NEUTRAL),
        ("detractors", "Detractors (0–6)", AGAINST),
    ):
        hover = [f"{name}: {percent(share)}" for share in shown[column]]
        marks.append(Bars(end, rows, [colour] * len(rows), name=name, hover=hover))
        end = end - shown[column].to_numpy()
    marks.append(Labels(np.ones(len(rows)), rows, [f"NPS {nps:+.0f}" for nps in shown["nps"]], colour=INK))
    x = Axis("Share of respondents", percent=True)
    plot = Plot(marks, x, Axis.of_names(names), ROW_HEIGHT * max(len(rows), 2))
    caption = "From the left: detractors, passives, promoters. NPS is promoters minus detractors, in points."
    return Chart("Net Promoter bands", caption, bands, plot)
