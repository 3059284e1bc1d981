"""The objective, and the loop that minimises it: in one process, or in several under `torchrun`."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Generator, Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from ntma.errors import TrainingError
from ntma.network.batches import Batcher
from ntma.network.hardware import agreed, mixed_precision, rank_and_size
from ntma.network.settings import TrainingSettings
from ntma.network.tam import TAM, Network, Output

if TYPE_CHECKING:
    from ntma.outcomes import Outcome

_WARM_UP_STEPS = 20
_REPORTS = 40  # the only times, validation aside, that the host waits for the device
_SHARE_HEAD_GAIN = 10.0  # √t is small, and the head has few steps in which to grow
_LEAST_VALIDATION_ROWS = 40  # fewer are too noisy to stop on
_MOST_VALIDATION_ROWS = 2_000
_TEMPERATURES = (2.0, 1 / 0.7, 1.0, 1 / 1.4)
_TOLERANCE = 1.02  # a later loss this near the best still wins: the falling learning rate makes it steadier
_FINE_TUNE_RATE = 1e-4


@dataclass(frozen=True)
class Supervision:
    outcome: "Outcome"
    targets: np.ndarray  # (n, C), standardised
    training: np.ndarray  # (n,) the rows whose label the network may learn from
    validation: np.ndarray  # row numbers


@dataclass(frozen=True)
class Schedule:
    steps: int
    batch_size: int
    learn_topics: bool  # the posterior and β learn; otherwise they are fixed
    keep_beta: bool  # β stays as the start left it, while the posterior learns


@dataclass(frozen=True)
class History:
    steps: int  # that the kept weights were trained for
    losses: list[float]


class Objective(nn.Module):
    """The negative ELBO of a batch, and the extra head on t."""

    def __init__(
        self,
        network: Network,
        batcher: Batcher,
        supervision: Supervision | None,
        settings: TrainingSettings,
        seed: int = 0,
        fine_tuned: nn.Module | None = None,
    ) -> None:
        """`fine_tuned` is the pretrained encoder behind `batcher.context`, if it learns too."""
        super().__init__()
        self.network = network
        self.fine_tuned = fine_tuned
        self.batcher = batcher
        self.supervision = supervision
        self.settings = settings
        self.seed = seed
        own_seed = seed + rank_and_size()[0]
        self.rng = np.random.default_rng(own_seed)
        self.noise = Generator(batcher.device).manual_seed(own_seed)
        self._n_terms = np.asarray(batcher.counts.sum(1)).ravel()
        self._beta: Tensor | None = None  # while the topics rest

    def forward(self, rows: np.ndarray, *, learn_topics: bool) -> tuple[Tensor, Tensor]:
        """The loss to minimise, and the part of it to show: the label's where there is one.

        Rows with a label to learn from come first.
        """
        network = self.network
        supervision = self.supervision
        settings = self.settings
        if learn_topics:
            self._beta = None
        elif self._beta is None:
            self._beta = network.beta().detach()
        labelled = rows[:0] if supervision is None else rows[supervision.training[rows]]
        output = self._read(rows, labelled, self.rng, self.noise, self._beta)
        size = max(self._n_terms[rows].sum(), 1) if settings.per_token else len(rows)
        loss = -output.word_bound.sum() / size
        if supervision is None or output.attention is None or network.predictor is None:
            return loss, loss.detach()

        targets = self.batcher.send(supervision.targets[labelled])
        label_loss = supervision.outcome.loss(output.attention.scores, targets).mean()
        if settings.share_head_weight and network.predictor.share_head is not None:
            roots = _SHARE_HEAD_GAIN * (output.shares[: len(labelled)] + 1e-6).sqrt()
            head_loss = supervision.outcome.loss(network.predictor.share_head(roots), targets).mean()
            loss = loss + settings.share_head_weight * head_loss
        return loss + label_loss, label_loss.detach()

    @torch.no_grad()
    def validation_loss(self) -> float:
        """At the best of a few temperatures, since calibration will undo overconfidence."""
        assert self.supervision is not None
        rows = self.supervision.validation[:_MOST_VALIDATION_ROWS]
        size = self.settings.batch_size
        rng = np.random.default_rng(0)
        beta = self.network.beta()
        parts = np.split(rows, range(size, len(rows), size))
        outputs = (self._read(part, part, rng, None, beta) for part in parts)
        scores = torch.cat([output.attention.scores for output in outputs if output.attention])
        targets = self.batcher.send(self.supervision.targets[rows])
        loss = self.supervision.outcome.loss
        return min(float(loss(scores / temperature, targets).mean()) for temperature in _TEMPERATURES)

    def _read(
        self,
        rows: np.ndarray,
        labelled: np.ndarray,
        rng: np.random.Generator,
        noise: Generator | None,
        beta: Tensor | None,
    ) -> Output:
        width = self.network.settings.window
        windows = None
        with mixed_precision(self.batcher.device):
            if len(labelled):
                windows = self.batcher.sampled_windows(labelled, width, self.settings.train_tokens, rng)
            return self.network(self.batcher.bags(rows), windows, noise, beta=beta)


def train(objective: Objective, schedule: Schedule, report: Callable[[float, float], None]) -> History:
    """Leaves the network at its best validation loss. `report` gets the fraction done and the loss."""
    settings = objective.settings
    supervision = objective.supervision
    rank, n_processes = rank_and_size()
    shared = DistributedDataParallel(objective, find_unused_parameters=True) if n_processes > 1 else objective
    optimiser = torch.optim.Adam(_parameter_groups(objective, schedule), fused=True)
    rates = torch.optim.lr_scheduler.LambdaLR(
        optimiser, partial(_rate_factor, schedule.steps, settings.decay)
    )

    rng = np.random.default_rng(objective.seed)
    everyone = np.arange(len(objective.batcher))
    training = everyone if supervision is None else np.flatnonzero(supervision.training)
    batches = _batches(training, schedule.batch_size, rng)
    # Rows with no label to learn from still shape the topics.
    others = np.setdiff1d(everyone, training, assume_unique=True)
    extra_size = min(math.ceil(schedule.batch_size * len(others) / len(training)), 3 * schedule.batch_size)
    extras = _batches(others, extra_size, rng)
    topic_interval = 1 if supervision is None else settings.topic_interval
    stopping = _EarlyStopping(objective, schedule.steps, schedule.steps * schedule.batch_size / len(training))

    losses: list[float] = []
    recent: list[Tensor] = []
    pieces = 1
    for step in range(1, schedule.steps + 1):
        learn_topics = schedule.learn_topics and step % topic_interval == 0
        rows = next(batches)
        rows = rows[rank::n_processes] if len(rows) >= n_processes else rows
        unlabelled = next(extras)[rank::n_processes] if learn_topics else rows[:0]
        while (shown := _backward(shared, rows, unlabelled, pieces, learn_topics)) is None:
            objective.zero_grad()
            pieces *= 2
        optimiser.step()
        rates.step()
        objective.zero_grad()
        recent.append(shown)
        if len(recent) * _REPORTS >= schedule.steps or step == schedule.steps:
            losses.append(float(torch.stack(recent).mean()))
            recent.clear()
            if not math.isfinite(losses[-1]):
                raise TrainingError(
                    f"Training diverged at step {step}. Lower the learning rates, or change the seed."
                )
            report(step / schedule.steps, losses[-1])
        if stopping.should_stop(step):
            break
    return History(stopping.restore_best(), losses)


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
    except torch.OutOfMemoryError:
        if pieces < len(rows) and not isinstance(objective, DistributedDataParallel):
            return None
        raise
    return torch.stack(shown).mean()


def _batches(rows: np.ndarray, size: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    while True:
        yield from np.array_split(rng.permutation(rows), max(1, round(len(rows) / max(size, 1))))


def _rate_factor(n_steps: int, decay: bool, steps_done: int) -> float:
    if not decay:
        return 1.0
    return min((steps_done + 1) / _WARM_UP_STEPS, 1 - steps_done / n_steps)


def _parameter_groups(objective: Objective, schedule: Schedule) -> list[dict[str, Any]]:
    network = objective.network
    settings = objective.settings
    groups: list[tuple[list[Tensor], float]] = []
    if isinstance(network, TAM):
        groups.append(([*network.posterior.parameters()], settings.posterior_rate))
        if not schedule.keep_beta:
            groups.append(([network.topic_vectors], settings.topic_vector_rate))
            groups.append(([network.term_vectors], settings.term_vector_rate))
    if network.predictor is not None:
        embeddings = network.predictor.encoder.embeddings
        others: list[Tensor] = [each for each in network.predictor.parameters() if each is not embeddings]
        groups.append(([embeddings], settings.embedding_rate))
        groups.append((others, settings.rate))
    if objective.fine_tuned is not None:
        groups.append(([*objective.fine_tuned.parameters()], _FINE_TUNE_RATE))
    return [{"params": weights, "lr": rate} for weights, rate in groups]


class _EarlyStopping:
    """Checks the validation loss every other epoch or so, and remembers the best weights."""

    def __init__(self, objective: Objective, steps: int, epochs: float) -> None:
        self.objective = objective
        supervision = objective.supervision
        checks = int(np.clip(round(epochs / 2), 3, 20))
        enough = supervision is not None and len(supervision.validation) >= _LEAST_VALIDATION_ROWS
        self.checked_steps = {round(steps * (check + 1) / checks) for check in range(checks) if enough}
        self.best_loss = math.inf
        self.best_step = steps
        self.misses = 0
        self.best_weights: dict[str, Tensor] = {}

    def should_stop(self, step: int) -> bool:
        if step not in self.checked_steps:
            return False
        loss = agreed(self.objective.validation_loss())
        self.misses += 1
        if loss < self.best_loss * _TOLERANCE:
            self.best_loss = min(loss, self.best_loss)
            self.best_step = step
            self.misses = 0
            self.best_weights = {name: value.clone() for name, value in self.objective.state_dict().items()}
        return self.misses >= self.objective.settings.patience

    def restore_best(self) -> int:
        if self.best_weights:
            self.objective.load_state_dict(self.best_weights)
        return self.best_step
