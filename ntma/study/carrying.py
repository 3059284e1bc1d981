"""Carrying a study's edits over to the topics of a new training."""

from dataclasses import replace
from functools import cached_property
from itertools import count
from typing import Any

import numpy as np
import pandas as pd

from ntma.analysis import matching
from ntma.errors import InputError
from ntma.study import reviewing
from ntma.study.curation import Curation
from ntma.study.deciding import Deciding
from ntma.study.edits import Edit, Ruling
from ntma.study.making import LEAST_STRICTNESS, MOST_STRICTNESS
from ntma.study.outside import Codes
from ntma.study.snapshot import Snapshot
from ntma.study.store import Contents
from ntma.study.topics import Topics
from ntma.text.passages import Passages
from ntma.topics.features import PassageFeatures
from ntma.topics.frame import CodeFrame
from ntma.topics.sources import Answers, Detected, Kept, Source, strictness_in, verdicts_in
from ntma.topics.teaching import Detector, imitate

MOST_ROWS_READ = 3_000  # of an earlier study on other texts


def carried_choices(old: Snapshot, new: Contents) -> dict[str, Any]:
    """What the user chose to keep out of reports stays out."""
    choices = old.store.report_choices
    names = ["include_text", "mask", "mask_names", "smallest_group", "labels", "template"]
    if _has_same_texts(old, new):
        names.append("struck")
    kept = {name: choices[name] for name in names if name in choices}
    if "columns" in choices:
        kept["columns"] = [name for name in choices["columns"] if name in new.corpus.table.columns]
    return kept


def _has_same_texts(old: Snapshot, new: Contents) -> bool:
    before = old.store.texts
    after = new.corpus.text_series
    return len(before) == len(after) and bool((before.array == after.array).all())


def _same_places(old: Passages, new: Passages) -> np.ndarray:
    """For each of the `new` passages of some texts, the `old` one at its middle. Rules of cutting change."""

    def places(passages: Passages, characters: np.ndarray) -> np.ndarray:
        return passages.rows.astype(np.int64) << 32 | characters.astype(np.int64)

    middles = places(new, (new.starts + new.ends) // 2)
    return (np.searchsorted(places(old, old.starts), middles, "right") - 1).clip(min=0)


def _rulings_in(frame: CodeFrame) -> dict[int, Ruling]:
    """By digest, those that came with a model. They were made in another study, so they have no row here."""
    rulings: dict[int, Ruling] = {}
    unsaid = Ruling(row=-1, raised=frozenset(), offered=frozenset(), random=False)
    for topic, source in frame.sources.items():
        members = frame.members(topic)
        for digest, raises in verdicts_in(source).items():
            ruling = rulings.get(digest, unsaid)
            raised = ruling.raised.union(members) if raises else ruling.raised
            rulings[digest] = replace(ruling, raised=raised, offered=ruling.offered.union(members))
    return rulings


class Carrier:
    """Makes `edits`, each of which can be undone, and lists in `lost` what found no place."""

    def __init__(self, old: Snapshot, new: Contents) -> None:
        self._old = old
        self._new = new
        self._curation = Curation(new.manifest.frame)
        self._rulings = _rulings_in(old.store.manifest.frame) | old.curation.rulings
        self.same_texts = _has_same_texts(old, new)
        self.edits: list[Edit] = []
        self.lost: list[str] = []
        self._partners = self._match()  # old ids to new ones
        self._carry_made_topics()
        for topic in old.topics.listed:
            self._carry_topic(topic)
        self._carry_settings()
        for codes in old.curation.outside:
            self._carry_codes(codes)
        self._carry_rulings()
        self._carry_tones()

    @property
    def notes(self) -> list[str]:
        if not self.lost:
            return []
        return [f"Not every edit carried over from the earlier study: {'; '.join(self.lost)}."]

    @property
    def _topics(self) -> Topics:
        return Topics(self._new.topics, self._curation.frame, self._new.scored)

    def _append(self, edit: Edit) -> None:
        self.edits.append(edit)
        self._curation = self._curation.after([edit])

    def _add(self, action: str, topics: list[int], name: str | None = None, /, **details: Any) -> None:
        self._append(self._topics.edit(action, topics, name, **details))

    def _match(self) -> dict[int, int]:
        """Of the trained topics: by name where the new code frame has it, or else by words and documents."""
        old = self._old.topics
        new = self._new.topics
        named = {name: topic for topic, name in self._new.manifest.frame.names.items()}
        given = old.frame.names | self._old.store.manifest.frame.names
        by_name = {topic: named.pop(name) for topic, name in given.items() if name in named}
        columns = pd.Index(old.trained.terms).get_indexer(new.terms)
        before = old.trained.beta[:, columns] * (columns >= 0)
        remaining = before.sum(axis=1, keepdims=True)
        alike = matching.similarity(before / remaining.clip(1e-12), new.beta, new.overall)
        alike *= remaining > 0.5  # with its words gone, what is left of a topic is like any other
        if self.same_texts:
            raised = self._old.store.scored.raised_as_trained()
            shared = matching.agreement(raised, self._new.scored.raised_as_trained())
            alike = np.maximum(alike, shared) + 0.01 * np.minimum(alike, shared)
        alike[[topic for topic in by_name if topic < len(alike)]] = 0
        alike[:, list(by_name.values())] = 0
        return matching.match(alike) | by_name

    def _found(self, topic: int) -> list[int]:
        """The new topics that stand for an old one."""
        partners = (self._partners.get(member) for member in self._old.topics.members[topic])
        return sorted({self._curation.frame.kept_as[new] for new in partners if new is not None})

    def _free(self, name: str, own: list[int]) -> None:
        """A name that a person gave comes before one that the new training happened on."""
        for other in set(self._topics.named(name)) - set(own):
            numbered = (f"{name} ({number})" for number in count(2))
            self._add("rename", [other], next(each for each in numbered if not self._topics.named(each)))

    # Added and split topics

    def _carry_made_topics(self) -> None:
        """Each keeps its documents. What came back of a topic that was split is hidden."""
        old = self._old.topics
        made = [topic for topic in old.listed if max(old.members[topic]) in old.frame.made]
        made = [topic for topic in made if topic not in self._partners or topic < old.frame.n_trained]
        for topic in made:
            name = old.names[topic]
            replaced = self._found(topic)  # trained topics that had been merged into it
            self._free(name, [])
            details = {"heading": old.frame.headings.get(topic), "kind": old.frame.kind(topic)}
            self._append(Edit("add", (), f"Kept “{name}”", name, details, (self._kept(topic),)))
            self._partners |= dict.fromkeys(old.members[topic], len(self._curation.frame.kept_as) - 1)
            self._hide(replaced, name)
        for topic in old.frame.retired.intersection(old.members):
            self._hide(self._found(topic), old.names[topic])

    def _kept(self, topic: int) -> Source:
        """A detector that counts as the old topic did, and the texts on which it would still differ."""
        old = self._old
        source = old.proposed(topic)
        features, places = self._old_texts
        detected = Detected(imitate(features, old.store.scored.dense(source)[places] > 0))
        scored = self._new.scored
        members = old.topics.members[topic]
        rulings = old.curation.rulings.items()
        carried = old.store.scored.copies(
            text for text, ruling in rulings if ruling.final(members) is not None
        )
        raised = np.where(carried, old.store.scored.raised(source), old.coding.raises(topic))
        raising = set(old.store.scored.digests[raised].tolist())
        not_raising = set(old.store.scored.digests[~raised].tolist()) - raising
        caught = set(scored.digests[scored.raised(detected)].tolist())
        return Kept(detected, frozenset(raising - caught), frozenset(not_raising & caught))

    @cached_property
    def _old_texts(self) -> tuple[PassageFeatures, np.ndarray]:
        """As the new model reads them, and the old passage that each of those passages is."""
        store = self._old.store
        if self.same_texts:
            features = self._new.scored.features
            return features, _same_places(store.passages, features.passages)
        rows = np.sort(np.random.default_rng(0).permutation(len(store.texts))[:MOST_ROWS_READ])
        features = self._new.model.read_passages(store.texts.iloc[rows].fillna("").tolist())
        own = np.flatnonzero(np.isin(store.scored.rows, rows))
        return features, own[_same_places(store.passages.take(rows), features.passages)]

    # What was said of each topic

    def _carry_topic(self, topic: int) -> None:
        old = self._old.curation
        first = self._old.store.manifest.frame
        name = self._old.topics.names[topic]
        members = self._old.topics.members[topic]
        changes: dict[str, Any] = {}
        if topic in old.frame.descriptions:
            changes["description"] = old.frame.descriptions[topic]
        if topic < first.n_trained and old.frame.headings.get(topic) != first.headings.get(topic):
            changes["heading"] = old.frame.headings.get(topic)
        if topic < first.n_trained and old.frame.kind(topic) != first.kinds.get(topic, "subject"):
            changes["kind"] = old.frame.kind(topic)
        strictness = old.strictness.get(topic, 1) * strictness_in(old.frame.sources[topic])
        if strictness != 1 and max(members) < old.frame.n_trained:  # a kept topic has it built in
            changes["strictness"] = float(np.clip(strictness, LEAST_STRICTNESS, MOST_STRICTNESS))
        if (parent := self._old.topics.parent(topic)) is not None and self._found(parent):
            changes["within"] = self._found(parent)[0]

        if not (found := self._found(topic)):
            is_ruled = any(ruling.final(members) for ruling in self._rulings.values())
            if changes or is_ruled or len(members) > 1 or topic in {*old.frame.names, *old.frame.hidden}:
                self.lost.append(f"“{name}” did not come back")
            return
        if n_missing := len(set(members) - self._partners.keys()):
            n_found = len(members) - n_missing
            self.lost.append(f"only {n_found} of the {len(members)} topics merged as “{name}” came back")
        if len(found) > 1:
            self._add("merge", found)
        new = found[:1]
        if topic in old.frame.names and self._curation.frame.names.get(new[0]) != name:
            self._free(name, new)
            self._add("rename", new, name)
        if changes.get("description") == self._curation.frame.descriptions.get(new[0]):
            changes.pop("description", None)
        if changes:
            self._add("edit", new, **changes)
        if topic in old.locked:
            self._add("lock", new)
        if topic in old.frame.hidden:
            self._hide(new, name)

    def _hide(self, topics: list[int], name: str) -> None:
        try:
            if topics:
                self._add("hide", topics)
        except InputError:
            self.lost.append(f"“{name}” is shown, as no other topic would be")

    def _carry_settings(self) -> None:
        old = self._old.curation
        if old.frame.tone != self._old.store.manifest.frame.tone:
            self._append(Edit("tone", (), "Kept the tone", details={"tone": old.frame.tone}))
        for column, groups in old.orders.items():
            details = {"column": column, "groups": groups}
            self._append(Edit("order", (), f"Kept the order of “{column}”", details=details))

    # What was said of each row

    @cached_property
    def _groups(self) -> dict[int, list[int]]:
        """For each new topic that stands for an old one, the old ids."""
        old = self._old.topics
        return {found[0]: old.members[topic] for topic in old.listed if (found := self._found(topic))}

    @cached_property
    def _group_of(self) -> dict[int, int]:
        return {member: new for new, members in self._groups.items() for member in members}

    def _carry_codes(self, codes: Codes) -> None:
        if not self.same_texts:
            self.lost.append(f"the codes from “{codes.coder}” were for other texts")
            return
        old = self._old.store.scored
        scored = self._new.scored
        places = self._old_texts[1]
        answers = {}
        for new, members in self._groups.items():
            if said := self._old.store.deciding.answers(self._old.curation, members[0], codes):
                passages = np.flatnonzero(np.isin(places, said.passages))
                raising = np.isin(np.arange(scored.n_rows), old.rows[said.passages])
                raising[scored.rows[passages]] = False
                answers[new] = Answers(
                    said.rows, np.union1d(passages, scored.nearest_passages(raising, passages))
                )
        # A kept topic's own detector has learned from these codes already.
        trained = [new for new in answers if new < self._curation.frame.n_trained]
        carried = replace(
            codes,
            answers=answers,
            members={new: self._curation.frame.members(new) for new in answers},
            feelings=self._by_new_topic(codes.feelings),
            learned={
                new: self._learned_again(new) for new in trained if self._groups[new][0] in codes.learned
            },
        )
        self._append(
            Edit("code", (), f"Kept the codes from “{codes.coder}”", details={"codes": carried.to_json()})
        )

    def _learned_again(self, new: int) -> Detector:
        features, places = self._old_texts
        store = self._old.store
        counted = store.scored.dense(store.deciding.learned(self._old.curation, self._groups[new][0]))
        return imitate(features, counted[places] > 0)

    def _by_new_topic(self, feelings: dict[tuple[int, int], str]) -> dict[tuple[int, int], str]:
        kept = self._group_of
        return {(digest, kept[topic]): said for (digest, topic), said in feelings.items() if topic in kept}

    def _carry_tones(self) -> None:
        old = self._old.curation
        feelings = [[*key, said] for key, said in self._by_new_topic(old.tone_rulings).items()]
        saw_outcome = sorted(old.saw_outcome - old.rulings.keys())
        if feelings or saw_outcome:
            details = {"feelings": feelings, "saw_outcome": saw_outcome}
            self._append(Edit("feel", (), "Kept what else was said of single documents", details=details))

    def _carry_rulings(self) -> None:
        rulings = self._rulings
        if not rulings:
            return
        digests, rows = np.unique(self._new.scored.digests, return_index=True)
        row_of = dict(zip(digests.tolist(), rows.tolist(), strict=True))
        deciding = Deciding(self._new.scored, self._new.scored.n_rows)
        topics = self._topics
        for digest in filter(row_of.__contains__, rulings):
            details = self._ruling_details(rulings[digest], digest, row_of[digest], deciding)
            raised = tuple(new for new, members in self._groups.items() if rulings[digest].verdict(members))
            self._append(reviewing.ruling_edit(raised, topics.in_words(raised), details))
        if n_lost := len(rulings.keys() - row_of.keys()):
            self.lost.append(
                f"{n_lost:,} of {len(rulings):,} rulings were on texts that are not in this study"
            )

    def _ruling_details(self, ruling: Ruling, digest: int, row: int, deciding: Deciding) -> dict[str, Any]:
        """It corrects the new topics that have its text wrong, but no kept one, which has learned from it."""
        old = self._old.curation
        withheld = {}
        for topic, kept in enumerate(self._curation.frame.kept_as):
            members = self._groups.get(kept)
            if not (members and ruling.offered.issuperset(members)):
                withheld[topic] = members and ruling.final(members)
        teachable = set(range(self._curation.frame.n_trained)) - self._curation.locked - withheld.keys()
        pulls = [
            deciding.pull(self._curation, new, row, bool(ruling.verdict(members)))
            for new, members in self._groups.items()
            if new in teachable and not ruling.random and self._new.scored.answered[row]
        ]
        return {
            "row": row,
            "digest": digest,
            "withheld": list(withheld),
            "ruled_in": [topic for topic, final in withheld.items() if final is True],
            "ruled_out": [topic for topic, final in withheld.items() if final is False],
            "random": ruling.random and self.same_texts,
            "saw_outcome": [digest] if digest in old.saw_outcome else [],
            "pulls": [pull for pull in pulls if pull[-1]],
        }
