"""A study's folder. Each file has one reader and one writer here, and they alone know the stored keys.

Format 1 had no checksums, outcome, passages, code frame or waves. What it lacks is worked out on reading.
Format 2 kept the detectors only in the model.
"""

import errno
import io
import json
import os
import shutil
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
from filelock import FileLock
from safetensors import safe_open
from safetensors.numpy import load_file, save_file
from scipy import sparse

from ntma.analysis.evaluation import Scores
from ntma.analysis.stability import Stability
from ntma.analysis.sweep import Sweep
from ntma.corpus import Corpus
from ntma.errors import EncoderNeeded, InputError
from ntma.files import SCRATCH, move_folder, patiently, replacing, scratch_in, to_json
from ntma.model import hub
from ntma.model.progress import Reporter
from ntma.model.settings import RETIRED_SETTINGS
from ntma.model.texts import TokenisedTexts
from ntma.outcomes import Outcome
from ntma.study.deciding import Deciding
from ntma.study.edits import Log
from ntma.study.predictions import UNANSWERED, read_rows, whole_texts
from ntma.study.results import Results
from ntma.study.topics import TrainedTopics
from ntma.text.passages import Passages
from ntma.topics.detectors import Detectors
from ntma.topics.features import PassageFeatures
from ntma.topics.frame import CodeFrame
from ntma.topics.sources import ScoredPassages, WholeTexts, features_at
from ntma.topics.wording import said_in

if TYPE_CHECKING:
    from ntma.model import TopicModel

T = TypeVar("T")
KIND = "ntma-study"
FORMAT = 3

MANIFEST = "study.json"
MODEL = "model.ntma"
ROWS = "rows.parquet"
ARRAYS = "arrays.safetensors"
CORPUS = ("corpus.parquet", "corpus.json")
FEATURES = "features.safetensors"  # absent without passages, or where they are too many to keep
FIXED = (MODEL, ROWS, ARRAYS, *CORPUS, FEATURES)  # written once; the manifest has their sizes and checksums
EDITS = "edits.json"
TAUGHT = "taught.json"  # by the rulings of format 2
DRAWN = "drawn.json"
REPORT_CHOICES = "report_choices.json"
SUMMARIES = "summaries.json"
TRIALS = "trials.json"
JOURNAL = "journal.jsonl"  # of a language model's run, until it is an edit
MAP = "map.parquet"
STABILITY = "stability.json"
SWEEP = "sweep.json"
CROSS_VALIDATION = "cross_validation.json"
OUT_OF_FOLD = "out_of_fold.parquet"
RESULTS = (MAP, STABILITY, SWEEP, CROSS_VALIDATION, OUT_OF_FOLD)
ADDED_LATER = (EDITS, TAUGHT, DRAWN, REPORT_CHOICES, SUMMARIES, TRIALS, *RESULTS)  # each has its checksum
ENCODERS = ".encoders"  # if this folder lies beside studies, they keep their encoders in it, once

_MARK = b"ntma-crc32:"
_UNSEALED = {"checksum": "ntma-crc32:00000000"}
_MATRIX_PARTS = ("data", "indices", "indptr")
_PASSAGE_PARTS = ("offsets", "starts", "ends", "sizes", "opens")
_READ_AT_ONCE = 100  # texts, between two reports of progress
_READ_ONLY = (errno.EACCES, errno.EPERM, errno.EROFS)


@dataclass(frozen=True)
class Waves:
    column: str
    sizes: dict[str, int]  # rows by name, in order


@dataclass(frozen=True)
class Manifest:
    """What is known of a study without opening its tables or its model."""

    outcome: Outcome | None
    label_column: str | None
    n_topics: int
    frame: CodeFrame  # before any edit
    by_passage: bool
    terms: list[str]
    spellings: dict[str, str]
    options: dict[str, Any]
    notes: list[str]
    summary: dict[str, Any]
    removed_words: dict[str, list[str]]
    row_counts: dict[str, int]
    columns: list[dict[str, Any]]
    scores: Scores | None
    perplexity: float | None
    findings_basis: str
    provenance: dict[str, Any]
    device: str
    created: str
    seconds: float
    waves: Waves | None = None
    link: str | None = None  # shared by the studies of one upload's questions
    light: bool = False  # its features were dropped to make it small, as the demo's are


# Stored under the names of `Manifest`'s fields. After a rename in the code, the old key stays on the left.
_MANIFEST_KEYS = {
    key: key
    for key in (
        *("label_column", "n_topics", "terms", "options", "notes", "summary", "removed_words", "row_counts"),
        *("columns", "perplexity", "findings_basis", "provenance", "device", "created", "seconds"),
        *("spellings", "by_passage", "link"),
    )
}


def _manifest_from(saved: dict[str, Any]) -> Manifest:
    if saved["format"] == 1:
        saved = _from_format_1(saved)
    if saved["format"] < 3 and (settings := saved["options"].get("settings")):
        kept = {name: value for name, value in settings.items() if name not in RETIRED_SETTINGS}
        saved = saved | {"options": saved["options"] | {"settings": kept}}
    return Manifest(
        outcome=saved["outcome"] and Outcome.from_json(saved["outcome"]),
        frame=CodeFrame.from_json(saved["frame"]),
        scores=saved["scores"] and Scores.from_json(saved["scores"]),
        waves=saved["waves"] and Waves(saved["waves"]["column"], saved["waves"]["sizes"]),
        light=saved.get("light", False),
        **{name: saved[key] for key, name in _MANIFEST_KEYS.items()},
    )


def _from_format_1(saved: dict[str, Any]) -> dict[str, Any]:
    task = saved["task"]
    provenance = saved["provenance"]
    is_paper = provenance["preset"] == "paper"
    method: dict[str, Any] = {
        "start": "random" if is_paper else "words",
        "encoder": "a pretrained encoder" if provenance["preset"] == "pretrained" else None,
        "has_attention": bool(task),
        "has_word_evidence": bool(task) and not is_paper,
        "weights": {},
    }
    outcome = {"task": task, "names": saved["classes"] or ["value"], "column": saved["label_column"]}
    return (
        {"spellings": {}}
        | saved
        | {
            "outcome": outcome if task else None,
            "frame": CodeFrame.unedited(saved["n_topics"]).to_json(),
            "by_passage": False,
            "waves": None,
            "link": None,
            "provenance": provenance | {"method": method, "languages": [provenance["language"]]},
        }
    )


def _saved_manifest(manifest: Manifest, folder: Path, encoder: Path | None) -> dict[str, Any]:
    paths = [folder / name for name in FIXED if (folder / name).exists()]
    return {
        "kind": KIND,
        "format": FORMAT,
        "sizes": {path.name: path.stat().st_size for path in paths},
        "checksums": {path.name: _checksum(path) for path in paths},
        "outcome": manifest.outcome and manifest.outcome.to_json(),
        "encoder_file": encoder and encoder.name,
        "frame": manifest.frame.to_json(),
        "scores": manifest.scores and manifest.scores.to_json(),
        "waves": manifest.waves and {"column": manifest.waves.column, "sizes": manifest.waves.sizes},
        "light": manifest.light,
    } | {key: getattr(manifest, name) for key, name in _MANIFEST_KEYS.items()}


class Store:
    """The files of one study, read on first use and then kept. Only `model` imports torch."""

    def __init__(self, folder: Path, device: str = "auto", download: bool = True) -> None:
        _finish_interrupted_swap(folder)
        self.folder = folder
        self.device = device
        self.download = download
        self.identity = _stamp(folder / MANIFEST)
        self._added: dict[str, tuple[object, Any]] = {}
        self._unsaved: dict[str, Any] = {}
        with self._reading(MANIFEST) as path:
            data = path.read_bytes() if self.identity else b"null"
            saved = json.loads(data)
            _check_format(saved, folder)
            _verify(data)
            self.manifest = _manifest_from(saved)
            shared = saved.get("encoder_file")
            self.encoder_file: Path | None = shared and folder.parent / ENCODERS / Path(shared).name
            self._unchecked: dict[str, int] = saved["checksums"] if saved["format"] > 1 else {}
            sizes = {
                folder / name: saved["sizes"][name]
                for name in FIXED
                if name != FEATURES or name in saved["sizes"]
            }
        for path, size in sizes.items():
            if not path.is_file() or path.stat().st_size != size:
                raise damaged(path)

    @property
    def replaced(self) -> bool:
        return _stamp(self.folder / MANIFEST) != self.identity

    def check_present(self) -> None:
        if self.replaced:
            raise InputError("This study has been replaced or deleted since it was opened. Open it again.")

    @contextmanager
    def _reading(self, name: str) -> Iterator[Path]:
        """What was read counts only if the folder still holds this study afterwards."""
        path = self.folder / name
        try:
            with reading(path):
                if name in FIXED and (expected := self._unchecked.get(name)) is not None:
                    if _checksum(path) != expected:
                        raise damaged(path)
                    self._unchecked.pop(name, None)
                yield path
        finally:
            self.check_present()

    def verify(self) -> None:
        for name in FIXED:
            with self._reading(name):
                pass
        _ = [self.read(name) for name in (TAUGHT, REPORT_CHOICES, SUMMARIES, TRIALS)], self.log, self.drawn
        _ = self.stability, self.sweep, self.cross_validated_scores, self.out_of_fold
        tables = (
            self.corpus.table,
            self.rows,
            self.shares,
            self.counts,
            self.probabilities,
            self.scored.digests,
        )
        if len({table.shape[0] for table in tables if table is not None}) > 1:
            raise damaged(self.folder / ROWS)

    # Written once

    @cached_property
    def corpus(self) -> Corpus:
        with self._reading(CORPUS[0]), self._reading(CORPUS[1]):
            return Corpus.load(self.folder)

    @cached_property
    def texts(self) -> pd.Series:
        # In one piece, or Arrow would join the pieces again whenever a few rows are picked.
        texts = pa.table({"text": self.corpus.text_series}).combine_chunks()["text"]
        return pd.Series(texts, name="text", dtype="str")

    @property
    def encoder(self) -> hub.Encoder:
        return hub.encoder_named(self.manifest.provenance["method"]["encoder"])

    def _check_may_fetch(self) -> None:
        if self.manifest.light and not self.download:
            raise EncoderNeeded("This needs the study's encoder, and its texts read with it once.")

    @cached_property
    def model(self) -> "TopicModel":
        if self.manifest.light and not self.encoder.is_downloaded:
            self._check_may_fetch()
        from ntma.model import load

        kept_off_gpu = self.device == "auto" and self.manifest.options.get("device") == "cpu"
        with self._reading(MODEL) as path:
            return load(
                path, device="cpu" if kept_off_gpu else self.device, encoder_store=_encoder_store(self.folder)
            )

    @cached_property
    def rows(self) -> pd.DataFrame:
        """status, n_tokens, n_terms, n_known, split, unit and finding_weight.

        With an outcome also label, prediction, confidence, error and doubt.
        """
        with self._reading(ROWS) as path:
            return pd.read_parquet(path).rename_axis("row")

    @cached_property
    def has_topics(self) -> np.ndarray:
        return (self.rows["status"] == "ok").to_numpy()

    @cached_property
    def topics(self) -> TrainedTopics:
        manifest = self.manifest
        n_given = len(manifest.options.get("code_frame") or ())
        return TrainedTopics(
            self._array("beta"),
            manifest.terms,
            self._array("term_counts"),
            self._array("topic_sizes"),
            manifest.spellings,
            n_given,
        )

    @cached_property
    def shares(self) -> np.ndarray:
        """Rows by trained topics; NaN where a row has none."""
        return self._array("shares")

    @cached_property
    def weights(self) -> np.ndarray | None:
        is_weighted = any(column["role"] == "weight" for column in self.manifest.columns)
        return self.corpus.weights if is_weighted else None

    @cached_property
    def counts(self) -> sparse.csr_matrix:
        return self._matrix("counts", len(self.rows), len(self.manifest.terms))

    @cached_property
    def scored(self) -> ScoredPassages:
        answered = ~self.rows["status"].isin(UNANSWERED).to_numpy()
        if not self.manifest.by_passage:
            return WholeTexts(self.shares, answered, np.arange(len(answered), dtype=np.uint64))
        offsets = self._array("passages.offsets")
        strengths = self._matrix("strengths", offsets[-1], self.manifest.n_topics)
        digests = self._array("digests")
        return ScoredPassages(
            offsets, strengths, digests, answered, self._features_of, self._detectors, self._said
        )

    def _said(self, passages: np.ndarray) -> tuple[list[str], np.ndarray]:
        return said_in(self.texts, self.passages, self.tone, passages)

    @cached_property
    def deciding(self) -> Deciding:
        waves = self.manifest.waves
        n_first_wave = next(iter(waves.sizes.values())) if waves else len(self.rows)
        return Deciding(self.scored, n_first_wave, self.read(TAUGHT))

    def _detectors(self) -> Detectors:
        with self._reading(ARRAYS) as path, safe_open(path, "np") as arrays:
            keys = [key for key in arrays.keys() if key.startswith("detectors.")]  # noqa: SIM118
            stored = {key.removeprefix("detectors."): arrays.get_tensor(key) for key in keys}
        detectors = Detectors.from_arrays(stored) if stored else self.model.detectors_
        assert detectors is not None
        return detectors

    @property
    def results(self) -> Results:
        """All that the properties here read one by one."""
        scored = self.scored
        by_row = self.rows, self.shares, self.probabilities, scored.digests
        if isinstance(scored, WholeTexts):
            return Results(*by_row, None, None, None, None, self.counts)
        return Results(*by_row, self.passages, scored.strengths, self.tone, self.features, self.counts)

    @cached_property
    def features(self) -> PassageFeatures | None:
        with self._reading(FEATURES) as path:
            return PassageFeatures.from_arrays(load_file(path)) if path.exists() else None

    def _features_of(self, rows: np.ndarray | None) -> PassageFeatures:
        if self.features is None:
            self._check_may_fetch()
            return read_rows(self.model, self.texts, rows)
        return features_at(self.features, rows)

    def restore_features(self, report: Reporter) -> None:
        if not hub.download(self.encoder, report.callback):
            raise InputError(f"{hub.why_missing(self.encoder)} Check the connection, and try again.")
        advance = report.counting("Reading the texts by their meaning", 0, 1)
        parts = []
        for first in range(0, len(self.texts), _READ_AT_ONCE):
            parts.append(read_rows(self.model, self.texts.iloc[first : first + _READ_AT_ONCE], None))
            advance(first / len(self.texts))
        self.replace_features(PassageFeatures.joined(parts))

    def replace_features(self, features: PassageFeatures | None) -> None:
        """With None the study is light. The manifest changes, so whoever has it open must open it again."""
        with self.editing():
            if features is None:
                (self.folder / FEATURES).unlink(missing_ok=True)
            else:
                _write_arrays(self.folder / FEATURES, features.arrays())
            manifest = replace(self.manifest, light=features is None)
            _write_added(self.folder / MANIFEST, _saved_manifest(manifest, self.folder, self.encoder_file))

    @cached_property
    def passages(self) -> Passages:
        """A model without passages has each whole text as one."""
        if self.manifest.by_passage:
            return Passages(*(self._array(f"passages.{part}") for part in _PASSAGE_PARTS))
        return whole_texts(self.texts.str.len().fillna(0).to_numpy(int), self.rows["n_terms"].to_numpy())

    @cached_property
    def tone(self) -> np.ndarray | None:
        """By passage."""
        tone = self._array("tone") if self.manifest.by_passage else np.empty(0)
        return tone if len(tone) else None

    @cached_property
    def directions(self) -> np.ndarray:
        """Of the trained topics, in the space of the passages' vectors."""
        return self._array("directions")

    @cached_property
    def term_totals(self) -> np.ndarray:
        """Over every row, where the topics' `term_counts` are over the rows that the model was fitted on."""
        return np.asarray(self.counts.sum(axis=0)).ravel()

    @cached_property
    def probabilities(self) -> np.ndarray | None:
        outcome = self.manifest.outcome
        return self._array("probabilities") if outcome and outcome.has_classes else None

    def _matrix(self, name: str, *shape: int) -> sparse.csr_matrix:
        parts = tuple(self._array(f"{name}.{part}") for part in _MATRIX_PARTS)
        with reading(self.folder / ARRAYS):
            matrix = sparse.csr_matrix(parts, shape=shape)
            matrix.check_format(full_check=True)  # scipy trusts indices, and would read outside the arrays
        return matrix

    def _array(self, name: str) -> np.ndarray:
        with self._reading(ARRAYS) as path, safe_open(path, "np") as arrays:
            return arrays.get_tensor(name)

    # Added or replaced at any time, by any process

    @property
    def log(self) -> Log:
        log = self._read_added(EDITS, Log.from_json)
        if log is None:
            raise damaged(self.folder / EDITS)
        return log

    def read(self, name: str) -> dict[str, Any]:
        """A file of plain JSON values; empty until it is saved."""
        return self._read_added(name, dict) or {}

    @property
    def drawn(self) -> np.ndarray:
        """The rows that were offered for review at random."""
        return np.array(self._read_added(DRAWN, lambda saved: saved["rows"]) or [], dtype=int)

    @property
    def report_choices(self) -> dict[str, Any]:
        return self.read(REPORT_CHOICES)

    @property
    def points(self) -> pd.DataFrame | None:
        return self._read_added(MAP, lambda table: table[["x", "y"]])

    @property
    def stability(self) -> Stability | None:
        return self._read_added(STABILITY, Stability.from_json)

    @property
    def sweep(self) -> Sweep | None:
        return self._read_added(SWEEP, Sweep.from_json)

    @property
    def cross_validated_scores(self) -> Scores | None:
        return self._read_added(CROSS_VALIDATION, Scores.from_json)

    @property
    def out_of_fold(self) -> pd.DataFrame | None:
        """fold, label, prediction, confidence, error and doubt."""
        return self._read_added(OUT_OF_FOLD, pd.DataFrame)

    def stamp(self, name: str) -> object:
        """Changes whenever the file does; None while there is no such file."""
        return id(self._unsaved[name]) if name in self._unsaved else _stamp(self.folder / name)

    def _read_added(self, name: str, build: Callable[[Any], T]) -> T | None:
        stamp = self.stamp(name)
        known = self._added.get(name)
        if known is None or known[0] != stamp:
            with self._reading(name) as path:
                value = self._unsaved.get(name)
                if value is None and stamp is not None:
                    value = build(_decoded(patiently(path.read_bytes, 1), name))
            known = self._added[name] = stamp, value
        return known[1]

    def save(self, name: str, value: Any) -> None:
        """A table, a dict, or anything with `to_json`. A read-only folder's results are kept in memory."""
        self.check_present()
        try:
            with replacing(self.folder / name) as scratch:
                scratch.write_bytes(_encoded(value))
                self.check_present()  # after an overwrite from here on, `scratch` is no longer there
        except OSError as error:
            self.check_present()
            if name == EDITS or error.errno not in _READ_ONLY:
                raise
            self._unsaved[name] = value

    @contextmanager
    def editing(self) -> Iterator[Callable[[Log], None]]:
        """Hold `log` against other writers, and yield the function that saves a new one."""

        def save(log: Log) -> None:
            self.save(EDITS, log)
            self._added[EDITS] = self.stamp(EDITS), log  # so that a long log is not parsed again

        self.check_present()
        try:
            with FileLock(self.folder / ".edits.lock", mode=0o600):
                yield save
        except OSError as error:
            if error.errno not in _READ_ONLY:
                raise
            raise InputError("This study's folder is read-only. Copy it to edit the topics.") from error


@dataclass(frozen=True)
class Contents:
    """A whole study in memory, before any file is written."""

    manifest: Manifest
    corpus: Corpus
    model: "TopicModel"
    topics: TrainedTopics
    results: Results
    encoded: TokenisedTexts | None = None  # as the fit read the texts; never saved

    @cached_property
    def scored(self) -> ScoredPassages:
        return self.results.scored(self.model, self.corpus.text_series)

    def save(self, folder: Path, added: Callable[[], dict[str, Any]], overwrite: bool) -> None:
        """`added` gives the log and any results by file name. It is asked again after any edit meanwhile."""
        folder.parent.mkdir(parents=True, exist_ok=True)
        with scratch_in(folder.parent) as scratch:
            scratch.mkdir(0o700)
            self._write(scratch, _encoder_store(folder))
            while True:
                stamps = _stamps(folder)
                for name, value in added().items():
                    _write_added(scratch / name, value)
                if _swapped(scratch, folder, overwrite, stamps):
                    return

    def _write(self, folder: Path, encoder_store: Path | None) -> None:
        self.corpus.save(folder)
        encoder = self.model.save(folder / MODEL, encoder_store=encoder_store)
        with replacing(folder / ROWS) as path:
            self.results.rows.to_parquet(path, index=False)
        _write_arrays(folder / ARRAYS, self._arrays())
        # Counts and quotes do without the features, which are read only to add or teach a topic.
        if self.results.features is not None:
            _write_arrays(folder / FEATURES, self.results.features.arrays())
        _write_added(folder / MANIFEST, _saved_manifest(self.manifest, folder, encoder))

    def _arrays(self) -> dict[str, np.ndarray]:
        results = self.results
        detectors = self.model.detectors_
        arrays = {
            "beta": self.topics.beta,
            "term_counts": self.topics.term_counts,
            "topic_sizes": self.topics.sizes,
            "shares": results.shares,
        }
        arrays |= {f"counts.{part}": getattr(results.counts, part) for part in _MATRIX_PARTS}
        if results.probabilities is not None:
            arrays["probabilities"] = results.probabilities
        if results.passages is None or detectors is None:
            return arrays
        arrays |= {f"passages.{part}": getattr(results.passages, part) for part in _PASSAGE_PARTS}
        arrays |= {f"strengths.{part}": getattr(results.strengths, part) for part in _MATRIX_PARTS}
        arrays |= {f"detectors.{name}": array for name, array in detectors.arrays().items()}
        arrays["digests"] = results.digests
        arrays["directions"] = detectors.directions
        arrays["tone"] = np.empty(0) if results.tone is None else results.tone
        return arrays


def _write_arrays(path: Path, arrays: dict[str, np.ndarray]) -> None:
    with replacing(path) as scratch:
        save_file({key: np.ascontiguousarray(array) for key, array in arrays.items()}, scratch)


def _write_added(path: Path, value: Any) -> None:
    if value is not None:
        with replacing(path) as scratch:
            scratch.write_bytes(_encoded(value))


# Checksums and damage


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Whatever a parser raises over a damaged file becomes one message."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        raise damaged(path) from error


def damaged(path: Path) -> InputError:
    return InputError(
        f"The study is damaged: {path.name} is missing, cut short, changed or unreadable. "
        "Restore the study from a copy, or train it again."
    )


def _check_format(saved: Any, folder: Path) -> None:
    if not isinstance(saved, dict) or saved.get("kind") != KIND:
        raise InputError(
            f"{folder.name} is not an ntma study. Give a folder that `ntma train` or the app made."
        )
    if saved["format"] > FORMAT:
        raise InputError(
            f"This study was saved by a newer ntma (format {saved['format']}; this one reads up to "
            f"{FORMAT}). Upgrade ntma to open it."
        )


def _checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            checksum = zlib.crc32(block, checksum)
    return checksum


def _sealed(data: bytes) -> bytes:
    """With the eight characters after the last mark set to the checksum of all the others."""
    before, mark, after = data.rpartition(_MARK)
    return before + mark + b"%08x" % zlib.crc32(before + after[8:]) + after[8:] if mark else data


def _verify(data: bytes) -> None:
    if _sealed(data) != data:
        raise ValueError("The checksum does not match.")


def _encoded(value: Any) -> bytes:
    if isinstance(value, pd.DataFrame):
        table = value.copy(deep=False)
        table.attrs = _UNSEALED
        return _sealed(table.to_parquet())
    return _sealed(to_json((value if isinstance(value, dict) else value.to_json()) | _UNSEALED).encode())


def _decoded(data: bytes, name: str) -> Any:
    _verify(data)
    if name.endswith(".json"):
        return {key: value for key, value in json.loads(data).items() if key != "checksum"}
    table = pd.read_parquet(io.BytesIO(data))
    table.attrs = {}
    return table


def _stamp(path: Path) -> tuple[int, int, bytes] | None:
    """The file's end holds its checksum, which tells apart two writes in one tick of a coarse clock."""
    try:
        with patiently(lambda: path.open("rb"), 1) as file:
            status = os.fstat(file.fileno())
            file.seek(max(0, status.st_size - 16))
            return status.st_mtime_ns, status.st_size, file.read()
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return None


def _encoder_store(folder: Path) -> Path | None:
    return shared if (shared := folder.parent / ENCODERS).is_dir() else None


def linked_folders(folder: Path, link: str) -> Iterator[tuple[Path, Manifest]]:
    """The studies beside `folder`, itself included, that share this link."""
    for path in sorted(folder.parent.glob(f"[!.]*/{MANIFEST}")):
        with suppress(InputError, OSError):
            if (
                to_json(link).encode() in path.read_bytes()
                and (manifest := Store(path.parent).manifest).link == link
            ):
                yield path.parent, manifest


# A folder that is whole or absent


def check_destination(folder: Path, overwrite: bool) -> None:
    _finish_interrupted_swap(folder)
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return
    if not (folder / MANIFEST).is_file() or not any((folder / name).is_file() for name in FIXED):
        raise InputError(f"{folder} exists and is not a study, so it is left alone. Choose another folder.")
    if not overwrite:
        raise InputError(
            f"{folder} already holds a study. Choose another folder, or replace it with --overwrite."
        )


def _stamps(folder: Path) -> list[object]:
    return [_stamp(folder / name) for name in ADDED_LATER]


def _swapped(scratch: Path, folder: Path, overwrite: bool, stamps: list[object]) -> bool:
    """Put the new study in its place, unless the old one has been edited since `stamps`.

    Once the old folder is set aside, nobody can write to it, so no edit can slip between.
    """
    try:
        check_destination(folder, overwrite)
        _clear_previous(folder)  # left by an overwrite that was killed
        if folder.exists():
            patiently(lambda: folder.rename(_set_aside(folder)))
    except (InputError, PermissionError) as error:
        spare = folder.with_name(f"{folder.name}-{scratch.stem[-8:]}")
        move_folder(scratch, spare)
        raise InputError(f"{folder} is taken or in use, so the new study is in {spare}.") from error
    if _stamps(_set_aside(folder)) != stamps:
        _finish_interrupted_swap(folder)
        return False
    move_folder(scratch, folder)
    _clear_previous(folder)
    return True


def _clear_previous(folder: Path) -> None:
    """Overwriting replaces the study, not a report or data file that someone keeps in its folder."""
    for path in _set_aside(folder).glob("*"):
        is_own = path.name in (MANIFEST, *FIXED, *ADDED_LATER) or path.match(SCRATCH) or path.match(".*.lock")
        if not is_own and not (folder / path.name).exists():
            patiently(partial(path.rename, folder / path.name))
    shutil.rmtree(_set_aside(folder), ignore_errors=True)


def _set_aside(folder: Path) -> Path:
    return folder.parent / f".{folder.name}.replaced"


def _finish_interrupted_swap(folder: Path) -> None:
    if not folder.exists() and _set_aside(folder).exists():
        _set_aside(folder).rename(folder)
