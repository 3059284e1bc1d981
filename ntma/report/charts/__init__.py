"""Every chart of the app and the reports."""

from collections.abc import Iterable, Mapping
from typing import Any

from ntma.report.charts.documents import document_map
from ntma.report.charts.explanations import evidence_by_topic, probabilities
from ntma.report.charts.findings import (
    drivers,
    frequency_and_gap,
    group_overview,
    groups,
    net_promoter,
    outcome_over_time,
    trends,
    waves,
)
from ntma.report.charts.predictions import calibration, confusion, residuals, scores
from ntma.report.charts.topics import (
    share_comparison,
    topic_counts,
    topic_quality,
    topic_sizes,
    topic_tone,
    topic_words,
)
from ntma.report.charts.training import loss_curve, sweep
from ntma.report.drawing import Chart
from ntma.report.drawing.interactive import PLOTLY_CONFIG

__all__ = [
    "PLOTLY_CONFIG",
    "Chart",
    "calibration",
    "confusion",
    "document_map",
    "drivers",
    "evidence_by_topic",
    "frequency_and_gap",
    "group_overview",
    "groups",
    "loss_curve",
    "net_promoter",
    "outcome_over_time",
    "picked",
    "probabilities",
    "residuals",
    "scores",
    "share_comparison",
    "sweep",
    "topic_counts",
    "topic_quality",
    "topic_sizes",
    "topic_tone",
    "topic_words",
    "trends",
    "waves",
]


def picked(points: Iterable[Mapping[str, Any]]) -> list[Any]:
    """What the points of a Plotly click or selection stand for: topics, terms, rows or pairs of labels."""
    keys = (point["customdata"] for point in points if point.get("customdata"))
    return list(dict.fromkeys(key[0] if len(key) == 1 else tuple(key) for key in keys if key[0] is not None))
