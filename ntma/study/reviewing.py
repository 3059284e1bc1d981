"""Ruling on a document, and choosing the documents to rule on."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ntma.errors import InputError
from ntma.study.checks import lottery
from ntma.study.edits import Edit, single_edits
from ntma.study.feelings import checked_feeling
from ntma.study.search import passage_table
from ntma.study.snapshot import Snapshot
from ntma.study.store import DRAWN
from ntma.topics.teaching import most_teaching

RANDOM_EVERY = 5  # of the rows offered for review


def ruling(
    snapshot: Snapshot, row: int, topics: Sequence[int], tones: Mapping[int, str], outcome_seen: bool
) -> Edit:
    scored = snapshot.store.scored
    frame = snapshot.curation.frame
    row = snapshot.checked_row(row)
    ids = snapshot.topics.current(topics)
    scored.check_teachable()
    if not scored.answered[row] or scored.offsets[row] == scored.offsets[row + 1]:
        raise InputError(f"Row {row} is blank, a non-answer or without words, so it can raise no topic.")
    digest = int(scored.digests[row])
    at_random = is_random(snapshot, row)
    offered = set(frame.visible)
    verdicts = {topic: topic in ids for topic in frame.visible}
    details = {
        "row": row,
        "digest": digest,
        "withheld": [topic for topic, kept in enumerate(frame.kept_as) if kept not in offered],
        "random": at_random,
        "saw_outcome": [digest] if outcome_seen else [],
        "pulls": [] if at_random else corrections(snapshot, row, verdicts),
        "feelings": _feelings(snapshot, row, tones, ids),
    }
    edit = ruling_edit(ids, snapshot.topics.in_words(ids), details)
    if tones:
        edit = replace(
            edit, summary=f"{edit.summary}, and set its tone on {snapshot.topics.in_words(list(tones))}"
        )
    return edit


def ruling_edit(ids: tuple[int, ...], in_words: str, details: dict[str, Any]) -> Edit:
    return Edit("review", ids, f"Ruled that a document raises {in_words or 'no topic'}", None, details)


def corrections(snapshot: Snapshot, row: int, verdicts: Mapping[int, bool]) -> list[list[Any]]:
    """An edit's "pulls". Only a verdict that differs from what was shown teaches, and no locked topic."""
    curation = snapshot.curation
    return [
        snapshot.store.deciding.pull(curation, topic, row, raises)
        for topic, raises in verdicts.items()
        if topic not in curation.locked and raises != snapshot.coding.raises(topic)[row]
    ]


def tone_ruling(snapshot: Snapshot, row: int, topic: int, feeling: str, outcome_seen: bool) -> Edit:
    row = snapshot.checked_row(row)
    (topic,) = snapshot.topics.current([topic])
    raised = [topic] if snapshot.coding.raises(topic)[row] else []
    details = {
        "feelings": _feelings(snapshot, row, {topic: feeling}, raised),
        "random": is_random(snapshot, row),
        "saw_outcome": [int(snapshot.store.scored.digests[row])] if outcome_seen else [],
    }
    summary = f"Corrected a document's tone on {snapshot.topics.in_words([topic])} to {feeling}"
    return Edit("feel", (), summary, None, details)


def _feelings(
    snapshot: Snapshot, row: int, tones: Mapping[int, str], raised: Sequence[int]
) -> list[list[Any]]:
    if tones and not snapshot.has_tone:
        raise InputError("This study has no tone, so there is none to correct.")
    digest = int(snapshot.store.scored.digests[row])
    feelings = []
    for topic, feeling in tones.items():
        topic = snapshot.topics.resolve(topic)
        if topic not in raised:
            name = snapshot.topics.names[topic]
            raise InputError(
                f"This document does not raise “{name}”, so it has no tone on it. Tick it first."
            )
        feelings.append([digest, topic, checked_feeling(feeling)])
    return feelings


def is_random(snapshot: Snapshot, row: int) -> bool:
    earlier = snapshot.curation.rulings.get(int(snapshot.store.scored.digests[row]))
    return earlier.random if earlier else bool(snapshot.drawn[row])


def check_unruled(snapshot: Snapshot, row: int, n_edits_seen: int) -> None:
    digest = snapshot.store.scored.digests[snapshot.checked_row(row)].item()
    since = single_edits(snapshot.log.edits[n_edits_seen:])
    if any(edit.action == "review" and edit.details["digest"] == digest for edit in since):
        raise InputError(
            "This document has been reviewed elsewhere since you saw it, so nothing was saved. Look again."
        )


def moved(before: Snapshot, after: Snapshot) -> pd.DataFrame:
    """The mentions that the last edit added or took away, apart from those of a row that it ruled on."""
    topics = pd.Index([topic for topic in after.topics.ids if topic in before.topics.ids], dtype=int)
    now = after.coding.mentioned[topics].to_numpy()
    rows, places = np.nonzero(now != before.coding.mentioned[topics].to_numpy())
    table = pd.DataFrame({"row": rows, "topic": topics[places], "raised": now[rows, places]})
    ruled = [edit.details.get("row") for edit in after.log.edits[-1:]]
    return table[~table["row"].isin(ruled)].reset_index(drop=True)


def with_passages(changes: pd.DataFrame, before: Snapshot, after: Snapshot) -> pd.DataFrame:
    """With the start and end of each mention's strongest passage, as it is now or as it was."""
    spans = pd.DataFrame(0, changes.index, ["start", "end"])
    for (topic, raised), rows in changes.groupby(["topic", "raised"])["row"]:
        counted = (after if raised else before).coding.counted(topic)
        strongest = passage_table(after.store, counted).drop_duplicates("row").set_index("row")
        spans.loc[rows.index] = strongest.loc[rows, ["start", "end"]].to_numpy()
    return changes.join(spans)


def to_review(snapshot: Snapshot, n: int, checking: bool, skip: Iterable[int]) -> np.ndarray:
    """Every fifth row is drawn at random, counting on from the rows already reviewed."""
    store = snapshot.store
    scored = store.scored
    scored.check_teachable()
    skipped = scored.copies(scored.digests[snapshot.checked_rows(list(skip))].tolist())
    waiting = lottery(
        scored.answered & (np.diff(scored.offsets) > 0) & ~snapshot.reviewed.to_numpy() & ~skipped
    )
    waiting = waiting[~pd.Index(scored.digests[waiting]).duplicated()]
    n = max(0, min(int(n), len(waiting)))
    turns = len(snapshot.curation.rulings) + 1 + np.arange(n)
    at_random = turns % (1 if checking else RANDOM_EVERY) == 0
    random = waiting[: at_random.sum()]
    drawn = np.union1d(store.drawn, random)
    if len(drawn) > len(store.drawn):
        store.save(DRAWN, {"rows": drawn})

    rows = np.empty(n, int)
    rows[at_random] = random
    if n_chosen := n - len(random):
        open_rows = waiting[~snapshot.drawn[waiting]]
        excluded = np.setdiff1d(np.arange(scored.n_rows), open_rows)
        strengths = np.column_stack([scored.dense(snapshot.proposed(topic)) for topic in snapshot.topics.ids])
        teaching = most_teaching(scored.features, strengths, excluded, n_chosen)
        spare = waiting[len(random) :]  # for when few are left
        rows[~at_random] = pd.unique(np.concatenate([teaching, spare]).astype(int))[:n_chosen]
    return rows
