"""The answer, before the evidence."""

from collections.abc import Iterator

from ntma.report import charts
from ntma.report.content.blocks import Block, Bullets, Figure, Heading, Paragraph
from ntma.report.content.findings import main_findings
from ntma.report.content.material import Material
from ntma.report.counts import by_tone, most_raised
from ntma.report.wording import counted, number, predicting_is_the_aim, quoted
from ntma.study import Findings

_CHARTED = 8


def check(material: Material) -> str:
    """A report's reader cannot review answers, and is not asked to."""
    counts = material.largest
    checked = counts[counts["checked"]]
    if checked.empty:
        few = counts["n_checked"].any()
        return (
            "Too few answers were checked to correct the counts."
            if few
            else "No person has checked the counts."
        )
    sample = counted(checked["n_checked"].max(), "random answer")
    rest = (
        f", except for {counted(len(counts) - len(checked), 'topic')}" if len(checked) < len(counts) else ""
    )
    return f"Counts are corrected from {sample} that a person checked{rest}."


def cautions(material: Material) -> Iterator[str]:
    study = material.study
    sorted_out = "Topics and tone were" if study.has_tone else "Topics were"
    by_hand = study.coded_by[study.answers].isin(["person", "imported"]).mean()
    if by_hand < 0.5:
        yield f"{sorted_out} assigned by a model. {check(material)}"
    else:
        yield f"People or imported codes settled the topics of {by_hand:.0%} of the answers."
    if (weight := study.corpus.roles.weight) and material.options.weighted:
        yield f"Counts are not weighted; the comparisons are weighted by {quoted(weight)}."


def shift(material: Material) -> Iterator[str]:
    """A change in who answered can pass for a change in what people think."""
    for found in (material.waves, material.trend):
        if isinstance(found, Findings) and found.shifting:
            yield f"Over time there is also a change in {found.shifting}."
            return


def _context(material: Material) -> Iterator[str]:
    """What the main findings would be misread without."""
    if material.drivers and (totals := material.score_totals) is not None:
        yield f"The mean {quoted(material.study.label_column)} is {number(totals['mean_score'].iloc[0])}."
    yield from shift(material)
    yield "These are associations, not causes. Their own sections give the intervals."


def predictive_power(material: Material) -> Iterator[Block]:
    study = material.study
    if (scores := study.best_scores) and predicting_is_the_aim(study):
        verdict = f"This study predicts {quoted(study.label_column)} from the text. {scores.verdict_text}"
        yield Paragraph(verdict, "plain" if scores.verdict == "better" else "warning")


def summary(material: Material) -> Iterator[Block]:
    counts = material.largest
    yield Paragraph(most_raised(counts), "lead")
    if tones := list(by_tone(counts)):
        yield Bullets(tones)
    yield Figure(charts.topic_sizes(material.study, _CHARTED, filters=material.filters, subjects_only=True))
    yield Paragraph(" ".join(cautions(material)), "note")
    if findings := [sentence.title for sentence in main_findings(material)]:
        yield Heading("Main findings")
        yield Bullets(findings)
        yield Paragraph(" ".join(_context(material)), "note")
    yield from predictive_power(material)
