"""Findings in words, written once for the app and the reports."""

import calendar
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ntma.analysis.regression import LEVEL
from ntma.report.counts import count_in_words
from ntma.report.counts import out_of as out_of
from ntma.report.wording import counted, decimal, listed, number, percent, points, quoted, whole_percent
from ntma.study import Between, Filters, Findings

SEGMENTS_SUMMARISED = 4
_MAIN = {"drivers": 4, "waves": 2, "groups": 1, "trend": 2}  # sentences from each finding
_MEASURED = {
    "mentions": "Mentions of ",
    "complaints": "Complaints about ",
    "praise": "Praise for ",
    "share": "The share of text on ",
}
_VERBS = {"complaint": "complain about", "praise": "praise"}


@dataclass(frozen=True)
class Topic:
    id: int
    name: str

    def __str__(self) -> str:
        return quoted(self.name)


@dataclass(frozen=True)
class Sentence:
    """Plain text around at most one topic, which a page can make a link. `detail` may be left off a slide."""

    before: str
    topic: Topic | None = None
    after: str = ""
    detail: str = ""
    p: float = 0.0  # adjusted within its own table
    doubtful: bool = False  # worth telling on its own page, but not in a summary

    @property
    def title(self) -> str:
        return f"{self.before}{self.topic or ''}{self.after}"

    @property
    def topics(self) -> list[int]:
        return [self.topic.id] if self.topic else []

    def __str__(self) -> str:
        return f"{self.title} {self.detail}".rstrip()


def headlines(found: Findings, label: str | None = None) -> list[Sentence]:
    """The clear findings, most important first, or else one sentence on why there are none."""
    if found.question == "drivers":
        sentences = list(_drivers(found, label))
    elif found.question == "trend":
        sentences = list(_trend(found))
    else:
        sentences = list(_groups(found))
    return sentences or [_nothing(found, label)]


def main_findings(findings: Sequence[Findings]) -> list[tuple[Findings, Sentence]]:
    """The best few of each. That groups do not differ is left out, as few would have expected them to."""
    level = LEVEL / max(len(findings), 1)  # the summary as a whole is then wrong no more often than one table
    chosen: list[tuple[Findings, Sentence]] = []
    for found in findings:
        sentences = [
            sentence for sentence in headlines(found) if not sentence.doubtful and sentence.p < level
        ]
        of_complaints = found.measure == "complaints"
        if found.question == "groups" or of_complaints:  # segments overlap, and would tell of one thing twice
            kind = found.question, found.measure
            told = [sentence.topic for old, sentence in chosen if (old.question, old.measure) == kind]
            sentences = [sentence for sentence in sentences if sentence.topic and sentence.topic not in told]
        if not of_complaints and (moved := outcome_moved(found)) and moved.p < level:
            chosen.append((found, moved))
        chosen += [
            (found, sentence) for sentence in sentences[: 1 if of_complaints else _MAIN[found.question]]
        ]
    return chosen


def outcome_moved(found: Findings) -> Sentence | None:
    """The clear change in the outcome itself, if a trend or a pair of waves has one."""
    if found.outcome_change is None or not found.outcome_change["significant"].any():
        return None
    clear = found.outcome_change.query("significant")
    longest = clear["start"] == found.outcome_change["start"].iloc[0]
    if longest.any():
        clear = clear[longest]
    clear = clear.sort_values("estimate", ascending=False)  # of two labels, the one that gained
    row = max(clear.itertuples(), key=lambda row: round(abs(row.estimate), 9))
    written = whole_percent if row.is_share else number
    what = "The share labelled" if row.is_share else "The mean"
    early, late = _stretches(found, row)
    words = (
        f"{what} {quoted(row.label)} {_direction(row.estimate)} from {written(row.before)} in {early} "
        f"to {written(row.after)} in {late}."
    )
    doubt = f" There is also a change in {found.shifting}." if found.shifting else ""
    return Sentence(words + doubt, p=row.p_adjusted)


def filters_in_words(filters: Filters | None) -> str:
    def rule(kept: Any) -> str:
        if not isinstance(kept, Between):
            return kept if isinstance(kept, str) else " or ".join(map(str, kept))
        ends = (("from", kept.low), ("up to", kept.high))
        return " ".join(
            f"{word} {format(end, '.10g' if isinstance(end, float) else '')}"
            for word, end in ends
            if end is not None
        )

    return "; ".join(f"{column}: {rule(kept)}" for column, kept in (filters or {}).items() if kept)


def scope_in_words(filters: Filters | None, controls: Sequence[str] = ()) -> str:
    """What a chart must say of itself once it is saved, and has left the page that said it."""
    words = []
    if rules := filters_in_words(filters):
        words.append(f"Filtered by {rules}.")
    if controls:
        words.append(f"Adjusted for {listed(controls)}.")
    return " ".join(words)


def small_print(found: Findings) -> str:
    return f"{found.basis} {found.note}"


def is_score(drivers: Findings) -> bool:
    """Whether the outcome is a number, whose gaps are in its own units and not in percentage points."""
    return "share" not in drivers.table


def signed(value: float, found: Findings, column: str = "estimate") -> str:
    """An effect on the finding's own scale. A score's have the decimals that suit their column."""
    if found.question != "drivers" or not is_score(found):
        return points(value)
    largest = np.nanmax([0, *np.abs(found.table[column].to_numpy())])
    written = decimal(value, len(number(largest).partition(".")[2]) - (0 < largest < 1))
    return f"+{written}" if value >= 0 else written


def interval(low: float, high: float, found: Findings, column: str = "estimate") -> str:
    return "not tested" if pd.isna(low) else f"{signed(low, found, column)} to {signed(high, found, column)}"


def verdict(row: Any) -> str:
    if pd.isna(row.p):
        return "Not tested"
    if not row.significant:
        return "No"
    if row.length:
        return "No: the answers differ in length"
    if row.refuted:
        return "Refuted by the check"
    return "Yes, but a weak topic" if row.weak_topic else "Yes"


def answers_in_words(found: Findings, row: Any) -> str:
    """Where some counts are checked, the others must not pass for checked too."""
    words = count_in_words(row, with_base=True)
    if found.checked and not getattr(row, "checked", False):
        return words.replace(")", ", unchecked)")
    return words


def driver_columns(found: Findings, rows: pd.DataFrame) -> dict[str, list[str]]:
    """The figures of some rows of `table` or `by_tone`, by heading."""
    each = list(rows.itertuples())
    unit = "" if is_score(found) else ", in points"
    columns = {}
    if found.measure == "mentions":
        columns["Answers"] = [answers_in_words(found, row) for row in each]
    if "share" in rows:
        columns["With the label"] = [percent(row.share) for row in each]
        columns["Without it"] = [percent(row.share_rest) for row in each]
    columns[f"Gap{unit}"] = [signed(row.estimate, found) for row in each]
    columns["95% interval"] = [interval(row.low, row.high, found) for row in each]
    if found.measure == "mentions":
        columns[f"Impact{unit}"] = [signed(row.impact, found, "impact") for row in each]
    return columns


def group_columns(found: Findings, rows: pd.DataFrame) -> dict[str, list[str]]:
    each = list(rows.itertuples())
    columns = {}
    if found.measure != "share":
        columns["Answers"] = [answers_in_words(found, row) for row in each]
    if found.measure == "share" or found.estimated:
        name = "Share of text" if found.measure == "share" else "Estimate"
        if found.estimated:
            name += f" ({found.estimated})"
        columns[name] = [percent(row.estimate) for row in each]
    columns["Difference, in points"] = [points(row.difference) for row in each]
    columns["95% interval"] = [
        "–" if row.group == found.reference else interval(row.difference_low, row.difference_high, found)
        for row in each
    ]
    return columns


def wave_columns(found: Findings, rows: pd.DataFrame) -> dict[str, list[str]]:
    """For rows of the later wave."""
    earlier = found.table[found.table["group"] == found.reference].set_index("topic").loc[rows["topic"]]
    before = group_columns(found, earlier)
    after = group_columns(found, rows)
    level = next(iter(after))
    return {"Before": before[level], "Now": after.pop(level)} | after


def trend_columns(found: Findings, rows: pd.DataFrame) -> dict[str, list[str]]:
    return {
        "At first": [percent(rate) for rate in rows["before"]],
        "At the end": [percent(rate) for rate in rows["after"]],
        "Change, in points": [points(change) for change in rows["after"] - rows["before"]],
        "Along a line": [points(change) for change in rows["estimate"]],
        "95% interval": [interval(row.low, row.high, found) for row in rows.itertuples()],
    }


def clearest_first(rows: pd.DataFrame, size: str | None = None) -> pd.DataFrame:
    """Headlines, the others that stand out from chance, then the rest; within each, small bases go last."""
    size = size or ("impact" if "impact" in rows else "estimate")
    keys = [
        rows[size].abs().fillna(0),
        ~(rows["small_base"] & ~rows["headline"]),
        rows["significant"],
        rows["headline"],
    ]
    return rows.iloc[np.lexsort([-key.to_numpy(float) for key in keys])]


def largest_topics(trend: Findings) -> list[int]:
    """By their count over all periods, with the weak ones last."""
    assert trend.tests is not None
    weak = (trend.tests["weak_topic"] | trend.tests["refuted"]).groupby(trend.tests["topic"]).any()
    counts = trend.table.groupby("topic")["mentions"].sum()
    return counts.index[np.lexsort([-counts, weak])].tolist()


def surest_differences(found: Findings) -> pd.DataFrame:
    """By the end of the interval nearer to zero, so that a small group's luck does not come first."""
    table = found.table.dropna(subset="difference")
    surely = table["difference_low"].clip(lower=0) - table["difference_high"].clip(upper=0)
    table = clearest_first(table.assign(surely=surely.fillna(0)), "surely").drop(columns="surely")
    # Of two groups, one's excess is the other's lack.
    mirrored = found.reference is None and table["group"][~table["small_base"]].nunique() == 2
    return table[table["difference"] > 0] if mirrored else table


# Drivers


def label_of_complaints(drivers: Findings) -> str | None:
    """Where there is tone, the outcome or the label that complaints go with most."""
    if drivers.by_tone is None:
        return None
    complaints = drivers.by_tone[drivers.by_tone["tone"] == "complaint"]
    return complaints.groupby("label")["impact"].sum().idxmax() if len(complaints) else None


def headlines_of_tone(drivers: Findings, label: str | None, tone: str) -> list[Sentence]:
    clear = clearest_first(_of_label(drivers.by_tone, label).query("headline and tone == @tone"))
    nothing = Sentence(f"No {tone} goes clearly with {quoted(label or drivers.column)}.")
    return [_gap(drivers, row) for row in clear.itertuples()] or [nothing]


def _drivers(found: Findings, label: str | None) -> Iterator[Sentence]:
    table = _of_label(found.table, label)
    clear = table[table["headline"]]
    if found.by_tone is not None and (rows := _toned_drivers(found, clear, label)):
        yield from (_gap(found, row) for row in rows)
    elif is_score(found):
        yield from (_gap(found, row) for row in clearest_first(clear).itertuples())
    else:
        rising = clear[clear["estimate"] > 0]
        if label is None:
            rising = rising.drop_duplicates("label").sort_values("n", ascending=False, kind="stable")
        yield from (_typical_of_label(found, row) for row in (rising if len(rising) else clear).itertuples())


def _toned_drivers(found: Findings, overall: pd.DataFrame, label: str | None) -> list[Any]:
    """Three things to fix, one to keep, and then the rest."""
    clear = _of_label(found.by_tone, label).query("headline")
    if label is None and not is_score(found):  # each gap once, from the side of the label that gains
        clear = clear[clear["estimate"] > 0]
    clear = clearest_first(clear).drop_duplicates(["topic", "tone"])
    # Where plain mentions carry most of a topic's impact, its tone is beside the point.
    plain = clear.drop_duplicates("topic").query("tone == 'neutral'")
    plain = plain[~_tone_matters(found, clear, plain)][["label", "topic"]]
    toned = clear[~clear["topic"].isin(plain["topic"])]
    complaints, praise = (list(toned[toned["tone"] == tone].itertuples()) for tone in _VERBS)
    to_fix = abs(complaints[0].impact) if complaints else 0
    untoned = list(clearest_first(overall.merge(plain)).itertuples())
    n_leading = sum(abs(row.impact) > to_fix for row in untoned[:1])
    first = [*untoned[:n_leading], *complaints]
    return [*first[:3], *praise[:1], *first[3:], *praise[1:], *untoned[n_leading:]]


def _tone_matters(found: Findings, clear: pd.DataFrame, plain: pd.DataFrame) -> np.ndarray:
    """Its complaints are a clear finding, and its praise surely has under half the plain mentions' gap."""
    praise = _of_label(found.by_tone, None).query("tone == 'praise'")[["label", "topic", "low", "high"]]
    rows = plain[["label", "topic", "estimate"]].merge(praise, how="left")
    spared = np.fmax(rows["low"] / rows["estimate"], rows["high"] / rows["estimate"]) < 0.5
    return (spared & rows["topic"].isin(clear.query("tone == 'complaint'")["topic"])).to_numpy()


def _gap(found: Findings, row: Any) -> Sentence:
    outcome = quoted(found.column)
    detail = _certainty(found, row.low, row.high)
    if found.measure == "share":
        after = f" go with a {outcome} that is {_score_gap(found, row.estimate)}."
        return Sentence("Ten points more of the text on ", _topic(row), after, detail, row.p_adjusted)
    alike = "" if found.by_tone is None else ", other remarks being equal"
    verb = _VERBS.get(getattr(row, "tone", ""), "raise")
    before = f"{answers_in_words(found, row).capitalize()} {verb} "
    if is_score(found):
        if alike:
            alike += f" ({_score_gap(found, row.plain_gap)} overall)"
        after = f", and their {outcome} is {_score_gap(found, row.estimate)}{alike}."
    else:
        more = "more" if row.estimate > 0 else "less"
        after = f", and are {_points(row.estimate)} {more} likely to be {quoted(row.label)}{alike}."
    return Sentence(before, _topic(row), after, detail, row.p_adjusted)


def _score_gap(found: Findings, gap: float) -> str:
    return f"{signed(abs(gap), found)[1:]} {'higher' if gap > 0 else 'lower'}"


def _typical_of_label(found: Findings, row: Any) -> Sentence:
    does = "raise" if found.measure == "mentions" else "of the text is on"
    before = f"In {quoted(row.label)}, {whole_percent(row.share)} {does} "
    after = f", against {whole_percent(row.share_rest)} elsewhere{_as_listed(found)}."
    return Sentence(before, _topic(row), after, _how_estimated(found), row.p_adjusted)


def _of_label(table: pd.DataFrame, label: str | None) -> pd.DataFrame:
    return table if label is None else table[table["label"] == label]


# Groups and waves


def _groups(found: Findings) -> Iterator[Sentence]:
    levels = found.table.set_index(["group", "topic"])
    comes = "come" if found.measure == "complaints" else "comes"
    for row in surest_differences(found).query("headline").drop_duplicates("topic").itertuples():
        up = row.difference > 0
        corrected = not found.estimated and pd.notna(getattr(row, "checked_difference", None))
        size = _points(row.checked_difference if corrected else row.difference)
        level = _level(found, row)
        as_listed = "" if corrected or "unchecked" in level else _as_listed(found)
        detail = "" if corrected else _certainty(found, row.difference_low, row.difference_high)
        if found.question == "waves":
            earlier = levels.loc[(found.reference, row.topic)]
            after = (
                f" {_direction(row.difference)} by {size}{as_listed}, from {_level(found, earlier)} in "
                f"{quoted(found.reference)} to {level} in {quoted(row.group)}."
            )
        else:
            others = "the rest" if found.reference is None else quoted(found.reference)
            after = (
                f" {comes} up {'more' if up else 'less'} where {quoted(found.column)} is {quoted(row.group)}"
                f": {level}, {size} {'above' if up else 'below'} {others}{as_listed}."
            )
        plain = found.question == "groups" and found.measure in ("mentions", "share")
        before = "" if plain else _MEASURED[found.measure]
        is_no_news = found.question == "groups" and _names_its_group(row)
        yield Sentence(before, _topic(row), after, detail, row.p_adjusted, doubtful=is_no_news)


def _names_its_group(row: Any) -> bool:
    """As where "Delivery" comes up more among those who chose "Home delivery"."""
    in_topic, in_group = (set(re.findall(r"\w{4,}", str(name).casefold())) for name in (row.name, row.group))
    return row.difference > 0 and not in_topic.isdisjoint(in_group)


def _level(found: Findings, row: Any) -> str:
    if found.measure == "share":
        return f"{whole_percent(row.estimate)} of the text"
    if found.estimated:
        return f"an estimated {whole_percent(row.estimate)}"
    return answers_in_words(found, row)


# Time


def _trend(found: Findings) -> Iterator[Sentence]:
    """Changes that may be only in who answered come last, and say so."""
    rows = pd.concat([found.tests.assign(shape="line"), found.changes]).query("headline")  # type: ignore[union-attr]
    rows["size"] = rows["estimate"].mask(rows["shape"] == "line", rows["after"] - rows["before"]).abs()
    rows = rows.sort_values("size", ascending=False)
    if len(rows) and rows["mix"].all():
        yield Sentence(f"Topics changed over time, but perhaps only through a change in {found.shifting}.")
    for row in (*_news_first(rows[~rows["mix"]]), *_news_first(rows[rows["mix"]])):
        sentence = _line(found, row) if row.shape == "line" else _change(found, row)
        doubt = f"{sentence.after} This may be only a change in {found.shifting}."
        yield replace(sentence, after=doubt, doubtful=True) if row.mix else sentence


def _news_first(rows: pd.DataFrame) -> list[Any]:
    """The largest latest change, then the two largest over the span and the largest spike, then the rest."""
    latest, spikes, span = (
        list(rows[rows["shape"].isin(shapes)].itertuples())
        for shapes in (["latest"], ["spike"], ["line", "turn"])
    )
    # A spike leaves less room for every other topic, whose drift must not lead in its place.
    lead = sorted([*span[:2], *spikes[:1]], key=lambda row: -row.size)
    return [*latest[:1], *lead, *latest[1:], *spikes[1:], *span[2:]]


def _line(found: Findings, row: Any) -> Sentence:
    """The test is of a straight line, but its ends are no rates that anyone saw."""
    early, late = _stretches(found, row)
    of = "" if found.measure == "share" else " of answers"
    after = (
        f"{_within(found, row)} {_direction(row.estimate)} from {whole_percent(row.before)}{of} in {early} "
        f"to {whole_percent(row.after)} in {late}{_as_listed(found)}."
    )
    estimated = f"; estimate: {found.estimated}" if found.estimated else ""
    margins = interval(row.low, row.high, found)
    detail = f"(Along a straight line: {points(row.estimate)} points, 95% interval {margins}{estimated}.)"
    return Sentence(_MEASURED[found.measure], _topic(row), after, detail, row.p_adjusted)


def _stretches(found: Findings, row: Any) -> tuple[str, str]:
    if found.question == "waves":
        return quoted(row.start), quoted(row.end)
    return _span(row.start, row.early_until), _span(row.late_from, row.end)


def _span(first: str, last: str) -> str:
    """With a dash, since the sentence around it has a "from" and a "to" of its own."""
    if first == last:
        return _when(first)
    if first.startswith("Week of"):
        return f"the weeks of {first.removeprefix('Week of ')} – {last.removeprefix('Week of ')}"
    if re.fullmatch(r"\d{4}(–\d{4})?", first):
        return f"{first[:4]}–{last[-4:]}"
    if re.fullmatch(r"\d{4}-\d\d", first) and first[:4] == last[:4]:
        return f"{calendar.month_name[int(first[5:])]}–{_when(last)}"
    return f"{_when(first)} – {_when(last)}"


def _change(found: Findings, row: Any) -> Sentence:
    before, during, after = map(whole_percent, (row.before, row.during, row.after))
    of = "" if found.measure == "share" else " of answers"
    up = row.estimate > 0
    when = _span(row.first, row.last)
    words = {
        "latest": f"{'jumped' if up else 'dropped'} to {during}{of} in {when}, from {before} in "
        f"{_when(row.start)}, against its trend",
        "spike": f"spiked to {during}{of} in {when}, from {before} before and {after} after",
        "turn": f"{'rose and then fell' if up else 'fell and then rose'}: {before}{of} at first, "
        f"{during} in {when}, and {after} by {_when(row.end)}",
    }[row.shape]
    words = f"{_within(found, row)} {words}{_as_listed(found)}."
    return Sentence(_MEASURED[found.measure], _topic(row), words, _how_estimated(found), row.p_adjusted)


def _within(found: Findings, row: Any) -> str:
    return f", in {quoted(row.group)}," if found.by else ""


def _when(period: str) -> str:
    if month := re.fullmatch(r"(\d{4})-(\d\d)", period):
        return f"{calendar.month_name[int(month[2])]} {month[1]}"
    return period.replace("Week of", "the week of")


# Shared


def _nothing(found: Findings, label: str | None) -> Sentence:
    parts = found.table if found.tests is None else found.tests, found.by_tone, found.changes
    tables = [_of_label(part, label) for part in parts if part is not None]
    about = {
        "drivers": f"goes with {quoted(found.column if label is None else label)}",
        "groups": f"differs by {quoted(found.column)}",
        "waves": f"changed since {quoted(found.reference)}",
        "trend": "changed over time",
    }[found.question]
    what = {"complaints": "complaint", "praise": "praise"}.get(found.measure, "topic")
    if tables[0]["p"].isna().all():
        why = "too few independent units" if found.n_units < found.n else "too few answers"
        if found.question == "groups" and tables[0]["group"].nunique() == 1:
            why = "these answers are all in one group"
        return Sentence(f"Whether any {what} {about} could not be tested: {why}.")
    if found.restates:
        detail = "It seems to be a code for the texts, so its groups are bound to differ in their topics."
        return Sentence(f"{quoted(found.column)} only restates what the texts say.", detail=detail)
    passed = pd.concat([table[table["significant"]] for table in tables])
    if len(passed) and passed["length"].all():
        detail = "Longer answers raise more topics, and among answers of equal length nothing stands out."
        return Sentence(f"No {what} {about} beyond what the length of answers explains.", detail=detail)
    if len(passed):
        detail = (
            "What passes the test rests on few answers or on their length, on a count that the check "
            "refutes, or on a topic that is unstable or no subject."
        )
        return Sentence(f"No {what} {about} clearly enough to lead with.", detail=detail)
    units = f" from {counted(found.n_units, 'unit')}" if found.n_units < found.n else ""
    detail = f"With {counted(found.n, 'answer')}{units}, a small difference could be missed."
    return Sentence(f"No {what} {about} by more than chance.", detail=detail)


def _certainty(found: Findings, low: float, high: float) -> str:
    estimated = f"; estimate: {found.estimated}" if found.estimated else ""
    return f"(95% interval {interval(low, high, found)}{estimated}.)"


def _how_estimated(found: Findings) -> str:
    return f"(Estimate: {found.estimated}.)" if found.estimated else ""


def _as_listed(found: Findings) -> str:
    return " (unchecked)" if found.checked else ""


def _direction(change: float) -> str:
    return "rose" if change > 0 else "fell"


def _topic(row: Any) -> Topic:
    return Topic(int(row.topic), row.name)


def _points(difference: float) -> str:
    size = abs(difference) * 100
    return f"{decimal(size, 0 if size >= 9.95 else 1)} points"
