"""Carrying a study's edits over to the topics of a new training."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from ntma.analysis import matching
from ntma.errors import InputError
from ntma.study import reviewing
from ntma.study.edits import Curation, Edit
from ntma.study.naming import code_parts
from ntma.study.snapshot import Snapshot
from ntma.study.store import Contents
from ntma.study.topics import Topics


def with_made_topics(options: dict[str, Any], old: Snapshot) -> dict[str, Any]:
    """Options under which a retrain makes the added and split topics its own."""
    frame, table = old.curation.frame, old.topics.table.assign(name=_distinct_names(old))
    made = table[table["origin"] != "trained"].fillna({"heading": ""})
    if made.empty:
        return options
    given = options.get("code_frame") or ()
    kept = [entry for topic, entry in enumerate(given) if topic not in frame.retired]
    kept += made[["name", "description", "heading"]].to_numpy().tolist()
    entries = {code_parts(entry)[0].casefold(): entry for entry in kept}
    n_topics = options.get("n_topics") and options["n_topics"] + len(made) - sum(
        t < frame.n_trained for t in frame.retired
    )
    return options | {"code_frame": list(entries.values()), "n_topics": n_topics}


def _distinct_names(old: Snapshot) -> pd.Series:
    """A code frame takes no name twice, though a person may give two topics one. Made topics keep theirs."""
    names = old.topics.table["name"][::-1]
    return names.mask(names.str.casefold().duplicated(), names + " " + names.index.astype("str"))


def carried_choices(old: Snapshot, new: Contents) -> dict[str, Any]:
    """What the user chose to keep out of reports stays out."""
    choices = old.store.report_choices
    kept: dict[str, Any] = {name: choices[name] for name in ("include_text", "mask") if name in choices}
    if "columns" in choices:
        kept["columns"] = [name for name in choices["columns"] if name in new.corpus.table.columns]
    return kept


def _has_same_texts(old: Snapshot, new: Contents) -> bool:
    before, after = old.store.texts, new.corpus.text_series
    return len(before) == len(after) and bool((before.array == after.array).all())


class Carrier:
    """Makes `edits`, each of which can be undone, and lists in `lost` what found no place."""

    def __init__(self, old: Snapshot, new: Contents) -> None:
        self._old, self._new, self.same_texts = old, new, _has_same_texts(old, new)
        self._curation = Curation(new.manifest.frame)
        self.edits: list[Edit] = []
        self.lost: list[str] = []
        self._partners = self._match()
        for topic in old.topics.listed:
            self._carry_topic(topic)
        self._carry_rulings()

    @property
    def notes(self) -> list[str]:
        return (
            [f"Not every edit carried over from the earlier study: {'; '.join(self.lost)}."]
            if self.lost
            else []
        )

    @property
    def _topics(self) -> Topics:
        return Topics(self._new.topics, self._curation.frame, self._new.scored)

    def _match(self) -> dict[int, int]:
        """Old ids to new ones: by name where the new code frame has it, or else by words and documents."""
        old, new = self._old.topics, self._new.topics
        named = {name: topic for topic, name in self._new.manifest.frame.names.items()}
        by_name = {topic: named[name] for topic, name in _distinct_names(self._old).items() if name in named}
        columns = pd.Index(old.trained.terms).get_indexer(new.terms)
        before = old.trained.beta[:, columns] * (columns >= 0)
        alike = matching.similarity(
            before / before.sum(axis=1, keepdims=True).clip(1e-12), new.beta, new.overall
        )
        if self.same_texts:
            shared = matching.agreement(
                self._old.store.scored.raised_as_trained(), self._new.scored.raised_as_trained()
            )
            alike = np.maximum(alike, shared) + 0.01 * np.minimum(alike, shared)
        alike[[topic for topic in {*by_name, *old.frame.retired} if topic < len(alike)]] = 0
        alike[:, list(by_name.values())] = 0
        return matching.match(alike) | by_name

    def _found(self, topic: int) -> list[int]:
        return [
            self._partners[member] for member in self._old.topics.members[topic] if member in self._partners
        ]

    def _add(self, action: str, topics: list[int], name: str | None = None, /, **details: Any) -> None:
        self.edits.append(self._topics.edit(action, topics, name, **details))
        self._curation = self._curation.after(self.edits[-1:])

    def _carry_topic(self, topic: int) -> None:
        old, found, first = self._old.curation.frame, self._found(topic), self._old.store.manifest.frame
        name, members = self._old.topics.names[topic], self._old.topics.members[topic]
        moved = topic < old.n_trained and old.headings.get(topic) != first.headings.get(topic)
        if not found:
            if moved or len(members) > 1 or topic in {*old.names, *old.hidden, *old.descriptions, *old.made}:
                self.lost.append(f"“{name}” did not come back")
            return
        if len(found) < len(members):
            self.lost.append(f"only {len(found)} of the {len(members)} topics merged as “{name}” came back")
        if len(found) > 1:
            self._add("merge", found)
        new, frame = min(found), self._curation.frame
        if topic in old.names and frame.names.get(new) != name:
            self._add("rename", [new], name)
        if old.descriptions.get(topic, frame.descriptions.get(new)) != frame.descriptions.get(new):
            self._add("describe", [new], description=old.descriptions[topic])
        if moved:
            self._add("move", [new], heading=old.headings.get(topic))
        for given in filter(None, map(self._old.curation.examples.get, members)):
            self._carry_examples(new, name, old.descriptions.get(topic, ""), given)
        if topic in old.hidden:
            try:
                self._add("hide", [new])
            except InputError:
                self.lost.append(f"“{name}” is shown, as no other topic would be")

    def _carry_examples(self, topic: int, name: str, description: str, given: dict[str, Any]) -> None:
        new, given = self._new, given | ({} if self.same_texts else {"rows": []})
        if examples := reviewing.Examples(given["texts"], given["rows"], given["query"]):
            with suppress(InputError):  # other texts, which do not hold the query
                source = reviewing.described(
                    name, description, examples, new.model, new.scored, new.corpus.text_series
                )
                seen = sorted(self._old.curation.saw_outcome)
                self._add("extend", [topic], sources=[source.to_json()], examples=given, saw_outcome=seen)

    def _carry_rulings(self) -> None:
        old, topics, n_lost = self._old, self._topics, 0
        if not old.curation.rulings:
            return
        digests, rows = np.unique(self._new.scored.digests, return_index=True)
        row_of = dict(zip(digests.tolist(), rows.tolist(), strict=True))
        groups = {
            topic: topics.resolve(found[0]) for topic in old.topics.listed if (found := self._found(topic))
        }
        unmatched = [
            m for topic in old.topics.listed if topic not in groups for m in old.topics.members[topic]
        ]
        before = {new: old.topics.members[topic] for topic, new in groups.items()}
        ids = [(topic, before.get(kept)) for topic, kept in enumerate(topics.frame.kept_as)]
        for digest, ruling in old.curation.rulings.items():
            n_lost += digest not in row_of or ruling.final(unmatched) is True
            if digest not in row_of:
                continue
            raised = tuple(new for new, members in before.items() if ruling.verdict(members))
            withheld = [(topic, was) for topic, was in ids if not (was and ruling.offered.issuperset(was))]
            details = {
                "row": row_of[digest],
                "digest": digest,
                "withheld": [topic for topic, _ in withheld],
                "ruled_in": [topic for topic, was in withheld if was and ruling.final(was)],
                "ruled_out": [topic for topic, was in withheld if was and ruling.final(was) is False],
                "random": ruling.random and self.same_texts,
                "saw_outcome": [digest] if digest in old.curation.saw_outcome else [],
            }
            self.edits.append(reviewing.ruling_edit(raised, topics.in_words(raised), details))
        if n_lost:
            self.lost.append(
                f"{n_lost:,} of {len(old.curation.rulings):,} rulings lost their text or a topic"
            )
