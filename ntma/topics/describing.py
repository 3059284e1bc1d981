"""Making a topic from what a person says of it: a name, a description, examples and counterexamples."""

from collections.abc import Callable, Collection, Sequence

import numpy as np
from scipy import sparse

from ntma.topics.features import SHARED_TERMS, PassageFeatures, SpaceKind, unit
from ntma.topics.sources import OUTSIDE_PARENT
from ntma.topics.teaching import Detector, products, pull_against, spread

_SAMPLE = 3_000
_NAMES_IT = 0.45  # the closeness from which a passage names the subject
_NEAR_IT = 0.22
_OF_THE_BEST = 0.48
_NAMED_TERMS = 0.55  # the weight of the name's own terms, beside its vector
# The nearest passage is this near by chance, and this near only if it is on the subject. A space that was
# made from the corpus's own words puts any text near some passage.
_CHANCE_AND_PLAIN = {"meaning": (0.43, 0.53), "characters": (0.78, 0.88), "terms": (0.78, 0.88)}

_TYPICAL = 0.25  # a term is, if a topic uses it this often against its commonest
_PARENT_WEIGHT = 0.65
_ALIKE_TERMS = 0.3  # the cosine from which a term says what the definition does
_LEAST_CLOSENESS = 0.4
_BEST_ONE_IN = 200  # of the parent's passages


def describe(
    features: PassageFeatures, given: PassageFeatures, examples: np.ndarray, kind: SpaceKind
) -> Detector:
    """A subject, from texts that name or describe it and from passages of the corpus that are examples.

    A name is worded unlike the passages that it stands for, so the topic moves toward those nearest to it.
    Some are nearest even where the subject is absent. It then stays, and counts only what plainly says it.
    """
    examples = spread(examples[features.has_content[examples]], _SAMPLE)
    direction, words = _as_said(features, given, examples)
    words = _NAMED_TERMS * unit(words)
    words[words < 0.01] = 0
    by_words = features.terms @ words
    closeness = products(features, direction) + by_words

    pool = np.argsort(-closeness, kind="stable")[: max(_SAMPLE, len(closeness) // 10)]
    pool = spread(pool[closeness[pool] > _NEAR_IT], _SAMPLE)
    vectors = _vectors(features, pool)
    moved = direction
    threshold = _NAMES_IT
    for _ in range(2 if closeness.max(initial=0) > _NAMES_IT else 0):
        # Cubed, or the many passages that are faintly near would outweigh the few on the subject.
        pull = (vectors @ moved + by_words[pool] - _NEAR_IT).clip(min=0) ** 3
        moved = unit(unit(pull @ vectors) + direction)
        nearness = vectors @ moved + by_words[pool]
        threshold = max(_NEAR_IT, _OF_THE_BEST * float(np.average(nearness, weights=pull + 1e-12)))

    chance, plain = _CHANCE_AND_PLAIN[kind]
    if len(examples):
        presence = 1.0
        reached = _covering(features, examples, _vectors(features, examples) @ moved + by_words[examples])
        threshold = min(threshold, max(_NEAR_IT, reached))
    else:
        presence = float(np.interp(_best_match(features, given), (chance, plain), (0, 1)))
    weights = presence / threshold * moved + (1 - presence) / plain * direction
    return _detector(weights, words * np.float32(presence / threshold))


def narrow(
    features: PassageFeatures,
    given: PassageFeatures,
    examples: np.ndarray,
    parent: np.ndarray,
    read_terms: Callable[[np.ndarray], PassageFeatures] | None,
) -> Detector:
    """A part of the subject whose passages are `parent`, such as "Food ran out" of "Food".

    What it shares with all of the parent cannot tell it from the rest, so that is taken out of its direction
    and its terms. `read_terms` gives the meanings of terms, so that "replenished" counts for "refilled".
    """
    examples = spread(examples[features.has_content[examples]], _SAMPLE)
    whole = unit(_vectors(features, spread(parent, _SAMPLE)).sum(axis=0))
    distinctness = (1 - _typicality(features.terms, parent)) ** 2
    direction, words = _as_said(features, given, examples)
    direction = unit(direction - _PARENT_WEIGHT * (direction @ whole) * whole)
    words = _NAMED_TERMS * unit(words * distinctness)

    n_best = max(len(parent) // _BEST_ONE_IN, 3)
    relevance = np.full(len(features.vectors), OUTSIDE_PARENT, np.float32)
    relevance[parent] = 1
    closeness = products(features, direction) + features.terms @ words
    ranked = np.argsort(-closeness * relevance, kind="stable")
    if read_terms:
        nearby = np.unique(features.terms[ranked[: _SAMPLE // 5]].indices)
        likeness = read_terms(nearby).document_vectors() @ direction
        words[nearby] += distinctness[nearby] * (likeness - _ALIKE_TERMS).clip(min=0) / (1 - _ALIKE_TERMS)
    best = unit(_vectors(features, spread(ranked[: 2 * n_best], _SAMPLE)).sum(axis=0))
    direction = unit(direction + unit(best - (best @ whole) * whole) / 2)

    closeness = products(features, direction) + features.terms @ words
    threshold = max(_LEAST_CLOSENESS, _OF_THE_BEST * float(np.sort(closeness * relevance)[-n_best:].mean()))
    if len(examples):
        threshold = min(threshold, max(_NEAR_IT, _covering(features, examples, closeness[examples])))
    return _detector(direction / threshold, words / threshold)


def says_more(
    words: Collection[str], features: PassageFeatures, passages: np.ndarray, terms: Sequence[str]
) -> bool:
    """Whether a name's words are some that these passages typically use, and some that they do not."""
    typical = np.flatnonzero(_typicality(features.terms, passages) >= _TYPICAL)
    stems = {word[:4] for term in typical.tolist() for word in terms[term].split()}
    return {word[:4] in stems for word in words} == {True, False}


def against(detector: Detector, counterexamples: PassageFeatures) -> Detector | None:
    """A pull that keeps their passages, and the like, from counting. None if none of them counts."""
    scores = detector.scores(counterexamples)
    counting = np.flatnonzero(scores >= 1)
    return pull_against(counterexamples, counting, scores[counting]) if len(counting) else None


def _as_said(
    features: PassageFeatures, given: PassageFeatures, examples: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A direction, and a weight for each term. Examples from the corpus count double."""
    direction = unit(given.document_vectors().sum(axis=0)) + 2 * unit(
        _vectors(features, examples).sum(axis=0)
    )
    named = np.asarray(given.terms.sum(axis=0)).ravel()
    shared = np.asarray(features.terms[examples].sum(axis=0)).ravel()
    return unit(direction), unit(named) + 2 * unit(shared**2)


def _typicality(terms: sparse.csr_matrix, passages: np.ndarray) -> np.ndarray:
    """How many of these passages use each term, against the commonest."""
    uses = terms[passages].getnnz(axis=0)
    return (uses / max(uses.max(initial=0), 1)).astype(np.float32)


def _best_match(features: PassageFeatures, given: PassageFeatures) -> float:
    """How near the two best matched texts are to their nearest passages. The first text is the name.

    One is too few, since an example may match by its tone or an aside. A shared word helps only a name whose
    words are all known: of "Terrible potholes", a corpus may know just the first.
    """
    nearness = products(features, given.document_vectors().T)
    name = given.take([0])
    known = min(name.terms.nnz / max(name.passages.sizes.sum(), 1), 1)
    nearness[:, 0] += SHARED_TERMS * known**3 * (features.terms @ unit(name.terms.toarray().sum(axis=0)))
    return float(np.sort(nearness.max(axis=0, initial=0))[-2:].mean())


def _covering(features: PassageFeatures, examples: np.ndarray, nearness: np.ndarray) -> float:
    """The nearness that nine in ten of the examples' texts reach."""
    rows = np.searchsorted(features.passages.offsets, examples, "right")
    firsts = np.flatnonzero(np.diff(rows, prepend=-1))
    return float(np.quantile(np.maximum.reduceat(nearness, firsts), 0.1)) - 1e-3


def _vectors(features: PassageFeatures, passages: np.ndarray) -> np.ndarray:
    return features.vectors[passages].astype(np.float32)


def _detector(weights: np.ndarray, by_term: np.ndarray) -> Detector:
    used = np.flatnonzero(by_term)
    return Detector(weights.astype(np.float32), used, by_term[used].astype(np.float32), 0.0)
