"""What a person can do to topics: describe a new one, split one, and correct one by example.

Each learns from a bounded sample, so only applying the result takes longer in a larger corpus.
"""

from dataclasses import dataclass
from typing import Any, ClassVar, Self
from weakref import WeakKeyDictionary

import numpy as np
from scipy import linalg
from scipy.special import expit

from ntma.topics.clusters import find_themes, neighbour_graph
from ntma.topics.detectors import fit_detectors
from ntma.topics.features import SHARED_TERMS, PassageFeatures, unit

_SAMPLE = 3_000
_NAMES_IT, _NEAR_IT, _OF_THE_BEST = 0.45, 0.22, 0.48
_MOVES, _NAME_WEIGHT, _NAMED_TERMS = 2, 1.0, 0.55
_PULL_POWER = 3  # or the many passages that are faintly near would outweigh the few on the subject
# The nearest passage is this near by chance, and this near only if it is on the subject. A space that was
# made from the corpus's own words has few dimensions, and puts any text near some passage.
_CHANCE_AND_PLAIN, _CHANCE_AND_PLAIN_IN_FEW, _FEW_DIMENSIONS = (0.43, 0.53), (0.78, 0.88), 128
_MOST_PARTS = 5
_FAINT_PULL = 0.3  # at 0, a quarter of single corrections do net harm; at 0.5, many teach too little
_SURE = 6.0  # the logit between a passage that counts and one that does not
_KEPT = 0.25  # the part of that which is the count itself; the rest is likeness to the counted passages
_SMOOTHING = 0.005
_TYPICAL = 0.9
_BLOCK = 20_000  # passages whose vectors are widened at once


@dataclass(frozen=True, eq=False)
class Detector:
    """One topic that a person added or taught. A taught one also sees whether a passage counted before."""

    weights: np.ndarray  # (D,)
    terms: np.ndarray
    term_weights: np.ndarray
    bias: float
    base_weight: float = 0.0

    def scores(self, features: PassageFeatures, base: np.ndarray | None = None) -> np.ndarray:
        """(P,). A passage counts from 1 up."""
        by_term = np.zeros(features.terms.shape[1], np.float32)
        by_term[self.terms] = self.term_weights
        scores = _products(features, self.weights) + features.terms @ by_term + np.float32(self.bias)
        if base is not None:
            scores += np.float32(self.base_weight) * (base > 0)
        return scores * features.has_content

    def strengths(self, features: PassageFeatures, base: np.ndarray | None = None) -> np.ndarray:
        """(P,), and 0 where the passage does not count."""
        scores = self.scores(features, base)
        return scores * (scores >= 1)

    def to_json(self) -> dict[str, Any]:
        return {name: np.asarray(value).tolist() for name, value in vars(self).items()}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        weights, term_weights = (np.array(saved[name], np.float32) for name in ("weights", "term_weights"))
        return cls(weights, np.array(saved["terms"], int), term_weights, saved["bias"], saved["base_weight"])


@dataclass(frozen=True, eq=False)
class Parts:
    """Each passage of the parent goes to the nearest part."""

    weights: np.ndarray  # (D, n)
    bias: np.ndarray

    def strengths(self, features: PassageFeatures, base: np.ndarray) -> np.ndarray:
        counted = np.flatnonzero(base)
        strengths = np.zeros((len(base), len(self.bias)), np.float32)
        nearest = (_products(features, self.weights)[counted] + self.bias).argmax(axis=1)
        strengths[counted, nearest] = base[counted]
        return strengths

    def to_json(self) -> dict[str, Any]:
        return {"weights": self.weights.tolist(), "bias": self.bias.tolist()}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        return cls(np.array(saved["weights"], np.float32), np.array(saved["bias"], np.float32))


def describe(features: PassageFeatures, given: PassageFeatures, examples: np.ndarray) -> Detector:
    """A topic from texts that name or describe it, and from passages of the corpus that are examples.

    A name is worded unlike the passages that it stands for, so the topic moves toward those nearest to it.
    Some are nearest even where the subject is absent. It then stays, and counts only what plainly says it.
    """
    vectors, terms = features.exact_vectors, features.terms
    examples = spread(examples[features.has_content[examples]], _SAMPLE)
    direction = unit(unit(given.document_vectors().sum(axis=0)) + 2 * unit(vectors[examples].sum(axis=0)))
    named = unit(np.asarray(given.terms.sum(axis=0)).ravel())
    shared = np.asarray(terms[examples].sum(axis=0)).ravel() / max(len(examples), 1)
    words = _NAMED_TERMS * unit(named + 2 * unit(shared**2))
    words[words < 0.01] = 0
    by_words = terms @ words
    closeness = vectors @ direction + by_words

    pool = np.argsort(-closeness, kind="stable")[: max(_SAMPLE, len(closeness) // 10)]
    pool = spread(pool[closeness[pool] > _NEAR_IT], _SAMPLE)
    moved, threshold = direction, _NAMES_IT
    for _ in range(_MOVES if closeness.max(initial=0) > _NAMES_IT else 0):
        pull = (vectors[pool] @ moved + by_words[pool] - _NEAR_IT).clip(min=0) ** _PULL_POWER
        moved = unit(unit(pull @ vectors[pool]) + _NAME_WEIGHT * direction)
        nearness = vectors[pool] @ moved + by_words[pool]
        threshold = max(_NEAR_IT, _OF_THE_BEST * float(np.average(nearness, weights=pull + 1e-12)))
    if len(examples):
        threshold = min(threshold, max(_NEAR_IT, _covering(features, examples, moved, by_words)))
    chance, plain = _CHANCE_AND_PLAIN if len(direction) > _FEW_DIMENSIONS else _CHANCE_AND_PLAIN_IN_FEW
    presence = (
        1.0 if len(examples) else float(np.interp(_best_match(features, given), (chance, plain), (0, 1)))
    )
    words *= np.float32(presence / threshold)
    used = np.flatnonzero(words)
    return Detector(presence / threshold * moved + (1 - presence) / plain * direction, used, words[used], 0.0)


def _best_match(features: PassageFeatures, given: PassageFeatures) -> float:
    """How near the two best matched texts are to their nearest passages. The first text is the name.

    One is too few, since an example may match by its tone or an aside. A shared word helps only a name whose
    words are all known: of "Terrible potholes", a corpus may know just the first.
    """
    nearness, name = features.exact_vectors @ given.document_vectors().T, given.take([0])
    known = min(name.terms.nnz / max(name.passages.sizes.sum(), 1), 1)
    nearness[:, 0] += SHARED_TERMS * known**3 * (features.terms @ unit(name.terms.toarray().sum(axis=0)))
    return float(np.sort(nearness.max(axis=0, initial=0))[-2:].mean())


def _covering(
    features: PassageFeatures, examples: np.ndarray, moved: np.ndarray, by_words: np.ndarray
) -> float:
    """The nearness that nine in ten of the examples' texts reach."""
    nearness = features.exact_vectors[examples] @ moved + by_words[examples]
    firsts = np.flatnonzero(
        np.diff(np.searchsorted(features.passages.offsets, examples, "right"), prepend=-1)
    )
    return float(np.quantile(np.maximum.reduceat(nearness, firsts), 0.1)) - 1e-3


def split(features: PassageFeatures, base: np.ndarray, n_parts: int | None = None, seed: int = 0) -> Parts:
    """Without `n_parts`, as many as differ clearly, from two to five."""
    sample = spread(np.flatnonzero(base), _SAMPLE // 2)
    centre = features.exact_vectors[sample].mean(axis=0)
    vectors = unit(features.exact_vectors[sample] - centre)  # what the passages share cannot tell them apart
    most = n_parts or int(np.clip(len(sample) // 25, 2, _MOST_PARTS))
    rows = np.searchsorted(features.passages.offsets, sample, "right")
    graph = neighbour_graph(vectors, features.terms[sample], rows, most)
    members = find_themes(vectors, graph, most=most, least=n_parts or 2, seed=seed)
    weights = unit(members.T @ vectors).T
    return Parts(weights, -centre @ weights)


def imitate(features: PassageFeatures, counted: np.ndarray) -> Detector:
    """A detector that counts as many passages as a mask does, and as nearly as it can the same ones."""
    if not counted.any():
        return Detector(np.zeros(features.vectors.shape[1], np.float32), np.zeros(0, int), np.zeros(0), 0.0)
    sample = np.union1d(spread(np.flatnonzero(counted), _SAMPLE), spread(np.arange(len(counted)), _SAMPLE))
    vectors = features.vectors[sample].astype(np.float32)
    fitted = fit_detectors(vectors, features.terms[sample], counted[sample, None])
    terms = np.flatnonzero(fitted.term_weights[:, 0])
    rough = Detector(fitted.weights[:, 0], terms, fitted.term_weights[terms, 0], float(fitted.bias[0]))
    ranked = np.sort(rough.scores(features))[::-1]
    threshold = max(float(ranked[counted.sum() - 1 :][:2].mean()) - 1e-4, 1e-3)
    return Detector(rough.weights / threshold, terms, rough.term_weights / threshold, rough.bias / threshold)


def pull_of(features: PassageFeatures, passages: np.ndarray, signs: np.ndarray) -> Detector:
    """Scores a passage by its likeness to the corrected ones: plus if ruled in, and minus if out."""
    signs = signs.astype(np.float32) / (1 + SHARED_TERMS)
    by_term = SHARED_TERMS * (signs @ features.terms[passages])
    terms = np.flatnonzero(by_term)
    return Detector(signs @ features.vectors[passages].astype(np.float32), terms, by_term[terms], 0.0)


def corrected(scores: np.ndarray, pulls: np.ndarray) -> np.ndarray:
    """A faint pull does nothing, so one correction moves only its like. Many that agree reach further."""
    return scores + pulls - pulls.clip(-_FAINT_PULL, _FAINT_PULL)


def most_teaching(
    features: PassageFeatures, strengths: np.ndarray, exclude: np.ndarray, n: int, seed: int = 0
) -> np.ndarray:
    """Rows on the edge of some topic, each unlike those before it. `strengths` is dense, (P, K)."""
    open_rows = np.setdiff1d(np.flatnonzero(features.passages.lengths), exclude)
    rows = np.random.default_rng(seed).permutation(open_rows)[: max(_SAMPLE // 2, n)]
    if not len(rows) or n <= 0:
        return rows[:0]
    candidates, counted = features.take(rows), strengths[features.passages_of(rows)] > 0
    likeness, bias = Likeness.of(features).likeness(strengths)
    logits = _SURE * ((1 - _KEPT) * (candidates.exact_vectors @ likeness + bias) + _KEPT * counted - 0.5)
    chances = expit(np.maximum.reduceat(logits, candidates.passages.offsets[:-1]))
    doubts, texts = (chances * (1 - chances)) ** 1.5, candidates.document_vectors()
    cosines = (texts @ texts.T).clip(0, 1)
    nearness = cosines**3
    chosen: list[int] = []
    for _ in range(min(n, len(rows))):
        # A ruling settles the doubts of the texts that are like it, too.
        gains = (doubts * (nearness @ doubts)).sum(axis=1)
        gains[chosen] = -1
        chosen.append(int(gains.argmax()))
        doubts *= np.sqrt(1 - cosines[chosen[-1], :, None])
    return rows[chosen]


class Likeness:
    """Some of a corpus's passages, factorised once for all topics and rulings."""

    _made: ClassVar["WeakKeyDictionary[PassageFeatures, Likeness]"] = WeakKeyDictionary()

    def __init__(self, features: PassageFeatures) -> None:
        self.places = spread(np.flatnonzero(features.has_content), _SAMPLE)
        vectors = features.exact_vectors[self.places]
        self.centre = vectors.sum(axis=0) / max(len(vectors), 1)
        self.vectors = vectors = vectors - self.centre
        ridge = _SMOOTHING * (1 + len(vectors)) * np.eye(vectors.shape[1], dtype=np.float32)
        self.solver = linalg.solve(vectors.T @ vectors + ridge, vectors.T, assume_a="pos")

    @classmethod
    def of(cls, features: PassageFeatures) -> "Likeness":
        if features not in cls._made:
            cls._made[features] = cls(features)
        return cls._made[features]

    def likeness(self, base: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Weights and a bias that give about 1 for passages like the counted ones, and 0 for the rest."""
        counted = (base[self.places] > 0).astype(np.float32)
        weights, sizes = self.solver @ counted, counted.sum(axis=0)
        rate = sizes / max(len(counted), 1)
        fitted = np.einsum("d...,d...->...", weights, self.vectors.T @ counted) / np.maximum(sizes, 1)
        weights = weights * (_TYPICAL - rate) / np.maximum(fitted, 0.05)
        return weights, rate - self.centre @ weights


def _products(features: PassageFeatures, weights: np.ndarray) -> np.ndarray:
    """Of the vectors with `weights`, without a copy of them all in float32."""
    blocks = np.array_split(features.vectors, len(features.vectors) // _BLOCK + 1)
    return np.concatenate([block.astype(np.float32) @ weights for block in blocks])


def spread(places: np.ndarray, n: int) -> np.ndarray:
    """At most `n` of them, evenly spaced."""
    return places[np.linspace(0, len(places) - 1, min(n, len(places))).astype(int)]
