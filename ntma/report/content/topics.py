"""How many raise each topic, a card for each, and the tables behind the cards."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from ntma.report import charts
from ntma.report.charts.rows import bar_rows
from ntma.report.colours import of_topic, topic_colour
from ntma.report.content.blocks import Block, Card, Cards, Data, Figure, Heading, Paragraph, Table
from ntma.report.content.material import Material
from ntma.report.content.quotes import chosen_rows, quotes
from ntma.report.drawing import Axis, Chart
from ntma.report.sentences import out_of
from ntma.report.wording import counted, listed, number, percent, quoted, with_share
from ntma.study import FLAG_MEANINGS, Query, Study

_SLIDES = 8
_CHARTED = 20
_CARDS = 60
_WORDS_EXPORTED = 30
_WORDS_CHARTED = 8
_ORIGINS = {"added": "Added by the analyst", "split": "Split from another topic"}


def _facts(material: Material, row: pd.Series) -> Iterator[str]:
    study = material.study
    if row.get("out_of_units", row["out_of"]) != row["out_of"]:
        yield f"By {quoted(study.corpus.roles.unit)}: {out_of(row['units'], row['out_of_units'])}"
    if "estimate" in row:
        yield f"Estimate ({row['estimate_basis']}): {row['estimate']:.0%}"
    if pd.notna(row.get("mean_score")):
        yield f"Mean {quoted(study.label_column)} {number(row['mean_score'])} (n = {row['n_scored']:,})"
    if row["heading"] and row["heading"] != row["name"]:
        yield f"Under {quoted(row['heading'])}"
    if pd.notna(row["stability"]):
        yield f"Stability {row['stability']:.0%}"
    if row["origin"] in _ORIGINS:
        yield _ORIGINS[row["origin"]]
    if len(row["members"]) > 1:
        yield f"Merges topics {listed(row['members'])}"


def _word_chart(material: Material, topic: int) -> Chart:
    words = _top_words(material, topic, "relevance").head(_WORDS_CHARTED)
    shares = words["probability"]
    colours = [of_topic(topic)] * len(words)
    axis = Axis("Share of the topic's words", percent=True)
    plot = bar_rows(list(words["term"]), shares, list(map(percent, shares)), colours, axis)
    return Chart("Its typical words", "", words, plot)


def _card(material: Material, table: pd.DataFrame, topic: int) -> Card:
    study = material.study
    row = table.loc[topic]
    flags = [
        f"duplicate of {quoted(material.titles[row['duplicate_of']])}" if flag == "duplicate" else flag
        for flag in row["flags"]
    ]
    return Card(
        material.titles[topic],
        topic_colour(topic),
        out_of(row["mentions"], row["out_of"]),
        ", ".join(study.spellings.get(word, word) for word in row["words"]),
        f"{row['complaint']:,} complain, {row['praise']:,} praise" if study.has_tone else "",
        list(_facts(material, row)),
        flags,
        quotes(material, topic),
        partial(charts.topic_tone, row) if study.has_tone else partial(_word_chart, material, topic),
    )


def _headings(material: Material) -> Iterator[Block]:
    counts = material.largest
    names = counts.groupby("heading")["name"].agg(list)
    if not 1 < len(names) < len(counts):
        return
    sizes = [len(material.study.find(Query(heading=name, filters=material.filters))) for name in names.index]
    table = pd.DataFrame({"mentions": sizes, "topics": names})
    table["subject"] = counts.groupby("heading")["is_subject"].any()
    table = table.sort_values(["subject", "mentions"], ascending=False).drop(columns="subject")
    shown = table.head(_CHARTED)
    n_answers = counts["out_of"].iloc[0]
    under = [[*names[:5], f"{len(names) - 5} more"] if names[6:] else names for names in shown["topics"]]
    answers = [with_share(n, n_answers) for n in shown["mentions"]]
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
    table = table.sort_values("mentions", ascending=False).rename_axis("topic")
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


def _top_words(material: Material, topic: int, ranking: str) -> pd.DataFrame:
    words = material.study.topic_words(topic, _WORDS_EXPORTED, by=ranking)
    is_name = words["term"].map(material.masker.is_name).astype(bool)
    return words[~is_name].reset_index(drop=True)


def _words(material: Material) -> pd.DataFrame:
    lists = {
        (topic, name, ranking): _top_words(material, topic, ranking)
        for topic, name in material.study.topics["name"].items()
        for ranking in ("probability", "frex")
    }
    words = pd.concat(lists, names=["topic", "name", "ranked_by", "rank"]).reset_index()
    return words.assign(rank=words["rank"] + 1)


def _beta(material: Material) -> pd.DataFrame:
    table = material.study.beta.T.add_prefix("topic_").rename_axis("term").reset_index()
    table["term"] = table["term"].map(material.masker.terms)
    return table.set_axis((table.index + 1).rename("term_id"))


def _guide(study: Study, table: pd.DataFrame) -> Iterator[str]:
    quality = study.quality()
    n_topics = len(table)
    if n_topics > _CARDS:
        yield f"These are the {_CARDS} most raised of {n_topics} topics. The spreadsheet lists them all."
    yield "Each card ends with the topic's top words. In a quote, shading marks the passage that was counted."
    if quality.stability is not None:
        yield f"Stability is how often it came back in {quality.stability_runs} refits to half the rows."
    raised = set(table["flags"].explode())
    yield from (
        f"{flag.capitalize()}: {meaning}" for flag, meaning in FLAG_MEANINGS.items() if flag in raised
    )


def topics(material: Material) -> Iterator[Block]:
    study = material.study
    counts = material.largest
    table = counts.join(study.topic_quality().drop(columns=counts.columns, errors="ignore"))
    n_answers = counts["out_of"].iloc[0]
    n_other = len(study.find(Query(other=True, filters=material.filters)))
    rest = f", and {out_of(n_other, n_answers)} raise none" if n_other else ""
    yield Paragraph(f"The answers raise {counted(len(counts), 'topic')}{rest}.", "lead")
    yield Figure(charts.topic_sizes(study, _CHARTED, filters=material.filters))
    yield Paragraph(study.mention_rule, "note")
    yield from _headings(material)
    yield from _checked(material)
    leading = counts.index[counts["may_lead"] & (counts["mentions"] > 0)][:_SLIDES]
    main = [topic for topic in counts.index if topic in leading or chosen_rows(material, topic)]
    subjects_first = counts.head(_CARDS).sort_values("is_subject", ascending=False, kind="stable")
    yield Cards(
        list(subjects_first.index), partial(_card, material, table), main, " ".join(_guide(study, table))
    )

    description = (
        f"How many raise each topic, its share of text and its quality. Other, with none: {n_other:,}."
    )
    yield Data(
        "Topics",
        description,
        lambda: table.drop(columns=["named", "may_lead"], errors="ignore").rename_axis("topic"),
    )
    description = "Top words by probability, and by FREX, which favours words both frequent and exclusive."
    yield Data("Topic words", description, partial(_words, material))
    frame = table.sort_index()[study.code_frame.columns].fillna("")
    yield Data("Code frame", "The topics' names, descriptions and headings, to reuse.", lambda: frame)
    yield Data("Beta", "Each term's probability in each topic.", partial(_beta, material), zip_only=True)
