"""Everything that a trained model is made of."""

from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from ntma.model.blending import Blend
from ntma.model.evidence import Evidence
from ntma.model.pretrained import Pretrained
from ntma.network.tam import TAM
from ntma.outcomes import Outcome
from ntma.text.encoded import Encoded
from ntma.text.vocabulary import Vocabulary


@dataclass(frozen=True)
class Fitted:
    vocabulary: Vocabulary
    network: TAM
    facts: dict[str, Any]  # plain values that describe the fit
    outcome: Outcome | None = None
    evidence: Evidence | None = None
    blend: Blend = field(default_factory=Blend)
    pretrained: Pretrained | None = None

    @cached_property
    def topics(self) -> Tensor:
        """βᵀ, (V, K)."""
        with torch.no_grad():
            return self.network.topics()

    def in_context(self, encoded: Encoded, pool: Executor) -> Encoded:
        """With the pretrained encoder's states, if the label side reads them and they are not there yet."""
        if self.pretrained is None or encoded.states is not None:
            return encoded
        return replace(encoded, states=self.pretrained.states(encoded, self.vocabulary.words, pool))

    @property
    def device(self) -> torch.device:
        return self.network.topics.topic_vectors.device
