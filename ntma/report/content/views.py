"""Sections to look at and not to calculate with: the map, pyLDAvis and highlighted examples."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ntma.errors import InputError
from ntma.report import charts
from ntma.report.charts.documents import GROUPS_COLOURED
from ntma.report.content.blocks import Block, Embedded, Example, Figure, Paragraph
from ntma.report.content.material import Material
from ntma.report.highlight import highlight
from ntma.report.ldavis import MOST_CIRCLES, ldavis_page
from ntma.report.wording import number, percent, quoted
from ntma.text.shading import Highlight, Piece

_POINTS_PRINTED = 6000
_HEIGHT_PRINTED = 820
_EXAMPLES = 3
_EXAMPLE_WORDS = 180
_CANDIDATES = 50  # for an example, of which those that name no one come first


def _map(material: Material, points: pd.DataFrame, colour_by: str, title: str) -> Figure:
    study = material.study
    texts = material.options.include_text and colour_by == "topic"  # once is enough, and they weigh most
    on_screen = partial(charts.document_map, study, points, colour_by, texts=texts, censor=material.censored)
    drawn = points.sample(min(len(points), _POINTS_PRINTED), random_state=0)
    chart = charts.document_map(study, drawn, colour_by, texts=False, height=_HEIGHT_PRINTED)
    sampled = f" This is a random {len(drawn):,} of {len(points):,}." if len(drawn) < len(points) else ""
    return Figure(replace(chart, title=title, caption=chart.caption + sampled), on_screen)


def document_map(material: Material) -> Iterator[Block]:
    study = material.study
    try:
        layout = study.build_map()
    except InputError as reason:
        yield Paragraph(str(reason), "note")
        return
    points = layout.points[layout.points.index.isin(material.rows)]
    yield _map(material, points, "topic", "Coloured by topic")
    if layout.sampled:
        yield Paragraph(layout.note, "note")
    any_fair = points.index.isin(study.finding_rows.index).any()
    if study.label_column and any_fair and len(study.classes) <= GROUPS_COLOURED:
        yield _map(material, points, "label", f"Coloured by {quoted(study.label_column)}")


def explorer(material: Material) -> Iterator[Block]:
    if len(material.largest) > MOST_CIRCLES or material.filters:
        yield Paragraph(f"This shows all rows, with no filter, and at most {MOST_CIRCLES} topics.", "note")
    if len(material.largest) > 1:
        yield Paragraph(
            "Each circle is a topic: larger ones hold more text, and near ones use similar words. "
            "Click one to see its words. Move the slider left to favour words special to the topic."
        )
        yield Embedded(ldavis_page(material.study, material.largest.index[0], material.masker.is_name))


def _excerpt(material: Material, row: int) -> Highlight:
    study = material.study
    page = partial(highlight, study, study.explain(row), page_words=_EXAMPLE_WORDS, mask=material.masker.find)
    strongest = page().strongest_page
    shown = page(page=strongest)
    before = "… " if strongest else ""
    after = "…" if strongest < shown.pages - 1 else ""
    return replace(shown, pieces=[Piece(before), *shown.pieces, Piece(after)])


def _first_safe(material: Material, ranked: pd.DataFrame, n: int) -> pd.DataFrame:
    """The first documents with different predictions, passing over those that name someone."""
    candidates = ranked[ranked.groupby(ranked["prediction"].astype(str)).cumcount() < _CANDIDATES]
    candidates = candidates.head(n * _CANDIDATES)
    texts = material.study.documents["text"].iloc[candidates.index]
    is_private = [bool(material.masker.find(text)) for text in texts]
    return candidates.iloc[np.argsort(is_private, kind="stable")].drop_duplicates("prediction").head(n)


def _telling_documents(material: Material) -> dict[str, pd.DataFrame]:
    """Of those that the model never saw and that are short enough to read, as far as there are such."""
    pool = material.study.documents.drop(columns="text").iloc[material.rows].dropna(subset="prediction")
    pool = pool.drop(list(material.struck), errors="ignore")
    for better in ("split == 'test'", f"8 <= n_tokens <= {_EXAMPLE_WORDS}"):
        if len(fewer := pool.query(better)) > _EXAMPLES:
            pool = fewer
    first = partial(_first_safe, material)
    if not material.study.classes:
        ranked = pool.sort_values("prediction")
        return {"The highest prediction": first(ranked[::-1], 1), "The lowest prediction": first(ranked, 1)}
    ranked = pool.sort_values("confidence", ascending=False)
    if ranked["error"].isna().all():
        return {"A prediction": first(ranked, _EXAMPLES)}
    return {
        "A right prediction": first(ranked[ranked["error"] == 0], _EXAMPLES),
        "A mistake": first(ranked[ranked["error"] > 0], 1),
    }


def _described(document: pd.Series, written: Callable[[Any], str]) -> str:
    outcome = f"predicted {written(document['prediction'])}"
    if pd.notna(document["label"]):
        outcome = f"labelled {written(document['label'])}, {outcome}"
    if pd.notna(sure := document["confidence"]):
        outcome += f" with {'over 99.9%' if sure > 0.999 else percent(sure)} confidence"
    seen = "Not seen in training." if document["split"] == "test" else "The model may have trained on it."
    return f"Document {document.name + 1:,}: {outcome}. {seen}"


def examples(material: Material) -> Iterator[Block]:
    study = material.study
    if not material.options.include_text or study.outcome is None:
        return
    if study.wanted_encoder:
        material.warnings.append("Highlighted examples are left out, as the encoder is not on this computer.")
        return
    yield Paragraph("Shading shows how hard each word pushed the prediction: the darker, the harder.", "lead")
    if (scores := study.best_scores) and scores.verdict != "better":
        yield Paragraph(scores.verdict_text, "warning")
    written = quoted if study.outcome.has_classes else number
    for title, documents in _telling_documents(material).items():
        for row, document in documents.iterrows():
            yield Example(title, _described(document, written), _excerpt(material, row), row)
