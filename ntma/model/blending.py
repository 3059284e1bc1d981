"""Weights for the parts of the score, fitted on rows that the parts have not seen. This calibrates it too."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from scipy.optimize import minimize

from ntma.outcomes import Outcome

_MOST_CELLS = 500_000
_TRUSTED_FROM = 100  # validation rows, by when attention is expected to earn its usual weight
_USUAL_ATTENTION = 0.3
_BEND_FROM = 3.0  # a top logit of this size is left as it is


@dataclass(frozen=True)
class Blend:
    attention: float = 1.0
    evidence: float = 0.0
    offset: float = 0.0
    bend: float = 0.0

    def scores(self, attention: np.ndarray, evidence: np.ndarray | float) -> np.ndarray:
        return self.raw(attention, evidence) * self.factor(attention, evidence) + self.offset

    def raw(self, attention: np.ndarray, evidence: np.ndarray | float) -> np.ndarray:
        """Any two matching amounts of the parts as one."""
        return self.attention * attention.astype(float) + self.evidence * evidence

    def factor(self, attention: np.ndarray, evidence: np.ndarray | float) -> np.ndarray:
        """What each document's scores, and so all that adds up to them, are multiplied by."""
        return _factor(self.raw(attention, evidence).max(-1, keepdims=True), self.bend)


def _factor(top: Any, bend: Any) -> Any:
    """Large margins are less sure than one temperature makes them, and small ones surer."""
    return ((1 + abs(top)) / (1 + _BEND_FROM)) ** -bend


@dataclass(frozen=True)
class _Belief:
    """What is believed of a weight before any row is seen. Few rows leave it near there."""

    usual: float
    spread: float
    least: float = -np.inf
    most: float = np.inf


_ZERO = _Belief(0, 1, 0, 0)


def evidence_mixing(
    scores: np.ndarray, targets: np.ndarray, prior: np.ndarray, outcome: Outcome
) -> tuple[np.ndarray, np.ndarray, float]:
    """The matrix and offset that turn the columns of the linear models into one score, and its bend."""
    n_outputs = len(prior)
    centring = np.eye(n_outputs) - outcome.exclusive / n_outputs
    margins, *bayes = (part @ centring for part in np.split(scores, scores.shape[1] // n_outputs, axis=1))
    usual = 4.0 if outcome.has_classes else 1.0
    parts: list[tuple[Any, _Belief]] = [(margins, _Belief(usual, usual, least=usual / 20))]
    parts += [
        (part, _Belief(0, 2 / max(float(part.std()), 1e-3) if part.size else 1, least=0)) for part in bayes
    ]
    parts += [(1.0, _shift(outcome, 1.0)), (prior @ centring, _Belief(0, 0.3))]
    *weights, shift, from_prior, bend = _fit_weights(parts, _bend(outcome, 0.1, 0.25), targets, outcome)
    return np.vstack([weight * centring for weight in weights]), (shift + from_prior * prior) @ centring, bend


def fit_blend(
    attention: np.ndarray, evidence: np.ndarray | None, bend: float, targets: np.ndarray, outcome: Outcome
) -> Blend:
    """`bend` is the one that suited word evidence alone."""
    parts: list[tuple[Any, _Belief]]
    if evidence is None:
        parts = [(attention, _Belief(1, 0.5, least=0.05)), (0, _ZERO)]
    else:
        usual = _USUAL_ATTENTION * min(1, len(targets) / _TRUSTED_FROM)
        parts = [(attention, _Belief(usual, 0.12, least=0)), (evidence, _Belief(1 - usual, 0.15, least=0.05))]
    parts += [(1.0, _shift(outcome, 0.5))]
    return Blend(*_fit_weights(parts, _bend(outcome, bend, 0.15), targets, outcome))


def _shift(outcome: Outcome, spread: float) -> _Belief:
    """Only tags need one. For a number it would be the error of whichever few groups were held out."""
    return _Belief(0, spread) if outcome.has_classes and not outcome.exclusive else _ZERO


def _bend(outcome: Outcome, usual: float, spread: float) -> _Belief:
    return _Belief(usual, spread, 0, 0.8) if outcome.exclusive else _ZERO


def _fit_weights(
    parts: list[tuple[Any, _Belief]], bend: _Belief, targets: np.ndarray, outcome: Outcome
) -> list[float]:
    """The likeliest weight for each part's scores, and then the bend."""
    beliefs = [*(belief for _, belief in parts), bend]
    usual, spread, least, most = np.array([list(vars(belief).values()) for belief in beliefs]).T
    if not len(targets):
        return usual.tolist()
    rows = slice(None, None, 1 + targets.size // _MOST_CELLS)
    stacked = torch.as_tensor(
        np.stack([np.broadcast_to(scores, targets.shape)[rows] for scores, _ in parts], -1, dtype=float)
    )
    goals = torch.as_tensor(targets[rows]).double()

    @torch.enable_grad()
    def objective(steps: np.ndarray) -> tuple[float, np.ndarray]:
        weights = torch.tensor(usual + steps * spread, requires_grad=True)
        scores = stacked @ weights[:-1]
        loss = outcome.loss(scores * _factor(scores.amax(1, keepdim=True), weights[-1]), goals).sum()
        (gradient,) = torch.autograd.grad(loss, weights)
        return float(loss.detach()) + steps @ steps / 2, gradient.numpy() * spread + steps

    bounds = np.stack([least - usual, most - usual], 1) / spread[:, None]
    steps = minimize(objective, np.zeros(len(beliefs)), jac=True, bounds=bounds, options={"ftol": 1e-7}).x
    return (usual + steps * spread).clip(least, most).tolist()
