"""What a fit tells its caller while it runs."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Progress:
    stage: str
    fraction: float  # of the whole fit
    loss: float | None = None
