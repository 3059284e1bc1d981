"""What a model makes of every row, how well it predicts, and where it and the labels disagree."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ntma.analysis.evaluation import Scores, evaluate
from ntma.corpus import Corpus
from ntma.model.texts import TokenisedTexts
from ntma.outcomes import Outcome
from ntma.text.passages import Passages
from ntma.text.tokens import TOKENISER_VERSION, WordIds
from ntma.topics.features import PassageFeatures

if TYPE_CHECKING:
    from ntma.model import Inference, TopicModel

UNANSWERED = ("blank", "non-answer")
STATUSES = ("ok", *UNANSWERED, "no known words", "no topic words")
MOST_BASELINE_WORDS = 10_000_000  # bounds the memory of its word pairs
MOST_EXPLAINED = 30
MOST_WORDS_EXPLAINED = 20_000
# A label is worth checking when the model is this sure of another, or misses by this many usual errors.
CONFIDENT = 0.7
FAR_OFF = 2.5


def rows_of(outcome: Outcome | None, inference: "Inference", corpus_status: np.ndarray) -> pd.DataFrame:
    """status, n_tokens, n_terms and n_known; with an outcome also prediction and confidence."""
    no_terms = inference.n_terms == 0
    if inference.passages is not None and inference.strengths is not None:
        raising = inference.passages.rows[inference.strengths.getnnz(axis=1) > 0]
        no_terms[raising] = False  # a misspelt word can raise a topic
    unknown = no_terms & (inference.n_known == 0) if outcome else no_terms
    readable = np.array(STATUSES, dtype=object)[np.select([unknown, no_terms], [3, 4], 0)]
    status = np.where(corpus_status == "ok", readable, corpus_status)
    counts = {name: getattr(inference, name).astype(np.int32) for name in ("n_tokens", "n_terms", "n_known")}
    rows = pd.DataFrame({"status": pd.array(status, dtype="str")} | counts).rename_axis("row")
    if outcome is None:
        return rows

    predicted = (status == "ok") | (status == "no topic words")
    rows["prediction"] = outcome.cells(inference.predictions).where(predicted)
    rows["confidence"] = np.nan
    if inference.confidence is not None:
        rows["confidence"] = np.where(predicted, inference.confidence, np.nan)
    return rows


def count_statuses(rows: pd.DataFrame) -> dict[str, int]:
    return rows["status"].value_counts().reindex(STATUSES, fill_value=0).to_dict()


def tokens_of(
    corpus: Corpus,
    model: "TopicModel | None" = None,
    first_row: int = 0,
    report: Callable[[float], object] | None = None,
) -> TokenisedTexts:
    """A trained model cuts words by the rules that it was trained with."""
    texts = pa.table({"text": corpus.text_series})["text"][first_row:]
    version = model.fitted_.vocabulary.tokeniser_version if model else TOKENISER_VERSION
    return replace(TokenisedTexts.of(texts.to_pylist(), version, report), texts=texts)


def read_rows(model: "TopicModel", texts: pd.Series, rows: np.ndarray | None) -> PassageFeatures:
    return model.read_passages((texts if rows is None else texts.iloc[rows]).tolist())


def whole_texts(lengths: np.ndarray, sizes: np.ndarray) -> Passages:
    """What stands for passages where a model has none."""
    return Passages(
        np.arange(len(lengths) + 1), np.zeros_like(lengths), lengths, sizes, np.ones(len(lengths), bool)
    )


def labels_at(corpus: Corpus, rows: np.ndarray) -> list[Any]:
    return [None] * len(rows) if corpus.labels is None else corpus.labels[rows].tolist()


def fair_sample(tokens: WordIds, rows: np.ndarray, most_words: int) -> np.ndarray:
    """Rows that hold about so many words, the same however the corpus is sorted."""
    rows = rows[np.argsort(tokens.digests[rows], kind="stable")]
    return rows[: 1 + np.searchsorted(np.cumsum(tokens.lengths[rows]), most_words)]


def judged(rows: pd.DataFrame, outcome: Outcome, labels: list[Any], scores: np.ndarray) -> pd.DataFrame:
    """With `label`, and with `error` and `doubt` where a row has both a label and a prediction."""
    rows = rows.assign(label=outcome.cells(labels).set_axis(rows.index), error=np.nan, doubt=np.nan)
    at = np.flatnonzero(rows["label"].notna() & rows["prediction"].notna())
    if len(at):
        for name, values in outcome.mistakes([labels[row] for row in at], scores[at]).items():
            rows.loc[rows.index[at], name] = values.astype(float)
    return rows


def held_out_scores(
    model: "TopicModel",
    corpus: Corpus,
    tokens: WordIds,
    inference: "Inference",
    rows: pd.DataFrame,
    report: Callable[[float], object],
) -> Scores | None:
    from ntma.model.linear.baseline import baseline_scores

    test = np.flatnonzero(is_held_out(rows))
    train = np.flatnonzero(rows["split"] == "train")
    if model.outcome_ is None or not len(test):
        return None
    systems = {"model": inference.scores[test]} | {name: part[test] for name, part in inference.parts.items()}
    sample = fair_sample(tokens, train, MOST_BASELINE_WORDS)
    if len(sample):  # an applied model brings no training rows to fit a baseline on
        labels = labels_at(corpus, sample)
        systems |= baseline_scores(model, tokens.take(sample), labels, tokens.take(test), report)
    basis = f"{len(test):,} held-out rows"
    if unread := ((rows["split"] == "test") & rows["label"].notna()).sum() - len(test):
        basis += f" (leaving out {unread:,} with no known word)"
    if len(sample) < len(train):
        basis += f", with the baseline fitted on {len(sample):,} of the {len(train):,} training rows"
    targets = model.outcome_.encode(labels_at(corpus, test))[0]
    probabilities = None if inference.probabilities is None else inference.probabilities[test]
    return evaluate(model.outcome_, targets, systems, probabilities, rows["unit"].to_numpy()[test], basis)


def is_held_out(rows: pd.DataFrame) -> pd.Series:
    """The test rows that have both a label and a prediction."""
    return (rows["split"] == "test") & rows["error"].notna()


def confusion(held_out: pd.DataFrame, classes: list[str]) -> pd.DataFrame:
    counts = held_out.groupby(["label", "prediction"]).size()
    square = counts.reindex(pd.MultiIndex.from_product([classes, classes]), fill_value=0).to_numpy()
    axes = pd.Index(classes, name="label"), pd.Index(classes, name="prediction")
    return pd.DataFrame(square.reshape(len(classes), -1), *axes)


def confused_pairs(counts: pd.DataFrame, n: int) -> pd.DataFrame:
    rates = counts.div(counts.sum(axis=1), axis=0)
    pairs = pd.DataFrame({"n": counts.stack(), "rate": rates.stack()}).reset_index()
    pairs = pairs[(pairs["label"] != pairs["prediction"]) & (pairs["n"] > 0)]
    return pairs.nlargest(n, ["n", "rate"]).reset_index(drop=True)


def misleading_words(
    model: "TopicModel", held_out: pd.DataFrame, label: str, prediction: str, n: int
) -> pd.DataFrame:
    rows = held_out[(held_out["label"] == label) & (held_out["prediction"] == prediction)].head(
        MOST_EXPLAINED
    )
    rows = rows[rows["n_tokens"].cumsum().shift(fill_value=0) < MOST_WORDS_EXPLAINED]
    is_known = label in map(str, model.classes_)  # a label that training never saw has no score
    pushes = [pd.DataFrame({"term": pd.Series(dtype="str"), "push": 0.0, "row": 0})]
    for row, text in rows["text"].items():
        tokens = model.explain(text, prediction, masking=False).tokens
        push = tokens["contribution"]
        if is_known:
            push = push - model.explain(text, label, masking=False).tokens["contribution"]
        pushes.append(pd.DataFrame({"term": tokens["text"].str.lower(), "push": push, "row": row}))
    words = pd.concat(pushes).groupby("term").agg(push=("push", "sum"), documents=("row", "nunique"))
    return words[words["push"] > 0].nlargest(n, "push").reset_index()


def confident_disagreements(outcome: Outcome, rows: pd.DataFrame, unseen: pd.DataFrame) -> pd.DataFrame:
    """Of `rows`, most doubted first. The errors on `unseen` rows say how far a number usually misses."""
    wrong = rows.loc[outcome.is_wrong(rows), ["prediction", "confidence", "error", "doubt"]]
    if not outcome.has_classes:
        usual = np.sqrt(np.square((unseen if len(unseen) else rows)["error"]).mean())
        sure = wrong["error"].abs() >= FAR_OFF * usual
    else:
        if not outcome.exclusive:  # what counts is the disputed tag, not the row's least sure one
            wrong = wrong.assign(confidence=wrong["doubt"])
        sure = wrong["confidence"] >= CONFIDENT
    return wrong[sure].sort_values("doubt", ascending=False, kind="stable")
