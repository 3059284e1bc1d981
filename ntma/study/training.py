"""Making a study: split, fit, read every row, judge the model and save it all."""

import time
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from safetensors.numpy import save as serialise
from scipy import sparse

from ntma.analysis.naming import usual_spellings
from ntma.analysis.quality import completion_perplexity
from ntma.corpus import Corpus
from ntma.errors import InputError
from ntma.files import replacing
from ntma.study import folder as files
from ntma.study import provenance, scoring
from ntma.study.carrying import carried_names
from ntma.study.columns import describe_columns
from ntma.study.edits import LONGEST_NAME
from ntma.study.progress import Callback, Reporter
from ntma.study.results import STATUSES, as_cells, classes_of, results_of
from ntma.study.splitting import Split, applied_split, choose_split, unit_codes

if TYPE_CHECKING:
    from ntma.model import Inference, TopicModel
    from ntma.study.study import Study
    from ntma.text import Tokens

FITTED_AT = 0.92  # of the whole job
SPELLING_SAMPLE = 150_000  # words
SPLIT_OPTIONS = ("split_column", "split_by_time")


def new_model(corpus: Corpus, options: dict[str, Any], **overrides: Any) -> "TopicModel":
    from ntma.model import TopicModel

    keywords = {name: value for name, value in options.items() if name not in SPLIT_OPTIONS}
    keywords["task"] = corpus.roles.task or "auto"
    return TopicModel(**keywords | overrides)


def tokens_of(corpus: Corpus) -> "Tokens":
    from ntma.text import tokenize

    return tokenize(corpus.text_series.tolist())  # `corpus.texts` would keep the list for good


def train(corpus: Corpus, options: dict[str, Any], progress: Callback | None) -> "Draft":
    started, report = time.monotonic(), Reporter(progress)
    report("Reading the texts", 0)
    tokens = tokens_of(corpus)
    split = choose_split(
        corpus,
        tokens,
        options.get("split_column"),
        options.get("split_by_time", False),
        options.get("random_state", 0),
        options.get("shape_topics", True),
    )
    rows = split.rows("train", "unlabelled")
    model = new_model(corpus, options, shape_topics=split.shape_topics)
    inference = model.fit_and_infer(
        tokens,
        rows,
        None if corpus.labels is None else corpus.labels[rows].tolist(),
        None if corpus.units is None else corpus.units[rows],
        progress=report.part(0.02, FITTED_AT),
    )
    return Draft(corpus, model, tokens, inference, split, options, report, started)


def apply_model(model: "TopicModel", corpus: Corpus, unseen: bool, progress: Callback | None) -> "Draft":
    started, report = time.monotonic(), Reporter(progress)
    report("Reading the texts", 0)
    if corpus.roles.label and corpus.roles.task != model.task_:
        # A 1-5 rating may be read as either kind; the model's kind decides.
        corpus = corpus.with_roles(task=model.task_) if model.task_ else corpus.with_roles(label=None)
    split = applied_split(corpus, unseen, bool(model.task_ and model.shape_topics))
    tokens = tokens_of(corpus)
    report("Scoring every row", 0.1)
    return Draft(corpus, model, tokens, model.infer(tokens), split, {}, report, started)


class Draft:
    """A study in memory, with everything that pages need worked out, before any file is written."""

    def __init__(
        self,
        corpus: Corpus,
        model: "TopicModel",
        tokens: "Tokens",
        inference: "Inference",
        split: Split,
        options: dict[str, Any],
        report: Reporter,
        started: float,
    ) -> None:
        self.corpus, self.model, self.report = corpus, model, report
        results = results_of(model.task_, inference, corpus.status)
        has_topics = (results.rows["status"] == "ok").to_numpy()
        if not has_topics.any():
            raise InputError(
                "The model knows no word of these texts. Check the text column and its language."
            )
        self.rows = results.rows.assign(
            split=pd.array(split.names, dtype="str"),
            unit=unit_codes(corpus),
            finding_weight=split.finding_weights,
        )
        scores = None
        if model.task_:
            labels = [None] * len(corpus) if corpus.labels is None else corpus.labels
            self.rows["label"] = as_cells(model.task_, labels)
            self.rows = self.rows.join(scoring.judge_rows(model, corpus, inference, self.rows))
            report("Comparing with the baseline", 0.93)
            scores = scoring.held_out_scores(model, corpus, tokens, inference, self.rows)

        counts = sparse.vstack([model.count_terms(block) for block in tokens.blocks()], format="csr")
        held_out = has_topics & (split.names == "test")
        self.arrays = {
            "beta": model.components_,
            "term_counts": model.term_counts_,
            "topic_sizes": results.shares.mean(axis=0, where=has_topics[:, None], dtype=float),
            "shares": results.shares,
            **{f"counts.{part}": getattr(counts, part) for part in ("data", "indices", "indptr")},
            **({} if results.probabilities is None else {"probabilities": results.probabilities}),
        }
        sample = scoring.some_rows(tokens, np.flatnonzero(has_topics), SPELLING_SAMPLE)
        self.facts = {
            "task": model.task_,
            "classes": classes_of(model),
            "label_column": corpus.roles.label,
            "n_topics": model.n_topics_,
            "terms": list(model.terms_),
            "spellings": usual_spellings(model.terms_, corpus.text_series.iloc[sample].tolist()),
            "options": options,
            "notes": [*split.notes, *model.notes_],
            "summary": model.summary_,
            "removed_words": model.removed_words_,
            "row_counts": self.rows["status"].value_counts().reindex(STATUSES, fill_value=0).to_dict(),
            "columns": describe_columns(corpus),
            "scores": scores and scores.to_json(),
            "perplexity": completion_perplexity(counts[held_out], model.components_)
            if held_out.any()
            else None,
            "findings_basis": provenance.findings_basis(split, has_topics, model.task_ is not None),
            "provenance": provenance.record(corpus, model, split),
            "device": str(model.device_),
            "created": datetime.now(UTC).isoformat(timespec="milliseconds"),
            "seconds": time.monotonic() - started,
        }

    def save(self, folder: Path, title: str | None, names_from: "Study | None", overwrite: bool) -> None:
        self.report("Saving the study", 0.98)
        edits = carried_names(names_from, self.model) if names_from else []
        with files.creating(folder, overwrite) as scratch:
            self.corpus.save(scratch)
            self.model.save(scratch / files.MODEL)
            with replacing(scratch / files.ROWS) as path:
                self.rows.to_parquet(path, index=False)
            with replacing(scratch / files.ARRAYS) as path:
                path.write_bytes(
                    serialise({name: np.ascontiguousarray(a) for name, a in self.arrays.items()})
                )
            title = (title or self.corpus.name)[:LONGEST_NAME]
            files.write_json(scratch / files.EDITS, {"title": title, "edits": edits})
            files.write_manifest(scratch, self.facts)
        self.report("Done", 1)
