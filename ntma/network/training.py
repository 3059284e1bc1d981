"""The training loop."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ntma.errors import TrainingError
from ntma.network.batches import Documents
from ntma.network.objective import Objective, Supervision
from ntma.network.optimiser import Adam
from ntma.network.tam import TAM

_WARM_UP_STEPS = 20
_REPORTS = 40  # the only times, validation aside, that the host waits for the device
_LEAST_VALIDATION_ROWS = 40  # fewer are too noisy to stop on


@dataclass(frozen=True)
class Schedule:
    steps: int
    batch_size: int
    learn_topics: bool  # the posterior and β learn; otherwise they are fixed
    keep_beta: bool  # β stays as the warm start left it, while the posterior learns


@dataclass(frozen=True)
class History:
    steps: int  # that the kept weights were trained for
    losses: list[float]


def train(
    network: TAM,
    documents: Documents,
    supervision: Supervision | None,
    schedule: Schedule,
    *,
    seed: int,
    report: Callable[[float, float], None],
) -> History:
    """Leaves the network at its best validation loss. `report` gets the fraction done and the loss."""
    config = network.config
    objective = Objective(network, documents, supervision, seed)
    optimiser = Adam(_parameter_groups(network, schedule))
    everyone = np.arange(len(documents))
    taught = everyone if supervision is None else np.flatnonzero(supervision.taught)
    batches = _batches(taught, schedule.batch_size, objective.rng)
    # Rows with no label to learn from still shape the topics.
    others = np.setdiff1d(everyone, taught)
    extra_size = min(math.ceil(schedule.batch_size * len(others) / len(taught)), 3 * schedule.batch_size)
    extras = _batches(others, extra_size, objective.rng)
    topic_interval = 1 if supervision is None else config.topic_interval
    stopper = _Stopper(objective, schedule, len(taught))

    losses: list[float] = []
    recent: list[Tensor] = []
    for step in range(1, schedule.steps + 1):
        learn_topics = schedule.learn_topics and step % topic_interval == 0
        rows = np.concatenate([next(batches), next(extras)]) if learn_topics else next(batches)
        loss, shown = objective(rows, learn_topics=learn_topics)
        loss.backward()
        optimiser.step(min(step / _WARM_UP_STEPS, 1 - (step - 1) / schedule.steps) if config.decay else 1.0)
        recent.append(shown)
        if len(recent) * _REPORTS >= schedule.steps or step == schedule.steps:
            losses.append(float(torch.stack(recent).mean()))
            recent.clear()
            if not math.isfinite(losses[-1]):
                raise TrainingError(
                    f"Training diverged at step {step}. Lower the learning rates, or change the seed."
                )
            report(step / schedule.steps, losses[-1])
        if stopper.should_stop(step):
            break
    return History(stopper.restore_best(), losses)


class _Stopper:
    """Checks the validation rows about once an epoch, and remembers the best weights."""

    def __init__(self, objective: Objective, schedule: Schedule, n_rows: int) -> None:
        self.objective = objective
        supervision = objective.supervision
        checks = int(np.clip(round(schedule.steps * schedule.batch_size / n_rows), 3, 20))
        enough = supervision is not None and len(supervision.validation) >= _LEAST_VALIDATION_ROWS
        self.checked_steps = {
            round(schedule.steps * (check + 1) / checks) for check in range(checks) if enough
        }
        self.best_loss, self.best_step, self.misses = math.inf, schedule.steps, 0
        self.best_weights: dict[str, Tensor] = {}

    def should_stop(self, step: int) -> bool:
        if step not in self.checked_steps:
            return False
        network, loss = self.objective.network, self.objective.validation_loss()
        self.misses += 1
        if loss < self.best_loss:
            self.best_loss, self.best_step, self.misses = loss, step, 0
            self.best_weights = {name: value.clone() for name, value in network.state_dict().items()}
        return self.misses >= network.config.patience

    def restore_best(self) -> int:
        if self.best_weights:
            self.objective.network.load_state_dict(self.best_weights)
        return self.best_step


def _batches(rows: np.ndarray, size: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    while True:
        yield from np.array_split(rng.permutation(rows), max(1, round(len(rows) / max(size, 1))))


def _parameter_groups(network: TAM, schedule: Schedule) -> list[tuple[list[Tensor], float]]:
    config, topics = network.config, network.topics
    groups: list[tuple[list[Tensor], float]] = [
        ([topics.topic_vectors], 0.0 if schedule.keep_beta else config.topic_vector_rate),
        ([topics.term_vectors], 0.0 if schedule.keep_beta else config.term_vector_rate),
        (list(network.posterior.parameters()), config.posterior_rate),
    ]
    if network.label_side is not None:
        embeddings = network.label_side.encoder.embeddings
        rest: list[Tensor] = [
            weight for weight in network.label_side.parameters() if weight is not embeddings
        ]
        groups += [([embeddings], config.embedding_rate), (rest, config.rate)]
    return groups
