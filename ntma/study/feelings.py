"""Whether each mention of a topic is a complaint, praise, both or neither."""

from collections.abc import Collection, Mapping
from typing import Final

import numpy as np
import pandas as pd

from ntma.errors import InputError
from ntma.topics.frame import ScoredPassages

# A feeling's code is its place here, so that mixed is the bits of complaint and praise together.
FEELINGS: Final = ("neutral", "complaint", "praise", "mixed")
NONE, NEUTRAL, COMPLAINT, PRAISE, MIXED = range(-1, 4)

# By setting, a passage is a complaint up to the first tone, and praise from the second.
_CUTS: Final = {"complaints": (0.5, 0.5), "praise": (-0.5, -0.5), "varied": (-0.35, 0.35)}
_FORMAT_2_CUT = 0.35

ToneRulings = Mapping[tuple[int, int], str]  # a feeling by the text's digest and the topic, the latest last


def checked_feeling(feeling: str) -> str:
    if feeling not in FEELINGS:
        raise InputError(f"There is no tone {feeling!r}. Choose complaint, praise, mixed or neutral.")
    return feeling


def named(codes: np.ndarray) -> pd.Categorical:
    """Missing where there is no feeling."""
    return pd.Categorical.from_codes(codes, FEELINGS)


def counts_as(codes: np.ndarray, feeling: str) -> np.ndarray:
    """A mask. A mixed mention counts as a complaint and as praise."""
    code = FEELINGS.index(checked_feeling(feeling))
    if code in (COMPLAINT, PRAISE):
        return (codes == code) | (codes == MIXED)
    return codes == code


class Feelings:
    """Each method takes the passages that count for a topic, and the ids that were merged into it."""

    def __init__(
        self,
        scored: ScoredPassages,
        tone: np.ndarray,
        setting: str | None,
        rulings: ToneRulings | None = None,
        coded: ToneRulings | None = None,
    ) -> None:
        """`tone` is by passage, and NaN where the language is not read.

        A study of format 2 has no `setting` until it is given one. A person's `rulings` come before what an
        outside coder has `coded`.
        """
        self.scored = scored
        self.tone = tone
        self.setting = setting
        self.rulings = rulings or {}
        self.coded = coded or {}

    def of_mentions(self, passages: np.ndarray, members: Collection[int]) -> np.ndarray:
        """A code for each row, `NONE` where the row does not raise the topic or has no tone."""
        rows = self.scored.rows[passages]
        if self.setting is None:
            codes = self._by_mean(passages)
        else:
            codes = _together(self._read(passages), rows, self.scored.n_rows)
        given = self._given(rows, members)
        codes[rows[given != NONE]] = given[given != NONE]
        return codes

    def of_passages(self, passages: np.ndarray, members: Collection[int]) -> np.ndarray:
        """A code for each passage. Those of a mixed mention keep their own, so that each can be quoted."""
        codes = self._read(passages)
        given = self._given(self.scored.rows[passages], members)
        is_overruled = (given != NONE) & ((given != MIXED) | (codes <= NEUTRAL))
        return np.where(is_overruled, given, codes)

    def _read(self, passages: np.ndarray) -> np.ndarray:
        if self.setting is None:
            return _cut(self.tone[passages], -_FORMAT_2_CUT, _FORMAT_2_CUT)
        return _cut(self.tone[passages], *_CUTS[self.setting])

    def _by_mean(self, passages: np.ndarray) -> np.ndarray:
        """As format 2 counted."""
        rows = self.scored.rows[passages]
        totals = np.bincount(rows, self.tone[passages], self.scored.n_rows)
        with np.errstate(invalid="ignore"):
            means = totals / np.bincount(rows, minlength=self.scored.n_rows)
        return _cut(means.astype(np.float32), -_FORMAT_2_CUT, _FORMAT_2_CUT)

    def _given(self, rows: np.ndarray, members: Collection[int]) -> np.ndarray:
        """What a person or an outside coder said of each of these rows."""
        said = _of_topic(self.coded, members) | _of_topic(self.rulings, members)
        return _looked_up(said, self.scored.digests[rows])


def _cut(tone: np.ndarray, complaint_up_to: float, praise_from: float) -> np.ndarray:
    cases = [np.isnan(tone), tone <= complaint_up_to, tone >= praise_from]
    return np.select(cases, [NONE, COMPLAINT, PRAISE], NEUTRAL).astype(np.int8)


def _together(codes: np.ndarray, rows: np.ndarray, n_rows: int) -> np.ndarray:
    """Each row has every feeling that one of its passages has."""
    is_read = codes != NONE
    together = np.full(n_rows, NONE, np.int8)
    together[rows[is_read]] = NEUTRAL
    np.bitwise_or.at(together, rows[is_read], codes[is_read])
    return together


def _of_topic(rulings: ToneRulings, members: Collection[int]) -> dict[int, int]:
    """Codes by digest."""
    return {digest: FEELINGS.index(said) for (digest, topic), said in rulings.items() if topic in members}


def _looked_up(codes: dict[int, int], digests: np.ndarray) -> np.ndarray:
    places = pd.Index(np.fromiter(codes, np.uint64)).get_indexer(digests)
    return np.array([*codes.values(), NONE], np.int8)[places]
