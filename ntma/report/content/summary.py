"""The answer, before the evidence."""

from collections.abc import Iterator

import pandas as pd

from ntma.report import charts, wording
from ntma.report.content.blocks import Block, Bullets, Figure, Heading, Headlines, Paragraph
from ntma.report.content.material import Material
from ntma.report.wording import counted, listed, percent, quoted

_LABELS_NAMED = 5


def _clear(table: pd.DataFrame, column: str) -> pd.DataFrame:
    """Findings beyond chance that rest on enough rows, largest first."""
    return table[table["significant"] & ~table["small_base"]].sort_values(column, ascending=False)


def _both_ends(table: pd.DataFrame, up: str, down: str) -> Iterator[str]:
    clear = _clear(table, "estimate")
    for opening, names in (
        (up, clear["name"][clear["estimate"] > 0]),
        (down, clear["name"][clear["estimate"] < 0][::-1]),
    ):
        if len(names):
            yield f"{opening} {listed(map(quoted, names.head(3)))}."


def _driver_findings(material: Material) -> Iterator[str]:
    if material.drivers is None or isinstance(material.drivers, str):
        return
    table, outcome = material.drivers.table, quoted(material.study.label_column)
    if not table["significant"].any():
        yield f"No topic goes with {outcome} by more than chance."
    elif material.study.task == "regression":
        yield from _both_ends(table, f"A higher {outcome} goes with", f"A lower {outcome} goes with")
    else:
        strongest = (
            _clear(table, "estimate").query("estimate > 0").drop_duplicates("label").head(_LABELS_NAMED)
        )
        for row in strongest.sort_index().itertuples():
            yield (
                f"In {quoted(row.label)}, {percent(row.share)} of the text is on {quoted(row.name)}, "
                f"against {percent(row.share_rest)} elsewhere."
            )


def _findings(material: Material) -> Iterator[str]:
    yield from _driver_findings(material)
    for column, comparison in list(material.comparisons.items())[:3]:
        if not isinstance(comparison, str):
            for row in _clear(comparison.table, "difference").query("difference > 0").head(1).itertuples():
                yield (
                    f"By {quoted(column)}, {quoted(row.group)} stands out most: {quoted(row.name)} makes up "
                    f"{percent(row.estimate)} of its text, "
                    f"{row.difference * 100:.1f} points above the other groups."
                )
    if material.trend is not None and not isinstance(material.trend, str):
        yield from _both_ends(material.trend.tests, "Growing over time:", "Shrinking over time:")


def _caution(material: Material, sentences: list[str]) -> Iterator[Block]:
    table = material.topic_quality
    unstable = [quoted(row.name) for row in table.itertuples() if "unstable" in row.flags]
    if unstable:
        text = (
            f"Unstable topics, which came back in under half of the refits: {len(unstable)} of {len(table)}."
        )
        if named := [name for name in unstable if any(name in sentence for sentence in sentences)]:
            text += f" Of those named above, read {listed(named)} with care."
        yield Paragraph(text, "note")


def summary(material: Material) -> Iterator[Block]:
    study, scores = material.study, material.study.best_scores
    aim = f"This study predicts {quoted(study.label_column)} from the text."
    if scores and scores.verdict != "better":
        yield Paragraph(f"{aim} {scores.verdict_text}", "warning")
    analysed, top = study.row_counts["ok"], material.largest.head(3)
    lead = f"The model finds {counted(len(study.topics), 'topic')} in {counted(analysed, 'document')}."
    if len(top) > 1:
        named = (f"{quoted(row.name)} ({percent(row.share)})" for row in top.itertuples())
        lead += f" The largest, by share of text, are {listed(named)}."
    yield Paragraph(lead, "lead")

    figures = [(f"{analysed:,}", "Documents analysed"), (f"{len(study.topics):,}", "Topics")]
    if scores:
        figures.append(
            (wording.score(scores.metric, scores.value), f"{scores.metric_name} on unseen documents")
        )
        if "tfidf" in scores.table.index:
            figures.append(
                (
                    wording.score(scores.metric, scores.table.loc["tfidf", "score"]),
                    "TF-IDF baseline (word counts)",
                )
            )
    yield Headlines(figures)
    if scores and scores.verdict == "better":
        yield Paragraph(f"{aim} {scores.verdict_text}")
    if findings := list(_findings(material)):
        yield Heading("Main findings")
        yield Bullets(findings)
    yield from _caution(material, [lead, *findings])
    yield Figure(charts.topic_sizes(study, top=10))
