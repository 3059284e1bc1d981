"""Making a study: split, fit, read every row and judge the model."""

import time
from copy import copy
from dataclasses import replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import sparse

from ntma.analysis.quality import completion_perplexity
from ntma.corpus import Corpus
from ntma.errors import InputError
from ntma.model.progress import Reporter
from ntma.model.texts import TokenisedTexts
from ntma.study import provenance
from ntma.study.codes import without_other
from ntma.study.columns import describe_columns
from ntma.study.naming import first_frame, saved_frame
from ntma.study.predictions import (
    count_statuses,
    fair_sample,
    held_out_scores,
    judged,
    labels_at,
    tokens_of,
)
from ntma.study.results import Results
from ntma.study.splitting import Split, applied_split, choose_split, unit_codes
from ntma.study.store import Contents, Manifest
from ntma.study.topics import TrainedTopics
from ntma.text.tokens import WordIds
from ntma.topics.naming import usual_spellings
from ntma.topics.questions import checked_tone, guess_tone

if TYPE_CHECKING:
    from ntma.model import Inference, TopicModel

# Of the whole job
READ_AT = 0.07
FITTED_AT = 0.86
COMPARED_AT = 0.95
COUNTED_AT = 0.97
SPELLING_SAMPLE = 150_000  # words
SAVING_OPTIONS = ("title", "names_from", "link", "overwrite", "progress")
STUDY_OPTIONS = ("split_column", "split_by_time", "tone")  # the others are the model's


def new_model(corpus: Corpus, options: dict[str, Any], **overrides: Any) -> "TopicModel":
    from ntma.model import TopicModel

    if options.get("tone", "auto") != "auto":
        checked_tone(options["tone"])
    keywords = {name: value for name, value in options.items() if name not in STUDY_OPTIONS}
    keywords["task"] = corpus.roles.task or "auto"
    return TopicModel(**keywords | overrides)


def supervision_of(corpus: Corpus, rows: np.ndarray) -> tuple[list[Any] | None, np.ndarray | None]:
    """`y` and `groups` for a fit on these rows."""
    labels = None if corpus.labels is None else labels_at(corpus, rows)
    return labels, None if corpus.units is None else corpus.units[rows]


def _tokens(
    corpus: Corpus, report: Reporter, model: "TopicModel | None" = None, first_row: int = 0
) -> TokenisedTexts:
    return tokens_of(corpus, model, first_row, report.counting("Reading the texts", 0, READ_AT))


def _split(corpus: Corpus, tokens: TokenisedTexts, options: dict[str, Any]) -> Split:
    column = options.get("split_column")
    by_time = options.get("split_by_time", False)
    seed = options.get("random_state", 0)
    may_shape = options.get("shape_topics", True)
    return choose_split(corpus, tokens, column, by_time, seed, may_shape)


def _without_other(options: dict[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """The options and a note, if the code frame has an entry for whatever raises no topic."""
    if not options.get("code_frame"):
        return options, []
    frame, notes = without_other(options["code_frame"])
    return options | {"code_frame": frame or None}, notes


def check(corpus: Corpus, options: dict[str, Any]) -> None:
    options, _ = _without_other(options)
    tokens = tokens_of(corpus)
    rows = _split(corpus, tokens, options).rows("train", "unlabelled")
    new_model(corpus, options).check(tokens.take(rows), *supervision_of(corpus, rows))


def train(corpus: Corpus, options: dict[str, Any], report: Reporter) -> Contents:
    started = time.monotonic()
    options, frame_notes = _without_other(options)
    tokens = _tokens(corpus, report)
    roles = corpus.roles
    split = _split(corpus, tokens, options)
    rows = split.rows("train", "unlabelled")
    model = new_model(corpus, options, shape_topics=split.shape_topics)
    inference = model.fit_and_infer(
        tokens, rows, *supervision_of(corpus, rows), progress=report.part(READ_AT, FITTED_AT)
    )
    words = tokens.word_ids()
    del tokens  # the rest of them takes half a gigabyte for a million texts
    model.describe(column=roles.label, scale=roles.scale, text_columns=roles.text)
    if not model.method_["labels_shaped_topics"]:  # they may, but a rating would part praise from blame
        split = split.unshaped()
    contents = _assemble(corpus, model, words, inference, split, options, report, started)
    manifest = replace(contents.manifest, notes=contents.manifest.notes + frame_notes)
    return replace(contents, manifest=manifest, encoded=inference.texts)


def as_the_model_reads(corpus: Corpus, model: "TopicModel") -> Corpus:
    """With the model's own outcome as the label. A column that was only guessed never stands in for it."""
    outcome = model.outcome_
    if outcome is None:
        return corpus.with_roles(label=None) if corpus.roles.label else corpus
    is_chosen = corpus.roles.label and not corpus.label_guessed
    return corpus.with_outcome(
        corpus.roles.label if is_chosen else outcome.column, outcome.task, outcome.scale
    )


def apply_model(model: "TopicModel", corpus: Corpus, unseen: bool, report: Reporter) -> Contents:
    started = time.monotonic()
    corpus = as_the_model_reads(corpus, model)
    split = applied_split(corpus, unseen, model.method_["labels_shaped_topics"])
    tokens = _tokens(corpus, report, model)
    inference = model.infer(tokens, progress=report.part(READ_AT, FITTED_AT))
    return _assemble(corpus, model, tokens, inference, split, {}, report, started)


def read_wave(model: "TopicModel", corpus: Corpus, first_row: int, report: Reporter) -> Results:
    tokens = _tokens(corpus, report, model, first_row)
    inference = model.infer(tokens, progress=report.part(READ_AT, COMPARED_AT))
    results = _read(model, corpus, tokens, inference, first_row)
    answered = corpus.status[first_row:] == "ok"
    split = pd.array(np.where(answered, "later wave", "unused"), dtype="str")
    rows = results.rows.assign(split=split, finding_weight=answered.astype(float))
    return replace(results, rows=rows, counts=_count_terms(model, tokens, report))


def _read(
    model: "TopicModel", corpus: Corpus, tokens: WordIds, inference: "Inference", first_row: int = 0
) -> Results:
    results = Results.of(model.outcome_, inference, tokens.digests, corpus.status[first_row:])
    if not (results.rows["status"] == "ok").any():
        raise InputError("The model knows no word of these texts. Check the text column and its language.")
    if model.outcome_ is None:
        return results
    labels = labels_at(corpus, np.arange(first_row, len(corpus)))
    return replace(results, rows=judged(results.rows, model.outcome_, labels, inference.scores))


def _count_terms(model: "TopicModel", tokens: WordIds, report: Reporter) -> sparse.csr_matrix:
    counted = report.counting("Counting the words", COMPARED_AT, COUNTED_AT)
    blocks = list(tokens.blocks())
    counts = []
    for block in blocks:
        counts.append(model.fitted_.vocabulary.encode(block).term_counts)
        counted(len(counts) / len(blocks))
    return sparse.vstack(counts, format="csr")


def _assemble(
    corpus: Corpus,
    model: "TopicModel",
    tokens: WordIds,
    inference: "Inference",
    split: Split,
    options: dict[str, Any],
    report: Reporter,
    started: float,
) -> Contents:
    """Work out now everything that pages need, so that they never wait for the model."""
    results = _read(model, corpus, tokens, inference)
    rows = results.rows.assign(
        split=pd.array(split.names, dtype="str"),
        unit=unit_codes(corpus),
        finding_weight=split.finding_weights,
    )
    scores = None
    if model.outcome_:
        compared = report.counting("Comparing with the baseline", FITTED_AT, COMPARED_AT)
        scores = held_out_scores(model, corpus, tokens, inference, rows, compared)
    counts = _count_terms(model, tokens, report)
    results = replace(results, rows=rows, counts=counts)

    report("Naming the topics", COUNTED_AT)
    has_topics = (rows["status"] == "ok").to_numpy()
    held_out = has_topics & (split.names == "test")
    sample = fair_sample(tokens, np.flatnonzero(has_topics), SPELLING_SAMPLE)
    topics = replace(
        TrainedTopics.of(model),
        sizes=results.shares.mean(axis=0, where=has_topics[:, None], dtype=float),
        spellings=usual_spellings(model.terms_, corpus.text_series.iloc[sample].tolist()),
    )
    frame = saved_frame(model)
    if frame is None:
        scored = results.scored(model, corpus.text_series)
        frame = first_frame(model, corpus.text_series, scored, question_of(corpus))
        frame.tone = _tone_setting(corpus, model, results, options.get("tone", "auto"))
    model = copy(model)
    if results.passages is not None:
        model.curation_ = {"frame": frame.to_json()}
    manifest = Manifest(
        outcome=model.outcome_,
        label_column=corpus.roles.label,
        n_topics=model.n_topics_,
        frame=frame,
        by_passage=results.passages is not None,
        terms=topics.terms,
        spellings=topics.spellings,
        options=options,
        notes=[*split.notes, *model.notes_],
        summary=model.summary_,
        removed_words=model.removed_words_,
        row_counts=count_statuses(rows),
        columns=describe_columns(corpus),
        scores=scores,
        perplexity=completion_perplexity(counts[held_out], topics.beta) if held_out.any() else None,
        findings_basis=provenance.findings_basis(split, model.outcome_ is not None),
        provenance=provenance.record(corpus, model, split),
        device=str(model.device_),
        created=datetime.now(UTC).isoformat(timespec="milliseconds"),
        seconds=time.monotonic() - started,
    )
    return Contents(manifest, corpus, model, topics, results)


def _tone_setting(corpus: Corpus, model: "TopicModel", results: Results, asked: str) -> str:
    if asked != "auto":
        return asked
    mentions = model.fitted_.mentions
    holds_opinions = mentions is not None and mentions.holds_opinions
    return guess_tone(question_of(corpus), corpus.text_series, results.tone, holds_opinions)


def question_of(corpus: Corpus) -> str:
    return corpus.descriptions.get(corpus.text_column, corpus.text_column)
