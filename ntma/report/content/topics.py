"""How many raise each topic, and the tables behind their cards."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from ntma.report import charts
from ntma.report.content.blocks import Block, Data, Figure, Heading, Paragraph, Table
from ntma.report.content.cards import cards, main_topics, summary_of
from ntma.report.content.material import Material
from ntma.report.counts import out_of
from ntma.report.wording import counted, percent, with_share
from ntma.study import Query

_SLIDES = 12  # with the appendix
_CHARTED = 20
_CARDS = 60


def _headings(material: Material) -> Iterator[Block]:
    counts = material.largest
    names = counts.groupby("heading")["name"].agg(list)
    if not 1 < len(names) < len(counts):
        return
    sizes = [len(material.study.find(Query(heading=name, filters=material.filters))) for name in names.index]
    table = pd.DataFrame({"mentions": sizes, "topics": names})
    table["subject"] = counts.groupby("heading")["is_subject"].any()
    table = table.sort_values(["subject", "mentions"], ascending=False)
    is_subject = table.pop("subject")
    shown = (table[is_subject] if material.subjects_only else table).head(_CHARTED)
    under = [[*names[:5], f"{len(names) - 5} more"] if names[6:] else names for names in shown["topics"]]
    answers = [with_share(n, material.n_answers) for n in shown["mentions"]]
    yield Heading("The topics under their headings")
    yield Table.of({"Heading": shown.index, "Topics": map("; ".join, under), "Answers": answers}, worded=2)
    note = "A heading counts an answer once, however many of its topics the answer raises."
    if len(shown) < len(table):
        note += f" These are {len(shown)} of the {len(table)} headings. The spreadsheet lists them all."
    yield Paragraph(note, "note")
    yield Data("Headings", "Each heading, with the answers that raise any of its topics.", lambda: table)


def _checked(material: Material) -> Iterator[Block]:
    if not material.largest["checked"].any():
        return
    table = material.study.checked_counts().dropna(subset="estimate")
    table = table.sort_values("estimate", ascending=False).rename_axis("topic")
    if material.subjects_only:
        table = table[table.index.isin(material.subjects.index)]
    whole = {name: table[name].map("{:,.0f}".format) for name in ("mentions", "estimate", "low", "high")}
    yield Heading("Counts checked on a random sample")
    yield Table.of(
        {
            "Topic": table.index.map(material.titles),
            "Counted": whole["mentions"],
            "Corrected estimate": whole["estimate"],
            "95% interval": whole["low"] + " to " + whole["high"],
            "Precision": table["precision"].map(percent),
            "Recall": table["recall"].map(percent),
            "Rows checked": table["n_checked"],
        }
    )
    meaning = (
        "Of all rows, with no filter. Precision is how often an answer that the model counted belongs, and "
        "recall how many of those that belong it found. Topics that are not listed are unchecked."
    )
    yield Paragraph(meaning, "note")
    yield Data("Checked counts", meaning, lambda: table.assign(name=table.index.map(material.titles)))


def _words(material: Material) -> pd.DataFrame:
    lists = {
        (topic, name, ranking): material.top_words(topic, ranking)
        for topic, name in material.study.topics["name"].items()
        for ranking in ("probability", "frex")
    }
    words = pd.concat(lists, names=["topic", "name", "ranked_by", "rank"]).reset_index()
    return words.assign(rank=words["rank"] + 1)


def _beta(material: Material) -> pd.DataFrame:
    table = material.study.beta.T.add_prefix("topic_").rename_axis("term").reset_index()
    table["term"] = table["term"].map(material.masker.terms)
    return table.set_axis((table.index + 1).rename("term_id"))


def _topic_table(material: Material) -> pd.DataFrame:
    """What people read comes first, and the model's checks last."""
    table = material.assessed.drop(columns=["named", "may_lead", "estimate_basis"], errors="ignore")
    table = table.sort_values("is_subject", ascending=False, kind="stable")
    checked = ["count", "count_low", "count_high"]
    if not table["checked"].any():
        table = table.drop(columns=checked)
    if "estimate" in table:
        table = table.rename(columns={"estimate": "estimated_rate"})
    first = ["name", "heading", "kind", *checked, "mentions", "out_of", "rate", "estimated_rate"]
    first += ["complaint", "praise", "mixed", "neutral", "mean_score", "words", "description"]
    first = [name for name in first if name in table]
    return table[[*first, *table.columns.drop(first)]].rename_axis("topic")


def _specifics(material: Material) -> Iterator[Block]:
    tables = {topic: material.specifics(topic) for topic in material.subjects.index}
    if tables := {topic: table for topic, table in tables.items() if len(table)}:
        table = pd.concat(tables, names=["topic"])[["tone", "name", "mentions"]].droplevel(1)
        table.insert(0, "subject", table.index.map(material.titles))
        yield Data(
            "Specifics",
            "What exactly each subject's complaints and praise are about.",
            table.copy,
            leads=True,
        )


def _summaries(material: Material) -> Iterator[Block]:
    written = {topic: summary_of(material, topic) for topic in material.largest.index}
    if written := {topic: text for topic, text in written.items() if text}:
        table = pd.DataFrame({"name": pd.Series(material.titles), "summary": pd.Series(written)}).dropna()
        yield Data(
            "Summaries", "What a language model wrote of each subject.", table.rename_axis("topic").copy
        )


def topics(material: Material) -> Iterator[Block]:
    study = material.study
    counts = material.largest
    n_other = len(study.find(Query(other=True, filters=material.filters)))
    rest = f", and {out_of(n_other, material.n_answers)} raise none" if n_other else ""
    yield Paragraph(f"The answers raise {counted(len(counts), 'topic')}{rest}.", "lead")
    yield Figure(
        charts.topic_sizes(study, _CHARTED, filters=material.filters, subjects_only=material.subjects_only)
    )
    yield Paragraph(study.mention_rule, "note")
    description = f"How many raise each topic, and in what tone. Other, with none: {n_other:,}."
    yield Data("Topics", description, partial(_topic_table, material), leads=True)
    yield from _headings(material)
    yield from _checked(material)
    if material.subjects_only:
        told = main_topics(material, material.subject_slides)
        yield cards(material, [topic for topic in main_topics(material, _SLIDES) if topic not in told])
    else:
        shown = {*counts.index[:_CARDS], *main_topics(material, 0)}
        subjects_first = counts.sort_values("is_subject", ascending=False, kind="stable")
        yield cards(material, [topic for topic in subjects_first.index if topic in shown])

    yield from _specifics(material)
    yield from _summaries(material)
    description = "Top words by probability, and by FREX, which favours words both frequent and exclusive."
    yield Data("Topic words", description, partial(_words, material))
    frame = counts.sort_index()[study.code_frame.columns].fillna("")
    yield Data("Code frame", "The topics' names, descriptions and headings, to reuse.", frame.copy)
    yield Data("Beta", "Each term's probability in each topic.", partial(_beta, material), zip_only=True)
