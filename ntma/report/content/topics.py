"""How many raise each topic, a card for each, and the tables behind the cards."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from ntma.errors import InputError
from ntma.report import charts
from ntma.report.colours import topic_colour
from ntma.report.content.blocks import Block, Card, Cards, Data, Figure, Heading, Paragraph, Quote, Table
from ntma.report.content.material import Material
from ntma.report.highlight import excerpt
from ntma.report.options import MOST_QUOTES
from ntma.report.sentences import out_of
from ntma.report.wording import counted, listed, number, percent, quoted, with_share
from ntma.study import FLAG_MEANINGS, Query, Study

_SLIDES, _CHARTED, _CARDS = 8, 20, 60
_WORDS_EXPORTED, _QUOTE_LENGTH = 30, 260
_ORIGINS = {"added": "Added by the analyst", "split": "Split from another topic"}


def _chosen_passages(material: Material, topic: int) -> pd.DataFrame | None:
    """A choice saved on the Export page may have been outdated by an edit or a filter, and then lapses."""
    study, given = material.study, material.options.quotes
    rows = study.report_choices.get("quotes", {}).get(str(topic)) if given is None else given.get(topic)
    if not rows:
        return None
    passages = study.passages(topic).drop_duplicates("row").set_index("row")
    usable = passages.index.intersection(material.rows)
    if given is not None and (wrong := [row for row in rows if row not in usable]):
        raise InputError(
            f"Row {wrong[0]} is not counted under topic {topic} here, so it cannot be quoted for it."
        )
    chosen = passages.loc[[row for row in rows if row in usable]]
    return chosen.assign(tone=chosen["feeling"]) if len(chosen) else None


def _typical_passages(material: Material, topic: int) -> pd.DataFrame:
    """With tone, both sides get a word, the commoner first."""
    quotes = partial(material.study.quotes, topic, MOST_QUOTES, filters=material.filters)
    if not material.study.has_tone:
        return quotes()
    sizes = material.largest.loc[topic, ["complaint", "praise"]].sort_values(ascending=False)
    sides = pd.concat([quotes(tone=tone) for tone in sizes.index])
    in_turn = sides.iloc[sides.groupby("tone").cumcount().argsort(kind="stable")]
    found = in_turn if len(in_turn) >= MOST_QUOTES else pd.concat([in_turn, quotes()])
    return found[~found.index.duplicated()].head(MOST_QUOTES)


def _quotes(material: Material, topic: int) -> Iterator[Quote]:
    if not material.options.include_text:
        return
    chosen, mask = _chosen_passages(material, topic), material.options.mask_contacts
    for passage in (_typical_passages(material, topic) if chosen is None else chosen).itertuples():
        text, source = material.study.documents["text"].iloc[passage.Index], f"Document {passage.Index + 1:,}"
        lit = excerpt(text, [(passage.start, passage.end)], topic, length=_QUOTE_LENGTH, mask=mask)
        yield Quote(lit, source if pd.isna(passage.tone) else f"{passage.tone.capitalize()} · {source}")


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


def _card(material: Material, table: pd.DataFrame, topic: int) -> Card:
    study, row = material.study, table.loc[topic]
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
        list(_quotes(material, topic)),
        partial(charts.topic_tone, row) if study.has_tone else partial(charts.topic_words, study, topic, n=8),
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
    shown, n_answers = table.head(_CHARTED), counts["out_of"].iloc[0]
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


def _words(study: Study) -> pd.DataFrame:
    lists = {
        (topic, name, ranking): study.topic_words(topic, _WORDS_EXPORTED, by=ranking).reset_index(drop=True)
        for topic, name in study.topics["name"].items()
        for ranking in ("probability", "frex")
    }
    words = pd.concat(lists, names=["topic", "name", "ranked_by", "rank"]).reset_index()
    return words.assign(rank=words["rank"] + 1)


def _beta(study: Study) -> pd.DataFrame:
    table = study.beta.T.add_prefix("topic_").rename_axis("term").reset_index()
    return table.set_axis((table.index + 1).rename("term_id"))


def _guide(study: Study, table: pd.DataFrame) -> Iterator[str]:
    quality, n_topics = study.quality(), len(table)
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
    study, counts = material.study, material.largest
    table = counts.join(study.topic_quality().drop(columns=counts.columns, errors="ignore"))
    n_answers, n_other = (
        counts["out_of"].iloc[0],
        len(study.find(Query(other=True, filters=material.filters))),
    )
    rest = f", and {out_of(n_other, n_answers)} raise none" if n_other else ""
    yield Paragraph(f"The answers raise {counted(len(counts), 'topic')}{rest}.", "lead")
    yield Figure(charts.topic_sizes(study, _CHARTED, filters=material.filters))
    yield Paragraph(study.mention_rule, "note")
    yield from _headings(material)
    yield from _checked(material)
    main = list(counts.index[counts["may_lead"] & (counts["mentions"] > 0)][:_SLIDES])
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
    yield Data("Topic words", description, partial(_words, study))
    yield Data(
        "Code frame", "The topics' names, descriptions and headings, to reuse.", lambda: study.code_frame
    )
    yield Data("Beta", "Each term's probability in each topic.", partial(_beta, study), zip_only=True)
