"""Sections to look at and not to calculate with: the map, pyLDAvis and highlighted examples."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import pandas as pd

from ntma.errors import InputError
from ntma.report import charts
from ntma.report.charts.documents import GROUPS_COLOURED
from ntma.report.content.blocks import Block, Embedded, Example, Figure, Paragraph
from ntma.report.content.material import Material
from ntma.report.highlight import Mode, highlight
from ntma.report.ldavis import ldavis_page
from ntma.report.wording import number, percent, quoted
from ntma.text.shading import Highlight, Piece

_POINTS_PRINTED, _HEIGHT_PRINTED = 6000, 820
_EXAMPLES, _EXAMPLE_WORDS = 3, 180


def _map(material: Material, points: pd.DataFrame, colour_by: str, title: str, remark: str = "") -> Figure:
    study, options = material.study, material.options

    def on_screen() -> charts.Chart:
        texts = options.include_text and colour_by == "topic"  # once is enough, and they weigh most
        chart = charts.document_map(study, points, colour_by, texts=texts, mask=options.mask_contacts)
        return replace(chart, caption=remark or chart.caption)

    drawn = points.sample(min(len(points), _POINTS_PRINTED), random_state=0)
    chart = charts.document_map(study, drawn, colour_by, texts=False, height=_HEIGHT_PRINTED)
    sampled = f" A random {len(drawn):,} of {len(points):,} are drawn." * (len(drawn) < len(points))
    return Figure(replace(chart, title=title, caption=(remark or chart.caption) + sampled), on_screen)


def document_map(material: Material) -> Iterator[Block]:
    study = material.study
    try:
        layout = study.build_map()
    except InputError as reason:
        yield Paragraph(str(reason), "note")
        return
    yield _map(material, layout.points, "topic", "Coloured by topic")
    if layout.sampled:
        yield Paragraph(layout.note, "note")
    # A document whose own label shaped its place would exaggerate how far the labels lie apart.
    fair = layout.points[layout.points.index.isin(study.finding_rows.index)]
    if study.label_column and len(fair) and len(study.classes) <= GROUPS_COLOURED:
        remark = "The same map. No document shown was placed with the help of its own label."
        yield _map(material, fair, "label", f"Coloured by {quoted(study.label_column)}", remark)


def explorer(material: Material) -> Iterator[Block]:
    if len(material.largest) > 1:
        yield Paragraph(
            "Each circle is a topic: larger ones hold more text, and near ones use similar words. "
            "Click one to see its words. Move the slider left to favour words special to the topic."
        )
        yield Embedded(ldavis_page(material.study, material.largest.index[0]))


def _excerpt(material: Material, row: int, topic: int | None = None) -> Highlight:
    study = material.study
    mode: Mode = "evidence" if topic is None else "topic"
    page = partial(
        highlight,
        study,
        study.explain(row),
        mode,
        topic,
        page_words=_EXAMPLE_WORDS,
        mask=material.options.mask_contacts,
    )
    whole = page()
    strongest = page(page=whole.strongest_page)
    before, after = whole.strongest_page > 0, whole.strongest_page < whole.pages - 1
    return replace(strongest, pieces=[Piece("… " * before), *strongest.pieces, Piece("…" * after)])


def _readable(documents: pd.DataFrame) -> pd.DataFrame:
    fitting = documents[documents["n_tokens"].between(8, _EXAMPLE_WORDS)]
    return fitting if len(fitting) > _EXAMPLES else documents


def _confidence(value: float) -> str:
    return "over 99.9%" if value > 0.999 else percent(value)


def _predicted_examples(material: Material) -> Iterator[Example]:
    documents = material.study.documents.drop(columns="text").dropna(subset="prediction")
    unseen = documents[documents["split"] == "test"]
    pool = _readable(unseen if len(unseen) else documents)
    if material.study.task == "regression":
        ranked = pool.sort_values("prediction")
        chosen = {"The highest prediction": ranked.tail(1), "The lowest prediction": ranked.head(1)}
    else:
        ranked = pool.sort_values("confidence", ascending=False)
        right, wrong = ranked[ranked["error"] == 0], ranked[ranked["error"] > 0]
        chosen = {
            "A right prediction": right.drop_duplicates("prediction").head(_EXAMPLES),
            "A mistake": wrong.head(1),
            "A prediction": ranked.drop_duplicates("prediction").head(
                _EXAMPLES * ranked["error"].isna().all()
            ),
        }
    for title, rows in chosen.items():
        for row, document in rows.iterrows():
            written = number if material.study.task == "regression" else quoted
            outcome = f"predicted {written(document['prediction'])}"
            if pd.notna(document["label"]):
                outcome = f"labelled {written(document['label'])}, {outcome}"
            if pd.notna(document["confidence"]):
                outcome += f" with {_confidence(document['confidence'])} confidence"
            seen = (
                "Not seen in training."
                if document["split"] == "test"
                else "The model may have trained on it."
            )
            yield Example(title, f"Document {row + 1:,}: {outcome}. {seen}", _excerpt(material, row))


def examples(material: Material) -> Iterator[Block]:
    study = material.study
    if not material.options.include_text:
        return
    if study.task:
        if found := list(_predicted_examples(material)):
            yield Paragraph(
                "Shading shows how hard each word pushed the prediction: the darker, the harder.", "lead"
            )
            yield from found
        return
    yield Paragraph(
        "Shading shows the words that a topic attends to in one of its most typical documents.", "lead"
    )
    for topic in material.largest.index[:_EXAMPLES]:
        for row, document in _readable(study.typical_documents(topic, 20)).head(1).iterrows():
            note = f"Document {row + 1:,}: {percent(document['share'])} of it is on this topic."
            yield Example(material.titles[topic], note, _excerpt(material, row, topic))
