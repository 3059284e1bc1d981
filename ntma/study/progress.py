"""Reporting the progress of work that is made of several parts."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ntma.model import Progress

Callback = Callable[["Progress"], object]


@dataclass(frozen=True)
class Reporter:
    callback: Callback | None

    def __call__(self, stage: str, fraction: float, loss: float | None = None) -> None:
        from ntma.model import Progress

        if self.callback:
            self.callback(Progress(stage, fraction, loss))

    def part(self, start: float, end: float, stage: str | None = None) -> Callback:
        """A callback for a fit that takes the work from `start` to `end`. Naming a stage drops its losses."""

        def relay(fit: "Progress") -> None:
            own = "Scoring every row" if fit.fraction == 1 else fit.stage  # the fit is done, the work is not
            self(stage or own, start + (end - start) * fit.fraction, None if stage else fit.loss)

        return relay
