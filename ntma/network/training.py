"""The training loop."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from ntma.errors import TrainingError
from ntma.network.batches import Documents
from ntma.network.objective import Objective, Supervision
from ntma.network.optimiser import Adam
from ntma.network.processes import rank_and_size
from ntma.network.stopping import Stopper
from ntma.network.tam import TAM

_WARM_UP_STEPS = 20
_REPORTS = 40  # the only times, validation aside, that the host waits for the device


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
    config, (rank, n_processes) = network.config, rank_and_size()
    objective = Objective(network, documents, supervision, seed + rank)
    shared: nn.Module = objective
    if n_processes > 1:
        shared = DistributedDataParallel(objective, find_unused_parameters=True)
    reused = network.embeddings if supervision is not None and n_processes == 1 else []
    optimiser = Adam(_parameter_groups(network, schedule), reused)

    rng, everyone = np.random.default_rng(seed), np.arange(len(documents))
    taught = everyone if supervision is None else np.flatnonzero(supervision.taught)
    batches = _batches(taught, schedule.batch_size, rng)
    # Rows with no label to learn from still shape the topics.
    others = np.setdiff1d(everyone, taught, assume_unique=True)
    extra_size = min(math.ceil(schedule.batch_size * len(others) / len(taught)), 3 * schedule.batch_size)
    extras = _batches(others, extra_size, rng)
    topic_interval = 1 if supervision is None else config.topic_interval
    stopper = Stopper(objective, schedule.steps, schedule.steps * schedule.batch_size / len(taught))

    losses: list[float] = []
    recent: list[Tensor] = []
    pieces = 1
    for step in range(1, schedule.steps + 1):
        learn_topics = schedule.learn_topics and step % topic_interval == 0
        rows = next(batches)
        rows = rows[rank::n_processes] if len(rows) >= n_processes else rows
        unlabelled = next(extras)[rank::n_processes] if learn_topics else rows[:0]
        while (shown := _backward(shared, rows, unlabelled, pieces, learn_topics)) is None:
            optimiser.clear()
            pieces *= 2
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
    network.zero_grad()
    return History(stopper.restore_best(), losses)


def _backward(
    objective: nn.Module, rows: np.ndarray, unlabelled: np.ndarray, pieces: int, learn_topics: bool
) -> Tensor | None:
    """Add up a batch's gradient in pieces. None if the GPU ran out of memory and more pieces may help."""
    pieces = min(pieces, len(rows))
    shown = []
    try:
        for piece in range(pieces):
            part = np.concatenate([rows[piece::pieces], unlabelled[piece::pieces]])
            loss, to_show = objective(part, learn_topics=learn_topics)
            (loss / pieces).backward()
            shown.append(to_show)
    except torch.OutOfMemoryError as error:
        if pieces < len(rows) and not isinstance(objective, DistributedDataParallel):
            return None
        raise TrainingError(
            "The GPU ran out of memory. Lower the setting `batch_size`, or train on the CPU."
        ) from error
    return torch.stack(shown).mean()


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
        rest: list[Tensor] = [
            weight for weight in network.label_side.parameters() if weight not in set(network.embeddings)
        ]
        groups += [(network.embeddings, config.embedding_rate), (rest, config.rate)]
    if network.backbone is not None:
        groups.append((list(network.backbone.parameters()), config.fine_tune_rate))
    return groups
