"""A table of documents. Every row opens in Explain."""

import re
from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd
from markupsafe import Markup

from app.address import here, href, number
from app.parts.figures import download_table
from app.parts.names import label_name, topic_links
from app.parts.text import draw, joined, small, table
from ntma.report.drawing.lettering import shorten
from ntma.report.wording import numbered
from ntma.study import Study

PAGE_SIZE = 20
EXCERPT_LENGTH = 200
SPLITS = {
    "train": "Trained on",
    "test": "Held out",
    "unlabelled": "Unlabelled",
    "unused": "Not used",
    "unknown": "Unknown",
}


def document_table(
    study: Study, rows: pd.DataFrame, extra: Mapping[str, Iterable[object]] | None = None, search: str = ""
) -> Markup:
    """`rows` come from `Study.documents`. People count documents from 1, so links do too."""
    passage = Markup('<a class="n-passage" dir="auto" href="{}"><span class="n-id">{}</span>{}</a>{}')
    columns: dict[str, Iterable[object]] = {
        "Document": [
            passage.format(href("explain", document=row + 1), row + 1, excerpt(text, search), flag(status))
            for row, text, status in rows[["text", "status"]].itertuples()
        ],
        "Main topic": topic_links(rows, "topic_name"),
    }
    if study.task:
        columns["Label"] = [
            label_name(study, label) + small(SPLITS[split])
            for _, label, split in rows[["label", "split"]].itertuples()
        ]
        columns["Prediction"] = predictions(study, rows)
    return table(columns | dict(extra or {}), numbers=extra or (), kind="documents")


def excerpt(text: str, search: str = "") -> Markup:
    """The start of a text, or the part around the words searched for, which are marked."""
    words = re.compile(f"({'|'.join(map(re.escape, search.split()))})", re.IGNORECASE)
    found = words.search(text) if search.strip() else None
    if found is None:
        return Markup("{}").format(shorten(text, EXCERPT_LENGTH))
    start = 0
    if found.end() > EXCERPT_LENGTH * 0.8:
        start = max(found.start() - EXCERPT_LENGTH // 3, 0)
        start = text.find(" ", start, found.start()) + 1 or start
    pieces = words.split("…" * bool(start) + shorten(text[start:], EXCERPT_LENGTH))
    return joined(
        Markup("<mark>{}</mark>").format(piece) if place % 2 else piece for place, piece in enumerate(pieces)
    )


def predictions(study: Study, rows: pd.DataFrame) -> list[Markup]:
    return [
        label_name(study, prediction) + small("" if pd.isna(sure) else confidence(sure))
        for prediction, sure in zip(rows["prediction"], rows["confidence"], strict=True)
    ]


def confidence(probability: float) -> str:
    return "over 99% sure" if probability > 0.99 else f"{probability:.0%} sure"


def flag(status: str) -> Markup:
    return Markup() if status == "ok" else Markup('<span class="n-flag">{}</span>').format(status)


def paged_documents(
    study: Study, rows: np.ndarray, stem: str, *, search: str = "", source: pd.DataFrame | None = None
) -> None:
    """`source` stands in for `Study.documents`."""
    last = max(1, -(-len(rows) // PAGE_SIZE))
    page = min(number("page") or 1, last)
    step = Markup('<a href="{}">{}</a>')
    pager = [
        step.format(here(page=page - 1), "← Previous") if page > 1 else "",
        small(f"Page {page:,} of {last:,}") if last > 1 else "",
        step.format(here(page=page + 1), "Next →") if page < last else "",
    ]
    shown = (study.documents if source is None else source).loc[
        rows[(page - 1) * PAGE_SIZE : page * PAGE_SIZE]
    ]
    draw(
        document_table(study, shown, search=search),
        Markup('<div class="n-pager">{}</div>').format(joined(pager)),
    )
    download_table("Download these documents", lambda: numbered(study.table(rows)), stem)
