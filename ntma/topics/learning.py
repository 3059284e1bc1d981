"""Learning a topic from hundreds of coded texts, so that the texts which nobody coded follow them.

A person's ruling moves only its neighbours (`teaching.py`). Here the codes may redraw the whole topic.
"""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from ntma.topics.features import PassageFeatures
from ntma.topics.teaching import Detector, text_means

COUNTS_FROM = 0.3  # the chance at which a text counts: a correlation peaks at about half of its own value
_MOST_PASSAGES = 20_000
_TERM_WEIGHT = 0.8  # of a passage's terms, beside its vector
_CONTEXT = 0.5  # of the whole text, beside the passage
_UNTAUGHT = (3.5, -4.0)  # the logit for having counted before, and the bias: with no codes, nothing moves
# For a weight, and for those two. The second row is divided by the number of texts: without it, five coded
# texts would take agreement on the others from .40 to .16.
_PENALTIES = np.array([[0.035, 0.1, 0.0], [5, 80, 80]])
_SHARPNESS = 2  # of the soft maximum over a text's passages
_LOGITS_A_STRENGTH = 3


def learn(
    features: PassageFeatures, base: np.ndarray, rows: np.ndarray, raises: np.ndarray
) -> Detector | None:
    """Logistic regression, in which a text raises the topic if its strongest passage does.

    `base` is each passage's strength so far. None where there is nothing to learn from.
    """
    kept = _affordable(features.passages.lengths[rows])
    if not len(kept):
        return None
    signs = np.where(raises[kept], 1, -1).astype(np.float32)
    lessons = features.take(rows[kept])
    firsts = lessons.passages.offsets[:-1]
    owners = lessons.passages.rows

    used = np.unique(lessons.terms.indices)
    terms = _TERM_WEIGHT * lessons.terms[:, used]
    terms += _CONTEXT * text_means(lessons, terms)
    vectors = lessons.exact_vectors + _CONTEXT * text_means(lessons, lessons.exact_vectors)
    counted = base[features.passages_of(rows[kept])] > 0
    dense = np.column_stack([vectors, counted, np.ones_like(counted)])
    start = np.append(np.zeros(len(used) + vectors.shape[1]), _UNTAUGHT)
    penalties = np.repeat(_PENALTIES[0] + _PENALTIES[1] / len(kept), [len(start) - 2, 1, 1])

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        by_term, others = np.split(weights.astype(np.float32), [len(used)])
        logits = terms @ by_term + dense @ others
        tops = np.maximum.reduceat(logits, firsts)
        softness = np.exp(_SHARPNESS * (logits - tops[owners]))
        totals = np.add.reduceat(softness, firsts)
        margins = signs * (tops + np.log(totals) / _SHARPNESS)
        slopes = (-signs * expit(-margins) / totals)[owners] * softness
        change = weights - start
        gradient = np.concatenate([slopes @ terms, slopes @ dense]) + penalties * change
        return float(np.logaddexp(0, -margins).sum() + penalties @ change**2 / 2), gradient

    fitted = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 30}).x
    fitted[-1] += _LOGITS_A_STRENGTH - logit(COUNTS_FROM)
    fitted = (fitted / _LOGITS_A_STRENGTH).astype(np.float32)
    return Detector(
        weights=fitted[len(used) : -2],
        terms=used,
        term_weights=_TERM_WEIGHT * fitted[: len(used)],
        bias=float(fitted[-1]),
        base_weight=float(fitted[-2]),
        context=_CONTEXT,
    )


def chances(features: PassageFeatures, base: np.ndarray, rows: np.ndarray, raises: np.ndarray) -> np.ndarray:
    """That each text raises the topic, after learning from these rows. Every text must have a passage."""
    detector = learn(features, base, rows, raises)
    if detector is None:
        logits = _UNTAUGHT[0] * (base > 0) + _UNTAUGHT[1]
    else:
        logits = _LOGITS_A_STRENGTH * (detector.scores(features, base) - 1) + logit(COUNTS_FROM)
        logits[~features.has_content] = _UNTAUGHT[1]
    return expit(np.maximum.reduceat(logits, features.passages.offsets[:-1]))


def _affordable(lengths: np.ndarray) -> np.ndarray:
    """The places of the texts that have passages; a random part of them where they have very many."""
    places = np.random.default_rng(0).permutation(np.flatnonzero(lengths))
    passages_before = np.cumsum(lengths[places]) - lengths[places]
    return np.sort(places[passages_before < _MOST_PASSAGES])
