"""A card for each topic: its count, what exactly people say of it, and their own words."""

from collections.abc import Iterator, Sequence
from functools import partial

import pandas as pd

from ntma.report import charts
from ntma.report.charts.rows import bar_rows
from ntma.report.colours import ACCENT, AGAINST, of_topic, topic_colour
from ntma.report.content.blocks import Card, Cards
from ntma.report.content.material import Material
from ntma.report.content.quotes import chosen_rows, quotes
from ntma.report.counts import FEWEST_FELT, best_count, count_in_words, out_of
from ntma.report.drawing import Axis, Chart
from ntma.report.wording import counted, listed, number, percent, quoted
from ntma.study import FLAG_MEANINGS

_WORDS_CHARTED = 8
_SPECIFICS_CHARTED = 4  # of each tone
_TELLING_SHARE = 0.15  # of a subject's mentions; specifics that cover fewer would misrepresent it
_ORIGINS = {"added": "Added by the analyst", "split": "Split from another topic"}
_TONES = {"complaint": ("Complaints", AGAINST), "praise": ("Praise", ACCENT)}


def main_topics(material: Material, n: int) -> list[int]:
    """The most criticised subjects and the largest, and any topic for which the user chose quotes."""
    subjects = material.subjects
    criticised = []
    if material.study.has_tone:
        complaints = subjects["complaint"][~subjects["refuted"] & (subjects["complaint"] >= FEWEST_FELT)]
        criticised = list(complaints.nlargest(n // 2).index)
    leading = list(dict.fromkeys([*criticised, *subjects.index]))[:n]
    return [topic for topic in material.largest.index if topic in leading or chosen_rows(material, topic)]


def summary_of(material: Material, topic: int) -> str:
    """A summary retells documents of the whole study, so it goes when any of them may not be shown."""
    summaries = material.study.summaries
    if topic not in summaries.index or material.filters or not material.options.include_text:
        return ""
    summary = summaries.loc[topic]
    if summary["stale"] or material.struck.intersection(summary["rows"]):
        return ""
    sources = listed(f"{row + 1:,}" for row in summary["rows"])
    edited = ", and edited" if summary["edited"] else ""
    mark = f"Model-written by {summary['model']} from documents {sources}{edited}."
    return f"{material.masker.text(summary['text'])} ({mark})"


def _facts(material: Material, row: pd.Series) -> Iterator[str]:
    study = material.study
    sub_codes = material.largest[material.largest["within"].isin([row.name])]
    if counts := [f"{quoted(code.name)} ({best_count(code):,})" for code in sub_codes.itertuples()]:
        yield f"Includes {listed(counts)}"
    if row.get("out_of_units", row["out_of"]) != row["out_of"]:
        yield f"By {quoted(study.corpus.roles.unit)}: {out_of(row['units'], row['out_of_units'])}"
    if "estimate" in row:
        yield f"Estimate ({row['estimate_basis']}): {row['estimate']:.0%}"
    if pd.notna(row.get("mean_score")) and row["n_scored"] >= material.options.smallest_group:
        mean = f"Mean {quoted(study.label_column)} {number(row['mean_score'])} (n = {row['n_scored']:,})"
        totals = material.score_totals
        yield mean if totals is None else f"{mean}, against {number(totals['mean_score'].iloc[0])} overall"


def _provenance(row: pd.Series) -> Iterator[str]:
    if pd.notna(row["heading"]) and row["heading"] != row["name"]:
        yield f"Under {quoted(row['heading'])}"
    if pd.notna(row["stability"]):
        yield f"Stability {row['stability']:.0%}"
    if row["origin"] in _ORIGINS:
        yield _ORIGINS[row["origin"]]
    if len(row["members"]) > 1:
        yield f"Merges topics {listed(row['members'])}"


def _word_chart(material: Material, topic: int) -> Chart:
    words = material.top_words(topic, "relevance").head(_WORDS_CHARTED)
    shares = words["probability"]
    colours = [of_topic(topic)] * len(words)
    axis = Axis("Share of the topic's words", percent=True)
    plot = bar_rows(list(words["term"]), shares, list(map(percent, shares)), colours, axis)
    return Chart("Its typical words", "", words, plot)


def _specifics_chart(points: pd.DataFrame, n_raising: int) -> Chart:
    shown = points.groupby("tone").head(_SPECIFICS_CHARTED)
    texts = [
        f"{point.mentions:,} {'complain' if point.tone == 'complaint' else 'praise'}"
        for point in shown.itertuples()
    ]
    colours = [_TONES[tone][1] for tone in shown["tone"]]
    plot = bar_rows(
        list(shown["name"]), shown["mentions"], texts, colours, Axis(f"Answers, of {n_raising:,}")
    )
    return Chart("What exactly they say", "", shown[["name", "tone", "mentions"]], plot)


def _chart(material: Material, row: pd.Series) -> Chart:
    if not material.study.has_tone:
        return _word_chart(material, row.name)
    points = material.specifics(row.name)
    if len(points) > 1 and points["mentions"].sum() >= _TELLING_SHARE * row["mentions"]:
        return _specifics_chart(points, row["mentions"])
    return charts.topic_tone(row)


def _specifics_in_words(material: Material, topic: int) -> Iterator[str]:
    for tone, points in material.specifics(topic).groupby("tone"):
        counts = (f"{point.name} ({point.mentions:,})" for point in points.itertuples())
        yield f"{_TONES[tone][0]}: {', '.join(counts)}."


def _card(material: Material, topic: int) -> Card:
    study = material.study
    row = material.assessed.loc[topic]
    tone = ""
    if study.has_tone:
        among = "of those listed, " if row["checked"] else ""
        tone = f"{among}{row['complaint']:,} complain and {row['praise']:,} praise"
    flags = [
        f"duplicate of {quoted(material.titles[row['duplicate_of']])}" if flag == "duplicate" else flag
        for flag in row["flags"]
    ]
    return Card(
        title=material.titles[topic],
        colour=topic_colour(topic),
        count=count_in_words(row, with_base=True),
        words=", ".join(study.spellings.get(word, word) for word in row["words"]),
        tone=tone,
        specifics=list(_specifics_in_words(material, topic)),
        summary=summary_of(material, topic),
        facts=list(_facts(material, row)),
        provenance=list(_provenance(row)),
        flags=flags,
        quotes=quotes(material, topic),
        chart=partial(_chart, material, row),
    )


def _guide(material: Material, n_shown: int) -> Iterator[str]:
    table = material.assessed
    quality = material.study.quality()
    if n_shown < len(table):
        yield f"These are {n_shown} of {counted(len(table), 'topic')}. The spreadsheet lists them all."
    yield "Each card ends with the topic's top words. In a quote, shading marks the passage that was counted."
    if material.study.has_tone:
        yield "An answer that both complains and praises counts for both."
    if quality.stability is not None:
        yield f"Stability is how often it came back in {quality.stability_runs} refits to half the rows."
    raised = set(table["flags"].explode())
    for flag, meaning in FLAG_MEANINGS.items():
        if flag in raised:
            yield f"{flag.capitalize()}: {meaning}"


def cards(material: Material, topics: Sequence[int]) -> Cards:
    return Cards(topics, partial(_card, material), " ".join(_guide(material, len(topics))))
