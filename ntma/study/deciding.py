"""Who decides a row's topics.

The first that has an answer for a row and a topic decides: a person's ruling, an imported code, a language
model's code, the detector. Each of the first three also teaches the detector.
"""

from functools import lru_cache, reduce
from typing import Any

import numpy as np

from ntma.study.curation import Curation
from ntma.study.format_2 import Taught
from ntma.study.outside import Codes, overlaid, weakest_first
from ntma.topics.sources import (
    Answers,
    Coded,
    Corrected,
    Ruled,
    ScoredPassages,
    Source,
    Strict,
    Within,
    without,
)
from ntma.topics.teaching import Detector, corrected, correcting_pull


class Deciding:
    """Gives each topic's source under some state of the edits. What an edit leaves alone is made once."""

    def __init__(
        self, scored: ScoredPassages, n_first_wave: int, taught_in_format_2: dict[str, Any] | None = None
    ) -> None:
        """Only the first wave's rows say what is typical of a topic, so a new wave moves no old row."""
        self.scored = scored
        self.taught = Taught(scored, taught_in_format_2 or {})
        self._n_first_wave = n_first_wave
        kept = 4 * scored.strengths.shape[1] + 200
        self._pull = lru_cache(kept)(self._pull_of)
        self._answers = lru_cache(kept)(self._answers_of)

    def final(self, curation: Curation, topic: int) -> Source:
        """What is counted."""
        members = curation.frame.members(topic)
        said = {digest: ruling.final(members) for digest, ruling in curation.rulings.items()}
        raising = frozenset(digest for digest, final in said.items() if final is True)
        not_raising = frozenset(digest for digest, final in said.items() if final is False)
        source = self._coded(curation, topic, self._taught(curation, topic), curation.frame.sources[topic])
        return Ruled(source, raising, not_raising) if raising or not_raising else source

    def proposed(self, curation: Curation, topic: int) -> Source:
        """Before a person has the last word."""
        return self._unruled(curation, topic, self._taught(curation, topic))

    def detected(self, curation: Curation, topic: int) -> Source:
        """The detector's own answer: taught, but overruled by nobody."""
        return without(self._taught(curation, topic), Ruled, Coded)

    def untaught(self, curation: Curation, topic: int) -> Source:
        """As `proposed`, but before a person's ruling has taught anything."""
        source = curation.learned.get(topic, curation.frame.sources[topic])
        return without(self._unruled(curation, topic, _strict(curation, topic, source)), Corrected)

    def learned(self, curation: Curation, topic: int) -> Source:
        """Before a person's corrections and the strictness."""
        source = curation.frame.sources[topic]
        if topic in curation.learned:
            return curation.learned[topic]
        if lessons := curation.lessons.get(topic):
            return self.taught.source(source, lessons)
        return source

    def answers(self, curation: Curation, topic: int, run: Codes) -> Answers | None:
        """What one outside coder's run decides of the topic as it now stands."""
        return self._of_runs(curation, topic, (run,), curation.frame.sources[topic])

    def pull(self, curation: Curation, topic: int, row: int, raises: bool) -> list[Any]:
        """An entry of an edit's "pulls": the passages by which a correction of this row teaches the topic.

        There are none if the detector has the row right, or if the text is only being corrected back.
        """
        scored = self.scored
        digest = int(scored.digests[row])
        sign = 1 if raises else -1
        earlier_sign, earlier_passages = curation.pulls.get(topic, {}).get(digest, (0, ()))
        if earlier_passages and earlier_sign != sign:
            return [digest, topic, sign, []]
        first, last = scored.offsets[row : row + 2]
        scores = scored.scores(without(self.learned(curation, topic), Ruled, Coded))[first:last]
        if pull := self._pull_on(curation, topic):  # on this row alone, as a retrain asks for many
            scores = corrected(scores, pull.scores(scored.features.take([row])))
        counting = np.flatnonzero(scores >= curation.strictness.get(topic, 1))
        if not raises:
            return [digest, topic, sign, (first + counting).tolist()]
        return [digest, topic, sign, [] if len(counting) else [int(first + scores.argmax())]]

    # The detector, as taught

    def _taught(self, curation: Curation, topic: int) -> Source:
        frame = curation.frame
        source = self.learned(curation, topic)
        if pull := self._pull_on(curation, topic):
            source = Corrected(source, pull)
        source = _strict(curation, topic, source)
        if topic in curation.sub_codes and frame.members(topic) == [topic]:
            source = Within(source, self.final(curation, frame.kept_as[frame.within[topic]]), 1)
        return source

    def _pull_on(self, curation: Curation, topic: int) -> Detector | None:
        """Each correction weighs one, however many passages of its text it took out."""
        pulls = curation.pulls.get(topic, {}).values()
        signed = tuple((passage, sign / len(passages)) for sign, passages in pulls for passage in passages)
        return self._pull(signed, self.learned(curation, topic)) if signed else None

    def _pull_of(self, signed: tuple[tuple[int, float], ...], source: Source) -> Detector:
        passages, signs = np.array(signed).T
        counted = self.scored.counted(source).passages
        typical = counted[self.scored.rows[counted] < self._n_first_wave]
        return correcting_pull(self.scored.features, passages.astype(int), signs, typical)

    # Outside coders

    def _unruled(self, curation: Curation, topic: int, source: Source) -> Source:
        formed = without(curation.frame.sources[topic], Ruled)
        return self._coded(curation, topic, without(source, Ruled), formed)

    def _coded(self, curation: Curation, topic: int, source: Source, formed: Source) -> Source:
        runs = weakest_first(curation.outside)
        answers = self._of_runs(curation, topic, runs, formed) if runs else None
        return Coded(source, answers) if answers else source

    def _of_runs(
        self, curation: Curation, topic: int, runs: tuple[Codes, ...], formed: Source
    ) -> Answers | None:
        earlier = tuple(curation.outside[: curation.formed_after.get(topic, 0)])
        members = tuple(curation.frame.members(topic))
        return self._answers(runs, earlier, members, frozenset(curation.frame.lineage(topic)), formed)

    def _answers_of(
        self,
        runs: tuple[Codes, ...],
        earlier: tuple[Codes, ...],
        members: tuple[int, ...],
        lineage: frozenset[int],
        formed: Source,
    ) -> Answers | None:
        """Later runs overrule. The rows of one `earlier` than a merge or split stay as it `formed` them."""
        rows = self.scored.rows
        said = []
        for run in runs:
            if run not in earlier:
                said.append(run.of(members, rows))
            elif answered := [run.answers[topic].rows for topic in lineage & run.answers.keys()]:
                own = reduce(np.union1d, answered)
                counted = self.scored.counted(formed).passages
                said.append(Answers(own, counted[np.isin(rows[counted], own)]))
        return overlaid(said, rows)


def _strict(curation: Curation, topic: int, source: Source) -> Source:
    strictness = curation.strictness.get(topic, 1)
    return source if strictness == 1 else Strict(source, strictness)
