"""A card for each topic, and the tables behind the cards."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import pandas as pd

from ntma.report.colours import topic_colour
from ntma.report.content.blocks import Block, Card, Cards, Data, Paragraph
from ntma.report.content.material import Material
from ntma.report.wording import decimal, listed, number, percent
from ntma.study import FLAG_MEANINGS, MENTION_THRESHOLD

if TYPE_CHECKING:
    from ntma.study import Study

_WORDS_EXPORTED = 30


def _card(material: Material, topic: int, row: pd.Series) -> Card:
    facts = [f"Mentioned in {row['mentions']:,} of {row['out_of']:,} documents"]
    if pd.notna(row.get("mean_score")):
        facts.append(f"Mean score {number(row['mean_score'])} (n = {row['n_scored']:,})")
    facts.append(f"Coherence {decimal(row['coherence'])}")
    if pd.notna(row["stability"]):
        facts.append(f"Stability {row['stability']:.0%}")
    if len(row["members"]) > 1:
        facts.append(f"Merges topics {listed(row['members'])}")
    flags = [f"duplicate of {row['duplicate_of']}" if flag == "duplicate" else flag for flag in row["flags"]]
    spellings = material.study.spellings
    title, words = material.titles[topic], ", ".join(spellings.get(word, word) for word in row["words"])
    return Card(
        title, topic_colour(topic), percent(row["share"]), words, facts, flags, material.quotes(topic, 2)
    )


def _words(study: "Study") -> pd.DataFrame:
    lists = {
        (topic, name, ranking): study.topic_words(topic, _WORDS_EXPORTED, by=ranking).reset_index(drop=True)
        for topic, name in study.topics["name"].items()
        for ranking in ("probability", "frex")
    }
    words = pd.concat(lists, names=["topic", "name", "ranked_by", "rank"]).reset_index()
    return words.assign(rank=words["rank"] + 1)


def _beta(study: "Study") -> pd.DataFrame:
    table = study.beta.T.add_prefix("topic_").rename_axis("term").reset_index()
    return table.set_axis((table.index + 1).rename("term_id"))


def topics(material: Material) -> Iterator[Block]:
    study, topic_quality, quality = material.study, material.topic_quality, material.study.quality()
    table = study.topics.drop(columns="named").rename_axis("topic")
    for further in (study.mentions().table, topic_quality):
        table = table.join(further.drop(columns=table.columns, errors="ignore"))
    guide = (
        "Each card gives a topic's id, name, share of all text and likeliest words, largest topic first. "
        f"A document mentions a topic when at least {MENTION_THRESHOLD:.0%} of its text belongs to it. "
        "Coherence, from −1 to 1, is how much the topic's words occur together."
    )
    if quality.stability is None:
        guide += " There are too few documents to measure how stable the topics are."
    else:
        guide += (
            f" Stability is how often it came back in {quality.stability_runs} refits, each on a random half "
            f"of the texts; the mean is {quality.stability:.0%}."
        )
    yield Paragraph(guide)
    raised = {flag for flags in table["flags"] for flag in flags}
    if meanings := [
        f"{flag.capitalize()}: {meaning}" for flag, meaning in FLAG_MEANINGS.items() if flag in raised
    ]:
        yield Paragraph(" ".join(meanings), "note")
    yield Cards(lambda: [_card(material, topic, table.loc[topic]) for topic in material.largest.index])

    yield Data("Topics", "Each topic's share of text, mentions and quality.", lambda: table)
    description = "Top words by probability, and by FREX, which favours words both frequent and exclusive."
    yield Data("Topic words", description, partial(_words, study))
    yield Data("Beta", "Each term's probability in each topic.", partial(_beta, study), zip_only=True)
