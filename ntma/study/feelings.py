"""Whether each mention of a topic is a complaint, praise, both or neither."""

from collections.abc import Collection, Mapping
from typing import Final, NamedTuple

import numpy as np
import pandas as pd

from ntma.errors import InputError
from ntma.topics.sources import ScoredPassages

# A feeling's code is its place here, so that mixed is the bits of complaint and praise together.
FEELINGS: Final = ("neutral", "complaint", "praise", "mixed")
NONE, NEUTRAL, COMPLAINT, PRAISE, MIXED = range(-1, 4)

LEANING = 0.3
# A passage follows a corrected one if their vectors have this cosine, and their tones are this close.
_LIKE_MEANING = 0.75
_LIKE_TONE = 0.3
_BLOCK = 50_000


class Cuts(NamedTuple):
    complaint_up_to: float
    praise_from: float


class Rule(NamedTuple):
    mean: Cuts  # of the tones of a mention's passages
    clear: Cuts  # one such passage gives the mention its feeling, whatever the others say
    plain: int  # the feeling of a mention that has none by either


# By setting. What goes against the question must be said more clearly. Studies of format 2 had only the mean.
_RULES: Final = {
    "varied": Rule(Cuts(-LEANING, LEANING), Cuts(-0.8, 0.65), NEUTRAL),
    "complaints": Rule(Cuts(-LEANING, 0.5), Cuts(-0.8, 0.8), COMPLAINT),
    "praise": Rule(Cuts(-0.5, LEANING), Cuts(-0.8, 0.65), PRAISE),
    None: Rule(Cuts(-0.35, 0.35), Cuts(-np.inf, np.inf), NEUTRAL),
}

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
        self.rule = _RULES[setting]
        self.rulings = rulings or {}
        self.coded = coded or {}

    def unsettled(self) -> "Feelings":
        """For a general topic: "Nothing to add" is no complaint, whatever the question asked for."""
        return Feelings(self.scored, self.tone, self.setting and "varied", self.rulings, self.coded)

    def of_mentions(self, passages: np.ndarray, members: Collection[int]) -> np.ndarray:
        """A code for each row, `NONE` where the row does not raise the topic or has no tone."""
        rows = self.scored.rows[passages]
        codes = self._mentions(passages, self._taught(passages, members))
        given = self._given(rows, members)
        codes[rows[given != NONE]] = given[given != NONE]
        return codes

    def of_passages(self, passages: np.ndarray, members: Collection[int]) -> np.ndarray:
        """A code for each passage. Those of a mixed mention keep their own, so that each can be quoted."""
        rows = self.scored.rows[passages]
        taught = self._taught(passages, members)
        codes = np.where(taught == NONE, self._alone(passages), taught)
        if self.setting is not None:  # no passage shows a feeling that its mention is not counted for
            codes &= self._mentions(passages, taught)[rows]
        given = self._given(rows, members)
        is_overruled = (given != NONE) & ((given != MIXED) | (codes <= NEUTRAL))
        return np.where(is_overruled, given, codes)

    def _alone(self, passages: np.ndarray) -> np.ndarray:
        codes = _cut(self.tone[passages], self.rule.mean)
        codes[codes == NEUTRAL] = self.rule.plain
        return codes

    def _mentions(self, passages: np.ndarray, taught: np.ndarray) -> np.ndarray:
        """By row. Only the passages that count for the topic have a say, never the rest of the text."""
        untaught = passages[taught == NONE]
        rows = self.scored.rows[untaught]
        tone = self.tone[untaught]
        n_rows = self.scored.n_rows
        with np.errstate(invalid="ignore"):
            means = np.bincount(rows, tone, n_rows) / np.bincount(rows, minlength=n_rows)
        codes = _cut(means.astype(np.float32), self.rule.mean)
        _add(codes, rows, _cut(tone, self.rule.clear))
        is_plain = codes == NEUTRAL
        _add(codes, self.scored.rows[passages], taught)
        codes[is_plain & (codes == NEUTRAL)] = self.rule.plain
        return codes

    def _taught(self, passages: np.ndarray, members: Collection[int]) -> np.ndarray:
        """For each passage, the feeling of the likest one that a person has corrected, or `NONE`."""
        taught = np.full(len(passages), NONE, np.int8)
        lessons, feelings = self._lessons(passages, _of_topic(self.rulings, members))
        if not len(lessons):
            return taught
        vectors = self.scored.features.vectors
        for first in range(0, len(passages), _BLOCK):
            block = passages[first : first + _BLOCK]
            likeness = vectors[block].astype(np.float32) @ vectors[lessons].astype(np.float32).T
            # "The food was great" lies near "the food was awful", so the two must also have been read alike.
            likeness *= np.abs(self.tone[block, None] - self.tone[lessons]) <= _LIKE_TONE
            is_like = likeness.max(axis=1) >= _LIKE_MEANING
            taught[first : first + _BLOCK] = np.where(is_like, feelings[likeness.argmax(axis=1)], NONE)
        return taught

    def _lessons(self, passages: np.ndarray, rulings: dict[int, int]) -> tuple[np.ndarray, np.ndarray]:
        """The passages whose feeling a ruling tells, and those feelings.

        Of a mention with several passages, a ruling tells only that those with another feeling were misread.
        """
        rows = self.scored.rows[passages]
        said = _looked_up(rulings, self.scored.digests[rows])
        read = _cut(self.tone[passages], self.rule.mean)
        is_alone = np.bincount(rows)[rows] == 1
        is_misread = (read > NEUTRAL) & (read != said)
        tells = (said != NONE) & (said != MIXED) & (is_alone | is_misread)
        return passages[tells], said[tells]

    def _given(self, rows: np.ndarray, members: Collection[int]) -> np.ndarray:
        """What a person or an outside coder said of each of these rows."""
        said = _of_topic(self.coded, members) | _of_topic(self.rulings, members)
        return _looked_up(said, self.scored.digests[rows])


def _cut(tone: np.ndarray, cuts: Cuts) -> np.ndarray:
    cases = [np.isnan(tone), tone <= cuts.complaint_up_to, tone >= cuts.praise_from]
    return np.select(cases, [NONE, COMPLAINT, PRAISE], NEUTRAL).astype(np.int8)


def _add(codes: np.ndarray, rows: np.ndarray, added: np.ndarray) -> None:
    """Give each of these rows a further feeling."""
    rows = rows[added != NONE]
    codes[rows] = codes[rows].clip(min=NEUTRAL)
    np.bitwise_or.at(codes, rows, added[added != NONE])


def _of_topic(rulings: ToneRulings, members: Collection[int]) -> dict[int, int]:
    """Codes by digest."""
    return {digest: FEELINGS.index(said) for (digest, topic), said in rulings.items() if topic in members}


def _looked_up(codes: dict[int, int], digests: np.ndarray) -> np.ndarray:
    places = pd.Index(np.fromiter(codes, np.uint64)).get_indexer(digests)
    return np.array([*codes.values(), NONE], np.int8)[places]
