"""A table of documents. Every row opens in Explain."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd
from markupsafe import Markup

from app.address import here, href, number
from app.parts.figures import download_table
from app.parts.names import label_name, topic_links
from app.parts.text import draw, joined, small, table
from ntma.report.drawing.lettering import shorten
from ntma.study import Study

PAGE_SIZE = 20
SPLITS = {
    "train": "Trained on",
    "test": "Held out",
    "unlabelled": "Unlabelled",
    "unused": "Not used",
    "unknown": "Unknown",
}


def document_table(
    study: Study, rows: pd.DataFrame, extra: Mapping[str, Iterable[object]] | None = None
) -> Markup:
    """`rows` come from `Study.documents`. People count documents from 1, so links do too."""
    passage = Markup('<a class="n-passage" dir="auto" href="{}"><span class="n-id">{}</span>{}</a>{}')
    columns: dict[str, Iterable[object]] = {
        "Document": [
            passage.format(href("explain", document=row + 1), row + 1, shorten(text, 200), flag(status))
            for row, text, status in rows[["text", "status"]].itertuples()
        ],
        "Main topic": topic_links(rows, "topic_name"),
    }
    if study.task:
        columns["Label"] = [label_name(study, label) for label in rows["label"]]
        columns["Prediction"] = predictions(study, rows)
        columns["Split"] = [small(SPLITS[split]) for split in rows["split"]]
    return table(columns | dict(extra or {}), numbers=extra or ())


def predictions(study: Study, rows: pd.DataFrame) -> list[Markup]:
    return [
        label_name(study, prediction) + small("" if pd.isna(sure) else confidence(sure))
        for prediction, sure in zip(rows["prediction"], rows["confidence"], strict=True)
    ]


def confidence(probability: float) -> str:
    return "over 99% sure" if probability > 0.99 else f"{probability:.0%} sure"


def flag(status: str) -> Markup:
    return Markup() if status == "ok" else Markup('<span class="n-flag">{}</span>').format(status)


def paged_documents(study: Study, rows: np.ndarray, stem: str) -> None:
    last = max(1, -(-len(rows) // PAGE_SIZE))
    page = min(number("page") or 1, last)
    step = Markup('<a href="{}">{}</a>')
    pager = [
        step.format(here(page=page - 1), "← Previous") if page > 1 else "",
        small(f"Page {page:,} of {last:,}") if last > 1 else "",
        step.format(here(page=page + 1), "Next →") if page < last else "",
    ]
    draw(
        document_table(study, study.documents.iloc[rows[(page - 1) * PAGE_SIZE : page * PAGE_SIZE]]),
        Markup('<div class="n-pager">{}</div>').format(joined(pager)),
    )
    download_table("Download these documents", lambda: study.table(rows), stem)
