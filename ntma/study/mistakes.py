"""Where the model and the labels disagree."""

from typing import TYPE_CHECKING

import pandas as pd

from ntma.errors import InputError

if TYPE_CHECKING:
    from ntma.study.study import Study


def residuals(study: "Study") -> pd.DataFrame:
    """The held-out documents that have both a label and a prediction."""
    documents = _labelled_documents(study)
    return documents[(documents["split"] == "test") & documents["error"].notna()]


def confusion(study: "Study") -> pd.DataFrame:
    """Held-out rows counted by label (down) and prediction (across), with the same classes on both."""
    if study.task != "classification" or study.label_column is None:
        raise InputError("A confusion matrix needs one class a row. Look at the residuals instead.")
    counts = residuals(study).groupby(["label", "prediction"]).size()
    classes = list(dict.fromkeys([*study.levels(study.label_column).cat.categories, *study.classes]))
    cells = pd.MultiIndex.from_product([classes, classes])
    square = counts.reindex(cells, fill_value=0).to_numpy().reshape(len(classes), -1)
    return pd.DataFrame(square, pd.Index(classes, name="label"), pd.Index(classes, name="prediction"))


def confused_pairs(study: "Study", n: int = 20) -> pd.DataFrame:
    counts = confusion(study)
    pairs = pd.DataFrame(
        {"n": counts.stack(), "rate": counts.div(counts.sum(axis=1), axis=0).stack()}
    ).reset_index()
    pairs = pairs[(pairs["label"] != pairs["prediction"]) & (pairs["n"] > 0)]
    return pairs.nlargest(n, ["n", "rate"]).reset_index(drop=True)


def likely_wrong_labels(study: "Study", n: int = 50) -> pd.DataFrame:
    """The most confident disagreements. A model that never saw a label is the better judge of it."""
    documents = _labelled_documents(study).assign(doubt=study.results["doubt"])
    if (out_of_fold := study.out_of_fold) is not None:
        judged = out_of_fold[["prediction", "confidence", "error", "doubt"]]
        documents = documents.loc[judged.index].assign(**judged)
    return documents[documents["doubt"] > 0].nlargest(n, "doubt")


def _labelled_documents(study: "Study") -> pd.DataFrame:
    if study.task is None:
        raise InputError("This study has no label, so its model makes no predictions to check.")
    return study.documents
