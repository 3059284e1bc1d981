"""The next wave: a new file's rows, scored by the study's model and added after its own."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.linalg import norm

from ntma.analysis.novelty import Theme, Vectors, mean_direction, new_themes
from ntma.corpus import Corpus
from ntma.errors import InputError, TrainingError
from ntma.model.progress import Reporter
from ntma.study import mapping, store, training
from ntma.study.columns import describe_columns
from ntma.study.edits import tidy_name
from ntma.study.naming import name_passage_sets
from ntma.study.predictions import count_statuses
from ntma.study.results import Results
from ntma.study.snapshot import Snapshot
from ntma.study.splitting import unit_codes
from ntma.study.store import Contents, Store, Waves
from ntma.text.language import stop_words, word_class
from ntma.text.tokens import word_lists
from ntma.topics.clusters import TWINS
from ntma.topics.features import summing
from ntma.topics.sources import ScoredPassages

if TYPE_CHECKING:
    from ntma.model import TopicModel

FEWEST_MENTIONS, LEAST_RATE, MOST_PROPOSALS = 5, 0.01, 8
MOST_PASSAGES, NAMING_PASSAGES, BLOCK = 5_000, 300, 50_000


def with_wave(old: Store, wave: Corpus, name: str | None, report: Reporter) -> Contents:
    waves = old.manifest.waves or Waves(_free_column(old.corpus), {"Wave 1": len(old.rows)})
    name = tidy_name(name or f"Wave {len(waves.sizes) + 1}")
    if name.casefold() in map(str.casefold, waves.sizes):
        raise InputError(f"This study already has a wave called “{name}”. Give another name.")
    corpus = old.corpus.extended(wave, waves.column, (next(iter(waves.sizes)), name))
    new = training.read_wave(old.model, corpus, len(old.rows), report)

    weights = old.rows[
        "finding_weight"
    ]  # held-out rows now stand for their whole wave, beside all of this one
    if weights.any():
        weights = weights * (old.rows["split"] != "unused").sum() / weights.sum()
    rows = pd.concat([old.rows.assign(finding_weight=weights), new.rows], ignore_index=True)
    basis = f"All {(rows['split'] != 'unused').sum():,} answers of all waves."
    if old.manifest.provenance["labels_shaped_topics"]:
        basis = "The later waves, and the rows of the first whose labels did not shape the topics."
    manifest = replace(
        old.manifest,
        waves=Waves(waves.column, waves.sizes | {name: len(wave)}),
        row_counts=count_statuses(rows),
        columns=describe_columns(corpus),
        findings_basis=basis,
        provenance={"first_file": old.corpus.file_name} | old.manifest.provenance,
    )
    results = replace(Results.joined([old.results, new]), rows=rows.assign(unit=unit_codes(corpus)))
    return Contents(manifest, corpus, old.model, old.topics, results)


def kept_files(old: Store, contents: Contents) -> dict[str, Any]:
    """The edits and results that outlast a new wave, whose texts go on the map beside their neighbours."""
    points = old.points
    if points is not None:
        points = mapping.extended(points, contents.results.shares, len(old.rows))
    return {
        store.EDITS: old.log,
        store.TAUGHT: Snapshot(old, old.log).taught_in_format_2(),
        store.DRAWN: {"rows": old.drawn},
        store.REPORT_CHOICES: old.report_choices,
        store.SUMMARIES: old.read(store.SUMMARIES) or None,
        store.TRIALS: old.read(store.TRIALS) or None,
        store.MAP: points,
        store.STABILITY: old.stability,
        store.SWEEP: old.sweep,
        store.CROSS_VALIDATION: old.cross_validated_scores,
        store.OUT_OF_FOLD: old.out_of_fold,
    }


def _free_column(corpus: Corpus) -> str:
    name, taken = "Wave", {str(name).casefold() for name in corpus.table.columns}
    while name.casefold() in taken:
        name = f"Study {name.lower()}"
    return name


def uncovered(snapshot: Snapshot, wave: str | None) -> pd.DataFrame:
    """The subjects of a later wave that the first hardly raised, unless a topic has them, even a hidden one.

    With no earlier wave to go by, the passages that count for no topic are set against those that do.
    """
    old, scored = snapshot.store, snapshot.store.scored
    scored.check_teachable()
    counted = [snapshot.coding.counted(topic).passages for topic in snapshot.topics.listed]
    numbers, number = _wave_numbers(old, wave)
    is_new = (scored.answered & (numbers == number))[scored.rows]
    if is_later := number > 0:
        is_known = (scored.answered & (numbers == 0))[scored.rows]
    else:
        is_known = is_new & np.isin(np.arange(scored.n_passages), np.concatenate(counted))
        is_new &= ~is_known
    rows = np.union1d(_sampled_rows(scored, is_new), _sampled_rows(scored, is_known))
    at = np.flatnonzero(np.isin(scored.rows, rows) & (is_new | is_known))
    found, names = [], []
    with suppress(InputError, TrainingError):  # there is too little text to find anything in
        if is_new.any() and is_known.any():
            model = old.model if _reads_any_word(old.model) else _fitted_to(old, at)
            vectors, in_topics = _vectors(old, model, at), [np.isin(at, own) for own in counted]
            themes = (
                theme
                for theme in new_themes(vectors, scored.rows[at], is_new[at], widen=is_later)
                if not _is_a_topic(vectors, is_new[at] & (theme.nearness(vectors) > 0), in_topics)
            )
            found = _members(old, model, list(islice(themes, MOST_PROPOSALS)), np.flatnonzero(is_new))
            names = _names(old, model, found, at, snapshot.topics.names.values())
    filler = word_class("empty", old.model.languages_) | stop_words(old.model.languages_)
    proposals = [
        (name, len(raising := pd.unique(scored.rows[passages])), raising.tolist())
        for name, words, passages in zip(names, word_lists(names), found, strict=False)
        if not filler.issuperset(words)
    ]
    table = pd.DataFrame(proposals, columns=["name", "mentions", "rows"])
    return table.astype({"mentions": int}).sort_values("mentions", ascending=False, ignore_index=True)


def _wave_numbers(old: Store, wave: str | None) -> tuple[np.ndarray, int]:
    """Of each row and of `wave`, from 0. Without one, all rows are one wave."""
    if wave is None:
        return np.zeros(len(old.rows), int), 0
    waves = wave_of_rows(old.manifest.waves, wave).cat
    return waves.codes.to_numpy(), list(waves.categories).index(wave)


def _sampled_rows(scored: ScoredPassages, passages: np.ndarray) -> np.ndarray:
    """Rows that hold about `MOST_PASSAGES` in all, however long they are."""
    rows = np.random.default_rng(0).permutation(np.unique(scored.rows[passages]))
    return rows[: np.searchsorted(np.diff(scored.offsets)[rows].cumsum(), MOST_PASSAGES) + 1]


def _reads_any_word(model: "TopicModel") -> bool:
    mentions = model.fitted_.mentions
    return mentions is not None and mentions.space.reads_states


def _fitted_to(old: Store, at: np.ndarray) -> "TopicModel":
    """A model that knows these passages' words. Only its way of reading is used, so it is barely trained."""
    given = old.manifest.options
    options = {name: given[name] for name in ("ignore_words", "keep_words") if name in given}
    model = type(old.model)(
        preset="offline", language=old.model.languages_, device="cpu", settings={"max_steps": 1}, **options
    )
    return model.fit(_texts(old, at))


def _texts(old: Store, at: np.ndarray) -> pd.Series:
    whole, cut = old.texts.iloc[old.scored.rows[at]], old.passages
    return pd.Series(
        [text[cut.starts[i] : cut.ends[i]] for i, text in zip(at, whole, strict=True)], dtype="str"
    )


def _vectors(old: Store, model: "TopicModel", at: np.ndarray) -> Vectors:
    if model is old.model:
        rows = np.unique(old.scored.rows[at])
        own = np.flatnonzero(np.isin(old.scored.rows, rows))
        return old.scored.features_of(rows).exact_vectors[np.searchsorted(own, at)]
    # Vectors from n-grams are too rough to go by alone.
    features = model.read_passages(_texts(old, at))
    terms = summing(features.passages.offsets) @ features.terms
    both = sparse.hstack([sparse.csr_matrix(features.document_vectors()), terms], "csr", np.float32)
    return sparse.diags(1 / norm(both, axis=1).clip(1e-12), dtype=np.float32) @ both


def _is_a_topic(vectors: Vectors, members: np.ndarray, in_topics: list[np.ndarray]) -> bool:
    """Topics catch much of a new subject by the way, so one must also mean the same, or hold little else."""
    centre = mean_direction(vectors, members)
    return any(
        2 * own[members].sum() > own.sum() or mean_direction(vectors, own & ~members) @ centre > TWINS
        for own in in_topics
        if 2 * own[members].sum() > members.sum()
    )


def _members(old: Store, model: "TopicModel", themes: list[Theme], at: np.ndarray) -> list[np.ndarray]:
    """The passages of each theme that enough texts raise, the clearest first. `at` is no sample."""
    if not themes:
        return []
    blocks = (_vectors(old, model, at[first : first + BLOCK]) for first in range(0, len(at), BLOCK))
    nearness = np.hstack([[theme.nearness(vectors) for theme in themes] for vectors in blocks])
    found = [at[np.argsort(-own, kind="stable")[: np.count_nonzero(own)]] for own in nearness]
    fewest = max(FEWEST_MENTIONS, LEAST_RATE * len(np.unique(old.scored.rows[at])))
    return [passages for passages in found if len(np.unique(old.scored.rows[passages])) >= fewest]


def _names(
    old: Store, model: "TopicModel", found: list[np.ndarray], others: np.ndarray, taken: Collection[str]
) -> list[str]:
    if not found:
        return []
    at = np.unique(np.concatenate([own[:: len(own) // NAMING_PASSAGES + 1] for own in (*found, others)]))
    texts = _texts(old, at)
    features = model.read_passages(texts)
    members = np.column_stack([np.isin(at, own) for own in found])[features.passages.rows]
    return name_passage_sets(model, texts, features, members.astype(np.float32), taken)


def wave_of_rows(waves: Waves | None, wanted: str | None = None) -> pd.Series:
    if waves is None or wanted not in (None, *waves.sizes):
        raise InputError(f"This study has no wave called “{wanted}”.")
    codes = np.repeat(np.arange(len(waves.sizes)), list(waves.sizes.values()))
    return pd.Series(pd.Categorical.from_codes(codes, list(waves.sizes), ordered=True), name=waves.column)
