"""The edits that change who is counted: adding a topic, splitting one, and ruling on a document."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ntma.analysis.checking import checked_count
from ntma.errors import InputError
from ntma.study.edits import Edit
from ntma.study.naming import name_passage_sets
from ntma.study.snapshot import Snapshot
from ntma.study.store import DRAWN
from ntma.text.search import Search
from ntma.topics.frame import Detected, Part, ScoredPassages
from ntma.topics.teaching import describe, most_teaching, split

if TYPE_CHECKING:
    from ntma.model import TopicModel

RANDOM_EVERY = 5  # of the rows offered for review
MOST_EXAMPLE_ROWS = 2000


@dataclass(frozen=True)
class Examples:
    """What a person gave to show what an added topic is."""

    texts: list[str]
    rows: list[int]
    query: str | None

    def __bool__(self) -> bool:
        return bool(self.texts or self.rows or self.query)

    def passages(self, scored: ScoredPassages, texts: pd.Series) -> np.ndarray:
        """Those of the chosen rows, and those that hold the query's words."""
        chosen = np.flatnonzero(np.isin(scored.rows, self.rows))
        if not (search := Search(self.query or "")):
            return chosen
        rows = np.flatnonzero(search.matches(texts) & scored.answered)
        if not len(rows):
            raise InputError(f"No document holds “{self.query}”. Try other words, or leave the search out.")
        rows = rows[:: len(rows) // MOST_EXAMPLE_ROWS + 1]
        at, cut = np.flatnonzero(np.isin(scored.rows, rows)), scored.features.passages
        whole = dict(zip(rows.tolist(), texts.iloc[rows], strict=True))
        holds = search.matches([whole[scored.rows[i]][cut.starts[i] : cut.ends[i]] for i in at])
        spread_out = ~np.isin(scored.rows[at], scored.rows[at[holds]])  # its words lie in several passages
        return np.union1d(chosen, at[holds | spread_out])


def described(
    name: str,
    description: str,
    examples: Examples,
    model: "TopicModel",
    scored: ScoredPassages,
    texts: pd.Series,
) -> Detected:
    given = model.read_passages([text for text in (name, description, *examples.texts) if text])
    return Detected(describe(scored.features, given, examples.passages(scored, texts)))


def examples_from(
    snapshot: Snapshot, examples: Iterable[str | int], rows: Iterable[int], query: str | None
) -> Examples:
    """An example is a text or a row. Rows that measure the error are passed over: they must teach nothing."""
    examples = [examples] if isinstance(examples, str) else list(examples)
    chosen = snapshot.checked_rows(
        [*rows, *(example for example in examples if not isinstance(example, str))]
    )
    measuring = snapshot.drawn
    texts = [example for example in examples if isinstance(example, str) and example.strip()]
    return Examples(texts, np.unique(chosen[~measuring[chosen]]).tolist(), query)


def addition(
    snapshot: Snapshot, name: str, description: str, examples: Examples, source: Detected, outcome_seen: bool
) -> Edit:
    """The new topic goes under the heading of the topic that holds most of its passages, or under its own."""
    if name.casefold() in (snapshot.topics.names[topic].casefold() for topic in snapshot.topics.listed):
        raise InputError(f"There is already a topic called “{name}”. Give another name, or rename that one.")
    scored = snapshot.store.scored
    passages = scored.counted(source).passages
    shared = snapshot.coding.strengths[passages].getnnz(axis=0)
    nearest = snapshot.topics.ids[shared.argmax()]
    details: dict[str, Any] = {
        "sources": [source.to_json()],
        "description": description,
        "heading": snapshot.curation.frame.headings.get(nearest)
        if 2 * shared.max() > len(passages)
        else name,
        "examples": asdict(examples),
    }
    if outcome_seen:
        rows = np.unique(scored.rows[examples.passages(scored, snapshot.store.texts)])
        details["saw_outcome"] = scored.digests[rows].tolist()
    return Edit("add", (), f"Added “{name}”", name, details)


def proposed_parts(snapshot: Snapshot, topic: int, n_parts: int | None) -> dict[str, Part]:
    """By name, largest first."""
    store, (topic,) = snapshot.store, snapshot.topics.current([topic])
    scored, parent = store.scored, snapshot.coding.sources[topic]
    features = scored.features
    if n_parts is not None and not (isinstance(n_parts, int | np.integer) and n_parts >= 2):
        raise InputError(f"A split needs a whole number of parts, from 2 up, not {n_parts!r}.")
    too_alike = InputError(f"“{snapshot.topics.names[topic]}” has too few different passages to split.")
    if len(scored.counted(parent).passages) < 2 * (n_parts or 2):
        raise too_alike
    parts = split(features, scored.dense(parent), n_parts)
    strengths = parts.strengths(features, scored.dense(parent))
    sizes = np.count_nonzero(strengths, axis=0)
    order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    if len(order) < 2:
        raise too_alike
    names = name_passage_sets(
        store.model, store.texts, features, strengths[:, order], snapshot.topics.names.values()
    )
    return {name: Part(parent, parts, int(index)) for name, index in zip(names, order, strict=True)}


def division(snapshot: Snapshot, topic: int, n_parts: int | None) -> Edit:
    parts, heading = proposed_parts(snapshot, topic, n_parts), snapshot.curation.frame.headings
    sources = [part.to_json() for part in parts.values()]
    heading_name = heading.get(snapshot.topics.resolve(topic))
    members, rulings = snapshot.topics.members[snapshot.topics.resolve(topic)], snapshot.curation.rulings
    raising = {digest: ruling.row for digest, ruling in rulings.items() if ruling.final(members)}
    ruled_in = [
        [digest for digest, row in raising.items() if raised[row]]
        for raised in map(snapshot.store.scored.raised, parts.values())
    ]
    return snapshot.topics.edit(
        "split", [topic], sources=sources, names=list(parts), heading=heading_name, ruled_in=ruled_in
    )


def ruling(snapshot: Snapshot, row: int, topics: Sequence[int], outcome_seen: bool) -> Edit:
    scored, row, ids = snapshot.store.scored, snapshot.checked_row(row), snapshot.topics.current(topics)
    scored.check_teachable()
    if not scored.answered[row] or scored.offsets[row] == scored.offsets[row + 1]:
        raise InputError(f"Row {row} is blank, a non-answer or without words, so it can raise no topic.")
    digest, frame = int(scored.digests[row]), snapshot.curation.frame
    earlier, offered = snapshot.curation.rulings.get(digest), set(frame.visible)
    details = {
        "row": row,
        "digest": digest,
        "withheld": [topic for topic, kept in enumerate(frame.kept_as) if kept not in offered],
        "random": earlier.random if earlier else bool(snapshot.drawn[row]),
        "saw_outcome": [digest] if outcome_seen else [],
    }
    return ruling_edit(ids, snapshot.topics.in_words(ids), details)


def ruling_edit(ids: tuple[int, ...], in_words: str, details: dict[str, Any]) -> Edit:
    return Edit("review", ids, f"Ruled that a document raises {in_words or 'no topic'}", None, details)


def to_review(snapshot: Snapshot, n: int, checking: bool) -> np.ndarray:
    """Every fifth row is drawn at random, counting on from the rows already reviewed."""
    store, scored, reviewed = snapshot.store, snapshot.store.scored, snapshot.reviewed.to_numpy()
    features = scored.features
    waiting = _distinct(snapshot.lottery[~reviewed[snapshot.lottery]], scored)
    n = max(0, min(int(n), len(waiting)))
    is_random = (len(snapshot.curation.rulings) + 1 + np.arange(n)) % (1 if checking else RANDOM_EVERY) == 0
    random = waiting[: is_random.sum()]
    if len(drawn := np.union1d(store.drawn, random)) > len(store.drawn):
        store.save(DRAWN, {"rows": drawn})

    open_rows = waiting[~snapshot.drawn[waiting]]
    excluded = np.setdiff1d(np.arange(scored.n_rows), open_rows)
    proposals = [snapshot.proposals[topic] for topic in snapshot.topics.ids]
    teaching = most_teaching(
        features,
        np.column_stack([scored.dense(source) for source in proposals]),
        excluded,
        n - len(random),
        0,
    )
    rest = pd.unique(np.concatenate([teaching, waiting[len(random) :]]).astype(int))  # once few are left
    rows = np.empty(n, int)
    rows[is_random], rows[~is_random] = random, rest[: n - len(random)]
    return rows


def _distinct(rows: np.ndarray, scored: ScoredPassages) -> np.ndarray:
    return rows[~pd.Index(scored.digests[rows]).duplicated()]


def checked_counts(snapshot: Snapshot) -> pd.DataFrame:
    """Rows ruled on by choice are counted as ruled. The random rows estimate the error among the rest."""
    scored, table = snapshot.store.scored, snapshot.visible_topics
    figures = []
    for topic in table.index:
        sample = snapshot.checking_rows(topic)
        if not len(sample):
            figures.append((0, *[np.nan] * 5))
            continue
        said, counted = snapshot.verdicts[topic], snapshot.coding.raises(topic)
        chosen = scored.copies(digest for digest, (ruling, _) in said.items() if not ruling.random)
        rest = np.flatnonzero(scored.answered & ~chosen)
        proposed = scored.raised(snapshot.proposals[topic])[rest]
        *count, precision, recall = checked_count(proposed, np.searchsorted(rest, sample), counted[sample])
        figures.append((len(sample), precision, recall, *(np.array(count) + counted[chosen].sum())))
    columns = ["n_checked", "precision", "recall", "estimate", "low", "high"]
    return table[["name", "mentions"]].join(pd.DataFrame(figures, table.index, columns))
