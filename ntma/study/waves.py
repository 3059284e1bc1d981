"""The next wave: a new file's rows, scored by the study's model and added after its own."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ntma.corpus import Corpus
from ntma.errors import InputError, TrainingError
from ntma.mentions.features import PassageFeatures
from ntma.mentions.frame import ScoredPassages
from ntma.model.progress import Reporter
from ntma.study import mapping, store, training
from ntma.study.columns import describe_columns
from ntma.study.edits import tidy_name
from ntma.study.naming import first_frame
from ntma.study.predictions import count_statuses
from ntma.study.snapshot import Snapshot
from ntma.study.splitting import unit_codes
from ntma.study.store import Contents, PassageResults, Store, Waves
from ntma.text.passages import Passages

FEWEST_MENTIONS, LEAST_RATE, MOST_PROPOSALS = 5, 0.01, 8
MOST_PASSAGES, FEWEST_KNOWN = 10_000, 300
MOSTLY_LEFT = 0.5  # of a proposal's passages; known topics always catch some of a new subject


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
    )
    return Contents(
        manifest,
        corpus,
        old.model,
        rows.assign(unit=unit_codes(corpus)),
        old.topics,
        np.vstack([old.shares, new.shares]),
        None
        if old.probabilities is None or new.probabilities is None
        else np.vstack([old.probabilities, new.probabilities]),
        sparse.vstack([old.counts, new.counts], format="csr"),
        new.passages and _joined(old, new.passages),
    )


def kept_files(old: Store, latest: Callable[[], Snapshot], contents: Contents) -> dict[str, Any]:
    """The edits and results that outlast a new wave, whose texts go on the map beside their neighbours."""
    points = None if old.points is None else mapping.extended(old.points, contents.shares, len(old.rows))
    snapshot = latest()  # only now, or an edit made while the map grew would be lost
    return {
        store.EDITS: snapshot.log,
        store.TAUGHT: snapshot.taught_json(),
        store.DRAWN: {"rows": old.drawn},
        store.REPORT_CHOICES: old.report_choices,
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


def _joined(old: Store, new: PassageResults) -> PassageResults:
    scored = old.scored
    return PassageResults(
        Passages.joined([old.passages, new.passages]),
        None
        if old.features is None or new.features is None
        else PassageFeatures.joined([old.features, new.features]),
        sparse.vstack([scored.strengths, new.strengths], format="csr"),
        np.concatenate([scored.digests, new.digests]),
        None if old.tone is None or new.tone is None else np.concatenate([old.tone, new.tone]),
        new.directions,
    )


def uncovered(snapshot: Snapshot, wave: str | None) -> pd.DataFrame:
    """Topics of the passages that count for none, not even a hidden one.

    They get a small model of their own, as the study's may know none of their words. It also reads as many
    counted passages, so that near misses of a known topic join those and are not proposed.
    """
    old, scored = snapshot.store, snapshot.store.scored
    scored.check_teachable()
    rows = (
        scored.answered
        if wave is None
        else scored.answered & (wave_of_rows(old.manifest.waves, wave) == wave).to_numpy()
    )
    left = rows[scored.rows]
    for topic in snapshot.topics.listed:
        left[snapshot.coding.counted(topic).passages] = False
    rng = np.random.default_rng(0)
    sample = rng.permutation(np.flatnonzero(left))[:MOST_PASSAGES]
    known = rng.permutation(np.flatnonzero(~left & scored.answered[scored.rows]))[
        : max(len(sample), FEWEST_KNOWN)
    ]
    at = np.sort(np.concatenate([sample, known]))
    fewest = max(FEWEST_MENTIONS, LEAST_RATE * rows.sum() * len(sample) / max(left.sum(), 1))
    whole, cut = old.texts.iloc[scored.rows[at]], old.passages
    texts = pd.Series(
        [text[cut.starts[i] : cut.ends[i]] for i, text in zip(at, whole, strict=True)], dtype="str"
    )

    proposals = []
    options = {
        name: old.manifest.options[name]
        for name in ("ignore_words", "keep_words")
        if name in old.manifest.options
    }
    model = type(old.model)(
        preset="default" if old.model.encoder_ else "offline",
        language=old.model.languages_,
        device=old.device,
        **options,
    )
    with suppress(InputError, TrainingError):  # too little is left to find anything in
        inference = model.fit_and_infer(texts, np.arange(len(texts)))
        found = ScoredPassages.of(inference, np.arange(len(texts), dtype=np.uint64))
        frame = first_frame(model, texts, found)
        for topic in set(frame.visible) - frame.filler:
            passages, strengths = found.counted(frame.sources[topic])
            ranked = at[found.rows[passages[np.argsort(-strengths, kind="stable")]]]
            raising = pd.unique(scored.rows[ranked[left[ranked]]])
            if len(raising) >= fewest and left[ranked].mean() >= MOSTLY_LEFT:
                proposals.append((frame.default_names[topic], len(raising), raising.tolist()))
    table = pd.DataFrame(proposals, columns=["name", "mentions", "rows"]).astype({"mentions": int})
    return table.nlargest(MOST_PROPOSALS, "mentions").reset_index(drop=True)


def wave_of_rows(waves: Waves | None, wanted: str | None = None) -> pd.Series:
    if waves is None or wanted not in (None, *waves.sizes):
        raise InputError(f"This study has no wave called “{wanted}”.")
    codes = np.repeat(np.arange(len(waves.sizes)), list(waves.sizes.values()))
    return pd.Series(pd.Categorical.from_codes(codes, list(waves.sizes), ordered=True), name=waves.column)
