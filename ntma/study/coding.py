"""Which texts raise which topics, and in what tone: a study's own texts, or new ones."""

from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from ntma.outcomes import Outcome
from ntma.study.feelings import NONE, Feelings, named
from ntma.study.topics import Topics
from ntma.topics.sources import WHOLE_TEXT_SHARE, Counted, ScoredPassages, Source, WholeTexts

MOST_PROBABILITY_COLUMNS = 30
ADDED_WEIGHT = 2  # against trained topics in one passage: a person asked for the added one


class Coding:
    """Everything is worked out on first use, and then kept."""

    def __init__(
        self,
        topics: Topics,
        sources: dict[int, Source],
        scored: ScoredPassages,
        shares: np.ndarray,
        feelings: Feelings | None,
    ) -> None:
        """`shares` are the model's. Without `feelings`, mentions have no tone."""
        self.topics = topics
        self.sources = sources
        self.scored = scored
        self.trained_shares = shares
        self.passage_tone = feelings.tone if feelings else None
        self.index = pd.RangeIndex(scored.n_rows, name="row")
        self._feelings = feelings
        self._felt: dict[int, np.ndarray] = {}

    def counted(self, topic: int) -> Counted:
        """Hidden and split topics too have passages."""
        return self.scored.counted(self.sources[self.topics.resolve(topic)])

    def raises(self, topic: int) -> np.ndarray:
        return self.scored.raised(self.sources[self.topics.resolve(topic)])

    @cached_property
    def mentioned(self) -> pd.DataFrame:
        raised = np.array([self.raises(topic) for topic in self.topics.ids]).T
        return pd.DataFrame(raised, self.index, self.topics.index, copy=False)

    @cached_property
    def other(self) -> pd.Series:
        return pd.Series(
            self.scored.answered & ~self.mentioned.to_numpy().any(axis=1), self.index, name="other"
        )

    @cached_property
    def strengths(self) -> sparse.csr_matrix:
        """Passages by visible topics."""
        passages, strengths = zip(*map(self.counted, self.topics.ids), strict=True)
        columns = np.concatenate(strengths), np.concatenate(passages), np.cumsum([0, *map(len, passages)])
        return sparse.csc_matrix(columns, shape=(self.scored.n_passages, len(passages))).tocsr()

    def feelings_of(self, topic: int) -> np.ndarray:
        """The code of each row's feeling; `NONE` where it does not raise the topic, or has no tone."""
        topic = self.topics.resolve(topic)
        if (feelings := self._feelings_for(topic)) is None:
            return np.full(self.scored.n_rows, NONE, np.int8)
        if topic not in self._felt:
            self._felt[topic] = feelings.of_mentions(self.counted(topic).passages, self.topics.members[topic])
        return self._felt[topic]

    def passage_feelings(self, topic: int) -> np.ndarray:
        """The same for each of the topic's `counted` passages."""
        topic = self.topics.resolve(topic)
        passages = self.counted(topic).passages
        if (feelings := self._feelings_for(topic)) is None:
            return np.full(len(passages), NONE, np.int8)
        return feelings.of_passages(passages, self.topics.members[topic])

    def _feelings_for(self, topic: int) -> Feelings | None:
        """The question settles only answers that name something: "Nothing to add" is no complaint."""
        if self._feelings and self.topics.frame.kind(topic) == "general":
            return self._feelings.unsettled()
        return self._feelings

    @cached_property
    def feelings(self) -> pd.DataFrame:
        felt = {topic: named(self.feelings_of(topic)) for topic in self.topics.ids}
        return pd.DataFrame(felt, self.index).rename_axis(columns="topic")

    def tone_of(self, topic: int) -> np.ndarray:
        """Each row's mean over the passages that count for the topic; NaN where none does."""
        if self.passage_tone is None:
            return np.full(self.scored.n_rows, np.nan, np.float32)
        passages = self.counted(topic).passages
        rows = self.scored.rows[passages]
        totals = np.bincount(rows, self.passage_tone[passages], self.scored.n_rows)
        with np.errstate(invalid="ignore"):
            return (totals / np.bincount(rows, minlength=self.scored.n_rows)).astype(np.float32)

    @cached_property
    def tone(self) -> pd.DataFrame | None:
        if self.passage_tone is None:
            return None
        tone = np.array([self.tone_of(topic) for topic in self.topics.ids]).T
        return pd.DataFrame(tone, self.index, self.topics.index, copy=False)

    # Shares of text

    @cached_property
    def shares_by_id(self) -> np.ndarray:
        """Parts divide their parent's share. An added topic takes its own from all the others."""
        frame = self.topics.frame
        if not frame.made:
            return self.trained_shares
        shares = np.pad(self.trained_shares, [(0, 0), (0, len(frame.made))])
        for topic in frame.made:
            if (parent := frame.parents.get(topic)) is not None:
                parts = [part for part, other in frame.parents.items() if other == parent]
                if topic == parts[0]:
                    shares[:, parts] = shares[:, parent].sum(axis=1, keepdims=True) * self._proportions(parts)
            else:
                passages, strengths = self._own_passages(topic)
                rivals = np.asarray(self.scored.strengths[passages].sum(axis=1)).ravel()
                taken = self._words_in(
                    passages, ADDED_WEIGHT * strengths / (ADDED_WEIGHT * strengths + rivals)
                )
                shares *= (1 - taken)[:, None]
                shares[:, topic] = taken
        shares[np.isnan(shares[:, 0])] = np.nan
        return shares

    def _own_passages(self, topic: int) -> Counted:
        is_alone = self.topics.members.get(topic) == [topic]
        return self.counted(topic) if is_alone else self.scored.counted(self.topics.frame.made[topic])

    def _words_in(self, passages: np.ndarray, weights: np.ndarray | float) -> np.ndarray:
        """The part of each row's words that lies in these passages."""
        scored = self.scored
        sizes = scored.features.passages.sizes
        inside = np.bincount(scored.rows[passages], sizes[passages] * weights, scored.n_rows)
        return inside / np.bincount(scored.rows, sizes, scored.n_rows).clip(1)

    def _proportions(self, parts: list[int]) -> np.ndarray:
        """A row that raises none of the parts has them in their usual proportions."""
        amounts = np.column_stack([self._words_in(self._own_passages(part).passages, 1) for part in parts])
        amounts[~amounts.any(axis=1)] = amounts.sum(axis=0) + 1e-12
        return amounts / amounts.sum(axis=1, keepdims=True)

    @cached_property
    def shares(self) -> pd.DataFrame:
        return pd.DataFrame(self.topics.fold(self.shares_by_id), self.index, self.topics.index, copy=False)

    def share_of(self, topic: int) -> np.ndarray:
        return self.shares_by_id[:, self.topics.members[self.topics.resolve(topic)]].sum(axis=1)

    def mean_shares(self, rows: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        """By id, over those of the rows in a mask that have shares."""
        has_shares = rows & ~np.isnan(self.shares_by_id[:, 0])
        weights = np.ones(has_shares.sum()) if weights is None else weights[has_shares]
        with np.errstate(invalid="ignore"):
            return np.einsum("i,ik->k", weights, self.shares_by_id[has_shares]) / weights.sum()

    def main_positions(self, shares: np.ndarray) -> np.ndarray:
        """Of each row's largest visible topic, or −1. A trace does not claim a hidden topic's text."""
        position = shares.argmax(axis=1)
        share = shares[np.arange(len(shares)), position]
        is_trace = (share < WHOLE_TEXT_SHARE) & (shares.sum(axis=1) < 0.5)
        return np.where(np.isnan(share) | is_trace, -1, position)

    def main_topic(self, shares_by_id: np.ndarray) -> int | None:
        position = self.main_positions(self.topics.fold(shares_by_id)[None])[0]
        return None if position < 0 else self.topics.ids[position]

    @cached_property
    def main(self) -> pd.DataFrame:
        """Each row's largest topic among those that it raises."""
        shares = self.shares.to_numpy()
        rows = np.arange(self.scored.n_rows)
        if isinstance(self.scored, WholeTexts):
            position = self.main_positions(shares)
        else:
            raised = self.mentioned.to_numpy()
            position = np.where(raised.any(axis=1), np.where(raised, shares, -1).argmax(axis=1), -1)
        names = pd.array([self.topics.names[topic] for topic in self.topics.ids], dtype="str")
        return pd.DataFrame(
            {
                "topic": pd.array(self.topics.ids, dtype="Int64").take(position, allow_fill=True),
                "topic_name": names.take(position, allow_fill=True),
                "topic_share": np.where(position < 0, np.nan, shares[rows, position]),
            },
            self.index,
        )

    def export(
        self,
        source: pd.DataFrame,
        results: pd.DataFrame,
        probabilities: np.ndarray | None,
        outcome: Outcome | None,
    ) -> pd.DataFrame:
        """The input's columns as typed and then the results, for the rows of `results`."""
        rows = results.index.to_numpy()
        parts = [results]
        if outcome and probabilities is not None and len(outcome.classes) <= MOST_PROBABILITY_COLUMNS:
            parts.append(
                pd.DataFrame(probabilities[rows], columns=outcome.classes).add_prefix("probability_")
            )
        names = [f"{topic} {self.topics.names[topic]}" for topic in self.topics.ids]
        unanswered = ~self.scored.answered[rows]
        marks = {
            f"mentions_{name}": pd.arrays.IntegerArray(raised[rows].astype(np.int8), unanswered)
            for name, raised in zip(names, self.mentioned.to_numpy().T, strict=True)
        }
        shares = pd.DataFrame(self.shares.to_numpy()[rows], columns=names).add_prefix("topic_")
        parts += [self.main.iloc[rows], pd.DataFrame(marks), shares]
        added = pd.concat([part.set_axis(results.index) for part in parts], axis=1)
        taken = {str(name).casefold() for name in source.columns}

        def free_name(name: str) -> str:
            return free_name(f"ntma_{name}") if name.casefold() in taken else name

        return pd.concat([source.set_axis(results.index), added.rename(columns=free_name)], axis=1)
