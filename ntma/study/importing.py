"""Taking codes back in: ntma's own sheet after corrections, last year's file, or a second coder's work."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from ntma.coders.sheet import Found
from ntma.corpus.wording import counted
from ntma.errors import InputError
from ntma.study.edits import Edit, tidy_name
from ntma.study.proposing import additions
from ntma.study.snapshot import Snapshot
from ntma.study.taking import IMPORTED, Said, codable, coding_edit

MOST_NEW_TOPICS = 200


@dataclass(frozen=True, eq=False)
class Import:
    """What an import does. Nothing is saved until its `edit` is."""

    found: Found
    before: Snapshot
    edit: Edit | None  # None if no cell was changed
    said: dict[int, Said]
    outcome_seen: bool

    def edit_for(self, now: Snapshot) -> Edit:
        is_same = now.store.identity == self.before.store.identity and now.log == self.before.log
        if self.edit is None or not is_same:
            raise InputError("The study has changed since this preview, so nothing was imported. Look again.")
        return self.edit

    @cached_property
    def after(self) -> Snapshot:
        return self.before.after(self.edit) if self.edit else self.before

    @property
    def new_topics(self) -> list[str]:
        n_before = len(self.before.curation.frame.kept_as)
        return [self.after.topics.names[topic] for topic in self.said if topic >= n_before]

    @cached_property
    def rows(self) -> np.ndarray:
        """Those that the file codes or corrects."""
        return np.unique(np.concatenate([[], *(own.raises.index for own in self.said.values())]).astype(int))

    @cached_property
    def changes(self) -> pd.DataFrame:
        """Each mention that is added, removed or given another tone. `taught` marks those that follow."""
        parts = []
        for topic, own in self.said.items():
            was, was_felt = self._state(self.before, topic)
            now, now_felt = self._state(self.after, topic)
            rows = np.flatnonzero(
                (was != now) | ((was_felt != now_felt) & np.isin(was_felt.index, list(own.tones)))
            )
            change = np.select([was[rows] == now[rows], now[rows]], ["tone", "added"], "removed")
            part = {"row": rows, "topic": topic, "name": self.after.topics.names[topic], "change": change}
            parts.append(pd.DataFrame(part | {"taught": ~np.isin(rows, own.raises.index)}))
        if not parts:
            return pd.DataFrame(columns=["row", "topic", "name", "change", "taught"]).astype({"taught": bool})
        return pd.concat(parts).sort_values(["taught", "row"], kind="stable", ignore_index=True)

    @property
    def counts(self) -> pd.DataFrame:
        """Each topic's mentions before and after."""
        figures = {
            topic: [self.after.topics.names[topic]]
            + [int(self._state(snapshot, topic)[0].sum()) for snapshot in (self.before, self.after)]
            for topic in self.said
        }
        table = pd.DataFrame.from_dict(figures, "index", columns=["name", "before", "after"])
        return table.rename_axis("topic")

    @property
    def notes(self) -> list[str]:
        notes = list(self.found.notes)
        overruled = sum(
            np.count_nonzero(self.after.coding.raises(topic)[own.raises.index] != own.raises.to_numpy(bool))
            for topic, own in self.said.items()
        )
        if overruled:
            notes.append(
                f"Not taken: {counted(int(overruled), 'code')} on which a person has ruled otherwise."
            )
        if self.outcome_seen and self.edit:
            notes.append(
                "The sheet shows the outcome, so these rows are counted, but leave the tests against it."
            )
        return notes

    def __str__(self) -> str:
        return " ".join([self.summary, *self.notes])

    @property
    def summary(self) -> str:
        if self.edit is None:
            return "No code or tone has been changed in this sheet."
        own = self.changes[~self.changes["taught"]]["change"].value_counts()
        words = [
            f"The file {'corrects' if self.found.are_changes else 'codes'} {counted(len(self.rows), 'row')}.",
            f"It adds {counted(own.get('added', 0), 'mention')} and removes {own.get('removed', 0):,}.",
        ]
        if "tone" in own:
            words.append(f"It changes {counted(own['tone'], 'tone')}.")
        if n_taught := self.changes["row"][self.changes["taught"]].nunique():
            words.append(f"What the detectors learn from it moves {counted(n_taught, 'other row')}.")
        if self.new_topics:
            words.append(f"It brings {counted(len(self.new_topics), 'new topic')}.")
        if n_hidden := len(set(self.before.topics.ids) - set(self.after.topics.ids)):
            words.append(f"It hides {counted(n_hidden, 'topic')}.")
        return " ".join(words)

    @staticmethod
    def _state(snapshot: Snapshot, topic: int) -> tuple[np.ndarray, pd.Series]:
        n_rows = snapshot.store.scored.n_rows
        if topic not in snapshot.topics.members:
            return np.zeros(n_rows, bool), pd.Series(np.zeros(n_rows))
        return snapshot.coding.raises(topic), pd.Series(snapshot.coding.feelings_of(topic))


def planned(snapshot: Snapshot, found: Found, coder: str, outcome_seen: bool | None) -> Import:
    """`outcome_seen=None` goes by whether the sheet shows the outcome."""
    coder = tidy_name(coder)
    snapshot.store.scored.check_teachable()
    outcome_seen = found.shows_outcome if outcome_seen is None else outcome_seen
    outcome_seen = outcome_seen and snapshot.store.manifest.outcome is not None
    is_codable = codable(snapshot.store.scored)[found.ticks.index]
    if n_blank := int(found.ticks[~is_codable].any(axis=1).sum()):
        note = f"Left out: {counted(n_blank, 'coded row')} whose answer is blank or a non-answer."
        found = replace(found, notes=[*found.notes, note])
    ticks = found.ticks[is_codable].dropna(axis=1, how="all")
    if ticks.empty and not found.are_changes:
        raise InputError(f"No answer has a code under “{found.columns}”. Choose other columns.")
    if ticks.empty:
        return Import(found, snapshot, None, {}, outcome_seen)

    by_name = [name for name in ticks if name not in found.ids]
    if (n_new := sum(not snapshot.topics.named(name) for name in by_name)) > MOST_NEW_TOPICS:
        raise InputError(
            f"“{found.columns}” would bring {n_new:,} new topics, and the limit is {MOST_NEW_TOPICS}. "
            "Are these the columns that hold the codes?"
        )
    edits, ids = additions(snapshot, {name: {} for name in by_name})
    ids |= found.ids
    said = {}
    for topic in dict.fromkeys(ids[name] for name in ticks):
        names = [name for name in ticks if ids[name] == topic]
        raises = ticks[names].dropna(how="all").any(axis=1).astype(bool)
        tones = found.tones.reindex(index=raises.index[raises], columns=names).stack().dropna().droplevel(1)
        said[topic] = Said(raises, tones=tones.to_dict())

    # Corrections of a topic that is there move their neighbours. Whole columns of codes teach it anew.
    corrected = {topic: said[topic] for topic in found.ids.values() if topic in said and found.are_changes}
    coded = {topic: own for topic, own in said.items() if topic not in corrected}
    for part in filter(None, (coded, corrected)):
        now = snapshot.after(Edit.several("", edits))
        edits.append(
            coding_edit(
                now, coder, IMPORTED, part, outcome_seen=outcome_seen, are_corrections=part is corrected
            )
        )
    if found.hide_others and not found.are_changes:
        edits.append(Edit("hide", tuple(topic for topic in snapshot.topics.ids if topic not in said), ""))
    n_rows = int(ticks.notna().any(axis=1).sum())
    summary = f"Imported the codes of “{coder}” for {counted(n_rows, 'row')}"
    return Import(found, snapshot, Edit.several(summary, edits), said, outcome_seen)
