"""Ranking the words of a topic or a selection."""

import numpy as np

TINY = 1e-12


def relevance(beta: np.ndarray, overall: np.ndarray, weight: float) -> np.ndarray:
    """Sievert and Shirley (2014): weight 1 ranks by probability, 0 by lift over the corpus."""
    return np.log(beta + TINY) - (1 - weight) * np.log(overall + TINY)


def frex(probability: np.ndarray, exclusivity: np.ndarray) -> np.ndarray:
    """Bischof and Airoldi (2012): the harmonic mean of a word's rank by frequency and by exclusivity."""
    return 2 / (1 / _ecdf(probability) + 1 / _ecdf(exclusivity))


def _ecdf(values: np.ndarray) -> np.ndarray:
    return np.searchsorted(np.sort(values), values, side="right") / len(values)


def log_odds_z(inside: np.ndarray, outside: np.ndarray) -> np.ndarray:
    """How surely each term is more frequent inside a selection than outside (Monroe et al., 2008)."""
    inside = inside + 0.5
    outside = outside + 0.5
    log_ratio = np.log(inside / inside.sum()) - np.log(outside / outside.sum())
    return log_ratio / np.sqrt(1 / inside + 1 / outside)
