"""How well the model predicts."""

import numpy as np

from ntma.errors import InputError
from ntma.outcomes import Outcome
from ntma.report import wording
from ntma.report.charts.rows import interval_rows
from ntma.report.colours import ACCENT, MUTED
from ntma.report.drawing import Axis, Cells, Chart, Line, Plot, Points
from ntma.study import Scores, Study

_RESIDUALS_DRAWN = 5000


def _scores_of(study: Study) -> tuple[Scores, Outcome]:
    if study.best_scores is None or study.outcome is None:
        raise InputError("This study has no labelled rows that the model never saw, so it has no scores.")
    return study.best_scores, study.outcome


def scores(study: Study) -> Chart:
    result, outcome = _scores_of(study)
    table = result.table
    shown = table[table.index.isin(["model", "tfidf", "constant"])]
    score, low, high = (
        [outcome.write_score(value) for value in shown[column]] for column in ("score", "low", "high")
    )
    rows = shown[["name", "low", "high"]].assign(
        value=shown["score"],
        text=score,
        detail=[f"{s} (95% interval {a} to {b})" for s, a, b in zip(score, low, high, strict=True)],
        colour=[ACCENT if key == "model" else MUTED for key in shown.index],
        hollow=False,
        id=shown.index,
    )
    plot = interval_rows(rows, Axis(result.metric_name, percent=result.metric == "accuracy"))
    caption = f"Measured on {result.basis}. Lines are 95% intervals."
    return Chart(f"{result.metric_name} beside the baselines", caption, table.reset_index(drop=True), plot)


def confusion(study: Study) -> Chart:
    table = study.confusion()
    counts = table.to_numpy()
    labels = list(table.index)
    predictions = list(table.columns)
    y, x = np.nonzero(counts)
    rates = counts[y, x] / counts.sum(axis=1)[y]
    pairs = [(labels[row], predictions[column]) for row, column in zip(y, x, strict=True)]
    wrong = np.array([label != prediction for label, prediction in pairs], dtype=bool)
    hover = [
        f"Label: {label}\nPredicted: {prediction}\n"
        f"{wording.counted(count, 'document')}, {wording.percent(rate)}"
        for (label, prediction), count, rate in zip(pairs, counts[y, x], rates, strict=True)
    ]
    texts = [str(count) if len(labels) <= 30 else "" for count in counts[y, x]]
    # The square root keeps a rare mistake visible beside the diagonal.
    cells = Cells(x, y, np.sqrt(rates) * np.where(wrong, -1, 1), texts, hover=hover, ids=pairs)
    height = len(labels) * int(np.clip(420 / max(len(labels), 1), 15, 44))
    plot = Plot(
        [cells],
        Axis.of_names(predictions, "Predicted", downward=False),
        Axis.of_names(labels, "Label"),
        height,
    )
    caption = (
        "Held-out documents by label and prediction. The diagonal is right; every other cell is a mistake."
    )
    data = table.add_prefix("Predicted ").rename_axis(index="label", columns=None)
    return Chart("What gets confused", caption, data, plot)


def residuals(study: Study) -> Chart:
    data = study.residuals()[["label", "prediction", "error"]]
    shown = data.sample(min(len(data), _RESIDUALS_DRAWN), random_state=0).astype(float)
    hover = [
        f"Document {row + 1:,}\nLabel {wording.number(label)}, predicted {wording.number(prediction)}"
        for row, label, prediction, _ in shown.itertuples()
    ]
    x = shown["prediction"]
    dots = Points(x, shown["error"], ACCENT, size=6, opacity=0.5, hover=hover, ids=shown.index.tolist())
    marks = [Line.guide([x.min(), x.max()], [0, 0]), dots]
    plot = Plot(marks, Axis("Prediction"), Axis("Prediction minus label"), 320, lasso=True)
    caption = "Each dot is a held-out document. Above the line the model guessed too high, below it too low."
    if len(shown) < len(data):
        caption += f" A random {len(shown):,} of {len(data):,} are drawn."
    return Chart("Where the predictions miss", caption, wording.numbered(data), plot)


def calibration(study: Study) -> Chart:
    result, outcome = _scores_of(study)
    data = result.calibration
    if not outcome.has_classes:
        written = [data[column].map(wording.number) for column in ("predicted", "observed")]
        x = Axis("Mean prediction")
        y = Axis("Mean label")
        ends = [data["predicted"].min(), data["predicted"].max()]
        caption = (
            "Documents are grouped by their prediction. On the dashed line, predictions are right on average."
        )
    else:
        written = [data[column].map(wording.percent) for column in ("predicted", "observed")]
        x, y = (
            Axis(title, percent=True, span=(0, 1.02))
            for title in ("The model's confidence", "How often right")
        )
        ends = [0, 1]
        caption = "On the dashed line, a prediction made with 80% confidence is right 80% of the time."
        if "ece" in result.table:
            caption += f" The mean gap is {100 * result.table.loc['model', 'ece']:.1f} points."
    hover = np.array(
        [f"Predicted {a}, observed {b}\nn = {n:,}" for a, b, n in zip(*written, data["n"], strict=True)]
    )
    few = (data["n"] < 30).to_numpy()
    dots = [
        Points(
            data["predicted"][rows], data["observed"][rows], ACCENT, hollow=hollow, hover=list(hover[rows])
        )
        for hollow, rows in ((False, ~few), (True, few))
    ]
    plot = Plot(
        [Line.guide(ends, ends), Line(data["predicted"][~few], data["observed"][~few], ACCENT), *dots],
        x,
        y,
        220,
    )
    if few.any():
        caption += " Hollow dots rest on fewer than 30 cases."
    return Chart("Calibration", caption, data, plot)
