"""Weights for the parts of the score, fitted on rows that the parts have not seen. This calibrates it too."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy.optimize import minimize

from ntma.network.outcomes import Outcome

_MOST_CELLS = 500_000


@dataclass(frozen=True)
class Blend:
    attention: float = 1.0
    evidence: float = 0.0
    offset: float = 0.0


@dataclass(frozen=True)
class _Part:
    """Scores, and what is believed of their weight before any row is seen. Few rows leave it near there."""

    scores: np.ndarray
    usual: float
    spread: float
    least: float | None = 0.0


def evidence_mixing(
    scores: np.ndarray, targets: np.ndarray, prior: np.ndarray, outcome: Outcome
) -> tuple[np.ndarray, np.ndarray]:
    """The matrix and offset that turn the columns of the linear models into one calibrated score."""
    n_outputs = len(prior)
    margins, *bayes = np.split(scores, scores.shape[1] // n_outputs, axis=1)
    usual = 4.0 if outcome.hinge else 1.0
    parts = [_Part(margins, usual, usual, least=usual / 20)]
    parts += [_Part(part, 0.0, 1 / max(float(part.std()), 1e-3) if part.size else 1.0) for part in bayes]
    constants = [_Part(np.ones((1, 1)), 0.0, 1.0, None), _Part(prior[None], 0.0, 0.3, None)]
    *weights, shift, from_prior = _fit_weights(parts + constants, targets, outcome)
    centring = np.eye(n_outputs) - outcome.exclusive / n_outputs
    return np.vstack([weight * centring for weight in weights]), (shift + from_prior * prior) @ centring


def fit_blend(
    attention: np.ndarray, evidence: np.ndarray | None, targets: np.ndarray, outcome: Outcome
) -> Blend:
    shift = _Part(np.ones((1, 1)), 0.0, 0.5 * (not outcome.exclusive) + 1e-3, None)
    if evidence is None:
        heat, offset = _fit_weights([_Part(attention, 1.0, 0.5, least=0.05), shift], targets, outcome)
        return Blend(heat, 0.0, offset * (not outcome.exclusive))
    parts = [_Part(attention, 0.0, 0.1), _Part(evidence, 1.0, 0.15, least=0.05), shift]
    from_attention, from_evidence, offset = _fit_weights(parts, targets, outcome)
    return Blend(from_attention, from_evidence, offset * (not outcome.exclusive))


def _fit_weights(parts: list[_Part], targets: np.ndarray, outcome: Outcome) -> list[float]:
    usual, spread = np.array([(part.usual, part.spread) for part in parts]).T
    if not len(targets):
        return usual.tolist()
    rows = slice(None, None, 1 + targets.size // _MOST_CELLS)
    stacked = torch.as_tensor(
        np.stack([np.broadcast_to(part.scores, targets.shape)[rows] for part in parts], -1)
    ).double()
    goals = torch.as_tensor(targets[rows]).double()

    @torch.enable_grad()
    def objective(steps: np.ndarray) -> tuple[float, np.ndarray]:
        weights = torch.tensor(usual + steps * spread, requires_grad=True)
        loss = outcome.loss(stacked @ weights, goals).sum()
        (gradient,) = torch.autograd.grad(loss, weights)
        return float(loss.detach()) + steps @ steps / 2, gradient.numpy() * spread + steps

    bounds = [
        (None if part.least is None else (part.least - part.usual) / part.spread, None) for part in parts
    ]
    steps = minimize(objective, np.zeros(len(parts)), jac=True, bounds=bounds, options={"ftol": 1e-7}).x
    return np.maximum(
        usual + steps * spread, [-np.inf if part.least is None else part.least for part in parts]
    ).tolist()
