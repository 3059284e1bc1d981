"""Drivers, groups and trends."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import pandas as pd

from ntma.report import charts
from ntma.report.content.blocks import Block, Data, Figure, Heading, Panels, Paragraph, Table
from ntma.report.content.material import Material
from ntma.report.wording import counted, number, p_value, percent, points, quoted

if TYPE_CHECKING:
    from ntma.study import Findings

_LABELS_CHARTED, _TRENDS_CHARTED, _ROWS_LISTED = 6, 6, 12


def _small_print(findings: "Findings") -> str:
    return f"Basis: {findings.basis} {findings.note}"


def _exported(name: str, findings: "Findings", table: pd.DataFrame) -> Data:
    return Data(name, f"{findings.description}. {_small_print(findings)}", lambda: table)


def _tests(table: pd.DataFrame, heading: str) -> dict[str, pd.Series]:
    return {
        heading: table["estimate"].map(points),
        "95% interval": table["low"].map(points) + " to " + table["high"].map(points),
        "Adjusted p": table["p_adjusted"].map(p_value),
    }


def _score_totals(material: Material) -> Iterator[Block]:
    totals = material.study.score_totals()
    if totals is None:
        return
    found = totals if totals.loc["No comment", "n"] else totals.head(1)
    yield Heading("The score overall")
    yield Table.of(
        {
            "Rows": found.index,
            "Number": found["n"].map("{:,}".format),
            "Mean": found["mean_score"].map(number),
        }
    )
    if material.study.is_net_promoter:
        yield Figure(charts.net_promoter(totals))
    yield Data("Score totals", "The score, with and without a comment.", lambda: totals.rename_axis("who"))


def _strongest_by_label(material: Material, table: pd.DataFrame) -> Iterator[Block]:
    clear = table[table["significant"] & (table["estimate"] > 0)]
    shown = clear.groupby("label", sort=False).head(2 if table["label"].nunique() <= 25 else 1)
    if len(shown):
        labels = (shown["label"] + shown["small_base"].map({True: " †", False: ""})).mask(
            shown["label"].duplicated(), ""
        )
        names = {
            "Label": labels,
            "Topic": shown["topic"].map(material.titles),
            "Share": shown["share"].map(percent),
        }
        yield Table.of(names | _tests(shown, "Above the rest"), worded=2)
        note = "Differences are in percentage points. Labels with no topic beyond chance are left out."
        yield Paragraph(note + " † Fewer than 30 documents." * bool(shown["small_base"].any()), "note")


def drivers(material: Material) -> Iterator[Block]:
    study, found = material.study, material.drivers
    if found is None:
        return
    if isinstance(found, str):
        yield Paragraph(found, "note")
        return
    table = found.table
    tied = table["topic"][table["significant"]].nunique()
    yield Paragraph(
        f"Of {counted(len(study.topics), 'topic')}, {tied or 'none'} {'go' if tied > 1 else 'goes'} with "
        f"{quoted(study.label_column)} by more than chance.",
        "lead",
    )
    labels = list(table["label"].unique())
    if study.task == "classification" and len(labels) == 2:
        labels = labels[1:]  # the other's chart would be its mirror image
    if len(labels) <= _LABELS_CHARTED:
        figures = [charts.drivers(study, found, label, top=16 if len(labels) == 1 else 6) for label in labels]
        yield Paragraph(f"{found.description}. {figures[0].caption}")
        yield from (Figure(replace(chart, caption="")) for chart in figures)
    else:
        yield from _strongest_by_label(material, table)
    yield Paragraph(_small_print(found), "note")
    yield _exported("Drivers", found, table)
    yield from _score_totals(material)


def groups(material: Material) -> Iterator[Block]:
    for column, found in material.comparisons.items():
        if isinstance(found, str):
            yield Paragraph(f"{quoted(column)} could not be compared. {found}", "note")
            continue
        differing = found.table["topic"][found.table["significant"]].nunique()
        chart = charts.group_overview(material.study, found)
        title = f"By {quoted(column)}: {counted(differing, 'topic') if differing else 'no topic'} "
        yield Figure(
            replace(chart, title=title + f"{'differ' if differing > 1 else 'differs'} by more than chance")
        )
        yield Paragraph(_small_print(found), "note")
        yield _exported(f"Groups by {column}", found, found.table)


def trends(material: Material) -> Iterator[Block]:
    study, found = material.study, material.trend
    if found is None:
        return
    if isinstance(found, str):
        yield Paragraph(found, "note")
        return
    tests: pd.DataFrame = found.tests
    clear = tests[tests["significant"]].sort_values("estimate", key=abs, ascending=False)
    rising, falling = clear["topic"][clear["estimate"] > 0], clear["topic"][clear["estimate"] < 0]
    if len(clear):
        lead = (
            f"Of {counted(len(study.topics), 'topic')}, {len(rising) or 'none'} grew and "
            f"{len(falling) or 'none'} shrank by more than chance."
        )
        panels = {"Topics that grew most": list(rising), "Topics that shrank most": list(falling)}
    else:
        lead, panels = (
            "No topic grew or shrank by more than chance.",
            {"The largest topics": list(material.largest.index)},
        )
    yield Paragraph(lead, "lead")
    for title, topics in panels.items():
        if topics:
            yield Heading(title)
            yield Panels([charts.trends(study, found, [t], small=True) for t in topics[:_TRENDS_CHARTED]])
    caption = charts.trends(study, found, material.largest.index[:1]).caption
    yield Paragraph(f"Share of text in each period; each chart has its own scale. {caption}", "note")
    if len(clear):
        shown = clear.head(_ROWS_LISTED).sort_values("estimate", ascending=False)
        yield Heading("The largest changes, in points along a straight line from start to end")
        yield Table.of({"Topic": shown["topic"].map(material.titles), **_tests(shown, "Change")})
    yield Paragraph(_small_print(found), "note")
    yield Data("Trends", f"Each topic's share in each period. {_small_print(found)}", lambda: found.table)
    yield _exported("Trend tests", found, tests)
