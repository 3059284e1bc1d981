"""Fused Adam in torch's functional form: `torch.optim.Adam` spends a second importing the compiler."""

from typing import Any

import torch
from torch import Tensor
from torch.optim.adam import adam

_SETTINGS: dict[str, Any] = {
    "beta1": 0.9,
    "beta2": 0.999,
    "eps": 1e-8,
    "weight_decay": 0.0,
    "amsgrad": False,
    "maximize": False,
}


class Adam:
    def __init__(self, groups: list[tuple[list[Tensor], float]], buffered: list[Tensor]) -> None:
        """Each group is its parameters and their learning rate; a rate of zero freezes them.

        `buffered` parameters keep one gradient table for `embed` to add to, as a new one each step is slow.
        """
        self.groups, self.buffered = groups, set(buffered)
        self.moments: dict[Tensor, tuple[Tensor, Tensor, Tensor]] = {}
        for parameter in buffered:
            parameter.grad = torch.zeros_like(parameter)

    @torch.no_grad()
    def step(self, rate_factor: float) -> None:
        """Update the parameters that have a gradient, and clear it."""
        for parameters, rate in self.groups:
            live = {weight: weight.grad for weight in parameters if weight.grad is not None}
            if live and rate:
                first, second, steps = map(list, zip(*map(self._moments, live), strict=True))
                adam(
                    [*live],
                    [*live.values()],
                    first,
                    second,
                    [],
                    steps,
                    lr=rate * rate_factor,
                    fused=True,
                    **_SETTINGS,
                )
        self.clear()

    def clear(self) -> None:
        for parameters, _ in self.groups:
            for parameter in parameters:
                if parameter.grad is not None:
                    parameter.grad = parameter.grad.zero_() if parameter in self.buffered else None

    def _moments(self, parameter: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        if parameter not in self.moments:
            zeros = torch.zeros_like(parameter)
            self.moments[parameter] = (zeros, zeros.clone(), parameter.new_zeros(()))
        return self.moments[parameter]
