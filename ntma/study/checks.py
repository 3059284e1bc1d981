"""What the rows that a person reviewed at random say of each topic's count."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import special

from ntma.analysis.checking import checked_count
from ntma.analysis.regression import LEVEL
from ntma.study.edits import Ruling
from ntma.topics.sources import ScoredPassages

PAYS_FROM = 100  # random rows. With fewer, a corrected count is often the worse one: see benchmarks/checks.py
FAR_OFF = 1.5  # times the corrected count, or under it by as much
BEHIND_BELOW = 0.01  # the chance that a fair sample would be as short of any wave's rows
COLUMNS = [
    "n_checked",
    "precision",
    "recall",
    "estimate",
    "low",
    "high",
    "checked",
    "more_to_check",
    "refuted",
]

Masks = Callable[[int], np.ndarray]  # for a topic, the rows that raise it


def lottery(reviewable: np.ndarray) -> np.ndarray:
    """The rows of a mask, in the order of their drawing. A new wave keeps the order of the old rows."""
    order = np.argsort(np.random.default_rng(0).random(len(reviewable)))
    return order[reviewable[order]]


@dataclass(frozen=True, kw_only=True)
class Checks:
    """A topic's sample is the head of the lottery, as far as a person has reviewed it."""

    scored: ScoredPassages
    drawn: np.ndarray  # a mask of the rows drawn at random and their copies, reviewed yet or not
    rulings: Mapping[int, Ruling]  # by the text's digest
    waves: Sequence[int]  # their sizes; none if there is one
    members: Mapping[int, Sequence[int]]  # of each topic, as merged
    listed: Masks  # as the pages list them
    proposed: Masks  # before a ruling has the last word
    untaught: Masks  # before a ruling has taught anything

    def sample(self, topic: int, among: np.ndarray | None = None) -> np.ndarray:
        """The random rows that measure the topic's error, in all answers or in those of a mask."""
        population = self._population(among)
        return self._balanced(self._reviewed_among(topic, population), self._by_wave(population))

    def is_checked(self, topic: int) -> bool:
        if not self.rulings:
            return False
        return _pays(len(self.sample(topic)), int(self._reviewable.sum()))

    def counts(self, topics: Sequence[int], among: np.ndarray | None = None) -> pd.DataFrame:
        """By topic, for all answers or for those of a mask, which only their own random rows can correct.

        The figures are NaN until the sample is large enough to pay. A topic is `refuted` if its listed count
        is surely far off, or most of its listed answers surely do not raise it.
        """
        population = self._population(among)
        sizes = self._by_wave(population)
        rows = []
        for topic in topics:
            reviewed = self._reviewed_among(topic, population)
            sample = self._balanced(reviewed, sizes)
            checked = _pays(len(sample), sizes.sum())
            found = self._figures(topic, population, sample) if checked else {"refuted": False}
            more = 0 if checked else self._still_wanted(reviewed, sizes)
            rows.append(found | {"n_checked": len(sample), "checked": checked, "more_to_check": more})
        return pd.DataFrame(rows, pd.Index(topics, name="topic"), COLUMNS)

    def refuted(self, topics: Sequence[int]) -> list[int]:
        """By the check of all answers or of any wave: a new wave does not undo what the last one showed."""
        waves = (self._wave_of == wave for wave in range(len(self.waves)))
        verdicts = [self.counts(topics, among)["refuted"] for among in (None, *waves)]
        return np.array(topics)[np.any(verdicts, axis=0)].tolist()

    def _figures(self, topic: int, population: np.ndarray, sample: np.ndarray) -> dict[str, float]:
        """Corrections fall outside the sample, so it no longer shows the error of the listed count.

        It still shows that of the untaught answer, which is therefore the one to correct.
        """
        rows = np.flatnonzero(population)
        sample = np.searchsorted(rows, sample)
        said = self._said(topic)[rows]
        count = checked_count(self.untaught(topic)[rows], sample, said[sample], said)

        measuring = sample[self.drawn[rows][sample]]  # the others have taught the topic
        proposed = self.proposed(topic)[rows]
        error = checked_count(proposed, measuring, said[measuring])
        rightly = said[measuring][proposed[measuring]]
        mostly_wrong = special.bdtr(rightly.sum(), len(rightly), 0.5) < LEVEL / 2

        n_listed = np.count_nonzero(self.listed(topic)[rows])
        too_many = n_listed > max(count.high, count.estimate * FAR_OFF)
        too_few = n_listed < min(count.low, count.estimate / FAR_OFF)
        return count._asdict() | {
            "precision": error.precision,
            "recall": error.recall,
            "refuted": bool(too_many or too_few or mostly_wrong),
        }

    def _said(self, topic: int) -> np.ndarray:
        """By row: 1 or 0 where a ruling has settled the topic, and otherwise NaN."""
        finals = {digest: ruling.final(self.members[topic]) for digest, ruling in self.rulings.items()}
        said = np.full(len(self.drawn), np.nan)
        for side in (False, True):
            said[self.scored.copies(digest for digest, final in finals.items() if final is side)] = side
        return said

    # The sample

    @cached_property
    def _reviewable(self) -> np.ndarray:
        return self.scored.answered & (np.diff(self.scored.offsets) > 0)

    @cached_property
    def _wave_of(self) -> np.ndarray:
        sizes = self.waves or [len(self.drawn)]
        return np.repeat(np.arange(len(sizes)), sizes)

    def _population(self, among: np.ndarray | None) -> np.ndarray:
        return self._reviewable if among is None else self._reviewable & among

    def _by_wave(self, rows: np.ndarray) -> np.ndarray:
        return np.bincount(self._wave_of[rows], minlength=max(len(self.waves), 1))

    @cached_property
    def _head(self) -> np.ndarray:
        """The reviewed rows at the head of each wave's lottery, in its order.

        A row that was drawn and skipped does not end the head, but drawing alone does not lengthen it.
        Further down, a reviewed row was chosen or is a copy, and so is no fair draw.
        """
        if not self.rulings:
            return np.empty(0, int)
        order = lottery(self._reviewable)
        reviewed = self.scored.copies(self.rulings)
        at_random = [ruling.row for ruling in self.rulings.values() if ruling.random]
        in_head = np.zeros(len(reviewed), bool)
        for wave in range(self._wave_of[-1] + 1):
            rows = order[self._wave_of[order] == wave]
            none_skipped = np.logical_and.accumulate(reviewed[rows])
            all_drawn = np.logical_and.accumulate(reviewed[rows] | self.drawn[rows])
            more_follow = np.logical_or.accumulate(np.isin(rows, at_random)[::-1])[::-1]
            in_head[rows] = none_skipped | (all_drawn & more_follow)
        return order[(in_head & reviewed)[order]]

    @cached_property
    def _offered(self) -> list[frozenset[int]]:
        return [self.rulings[digest].offered for digest in self.scored.digests[self._head].tolist()]

    def _reviewed_among(self, topic: int, population: np.ndarray) -> np.ndarray:
        """With a member that was not on offer, only the yeses would be known, which is no fair sample."""
        was_offered = np.array([offered.issuperset(self.members[topic]) for offered in self._offered], bool)
        return self._head[was_offered & population[self._head]]

    def _balanced(self, rows: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """While a wave's review lags, as a new wave's does, the others give no larger a part of theirs."""
        taken = self._by_wave(rows)
        present = sizes > 0
        if present.sum() < 2:
            return rows
        chances = special.bdtr(taken[present], len(rows), sizes[present] / sizes.sum())
        behind = chances < BEHIND_BELOW / present.sum()
        if not behind.any():
            return rows
        fraction = (taken[present] / sizes[present])[behind].min()
        waves = self._wave_of[rows]
        places = pd.Series(waves).groupby(waves).cumcount().to_numpy()
        return rows[places < np.round(fraction * sizes[waves])]

    def _still_wanted(self, reviewed: np.ndarray, sizes: np.ndarray) -> int:
        """Of the population's own rows. The lottery offers first those of the waves that lag."""
        wanted = min(PAYS_FROM, sizes.sum()) * sizes / max(sizes.sum(), 1)
        lacking = (wanted - self._by_wave(reviewed)).clip(0)
        return max(1, round(lacking.sum()))


def none_checked(topics: Sequence[int]) -> pd.DataFrame:
    """`Checks.counts` where nobody can have reviewed."""
    unchecked = {"n_checked": 0, "checked": False, "more_to_check": PAYS_FROM, "refuted": False}
    return pd.DataFrame(unchecked, pd.Index(topics, name="topic")).reindex(columns=COLUMNS)


def _pays(n_sampled: int, n_rows: int) -> bool:
    """A sample of every row is exact, however few they are."""
    return n_sampled > 0 and n_sampled >= min(PAYS_FROM, n_rows)
