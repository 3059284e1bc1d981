"""What the topics are."""

from dataclasses import replace
from typing import Any

import pandas as pd

from ntma.report.charts.rows import bar_rows, stacked_rows
from ntma.report.colours import ACCENT, AGAINST, MUTED, NEUTRAL, Colour, of_topic
from ntma.report.counts import best_count, tone_parts
from ntma.report.drawing import Axis, Chart, Labels, Mark, Plot, Points
from ntma.report.sentences import scope_in_words
from ntma.report.wording import counted, decimal, listed, percent, points, quoted, topic_titles, with_share
from ntma.study import Filters, Query, Study

_ROOM_FOR_INTERVALS = 1.7  # times the longest bar
_TONES = {
    "complaint": ("Complaint", AGAINST),
    "mixed": ("Mixed", Colour("#9a6fb0", "#bf9bd1")),
    "neutral": ("Neutral", NEUTRAL),
    "praise": ("Praise", ACCENT),
}


def topic_counts(study: Study, filters: Filters | None = None) -> pd.DataFrame:
    """`Study.topics`, counted in the rows that pass the filters, the most raised first."""
    found = study.mentions(filters=filters)
    counts = found.table.join(study.topics.drop(columns=found.table.columns, errors="ignore"))
    if found.estimated:
        counts["estimate_basis"] = found.estimated
    else:
        del counts["estimate"]
    counts["may_lead"] = ~counts.index.isin(study.never_lead)
    return counts.sort_values("count", ascending=False, kind="stable")


def topic_sizes(
    study: Study, top: int | None = None, *, filters: Filters | None = None, subjects_only: bool = False
) -> Chart:
    counts = topic_counts(study, filters)
    eligible = counts[counts["may_lead"]] if subjects_only else counts
    shown = eligible.iloc[:top]
    n_answers = counts["out_of"].iloc[0]
    ids = shown.index.tolist()
    names = shown.index.map(topic_titles(study)).tolist()
    texts = [_bar_text(row) for row in shown.itertuples()]
    rates = shown["count"] / n_answers
    axis = Axis(f"Share of {counted(n_answers, 'answer')}", percent=True)
    columns = ["name", "mentions", "rate"]
    n_other = len(study.find(Query(other=True, filters=filters)))
    caption = f"An answer can raise several topics. Other, with no topic: {with_share(n_other, n_answers)}."

    if counts["checked"].any():
        columns += ["count", "count_low", "count_high"]
        axis = replace(axis, span=(0, _ROOM_FOR_INTERVALS * max([0.01, *rates])))
        caption += " Checked counts are estimates, given with their 95% interval and the number listed."
    if study.has_tone:
        columns += list(_TONES)
        per_mention = rates / shown["mentions"].clip(lower=1)  # a checked count keeps its listed tones
        plot = stacked_rows(names, _tone_series(shown, per_mention), axis, texts, ids=ids)
    else:
        plot = bar_rows(names, rates, texts, [of_topic(topic) for topic in ids], axis, ids=ids)

    title = "How many raise each topic"
    if len(shown) < len(counts):
        title = f"The {len(shown)} {'main' if subjects_only else 'most raised'} topics, of {len(counts)}"
    passed_over = counts.drop(eligible.index)
    larger = passed_over[~(passed_over["count"] < shown["count"].min())].head(5)
    if len(larger):
        named = (f"{quoted(row.name)} ({best_count(row):,})" for row in larger.itertuples())
        caption += f" Left out as unstable or as no subject: {listed(named)}."
    return Chart(title, caption, shown[columns], plot, scope_in_words(filters))


def _bar_text(row: Any) -> str:
    if not row.checked:
        return with_share(row.mentions, row.out_of)
    return f"≈{best_count(row):,} ({row.count_low:,.0f}–{row.count_high:,.0f}); {row.mentions:,} listed"


def _tone_series(counts: pd.DataFrame, scale: pd.Series) -> dict[str, tuple[pd.Series, Colour]]:
    """Mentions in a language whose tone is not read lie with the neutral, so that each bar is its count."""
    parts = tone_parts(counts)
    parts["neutral"] = parts["neutral"] + counts["mentions"] - sum(parts.values())
    return {name: (parts[tone] * scale, colour) for tone, (name, colour) in _TONES.items()}


def topic_tone(counts: pd.Series) -> Chart:
    """From one row of `topic_counts`."""
    data = pd.Series(tone_parts(counts), dtype=int).rename_axis("tone").to_frame("mentions")
    texts = [with_share(n, counts["mentions"]) for n in data["mentions"]]
    names, colours = zip(*_TONES.values(), strict=True)
    plot = bar_rows(names, data["mentions"], texts, colours, Axis("Answers"))
    caption = "A mixed mention counts as both a complaint and praise." if counts["mixed"] else ""
    return Chart("How those who raise it feel", caption, data, plot)


def topic_words(study: Study, topic: int, relevance: float = 0.6, n: int = 15) -> Chart:
    data = study.topic_words(topic, n, by="relevance", relevance=relevance)
    terms = list(data["term"])
    plot = bar_rows(
        terms,
        data["probability"],
        [percent(probability) for probability in data["probability"]],
        [of_topic(topic)] * len(data),
        Axis("Share of words", percent=True),
        ids=terms,
        against=data["overall"],
        legend=("In this topic", "In all documents"),
    )
    caption = (
        f"Ranked at relevance {relevance:g}: 1 favours frequent words, 0 favours words special to this topic."
    )
    return Chart(f"Words of {topic_titles(study)[topic]}", caption, data, plot)


def share_comparison(study: Study, comparison: pd.DataFrame, top: int = 20) -> Chart:
    """The shares of answers that raise each topic, as the sentence above it counts them."""
    shown = comparison.loc[comparison["rate_difference"].abs().nlargest(top).index]
    shown = shown.sort_values("rate_difference", ascending=False)
    plot = bar_rows(
        shown.index.map(topic_titles(study)).tolist(),
        shown["new_rate"],
        [
            f"{row.new_mentions:,} ({percent(row.new_rate)}, {points(row.rate_difference)})"
            for row in shown.itertuples()
        ],
        [ACCENT] * len(shown),
        Axis("Answers that raise it", percent=True),
        ids=shown.index.tolist(),
        against=shown["study_rate"],
        legend=("New texts", "This study"),
    )
    caption = "The topics that differ most. In brackets are the share of answers and its change, in points."
    return Chart("Topics raised in the new texts", caption, comparison, plot)


def topic_quality(study: Study) -> Chart:
    data = study.topic_quality()
    titles = topic_titles(study)
    marks: list[Mark] = []
    for topic, row in zip(data.index.tolist(), data.itertuples(), strict=True):
        hover = f"Topic {topic}: {titles[topic]}\n"
        hover += f"Coherence {decimal(row.coherence)}, exclusivity {decimal(row.exclusivity)}"
        hover += "".join(f"\nFlagged: {flag}" for flag in row.flags)
        place = [row.coherence], [row.exclusivity]
        marks.append(Points(*place, of_topic(topic), hollow=bool(row.flags), hover=[hover], ids=[topic]))
    marks.append(Labels(data["coherence"], data["exclusivity"], [str(t) for t in data.index], colour=MUTED))
    plot = Plot(
        marks, Axis("Coherence: its words occur together"), Axis("Exclusivity: its words are its own"), 340
    )
    caption = "Each dot is a topic, with its id. The best lie toward the top right; hollow ones are flagged."
    return Chart("Topic quality", caption, data, plot)
