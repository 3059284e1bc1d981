"""What a fit is asked to do, and what it tells its caller while it runs."""

from collections.abc import Callable
from dataclasses import dataclass

import torch

from ntma.model.word_choices import WordChoices
from ntma.network.config import Config


@dataclass(frozen=True)
class Progress:
    stage: str
    fraction: float  # of the whole fit
    loss: float | None = None


@dataclass(frozen=True)
class Request:
    n_topics: int | None
    task: str
    shape_topics: bool
    choices: WordChoices
    config: Config
    seed: int
    device: torch.device
    progress: Callable[[Progress], object]
