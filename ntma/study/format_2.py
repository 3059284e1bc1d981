"""How the rulings in a study of format 2 taught its topics. It saved only some of what they taught, so the
rest must be worked out in the same way for its counts to stay. Nothing here may change."""

import zlib
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from ntma.files import to_json
from ntma.topics.features import PassageFeatures
from ntma.topics.sources import Detected, ScoredPassages, Source
from ntma.topics.teaching import Detector, Likeness, spread

Lessons = tuple[tuple[int, bool], ...]  # rows in order, and whether each raises the topic

_MOST_RULINGS = 600
_SURE = 6.0
_KEPT = 0.25
_PENALTY = 0.02
_BIAS_PENALTY = 3.0
_TERM_WEIGHT = 0.6
_CAUTION = 0.4
_RAISED_WEIGHT = 2


class Taught:
    def __init__(self, scored: ScoredPassages, saved: dict[str, Any]) -> None:
        """`saved` has detectors as JSON, by what they were taught from."""
        self._scored = scored
        self._saved = dict(saved)
        self._sources: dict[tuple[Source, Lessons], Source] = {}

    def source(self, base: Source, lessons: Lessons) -> Source:
        if (base, lessons) not in self._sources:
            self._sources[base, lessons] = Detected(self._detector(base, lessons), base)
        return self._sources[base, lessons]

    def to_json(self) -> dict[str, Any]:
        return self._saved

    def _detector(self, base: Source, lessons: Lessons) -> Detector:
        key = "-".join(f"{zlib.crc32(to_json(part).encode()):08x}" for part in (_written_out(base), lessons))
        if key not in self._saved:
            rows, raises = map(np.array, zip(*lessons, strict=True))
            self._saved[key] = _teach(self._scored.features, self._scored.dense(base), rows, raises).to_json()
        return Detector.from_json(self._saved[key])


def _written_out(source: Source) -> dict[str, Any]:
    return source.to_json(_written_out)


def _teach(features: PassageFeatures, base: np.ndarray, rows: np.ndarray, raises: np.ndarray) -> Detector:
    """Logistic regression on each ruled text's strongest passage, which starts from the topic as it was."""
    kept = np.concatenate([spread(np.flatnonzero(side), _MOST_RULINGS // 2) for side in (raises, ~raises)])
    rows = rows[kept]
    signs = np.where(raises[kept], 1, -1).astype(np.float32)
    weights = np.where(signs > 0, _RAISED_WEIGHT, 1)
    places = features.passages_of(rows)
    lengths = features.passages.lengths[rows]
    firsts = np.cumsum(lengths) - lengths
    owners = np.repeat(np.arange(len(rows)), lengths)

    likeness, likeness_bias = Likeness.of(features).likeness(base)
    start = (1 - _KEPT) * _SURE * likeness
    start_bias = _SURE * ((1 - _KEPT) * likeness_bias - 0.5)
    vectors = features.vectors[places].astype(np.float32)
    prior = vectors @ start + start_bias + _KEPT * _SURE * (base[places] > 0)
    prior = prior - 50 * ~features.has_content[places]
    used = np.unique(features.terms[places].indices)
    by_term = _TERM_WEIGHT * features.terms[places][:, used]
    n_weights = len(start)
    penalties = np.append(np.full(n_weights + len(used), _PENALTY + _CAUTION / len(rows)), _BIAS_PENALTY)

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
