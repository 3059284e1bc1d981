"""Drivers, groups, waves and trends. Each finding is a lead sentence, its exhibits and its small print."""

from collections.abc import Iterator
from typing import Final

import pandas as pd

from ntma.analysis.effects import SMALL_BASE
from ntma.report import sentences
from ntma.report.charts import findings as charts
from ntma.report.content.blocks import Block, Bullets, Data, Figure, Heading, Panels, Paragraph, Table
from ntma.report.content.material import Material
from ntma.report.sentences import Sentence, clearest_first, headlines, small_print
from ntma.report.wording import counted, number, quoted
from ntma.study import Findings

_LABELS_CHARTED = 6
_LABELS_LISTED = 25
_TRENDS_CHARTED = 6
_ROWS_LISTED = 8
_MOST_FINDINGS = 8
_BASES_LISTED = 8
_TONES: Final = ("complaints", "praise")


def summarised(material: Material) -> list[tuple[Findings, Sentence]]:
    """The best of each table. Of the groups' findings, those on complaints say most about what to fix."""
    roles = material.study.columns["role"]
    segments = [found for column, found in material.comparisons.items() if roles.get(column) == "segment"]
    segments = segments[: sentences.SEGMENTS_SUMMARISED]
    asked = [
        material.drivers,
        material.waves,
        *(material.by_tone(found, "complaints") for found in segments),
        *segments,
        material.trend,
        material.by_tone(material.trend, "complaints"),
    ]
    return sentences.main_findings([found for found in asked if isinstance(found, Findings)])


def main_findings(material: Material) -> list[Sentence]:
    """The summary is one page, on which each kind of finding gets a turn before any gets another."""
    chosen = summarised(material)
    turns = pd.Series([found.question for found, _ in chosen], dtype="str")
    kept = turns.groupby(turns).cumcount().sort_values(kind="stable").index[:_MOST_FINDINGS]
    return [chosen[place][1] for place in sorted(kept)]


def _sizes(found: Findings) -> str:
    table = found.table
    if found.question in ("groups", "waves"):
        sizes = table.groupby("group", sort=False, observed=True)["out_of"].first()
        if len(sizes) <= _BASES_LISTED:
            return "; ".join(f"{group}, n = {size:,}" for group, size in sizes.items())
        return f"{sizes.min():,} to {counted(sizes.max(), 'answer')} in a group"
    if found.question == "trend":
        return f"{table['out_of'].min():,} to {counted(table['out_of'].max(), 'answer')} in a period"
    n_answers = table["out_of"].max()
    if found.n < n_answers:  # the counts beside it are out of all the answers
        return f"{counted(n_answers, 'answer')}, of which {found.n:,} could be compared on the outcome"
    return counted(found.n, "answer")


def _base(found: Findings) -> Paragraph:
    estimated = f" Estimates are {found.estimated}." if found.estimated else ""
    return Paragraph(f"Base: {_sizes(found)}.{estimated}", "base")


def small_print_of(found: Findings) -> Iterator[Block]:
    yield _base(found)
    yield Paragraph(f"{found.description}. {small_print(found)}", "note")


def first_exhibit(blocks: Iterator[Block]) -> Iterator[Block]:
    for block in blocks:
        yield block
        if isinstance(block, Figure | Table):
            return


def drivers(material: Material) -> Iterator[Block]:
    found = material.drivers
    if not isinstance(found, Findings):
        yield from _refusal(found)
        return
    label = sentences.label_of_complaints(found)
    if label is not None:
        for tone in charts.TONE_TITLES:
            yield from _toned_drivers(material, found, label, tone)
    elif sentences.is_score(found):
        yield _lead(headlines(found)[0])
        yield Figure(charts.drivers(material.study, found))
        yield _base(found)
        yield _driver_table(material, found, found.table)
    else:
        yield from _by_label(material, found)
    if found.measure == "mentions" and (sentences.is_score(found) or label is not None):
        yield Figure(charts.frequency_and_gap(material.study, found, label))
    yield from small_print_of(found)
    yield _exported("Drivers", found, found.table)
    if found.by_tone is not None:
        yield _exported("Drivers by tone", found, found.by_tone)
    yield from _score_totals(material)


def _toned_drivers(material: Material, found: Findings, label: str, tone: str) -> Iterator[Block]:
    rows = charts.driver_rows(found, label, tone)
    if rows["p"].notna().any():
        yield _lead(sentences.headlines_of_tone(found, label, tone)[0])
        yield Figure(charts.drivers(material.study, found, label, top=_ROWS_LISTED, tone=tone))
        yield _base(found)
        yield _driver_table(material, found, rows)


def _driver_table(material: Material, found: Findings, rows: pd.DataFrame) -> Table:
    rows = clearest_first(material.shown(rows)).head(_ROWS_LISTED)
    return _table(material, rows, sentences.driver_columns(found, rows))


def _by_label(material: Material, found: Findings) -> Iterator[Block]:
    labels = list(found.table["label"].unique())
    if len(labels) <= _LABELS_CHARTED:
        mirrored = len(labels) == 2 and found.table.drop_duplicates("label")["n"].sum() == found.n
        for label in labels[1:] if mirrored else labels:
            yield _lead(headlines(found, label)[0])
            yield Figure(charts.drivers(material.study, found, label, top=12 if mirrored else 6))
            yield _base(found)
        return
    yield _lead(headlines(found)[0])
    clear = (
        material.shown(found.table)
        .query("significant and estimate > 0")
        .sort_values("n", ascending=False, kind="stable")
    )
    shown = clear.groupby("label", sort=False).head(2 if len(labels) <= _LABELS_LISTED else 1)
    if len(shown):
        names = shown["label"].mask(shown["n"] < SMALL_BASE, shown["label"] + " †")
        names = {
            "Label": names.mask(shown["label"].duplicated(), ""),
            "Topic": shown["topic"].map(material.titles),
        }
        figures = sentences.driver_columns(found, shown)
        yield Table.of(names | {name: figures[name] for name in ("With the label", "Without it")}, worded=2)
        few = f" † Fewer than {SMALL_BASE} answers." if (shown["n"] < SMALL_BASE).any() else ""
        yield Paragraph(f"Labels with no topic beyond chance are left out.{few}", "note")


def _score_totals(material: Material) -> Iterator[Block]:
    totals = material.score_totals
    if totals is None:
        return
    if len(totals) == 1:
        mean = number(totals["mean_score"].iloc[0])
        rows = counted(int(totals["n"].iloc[0]), "row")
        yield Paragraph(f"The mean {quoted(material.study.label_column)} of the {rows} is {mean}.", "note")
    else:
        yield Heading("The score overall")
        means = totals["mean_score"].map(number)
        yield Table.of({"Rows": totals.index, "Number": totals["n"].map("{:,}".format), "Mean": means})
    if "nps" in totals:
        yield Figure(charts.net_promoter(totals, material.filters))
    yield Data("Score totals", "The score, with and without a comment.", lambda: totals.rename_axis("who"))


def groups(material: Material) -> Iterator[Block]:
    unremarkable = []
    for column, found in material.comparisons.items():
        if not isinstance(found, Findings):
            yield Paragraph(f"{quoted(column)} could not be compared. {found}", "note")
            continue
        said = headlines(found)
        if said[0].topic:
            yield _lead(said[0])
            yield Figure(charts.group_overview(material.study, material.charted(found)))
            yield from small_print_of(found)
        else:
            unremarkable.append(str(said[0]))
        yield _exported(f"Groups by {column}", found, found.table)
        for tone in _TONES:
            if (toned := material.by_tone(found, tone)) and (lead := headlines(toned)[0]).topic:
                yield _lead(lead)
                yield Figure(charts.group_overview(material.study, material.charted(toned)))
                yield from small_print_of(toned)
                yield _exported(f"{tone.capitalize()} by {column}", toned, toned.table)
    if unremarkable:
        yield Heading("Where no difference stands out")
        yield Bullets(unremarkable)


def trends(material: Material) -> Iterator[Block]:
    yield from _wave_blocks(material)
    study = material.study
    found = material.trend
    if not isinstance(found, Findings):
        yield from _refusal(found)
        return
    tests: pd.DataFrame = found.tests
    said = headlines(found)
    moved = list(dict.fromkeys(topic for sentence in said for topic in sentence.topics))
    yield _lead(said[0])
    if moved:
        yield Figure(charts.trends(study, found, moved[:1]))
        yield _base(found)
    largest = sentences.largest_topics(found)[:_TRENDS_CHARTED]
    topics = moved[1 : 1 + _TRENDS_CHARTED] if moved else largest
    if topics:
        if moved and said[0].topic:
            yield _lead(said[1])
        else:
            yield Heading("Topics that changed" if moved else "The largest topics")
        yield Panels([charts.trends(study, found, [topic], small=True) for topic in topics])
        yield _base(found)
        others = " ".join(sentence.title for sentence in said[2:4] if not sentence.doubtful)
        caption = charts.trends(study, found, topics).caption
        yield Paragraph(f"{others} Each small chart has its own scale. {caption}".lstrip(), "note")
    for tone in _TONES:
        if (toned := material.by_tone(found, tone)) and (lead := headlines(toned)[0]).topic:
            yield _lead(lead)
            yield Figure(charts.trends(study, toned, lead.topics))
            yield _base(toned)
    if found.outcome is not None:
        if outcome_moved := sentences.outcome_moved(found):
            yield _lead(outcome_moved)
        yield Figure(charts.outcome_over_time(study, found))
    yield from small_print_of(found)
    yield _exported("Trends", found, found.table)
    yield _exported("Trend tests", found, tests)
    yield _exported("Spikes and turns", found, found.changes)


def _wave_blocks(material: Material) -> Iterator[Block]:
    found = material.waves
    if not isinstance(found, Findings):
        yield from _refusal(found)
        return
    yield _lead(headlines(found)[0])
    yield Figure(charts.waves(material.study, material.charted(found)))
    yield _base(found)
    rows = material.shown(sentences.surest_differences(found)).head(_ROWS_LISTED)
    yield _table(material, rows, sentences.wave_columns(found, rows))
    yield Paragraph(small_print(found), "note")
    yield _exported("Waves", found, found.table)


def _lead(sentence: Sentence) -> Paragraph:
    return Paragraph(sentence.title, "lead")


def _table(material: Material, rows: pd.DataFrame, figures: dict[str, list[str]]) -> Table:
    clear = map(sentences.verdict, rows.itertuples())
    return Table.of({"Topic": rows["topic"].map(material.titles), **figures, "Clear?": clear})


def _refusal(reason: str | None) -> Iterator[Block]:
    if reason is not None:
        yield Paragraph(reason, "note")


def _exported(name: str, found: Findings, table: pd.DataFrame) -> Data:
    return Data(name, f"{found.description}. {small_print(found)}", lambda: table)
