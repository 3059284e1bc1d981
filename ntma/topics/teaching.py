"""What a person can do to topics: split one, correct one by example, and keep one over a retrain.

Each learns from a bounded sample, so only applying the result takes longer in a larger corpus.
"""

from dataclasses import dataclass, fields
from functools import cached_property
from hashlib import sha256
from typing import Any, ClassVar, Self
from weakref import WeakKeyDictionary

import numpy as np
from scipy import linalg
from scipy.special import expit

from ntma.topics.clusters import find_themes, neighbour_graph
from ntma.topics.detectors import fit_detectors
from ntma.topics.features import SHARED_TERMS, PassageFeatures, summing, unit

_SAMPLE = 3_000
_MOST_PARTS = 5
_FAINT_PULL = 0.3  # at 0, a quarter of single corrections do net harm; at 0.5, many teach too little
_RESTORED = 0.7  # at 0, fifteen wrong rulings leave a fifth of a topic; at 1, right ones teach less
_SURE = 6.0  # the logit between a passage that counts and one that does not
_KEPT = 0.25  # the part of that which is the count itself; the rest is likeness to the counted passages
_SMOOTHING = 0.005
_TYPICAL = 0.9
_BLOCK = 500  # passages whose vectors are widened at once, and stay in the processor's cache
# Every float16 as a float32. Looking them up is over twice as fast as NumPy's conversion.
_WIDENED = np.arange(2**16, dtype=np.uint16).view(np.float16).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Numbers:
    """Fields of numbers and arrays, compared by value, so that one read from a file equals the one saved."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and self._digest == other._digest

    def __hash__(self) -> int:
        return hash(self._digest)

    def to_json(self) -> dict[str, Any]:
        return {field.name: np.asarray(getattr(self, field.name)).tolist() for field in fields(self)}

    @cached_property
    def _digest(self) -> bytes:
        digest = sha256()
        for field in fields(self):
            values = np.asarray(getattr(self, field.name), float)
            digest.update(repr(values.shape).encode() + values.tobytes())
        return digest.digest()

    def _round_as_saved(self, *names: str) -> None:
        for name in names:
            object.__setattr__(self, name, np.asarray(getattr(self, name), np.float32))


@dataclass(frozen=True, eq=False)
class Detector(Numbers):
    """One topic that a person added or taught. A taught one also sees whether a passage counted before."""

    weights: np.ndarray  # (D,)
    terms: np.ndarray
    term_weights: np.ndarray
    bias: float
    base_weight: float = 0.0
    context: float = 0.0  # the weight of the whole text, beside the passage

    def __post_init__(self) -> None:
        self._round_as_saved("weights", "term_weights")

    def scores(self, features: PassageFeatures, base: np.ndarray | None = None) -> np.ndarray:
        """(P,). A passage counts from 1 up."""
        by_term = np.zeros(features.terms.shape[1], np.float32)
        by_term[self.terms] = self.term_weights
        scores = products(features, self.weights) + features.terms @ by_term
        if self.context:
            scores += np.float32(self.context) * text_means(features, scores)
        scores += np.float32(self.bias)
        if base is not None:
            scores += np.float32(self.base_weight) * (base > 0)
        return scores * features.has_content

    def strengths(self, features: PassageFeatures, base: np.ndarray | None = None) -> np.ndarray:
        """(P,), and 0 where the passage does not count."""
        scores = self.scores(features, base)
        return scores * (scores >= 1)

    def to_json(self) -> dict[str, Any]:
        saved = super().to_json()
        if not self.context:  # format 2 finds what it taught a topic by a checksum of this
            del saved["context"]
        return saved

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        values: dict[str, Any] = saved | {"terms": np.array(saved["terms"], int)}
        return cls(**values)


def text_means(features: PassageFeatures, values: Any) -> Any:
    """For each passage, the mean of these values over its text, by the passages' sizes."""
    passages = features.passages
    totals = np.bincount(passages.rows, passages.sizes)[passages.rows]
    return (summing(passages.offsets, passages.sizes / totals) @ values)[passages.rows]


@dataclass(frozen=True, eq=False)
class Parts(Numbers):
    """Each passage of the parent goes to the nearest part."""

    weights: np.ndarray  # (D, n)
    bias: np.ndarray

    def __post_init__(self) -> None:
        self._round_as_saved("weights", "bias")

    def strengths(self, features: PassageFeatures, base: np.ndarray) -> np.ndarray:
        counted = np.flatnonzero(base)
        strengths = np.zeros((len(base), len(self.bias)), np.float32)
        nearest = (products(features, self.weights)[counted] + self.bias).argmax(axis=1)
        strengths[counted, nearest] = base[counted]
        return strengths


def split(features: PassageFeatures, base: np.ndarray, n_parts: int | None = None, seed: int = 0) -> Parts:
    """Without `n_parts`, as many as differ clearly, from two to five."""
    sample = spread(np.flatnonzero(base), _SAMPLE // 2)
    vectors = features.vectors[sample].astype(np.float32)
    centre = vectors.mean(axis=0)
    vectors = unit(vectors - centre)  # what the passages share cannot tell them apart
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


def correcting_pull(
    features: PassageFeatures, passages: np.ndarray, signs: np.ndarray, typical: np.ndarray
) -> Detector:
    """As `pull_of`, but what a passage that was ruled out shares with a topic's `typical` ones stays.

    Otherwise a dozen such corrections would wear the whole topic away.
    """
    typical = spread(typical, _SAMPLE // 10)
    if not len(typical):
        return pull_of(features, passages, signs)
    centre = features.vectors[typical].mean(axis=0, dtype=np.float32)
    taken = -signs.clip(max=0) @ features.vectors[passages].astype(np.float32)
    restored = _RESTORED * max(taken @ centre, 0) / max(centre @ centre, 1e-6)
    weights = np.append(signs, np.full(len(typical), restored / len(typical)))
    return pull_of(features, np.append(passages, typical), weights)


def pull_against(features: PassageFeatures, passages: np.ndarray, scores: np.ndarray) -> Detector:
    """As `pull_of`, and strong enough that passages which have these scores no longer count."""
    return pull_of(features, passages, -np.maximum(scores - _TYPICAL + 2 * _FAINT_PULL, 1))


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
    candidates = features.take(rows)
    counted = strengths[features.passages_of(rows)] > 0
    likeness, bias = Likeness.of(features).likeness(strengths)
    logits = _SURE * ((1 - _KEPT) * (candidates.exact_vectors @ likeness + bias) + _KEPT * counted - 0.5)
    chances = expit(np.maximum.reduceat(logits, candidates.passages.offsets[:-1]))
    doubts = (chances * (1 - chances)) ** 1.5
    texts = candidates.document_vectors()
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
        vectors = features.vectors[self.places].astype(np.float32)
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
        weights = self.solver @ counted
        sizes = counted.sum(axis=0)
        rate = sizes / max(len(counted), 1)
        fitted = np.einsum("d...,d...->...", weights, self.vectors.T @ counted) / np.maximum(sizes, 1)
        weights = weights * (_TYPICAL - rate) / np.maximum(fitted, 0.05)
        return weights, rate - self.centre @ weights


def products(features: PassageFeatures, weights: np.ndarray) -> np.ndarray:
    """Of the vectors with `weights`, without a copy of them all in float32."""
    blocks = np.array_split(features.vectors, len(features.vectors) // _BLOCK + 1)
    return np.concatenate([_WIDENED.take(block.view(np.uint16), mode="wrap") @ weights for block in blocks])


def spread(places: np.ndarray, n: int) -> np.ndarray:
    """At most `n` of them, evenly spaced."""
    return places[np.linspace(0, len(places) - 1, min(n, len(places))).astype(int)]
