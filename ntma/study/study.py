"""The one object that pages, commands and reports ask. The work is done in the modules that it names."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from ntma.analysis.evaluation import Scores
from ntma.analysis.sweep import Sweep
from ntma.corpus import Corpus
from ntma.study import (
    applying,
    cross_validation,
    edits,
    explaining,
    findings,
    mapping,
    mistakes,
    provenance,
    search,
    training,
)
from ntma.study import documents as document_tables
from ntma.study import folder as files
from ntma.study import mentions as mention_counts
from ntma.study import quality as quality_checks
from ntma.study.curated import Curated
from ntma.study.progress import Callback

if TYPE_CHECKING:
    from ntma.model import TopicModel


class Study(Curated):
    """Safe to keep and to share between threads: it notices edits and results from other processes."""

    @classmethod
    def open(cls, folder: str | Path) -> "Study":
        return cls(folder)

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
        """`options` are `TopicModel`'s keywords, and `split_column=name` or `split_by_time=True`."""
        folder, earlier = Path(folder).resolve(), cls(names_from) if names_from else None
        files.check_destination(folder, overwrite)
        training.train(corpus, options, progress).save(folder, title, earlier, overwrite)
        return cls(folder)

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
        progress: Callback | None = None,
    ) -> "Study":
        """`unseen=True` vouches that the model never trained on these rows, which scores and tests need."""
        from ntma.model import load

        folder = Path(folder).resolve()
        files.check_destination(folder, overwrite)
        loaded = load(model) if isinstance(model, str | Path) else model
        training.apply_model(loaded, corpus, unseen, progress).save(folder, title, None, overwrite)
        return cls(folder)

    def retrain(self, folder: str | Path, **changes: Any) -> "Study":
        """Train again with some of `train`'s keywords changed. Topics that come back keep their names."""
        keywords: dict[str, Any] = self.options | {"title": self.title, "names_from": self.folder}
        return self.train(self.corpus, folder, **keywords | changes)

    def __repr__(self) -> str:
        return f"Study({self.title!r}, rows={sum(self.row_counts.values())}, topics={self.n_topics})"

    rename, merge, hide, show, undo = edits.rename, edits.merge, edits.hide, edits.show, edits.undo
    set_title = edits.set_title

    drivers, compare, trend = findings.drivers, findings.compare, findings.trend
    mentions, score_totals = mention_counts.mentions, mention_counts.score_totals
    is_net_promoter = cached_property(mention_counts.is_net_promoter)

    find, similar, summarise = search.find, search.similar, search.summarise
    typical_documents, quotes = search.typical_documents, search.quotes
    explain, table = explaining.explain, document_tables.table

    confusion, confused_pairs = mistakes.confusion, mistakes.confused_pairs
    misleading_words = mistakes.misleading_words
    residuals, likely_wrong_labels = mistakes.residuals, mistakes.likely_wrong_labels

    map, build_map = property(mapping.saved_map), mapping.build_map
    apply, score_table = applying.apply, applying.score_table

    topic_quality, quality = quality_checks.topic_quality, quality_checks.quality
    measure_stability, run_sweep = quality_checks.measure_stability, quality_checks.run_sweep
    wants_cross_validation, cross_validate = (
        property(cross_validation.wanted),
        cross_validation.cross_validate,
    )
    methods = provenance.methods

    @cached_property
    def scores(self) -> Scores | None:
        """On the held-out rows."""
        with files.reading(self.folder / files.MANIFEST):
            return self.manifest["scores"] and Scores.from_json(self.manifest["scores"])

    @property
    def cross_validated_scores(self) -> Scores | None:
        return self.added(files.CROSS_VALIDATION, lambda path: Scores.from_json(files.read_json(path)))

    @property
    def best_scores(self) -> Scores | None:
        """Cross-validated where the held-out rows are too few to judge by."""
        pooled = self.cross_validated_scores
        return (
            pooled
            if pooled and (pooled.n < cross_validation.SMALL_CORPUS or not self.scores)
            else self.scores
        )

    @property
    def out_of_fold(self) -> pd.DataFrame | None:
        return self.added(files.OUT_OF_FOLD, pd.read_parquet)

    @property
    def sweep(self) -> Sweep | None:
        return self.added(files.SWEEP, lambda path: Sweep.from_json(files.read_json(path)))
