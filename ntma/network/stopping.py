"""Early stopping on the validation rows."""

import math

import numpy as np
from torch import Tensor

from ntma.network.objective import Objective
from ntma.network.processes import agreed

_LEAST_VALIDATION_ROWS = 40  # fewer are too noisy to stop on
_NOISE = 1.02  # a later loss this near the best still wins, as the falling learning rate makes it steadier


class Stopper:
    """Checks the validation loss every other epoch or so, and remembers the best weights."""

    def __init__(self, objective: Objective, steps: int, epochs: float) -> None:
        self.objective = objective
        supervision = objective.supervision
        checks = int(np.clip(round(epochs / 2), 3, 20))
        enough = supervision is not None and len(supervision.validation) >= _LEAST_VALIDATION_ROWS
        self.checked_steps = {round(steps * (check + 1) / checks) for check in range(checks) if enough}
        self.best_loss, self.best_step, self.misses = math.inf, steps, 0
        self.best_weights: dict[str, Tensor] = {}

    def should_stop(self, step: int) -> bool:
        if step not in self.checked_steps:
            return False
        network, loss = self.objective.network, agreed(self.objective.validation_loss())
        self.misses += 1
        if loss < self.best_loss * _NOISE:
            self.best_loss, self.best_step, self.misses = min(loss, self.best_loss), step, 0
            self.best_weights = {name: value.clone() for name, value in network.state_dict().items()}
        return self.misses >= network.config.patience

    def restore_best(self) -> int:
        if self.best_weights:
            self.objective.network.load_state_dict(self.best_weights)
        return self.best_step
