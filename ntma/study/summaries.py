"""What a language model wrote about each subject. They lie beside the edits, and change no count."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from ntma.analysis import quoting
from ntma.coders.server import Unusable
from ntma.coders.summarising import summarise
from ntma.errors import InputError
from ntma.model.progress import Reporter
from ntma.study.edits import tidy_description
from ntma.study.feelings import counts_as
from ntma.study.proposing import sampled_passages, writer, writing
from ntma.study.snapshot import Snapshot
from ntma.study.store import SUMMARIES
from ntma.text.contacts import mask_contacts

COLUMNS = ["text", "facts", "sentences", "rows", "quotes", "model", "edited", "stale"]
FEWEST_MENTIONS = 3
QUOTES_READ = 24
LONGEST_QUOTE = 200
_TEXTS_REMEMBERED = 200
_STILL_THE_SAME = 0.9  # of a topic's texts


def write(
    snapshot: Snapshot, coder: object, topics: Iterable[int] | None, language: str | None, report: Reporter
) -> None:
    """Each is saved as it is written. Unless `topics` are given, fresh and edited summaries stay."""
    model = writer(coder)
    if topics is None:
        topics = wanting(snapshot.visible_topics, table(snapshot))
    wanted = snapshot.topics.current(topics)
    style = writing(snapshot, language)
    failures = {}
    for done, topic in enumerate(wanted):
        report("Writing summaries", done / len(wanted))
        name = snapshot.topics.names[topic]
        passages = sampled_passages(snapshot, topic, QUOTES_READ, LONGEST_QUOTE)
        if passages.empty:
            raise InputError(f"No answer raises “{name}”, so there is nothing to summarise.")
        try:
            sentences = summarise(model, name, passages["quote"].tolist(), **style)
        except Unusable as error:
            failures[name] = error
            continue
        places = passages[["row", "start", "end"]].to_numpy()
        written = [{"text": text, "quotes": places[quotes].tolist()} for text, quotes in sentences]
        _save(snapshot, topic, {"model": model.name, "sentences": written, "edited": None})
    if failures:
        names = ", ".join(f"“{name}”" for name in failures)
        others = " The others are saved." if len(failures) < len(wanted) else ""
        raise InputError(
            f"“{model.name}” wrote no summary of {names}, because {failures.popitem()[1]}.{others}"
        )


def wanting(topics: pd.DataFrame, written: pd.DataFrame) -> list[int]:
    """The subjects whose summary is missing or stale, largest first."""
    topics = topics.sort_values("mentions", ascending=False, kind="stable")
    kept = written.index[written["edited"] | ~written["stale"]]
    is_wanting = topics["is_subject"] & (topics["mentions"] >= FEWEST_MENTIONS) & ~topics.index.isin(kept)
    return topics.index[is_wanting].tolist()


def edit(snapshot: Snapshot, topic: int, text: str | None) -> None:
    """Saving it vouches for it, so it is no longer stale. Without a text, it is deleted."""
    topic = snapshot.topics.resolve(topic)
    saved = snapshot.store.read(SUMMARIES).get(str(topic))
    if saved is None:
        raise InputError(f"“{snapshot.topics.names[topic]}” has no summary. Have one written first.")
    if not (text := tidy_description(text)):
        _save(snapshot, topic, None)
        return
    sentences = [
        sentence | {"quotes": [place for place in sentence["quotes"] if _raises(snapshot, topic, place[0])]}
        for sentence in saved["sentences"]
    ]
    _save(snapshot, topic, saved | {"sentences": sentences, "edited": text})


def table(snapshot: Snapshot) -> pd.DataFrame:
    """By visible topic. `sentences` holds each sentence with the rows that it rests on."""
    saved = snapshot.store.read(SUMMARIES)
    found = {}
    for topic in snapshot.topics.ids:
        if (own := saved.get(str(topic))) is None:
            continue
        cited = {place[0]: place for sentence in own["sentences"] for place in sentence["quotes"]}
        places = {row: place for row, place in cited.items() if _raises(snapshot, topic, row)}
        sentences = [
            (sentence["text"], [row for row, *_ in sentence["quotes"] if row in places])
            for sentence in own["sentences"]
        ]
        if own["edited"]:
            sentences = [(own["edited"], list(places))]
        found[topic] = {
            "text": " ".join(text for text, _ in sentences),
            "facts": _facts(snapshot, topic),
            "sentences": sentences,
            "rows": list(places),
            "quotes": [_quote(snapshot, *place) for place in places.values()],
            "model": own["model"],
            "edited": bool(own["edited"]),
            "stale": len(places) < len(cited) or _has_changed(own["topic"], _state(snapshot, topic)),
        }
    summaries = pd.DataFrame(found.values(), pd.Index(found, dtype=int, name="topic"), COLUMNS)
    return summaries.astype({"edited": bool, "stale": bool})


def _quote(snapshot: Snapshot, row: int, start: int, end: int) -> str:
    text = mask_contacts(snapshot.store.texts.iloc[row], blank=True)
    return quoting.quote(text, start, end, LONGEST_QUOTE)


def _facts(snapshot: Snapshot, topic: int) -> str:
    counts = snapshot.visible_topics.loc[topic]
    words = f"{counts['mentions']:,} of {snapshot.store.scored.answered.sum():,} answers raise it"
    if not snapshot.has_tone:
        return f"{words}."
    felt = snapshot.coding.feelings_of(topic)
    complaints, praise = (np.count_nonzero(counts_as(felt, tone)) for tone in ("complaint", "praise"))
    return f"{words}: {complaints:,} with a complaint and {praise:,} with praise."


def _raises(snapshot: Snapshot, topic: int, row: int) -> bool:
    """A wave may have been removed."""
    return row < snapshot.store.scored.n_rows and bool(snapshot.coding.mentioned.at[row, topic])


def _state(snapshot: Snapshot, topic: int) -> dict[str, Any]:
    """Digests are hashes, so the smallest are a fair sample of the topic's texts."""
    digests = np.unique(snapshot.store.scored.digests[snapshot.coding.raises(topic)])
    wording = [snapshot.topics.names[topic], snapshot.curation.frame.descriptions.get(topic, "")]
    return {"wording": wording, "texts": digests[:_TEXTS_REMEMBERED].tolist()}


def _has_changed(then: dict[str, Any], now: dict[str, Any]) -> bool:
    n_shared = len(set(then["texts"]) & set(now["texts"]))
    has_moved = n_shared < _STILL_THE_SAME * max(len(then["texts"]), len(now["texts"]))
    return has_moved or then["wording"] != now["wording"]


def _save(snapshot: Snapshot, topic: int, summary: dict[str, Any] | None) -> None:
    store = snapshot.store
    with store.editing():
        saved = {key: own for key, own in store.read(SUMMARIES).items() if key != str(topic)}
        if summary:
            saved[str(topic)] = summary | {"topic": _state(snapshot, topic)}
        store.save(SUMMARIES, saved)
