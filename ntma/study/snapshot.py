"""A study under one state of its edits."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ntma.errors import InputError
from ntma.study.checks import Checks
from ntma.study.coding import Coding
from ntma.study.curation import Curation
from ntma.study.edits import Edit, Log
from ntma.study.feelings import FEELINGS, Feelings, counts_as
from ntma.study.naming import code_parts
from ntma.study.outside import CODER_KINDS, weakest_first
from ntma.study.store import EDITS, Store, reading
from ntma.study.topics import Topics
from ntma.text.contacts import mask_contacts
from ntma.topics.sources import Coded, Source, leaving_out

if TYPE_CHECKING:
    from ntma.model import TopicModel

Rows = Sequence[int] | np.ndarray
CODED_BY = ("detector", *CODER_KINDS, "person")


class Snapshot:
    """Everything is worked out on first use. The next snapshot starts from what this one already knows."""

    def __init__(self, store: Store, log: Log, earlier: "Snapshot | None" = None) -> None:
        self.store = store
        self.log = log
        with reading(store.folder / EDITS):
            if earlier and earlier._leads_to(log):
                done = len(earlier.log.edits)
                curation = earlier.curation
            else:
                done = log.n_format_2
                curation = Curation(store.manifest.frame).after(log.edits[:done]).with_lessons()
            self.curation: Curation = curation.after(log.edits[done:])

    def _leads_to(self, log: Log) -> bool:
        done = len(self.log.edits)
        return done >= log.n_format_2 and log.edits[:done] == self.log.edits

    def after(self, edit: Edit) -> "Snapshot":
        """Nothing is saved."""
        return Snapshot(self.store, self.log.after(edit), self)

    @cached_property
    def topics(self) -> Topics:
        return Topics(self.store.topics, self.curation.frame, self.store.scored)

    @cached_property
    def coding(self) -> Coding:
        store = self.store
        sources = {topic: store.deciding.final(self.curation, topic) for topic in self.topics.members}
        return Coding(self.topics, sources, store.scored, store.shares, self._feelings())

    @property
    def has_tone(self) -> bool:
        return self.store.tone is not None and self.curation.frame.tone != "off"

    def _feelings(self) -> Feelings | None:
        curation = self.curation
        if self.store.tone is None or not self.has_tone:
            return None
        coded: dict[tuple[int, int], str] = {}
        for run in weakest_first(curation.outside):
            coded |= run.feelings
        teaching = dict(curation.tone_rulings)
        coded |= {mention: teaching.pop(mention) for mention in curation.final_tones}
        return Feelings(self.store.scored, self.store.tone, curation.frame.tone, teaching, coded)

    def proposed(self, topic: int) -> Source:
        """Before a person has the last word."""
        return self.store.deciding.proposed(self.curation, topic)

    def detected(self, topic: int) -> Source:
        """The detector's own answer: taught, but overruled by nobody."""
        return self.store.deciding.detected(self.curation, topic)

    def taught_in_format_2(self) -> dict[str, Any] | None:
        """To be saved before a wave is added, whose rows would change what is taught."""
        _ = self.coding
        return self.store.deciding.taught.to_json() or None

    @cached_property
    def reviewed(self) -> pd.Series:
        return pd.Series(self.store.scored.copies(self.curation.rulings), self.coding.index, name="reviewed")

    @cached_property
    def coded_by(self) -> pd.Series:
        codes = np.zeros(self.store.scored.n_rows, np.int8)
        for run in self.curation.outside:
            codes[run.rows] = codes[run.rows].clip(min=CODED_BY.index(run.kind))
        codes[self.reviewed] = CODED_BY.index("person")
        return pd.Series(pd.array(CODED_BY, dtype="str").take(codes), self.coding.index, name="coded_by")

    @property
    def drawn(self) -> np.ndarray:
        """A mask of the rows drawn at random and their copies, reviewed yet or not."""
        return self.store.scored.copies(self.store.scored.digests[self.store.drawn].tolist())

    @cached_property
    def checks(self) -> Checks:
        store = self.store
        waves = store.manifest.waves
        return Checks(
            scored=store.scored,
            drawn=self.drawn,
            rulings=self.curation.rulings,
            waves=list(waves.sizes.values()) if waves else [],
            members=self.topics.members,
            listed=self.coding.raises,
            proposed=lambda topic: store.scored.raised(self.proposed(topic)),
            untaught=lambda topic: store.scored.raised(store.deciding.untaught(self.curation, topic)),
        )

    @cached_property
    def model(self) -> "TopicModel":
        """Descriptions are masked, as people paste documents into them."""
        store = self.store
        frame = self.curation.frame
        model = copy(store.model)
        non_answers = [
            *store.corpus.roles.non_answers,
            *store.texts[~store.scored.answered].dropna().unique(),
        ]
        uncoded = leaving_out(Coded)
        coded = replace(
            frame,
            sources={topic: uncoded(source) for topic, source in self.coding.sources.items()},
            made={topic: uncoded(source) for topic, source in frame.made.items()},
            default_names=self.topics.names,
            descriptions={topic: mask_contacts(text) for topic, text in frame.descriptions.items()},
            non_answers=set(model.fitted_.tokenise(non_answers).digests.tolist()),
        )
        model.curation_ = {"frame": coded.to_json()}
        if not model.text_columns_ and not (model.outcome_ and model.outcome_.column):  # as in format 1
            roles = store.corpus.roles
            model.describe(column=roles.label, scale=roles.scale, text_columns=roles.text)
        if model.code_frame:
            entries = map(code_parts, model.code_frame)
            model.code_frame = [(name, mask_contacts(text), heading) for name, text, heading in entries]
        return model

    @cached_property
    def all_topics(self) -> pd.DataFrame:
        coding = self.coding
        table = self.topics.table
        shares = self.store.topics.sizes
        if self.store.weights is not None or self.curation.frame.made or self.store.manifest.waves:
            shares = coding.mean_shares(self.store.has_topics, self.store.weights)
        figures = {
            "mentions": [int(coding.raises(topic).sum()) for topic in table.index],
            "share": [float(shares[list(members)].sum()) for members in table["members"]],
        }
        for feeling in FEELINGS if self.has_tone else ():
            felt = (counts_as(coding.feelings_of(topic), feeling) for topic in table.index)
            figures[feeling] = [int(rows.sum()) for rows in felt]
        state = {
            "strictness": [self.curation.strictness.get(topic, 1.0) for topic in table.index],
            "locked": table.index.isin(self.curation.locked),
            "checked": [self.checks.is_checked(topic) for topic in table.index],
        }
        return table[["name"]].assign(**figures).join(table.drop(columns="name")).assign(**state)

    @cached_property
    def visible_topics(self) -> pd.DataFrame:
        return self.all_topics.loc[self.topics.ids].drop(columns="hidden")

    @cached_property
    def headings(self) -> pd.DataFrame:
        mentioned = self.coding.mentioned
        groups = self.visible_topics.groupby("heading").groups
        rows = [(name, ids.tolist(), int(mentioned[ids].any(axis=1).sum())) for name, ids in groups.items()]
        table = pd.DataFrame(rows, columns=["heading", "topics", "mentions"]).set_index("heading")
        return table.sort_values("mentions", ascending=False, kind="stable")

    @cached_property
    def documents(self) -> pd.DataFrame:
        rows = self.store.rows
        parts = [
            self.store.texts,
            rows[["status", "split", "n_tokens", "n_terms"]],
            self.coding.main,
            rows.filter(["label", "prediction", "confidence", "error"]),
        ]
        return pd.concat(parts, axis=1).rename_axis("row")

    def checked_rows(self, rows: Rows) -> np.ndarray:
        n = len(self.store.rows)
        given = np.asarray(rows)
        if given.size and (given.dtype.kind not in "iu" or given.min() < 0 or given.max() >= n):
            wrong = given[(given < 0) | (given >= n)] if given.dtype.kind in "iu" else given
            raise InputError(f"There is no row {wrong.flat[0]}. Rows run from 0 to {n - 1}.")
        return given.astype(int)

    def checked_row(self, row: int) -> int:
        return int(self.checked_rows([row])[0])

    def export(self, rows: Rows | None, columns: Sequence[str] | None, out_of_fold: bool) -> pd.DataFrame:
        store = self.store
        source = store.corpus.table
        if unknown := [name for name in columns or () if name not in source.columns]:
            raise InputError(f"The corpus has no column “{unknown[0]}”. It has: {', '.join(source.columns)}.")
        at = slice(None) if rows is None else self.checked_rows(rows)
        results = store.rows.filter(["status", "split", "prediction", "confidence"])
        probabilities = store.probabilities
        if (folds := store.out_of_fold) is not None and out_of_fold:
            results = results.assign(**folds[["prediction", "confidence"]])
            probabilities = None
        elif folds is not None:
            results = results.assign(out_of_fold_prediction=folds["prediction"])
        if self.curation.rulings:
            results = results.assign(reviewed=self.reviewed.astype(np.int8))
        if self.curation.outside:
            results = results.assign(coded_by=self.coded_by)
        source = source.iloc[at] if columns is None else source.iloc[at][list(columns)]
        return self.coding.export(source, results.iloc[at], probabilities, store.manifest.outcome)
