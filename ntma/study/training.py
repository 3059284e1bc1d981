"""Making a study: split, fit, read every row and judge the model."""

import time
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import sparse

from ntma.analysis.naming import usual_spellings
from ntma.analysis.quality import completion_perplexity
from ntma.corpus import Corpus
from ntma.errors import InputError
from ntma.study import provenance
from ntma.study.columns import describe_columns
from ntma.study.predictions import STATUSES, fair_sample, held_out_scores, judged, labels_at, results_of
from ntma.study.progress import Reporter
from ntma.study.splitting import Split, applied_split, choose_split, unit_codes
from ntma.study.store import Contents, Manifest
from ntma.study.topics import TrainedTopics

if TYPE_CHECKING:
    from ntma.model import Inference, TopicModel
    from ntma.model.texts import TokenisedTexts
    from ntma.text import Tokens

FITTED_AT = 0.92  # of the whole job
SPELLING_SAMPLE = 150_000  # words
SPLIT_OPTIONS = ("split_column", "split_by_time")


def new_model(corpus: Corpus, options: dict[str, Any], **overrides: Any) -> "TopicModel":
    from ntma.model import TopicModel

    keywords = {name: value for name, value in options.items() if name not in SPLIT_OPTIONS}
    keywords["task"] = corpus.roles.task or "auto"
    return TopicModel(**keywords | overrides)


def tokens_of(corpus: Corpus) -> "TokenisedTexts":
    from ntma.model.texts import TokenisedTexts

    return TokenisedTexts.of(corpus.text_series.tolist())


def supervision_of(corpus: Corpus, rows: np.ndarray) -> tuple[list[Any] | None, np.ndarray | None]:
    """`y` and `groups` for a fit on these rows."""
    labels = None if corpus.labels is None else labels_at(corpus, rows)
    return labels, None if corpus.units is None else corpus.units[rows]


def _split(corpus: Corpus, tokens: "Tokens", options: dict[str, Any]) -> Split:
    column, by_time = options.get("split_column"), options.get("split_by_time", False)
    seed, may_shape = options.get("random_state", 0), options.get("shape_topics", True)
    return choose_split(corpus, tokens, column, by_time, seed, may_shape)


def train(corpus: Corpus, options: dict[str, Any], report: Reporter) -> Contents:
    started = time.monotonic()
    report("Reading the texts", 0)
    tokens = tokens_of(corpus)
    split = _split(corpus, tokens, options)
    rows = split.rows("train", "unlabelled")
    model = new_model(corpus, options, shape_topics=split.shape_topics)
    inference = model.fit_and_infer(
        tokens, rows, *supervision_of(corpus, rows), progress=report.part(0.02, FITTED_AT)
    )
    return _assemble(corpus, model, tokens, inference, split, options, report, started)


def apply_model(model: "TopicModel", corpus: Corpus, unseen: bool, report: Reporter) -> Contents:
    started = time.monotonic()
    report("Reading the texts", 0)
    if corpus.roles.label and corpus.roles.task != model.task_:
        # A 1-5 rating may be read as either kind; the model's kind decides.
        corpus = corpus.with_roles(task=model.task_) if model.task_ else corpus.with_roles(label=None)
    split = applied_split(corpus, unseen, bool(model.task_ and model.shape_topics))
    tokens = tokens_of(corpus)
    report("Scoring every row", 0.1)
    return _assemble(corpus, model, tokens, model.infer(tokens), split, {}, report, started)


def _assemble(
    corpus: Corpus,
    model: "TopicModel",
    tokens: "Tokens",
    inference: "Inference",
    split: Split,
    options: dict[str, Any],
    report: Reporter,
    started: float,
) -> Contents:
    """Work out now everything that pages need, so that they never wait for the model."""
    outcome = model.outcome_
    results = results_of(outcome, inference, corpus.status)
    has_topics = (results.rows["status"] == "ok").to_numpy()
    if not has_topics.any():
        raise InputError("The model knows no word of these texts. Check the text column and its language.")
    rows = results.rows.assign(
        split=pd.array(split.names, dtype="str"),
        unit=unit_codes(corpus),
        finding_weight=split.finding_weights,
    )
    scores = None
    if outcome:
        rows = judged(rows, outcome, labels_at(corpus, np.arange(len(corpus))), inference.scores)
        report("Comparing with the baseline", 0.93)
        scores = held_out_scores(model, corpus, tokens, inference, rows)

    report("Counting the words", 0.96)
    counts = sparse.vstack([model.count_terms(block) for block in tokens.blocks()], format="csr")
    held_out = has_topics & (split.names == "test")
    sample = fair_sample(tokens, np.flatnonzero(has_topics), SPELLING_SAMPLE)
    topics = TrainedTopics(
        model.components_,
        list(model.terms_),
        model.term_counts_,
        results.shares.mean(axis=0, where=has_topics[:, None], dtype=float),
        usual_spellings(model.terms_, corpus.text_series.iloc[sample].tolist()),
    )
    manifest = Manifest(
        outcome=outcome,
        label_column=corpus.roles.label,
        n_topics=model.n_topics_,
        terms=topics.terms,
        spellings=topics.spellings,
        options=options,
        notes=[*split.notes, *model.notes_],
        summary=model.summary_,
        removed_words=model.removed_words_,
        row_counts=rows["status"].value_counts().reindex(STATUSES, fill_value=0).to_dict(),
        columns=describe_columns(corpus),
        scores=scores,
        perplexity=completion_perplexity(counts[held_out], topics.beta) if held_out.any() else None,
        findings_basis=provenance.findings_basis(split, has_topics, outcome is not None),
        provenance=provenance.record(corpus, model, split),
        device=str(model.device_),
        created=datetime.now(UTC).isoformat(timespec="milliseconds"),
        seconds=time.monotonic() - started,
    )
    return Contents(manifest, corpus, model, rows, topics, results.shares, results.probabilities, counts)
