"""Finding documents and passages, and saying what a set of them has in common."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ntma.analysis import quoting
from ntma.analysis.words import log_odds_z
from ntma.errors import InputError
from ntma.outcomes import Outcome
from ntma.study.coding import Coding, feelings
from ntma.study.columns import Filters
from ntma.study.observations import TONES
from ntma.study.snapshot import Rows, Snapshot
from ntma.study.store import Store
from ntma.text.passages import Passages
from ntma.text.search import Search
from ntma.topics.frame import Counted

DISTINCTIVE_WORDS, LEADING_WORDS, SHORTLIST = 15, 3, 12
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
    store, coding = snapshot.store, snapshot.coding
    rows = np.flatnonzero(passing & _by_results(store, query) & _by_topics(snapshot, query))
    if search := Search(query.text):
        rows = rows[search.matches(store.texts if len(rows) == len(passing) else store.texts.iloc[rows])]
    if query.topic is None:
        return rows
    (passages, strengths), strongest = coding.counted(query.topic), np.zeros(len(passing))
    np.maximum.at(strongest, store.scored.rows[passages], strengths)
    return rows[np.argsort(-strongest[rows], kind="stable")]


def _by_results(store: Store, query: Query) -> np.ndarray:
    keep, outcome = np.ones(len(store.rows), bool), store.manifest.outcome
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
    coding, topics = snapshot.coding, snapshot.topics.ids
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
    return keep & snapshot.reviewed.to_numpy() if query.reviewed else keep


def _in_tone(coding: Coding, topic: int, tone: str) -> np.ndarray:
    if tone not in TONES:
        raise InputError(f"There is no tone {tone!r}. Choose one of: {', '.join(TONES)}.")
    return feelings(coding.tone_of(topic)) == tone


def passage_table(store: Store, counted: Counted) -> pd.DataFrame:
    """Strongest first, and indexed by passage."""
    (at, strengths), cut = counted, store.passages
    tone = np.full(len(at), np.nan) if store.tone is None else store.tone[at]
    columns = {
        "row": store.scored.rows[at],
        "start": cut.starts[at],
        "end": cut.ends[at],
        "strength": strengths,
    }
    table = pd.DataFrame(columns | {"tone": tone, "feeling": pd.array(feelings(tone), dtype="str")}, at)
    return table.sort_values("strength", ascending=False, kind="stable")


def passages_of(coding: Coding, cut: Passages, row: int) -> pd.DataFrame:
    """The counted passages of one of the coding's texts, in order."""
    first, last = coding.scored.offsets[row : row + 2]
    cells = coding.strengths[first:last].tocoo()
    at = first + cells.row
    tone = np.full(len(at), np.nan) if coding.passage_tone is None else coding.passage_tone[at]
    columns = {"topic": coding.topics.index[cells.col], "start": cut.starts[at], "end": cut.ends[at]}
    return pd.DataFrame(
        columns | {"strength": cells.data, "tone": tone, "feeling": pd.array(feelings(tone), dtype="str")}
    )


def _telling_passages(
    snapshot: Snapshot, topic: int, among: np.ndarray, tone: str | None = None
) -> pd.DataFrame:
    """Best first: strong, about this topic and no other, and long enough for that to be no accident."""
    store, coding = snapshot.store, snapshot.coding
    table = passage_table(store, coding.counted(topic))
    table = table[(among if tone is None else among & _in_tone(coding, topic, tone))[table["row"]]]
    sizes = store.passages.sizes[table.index]
    if store.manifest.by_passage:
        total = np.asarray(coding.strengths[table.index].sum(axis=1)).ravel()
        of_passage = table["strength"] / np.maximum(total, table["strength"])
        of_text = np.nan_to_num(coding.share_of(topic)[table["row"]]) + 0.05
        merit = table["strength"] * sizes / (sizes + TELLING_WORDS) * np.sqrt(of_passage * np.sqrt(of_text))
    else:
        merit = table["strength"] * sizes / (sizes + 0.5 * np.median(store.passages.sizes[store.has_topics]))
    if tone is not None:
        merit *= (table["feeling"] == tone) * (1 if tone == "neutral" else table["tone"] ** 2)
    best = merit.sort_values(ascending=False, kind="stable")
    return table.loc[best.index].drop_duplicates("row").set_index("row")


def typical_documents(snapshot: Snapshot, topic: int, n: int) -> pd.DataFrame:
    store = snapshot.store
    best = _telling_passages(snapshot, topic, store.scored.answered).index[: 50 * n]
    distinct = best[~store.texts.iloc[best].str.casefold().duplicated()][:n]
    return snapshot.documents.iloc[distinct].assign(share=snapshot.coding.share_of(topic)[distinct])


def quotes(
    snapshot: Snapshot, topic: int, n: int, length: int, tone: str | None, passing: np.ndarray
) -> pd.DataFrame:
    store, table = snapshot.store, _telling_passages(snapshot, topic, passing, tone).head(100 * n)
    terms = snapshot.topics.words(topic, 15, "relevance", 0.6)["term"]
    texts, words = store.texts.iloc[table.index], Search.for_terms(terms)
    passages = list(zip(table.index, texts, table["start"], table["end"], strict=True))
    best = passages[:SHORTLIST]  # of these, a reader recognises those that use one of the leading words
    is_plain = Search.for_terms(terms[:LEADING_WORDS]).matches(
        [text[start:end] for _, text, start, end in best]
    )
    is_long = [len(quoting.quote(text, start, end, length)) > 0.6 * length for _, text, start, end in best]
    passages[:SHORTLIST] = [best[place] for place in np.lexsort(np.array([is_long, ~is_plain]))]

    found: dict[int, tuple[str, int, int]] = {}
    for row, text, start, end in passages:
        if len(found) == n:
            break
        first, last = (
            (start, end)
            if store.manifest.by_passage
            else quoting.densest_span(text, words.spans(text), length)
        )
        quote = quoting.quote(text, first, last, length)
        if not any(quoting.nearly_the_same(quote, other[0]) for other in found.values()):
            found[row] = quote, first, last
    chosen = pd.DataFrame(found.values(), pd.Index(found, dtype=int, name="row"), ["quote", "start", "end"])
    chosen.insert(1, "share", snapshot.coding.share_of(topic)[chosen.index])
    return chosen.assign(tone=table["feeling"].reindex(chosen.index))


def similar(snapshot: Snapshot, row: int, n: int) -> pd.DataFrame:
    shares = snapshot.store.shares
    overlap = pd.Series(np.sqrt(shares) @ np.sqrt(shares[snapshot.checked_row(row)]))
    best = overlap.drop(row).dropna().nlargest(n).clip(upper=1)
    return snapshot.documents.iloc[best.index].assign(similarity=best)


def summarise(snapshot: Snapshot, rows: Rows) -> Selection:
    store, coding, overall = snapshot.store, snapshot.coding, snapshot.visible_topics
    rows, manifest = np.unique(snapshot.checked_rows(rows)), store.manifest
    shares = coding.mean_shares(np.isin(coding.index, rows), store.weights)
    topics = overall[["name"]].assign(
        mentions=coding.mentioned.iloc[rows].sum(), share=coding.topics.fold(shares), overall=overall["share"]
    )
    inside = np.asarray(store.counts[rows].sum(axis=0)).ravel()
    score = log_odds_z(inside, store.term_totals - inside)
    words = pd.DataFrame({"term": manifest.terms, "count": inside.astype(int), "score": score})
    words = words[(inside > 0) & (score > 0)].nlargest(DISTINCTIVE_WORDS, "score").reset_index(drop=True)
    topics = topics.sort_values(["mentions", "share"], ascending=False)
    leader, main = topics.index[0], coding.main_topic(shares)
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
        counts, everywhere = (_label_counts(manifest.outcome, labels) for labels in (chosen, honest))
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
