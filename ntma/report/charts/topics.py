"""What the topics are."""

from typing import TYPE_CHECKING

import pandas as pd

from ntma.report.charts.rows import bar_rows
from ntma.report.colours import ACCENT, MUTED, of_topic
from ntma.report.drawing import Axis, Chart, Labels, Mark, Plot, Points
from ntma.report.wording import decimal, percent, points, topic_titles

if TYPE_CHECKING:
    from ntma.study import Study

SHARE_AXIS = Axis("Share of text", percent=True)


def topic_sizes(study: "Study", top: int | None = None) -> Chart:
    data = study.topics[["name", "share"]].sort_values("share", ascending=False, kind="stable").iloc[:top]
    titles, ids = topic_titles(study), data.index.tolist()
    texts = [percent(share) for share in data["share"]]
    plot = bar_rows(
        [titles[t] for t in ids], data["share"], texts, [of_topic(t) for t in ids], SHARE_AXIS, ids=ids
    )
    title = "Topics by size" if len(data) == len(study.topics) else f"The {len(data)} largest topics"
    return Chart(title, "A document can mix several topics; each bar is the average share.", data, plot)


def topic_words(study: "Study", topic: int, relevance: float = 0.6, n: int = 15) -> Chart:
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


def share_comparison(study: "Study", comparison: pd.DataFrame, top: int = 20) -> Chart:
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


def topic_quality(study: "Study") -> Chart:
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
