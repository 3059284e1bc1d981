"""Everything that a trained model is made of."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from ntma.model.blending import Blend
from ntma.model.evidence import Evidence
from ntma.network.outcomes import Outcome
from ntma.network.tam import TAM
from ntma.text.vocabulary import Vocabulary


@dataclass(frozen=True)
class Fitted:
    vocabulary: Vocabulary
    network: TAM
    outcome: Outcome | None
    evidence: Evidence | None
    blend: Blend
    facts: dict[str, Any]  # plain values that describe the fit

    @cached_property
    def topics(self) -> Tensor:
        """βᵀ, (V, K)."""
        with torch.no_grad():
            return self.network.topics()

    @property
    def device(self) -> torch.device:
        return self.network.topics.topic_vectors.device
