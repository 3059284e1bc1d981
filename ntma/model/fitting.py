"""A fit from start to finish: warm start, training, word evidence and calibration."""

from concurrent.futures import Executor
from dataclasses import replace
from functools import partial

import numpy as np
import torch

from ntma.encoders import MOST_FROZEN_WORDS, default_encoder
from ntma.errors import InputError
from ntma.model import plan
from ntma.model.blending import Blend, fit_blend
from ntma.model.evidence_fit import Checked, fit_evidence
from ntma.model.features import sentence_vectors
from ntma.model.fitted import Fitted
from ntma.model.health import check_health
from ntma.model.inference import infer
from ntma.model.pretrained import Pretrained
from ntma.model.request import Progress, Request
from ntma.model.tensors import as_documents
from ntma.model.training_set import TrainingSet
from ntma.model.word_vectors import word_vectors
from ntma.network.objective import Supervision
from ntma.network.tam import TAM, Sizes
from ntma.network.training import Schedule, train
from ntma.network.warm_start import fits_by_pairs, warm_topics

_HEALTH_ROWS, _HEALTH_TOKENS = 1_000, 100_000
_ENCODED_AT = 0.7  # of the progress of a fit with a frozen encoder


class Fit:
    def __init__(self, data: TrainingSet, request: Request, pool: Executor) -> None:
        """Word evidence and the first embeddings are worked out in `pool`, beside the rest."""
        self.data, self.request, self.config, self.pool = data, request, request.config, pool
        self.encoded, self.counts, self.facts = data.encoded, data.encoded.term_counts, data.facts
        self.begun_at = 0.0
        by_pairs = fits_by_pairs(self.counts, self.config)
        has_use = data.supervision is not None or by_pairs  # for an encoder
        self.pretrained = self._read_with_encoder() if self.config.encoder and has_use else None

        n_embedded = min(self.encoded.count_frequent(self.config.min_count), self.config.n_embedded)
        n_outputs = data.supervision.targets.shape[1] if data.supervision else 0
        context_dim = self.pretrained.dim if self.pretrained else 0
        sizes = Sizes(data.n_topics, self.encoded.n_terms, 1 + n_embedded, n_outputs, context_dim)
        self.network = TAM(sizes, self.config)
        self.documents = as_documents(self.encoded, sizes.n_words, self.config, request.device)
        # On short texts the word term would sharpen each topic to a word or two, and it wears seeds away.
        self.keep_beta = self.config.warm_start and (bool(data.seeds) or by_pairs)

    def run(self) -> Fitted:
        request, supervision = self.request, self.data.supervision
        if supervision is None:
            self._start_topics(None)
            self._train_topics(0.6, 0.95)
            return self._finish(Fitted(self.data.vocabulary, self.network, self.facts))

        n_words = self.network.sizes.n_words
        vectors = self.pool.submit(
            word_vectors, self.encoded, n_words, self.config, request.seed, request.device
        )
        evidence = self.pool.submit(self._fit_evidence, supervision) if self.config.word_evidence else None
        self._start_topics(supervision if request.shape_topics else None)
        if not request.shape_topics:
            self._train_topics(0.15, 0.2)
        self._train_labels(supervision, vectors.result())
        self._report("Calibrating", 0.93)
        return self._finish(self._calibrate(supervision, evidence.result() if evidence else None))

    def _report(self, stage: str, fraction: float, loss: float | None = None) -> None:
        self.request.progress(Progress(stage, self.begun_at + (1 - self.begun_at) * fraction, loss))

    def _read_with_encoder(self) -> Pretrained:
        config, device = self.config, self.request.device
        fine_tune = device.type == "cuda" if config.fine_tune is None else config.fine_tune
        self.config = replace(config, fine_tune=fine_tune and self.data.supervision is not None)
        if not self.config.fine_tune and len(self.encoded.words) > MOST_FROZEN_WORDS:
            raise InputError(
                f"These texts hold {len(self.encoded.words):,} words, and the limit for a frozen encoder is "
                f"{MOST_FROZEN_WORDS:,}. Use the default preset, which has no limit."
            )
        self._report("Loading the encoder", 0.04)
        name = default_encoder(self.facts["language"]).name if config.encoder == "auto" else config.encoder
        pretrained = Pretrained.fetch(str(name))
        pretrained.backbone.to(device)
        if not self.config.fine_tune:
            states = pretrained.states(
                self.encoded,
                self.data.vocabulary.words,
                self.pool,
                rough=True,
                report=lambda done: self._report("Encoding the texts", 0.05 + (_ENCODED_AT - 0.05) * done),
            )
            self.encoded, self.begun_at = replace(self.encoded, states=states), _ENCODED_AT
        return pretrained

    def _fit_evidence(self, supervision: Supervision) -> Checked:
        folds = self.data.folds
        most = plan.most_linear_rows(self.encoded.lengths[folds < 0], supervision.targets.shape[1])
        rows = np.flatnonzero((folds >= 0) | ((folds < 0) & (np.cumsum(folds < 0) <= most)))
        checked = fit_evidence(
            self.encoded if len(rows) == len(folds) else self.encoded.take(rows),
            self.data.vocabulary.words,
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
        request, network, beta = self.request, self.network, None
        self._report("Finding first topics", 0.08)
        if self.config.warm_start:
            labels = None
            if supervision is not None:
                labels = supervision.outcome.as_words(supervision.targets) * supervision.taught[:, None]
            beta = warm_topics(
                self.counts,
                self.data.n_topics,
                self.config,
                labels=labels,
                vectors=None if self.encoded.states is None else sentence_vectors(self.encoded)[0],
                seeds=self.data.seeds,
                seed=request.seed,
                device=request.device,
            )
        network.initialise(torch.Generator().manual_seed(request.seed), beta)
        network.to(request.device)

    def _train_topics(self, start: float, end: float) -> None:
        schedule = Schedule(
            min(self.config.topic_steps, self.config.max_steps), self.config.batch_size, True, self.keep_beta
        )
        self._train(None, schedule, "Training the topics", start, end)

    def _train_labels(self, supervision: Supervision, vectors: torch.Tensor) -> None:
        side, outcome = self.network.label_side, supervision.outcome
        assert side is not None
        side.start_from(vectors, torch.as_tensor(outcome.prior(supervision.targets[supervision.taught])))
        if self.pretrained and self.config.fine_tune:
            passages = self.pretrained.passages(self.encoded, self.data.vocabulary.words)
            self.documents.context = partial(passages.read_places, self.pretrained.backbone)
            self.network.backbone = self.pretrained.backbone
        steps, batch_size = plan.label_steps(self.documents.lengths[supervision.taught], self.config)
        self._train(
            supervision,
            Schedule(steps, batch_size, self.request.shape_topics, self.keep_beta),
            "Training",
            0.2,
            0.92,
        )
        self.network.backbone = None
        if outcome.exclusive:  # a shift of all classes' scores means nothing, so none is shown
            for weights in side.output.parameters():
                weights.data -= weights.data.mean(0)

    def _train(
        self, supervision: Supervision | None, schedule: Schedule, stage: str, start: float, end: float
    ) -> None:
        def report(fraction: float, loss: float) -> None:
            is_last = supervision is self.data.supervision  # only one kind of loss goes on a curve
            self._report(stage, start + (end - start) * fraction, loss if is_last else None)

        history = train(
            self.network, self.documents, supervision, schedule, seed=self.request.seed, report=report
        )
        self.facts["summary"] = {"steps": history.steps, "losses": history.losses}

    def _calibrate(self, supervision: Supervision, checked: Checked | None) -> Fitted:
        outcome, targets = supervision.outcome, supervision.targets[supervision.validation]
        alone = Fitted(
            self.data.vocabulary, self.network, self.facts, outcome, None, Blend(), self.pretrained
        )
        attention = outcome.standardise(infer(alone, self.encoded.take(supervision.validation)).scores)
        evidence = checked.unseen_scores if checked else None
        blend = fit_blend(attention, evidence, checked.bend if checked else 0.0, targets, outcome)
        self.facts["summary"] |= {"n_trained": int(supervision.taught.sum()), "n_validation": len(targets)}
        if len(targets):
            scores = blend.scores(attention, 0.0 if evidence is None else evidence)
            outcome = outcome.tuned(targets, scores)
            self.facts["summary"]["validation_score"] = outcome.score(
                *map(outcome.restore, (targets, scores))
            )
        return replace(alone, outcome=outcome, evidence=checked.evidence if checked else None, blend=blend)

    def _finish(self, fitted: Fitted) -> Fitted:
        self._report("Checking the model", 0.97)
        rows = np.flatnonzero(np.diff(self.counts.indptr))[:_HEALTH_ROWS]
        rows = rows[: max(20, int(np.searchsorted(np.cumsum(self.encoded.lengths[rows]), _HEALTH_TOKENS)))]
        shares = infer(fitted, self.data.encoded.take(rows), predict=False).shares
        check_health(self.network, self.counts[rows], shares, fitted.topics.cpu().numpy().T)
        self.facts["term_counts"] = (self.counts.T @ np.ones(len(self.encoded))).tolist()
        self.facts["topic_shares"] = shares.mean(0).tolist()
        self._report("Done", 1.0)
        return fitted
