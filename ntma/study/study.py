"""The one object that pages, commands and reports ask. The work is done in the modules that it names."""

import tempfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from ntma.analysis.evaluation import Scores
from ntma.analysis.flags import STABLE_FROM
from ntma.analysis.sweep import Sweep
from ntma.corpus import Corpus
from ntma.errors import InputError
from ntma.outcomes import Outcome
from ntma.study import (
    applying,
    cross_validation,
    findings,
    mapping,
    predictions,
    provenance,
    search,
    store,
    training,
)
from ntma.study import mentions as mention_counts
from ntma.study import quality as quality_checks
from ntma.study.columns import Columns, Filters
from ntma.study.documents import Coding, Rows
from ntma.study.edits import LONGEST_NAME, Curation, Edit, Layout, Log, tidy_name
from ntma.study.observations import Findings, Measure, Observations
from ntma.study.progress import Callback, Reporter
from ntma.study.topics import MENTION_THRESHOLD, Topics, carried_edits, unpacked

if TYPE_CHECKING:
    from ntma.model import Explanation, TopicModel


class Revision(NamedTuple):
    """Changes with every edit and every result of a job. Pass it to an edit as `seen`."""

    study: object
    edits: object
    layout: Layout
    results: tuple[object, ...]


class Study:
    """Safe to keep and to share between threads: it notices edits and results from other processes."""

    def __init__(self, folder: str | Path, *, device: str = "auto") -> None:
        self.folder = Path(folder).absolute()
        self._store = store.Store(self.folder, device)
        self._latest: tuple[Log, Coding] | None = None
        self._observed: tuple[tuple[object, object], Observations] | None = None
        self.wave_column: str | None = None
        manifest = self._store.manifest
        self.outcome: Outcome | None = manifest.outcome
        self.task = manifest.outcome.task if manifest.outcome else None
        self.classes = manifest.outcome.classes if manifest.outcome else []
        self.label_column = manifest.label_column
        self.n_topics = manifest.n_topics  # as trained
        self.terms, self.spellings = manifest.terms, manifest.spellings
        self.removed_words = manifest.removed_words
        self.options, self.notes, self.summary = manifest.options, manifest.notes, manifest.summary
        self.row_counts = manifest.row_counts
        self.n_answers = sum(
            n for status, n in self.row_counts.items() if status not in ("blank", "non-answer")
        )
        self.scores: Scores | None = manifest.scores  # on the held-out rows
        self.findings_basis = manifest.findings_basis
        self.language: str = manifest.provenance["language"]
        self.split_description: str = manifest.provenance["split"]
        self.labels_shaped_topics: bool = manifest.provenance["labels_shaped_topics"]
        self.device, self.created, self.seconds = manifest.device, manifest.created, manifest.seconds

    def __repr__(self) -> str:
        return f"Study({self.title!r}, rows={sum(self.row_counts.values())}, topics={len(self.topic_ids)})"

    # Making and opening

    @classmethod
    def open(cls, folder: str | Path, *, device: str = "auto") -> "Study":
        """`device` is where the model runs, once something needs it."""
        return cls(folder, device=device)

    @classmethod
    def train(
        cls,
        corpus: Corpus,
        folder: str | Path,
        *,
        title: str | None = None,
        names_from: str | Path | None = None,
        overwrite: bool = False,
        progress: Callback | None = None,
        **options: Any,
    ) -> "Study":
        """`options` are `TopicModel`'s keywords, and `split_column=name` or `split_by_time=True`.

        The edits of the study `names_from` carry over to the topics that come back.
        """
        folder, report = Path(folder).resolve(), Reporter(progress)
        earlier = cls(names_from)._coding.topics if names_from else None
        store.check_destination(folder, overwrite)
        contents = training.train(corpus, options, report)
        edits, lost = carried_edits(earlier, contents.topics) if earlier else ([], [])
        contents.manifest.notes.extend(lost)
        return cls._save(contents, folder, title, edits, overwrite, report)

    @classmethod
    def from_model(
        cls,
        model: "TopicModel | str | Path",
        corpus: Corpus,
        folder: str | Path,
        *,
        unseen: bool = False,
        title: str | None = None,
        overwrite: bool = False,
        device: str = "auto",
        progress: Callback | None = None,
    ) -> "Study":
        """`unseen=True` vouches that the model never trained on these rows, which scores and tests need."""
        from ntma.model import load

        folder, report = Path(folder).resolve(), Reporter(progress)
        store.check_destination(folder, overwrite)
        loaded = load(model, device=device) if isinstance(model, str | Path) else model
        contents = training.apply_model(loaded, corpus, unseen, report)
        return cls._save(contents, folder, title, unpacked(loaded)[1], overwrite, report)

    def retrain(self, folder: str | Path, **changes: Any) -> "Study":
        """Train again with some of `train`'s keywords changed. `notes` names any edit that is lost."""
        keywords: dict[str, Any] = self.options | {"title": self.title, "names_from": self.folder}
        return self.train(self.corpus, folder, **keywords | changes)

    @classmethod
    def _save(
        cls,
        contents: store.Contents,
        folder: Path,
        title: str | None,
        edits: list[Edit],
        overwrite: bool,
        report: Reporter,
    ) -> "Study":
        report("Saving the study", 0.98)
        contents.save(folder, Log((title or contents.corpus.name)[:LONGEST_NAME], tuple(edits)), overwrite)
        report("Done", 1)
        return cls(folder)

    def verify(self) -> None:
        """Read every file now, and raise `InputError` if one is damaged."""
        self._store.verify()
        with store.reading(self.folder / store.MANIFEST):
            _ = self.documents, self.map, self.methods(), self.topic_quality()

    @property
    def replaced(self) -> bool:
        """True once the folder is deleted or overwritten. This object is then of no more use."""
        return self._store.replaced

    @property
    def revision(self) -> Revision:
        edits, results = self._store.stamp(store.EDITS), tuple(map(self._store.stamp, store.RESULTS))
        return Revision(self._store.identity, edits, self._coding.topics.curation.layout, results)

    @property
    def _coding(self) -> Coding:
        """Kept until the log changes, and then brought up to date from the new edits alone."""
        log, latest = self._store.log, self._latest
        if latest and latest[0] is log:
            return latest[1]
        done, curation = 0, Curation.unedited(self.n_topics)
        if latest and log.edits[: len(latest[0].edits)] == latest[0].edits:
            done, curation = len(latest[0].edits), latest[1].topics.curation
        with store.reading(self.folder / store.EDITS):
            curation = curation.after(log.edits[done:])
        coding = Coding(self._store, Topics(self._store.topics, curation))
        self._latest = log, coding
        return coding

    # The corpus and the model

    @property
    def corpus(self) -> Corpus:
        return self._store.corpus

    @property
    def model(self) -> "TopicModel":
        """It carries the edits, so a file saved from it scores new texts as the study does."""
        return self._coding.model

    def model_file(self) -> bytes:
        with tempfile.TemporaryDirectory() as folder:
            self.model.save(path := Path(folder, store.MODEL))
            return path.read_bytes()

    @property
    def counts(self) -> sparse.csr_matrix:
        """Rows by `terms`."""
        return self._store.counts

    @property
    def term_counts(self) -> np.ndarray:
        """Over the rows that the model was fitted on."""
        return self._store.topics.term_counts

    @cached_property
    def columns(self) -> pd.DataFrame:
        """The corpus's columns that are fit for grouping, filtering and colouring."""
        described = pd.DataFrame(self._store.manifest.columns, columns=["name", "kind", "n_values", "role"])
        return described.set_index("name")

    def values(self, column: str) -> pd.Series:
        """A column as numbers, dates or cleaned categories."""
        return self._columns.values(column)

    def levels(self, column: str) -> pd.Series:
        """A column as the ordered categories that groups, filters and colours use."""
        return self._columns.levels(column)

    def group_names(self, column: str) -> pd.Index:
        """The column's levels, or its single tags."""
        return self._columns.membership(column).names

    @cached_property
    def _columns(self) -> Columns:
        return Columns(self.corpus)

    def methods(self) -> dict[str, Any]:
        """The facts behind a methods paragraph, and the command that makes the study again."""
        return provenance.methods(self._store.manifest, self.corpus, self._store.rows, self._coding.topics)

    # Topics

    @property
    def topics(self) -> pd.DataFrame:
        """The visible topics by id."""
        return self._coding.visible_topic_table

    @property
    def all_topics(self) -> pd.DataFrame:
        """Hidden topics too."""
        return self._coding.topic_table

    @property
    def topic_ids(self) -> list[int]:
        """Of the visible topics. Unlike `topics`, this reads no document."""
        return self._coding.topics.ids

    @property
    def topic_names(self) -> dict[int, str]:
        """For every id there has been. A merged-away id has the name of its group."""
        return self._coding.topics.names

    @property
    def beta(self) -> pd.DataFrame:
        return self._coding.topics.beta

    @property
    def shares(self) -> pd.DataFrame:
        return self._coding.shares

    @property
    def mentioned(self) -> pd.DataFrame:
        """Rows by visible topics: whether the document raises the topic. Every count is a sum of this."""
        return self._coding.mentioned

    @property
    def mention_rule(self) -> str:
        return f"A document raises a topic when the topic has at least {MENTION_THRESHOLD:.0%} of its text."

    def topic_words(
        self, topic: int, n: int = 10, by: str = "probability", relevance: float = 0.6
    ) -> pd.DataFrame:
        """`by` is "probability", "relevance" or "frex"."""
        return self._coding.topics.words(topic, n, by, relevance)

    def term_topic(self, term: str) -> int | None:
        """The visible topic that accounts for most uses of the term."""
        return self._coding.topics.of_term(term)

    def main_topic(self, shares: np.ndarray) -> int | None:
        """The largest visible topic in an explanation's shares; None if hidden ones hold most of it."""
        return self._coding.topics.main(shares)

    def typical_documents(self, topic: int, n: int = 5) -> pd.DataFrame:
        """Distinct texts that are mostly about the topic, and long enough for that to be no accident."""
        return search.typical_documents(self._coding, topic, n)

    def quotes(self, topic: int, n: int = 3, length: int = 280) -> pd.DataFrame:
        """Passages of typical documents, no two of them nearly the same."""
        return search.quotes(self._coding, topic, n, length)

    def merge_suggestions(self, n: int = 5) -> pd.DataFrame:
        return self._coding.topics.merge_suggestions(n)

    # Edits. With `seen`, an earlier `revision`, each refuses if what it acts on has changed since.

    def rename(self, topic: int, name: str, *, seen: Revision | None = None) -> None:
        self._edit(lambda coding: coding.topics.edit("rename", topic, tidy_name(name)), topic, seen)

    def merge(self, topics: Iterable[int], name: str | None = None, *, seen: Revision | None = None) -> int:
        """Join the topics under the smallest of their ids, which is returned."""
        topics, name = list(topics), tidy_name(name) if name else None
        return min(self._edit(lambda coding: coding.topics.edit("merge", topics, name), topics, seen).topics)

    def hide(self, topic: int | Sequence[int], *, seen: Revision | None = None) -> None:
        """Several topics are hidden as one edit: all of them, or none."""
        self._edit(lambda coding: coding.topics.edit("hide", topic), topic, seen)

    def show(self, topic: int | Sequence[int], *, seen: Revision | None = None) -> None:
        self._edit(lambda coding: coding.topics.edit("show", topic), topic, seen)

    def undo(self, *, seen: Revision | None = None) -> str | None:
        """Take back the latest edit, whoever made it, and say what it was."""
        before = self._rewind(Log.after_undo, seen)
        return before.edits[-1].description if before.edits else None

    def redo(self, *, seen: Revision | None = None) -> str | None:
        before = self._rewind(Log.after_redo, seen)
        return before.undone[0].description if before.undone else None

    def _edit(
        self, make: Callable[[Coding], Edit], topics: int | Iterable[int], seen: Revision | None
    ) -> Edit:
        with self._store.editing() as save:
            coding = self._coding  # read under the lock, so it includes every other tab's edits
            if seen is not None and (
                seen.study != self._store.identity or coding.topics.moved(topics, seen.layout)
            ):
                raise InputError(
                    "These topics have changed since you saw them, so nothing was done. Look again."
                )
            edit = make(coding)
            save(self._store.log.after(edit))
        return edit

    def _rewind(self, step: Callable[[Log], Log], seen: Revision | None) -> Log:
        with self._store.editing() as save:
            if seen is not None and seen[:2] != self.revision[:2]:
                raise InputError(
                    "The edits have changed since you saw them, so nothing was done. Look again."
                )
            log = self._store.log
            save(step(log))
        return log

    @property
    def history(self) -> list[str]:
        return [edit.description for edit in self._store.log.edits]

    @property
    def undone(self) -> list[str]:
        """What `redo` would restore, next first."""
        return [edit.description for edit in self._store.log.undone]

    @property
    def title(self) -> str:
        return self._store.log.title

    def set_title(self, title: str) -> None:
        with self._store.editing() as save:
            save(replace(self._store.log, title=tidy_name(title)))

    @property
    def report_choices(self) -> dict[str, Any]:
        """What the user last chose for a report. They are no edit, and leave `revision` alone."""
        return self._store.report_choices

    def save_report_choices(self, choices: dict[str, Any]) -> None:
        self._store.save(store.REPORT_CHOICES, choices)

    # Drivers, groups and time

    @property
    def has_topics(self) -> np.ndarray:
        return self._store.has_topics

    @cached_property
    def finding_rows(self) -> pd.Series:
        """Sampling weights of the rows whose shares their own label did not shape.

        Every association, test and interval takes its rows from here.
        """
        weights = self._store.rows["finding_weight"]
        return weights[weights > 0]

    def mentions(self, *, filters: Filters | None = None, weighted: bool = True) -> Findings:
        """How many answers raise each topic, and how they scored."""
        return mention_counts.count(self._observations, filters=filters, weighted=weighted)

    def score_totals(
        self, *, filters: Filters | None = None, weighted: bool = True, net_promoter: bool | None = None
    ) -> pd.DataFrame | None:
        """The score of everyone, those who left no comment included."""
        return mention_counts.score_totals(
            self._observations, filters=filters, weighted=weighted, net_promoter=net_promoter
        )

    @cached_property
    def is_net_promoter(self) -> bool:
        return mention_counts.is_net_promoter(self._observations)

    def drivers(
        self,
        *,
        measure: Measure | None = None,
        controls: Sequence[str] = (),
        filters: Filters | None = None,
        weighted: bool = True,
    ) -> Findings:
        """The topics that go with each label, or with a higher or lower score."""
        return findings.drivers(
            self._observations, measure=measure, controls=controls, filters=filters, weighted=weighted
        )

    def compare(
        self,
        by: str,
        *,
        measure: Measure | None = None,
        controls: Sequence[str] = (),
        reference: object = None,
        filters: Filters | None = None,
        weighted: bool = True,
    ) -> Findings:
        """Each group's topics, tested against a reference level or else against all other rows."""
        return findings.compare(
            self._observations,
            by,
            measure=measure,
            controls=controls,
            reference=reference,
            filters=filters,
            weighted=weighted,
        )

    def trend(
        self,
        column: str | None = None,
        *,
        measure: Measure | None = None,
        period: str = "auto",
        by: str | None = None,
        controls: Sequence[str] = (),
        filters: Filters | None = None,
        weighted: bool = True,
    ) -> Findings:
        """The topics in each period, and tests of their change."""
        return findings.trend(
            self._observations,
            column,
            measure=measure,
            period=period,
            by=by,
            controls=controls,
            filters=filters,
            weighted=weighted,
        )

    def compare_waves(
        self,
        *,
        measure: Measure | None = None,
        controls: Sequence[str] = (),
        filters: Filters | None = None,
        weighted: bool = True,
    ) -> Findings:
        """The latest wave against the one before."""
        return findings.compare_waves(
            self._observations, measure=measure, controls=controls, filters=filters, weighted=weighted
        )

    @property
    def _observations(self) -> Observations:
        key, known = (self._coding, self._store.stability), self._observed
        if known is None or any(now is not then for now, then in zip(key, known[0], strict=True)):
            coding = key[0]
            unstable = quality_checks.topic_stability(coding) < STABLE_FROM
            known = self._observed = (
                key,
                Observations(
                    columns=self._columns,
                    results=self._store.rows,
                    basis=self.findings_basis,
                    outcome_name=self.label_column,
                    topics=coding.visible_topic_table,
                    shares=coding.shares,
                    mentioned=coding.mentioned,
                    never_lead=frozenset(coding.topics.index[unstable]),
                ),
            )
        return known[1]

    # Documents

    @property
    def documents(self) -> pd.DataFrame:
        return self._coding.documents

    def table(
        self, rows: Rows | None = None, columns: Sequence[str] | None = None, *, out_of_fold: bool = False
    ) -> pd.DataFrame:
        """The input's rows and columns as typed, followed by the results.

        With `out_of_fold`, the predictions are cross-validation's if it has run, as in `likely_wrong_labels`.
        """
        return self._coding.export(rows, columns, out_of_fold)

    def find(self, query: search.Query | None = None) -> np.ndarray:
        """Matching rows: strongest first if the query names a topic, and otherwise in order."""
        query = query or search.Query()
        return search.find(self._coding, query, self._columns.passing(query.filters))

    def similar(self, row: int, n: int = 10) -> pd.DataFrame:
        """The documents nearest in topic shares; none if this one has no topics."""
        return search.similar(self._coding, row, n)

    def summarise(self, rows: Rows) -> search.Selection:
        return search.summarise(self._coding, rows)

    def explain(self, text: str | int, label: str | None = None) -> "Explanation":
        """Explain a text or a row. Arrays stay indexed by topic id; a merged-away id holds zeros."""
        coding = self._coding
        text = text if isinstance(text, str) else str(self._store.texts.iloc[coding.checked_row(text)])
        return coding.topics.curated(self._store.model.explain(text, label))

    @property
    def map(self) -> mapping.DocumentMap | None:
        """None until the map is built."""
        points = self._store.points
        return (
            None
            if points is None
            else mapping.DocumentMap.named(points, self._store.shares, self._coding.topics)
        )

    def build_map(self) -> mapping.DocumentMap:
        if (points := self._store.points) is None:
            self._store.save(store.MAP, points := mapping.lay_out(self._store.shares))
        return mapping.DocumentMap.named(points, self._store.shares, self._coding.topics)

    # Predictions

    @property
    def cross_validated_scores(self) -> Scores | None:
        return self._store.cross_validated_scores

    @property
    def best_scores(self) -> Scores | None:
        """Cross-validated if that has been done, as it judges five times the rows."""
        return self.cross_validated_scores or self.scores

    @property
    def out_of_fold(self) -> pd.DataFrame | None:
        return self._store.out_of_fold

    @property
    def wants_cross_validation(self) -> bool:
        """True for a small labelled corpus that has not been cross-validated yet."""
        needless = self.options.get("split_by_time") or self._store.stamp(store.CROSS_VALIDATION)
        return not needless and cross_validation.is_advised(self._store.rows)

    def cross_validate(self, progress: Callback | None = None) -> Scores:
        options = self.options | {"shape_topics": self.labels_shaped_topics, "device": self._store.device}
        scores, by_row = cross_validation.cross_validate(
            self.corpus, self._store.rows, self.outcome, options, Reporter(progress)
        )
        self._store.save(store.OUT_OF_FOLD, by_row)
        self._store.save(store.CROSS_VALIDATION, scores)
        return scores

    def residuals(self) -> pd.DataFrame:
        """The held-out documents that have both a label and a prediction."""
        self._predicted()
        return self.documents[predictions.is_held_out(self._store.rows)]

    def confusion(self) -> pd.DataFrame:
        """Held-out rows counted by label (down) and prediction (across), with the same classes on both."""
        if not (self.outcome and self.outcome.exclusive and self.label_column):
            raise InputError("A confusion matrix needs one class a row. Look at the residuals instead.")
        rows, classes = self._store.rows, [*self.levels(self.label_column).cat.categories, *self.classes]
        return predictions.confusion(rows[predictions.is_held_out(rows)], list(dict.fromkeys(classes)))

    def confused_pairs(self, n: int = 20) -> pd.DataFrame:
        return predictions.confused_pairs(self.confusion(), n)

    def misleading_words(self, label: str, prediction: str, n: int = 10) -> pd.DataFrame:
        """The words that pushed held-out rows of `label` hardest away from it and toward `prediction`."""
        if not self._predicted().exclusive:
            raise InputError("Only classes can be confused with each other. Look at the residuals instead.")
        return predictions.misleading_words(self._store.model, self.residuals(), label, prediction, n)

    def likely_wrong_labels(self, n: int = 50) -> pd.DataFrame:
        """Rows where the model is sure of another label, or misses a number by far more than it usually does.

        A model learns most of its training labels, wrong or not. After `cross_validate`, every row is judged
        by a model that never saw it.
        """
        outcome, rows, folds = self._predicted(), self._store.rows, self.out_of_fold
        rows, unseen = (rows, rows[predictions.is_held_out(rows)]) if folds is None else (folds, folds)
        worst = predictions.confident_disagreements(outcome, rows, unseen).head(n)
        return self.documents.loc[worst.index].assign(**worst)

    def _predicted(self) -> Outcome:
        if self.outcome is None:
            raise InputError("This study has no label, so its model makes no predictions to check.")
        return self.outcome

    # Quality

    def topic_quality(self) -> pd.DataFrame:
        return quality_checks.topic_quality(self._coding)

    def quality(self) -> quality_checks.Quality:
        return quality_checks.overall_quality(self._coding)

    def measure_stability(self, runs: int = 10, progress: Callback | None = None) -> pd.Series:
        """For each trained topic, the fraction of refits on half of the documents in which it came back."""
        stability = quality_checks.measure_stability(self._store, runs, Reporter(progress))
        self._store.save(store.STABILITY, stability)
        return pd.Series(stability.came_back, name="stability").rename_axis("topic")

    @property
    def sweep(self) -> Sweep | None:
        return self._store.sweep

    def run_sweep(self, values: Sequence[int] | None = None, progress: Callback | None = None) -> Sweep:
        """Fit topics alone at several sizes, judge them on validation rows, and recommend a number."""
        sweep = quality_checks.run_sweep(self._store, values, Reporter(progress))
        self._store.save(store.SWEEP, sweep)
        return sweep

    # New data

    def score_table(self, corpus: Corpus) -> pd.DataFrame:
        """Every row and column of `corpus`, followed by its prediction, evidence words and topics."""
        return applying.score_table(self._coding, corpus)

    def apply(self, corpus: Corpus) -> applying.Applied:
        """Score new texts, compare their topics with the study's, and place them on its map."""
        return applying.apply(self._coding, corpus)
