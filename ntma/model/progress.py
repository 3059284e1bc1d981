"""Reporting the progress of work that is made of several parts."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Progress:
    stage: str
    fraction: float  # of the whole job
    loss: float | None = None


Callback = Callable[[Progress], object]


@dataclass(frozen=True)
class Reporter:
    callback: Callback | None = None

    def __call__(self, stage: str, fraction: float, loss: float | None = None) -> None:
        if self.callback:
            self.callback(Progress(stage, fraction, loss))

    def counting(self, stage: str, start: float, end: float) -> Callable[[float], None]:
        """For one stage that reports only the fraction of it that is done. It starts now."""
        self(stage, start)
        return lambda done: self(stage, _between(start, end, done))

    def part(self, start: float, end: float, stage: str | None = None) -> Callback:
        """A callback for work that takes the job from `start` to `end`. Naming a stage drops its losses."""

        def relay(own: Progress) -> None:
            self(stage or own.stage, _between(start, end, own.fraction), None if stage else own.loss)

        return relay


def _between(start: float, end: float, fraction: float) -> float:
    return min(start + (end - start) * fraction, end)  # rounding must not take a bar past the next stage
