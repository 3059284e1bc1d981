"""Finding documents and passages, and saying what a set of them has in common."""

from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
import pandas as pd

from ntma.analysis import quoting
from ntma.analysis.words import log_odds_z
from ntma.errors import InputError
from ntma.outcomes import Outcome
from ntma.study.coding import Coding
from ntma.study.columns import Filters
from ntma.study.feelings import NONE, counts_as, named
from ntma.study.snapshot import Rows, Snapshot
from ntma.study.store import Store
from ntma.text.passages import Passages
from ntma.text.search import Search
from ntma.topics.sources import Counted

DISTINCTIVE_WORDS = 15
LEADING_WORDS = 3
SHORTLIST = 12
FAINTEST_TONE = 0.1  # a passage whose feeling comes from the question or a person can still be quoted
TELLING_WORDS = 5  # a passage of this many words makes half as good a quote as a long one


@dataclass(frozen=True)
class Query:
    """Every condition given must hold."""

    text: str = ""
    topic: int | None = None
    label: str | None = None
    prediction: str | None = None
    split: str | None = None
    status: str | None = None
    wrong: bool = False
    filters: Filters | None = None
    heading: str | None = None
    tone: str | None = None  # of the topic, or of any topic under the heading, or of any at all
    other: bool = False
    reviewed: bool = False
    no_subject: bool = False  # answers with only context or general topics, or none


@dataclass(frozen=True)
class Selection:
    n: int
    topics: pd.DataFrame
    main_topic: int | None  # None where hidden topics hold most of the text
    words: pd.DataFrame
    labels: pd.DataFrame | None = None
    mean_score: float | None = None
    overall_score: float | None = None
    label_basis: str = ""


def find(snapshot: Snapshot, query: Query, passing: np.ndarray) -> np.ndarray:
    """`passing` marks the rows that pass the query's filters."""
    store = snapshot.store
    coding = snapshot.coding
    rows = np.flatnonzero(passing & _by_results(store, query) & _by_topics(snapshot, query))
    if search := Search(query.text):
        rows = rows[search.matches(store.texts if len(rows) == len(passing) else store.texts.iloc[rows])]
    if query.topic is None:
        return rows
    passages, strengths = coding.counted(query.topic)
    strongest = np.zeros(len(passing))
    np.maximum.at(strongest, store.scored.rows[passages], strengths)
    return rows[np.argsort(-strongest[rows], kind="stable")]


def _by_results(store: Store, query: Query) -> np.ndarray:
    keep = np.ones(len(store.rows), bool)
    outcome = store.manifest.outcome
    for column in ("split", "status"):
        if (wanted := getattr(query, column)) is not None:
            keep &= (store.rows[column] == wanted).to_numpy()
    if query.wrong or query.label is not None or query.prediction is not None:
        if outcome is None:
            raise InputError("This study has no labels or predictions to search by.")
        for column in ("label", "prediction"):
            if (wanted := getattr(query, column)) is not None:
                keep &= outcome.has_label(store.rows[column], wanted)
        if query.wrong:
            keep &= outcome.is_wrong(store.rows)
    return keep


def _by_topics(snapshot: Snapshot, query: Query) -> np.ndarray:
    coding = snapshot.coding
    topics = snapshot.topics.ids
    keep = np.ones(len(coding.index), bool)
    if query.heading is not None:
        if query.heading not in snapshot.headings.index:
            raise InputError(f"There is no heading “{query.heading}”. It may have been renamed.")
        topics = snapshot.headings.at[query.heading, "topics"]
        keep &= coding.mentioned[topics].any(axis=1).to_numpy()
    if query.topic is not None:
        topics = [query.topic]
        keep &= coding.raises(query.topic)
    if query.tone is not None:
        keep &= np.any([_in_tone(coding, topic, query.tone) for topic in topics], axis=0)
    if query.other:
        keep &= coding.other.to_numpy()
    if query.no_subject:
        subjects = snapshot.visible_topics.query("is_subject").index
        keep &= snapshot.store.scored.answered & ~coding.mentioned[subjects].any(axis=1).to_numpy()
    return keep & snapshot.reviewed.to_numpy() if query.reviewed else keep


def _in_tone(coding: Coding, topic: int, tone: str) -> np.ndarray:
    return counts_as(coding.feelings_of(topic), tone)


def passage_table(store: Store, counted: Counted, feelings: np.ndarray | None = None) -> pd.DataFrame:
    """Strongest first, and indexed by passage. `feelings` are the passages' codes."""
    at = counted.passages
    cut = store.passages
    columns = {"row": store.scored.rows[at], "start": cut.starts[at], "end": cut.ends[at]}
    felt = _tone_columns(None if feelings is None else store.tone, at, feelings)
    table = pd.DataFrame(columns | {"strength": counted.strengths} | felt, at)
    return table.sort_values("strength", ascending=False, kind="stable")


def topic_passages(snapshot: Snapshot, topic: int) -> pd.DataFrame:
    coding = snapshot.coding
    feelings = coding.passage_feelings(topic) if snapshot.has_tone else None
    return passage_table(snapshot.store, coding.counted(topic), feelings)


def passages_of(coding: Coding, cut: Passages, row: int) -> pd.DataFrame:
    """The counted passages of one of the coding's texts, in order."""
    first, last = coding.scored.offsets[row : row + 2]
    cells = coding.strengths[first:last].tocoo()
    at = first + cells.row
    topics = coding.topics.index[cells.col]
    feelings = np.full(len(at), NONE)
    for topic in topics.unique():
        places = np.searchsorted(coding.counted(topic).passages, at[topics == topic])
        feelings[topics == topic] = coding.passage_feelings(topic)[places]
    columns = {"topic": topics, "start": cut.starts[at], "end": cut.ends[at], "strength": cells.data}
    return pd.DataFrame(columns | _tone_columns(coding.passage_tone, at, feelings))


def _tone_columns(tone: np.ndarray | None, at: np.ndarray, feelings: np.ndarray | None) -> dict[str, Any]:
    if tone is None or feelings is None:
        return {"tone": np.full(len(at), np.nan), "feeling": pd.array([None] * len(at), dtype="str")}
    return {"tone": tone[at], "feeling": pd.array(named(feelings), dtype="str")}


def _telling_passages(
    snapshot: Snapshot, topic: int, among: np.ndarray, tone: str | None = None
) -> pd.DataFrame:
    """Best first: strong, about this topic and no other, and long enough for that to be no accident."""
    store = snapshot.store
    coding = snapshot.coding
    if tone is not None:
        among = among & _in_tone(coding, topic, tone)
    table = topic_passages(snapshot, topic)
    table = table[among[table["row"]]]
    sizes = store.passages.sizes[table.index]
    total = np.asarray(coding.strengths[table.index].sum(axis=1)).ravel()
    of_passage = table["strength"] / np.maximum(total, table["strength"])
    of_text = np.nan_to_num(coding.share_of(topic)[table["row"]]) + 0.05
    merit = table["strength"] * sizes / (sizes + TELLING_WORDS) * np.sqrt(of_passage * np.sqrt(of_text))
    if tone is not None:
        merit *= table["feeling"] == tone
    if tone in ("complaint", "praise"):
        clearness = table["tone"] if tone == "praise" else -table["tone"]
        merit *= clearness.clip(lower=FAINTEST_TONE) ** 2
    best = merit.sort_values(ascending=False, kind="stable")
    return table.loc[best.index].drop_duplicates("row").set_index("row")


def quotes(
    snapshot: Snapshot, topic: int, n: int, length: int, tone: str | None, passing: np.ndarray
) -> pd.DataFrame:
    store = snapshot.store
    table = _telling_passages(snapshot, topic, passing, tone).head(100 * n)
    terms = snapshot.topics.words(topic, 15, "relevance", 0.6)["term"]
    texts = store.texts.iloc[table.index]
    words = Search.for_terms(terms)
    passages = list(zip(table.index, texts, table["start"], table["end"], strict=True))
    best = passages[:SHORTLIST]  # of these, a reader recognises those that use one of the leading words
    is_plain = Search.for_terms(terms[:LEADING_WORDS]).matches(
        [text[start:end] for _, text, start, end in best]
    )
    quoted = [quoting.quote(text, start, end, length) for _, text, start, end in best]
    is_long = [len(quote) > 0.6 * length for quote in quoted]
    is_cut = ["…" in quote for quote in quoted]
    passages[:SHORTLIST] = [best[place] for place in np.lexsort(np.array([is_long, is_cut, ~is_plain]))]

    found: dict[int, tuple[str, int, int]] = {}
    for row, text, start, end in passages:
        if len(found) == n:
            break
        if not store.manifest.by_passage:
            start, end = quoting.densest_span(text, words.spans(text), length)
        quote = quoting.quote(text, start, end, length)
        if not any(quoting.nearly_the_same(quote, other[0]) for other in found.values()):
            found[row] = quote, start, end
    chosen = pd.DataFrame(found.values(), pd.Index(found, dtype=int, name="row"), ["quote", "start", "end"])
    chosen.insert(1, "share", snapshot.coding.share_of(topic)[chosen.index])
    return chosen.assign(tone=table["feeling"].reindex(chosen.index))


def quotes_without_subject(snapshot: Snapshot, n: int, length: int, passing: np.ndarray) -> pd.DataFrame:
    """One for each of the topics that such answers raise most. A stance, such as doubt, is no subject."""
    among = passing & _by_topics(snapshot, Query(no_subject=True))
    sizes = snapshot.coding.mentioned[among].sum().nlargest(n)
    found: dict[int, tuple[int, str]] = {}
    for topic in sizes.index[sizes > 0]:
        among[list(found)] = False
        for row, quote in quotes(snapshot, topic, 1, length, None, among)["quote"].items():
            found[cast(int, row)] = topic, quote
    return pd.DataFrame(found.values(), pd.Index(found, dtype=int, name="row"), ["topic", "quote"])


def similar(snapshot: Snapshot, row: int, n: int) -> pd.DataFrame:
    shares = snapshot.store.shares
    overlap = pd.Series(np.sqrt(shares) @ np.sqrt(shares[snapshot.checked_row(row)]))
    best = overlap.drop(row).dropna().nlargest(n).clip(upper=1)
    return snapshot.documents.iloc[best.index].assign(similarity=best)


def summarise(snapshot: Snapshot, rows: Rows) -> Selection:
    store = snapshot.store
    manifest = store.manifest
    coding = snapshot.coding
    overall = snapshot.visible_topics
    rows = np.unique(snapshot.checked_rows(rows))
    shares = coding.mean_shares(np.isin(coding.index, rows), store.weights)
    topics = overall[["name"]].assign(
        mentions=coding.mentioned.iloc[rows].sum(), share=coding.topics.fold(shares), overall=overall["share"]
    )
    inside = np.asarray(store.counts[rows].sum(axis=0)).ravel()
    score = log_odds_z(inside, store.term_totals - inside)
    words = pd.DataFrame({"term": manifest.terms, "count": inside.astype(int), "score": score})
    words = words[(inside > 0) & (score > 0)].nlargest(DISTINCTIVE_WORDS, "score").reset_index(drop=True)
    topics = topics.sort_values(["mentions", "share"], ascending=False)
    leader = topics.index[0]
    main = coding.main_topic(shares)
    if 2 * topics.at[leader, "mentions"] > len(rows) or (main is not None and topics.at[leader, "mentions"]):
        main = int(leader)
    selection = Selection(len(rows), topics, main, words)
    if manifest.outcome is None or manifest.label_column is None:
        return selection

    honest = store.rows.loc[store.rows["finding_weight"] > 0, "label"].dropna()
    chosen = honest[honest.index.isin(rows)]
    basis = f"Labels are those of the {len(chosen):,} selected rows whose label did not shape the topics."
    selection = replace(selection, label_basis=basis)
    if manifest.outcome.has_classes:
        counts = _label_counts(manifest.outcome, chosen)
        everywhere = _label_counts(manifest.outcome, honest)
        figures = {
            "n": counts,
            "share": counts / len(chosen),
            "overall": everywhere[counts.index] / len(honest),
        }
        return replace(selection, labels=pd.DataFrame(figures).rename_axis("label").reset_index())
    if chosen.empty:
        return selection
    return replace(selection, mean_score=float(chosen.mean()), overall_score=float(honest.mean()))


def _label_counts(outcome: Outcome, cells: pd.Series) -> pd.Series:
    counts = cells.value_counts()
    each = pd.DataFrame({"label": [outcome.labels_in(cell) for cell in counts.index], "n": counts.to_numpy()})
    return each.explode("label").groupby("label")["n"].sum().sort_values(ascending=False, kind="stable")
