"""Weights for the parts of the score, fitted on rows that the parts have not seen. This calibrates it too."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from scipy.optimize import minimize

from ntma.outcomes import Outcome

_MOST_CELLS = 500_000
_HALF_TRUSTED = 80  # validation rows, at which half of attention's seeming merit is believed
_MERIT_POWER = 4  # attention that gains a tenth less than word evidence merits a third of the blend
_NEUTRAL_LOGIT = 3.0
_NEUTRAL_NUMBER = 1.0


@dataclass(frozen=True)
class Blend:
    attention: float = 1.0
    evidence: float = 0.0
    offset: float = 0.0
    power: float = 0.0  # the temperature grows as this power of the top score
    neutral: float = _NEUTRAL_LOGIT  # a top score of this size is left as it is

    @property
    def weights(self) -> dict[str, float]:
        """Each part's share of the blend."""
        total = self.attention + self.evidence
        return {"attention": self.attention / total, "evidence": self.evidence / total}

    def scores(self, attention: np.ndarray, evidence: np.ndarray | float) -> np.ndarray:
        return self.raw(attention, evidence) * self.factor(attention, evidence) + self.offset

    def raw(self, attention: np.ndarray, evidence: np.ndarray | float) -> np.ndarray:
        """Any two matching amounts of the parts as one."""
        return self.attention * attention.astype(float) + self.evidence * evidence

    def factor(self, attention: np.ndarray, evidence: np.ndarray | float) -> np.ndarray:
        """What each document's scores, and so all that adds up to them, are multiplied by."""
        return _factor(self.raw(attention, evidence).max(-1, keepdims=True), self.power, self.neutral)


def _factor(top: Any, power: Any, neutral: float) -> Any:
    """Large margins are less sure than one temperature makes them, and small ones surer. Ratings saturate."""
    return ((1 + abs(top)) / (1 + neutral)) ** -power


@dataclass(frozen=True)
class _Prior:
    """A truncated Gaussian prior on a weight. Few rows leave the weight near `usual`."""

    usual: float
    spread: float
    least: float = -np.inf
    most: float = np.inf


_ZERO = _Prior(0, 1, 0, 0)


def evidence_mixing(
    scores: np.ndarray, targets: np.ndarray, prior: np.ndarray, outcome: Outcome
) -> tuple[np.ndarray, np.ndarray, float]:
    """The matrix and offset that turn the columns of the linear models into one score, and its power."""
    n_outputs = len(prior)
    centring = np.eye(n_outputs) - outcome.exclusive / n_outputs
    margins, *bayes = (part @ centring for part in np.split(scores, scores.shape[1] // n_outputs, axis=1))
    usual = 4.0 if outcome.has_classes else 1.0
    parts: list[tuple[Any, _Prior]] = [(margins, _Prior(usual, usual, least=usual / 20))]
    parts += [
        (part, _Prior(0, 2 / max(float(part.std()), 1e-3) if part.size else 1, least=0)) for part in bayes
    ]
    parts += [(1.0, _shift(outcome, 1.0)), (prior @ centring, _Prior(0, 0.3))]
    *weights, shift, from_prior, power = _fit_weights(parts, _power(outcome, 0.1, 0.25), targets, outcome)
    return (
        np.vstack([weight * centring for weight in weights]),
        (shift + from_prior * prior) @ centring,
        power,
    )


def fit_blend(
    attention: np.ndarray, evidence: np.ndarray | None, power: float, targets: np.ndarray, outcome: Outcome
) -> Blend:
    """`power` is the one that suited word evidence alone."""
    parts: list[tuple[Any, _Prior]]
    if evidence is None:
        parts = [(attention, _Prior(1, 0.5, least=0.05)), (0, _ZERO)]
    else:
        usual = _merit(attention, evidence, targets, outcome) * len(targets) / (len(targets) + _HALF_TRUSTED)
        parts = [(attention, _Prior(usual, 0.12, least=0)), (evidence, _Prior(1 - usual, 0.15, least=0.05))]
    parts += [(1.0, _shift(outcome, 0.5))]
    of_attention, of_evidence, offset, power = _fit_weights(
        parts, _power(outcome, power, 0.15), targets, outcome
    )
    return Blend(of_attention, of_evidence, offset, power, _neutral(outcome))


def _merit(attention: np.ndarray, evidence: np.ndarray, targets: np.ndarray, outcome: Outcome) -> float:
    """Up to a half, by how much of word evidence's gain over a constant guess attention achieves."""
    if not len(targets):
        return 0.0
    constant = np.tile(outcome.prior(targets), (len(targets), 1))
    floor, own, other = (
        outcome.score(*map(outcome.restore, (targets, each))) for each in (constant, attention, evidence)
    )
    return float(np.clip((own - floor) / max(other - floor, 1e-9), 0, 1) ** _MERIT_POWER / 2)


def _neutral(outcome: Outcome) -> float:
    return _NEUTRAL_LOGIT if outcome.has_classes else _NEUTRAL_NUMBER


def _shift(outcome: Outcome, spread: float) -> _Prior:
    """Only tags need one. For a number it would be the error of whichever few groups were held out."""
    return _Prior(0, spread) if outcome.has_classes and not outcome.exclusive else _ZERO


def _power(outcome: Outcome, usual: float, spread: float) -> _Prior:
    return _Prior(usual, spread, 0, 0.8) if outcome.exclusive or not outcome.has_classes else _ZERO


def _fit_weights(
    parts: list[tuple[Any, _Prior]], power: _Prior, targets: np.ndarray, outcome: Outcome
) -> list[float]:
    """The likeliest weight for each part's scores, and then the power."""
    priors = [*(each for _, each in parts), power]
    usual, spread, least, most = np.array([list(vars(each).values()) for each in priors]).T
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
        loss = outcome.loss(
            scores * _factor(scores.amax(1, keepdim=True), weights[-1], _neutral(outcome)), goals
        ).sum()
        (gradient,) = torch.autograd.grad(loss, weights)
        return float(loss.detach()) + steps @ steps / 2, gradient.numpy() * spread + steps

    bounds = np.stack([least - usual, most - usual], 1) / spread[:, None]
    steps = minimize(objective, np.zeros(len(priors)), jac=True, bounds=bounds, options={"ftol": 1e-7}).x
    return (usual + steps * spread).clip(least, most).tolist()
