"""How far the coders of a study agree: the person, imported files, language models and the detectors."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd

from ntma.study.curation import Curation
from ntma.study.outside import CODER_KINDS, Codes, together
from ntma.study.snapshot import Snapshot
from ntma.study.store import TRIALS
from ntma.study.taking import IMPORTED, LANGUAGE_MODEL, learned_from, untaught
from ntma.topics.sources import Detected

PERSON = "person"
DETECTOR = "detector"
FEWEST_FOR_TRIAL = 10
_RESAMPLES = 1_000
_FIGURES = ["rows", "differ", "kappa", "precision", "recall"]


@dataclass(frozen=True)
class Trial:
    """A language model and the detectors, each against the person on the same random rows."""

    coder: str
    rows: int
    kappa: float  # over all topics together
    detector_kappa: float
    verdict: str  # "better", "worse" or "unclear"

    def __str__(self) -> str:
        conclusions = {
            "better": "It is better than they are.",
            "worse": "It is worse than they are: its codes would make the counts worse.",
            "unclear": "That is too close to tell which is better. Review more, and try it again.",
        }
        return (
            f"On {self.rows:,} documents that you reviewed at random, “{self.coder}” agrees with you at a "
            f"kappa of {self.kappa:z.2f}, and the detectors at {self.detector_kappa:z.2f}. "
            f"{conclusions[self.verdict]}"
        )


class _Coders:
    """Each one's word on a topic, as a Series of True and False by row."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.scored = snapshot.store.scored
        self.at_random = random_rows(snapshot)
        tried = [
            Codes.from_json(own["codes"]) for own in snapshot.store.read(TRIALS).values() if "codes" in own
        ]
        self.runs: dict[str, list[Codes]] = {}
        for kind in reversed(CODER_KINDS):
            for run in [*tried, *snapshot.curation.outside]:
                is_whole = run.rows.max(initial=0) < self.scored.n_rows  # a trial may have lost its wave
                # Corrected cells are disagreements by their making, and measure nothing.
                if run.kind == kind and is_whole and not run.about.get("corrections"):
                    self.runs.setdefault(self._label(run), []).append(run)

    @cached_property
    def _fair_curation(self) -> Curation:
        """A row may have taught the detectors before it was drawn, which would flatter them on it."""
        snapshot = self.snapshot
        curation = snapshot.curation
        if not len(self.at_random):
            return curation
        relearned = learned_from(snapshot, curation.outside, curation.learned)
        fair = {topic: Detected(detector, untaught(snapshot, topic)) for topic, detector in relearned.items()}
        return replace(curation, learned=curation.learned | fair)

    def _label(self, run: Codes) -> str:
        is_taken = run.coder in (PERSON, DETECTOR) or self.runs.get(run.coder, [run])[0].kind != run.kind
        return f"{run.coder} ({run.kind})" if is_taken else run.coder

    def pairs(self, topic: int) -> Iterator[tuple[str, str, pd.Series, pd.Series]]:
        """Two coders, the one with less say first, and their words on the rows that they have in common."""
        outside = {name: self.outside(name, topic) for name in self.runs}
        person = self.person(topic)
        found = []
        for name, said in outside.items():
            is_file = self.runs[name][0].kind == IMPORTED
            found.append((name, PERSON, said, person if is_file else self.at_random_only(person)))
        found.append((DETECTOR, PERSON, self.detector(topic), self.at_random_only(person)))
        found += [(later, first, outside[later], outside[first]) for first, later in combinations(outside, 2)]
        before_teaching = pd.Series(self.scored.raised(untaught(self.snapshot, topic)))
        found += [(DETECTOR, name, before_teaching, said) for name, said in outside.items()]
        for coder, against, said, truth in found:
            if len(rows := said.index.intersection(truth.index).sort_values()):
                yield coder, against, said[rows], truth[rows]

    def person(self, topic: int) -> pd.Series:
        """Not from a ruling that was not offered every member, of which only the yeses would be known."""
        members = self.snapshot.topics.members[topic]
        rulings = self.snapshot.curation.rulings.values()
        said = {each.row: each.verdict(members) for each in rulings if each.offered.issuperset(members)}
        return pd.Series(said.values(), pd.Index(said, dtype=int), bool)

    def at_random_only(self, said: pd.Series) -> pd.Series:
        return said[said.index.isin(self.at_random)]

    def outside(self, name: str, topic: int) -> pd.Series:
        answers = together(self.runs[name], self.snapshot.topics.members[topic], self.scored.rows)
        if answers is None:
            return pd.Series([], pd.Index([], dtype=int), bool)
        return pd.Series(np.isin(answers.rows, self.scored.rows[answers.passages]), answers.rows)

    def detector(self, topic: int) -> pd.Series:
        source = self.snapshot.store.deciding.detected(self._fair_curation, topic)
        return pd.Series(self.scored.raised(source))


def random_rows(snapshot: Snapshot) -> np.ndarray:
    """Those that a person coded with no proposal in view."""
    return np.array([ruling.row for ruling in snapshot.curation.rulings.values() if ruling.random], int)


def agreement(snapshot: Snapshot) -> pd.DataFrame:
    coders = _Coders(snapshot)
    found = []
    for topic in snapshot.topics.ids:
        for coder, against, said, truth in coders.pairs(topic):
            counts = _counts(said, truth).sum()
            both, only_said, only_truth, _ = counts
            with np.errstate(invalid="ignore"):
                rates = both / np.array([both + only_said, both + only_truth])
            figures = len(said), only_said + only_truth, kappa(counts.to_numpy()), *rates
            found.append((topic, snapshot.topics.names[topic], coder, against, *figures))
    return pd.DataFrame(found, columns=["topic", "name", "coder", "against", *_FIGURES])


def disagreements(snapshot: Snapshot) -> pd.DataFrame:
    """Where two outside coders differ, or one and the person. `settled` says that the person has ruled."""
    coders = _Coders(snapshot)
    columns = ["row", "topic", "name", "coder", "against", "raised_by", "settled"]
    found = []
    for topic in snapshot.topics.ids:
        settled = snapshot.store.scored.copies(coders.scored.digests[coders.person(topic).index].tolist())
        for coder, against, said, truth in coders.pairs(topic):
            if coder != DETECTOR:
                found += [
                    (
                        row,
                        topic,
                        snapshot.topics.names[topic],
                        coder,
                        against,
                        coder if raises else against,
                        settled[row],
                    )
                    for row, raises in said[said != truth].items()
                ]
    table = pd.DataFrame(found, columns=columns).astype({"row": int, "settled": bool})
    return table.sort_values(["row", "topic"], kind="stable", ignore_index=True)


def trials(snapshot: Snapshot) -> dict[str, Trial]:
    """For each language model that has read some of the random rows."""
    coders = _Coders(snapshot)
    found = {}
    for name, runs in coders.runs.items():
        if runs[0].kind != LANGUAGE_MODEL:
            continue
        own = []
        detected = []
        for topic in snapshot.topics.ids:
            said = coders.outside(name, topic)
            truth = coders.at_random_only(coders.person(topic))
            truth = truth[truth.index.isin(said.index)]
            own.append(_counts(said[truth.index], truth))
            detected.append(_counts(coders.detector(topic)[truth.index], truth))
        by_row = np.array([pd.concat(counts).groupby(level=0).sum().to_numpy() for counts in (own, detected)])
        if by_row.shape[1]:
            found[runs[0].coder] = _compared(runs[0].coder, by_row)
    return found


def _compared(coder: str, by_row: np.ndarray) -> Trial:
    """`by_row` holds the four counts of the coder and of the detectors. The rows are resampled."""
    n_rows = by_row.shape[1]
    weights = np.random.default_rng(0).multinomial(n_rows, np.full(n_rows, 1 / n_rows), _RESAMPLES)
    own, detected = np.nan_to_num(kappa(weights @ by_row))
    low, high = np.quantile(own - detected, [0.025, 0.975])
    verdict = "unclear"
    if n_rows >= FEWEST_FOR_TRIAL and low > 0:
        verdict = "better"
    elif n_rows >= FEWEST_FOR_TRIAL and high < 0:
        verdict = "worse"
    own, detected = np.nan_to_num(kappa(by_row.sum(axis=1))).tolist()
    return Trial(coder, n_rows, own, detected, verdict)


def _counts(said: pd.Series, truth: pd.Series) -> pd.DataFrame:
    """By row, a 1 under one of: both, only the first, only the second, neither."""
    cases = [said & truth, said & ~truth, ~said & truth, ~said & ~truth]
    return pd.concat(cases, axis=1).astype(int)


def kappa(counts: np.ndarray) -> np.ndarray:
    """Cohen's, from a last axis of `_counts`. NaN where both say the same of every row."""
    both, first, second, neither = np.moveaxis(counts.astype(float), -1, 0)
    by_chance = (both + first) * (first + neither) + (both + second) * (second + neither)
    with np.errstate(invalid="ignore"):
        return 2 * (both * neither - first * second) / by_chance
