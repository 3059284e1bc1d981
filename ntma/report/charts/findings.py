"""What goes with the outcome, who says what, and what is changing."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ntma.analysis.effects import SMALL_BASE
from ntma.report.charts.rows import ROW_HEIGHT, interval_rows, stacked_rows
from ntma.report.colours import ACCENT, AGAINST, MUTED, NEUTRAL, Colour, of_label, of_topic
from ntma.report.drawing import Axis, Band, Cells, Chart, Labels, Line, Mark, Plot, Points
from ntma.report.drawing.lettering import shorten, text_width
from ntma.report.drawing.marks import SYMBOLS
from ntma.report.sentences import answers_in_words, clearest_first, interval, is_score, scope_in_words, signed
from ntma.report.wording import number, p_value, percent, quoted, topic_titles
from ntma.study import Filters, Findings, Study
from ntma.study.findings.trends import MOST_LINES
from ntma.study.periods import in_periods

TONE_TITLES = {"complaint": "Complaints", "praise": "Praise"}
_LEVELS = {
    "mentions": "Answers that raise it",
    "complaints": "Answers that complain of it",
    "praise": "Answers that praise it",
    "share": "Share of text",
}
_WHAT = {"complaints": "Complaints", "praise": "Praise"}
_TONE_COLOURS = {"complaint": AGAINST, "praise": ACCENT}
_SMALL_BASE = f"Hollow marks rest on fewer than {SMALL_BASE} answers."
_COULD_BE_CHANCE = (
    "A hollow mark could be chance, given how many topics were tested, or only the length of answers."
)
_GRID_GROUPS = 12
_ROOMY_GROUPS = 8
_ROW_GROUPS = 25
_GRID_TOPICS = (8, 16)  # the fewest and the most
_MOST_PERIODS = 200
_PLOT_WIDTH = 620  # pixels, at the least
_POINTS_NAMED = 10
_FEWEST_DRAWN = 10


def drivers(
    study: Study, drivers: Findings, label: str | None = None, top: int = 12, *, tone: str | None = None
) -> Chart:
    """With `tone`, the complaints or the praise alone."""
    data = driver_rows(drivers, label, tone)
    label = _label(drivers, label)
    score = is_score(drivers)
    by_impact = drivers.measure == "mentions" and (score or tone is not None)
    value, low, high = ("impact", "impact_low", "impact_high") if by_impact else ("estimate", "low", "high")
    ranked = clearest_first(_sound(data).dropna(subset=value))
    if score and not by_impact:  # both ends, even if one is much the stronger
        ranked = ranked.iloc[ranked.groupby(ranked["estimate"] > 0).cumcount().argsort(kind="stable")]
    shown = ranked.head(top)
    shown = shown.sort_values(value, ascending=bool(by_impact and shown[value].min() < -shown[value].max()))
    scale = 1 if score else 100
    rows = scale * pd.DataFrame({"value": shown[value], "low": shown[low], "high": shown[high]})
    rows = rows.assign(
        name=shown["topic"].map(topic_titles(study)),
        text=[signed(each, drivers, value) for each in shown[value]],
        detail=[_driver_detail(drivers, row) for row in shown.itertuples()],
        colour=[of_topic(topic) for topic in shown["topic"]],
        hollow=~_stands(shown),
        id=shown["topic"],
    )
    caption = f"Lines are 95% intervals. {_COULD_BE_CHANCE}"
    if by_impact:
        title = f"{TONE_TITLES.get(tone or '', 'Topics')} by impact on {quoted(label)}"
        if score:
            axis = f"Impact on the mean {quoted(label)}"
        else:
            axis = f"Impact on the share of {quoted(label)}, in points"
        caption = f"Impact is the share who raise it times their gap. {caption}"
    elif score:
        title = f"Topics that go with a higher or lower {quoted(label)}"
        axis = "Difference in score for 10 points more of the topic"
    else:
        title = f"Topics that go with {quoted(label)}"
        axis = _gap_axis(drivers, label) if "impact" in data else "Difference in share of text, in points"
    caption = _caption(
        (caption, True),
        (
            "Left out: topics that are no subject, unstable or refuted by the check.",
            len(_sound(data)) < len(data),
        ),
        ("These are associations, not causes.", True),
    )
    return _chart(drivers, title, caption, data, interval_rows(rows, Axis(axis), zero_line=True))


def frequency_and_gap(study: Study, drivers: Findings, label: str | None = None) -> Chart:
    """How many raise each topic against the gap in their outcome, for findings that count mentions."""
    tones: Sequence[str | None] = [None] if drivers.by_tone is None else list(TONE_TITLES)
    data = pd.concat([driver_rows(drivers, label, tone) for tone in tones], ignore_index=True)
    shown = _sound(data.assign(gap=data["estimate"] * (1 if is_score(drivers) else 100))).dropna(subset="p")
    shown = shown[~shown["small_base"] | shown["significant"]] if (~shown["small_base"]).any() else shown
    titles = topic_titles(study)
    right = 1.2 * max([0.01, *shown["rate"]])
    marks: list[Mark] = [Line.guide([0, right], [0, 0])]
    for place, tone in enumerate(tones):
        for clear, part in (shown if tone is None else shown[shown["tone"] == tone]).groupby(_stands(shown)):
            hover = [f"{titles[row.topic]}\n{_driver_detail(drivers, row)}" for row in part.itertuples()]
            name = TONE_TITLES.get(tone or "", "") if clear else ""
            style: dict[str, Any] = {
                "symbol": SYMBOLS[place],
                "hollow": not clear,
                "name": name,
                "hover": hover,
            }
            colour = _TONE_COLOURS.get(tone or "", ACCENT)
            marks.append(Points(part["rate"], part["gap"], colour, ids=list(part["topic"]), **style))
    named = clearest_first(shown, "impact").query("headline").head(_POINTS_NAMED)
    names = [f" {shorten(titles[topic], 24)} " for topic in named["topic"]]
    marks += _names_apart(named, names, shown, right)
    x = Axis(_level_axis(drivers).title, percent=True, span=(0, right))
    caption = f"The further right and the further from the line, the greater the impact. {_COULD_BE_CHANCE}"
    plot = Plot(marks, x, Axis(_gap_axis(drivers, _label(drivers, label))), 320)
    return _chart(drivers, "How many raise it, and how large the gap is", caption, data, plot)


def driver_rows(drivers: Findings, label: str | None, tone: str | None = None) -> pd.DataFrame:
    table = drivers.table
    if tone is not None and drivers.by_tone is not None:
        table = drivers.by_tone[drivers.by_tone["tone"] == tone]
    return table[table["label"] == _label(drivers, label)]


def _sound(rows: pd.DataFrame) -> pd.DataFrame:
    weak = rows["weak_topic"] | rows["refuted"]
    return rows if weak.all() else rows[~weak]


def _stands(rows: pd.DataFrame) -> pd.Series:
    """Whether a test is drawn as clear."""
    return rows["significant"] & ~rows["length"] & ~rows["refuted"]


def _enough(rows: pd.DataFrame) -> pd.DataFrame:
    """A rate among a handful of answers would be the loudest mark on a chart."""
    return rows if (rows["n"] < _FEWEST_DRAWN).mean() > 0.8 else rows[rows["n"] >= _FEWEST_DRAWN]


def _label(drivers: Findings, label: str | None) -> str:
    return drivers.table["label"].iloc[0] if label is None else label


def _gap_axis(drivers: Findings, label: str) -> str:
    if is_score(drivers):
        return f"Gap in {quoted(label)}"
    return f"Gap in the share of {quoted(label)}, in points"


def _driver_detail(drivers: Findings, row: Any) -> str:
    lines = [f"Gap: {signed(row.estimate, drivers)} (95% interval {interval(row.low, row.high, drivers)})"]
    if drivers.measure == "mentions":
        margins = interval(row.impact_low, row.impact_high, drivers, "impact")
        impact = f"{signed(row.impact, drivers, 'impact')} ({margins})"
        lines = [answers_in_words(drivers, row), *lines, f"Impact: {impact}"]
    return "\n".join([*lines, f"Adjusted p: {p_value(row.p_adjusted)}"])


def _names_apart(named: pd.DataFrame, names: list[str], points: pd.DataFrame, width: float) -> list[Labels]:
    """Each name on the side where it meets no earlier name, and if possible no point."""
    line = (np.ptp([0, *points["gap"]]) or 1) / 24
    taken: list[tuple[float, float, float]] = []  # left, right, height
    dots = [(rate, rate, gap) for rate, gap in zip(points["rate"], points["gap"], strict=True)]
    labels = []
    for x, y, name in zip(named["rate"], named["gap"], names, strict=True):
        length = text_width(name) * width / _PLOT_WIDTH
        sides = {"right": (x, x + length, y), "left": (x - length, x, y)}

        def meets(box: tuple[float, float, float], others: list[tuple[float, float, float]]) -> int:
            return sum(
                box[0] < end and start < box[1] and abs(box[2] - at) < line for start, end, at in others
            )

        if free := [side for side, box in sides.items() if box[0] >= 0 and not meets(box, taken)]:
            side: Any = min(free, key=lambda side: meets(sides[side], dots))
            taken.append(sides[side])
            labels.append(Labels([x], [y], [name], side, MUTED))
    return labels


def groups(study: Study, effects: Findings, topic: int) -> Chart:
    data = effects.table[effects.table["topic"] == topic]
    shown = data[data["group"].isin(_groups_drawn(data, _ROW_GROUPS))]
    if len(data) > _GRID_GROUPS and not effects.ordered:
        shown = shown.sort_values("estimate", ascending=False)
    rows = shown[["low", "high"]].assign(
        name=shown["group"].astype(str),
        value=shown["estimate"],
        text=shown["estimate"].map(percent) + np.where(_stands(shown), " *", ""),
        detail=_levels(effects, shown),
        colour=[of_topic(topic)] * len(shown),
        hollow=shown["small_base"],
        id=shown["group"],
    )
    caption = _caption(
        ("Lines are 95% intervals.", True),
        (f"* differs from {_yardstick(effects)} by more than chance.", _stands(shown).any()),
        (_SMALL_BASE, shown["small_base"].any()),
        (_groups_left_out(len(shown), len(data)), len(shown) < len(data)),
    )
    title = f"{topic_titles(study)[topic]}, by {quoted(effects.column)}"
    return _chart(effects, title, caption, data, interval_rows(rows, _level_axis(effects)))


def group_overview(study: Study, effects: Findings) -> Chart:
    names = _groups_drawn(effects.table, _GRID_GROUPS)
    n_groups = effects.table["group"].nunique()
    table = effects.table[effects.table["group"].isin(names)]
    if not table["weak_topic"].all():
        table = table[~table["weak_topic"]]
    n_topics = np.clip(table["topic"][_stands(table)].nunique(), *_GRID_TOPICS)
    topics = pd.Index(clearest_first(table, "difference")["topic"].unique()[:n_topics])
    shown = table[table["topic"].isin(topics)]
    titles = topic_titles(study)
    differences = shown["difference"].where(_stands(shown), 0)
    digits = 1 if len(names) <= _ROOMY_GROUPS and effects.measure == "share" else 0
    arrows = np.select([differences > 0, differences < 0], ["▲", "▼"], "")
    details = zip(shown["topic"], shown["group"], _levels(effects, shown), strict=True)
    cells = Cells(
        names.get_indexer(shown["group"]),
        topics.get_indexer(shown["topic"]),
        np.sign(-differences if effects.measure == "complaints" else differences)  # in complaint's colour
        * np.sqrt(differences.abs() / (differences.abs().max() or 1)),
        [f"{level:z.{digits}%}{arrow}" for level, arrow in zip(shown["estimate"], arrows, strict=True)],
        hover=[f"{titles[topic]}\n{group}: {detail}" for topic, group, detail in details],
        ids=shown["topic"].tolist(),
    )
    small = set(shown["group"][shown["small_base"]])
    x = Axis.of_names((f"† {name}" if name in small else name for name in names), downward=False)
    plot = Plot([cells], x, Axis.of_names(titles[topic] for topic in topics), ROW_HEIGHT * len(topics))
    caption = _caption(
        (f"{_level_axis(effects).title}, in each group.", True),
        (f"▲ is clearly above {_yardstick(effects)}, ▼ clearly below.", differences.any()),
        (f"† Fewer than {SMALL_BASE} answers.", small),
        (f"Shown: the {len(topics)} topics that differ most.", len(topics) < table["topic"].nunique()),
        (_groups_left_out(len(names), n_groups), len(names) < n_groups),
    )
    title = f"{_WHAT.get(effects.measure, 'Topics')} by {quoted(effects.column)}"
    return _chart(effects, title, caption, effects.table, plot)


def waves(study: Study, found: Findings, top: int = 12) -> Chart:
    """Each topic's change from the earlier wave to the later."""
    later = found.table[found.table["group"] != found.reference]
    shown = clearest_first(_sound(later), "difference").head(top).sort_values("difference", ascending=False)
    ends = {"difference": "value", "difference_low": "low", "difference_high": "high"}
    rows = shown[list(ends)].rename(columns=ends)
    rows = (100 * rows).assign(
        name=shown["topic"].map(topic_titles(study)),
        text=[signed(change, found) for change in shown["difference"]],
        detail=_levels(found, shown),
        colour=[of_topic(topic) for topic in shown["topic"]],
        hollow=~_stands(shown),
        id=shown["topic"],
    )
    title = f"From {quoted(found.reference)} to {quoted(later['group'].iloc[0])}"
    plot = interval_rows(rows, Axis("Change, in points"), zero_line=True)
    caption = f"{_level_axis(found).title}. Lines are 95% intervals. {_COULD_BE_CHANCE}"
    return _chart(found, title, caption, found.table, plot)


def _groups_drawn(table: pd.DataFrame, most: int) -> pd.Index:
    """In their own order: the few that stand out most, and the largest."""
    table = _enough(table)
    standing_out = clearest_first(table, "difference").query("headline")["group"].unique()[: most // 3]
    largest = table.sort_values("n", ascending=False, kind="stable")["group"].unique()
    names = pd.Index(table["group"].unique())
    return names[names.isin(list(dict.fromkeys([*standing_out, *largest]))[:most])]


def _groups_left_out(n_drawn: int, n_groups: int) -> str:
    return f"Drawn: {n_drawn} of {n_groups} groups, the largest and those that stand out."


def _yardstick(effects: Findings) -> str:
    return "the other groups" if effects.reference is None else quoted(effects.reference)


def trends(study: Study, trend: Findings, topics: Sequence[int], *, small: bool = False) -> Chart:
    """A `small` chart is a third of a page wide, and leaves the naming of its one topic to its title."""
    data = trend.table[trend.table["topic"].isin(topics)]
    titles = topic_titles(study)
    n_groups = trend.table["group"].nunique()
    groups = _lines_drawn(trend, topics)
    shown = _enough(data[data["group"].isin(groups)])
    marks: list[list[Mark]] = []
    for place, ((topic, group), series) in enumerate(shown.groupby(["topic", "group"], sort=False)):
        name = titles[topic]
        colour = of_topic(topic)
        if n_groups > 1:
            name = str(group) if len(topics) == 1 else f"{group}: {name}"
            colour = _label_colour(study, group if len(topics) == 1 else None, place)
        hover = [
            f"{name}\n{when}: {level}"
            for when, level in zip(series["period"], _levels(trend, series), strict=True)
        ]
        banded = n_groups == 1 or len(groups) <= 2
        marks.append(_series(series, colour, place, "" if small else name, hover, topic, small, banded))
    y = Axis("" if small else _level_axis(trend).title, percent=True, span=(0, _ceiling(shown)))
    plot = Plot(
        _bands_first(marks),
        _time_axis(trend, shown if len(shown) else trend.table, small),
        y,
        110 if small else 260,
    )
    caption = _caption(
        ("Pale ranges are 95% intervals.", len(groups) <= 2),
        (_SMALL_BASE, shown["small_base"].any()),
        (f"Periods with under {_FEWEST_DRAWN} are not drawn.", len(shown) < data["group"].isin(groups).sum()),
        (_groups_left_out(len(groups), n_groups), len(groups) < n_groups),
    )
    title = titles[topics[0]] if small or len(topics) == 1 else "Topics over time"
    return _chart(trend, title, caption, data, plot)


def _ceiling(shown: pd.DataFrame) -> float:
    """Neither one wide interval nor a handful of answers may flatten the lines."""
    solid = shown if shown["small_base"].all() else shown[~shown["small_base"]]
    of_intervals = min(solid["high"].max(), 1.5 * solid["estimate"].max())
    ceiling = max(of_intervals, shown["estimate"].max())
    return 1.03 * ceiling if ceiling > 0 else 1


def outcome_over_time(study: Study, trend: Findings) -> Chart:
    data = trend.outcome
    assert data is not None
    is_share = bool(data["is_share"].any())
    written: Callable[[float], str] = percent if is_share else number
    marks = []
    for place, (label, series) in enumerate(_enough(data).groupby("label", sort=False)):
        hover = [f"{label}\n{row.period}: {_with_interval(row, written)}" for row in series.itertuples()]
        colour = _label_colour(study, label, place)
        marks.append(_series(series, colour, place, str(label) if is_share else "", hover, None, False, True))
    outcome = quoted(study.label_column)
    y = Axis("Share of rows" if is_share else f"Mean {outcome}", percent=is_share)
    caption = _caption(
        ("Pale ranges are 95% intervals. Rows with no comment count too.", True),
        (f"There is also a change in {trend.shifting}.", trend.shifting),
        (_SMALL_BASE, data["small_base"].any()),
    )
    plot = Plot(_bands_first(marks), _time_axis(trend, _enough(data), False), y, 200)
    title = f"{outcome if is_share else y.title} over time"
    return Chart(title, caption, data.drop(columns="is_share"), plot, scope_in_words(trend.filters))


def _lines_drawn(trend: Findings, topics: Sequence[int]) -> list[str]:
    tests = pd.concat([trend.tests, trend.changes.assign(small_base=False)])  # type: ignore[union-attr]
    standing_out = clearest_first(tests[tests["topic"].isin(topics)]).query("headline")["group"].unique()[:2]
    largest = tests.sort_values("n", ascending=False, kind="stable")["group"]
    return list(dict.fromkeys([*standing_out, *largest]))[:MOST_LINES]


def _series(
    series: pd.DataFrame,
    colour: Colour,
    place: int,
    name: str,
    hover: list[str],
    topic: int | None,
    small: bool,
    banded: bool,
) -> list[Mark]:
    days = _days(series["time"])
    values = series["estimate"].to_numpy()
    few = series["small_base"].to_numpy()
    dots = partial(Points, colour=colour, size=5 if small else 7, symbol=SYMBOLS[place % len(SYMBOLS)])
    ids = None if topic is None else [topic] * len(days)
    marks: list[Mark] = [
        Line(days, values, colour),
        dots(days, values, name=name, hover=hover, ids=ids),
        dots(days[few], values[few], hollow=True),
    ]
    # Where other periods have a fair base, a small one's wide interval is left to its hover text.
    high = series["high"].mask(few & ((~few).sum() > 1))
    return [Band.between(days, series["low"], high, colour), *marks] if banded else marks


def _bands_first(series: list[list[Mark]]) -> list[Mark]:
    return sorted((mark for marks in series for mark in marks), key=lambda mark: not isinstance(mark, Band))


def _label_colour(study: Study, label: object, place: int) -> Colour:
    return of_label(study.classes.index(str(label)) if label in study.classes else place)


def _days(times: pd.Series) -> np.ndarray:
    return times.to_numpy(dtype="datetime64[D]").astype(float)


def _time_axis(trend: Findings, drawn: pd.DataFrame, ends_only: bool) -> Axis:
    """With the empty periods too, unless they are very many: a slide's chart spaces its periods evenly."""
    every_day = pd.Series(pd.date_range(drawn["time"].min(), drawn["time"].max(), unit="s"))
    levels, starts = in_periods(every_day, str(trend.period))
    if len(starts) > _MOST_PERIODS:
        return Axis.of_periods(_days(drawn["time"]), drawn["period"], ends_only=ends_only)
    return Axis.of_periods(_days(starts), levels.cat.categories, ends_only=ends_only)


def net_promoter(bands: pd.DataFrame, filters: Filters | None = None) -> Chart:
    """From any table with the columns detractors, passives, promoters and nps."""
    shown = bands.dropna(subset="nps")
    series = {
        "Detractors (0–6)": (shown["detractors"], AGAINST),
        "Passives (7–8)": (shown["passives"], NEUTRAL),
        "Promoters (9–10)": (shown["promoters"], ACCENT),
    }
    names = list(shown.get("name", shown.index))
    texts = [f"NPS {nps:+.0f}" for nps in shown["nps"]]
    plot = stacked_rows(names, series, Axis("Share of respondents", percent=True), texts)
    caption = "From the left: detractors, passives, promoters. NPS is promoters minus detractors, in points."
    return Chart("Net Promoter bands", caption, bands, plot, scope_in_words(filters))


def _chart(found: Findings, title: str, caption: str, data: pd.DataFrame, plot: Plot) -> Chart:
    return Chart(title, caption, data, plot, scope_in_words(found.filters, found.controls))


def _level_axis(found: Findings) -> Axis:
    title = _LEVELS[found.measure]
    return Axis(f"{title} (estimate)" if found.estimated else title, percent=True)


def _levels(found: Findings, rows: pd.DataFrame) -> list[str]:
    return [
        _with_interval(row, percent)
        + (f"\nCounted: {answers_in_words(found, row)}" if found.measure != "share" else "")
        for row in rows.itertuples()
    ]


def _with_interval(row: Any, written: Callable[[float], str]) -> str:
    return f"{written(row.estimate)} (95% interval {written(row.low)} to {written(row.high)}), n = {row.n:,}"


def _caption(*parts: tuple[str, object]) -> str:
    return " ".join(words for words, holds in parts if holds)
