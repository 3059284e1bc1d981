"""A fit from start to finish: vocabulary, warm start, training, word evidence and calibration."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor, Future
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import torch

from ntma.model import plan
from ntma.model.blending import Blend, fit_blend
from ntma.model.evidence_fit import Checked, fit_evidence
from ntma.model.fitted import Fitted
from ntma.model.health import check_health
from ntma.model.inference import infer
from ntma.model.labels import outcome_for
from ntma.model.progress import Progress
from ntma.model.splits import linked_rows
from ntma.model.tensors import as_documents
from ntma.model.word_choices import WordChoices, seed_terms, vocabulary_for
from ntma.model.word_vectors import word_vectors
from ntma.network.config import Config
from ntma.network.objective import Supervision
from ntma.network.tam import TAM, Sizes
from ntma.network.training import Schedule, train
from ntma.network.warm_start import is_short, warm_topics
from ntma.text.tokens import Tokens

_MOST_EVIDENCE_CELLS = 12_000_000  # rows × outputs; past it word evidence learns from a fair sample
_HEALTH_ROWS, _HEALTH_TOKENS = 1_000, 100_000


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


class Fit:
    def __init__(
        self, tokens: Tokens, labels: list[Any] | None, groups: Sequence[Any] | None, request: Request
    ) -> None:
        self.request, self.config = request, request.config
        self.outcome = None if labels is None else outcome_for(labels, request.task, self.config.number_sigma)
        request.progress(Progress("Choosing the vocabulary", 0.03))
        # In the order of a hash of their content, the rows give one model however the file was sorted.
        linked = linked_rows(tokens.digests, groups)
        spelled = (
            np.zeros(len(tokens))
            if labels is None
            else pd.factorize(np.array([*map(str, labels)], object), sort=True)[0]
        )
        order = np.lexsort((linked, spelled, tokens.digests))
        order = order[tokens.lengths[order] > 0]
        digests, self.linked, tokens = tokens.digests[order], linked[order], tokens.take(order)
        self.labels = None if labels is None else [labels[row] for row in order.tolist()]

        self.vocabulary, self.facts = vocabulary_for(tokens, request.choices, self.config)
        self.encoded = self.vocabulary.encode(tokens)
        self.counts = self.encoded.term_counts
        self.seeds, notes = seed_terms(self.vocabulary, request.choices.seed_words)
        distinct = len(np.unique(digests[np.diff(self.counts.indptr) > 0]))
        self.n_topics, cut = plan.choose_topic_count(
            request.n_topics, distinct, self.encoded.n_terms, len(self.seeds)
        )
        self.facts["notes"] = notes + cut

    def run(self, pool: Executor) -> Fitted:
        """Word evidence and the first embeddings are worked out in `pool`, beside the topics."""
        request, config = self.request, self.config
        frequent = np.count_nonzero(
            np.bincount(self.encoded.words)[: self.encoded.n_words] >= config.min_count
        )
        n_outputs = len(self.outcome.names) if self.outcome else 0
        sizes = Sizes(
            self.n_topics, self.encoded.n_terms, 1 + min(int(frequent), config.n_embedded), n_outputs
        )
        self.network = TAM(sizes, config)
        self.generator = torch.Generator().manual_seed(request.seed)
        self.documents = as_documents(self.encoded, sizes.n_words, config, request.device)
        if self.outcome is None:
            self._start_topics(None)
            self._train_topics(0.6, 0.95)
            return self._finish(Fitted(self.vocabulary, self.network, None, None, Blend(), self.facts))

        supervision, folds = self._supervise()
        vectors = pool.submit(word_vectors, self.encoded, sizes.n_words, config, request.seed, request.device)
        evidence = pool.submit(self._fit_evidence, supervision, folds) if config.word_evidence else None
        self._start_topics(supervision if request.shape_topics else None)
        if not request.shape_topics:
            self._train_topics(0.2, 0.25)
        self._train_labels(supervision, vectors.result())
        return self._finish(self._calibrate(supervision, evidence))

    def _supervise(self) -> tuple[Supervision, np.ndarray]:
        """Also gives each row's fold for word evidence: NaN without a label, and negative to train only."""
        assert self.outcome is not None and self.labels is not None
        targets, labelled = self.outcome.encode(self.labels)
        rows = np.flatnonzero(labelled)
        labels = [self.labels[row] for row in rows.tolist()]
        outcome_for(labels, self.outcome.task, None)  # blank texts may have held every label but one
        held, their_folds = plan.choose_validation(self.linked[rows], labels, self.config, self.request.seed)
        folds, taught = np.full(len(labelled), np.nan), labelled.copy()
        folds[rows], taught[rows[held]] = their_folds, False
        standard = self.outcome.standardise(targets).astype(np.float32, copy=False)
        return Supervision(self.outcome, standard, taught, rows[held]), folds

    def _fit_evidence(self, supervision: Supervision, folds: np.ndarray) -> Checked:
        most = _MOST_EVIDENCE_CELLS // supervision.targets.shape[1]
        rows = np.flatnonzero((folds >= 0) | ((folds < 0) & (np.cumsum(folds < 0) <= most)))
        checked = fit_evidence(
            self.encoded if len(rows) == len(folds) else self.encoded.take(rows),
            self.vocabulary.words,
            supervision.targets[rows],
            folds[rows],
            supervision.outcome,
            self.config,
            self.request.device,
        )
        return replace(
            checked, unseen_scores=checked.unseen_scores[np.searchsorted(rows, supervision.validation)]
        )

    def _start_topics(self, supervision: Supervision | None) -> None:
        request = self.request
        request.progress(Progress("Finding first topics", 0.1))
        beta = None
        if self.config.warm_start:
            labels = (
                supervision
                and supervision.outcome.as_words(supervision.targets) * supervision.taught[:, None]
            )
            beta = warm_topics(
                self.counts,
                self.n_topics,
                self.config,
                labels=labels,
                seeds=self.seeds,
                seed=request.seed,
                device=request.device,
            )
        self.network.topics.initialise(self.generator, beta)
        self.network.posterior.initialise(self.generator)
        if self.network.label_side is not None:
            self.network.label_side.initialise(self.generator)
        self.network.to(request.device)

    def _train_topics(self, start: float, end: float) -> None:
        passes = self.config.topic_epochs * len(self.encoded) / self.config.batch_size
        steps = int(min(self.config.topic_steps, max(passes, self.config.topic_steps / 10)))
        self._train(
            None,
            Schedule(steps, self.config.batch_size, True, self._keeps_beta()),
            "Training the topics",
            start,
            end,
        )

    def _train_labels(self, supervision: Supervision, vectors: torch.Tensor) -> None:
        side = self.network.label_side
        assert side is not None
        side.start_from(
            vectors, torch.as_tensor(supervision.outcome.prior(supervision.targets[supervision.taught]))
        )
        steps, batch_size = plan.label_steps(self.documents.lengths[supervision.taught], self.config)
        self._train(
            supervision,
            Schedule(steps, batch_size, self.request.shape_topics, self._keeps_beta()),
            "Training",
            0.25,
            0.92,
        )
        if supervision.outcome.exclusive:  # a shift of all classes' scores means nothing, so none is shown
            for weights in side.output.parameters():
                weights.data -= weights.data.mean(0)

    def _keeps_beta(self) -> bool:
        """On short texts the word term would sharpen each topic to a word or two; it would wear seeds away."""
        return self.config.warm_start and (
            bool(self.seeds) or (self.config.word_pairs and is_short(self.counts))
        )

    def _train(
        self, supervision: Supervision | None, schedule: Schedule, stage: str, start: float, end: float
    ) -> None:
        def report(fraction: float, loss: float) -> None:
            shown = loss if supervision is not None or self.outcome is None else None  # one loss to a curve
            self.request.progress(Progress(stage, start + (end - start) * fraction, shown))

        history = train(
            self.network, self.documents, supervision, schedule, seed=self.request.seed, report=report
        )
        self.facts["summary"] = {"steps": history.steps, "losses": history.losses}

    def _calibrate(self, supervision: Supervision, evidence: Future[Checked] | None) -> Fitted:
        self.request.progress(Progress("Calibrating", 0.93))
        outcome, targets = supervision.outcome, supervision.targets[supervision.validation]
        alone = Fitted(self.vocabulary, self.network, outcome, None, Blend(), self.facts)
        attention = outcome.standardise(infer(alone, self.encoded.take(supervision.validation)).scores)
        checked = evidence.result() if evidence else None
        blend = fit_blend(attention, checked and checked.unseen_scores, targets, outcome)
        scores = (
            blend.attention * attention
            + blend.evidence * (checked.unseen_scores if checked else 0)
            + blend.offset
        )
        self.facts["summary"] |= {"n_trained": int(supervision.taught.sum()), "n_validation": len(targets)}
        if len(targets):
            outcome = outcome.tuned(targets, scores)
            self.facts["summary"]["validation_score"] = outcome.score(targets, scores)
        return replace(alone, outcome=outcome, evidence=checked and checked.evidence, blend=blend)

    def _finish(self, fitted: Fitted) -> Fitted:
        self.request.progress(Progress("Checking the model", 0.97))
        rows = np.flatnonzero(np.diff(self.counts.indptr))[:_HEALTH_ROWS]
        rows = rows[: max(20, np.searchsorted(np.cumsum(self.encoded.lengths[rows]), _HEALTH_TOKENS))]
        shares = infer(fitted, self.encoded.take(rows), predict=False).shares
        check_health(self.network, self.counts[rows], shares, fitted.topics.cpu().numpy().T)
        self.facts["term_counts"] = np.bincount(
            self.counts.indices, self.counts.data, self.encoded.n_terms
        ).tolist()
        self.facts["topic_shares"] = shares.mean(0).tolist()
        self.request.progress(Progress("Done", 1.0))
        return fitted
