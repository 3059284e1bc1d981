"""Taking an outside coder's word into a study as one edit, and saying whose word has been taken."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from ntma.coders.quotes import locate
from ntma.study.edits import Edit
from ntma.study.outside import Codes, together
from ntma.study.reviewing import corrections
from ntma.study.snapshot import Snapshot
from ntma.topics.learning import learn
from ntma.topics.sources import Answers, Coded, Detected, Ruled, ScoredPassages, Source, without
from ntma.topics.teaching import Detector

LANGUAGE_MODEL = "language model"
IMPORTED = "imported"


@dataclass(frozen=True)
class Said:
    """What a coder said of one topic."""

    raises: pd.Series  # True or False, by row
    quotes: Mapping[int, str] = field(default_factory=dict)  # by row
    tones: Mapping[int, str] = field(default_factory=dict)


def codable(scored: ScoredPassages) -> np.ndarray:
    """A mask of the answers that have words."""
    return scored.answered & (np.diff(scored.offsets) > 0)


def as_codes(snapshot: Snapshot, coder: str, kind: str, said: Mapping[int, Said]) -> Codes:
    """Good for counting by row: each mention lies in its row's first passage, and nothing is learned."""
    scored = snapshot.store.scored
    answers = {}
    feelings: dict[tuple[int, int], str] = {}
    for topic, own in said.items():
        raises = own.raises.sort_index()
        rows = raises.index.to_numpy(int)
        answers[topic] = Answers(rows, scored.offsets[rows[raises.to_numpy(bool)]])
        feelings |= {(int(scored.digests[row]), topic): tone for row, tone in own.tones.items()}
    return Codes(coder, kind, answers, {topic: snapshot.topics.members[topic] for topic in said}, feelings)


def coding_edit(
    snapshot: Snapshot,
    coder: str,
    kind: str,
    said: Mapping[int, Said],
    summary: str = "",
    *,
    about: dict[str, Any] | None = None,
    outcome_seen: bool = False,
    are_corrections: bool = False,
) -> Edit:
    """Corrections are all disagreements, so they move only their neighbours, as a person's rulings do."""
    scored = snapshot.store.scored
    codes = as_codes(snapshot, coder, kind, said)
    learned = {} if are_corrections else learned_from(snapshot, [*snapshot.curation.outside, codes], said)
    answers = {}
    for topic, own in said.items():
        source = snapshot.coding.sources[topic]
        if topic in learned:
            source = Detected(learned[topic], untaught(snapshot, topic))
        answers[topic] = Answers(codes.answers[topic].rows, _lit(snapshot, own, source))
    about = (about or {}) | {"corrections": are_corrections}
    details = {
        "codes": replace(codes, answers=answers, learned=learned, about=about).to_json(),
        "saw_outcome": np.unique(scored.digests[codes.rows]).tolist() if outcome_seen else [],
        "pulls": _pulls(snapshot, said) if are_corrections else [],
    }
    return Edit("code", (), summary, None, details)


def untaught(snapshot: Snapshot, topic: int) -> Source:
    """The detector that the topic began with."""
    return without(snapshot.curation.frame.sources[topic], Coded, Ruled)


def learned_from(snapshot: Snapshot, runs: list[Codes], topics: Iterable[int]) -> dict[int, Detector]:
    """Rows that were drawn at random teach nothing, and a text teaches once however often it was written."""
    from ntma.network.hardware import side_by_side

    scored = snapshot.store.scored
    drawn = snapshot.drawn
    learning = {}
    with side_by_side() as pool:
        for topic in set(topics) - snapshot.curation.locked:
            answers = together(runs, snapshot.topics.members[topic], scored.rows)
            if answers is None:
                continue
            rows = answers.rows[~drawn[answers.rows]]
            rows = rows[~pd.Index(scored.digests[rows]).duplicated()]
            raises = np.isin(rows, scored.rows[answers.passages])
            base = scored.dense(untaught(snapshot, topic))
            learning[topic] = pool.submit(learn, scored.features, base, rows, raises)
        return {topic: detector for topic, job in learning.items() if (detector := job.result())}


def _lit(snapshot: Snapshot, said: Said, source: Source) -> np.ndarray:
    """The passages that each quote touches. Without a quote, those that the detector counts or likes best."""
    store = snapshot.store
    scored = store.scored
    unquoted = np.zeros(scored.n_rows, bool)
    unquoted[said.raises.index[said.raises.to_numpy(bool)]] = True
    quoted = []
    for (row, quote), text in zip(said.quotes.items(), store.texts.iloc[list(said.quotes)], strict=True):
        if span := locate(quote, text):
            own = np.arange(*scored.offsets[row : row + 2])
            touched = own[(store.passages.starts[own] < span[1]) & (store.passages.ends[own] > span[0])]
            quoted += touched.tolist()
            unquoted[row] = not len(touched)
    candidates = np.flatnonzero(unquoted[scored.rows])
    scores = pd.Series(scored.scores(source)[candidates], candidates)
    best = scores.groupby(scored.rows[candidates]).idxmax()
    return np.unique(np.concatenate([quoted, best, candidates[scores >= 1]]).astype(int))


def _pulls(snapshot: Snapshot, said: Mapping[int, Said]) -> list[list[Any]]:
    is_silent = snapshot.drawn | snapshot.reviewed.to_numpy()
    return [
        pull
        for topic, own in said.items()
        for row, raises in own.raises.items()
        if not is_silent[row]
        for pull in corrections(snapshot, row, {topic: raises})
    ]


def coders(snapshot: Snapshot) -> list[dict[str, Any]]:
    """Each outside coder's name and kind, the rows that it coded, and those that its last run failed on."""
    runs: dict[tuple[str, str], list[Codes]] = {}
    for run in snapshot.curation.outside:
        runs.setdefault((run.coder, run.kind), []).append(run)
    return [
        {
            "name": name,
            "kind": kind,
            "rows": len(np.unique(np.concatenate([run.rows for run in own]))),
            "failed": own[-1].about.get("failed", 0),
        }
        for (name, kind), own in runs.items()
    ]
