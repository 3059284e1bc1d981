"""Names that suit answers to any question, such as "Price" or "Overall opinion", and which passages they fit.

`headwords.csv` gives each one's kind, some English cues for the encoder, and its name in nine languages.
It is model-written. A corpus seldom says "Timing", so its own phrases cannot give such a name.
Rows may share a name, so that praise and blame of the whole are one topic.
"""

import csv
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import compress
from pathlib import Path

import numpy as np
from scipy import sparse

from ntma.topics.features import PassageFeatures, summing, unit
from ntma.topics.naming import Wording, name_parts

_HELD = 0.15  # what it adds to a passage's nearness to hold a name's very words
_PROPER = 0.45
_SAME_WORD = 0.75
_REVIEWED = (
    *("hotel", "restaurant", "shop", "store", "airline", "airport", "flight", "hospital", "bank"),
    *("company", "place", "product", "film", "movie", "book", "game", "course"),
)
# Where much of a corpus is on the parts of a field, the field is what was asked about, and no finding.
_FIELDS = {
    "Climate change": ("Energy", "Pollution and emissions", "Nature", "Waste and recycling", "Weather"),
    "Education": ("Teaching", "Course content", "Assessment"),
    "Health care": ("Treatment", "Medical staff", "Health problems", "Mental health"),
    "Jobs": ("Pay", "Benefits", "Management", "Colleagues", "Workload", "Working hours", "Careers"),
}
_MUCH = 0.25  # of the passages


@dataclass(frozen=True)
class Headword:
    kind: str
    cues: list[str]
    names: dict[str, str]  # by language

    def words_in(self, languages: Sequence[str]) -> list[str]:
        """What a passage may hold of it. The cues are English, so in other languages its name stands in."""
        others = [language for language in languages if language != "en" and language in self.names]
        return self.cues + [
            part for language in others for part in name_parts(self.names[language], language)
        ]


@cache
def headwords() -> list[Headword]:
    with Path(__file__).with_name("headwords.csv").open(encoding="utf-8", newline="") as file:
        return [Headword(row.pop("kind"), row.pop("cues").split("|"), row) for row in csv.DictReader(file)]


def of_kind(kind: str) -> np.ndarray:
    """A mask of the headwords."""
    return np.array([headword.kind == kind for headword in headwords()])


class Meanings:
    """How near some passages are to each headword, and to any other name.

    The topics' space takes away what a corpus has in common, so in reviews of restaurants a pizza is hardly
    food there. Here half of that is put back.
    """

    def __init__(self, wording: Wording, vectors: np.ndarray, terms: sparse.csr_matrix) -> None:
        self._wording = wording
        self._terms = terms @ _with_their_words(wording.terms)
        cues, offsets = self._read([headword.cues for headword in headwords()])
        self._origin = wording.space.uncentred(cues.document_vectors()).mean(axis=0)
        self.vectors = unit(wording.space.uncentred(vectors) - (self._origin + wording.space.centre) / 2)
        self._cues = self._directions(cues)
        self._offsets = offsets
        self.holds_a_cue = self._holding(*self._read([h.words_in(wording.languages) for h in headwords()]))
        self.directions, self.nearness = self._compare(cues, offsets, self.holds_a_cue)
        self.nearest = self.nearness.max(axis=1)

    def of_names(self, names: Sequence[Sequence[str]]) -> tuple[np.ndarray, np.ndarray]:
        """The direction of each name, given as its phrases, and each passage's nearness to it."""
        phrases, offsets = self._read(names)
        return self._compare(phrases, offsets, self._holding(phrases, offsets))

    def proper_names(self, words: list[str]) -> set[str]:
        """Those that name a place, a brand or a person, in any script."""
        nearness = _nearness(self._directions(self._wording.read(words)), self._cues, self._offsets)
        is_proper = of_kind("context")[nearness.argmax(axis=1)] & (nearness.max(axis=1) >= _PROPER)
        return set(compress(words, is_proper))

    def things_reviewed(self, words: list[str]) -> set[str]:
        """Those that name a whole such as people review, in any language."""
        directions = self._directions(self._wording.read([*words, *_REVIEWED]))
        cosines = directions[: len(words)] @ directions[len(words) :].T
        return set(compress(words, cosines.max(axis=1) >= _SAME_WORD))

    def fields(self) -> set[str]:
        """The names, in every language, of the fields whose parts these passages are often about."""
        english = np.array([headword.names["en"] for headword in headwords()])
        nearest = english[self.nearness.argmax(axis=1)]
        shares = {field: np.isin(nearest, parts).mean() for field, parts in _FIELDS.items()}
        covered = [headword for headword in headwords() if shares.get(headword.names["en"], 0) >= _MUCH]
        return {name for headword in covered for name in headword.names.values()}

    def _read(self, names: Sequence[Sequence[str]]) -> tuple[PassageFeatures, np.ndarray]:
        phrases = [phrase for name in names for phrase in name]
        return self._wording.read(phrases), np.cumsum([0, *map(len, names)])

    def _directions(self, phrases: PassageFeatures) -> np.ndarray:
        return unit(self._wording.space.uncentred(phrases.document_vectors()) - self._origin)

    def _compare(
        self, phrases: PassageFeatures, offsets: np.ndarray, held: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        directions = self._directions(phrases)
        nearness = _nearness(self.vectors, directions, offsets)
        return unit(summing(offsets) @ directions), nearness + _HELD * held

    def _holding(self, phrases: PassageFeatures, offsets: np.ndarray) -> np.ndarray:
        """Whether each passage holds all the terms of some phrase of each name."""
        wanted = (summing(phrases.passages.offsets) @ phrases.terms).astype(bool).astype(np.float32)
        held = (self._terms.astype(bool) @ wanted.T).toarray()
        n_terms = wanted.getnnz(axis=1)
        n_words = summing(phrases.passages.offsets) @ phrases.passages.sizes
        # One known word of several may mean something else: "hours" is not "opening hours".
        is_whole = (n_terms > 1) | ((n_terms == 1) & (n_words == 1))
        return np.maximum.reduceat((held == n_terms) & is_whole, offsets[:-1], axis=1)


def _with_their_words(terms: Sequence[str]) -> sparse.csr_matrix:
    """Terms by terms: a passage that holds "wine list" holds "wine" too."""
    numbers = {term: number for number, term in enumerate(terms)}
    pairs = [
        (numbers[term], numbers[part]) for term in terms for part in {term, *term.split()} & numbers.keys()
    ]
    return sparse.csr_matrix((np.ones(len(pairs)), np.transpose(pairs)), shape=(len(terms), len(terms)))


def _nearness(vectors: np.ndarray, phrases: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """To each run of phrases: half by their mean, and half by the nearest, as "wine" is among drinks."""
    to_mean = vectors @ unit(summing(offsets) @ phrases).T
    to_nearest = np.maximum.reduceat(vectors @ phrases.T, offsets[:-1], axis=1)
    return (to_mean + to_nearest) / 2
