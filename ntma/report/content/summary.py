"""The answer, before the evidence."""

from collections.abc import Iterator

import pandas as pd

from ntma.report import charts
from ntma.report.content.blocks import Block, Bullets, Figure, Heading, Paragraph
from ntma.report.content.findings import main_findings
from ntma.report.content.material import Material
from ntma.report.wording import counted, listed, number, predicting_is_the_aim, quoted, with_share
from ntma.study import Findings

_NAMED, _CHARTED = 3, 8


def most_raised(counts: pd.DataFrame) -> str:
    """From `charts.topic_counts`. Unstable topics, and those of mere sentiment or filler, are passed over."""
    top = counts[counts["may_lead"] & (counts["mentions"] > 0)].head(_NAMED)
    if top.empty:
        return "No topic is both a subject and stable, so read the counts with care."
    first, *others = top.itertuples()
    shares = [f"{with_share(first.mentions, first.out_of)} raise {quoted(first.name)}"]
    shares += [f"{with_share(row.mentions, row.out_of)} {quoted(row.name)}" for row in others]
    return f"Of {counted(first.out_of, 'answer')}, {listed(shares)}."


def by_tone(counts: pd.DataFrame) -> Iterator[str]:
    subjects = counts[counts["may_lead"]]
    for tone, opening in (("complaint", "Most complained of"), ("praise", "Most praised")):
        if tone in counts and len(top := subjects[subjects[tone] > 0].nlargest(_NAMED, tone)):
            sizes = [counted(top[tone].iloc[0], "answer"), *map("{:,}".format, top[tone][1:])]
            named = (f"{quoted(name)} ({size})" for name, size in zip(top["name"], sizes, strict=True))
            yield f"{opening}: {listed(named)}."


def _cautions(material: Material) -> Iterator[str]:
    study, counts = material.study, material.largest
    sorted_out = "Topics and tone were" if study.has_tone else "Topics were"
    if counts["checked"].any():
        sample = counted(study.methods()["n_reviewed_at_random"], "random answer")
        yield f"{sorted_out} assigned by a model. A person checked {sample}, for corrected counts."
    else:
        yield f"{sorted_out} assigned by a model, and no person has checked the counts."
    if weight := study.corpus.roles.weight:
        yield f"Counts are not weighted; the comparisons are weighted by {quoted(weight)}."


def _context(material: Material) -> Iterator[str]:
    """What the main findings would be misread without."""
    totals = material.score_totals if material.drivers else None
    if totals is not None:
        yield f"The mean {quoted(material.study.label_column)} is {number(totals['mean_score'].iloc[0])}."
    if isinstance(material.trend, Findings) and material.trend.shifting:
        yield f"Over time there is also a change in {material.trend.shifting}."
    yield "These are associations, not causes. Their own sections give the intervals."


def summary(material: Material) -> Iterator[Block]:
    study, scores, counts = material.study, material.study.best_scores, material.largest
    yield Paragraph(most_raised(counts), "lead")
    if tones := list(by_tone(counts)):
        yield Bullets(tones)
    yield Figure(charts.topic_sizes(study, _CHARTED, filters=material.filters, subjects_only=True))
    yield Paragraph(" ".join(_cautions(material)), "note")
    if findings := [sentence.title for sentence in main_findings(material)]:
        yield Heading("Main findings")
        yield Bullets(findings)
        yield Paragraph(" ".join(_context(material)), "note")
    if scores and predicting_is_the_aim(study):
        verdict = f"This study predicts {quoted(study.label_column)} from the text. {scores.verdict_text}"
        yield Paragraph(verdict, "plain" if scores.verdict == "better" else "warning")
