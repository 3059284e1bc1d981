"""What a study's folder holds, read on first use and then kept."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
from safetensors import safe_open
from scipy import sparse

from ntma.corpus import Corpus
from ntma.study import folder as files
from ntma.study.columns import levels_of, parsed
from ntma.study.topics import TrainedTopics

if TYPE_CHECKING:
    from ntma.model import TopicModel

T = TypeVar("T")


class Saved:
    """The part of a study that edits never change. Reading it does not import torch; `model` does."""

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder).absolute()
        self.manifest = manifest = files.read_manifest(self.folder)
        self.model_path = self.folder / files.MODEL
        self._values: dict[str, pd.Series] = {}
        self._levels: dict[str, pd.Series] = {}
        self._added: dict[str, tuple[object, Any]] = {}
        with files.reading(self.folder / files.MANIFEST):
            self.task: str | None = manifest["task"]
            self.classes: list[str] = manifest["classes"]
            self.label_column: str | None = manifest["label_column"]
            self.n_topics: int = manifest["n_topics"]
            self.terms: list[str] = manifest["terms"]
            self.options: dict[str, Any] = manifest["options"]
            self.notes: list[str] = manifest["notes"]
            self.summary: dict[str, Any] = manifest["summary"]
            self.removed_words: dict[str, list[str]] = manifest["removed_words"]
            self.row_counts: dict[str, int] = manifest["row_counts"]
            self.findings_basis: str = manifest["findings_basis"]
            self.device: str = manifest["device"]
            self.created: str = manifest["created"]
            self.seconds: float = manifest["seconds"]

    @cached_property
    def corpus(self) -> Corpus:
        return Corpus.load(self.folder)

    @cached_property
    def model(self) -> "TopicModel":
        from ntma.model import load

        return load(self.model_path)

    @cached_property
    def texts(self) -> pd.Series:
        # In one piece, or Arrow would join the pieces again whenever a few rows are picked.
        texts = pa.table({"text": self.corpus.text_series}).combine_chunks()["text"]
        return pd.Series(texts, name="text", dtype="str")

    @cached_property
    def columns(self) -> pd.DataFrame:
        """The corpus's columns that are fit for grouping, filtering and colouring."""
        return pd.DataFrame(self.manifest["columns"], columns=["name", "kind", "n_values", "role"]).set_index(
            "name"
        )

    def values(self, column: str) -> pd.Series:
        """A column as numbers, dates or cleaned categories."""
        if column not in self._values:
            self._values[column] = parsed(self.corpus, column)
        return self._values[column]

    def levels(self, column: str) -> pd.Series:
        """A column as the ordered categories that groups, filters and colours use."""
        if column not in self._levels:
            scale = self.corpus.roles.scale if column == self.label_column else None
            self._levels[column] = levels_of(self.values(column), scale or ())
        return self._levels[column]

    @cached_property
    def results(self) -> pd.DataFrame:
        """One row a document: what the model made of it, its split, unit code and weight in findings."""
        with files.reading(self.folder / files.ROWS):
            return pd.read_parquet(self.folder / files.ROWS).rename_axis("row")

    @cached_property
    def trained_topics(self) -> TrainedTopics:
        beta, sizes = self.array("beta"), self.array("topic_sizes")
        return TrainedTopics(beta, self.terms, self.term_counts, sizes, self.manifest.get("spellings", {}))

    @cached_property
    def trained_shares(self) -> np.ndarray:
        return self.array("shares")

    @cached_property
    def has_topics(self) -> np.ndarray:
        return (self.results["status"] == "ok").to_numpy()

    @cached_property
    def term_counts(self) -> np.ndarray:
        return self.array("term_counts")

    @cached_property
    def counts(self) -> sparse.csr_matrix:
        parts = tuple(self.array(f"counts.{part}") for part in ("data", "indices", "indptr"))
        with files.reading(self.folder / files.ARRAYS):
            counts = sparse.csr_matrix(parts, shape=(len(self.results), len(self.terms)))
            counts.check_format(full_check=True)  # scipy trusts indices, and would read outside the arrays
        return counts

    @cached_property
    def corpus_term_counts(self) -> np.ndarray:
        """Over every row, where `term_counts` is over the rows that the model was fitted on."""
        return np.asarray(self.counts.sum(axis=0)).ravel()

    @cached_property
    def probabilities(self) -> pd.DataFrame | None:
        if not self.classes:
            return None
        return pd.DataFrame(self.array("probabilities"), self.results.index, self.classes, copy=False)

    @cached_property
    def finding_rows(self) -> pd.Series:
        """Sampling weights of the rows whose shares their own label did not shape.

        Every association, test and interval takes its rows from here.
        """
        weights = self.results["finding_weight"]
        return weights[weights > 0]

    def array(self, name: str) -> np.ndarray:
        with files.reading(self.folder / files.ARRAYS), safe_open(self.folder / files.ARRAYS, "np") as arrays:
            return arrays.get_tensor(name)

    def stamp(self, name: str) -> tuple[int, int, int] | None:
        """Changes whenever the file is replaced; None while there is no such file."""
        try:
            status = (self.folder / name).stat()
        except FileNotFoundError:
            return None
        return status.st_ino, status.st_mtime_ns, status.st_size

    def added(self, name: str, read: Callable[[Path], T]) -> T | None:
        """A file that a job may add or replace at any time."""
        stamp = self.stamp(name)
        if stamp is None:
            return None
        if name not in self._added or self._added[name][0] != stamp:
            with files.reading(self.folder / name):
                self._added[name] = stamp, read(self.folder / name)
        return self._added[name][1]
