"""Where the model and the labels disagree."""

from typing import TYPE_CHECKING

import pandas as pd

from ntma.errors import InputError

if TYPE_CHECKING:
    from ntma.study.study import Study

MOST_EXPLAINED, MOST_WORDS_EXPLAINED = 30, 20_000


def residuals(study: "Study") -> pd.DataFrame:
    """The held-out documents that have both a label and a prediction."""
    return _labelled_documents(study)[_judged(study)]


def confusion(study: "Study") -> pd.DataFrame:
    """Held-out rows counted by label (down) and prediction (across), with the same classes on both."""
    if study.task != "classification" or study.label_column is None:
        raise InputError("A confusion matrix needs one class a row. Look at the residuals instead.")
    counts = (
        study.results.loc[_judged(study), ["label", "prediction"]].groupby(["label", "prediction"]).size()
    )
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


def misleading_words(study: "Study", label: str, prediction: str, n: int = 10) -> pd.DataFrame:
    """The words that pushed held-out rows of `label` hardest away from it and toward `prediction`."""
    if study.task != "classification":
        raise InputError("Only classes can be confused with each other. Look at the residuals instead.")
    rows = residuals(study)
    rows = rows[(rows["label"] == label) & (rows["prediction"] == prediction)].head(MOST_EXPLAINED)
    pushes = [pd.DataFrame({"term": pd.Series(dtype="str"), "push": 0.0, "row": 0})]
    for row, text in rows["text"][
        rows["n_tokens"].cumsum().shift(fill_value=0) < MOST_WORDS_EXPLAINED
    ].items():
        tokens = study.model.explain(text, prediction).tokens
        # A label that training never saw has no score to compare with.
        rival = study.model.explain(text, label).tokens["contribution"] if label in study.classes else 0
        push = tokens["contribution"] - rival
        pushes.append(pd.DataFrame({"term": tokens["text"].str.lower(), "push": push, "row": row}))
    words = pd.concat(pushes).groupby("term").agg(push=("push", "sum"), documents=("row", "nunique"))
    return words[words["push"] > 0].nlargest(n, "push").reset_index()


def likely_wrong_labels(study: "Study", n: int = 50) -> pd.DataFrame:
    """The most confident disagreements.

    A model learns most of its training labels, wrong or not. After `cross_validate`, every row is judged by
    a model that never saw it.
    """
    documents = _labelled_documents(study)
    judged = study.results if study.out_of_fold is None else study.out_of_fold
    worst = judged["doubt"][judged["doubt"] > 0].nlargest(n).index
    return documents.loc[worst].assign(**judged.loc[worst, ["prediction", "confidence", "error", "doubt"]])


def _judged(study: "Study") -> pd.Series:
    return (study.results["split"] == "test") & study.results["error"].notna()


def _labelled_documents(study: "Study") -> pd.DataFrame:
    if study.task is None:
        raise InputError("This study has no label, so its model makes no predictions to check.")
    return study.documents
