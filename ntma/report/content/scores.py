"""How far the predictions can be trusted."""

from collections.abc import Callable, Iterator
from functools import partial

import pandas as pd

from ntma.report import charts, wording
from ntma.report.content.blocks import Block, Data, Figure, Heading, Paragraph, Table
from ntma.report.content.material import Material
from ntma.report.wording import decimal, percent
from ntma.study import Scores, Study

_FURTHER_METRICS = {
    "macro_f1": "Macro-F1",
    "mae": "Mean error",
    "rmse": "RMS error",
}
_MEANINGS = {
    "accuracy": "Accuracy is the share of documents given the right label.",
    "r2": "R² is 1 for perfect predictions and 0 for always guessing the mean.",
    "micro_f1": "Micro-F1 balances the tags found against the tags wrongly given, and is 1 at best.",
}
_CLASSES_IN_A_GRID = 20
_CLASSES_LISTED = 25


def _comparison(result: Scores, written: Callable[[float], str]) -> Table:
    table = result.table
    columns = {
        "Predictor": table["name"],
        result.metric_name: table["score"].map(written),
        "95% interval": table["low"].map(written) + " to " + table["high"].map(written),
    }
    further = {
        name: table[key].map(partial(decimal, digits=3))
        for key, name in _FURTHER_METRICS.items()
        if key in table
    }
    return Table.of(columns | further)


def _per_class(result: Scores) -> Iterator[Block]:
    table = result.per_class
    if table.empty:
        return
    yield Heading("Label by label")
    note = "Precision is how often a predicted label is right, and recall how much of a label is found."
    if len(table) > _CLASSES_LISTED:
        note += f" Listed are the {_CLASSES_LISTED} most often missed of {len(table)} labels."
        table = table.loc[(table["n"] * (1 - table["recall"])).fillna(0).nlargest(_CLASSES_LISTED).index]
    rates = {name: table[name.lower()].map(percent) for name in ("Precision", "Recall", "F1")}
    yield Table.of({"Label": table["label"], **rates, "Documents": table["n"].map("{:,}".format)})
    yield Paragraph(note, "note")
    yield Data(
        "Labels", f"Precision, recall and F1 of each label, on {result.basis}.", lambda: result.per_class
    )


def _mistakes(study: Study) -> Iterator[Block]:
    if study.scores is None or study.outcome is None:
        return
    if not study.outcome.has_classes:
        yield Figure(charts.residuals(study))
    if not study.outcome.exclusive:
        return
    confusion = charts.confusion(study)
    yield Data(
        "Confusion", "Held-out documents by label (rows) and prediction (columns).", lambda: confusion.data
    )
    if len(study.classes) <= _CLASSES_IN_A_GRID:
        yield Figure(confusion)
    elif len(pairs := study.confused_pairs(10)):
        yield Heading("What gets confused")
        counts = {"Documents": pairs["n"], "Share of the label": pairs["rate"].map(percent)}
        yield Table.of({"Label": pairs["label"], "Predicted": pairs["prediction"], **counts}, worded=2)


def _metrics(study: Study) -> pd.DataFrame:
    results = [result for result in (study.cross_validated_scores, study.scores) if result]
    return pd.concat([r.table.assign(metric=r.metric, basis=r.basis) for r in results], ignore_index=True)


def scores(material: Material) -> Iterator[Block]:
    study = material.study
    result = material.study.best_scores
    if result is None or study.outcome is None:
        return
    yield Paragraph(f"Predicting {wording.quoted(study.label_column)}: {result.verdict_text}", "lead")
    yield Figure(charts.scores(study))
    yield Heading("The model, its parts and the baselines")
    yield _comparison(result, study.outcome.write_score)
    note = _MEANINGS[result.metric]
    if "macro_f1" in result.table:
        note += " Macro-F1 counts every label alike, however rare."
    if material.filters:
        note += " Scores are of the whole study, with no filter."
    if "attention" in result.table.index:
        note += " The model adds up two parts, which are also shown alone."
    if "tfidf" in result.table.index:
        note += " The TF-IDF baseline is a standard linear model of word counts."
    yield Paragraph(note, "note")
    yield Data(
        "Metrics", "The model, its parts and the baselines, with 95% intervals.", partial(_metrics, study)
    )
    yield from _per_class(result)
    yield from _mistakes(study)
    if len(result.calibration):
        yield Figure(charts.calibration(study))
        yield Data("Calibration", "What was predicted against what was observed.", lambda: result.calibration)
