"""What the topics are."""

import pandas as pd

from ntma.report.charts.rows import bar_rows, stacked_rows
from ntma.report.colours import ACCENT, AGAINST, MUTED, NEUTRAL, of_topic
from ntma.report.drawing import Axis, Chart, Labels, Mark, Plot, Points
from ntma.report.wording import counted, decimal, listed, percent, points, quoted, topic_titles, with_share
from ntma.study import Filters, Query, Study

SHARE_AXIS = Axis("Share of text", percent=True)
_TONES = {"complaint": ("Complaint", AGAINST), "neutral": ("Neutral", NEUTRAL), "praise": ("Praise", ACCENT)}


def topic_counts(study: Study, filters: Filters | None = None) -> pd.DataFrame:
    """`Study.topics`, counted in the rows that pass the filters, the most raised first."""
    found = study.mentions(filters=filters)
    counts = found.table.join(study.topics.drop(columns=found.table.columns, errors="ignore"))
    counts = (
        counts.assign(estimate_basis=found.estimated) if found.estimated else counts.drop(columns="estimate")
    )
    counts["may_lead"] = ~counts.index.isin(study.never_lead)
    return counts.sort_values("mentions", ascending=False, kind="stable")


def topic_sizes(
    study: Study, top: int | None = None, *, filters: Filters | None = None, subjects_only: bool = False
) -> Chart:
    counts, titles = topic_counts(study, filters), topic_titles(study)
    tones = list(_TONES) if study.has_tone else []
    shown = counts[counts["may_lead"]] if subjects_only else counts
    data, n_answers = shown[["name", "mentions", "rate", *tones]].iloc[:top], counts["out_of"].iloc[0]
    n_other = len(study.find(Query(other=True, filters=filters)))
    ids = data.index.tolist()
    names, texts = (
        [titles[topic] for topic in ids],
        [with_share(n, n_answers) for n in data["mentions"]],
    )
    axis = Axis(f"Share of {counted(n_answers, 'answer')}", percent=True)
    if tones:
        series = {name: (data[tone] / n_answers, colour) for tone, (name, colour) in _TONES.items()}
        plot = stacked_rows(names, series, axis, texts, ids=ids)
    else:
        plot = bar_rows(names, data["rate"], texts, [of_topic(topic) for topic in ids], axis, ids=ids)
    title = "How many raise each topic"
    if len(data) < len(counts):
        title = f"The {len(data)} {'main' if subjects_only else 'most raised'} topics, of {len(counts)}"
    caption = f"An answer can raise several topics. Other, with no topic: {with_share(n_other, n_answers)}."
    passed_over = counts.drop(shown.index)
    if larger := [
        f"{quoted(row.name)} ({row.mentions:,})"
        for row in passed_over[~(passed_over["mentions"] < data["mentions"].min())].head(5).itertuples()
    ]:
        caption += f" Left out as unstable or as no subject: {listed(larger)}."
    return Chart(title, caption, data, plot)


def topic_tone(counts: pd.Series) -> Chart:
    """From one row of `topic_counts`."""
    data = counts[list(_TONES)].astype(int).rename_axis("tone").to_frame("mentions")
    texts = [with_share(n, counts["mentions"]) for n in data["mentions"]]
    names, colours = zip(*_TONES.values(), strict=True)
    plot = bar_rows(names, data["mentions"], texts, colours, Axis("Answers"))
    return Chart("How those who raise it feel", "", data, plot)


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
    shown = comparison.loc[comparison["difference"].abs().nlargest(top).index]
    shown = shown.sort_values("difference", ascending=False)
    titles = topic_titles(study)
    plot = bar_rows(
        [titles[topic] for topic in shown.index],
        shown["new_share"],
        [f"{percent(row.new_share)} ({points(row.difference)})" for row in shown.itertuples()],
        [ACCENT] * len(shown),
        SHARE_AXIS,
        ids=shown.index.tolist(),
        against=shown["study_share"],
        legend=("New texts", "This study"),
    )
    caption = "The topics that differ most. In brackets is the change, in percentage points."
    return Chart("Topic shares in the new texts", caption, comparison, plot)


def topic_quality(study: Study) -> Chart:
    data, titles = study.topic_quality(), topic_titles(study)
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
