"""How training went, and how many topics to ask for."""

from collections.abc import Sequence

import pandas as pd

from ntma.report.colours import ACCENT, AGAINST
from ntma.report.drawing import Axis, Chart, Line, Plot, Points
from ntma.report.wording import number
from ntma.study import Sweep

_SWEEP_MEASURES = {
    "coherence": ("Coherence", "How often a topic's top words occur together. Higher is better."),
    "diversity": ("Diversity", "The share of top words that no other topic repeats. Higher is better."),
    "perplexity": ("Perplexity", "How surprised the topics are by unseen words. Lower is better."),
    "label_score": ("Label score", "How well topic shares alone predict the label. Higher is better."),
}


def loss_curve(losses: Sequence[tuple[float, float]]) -> Chart:
    data = pd.DataFrame(list(losses), columns=["progress", "loss"], dtype=float)
    plot = Plot(
        [Line(data["progress"], data["loss"], ACCENT)], Axis("Progress", percent=True), Axis("Loss"), 160
    )
    return Chart(
        "Training loss", "The loss falls as the model learns, and levels off near the end.", data, plot
    )


def sweep(sweep: Sweep) -> list[Chart]:
    charts = []
    for measure, (title, caption) in _SWEEP_MEASURES.items():
        data = sweep.table[["n_topics", measure]].dropna()
        if data.empty:
            continue
        k = data["n_topics"]
        values = data[measure]
        hover = [f"{count} topics: {number(value)}" for count, value in zip(k, values, strict=True)]
        best = k == sweep.recommended
        marks = [
            Line(k, values, ACCENT),
            Points(k, values, ACCENT, size=7, hover=hover, ids=k.tolist()),
            Points(k[best], values[best], AGAINST, 12, "diamond", name=f"Recommended: {sweep.recommended}"),
        ]
        unit = sweep.metric_name if measure == "label_score" else None
        charts.append(
            Chart(title, caption, data, Plot(marks, Axis("Number of topics"), Axis(unit or title), 160))
        )
    return charts
