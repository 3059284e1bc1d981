"""A table of documents. Every row opens in Explain, and its topics can be corrected in place."""

from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np
import pandas as pd
from markupsafe import Markup

from app.address import here, href, number
from app.parts.figures import download_table
from app.parts.names import label_name, raised_links
from app.parts.passages import correct_link, lit
from app.parts.text import draw, flag, joined, small, table
from ntma.report.wording import numbered
from ntma.study import Study
from ntma.text.search import Search

PAGE_SIZE = 20
TOPICS_LISTED = 4  # beside a document
SPLITS = {
    "train": "Trained on",
    "test": "Held out",
    "unlabelled": "Unlabelled",
    "unused": "Not used",
    "later wave": "A later wave",
    "unknown": "Unknown",
}


def document_table(
    study: Study,
    rows: pd.DataFrame,
    extra: Mapping[str, Iterable[object]] | None = None,
    *,
    search: str = "",
    topics: Sequence[int] = (),
    tone: str | None = None,
    outcome: bool = True,
) -> Markup:
    """`rows` come from `Study.documents`. The words of `search` are lit, or else the passages of `topics`.

    With a `tone`, only the passages that have it are lit, where there are any.
    """
    words = Search(search)
    outcome = outcome and study.outcome is not None

    def shown(row: int, text: str) -> Markup:
        if words:
            return lit(text, words.spans(text))
        if not topics:
            return lit(text, [])
        passages = study.passages_of(row).sort_values("strength", ascending=False)
        passages = passages[passages["topic"].isin(topics)]
        if (in_tone := passages["feeling"] == tone).any():
            passages = passages[in_tone]
        spans = passages[["start", "end"]].to_numpy().tolist()
        return lit(text, spans, topics[0] if len(topics) == 1 else None)

    columns: dict[str, Iterable[object]] = {
        "Document": [
            document_link(row, shown(row, text)) + status_flag(status)
            for row, text, status in rows[["text", "status"]].itertuples()
        ],
        "Topics": [
            topic_cell(
                study, study.mentioned.iloc[row], topics, correct_link(study, row, outcome_seen=outcome)
            )
            if study.answers.iloc[row]
            else ""
            for row in rows.index
        ],
    }
    if outcome:
        columns["Label"] = [
            label_name(study, label) + small(SPLITS[split])
            for _, label, split in rows[["label", "split"]].itertuples()
        ]
        columns["Prediction"] = predictions(study, rows)
    return table(columns | dict(extra or {}), numbers=extra or (), kind="documents")


def document_link(row: int, excerpt: Markup) -> Markup:
    anchor = Markup('<a class="n-passage" dir="auto" href="{}"><span class="n-id">{}</span>{}</a>')
    return anchor.format(href("explain", document=row + 1), row + 1, excerpt)


def topic_cell(study: Study, raised: pd.Series, first: Sequence[int] = (), last: Markup | str = "") -> Markup:
    """The topics in `first` lead, and then the subjects."""
    is_subject = study.topics["is_subject"].reindex(raised.index, fill_value=False)
    topics = raised_links(study, raised.iloc[np.lexsort((~is_subject, ~raised.index.isin(first)))])
    more = small(f"and {len(topics) - TOPICS_LISTED} more") if len(topics) > TOPICS_LISTED else ""
    return Markup('<div class="n-raised">{}</div>').format(joined([*topics[:TOPICS_LISTED], more, last]))


def predictions(study: Study, rows: pd.DataFrame) -> list[Markup]:
    return [
        label_name(study, prediction) + small("" if pd.isna(sure) else confidence(sure))
        for prediction, sure in zip(rows["prediction"], rows["confidence"], strict=True)
    ]


def confidence(probability: float) -> str:
    return "over 99% sure" if probability > 0.99 else f"{probability:.0%} sure"


def status_flag(status: str) -> Markup:
    return Markup() if status == "ok" else flag(status)


def paged_documents(
    study: Study,
    rows: np.ndarray,
    stem: str,
    *,
    source: pd.DataFrame | None = None,
    draw_table: Callable[[Study, pd.DataFrame], Markup] = document_table,
) -> None:
    """`source` stands in for `Study.documents`, with out-of-fold predictions where there are any."""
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
    draw(draw_table(study, shown), Markup('<div class="n-pager">{}</div>').format(joined(pager)))
    download_table(
        "Download these documents", lambda: numbered(study.table(rows, out_of_fold=source is not None)), stem
    )
