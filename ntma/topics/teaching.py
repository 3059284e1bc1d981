"""What a person can do to topics: describe a new one, split one, and correct one by example.

Each learns from a bounded sample, so only applying the result takes longer in a larger corpus.
"""

from dataclasses import dataclass
from typing import Any, ClassVar, Self
from weakref import WeakKeyDictionary

import numpy as np
from scipy import linalg
from scipy.optimize import minimize
from scipy.special import expit

from ntma.topics.clusters import find_themes, neighbour_graph
from ntma.topics.features import SHARED_TERMS, PassageFeatures, unit

_SAMPLE = 3_000
_MOST_RULINGS = 600
_NAMES_IT, _NEAR_IT, _OF_THE_BEST = 0.45, 0.22, 0.48
_MOVES, _NAME_WEIGHT, _NAMED_TERMS = 2, 1.0, 0.55
_PULL_POWER = 3  # or the many passages that are faintly near would outweigh the few on the subject
# The nearest passage is this near by chance, and this near only if it is on the subject. A space that was
# made from the corpus's own words has few dimensions, and puts any text near some passage.
_CHANCE_AND_PLAIN, _CHANCE_AND_PLAIN_IN_FEW, _FEW_DIMENSIONS = (0.43, 0.53), (0.78, 0.88), 128
_MOST_PARTS = 5
_SURE = 6.0  # the logit between a passage that counts and one that does not, before any ruling
_KEPT = 0.25  # the part of that which is the count itself; the rest is likeness to the counted passages
_PENALTY, _BIAS_PENALTY, _TERM_WEIGHT = 0.02, 3.0, 0.6
_CAUTION = 0.4  # a penalty that fades with more rulings, so that the first one moves only close neighbours
_RAISED_WEIGHT = 2  # most rulings say no to most topics, and would wear the rare ones away
_SMOOTHING, _TYPICAL = 0.005, 0.9


@dataclass(frozen=True, eq=False)
class Detector:
    """One topic that a person added or taught. A taught one also sees whether a passage counted before."""

    weights: np.ndarray  # (D,)
    terms: np.ndarray
    term_weights: np.ndarray
    bias: float
    base_weight: float = 0.0

    def strengths(self, features: PassageFeatures, base: np.ndarray | None = None) -> np.ndarray:
        """(P,), and 0 where the passage does not count."""
        by_term = np.zeros(features.terms.shape[1], np.float32)
        by_term[self.terms] = self.term_weights
        scores = features.exact_vectors @ self.weights + features.terms @ by_term + np.float32(self.bias)
        if base is not None:
            scores += np.float32(self.base_weight) * (base > 0)
        return scores * ((scores >= 1) & features.has_content)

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
        nearest = (features.exact_vectors[counted] @ self.weights + self.bias).argmax(axis=1)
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
    examples = _spread(examples[features.has_content[examples]], _SAMPLE)
    direction = unit(unit(given.document_vectors().sum(axis=0)) + 2 * unit(vectors[examples].sum(axis=0)))
    named = unit(np.asarray(given.terms.sum(axis=0)).ravel())
    shared = np.asarray(terms[examples].sum(axis=0)).ravel() / max(len(examples), 1)
    words = _NAMED_TERMS * unit(named + 2 * unit(shared**2))
    words[words < 0.01] = 0
    by_words = terms @ words
    closeness = vectors @ direction + by_words

    pool = np.argsort(-closeness, kind="stable")[: max(_SAMPLE, len(closeness) // 10)]
    pool = _spread(pool[closeness[pool] > _NEAR_IT], _SAMPLE)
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
    sample = _spread(np.flatnonzero(base), _SAMPLE // 2)
    centre = features.exact_vectors[sample].mean(axis=0)
    vectors = unit(features.exact_vectors[sample] - centre)  # what the passages share cannot tell them apart
    most = n_parts or int(np.clip(len(sample) // 25, 2, _MOST_PARTS))
    rows = np.searchsorted(features.passages.offsets, sample, "right")
    graph = neighbour_graph(vectors, features.terms[sample], rows, most)
    members = find_themes(vectors, graph, most=most, least=n_parts or 2, seed=seed)
    weights = unit(members.T @ vectors).T
    return Parts(weights, -centre @ weights)


def teach(
    features: PassageFeatures, base: np.ndarray, rows: np.ndarray, raises: np.ndarray
) -> Detector | None:
    """Logistic regression on the ruled texts, which starts from the topic as it was.

    A ruling is on a text, so it bears on that text's strongest passage. None where there is nothing to learn.
    """
    has_passages = features.passages.lengths[rows] > 0
    rows, raises = rows[has_passages], raises[has_passages].astype(bool)
    if not len(rows):
        return None
    kept = np.concatenate([_spread(np.flatnonzero(side), _MOST_RULINGS // 2) for side in (raises, ~raises)])
    rows, signs = rows[kept], np.where(raises[kept], 1, -1).astype(np.float32)
    places, lengths = features.passages_of(rows), features.passages.lengths[rows]
    likeness, likeness_bias = _Sample.of(features).likeness(base)
    start, start_bias = (1 - _KEPT) * _SURE * likeness, _SURE * ((1 - _KEPT) * likeness_bias - 0.5)

    vectors, terms = features.exact_vectors[places], features.terms[places]
    prior = (
        vectors @ start + start_bias + _KEPT * _SURE * (base[places] > 0) - 50 * ~features.has_content[places]
    )
    used = np.unique(terms.indices)
    by_term = _TERM_WEIGHT * terms[:, used]
    firsts, owners, n_weights = (
        np.cumsum(lengths) - lengths,
        np.repeat(np.arange(len(rows)), lengths),
        len(start),
    )
    penalties = np.append(np.full(n_weights + len(used), _PENALTY + _CAUTION / len(rows)), _BIAS_PENALTY)

    weights = np.where(signs > 0, _RAISED_WEIGHT, 1)

    def loss(change: np.ndarray) -> tuple[float, np.ndarray]:
        change32 = change.astype(np.float32)
        logits = prior + vectors @ change32[:n_weights] + by_term @ change32[n_weights:-1] + change[-1]
        tops = np.maximum.reduceat(logits, firsts)
        softness = np.exp(2 * (logits - tops[owners]))
        totals = np.add.reduceat(softness, firsts)
        margins = signs * (tops + np.log(totals) / 2)
        slopes = ((-weights * signs * expit(-margins) / totals)[owners] * softness).astype(np.float32)
        gradient = np.concatenate([slopes @ vectors, slopes @ by_term, [slopes.sum()]]) + penalties * change
        return float(np.logaddexp(0, -margins) @ weights + penalties @ change**2 / 2), gradient

    options = {"maxiter": 20, "ftol": 1e-4}
    change = minimize(loss, np.zeros(len(penalties)), jac=True, method="L-BFGS-B", options=options).x
    scale = 2 / _SURE  # from a logit to a strength
    return Detector(
        (scale * (start + change[:n_weights])).astype(np.float32),
        used,
        (scale * _TERM_WEIGHT * change[n_weights:-1]).astype(np.float32),
        float(1 + scale * (start_bias + change[-1])),
        scale * _KEPT * _SURE,
    )


def most_teaching(
    features: PassageFeatures, strengths: np.ndarray, exclude: np.ndarray, n: int, seed: int = 0
) -> np.ndarray:
    """Rows on the edge of some topic, each unlike those before it. `strengths` is dense, (P, K)."""
    open_rows = np.setdiff1d(np.flatnonzero(features.passages.lengths), exclude)
    rows = np.random.default_rng(seed).permutation(open_rows)[: max(_SAMPLE // 2, n)]
    if not len(rows) or n <= 0:
        return rows[:0]
    candidates, counted = features.take(rows), strengths[features.passages_of(rows)] > 0
    likeness, bias = _Sample.of(features).likeness(strengths)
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


class _Sample:
    """Some of a corpus's passages, factorised once for all topics and rulings."""

    _made: ClassVar["WeakKeyDictionary[PassageFeatures, _Sample]"] = WeakKeyDictionary()

    def __init__(self, features: PassageFeatures) -> None:
        self.places = _spread(np.flatnonzero(features.has_content), _SAMPLE)
        vectors = features.exact_vectors[self.places]
        self.centre = vectors.sum(axis=0) / max(len(vectors), 1)
        self.vectors = vectors = vectors - self.centre
        ridge = _SMOOTHING * (1 + len(vectors)) * np.eye(vectors.shape[1], dtype=np.float32)
        self.solver = linalg.solve(vectors.T @ vectors + ridge, vectors.T, assume_a="pos")

    @classmethod
    def of(cls, features: PassageFeatures) -> "_Sample":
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


def _spread(places: np.ndarray, n: int) -> np.ndarray:
    """At most `n` of them, evenly spaced."""
    return places[np.linspace(0, len(places) - 1, min(n, len(places))).astype(int)]
