"""How far to trust the topics: coherence, flags, matching, stability and the choice of their number."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from scipy import sparse

from ntma.analysis import flags, matching, stability, sweep
from ntma.analysis.quality import coherence, completion_perplexity, diversity, top_terms
from ntma.errors import InputError
from ntma.model.progress import Reporter
from ntma.model.settings import PASSAGE_STARTS
from ntma.study.naming import wording_of
from ntma.study.predictions import labels_at
from ntma.study.snapshot import Snapshot
from ntma.study.store import Store
from ntma.text import tokenize
from ntma.topics import detectors
from ntma.topics.features import PassageFeatures, unit
from ntma.topics.naming import Wording
from ntma.topics.shares import topic_words

MOST_ROWS = 20_000
ROWS_FOR_COHERENCE = 1000  # in fewer, most pairs of words never meet
FEWEST_TO_REFIT = 20
SUGGESTED_FROM = 0.4
_MEASURED: WeakKeyDictionary[Snapshot, pd.DataFrame] = WeakKeyDictionary()


@dataclass(frozen=True)
class Quality:
    coherence: float
    diversity: float
    perplexity: float | None
    stability: float | None
    stability_runs: int
    basis: str


def topic_stability(snapshot: Snapshot) -> np.ndarray:
    """Of the visible topics: a merged one's is its parts' mean. NaN if not measured, or not trained."""
    topics = snapshot.topics
    measured = snapshot.store.stability
    if measured is None:
        return np.full(len(topics.ids), np.nan)
    sizes = topics.trained.sizes + 1e-12
    with np.errstate(invalid="ignore"):
        return (
            topics.fold(topics.padded(sizes * measured.came_back)) / topics.fold(topics.padded(sizes))
        ).round(9)


def never_lead(snapshot: Snapshot) -> frozenset[int]:
    topics = snapshot.visible_topics
    return frozenset(topics.index[(topic_stability(snapshot) < flags.STABLE_FROM) | ~topics["is_subject"]])


def similarities(snapshot: Snapshot) -> np.ndarray:
    """Between the visible topics, from 0 to 1: high if they mean the same or count the same documents."""
    store = snapshot.store
    topics = snapshot.topics
    coding = snapshot.coding
    if not store.manifest.by_passage:
        beta = topics.beta.to_numpy()
        return matching.similarity(beta, beta, topics.trained.overall).clip(max=1)

    def direction(topic: int) -> np.ndarray:
        if max(members := topics.members[topic]) >= store.manifest.n_topics:
            return store.scored.direction(coding.counted(topic).passages)
        return unit(topics.trained.sizes[members] @ store.directions[members])

    directions = np.array([direction(topic) for topic in topics.ids])
    raised = coding.mentioned.to_numpy()[store.scored.answered]
    return np.maximum(directions @ directions.T, matching.agreement(raised, raised)).clip(0, 1)


def merge_suggestions(snapshot: Snapshot, n: int) -> pd.DataFrame:
    table = snapshot.visible_topics
    alike = similarities(snapshot)
    raised = snapshot.coding.mentioned
    first, second = np.nonzero(np.triu(alike, 1) >= SUGGESTED_FROM)
    rows: list[tuple[object, ...]] = []
    parents = snapshot.curation.frame.parents
    for pair in np.argsort(-alike[first, second]):
        a = table.iloc[first[pair]]
        b = table.iloc[second[pair]]
        if len(rows) < n and not (
            a.name in parents and parents[a.name] == parents.get(b.name)
        ):  # parted on purpose
            words = [word for word in a["words"] if word in b["words"]]
            documents = (raised[a.name] & raised[b.name]).sum()
            rows.append(
                (
                    a.name,
                    b.name,
                    a["name"],
                    b["name"],
                    float(alike[first[pair], second[pair]]),
                    words,
                    documents,
                )
            )
    columns = [
        "first",
        "second",
        "first_name",
        "second_name",
        "similarity",
        "shared_words",
        "shared_documents",
    ]
    return pd.DataFrame(rows, columns=columns)


def _measure(snapshot: Snapshot) -> pd.DataFrame:
    store = snapshot.store
    topics = snapshot.topics
    rows = _reference_rows(store)[0]
    top = top_terms(topics.beta.to_numpy())
    counts = store.counts[rows]
    shares = snapshot.coding.shares.to_numpy()[rows]
    measures = {
        "coherence": coherence(top, counts),
        "exclusivity": [
            topics.exclusivity(topic)[terms].mean() for topic, terms in zip(topics.ids, top, strict=True)
        ],
        "repeated": flags.duplicate_of(similarities(snapshot), snapshot.visible_topics["share"].to_numpy()),
        "boilerplate": flags.is_formula(top, counts, shares) | flags.is_filler(shares),
    }
    return pd.DataFrame(measures, topics.index)


def topic_quality(snapshot: Snapshot) -> pd.DataFrame:
    if snapshot not in _MEASURED:  # only the stability can change without an edit
        _MEASURED[snapshot] = _measure(snapshot)
    measured = _MEASURED[snapshot]
    table = snapshot.visible_topics
    steadiness = topic_stability(snapshot)
    repeated = measured["repeated"].to_numpy()
    raised = {
        "duplicate": repeated >= 0,
        "tiny": table["share"].to_numpy() < flags.TINY_SHARE / snapshot.store.manifest.n_topics,
        "boilerplate": measured["boilerplate"].to_numpy(),
        "no subject": ~table["is_subject"].to_numpy(),
        "unstable": steadiness < flags.STABLE_FROM,
    }
    return table[["name", "share"]].assign(
        coherence=measured["coherence"],
        exclusivity=measured["exclusivity"],
        stability=steadiness,
        flags=[[name for name, where in raised.items() if where[position]] for position in range(len(table))],
        duplicate_of=pd.array(snapshot.topics.ids, dtype="Int64").take(repeated, allow_fill=True),
    )


def overall_quality(snapshot: Snapshot) -> Quality:
    table = topic_quality(snapshot)
    measured = snapshot.store.stability
    return Quality(
        coherence=float(table["coherence"].mean()),
        diversity=diversity(top_terms(snapshot.topics.beta.to_numpy())),
        perplexity=snapshot.store.manifest.perplexity,
        stability=float(table["stability"].mean()) if measured else None,
        stability_runs=measured.runs if measured else 0,
        basis=_reference_rows(snapshot.store)[1],
    )


def measure_stability(store: Store, runs: int, report: Reporter) -> stability.Stability:
    from ntma.network.hardware import side_by_side

    if runs < 1:
        raise InputError("Stability needs at least one refit.")
    report("Refitting", 0)
    found = []
    with side_by_side() as pool:
        for came_back in _Refits(store).came_back(range(1, runs + 1), pool):
            found.append(came_back)
            report("Refitting", len(found) / runs)
    rates = np.mean(found, axis=0)
    rates[: len(store.manifest.options.get("code_frame") or ())] = np.nan  # given, so not found by chance
    return stability.Stability(runs, rates)


def run_sweep(store: Store, values: Sequence[int] | None, report: Reporter) -> sweep.Sweep:
    from ntma.model.splits import hold_out, linked_rows
    from ntma.network.hardware import side_by_side
    from ntma.topics.documents import infer_shares

    refits = _Refits(store)
    units = store.corpus.units
    manifest = store.manifest
    rows = refits.rows
    counts = refits.counts
    digests = tokenize(store.texts.iloc[rows]).digests
    validation = hold_out(linked_rows(digests, None if units is None else units[rows]), None)
    if not validation.any():
        raise InputError("These rows are all of one unit or one text, so none can be set aside to judge by.")
    values = sorted(set(values or sweep.default_values(len(rows), len(manifest.terms), manifest.n_topics)))
    outcome = manifest.outcome if manifest.label_column else None
    labels = labels_at(store.corpus, rows)

    def measure(n_topics: int) -> dict[str, float]:
        beta = refits.beta(~validation, n_topics)
        score = (
            sweep.label_score(outcome, infer_shares(counts, beta), labels, validation) if outcome else np.nan
        )
        return {
            "n_topics": n_topics,
            "coherence": float(coherence(top_terms(beta), counts[validation]).mean()),
            "diversity": diversity(top_terms(beta)),
            "perplexity": completion_perplexity(counts[validation], beta),
            "label_score": score,
        }

    measured: list[dict[str, float]] = []
    with side_by_side() as pool:
        results = pool.map(measure, values)
        for n_topics in values:
            report(f"Trying {n_topics} topics", sum(values[: len(measured)]) / sum(values))
            measured.append(next(results))
    return sweep.Sweep.recommend(pd.DataFrame(measured), outcome.metric_name if outcome else None)


class _Refits:
    """Topics alone, fitted again by the study's own method on some of its `rows`."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.rows = _fitted_rows(store)
        self.counts = store.counts[self.rows]
        self.labels = _shaping(store, self.rows)
        self.units = store.rows["unit"].to_numpy()[self.rows]
        start = store.manifest.provenance["method"]["start"]
        self.features = store.scored.features_of(self.rows) if start in PASSAGE_STARTS else None

    def beta(self, kept: np.ndarray, n_topics: int) -> np.ndarray:
        if self.features is None:
            return self._from_words(n_topics, self.counts, kept, 0)
        from ntma.topics.finding import refit_topics

        features = self.features.take(kept)
        found = refit_topics(features, None, n_topics, self._labels_of(kept), 0)
        return topic_words(features, found.scores(features))

    def came_back(self, seeds: Sequence[int], pool: Executor) -> Iterator[np.ndarray]:
        """For each seed, how far a refit on half of the documents finds each trained topic again."""
        if self.features is not None:
            raised = self.store.scored.raised_as_trained()[self.rows]
            wording = self._wording(self.features)
            return pool.map(partial(self._counts_alike, self.features, wording, raised), seeds)
        beta = self.store.topics.beta
        fit = partial(self._from_words, len(beta))
        chance = pool.submit(stability.likeness_by_chance, self.counts, self.units, fit)
        likeness = partial(stability.likeness_by_words, self.counts, beta, self.units, fit)
        return (found > chance.result() for found in pool.map(likeness, seeds))

    def _wording(self, features: PassageFeatures) -> Wording | None:
        """None where the trained topics are plain clusters: with no encoder, and before format 3."""
        if self.store.manifest.provenance["method"]["start"] != "meaning":
            return None
        if self.store.model.method_["attention"] == "learned":  # as it was for passages in format 2
            return None
        return wording_of(self.store.model, self.store.texts.iloc[self.rows], features)

    def _counts_alike(
        self, features: PassageFeatures, wording: Wording | None, raised: np.ndarray, seed: int
    ) -> np.ndarray:
        from ntma.topics.finding import refit_topics

        half = stability.half_of(self.units, seed)
        if wording:
            wording = replace(wording, texts=self.store.texts.iloc[self.rows[half]])
        found = refit_topics(features.take(half), wording, raised.shape[1], self._labels_of(half), seed)
        rest = features.take(~half)
        refitted = detectors.raised(rest.passages, found.strengths(rest)).toarray()
        return stability.agreement_with_refit(raised[~half], refitted)

    def _labels_of(self, kept: np.ndarray) -> np.ndarray | None:
        return None if self.labels is None else self.labels[kept]

    def _from_words(
        self, n_topics: int, counts: sparse.csr_matrix, kept: np.ndarray, seed: int
    ) -> np.ndarray:
        from ntma.topics.documents import fit_topics

        return fit_topics(counts[kept], n_topics, targets=self._labels_of(kept), seed=seed)


def _reference_rows(store: Store) -> tuple[np.ndarray, str]:
    held_out = store.has_topics & (store.rows["split"] == "test").to_numpy()
    kind, rows = (
        ("held-out documents", held_out)
        if held_out.sum() >= ROWS_FOR_COHERENCE
        else ("documents", store.has_topics)
    )
    rows = _at_most(np.flatnonzero(rows))
    return rows, f"Coherence counts words seen together in {len(rows):,} {kind}."


def _fitted_rows(store: Store) -> np.ndarray:
    """Test rows take no part in choosing settings. An applied model has only its new rows to go by."""
    fitted = store.rows["split"].isin(["train", "unlabelled"]).to_numpy()
    rows = np.flatnonzero(store.has_topics & fitted if fitted.any() else store.has_topics)
    if len(rows) < FEWEST_TO_REFIT:
        raise InputError(
            f"Refitting needs at least {FEWEST_TO_REFIT} documents with topics; there are {len(rows)}."
        )
    return _at_most(rows)


def _shaping(store: Store, rows: np.ndarray) -> np.ndarray | None:
    """The label columns that join the words in a refit, if labels shaped the study's own topics."""
    if not (store.manifest.provenance["labels_shaped_topics"] and store.manifest.label_column):
        return None
    outcome = store.model.outcome_
    assert outcome is not None
    targets, labelled = outcome.encode(labels_at(store.corpus, rows))
    return outcome.as_words(outcome.standardise(targets)) * labelled[:, None]


def _at_most(rows: np.ndarray) -> np.ndarray:
    return np.random.default_rng(0).choice(rows, MOST_ROWS, replace=False) if len(rows) > MOST_ROWS else rows
