"""A study under one state of its edits."""

import zlib
from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ntma.errors import InputError
from ntma.files import to_json
from ntma.study.coding import Coding, feelings
from ntma.study.edits import Curation, Log, Ruling
from ntma.study.naming import code_parts
from ntma.study.observations import TONES
from ntma.study.store import EDITS, Store, reading
from ntma.study.topics import Topics
from ntma.text.contacts import mask_contacts
from ntma.topics.frame import Detected, Ruled, Source
from ntma.topics.teaching import Detector, teach

if TYPE_CHECKING:
    from ntma.model import TopicModel

Rows = Sequence[int] | np.ndarray


class Snapshot:
    """Everything is worked out on first use. The next snapshot starts from what this one already knows."""

    def __init__(self, store: Store, log: Log, earlier: "Snapshot | None" = None) -> None:
        self.store, self.log = store, log
        done, curation = 0, Curation(store.manifest.frame)
        if earlier and log.edits[: len(earlier.log.edits)] == earlier.log.edits:
            done, curation = len(earlier.log.edits), earlier.curation
        with reading(store.folder / EDITS):
            self.curation: Curation = curation.after(log.edits[done:])
        self.taught: dict[str, Detected] = {}  # by what each was taught from
        self._taught_before: dict[str, Detected] = (
            (earlier.taught or earlier._taught_before) if earlier else {}
        )

    @cached_property
    def topics(self) -> Topics:
        return Topics(self.store.topics, self.curation.frame, self.store.scored)

    @cached_property
    def coding(self) -> Coding:
        sources = {topic: self._ruled(topic) for topic in self.topics.members}
        return Coding(self.topics, sources, self.store.scored, self.store.shares, self.store.tone)

    @cached_property
    def verdicts(self) -> dict[int, dict[int, tuple[Ruling, bool]]]:
        """For each topic, the rulings that speak of it by digest, and whether each raises it."""
        return {
            topic: {
                digest: (ruling, verdict)
                for digest, ruling in self.curation.rulings.items()
                if (verdict := ruling.verdict(members)) is not None
            }
            for topic, members in self.topics.members.items()
        }

    @cached_property
    def proposals(self) -> dict[int, Source]:
        """The model's own answer for each topic: taught by rulings, but not overruled by them."""
        return {topic: self._teach(topic, source) for topic, source in self.curation.frame.sources.items()}

    def _teach(self, topic: int, source: Source) -> Source:
        lessons = sorted(
            (ruling.row, raises) for ruling, raises in self.verdicts[topic].values() if not ruling.random
        )
        if not lessons:
            return source
        key = "-".join(f"{zlib.crc32(to_json(part).encode()):08x}" for part in (source.to_json(), lessons))
        if key in self._taught_before:
            taught = self._taught_before[key]
        elif key in self.store.taught:
            taught = Detected(Detector.from_json(self.store.taught[key]), source)
        else:
            scored, (rows, raises) = self.store.scored, map(np.array, zip(*lessons, strict=True))
            detector = teach(scored.features, scored.dense(source), rows, raises)
            if detector is None:
                return source
            taught = Detected(detector, source)
        return self.taught.setdefault(key, taught)

    def taught_json(self) -> dict[str, Any]:
        """To be saved, so that the next process counts as this one does without teaching again."""
        _ = self.proposals
        return {key: taught.detector.to_json() for key, taught in self.taught.items()}

    def _ruled(self, topic: int) -> Source:
        members = self.topics.members[topic]
        said = {digest: ruling.final(members) for digest, ruling in self.curation.rulings.items()}
        raising, not_raising = (
            frozenset(digest for digest, final in said.items() if final is side) for side in (True, False)
        )
        source = self.proposals[topic]
        return Ruled(source, raising, not_raising) if raising or not_raising else source

    @cached_property
    def reviewed(self) -> pd.Series:
        return pd.Series(self.store.scored.copies(self.curation.rulings), self.coding.index, name="reviewed")

    @property
    def drawn(self) -> np.ndarray:
        """A mask of the rows drawn at random and their copies, reviewed yet or not."""
        return self.store.scored.copies(self.store.scored.digests[self.store.drawn].tolist())

    @cached_property
    def lottery(self) -> np.ndarray:
        """The rows that can be reviewed, in the order of their drawing. A new wave keeps the old order."""
        scored = self.store.scored
        order = np.argsort(np.random.default_rng(0).random(scored.n_rows))
        return order[(scored.answered & (np.diff(scored.offsets) > 0))[order]]

    @cached_property
    def _fair_rows(self) -> np.ndarray:
        """Past the first row that was never drawn, as after a new wave, the draws are no fair sample."""
        return self.lottery[np.logical_and.accumulate((self.drawn | self.reviewed.to_numpy())[self.lottery])]

    def checking_rows(self, topic: int) -> np.ndarray:
        """The random sample that measures the topic's error."""
        members = self.topics.members[topic]
        digests = [digest for digest, ruling in self.curation.rulings.items() if ruling.checks(members)]
        if not digests:
            return np.empty(0, int)
        return self._fair_rows[self.store.scored.copies(digests)[self._fair_rows]]

    @cached_property
    def model(self) -> "TopicModel":
        """Descriptions are masked, as people paste documents into them."""
        store, frame, model = self.store, self.curation.frame, copy(self.store.model)
        non_answers = [
            *store.corpus.roles.non_answers,
            *store.texts[~store.scored.answered].dropna().unique(),
        ]
        coded = replace(
            frame,
            sources=self.coding.sources,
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
        coding, table = self.coding, self.topics.table
        shares = self.store.topics.sizes
        if self.store.weights is not None or self.curation.frame.made or self.store.manifest.waves:
            shares = coding.mean_shares(self.store.has_topics, self.store.weights)
        figures = {
            "mentions": [int(coding.raises(topic).sum()) for topic in table.index],
            "share": [float(shares[list(members)].sum()) for members in table["members"]],
        }
        if coding.passage_tone is not None:
            felt = [feelings(coding.tone_of(topic)[coding.raises(topic)]) for topic in table.index]
            figures |= {tone: [int((kinds == tone).sum()) for kinds in felt] for tone in TONES}
        checked = [len(self.checking_rows(topic)) > 0 for topic in table.index]
        return table[["name"]].assign(**figures).join(table.drop(columns="name")).assign(checked=checked)

    @cached_property
    def visible_topics(self) -> pd.DataFrame:
        return self.all_topics.loc[self.topics.ids].drop(columns="hidden")

    @cached_property
    def headings(self) -> pd.DataFrame:
        mentioned, groups = self.coding.mentioned, self.visible_topics.groupby("heading").groups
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
        n, given = len(self.store.rows), np.asarray(rows)
        if given.size and (given.dtype.kind not in "iu" or given.min() < 0 or given.max() >= n):
            wrong = given[(given < 0) | (given >= n)] if given.dtype.kind in "iu" else given
            raise InputError(f"There is no row {wrong.flat[0]}. Rows run from 0 to {n - 1}.")
        return given.astype(int)

    def checked_row(self, row: int) -> int:
        return int(self.checked_rows([row])[0])

    def export(self, rows: Rows | None, columns: Sequence[str] | None, out_of_fold: bool) -> pd.DataFrame:
        store, source = self.store, self.store.corpus.table
        if unknown := [name for name in columns or () if name not in source.columns]:
            raise InputError(f"The corpus has no column “{unknown[0]}”. It has: {', '.join(source.columns)}.")
        at = slice(None) if rows is None else self.checked_rows(rows)
        results, probabilities = (
            store.rows.filter(["status", "split", "prediction", "confidence"]),
            store.probabilities,
        )
        if (folds := store.out_of_fold) is not None and out_of_fold:
            results, probabilities = results.assign(**folds[["prediction", "confidence"]]), None
        elif folds is not None:
            results = results.assign(out_of_fold_prediction=folds["prediction"])
        if self.curation.rulings:
            results = results.assign(reviewed=self.reviewed.astype(np.int8))
        source = source.iloc[at] if columns is None else source.iloc[at][list(columns)]
        return self.coding.export(source, results.iloc[at], probabilities, store.manifest.outcome)
