"""Who decides a row's topics.

The first that has an answer for a row and a topic decides: a person's ruling, an imported code, a language
model's code, the detector. Each of the first three also teaches the detector.
"""

from functools import lru_cache
from typing import Any

import numpy as np

from ntma.study.curation import Curation, Pulls
from ntma.study.format_2 import Taught
from ntma.study.outside import Codes, together
from ntma.topics.sources import Answers, Coded, Corrected, Ruled, ScoredPassages, Source, Strict, without
from ntma.topics.teaching import Detector, corrected, pull_of


class Deciding:
    """Gives each topic's source under some state of the edits. What an edit leaves alone is made once."""

    def __init__(self, scored: ScoredPassages, taught_in_format_2: dict[str, Any] | None = None) -> None:
        self.scored = scored
        self.taught = Taught(scored, taught_in_format_2 or {})
        kept = 4 * scored.strengths.shape[1] + 200
        self._pull = lru_cache(kept)(self._pull_of)
        self._answers = lru_cache(kept)(self._answers_of)

    def final(self, curation: Curation, topic: int) -> Source:
        """What is counted."""
        members = curation.frame.members(topic)
        said = {digest: ruling.final(members) for digest, ruling in curation.rulings.items()}
        raising = frozenset(digest for digest, final in said.items() if final is True)
        not_raising = frozenset(digest for digest, final in said.items() if final is False)
        source = self._coded(curation, topic, self._taught(curation, topic))
        return Ruled(source, raising, not_raising) if raising or not_raising else source

    def proposed(self, curation: Curation, topic: int) -> Source:
        """Before a person has the last word."""
        return without(self._coded(curation, topic, self._taught(curation, topic)), Ruled)

    def detected(self, curation: Curation, topic: int) -> Source:
        """The detector's own answer: taught, but overruled by nobody."""
        return without(self._taught(curation, topic), Ruled, Coded)

    def untaught(self, curation: Curation, topic: int) -> Source:
        """As `proposed`, but before a person's ruling has taught anything."""
        source = curation.learned.get(topic, curation.frame.sources[topic])
        return without(self._coded(curation, topic, _strict(curation, topic, source)), Ruled, Corrected)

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
        scores = scored.scores(without(self._learned(curation, topic), Ruled, Coded))[first:last]
        if signed := _signed(curation.pulls.get(topic, {})):  # on this row alone, as a retrain asks for many
            scores = corrected(scores, self._pull(signed).scores(scored.features.take([row])))
        counting = np.flatnonzero(scores >= curation.strictness.get(topic, 1))
        if raises:
            places = [] if len(counting) else [int(first + scores.argmax())]
        else:
            places = (first + counting).tolist()
        return [digest, topic, sign, places]

    def _learned(self, curation: Curation, topic: int) -> Source:
        source = curation.frame.sources[topic]
        if topic in curation.learned:
            return curation.learned[topic]
        if lessons := curation.lessons.get(topic):
            return self.taught.source(source, lessons)
        return source

    def _taught(self, curation: Curation, topic: int) -> Source:
        source = self._learned(curation, topic)
        if signed := _signed(curation.pulls.get(topic, {})):
            source = Corrected(source, self._pull(signed))
        return _strict(curation, topic, source)

    def _coded(self, curation: Curation, topic: int, source: Source) -> Source:
        answers = self._answers(tuple(curation.outside), tuple(curation.frame.members(topic)))
        return Coded(source, answers) if answers else source

    def _pull_of(self, signed: tuple[tuple[int, float], ...]) -> Detector:
        passages, signs = np.array(signed).T
        return pull_of(self.scored.features, passages.astype(int), signs)

    def _answers_of(self, runs: tuple[Codes, ...], members: tuple[int, ...]) -> Answers | None:
        return together(runs, members, self.scored.rows) if runs else None


def _strict(curation: Curation, topic: int, source: Source) -> Source:
    strictness = curation.strictness.get(topic, 1)
    return source if strictness == 1 else Strict(source, strictness)


def _signed(pulls: Pulls) -> tuple[tuple[int, float], ...]:
    """Each correction weighs one, however many passages of its text it took out."""
    return tuple((passage, sign / len(passages)) for sign, passages in pulls.values() for passage in passages)
