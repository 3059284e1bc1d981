"""The loss of one batch: the negative ELBO, and the extra head on t."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Generator, Tensor, nn

from ntma.network.batches import Documents
from ntma.network.hardware import mixed_precision
from ntma.network.tam import TAM

if TYPE_CHECKING:
    from ntma.outcomes import Outcome

_SHARE_USES = 4
_SHARE_HEAD_GAIN = 10.0  # √t is small, and the head has few steps in which to grow


@dataclass(frozen=True)
class Supervision:
    outcome: "Outcome"
    targets: np.ndarray  # (n, C), standardised
    taught: np.ndarray  # (n,) rows whose label the network may learn from
    validation: np.ndarray  # row numbers


class Objective(nn.Module):
    def __init__(
        self, network: TAM, documents: Documents, supervision: Supervision | None, seed: int
    ) -> None:
        super().__init__()
        self.network, self.documents, self.supervision = network, documents, supervision
        self.rng = np.random.default_rng(seed)
        self.noise = Generator(documents.device).manual_seed(seed)
        self._fixed_topics: Tensor | None = None
        self._shares = torch.empty(len(documents), network.sizes.n_topics, device=documents.device)
        self._share_uses = np.zeros(len(documents), dtype=np.int32)

    def forward(self, rows: np.ndarray, *, learn_topics: bool) -> tuple[Tensor, Tensor]:
        """The loss to minimise, and the part of it to show: the label's where there is one."""
        network, config = self.network, self.network.config
        if learn_topics:
            bags, topics, self._fixed_topics = self.documents.bags(rows), network.topics(), None
            shares, bound = network.word_bound(bags, topics, self.noise)
            loss = -bound.sum() / (bags.counts.sum().clamp(min=1) if config.per_token else len(rows))
        else:
            shares, topics = self._recent_shares(rows)
            loss = topics.new_zeros(())
        if self.supervision is None:
            return loss, loss.detach()

        assert network.label_side is not None
        outcome, taught = self.supervision.outcome, np.flatnonzero(self.supervision.taught[rows])
        shares = shares.index_select(0, self.documents.send(taught))
        targets = self.documents.send(self.supervision.targets[rows[taught]])
        label_loss = outcome.loss(
            self._read(rows[taught], shares, topics, self.rng, self.noise), targets
        ).mean()
        if config.share_head_weight:
            from_shares = network.label_side.share_head(_SHARE_HEAD_GAIN * (shares + 1e-6).sqrt())
            loss = loss + config.share_head_weight * outcome.loss(from_shares, targets).mean()
        return loss + label_loss, label_loss.detach()

    @torch.no_grad()
    def _recent_shares(self, rows: np.ndarray) -> tuple[Tensor, Tensor]:
        """t and βᵀ for a step in which the topics rest. They move slowly, so a row's t serves a few times."""
        if self._fixed_topics is None:
            self._fixed_topics = self.network.topics()
        stale = rows[self._share_uses[rows] % _SHARE_USES == 0]
        self._share_uses[rows] += 1
        if len(stale):
            self._shares[self.documents.send(stale)] = self.network.shares(
                self.documents.bags(stale), self._fixed_topics
            )
        return self._shares[self.documents.send(rows)], self._fixed_topics

    @torch.no_grad()
    def validation_loss(self) -> float:
        """At the best of a few temperatures, since calibration will undo overconfidence."""
        assert self.supervision is not None
        rows, topics, rng = (
            self.supervision.validation[:2_000],
            self.network.topics(),
            np.random.default_rng(0),
        )
        size = self.network.config.batch_size
        scores = torch.cat(
            [
                self._read(part, self.network.shares(self.documents.bags(part), topics), topics, rng, None)
                for part in np.split(rows, range(size, len(rows), size))
            ]
        )
        targets = self.documents.send(self.supervision.targets[rows])
        return min(
            float(self.supervision.outcome.loss(scores * heat, targets).mean()) for heat in (0.5, 0.7, 1, 1.4)
        )

    def _read(
        self,
        rows: np.ndarray,
        shares: Tensor,
        topics: Tensor,
        rng: np.random.Generator,
        noise: Generator | None,
    ) -> Tensor:
        network, config = self.network, self.network.config
        assert network.label_side is not None
        queries = network.topics.topic_vectors
        with mixed_precision(self.documents.device):
            windows = self.documents.sampled_windows(rows, config.window, config.train_tokens, rng)
            return network.label_side(
                windows, queries if topics.requires_grad else queries.detach(), shares, topics, noise
            ).scores
