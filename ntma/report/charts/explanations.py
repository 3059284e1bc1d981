"""Why one text got its prediction."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ntma.errors import InputError
from ntma.report.charts.rows import bar_rows
from ntma.report.colours import NEUTRAL, of_label, of_topic
from ntma.report.drawing import Axis, Chart
from ntma.report.wording import number, percent, points, quoted, topic_titles
from ntma.study import Study

if TYPE_CHECKING:
    from ntma.model import Explanation


def directions(explanation: "Explanation") -> tuple[str, str]:
    """What a positive and a negative contribution do, in words."""
    if explanation.label is None:
        return "Raises the prediction", "Lowers the prediction"
    return f"Pushes toward {quoted(explanation.label)}", "Pushes away from it"


def probabilities(explanation: "Explanation", before: "Explanation | None" = None, top: int = 8) -> Chart:
    if explanation.probabilities is None:
        raise InputError("Only a model of classes or tags gives probabilities.")
    data = pd.DataFrame({"probability": explanation.probabilities}).rename_axis("label")
    if before is not None:
        data["before"] = before.probabilities
    shown = data.assign(place=range(len(data))).loc[data.max(axis=1).nlargest(top).index]
    shown = shown.sort_values("probability", ascending=False, kind="stable")
    texts = shown["probability"].map(percent)
    if before is not None:
        texts += " (" + (shown["probability"] - shown["before"]).map(points) + ")"
    plot = bar_rows(
        [str(label) for label in shown.index],
        shown["probability"],
        list(texts),
        [of_label(place) for place in shown["place"]],
        Axis("Probability", percent=True),
        ids=shown.index.tolist(),
        against=shown.get("before"),
        legend=("", "Before the edit"),
    )
    caption = f"The {len(shown)} likeliest of {len(data)} labels." if len(shown) < len(data) else ""
    return Chart("Label probabilities", caption, data, plot)


def evidence_by_topic(study: Study, explanation: "Explanation", top: int = 10) -> Chart:
    evidence = pd.Series(np.asarray(explanation.by_topic, dtype=float))
    strongest = evidence[evidence != 0].abs().nlargest(top).index
    evidence = evidence[strongest].sort_values(ascending=False)
    titles = topic_titles(study)
    ids = evidence.index.tolist()
    # With the remainder, the bars add up to all the words' contributions.
    values = [*evidence, explanation.tokens["contribution"].sum() - evidence.sum()]
    data = pd.DataFrame(
        {
            "topic": pd.array([*ids, None], dtype="Int64"),
            "name": [*(titles[topic] for topic in ids), "All other words"],
            "evidence": values,
            "text": [number(value, signed=True) for value in values],
        }
    )
    colours = [*map(of_topic, ids), NEUTRAL]
    plot = bar_rows(
        list(data["name"]), values, list(data["text"]), colours, Axis("Evidence"), ids=[*ids, None]
    )
    toward, away = directions(explanation)
    return Chart("Evidence by topic", f"Above zero: {toward}. Below zero: {away}.", data, plot)
