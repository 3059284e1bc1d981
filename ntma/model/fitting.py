"""A fit from start to finish: the start, training, word evidence, calibration and a check of the result."""

import math
from concurrent.futures import Executor
from dataclasses import replace
from functools import cached_property, partial

import numpy as np
import torch
from scipy import sparse

from ntma.errors import InputError, TrainingError
from ntma.mentions.features import PassageFeatures, Space
from ntma.mentions.tone import Tone
from ntma.model.hub import FILES, download, encoder_for, encoder_named
from ntma.model.inference import Fitted, batcher_of, infer, with_states, word_pieces
from ntma.model.linear.blend import fit_blend
from ntma.model.linear.evidence import CrossFitted, fit_evidence
from ntma.model.linear.features import most_linear_rows
from ntma.model.mentioning import MentionModel, features_in, passage_vectors
from ntma.model.pretrained import Pretrained, open_encoder
from ntma.model.progress import Reporter
from ntma.model.settings import Parameters
from ntma.model.start.embeddings import word_vectors
from ntma.model.start.passage_topics import SAMPLE_TOKENS, find_topics, is_by_document, topics_from_beta
from ntma.model.start.words import fits_by_pairs, warm_topics
from ntma.model.texts import TokenisedTexts
from ntma.model.training_set import TrainingSet
from ntma.network.batches import PassageTopics
from ntma.network.hardware import on_cpu_if_full
from ntma.network.settings import TrainingSettings
from ntma.network.tam import TAM, Sizes
from ntma.network.training import Objective, Schedule, Supervision, train

_DOWNLOADED_AT, _ENCODED_AT = 0.15, 0.7  # of the progress of a fit with a frozen encoder
_MOST_USUAL_TOPICS = 60
_MOST_FROZEN_WORDS = 5_000_000  # their states are all held in memory
_FULL_EPOCHS_UP_TO = 10_000  # documents
_AMPLE_STEPS, _LEAST_BATCH_SIZE = 250, 32
_HEALTH_ROWS, _HEALTH_TOKENS = 1_000, 100_000
_WORSE_THAN_NO_TOPICS = 0.7  # nats a word
_LEAST_VARIATION = 0.005
_REMEDY = "Return to the default settings, or try another seed."


class Fit:
    def __init__(
        self,
        all_texts: TokenisedTexts,
        data: TrainingSet,
        parameters: Parameters,
        seed: int,
        device: torch.device,
        report: Reporter,
        pool: Executor,
    ) -> None:
        """Word evidence and the first embeddings are worked out in `pool`, beside the rest."""
        self.data, self.seed, self.device, self.report, self.pool = data, seed, device, report, pool
        self.settings, self.shape_topics = parameters.settings, parameters.shape_topics
        self.encoded, self.counts, self.facts = data.encoded, data.encoded.term_counts, data.facts
        self.all_texts, self.parameters = all_texts, parameters
        self.frozen: Pretrained | None = None
        self.fine_tuned: Pretrained | None = None

    def run(self) -> Fitted:
        supervision, encodes_all = self.data.supervision, self._open_encoder()
        if encodes_all:
            self.all_texts = self._encode(self.all_texts)
        elif self.parameters.fallback and not self.fine_tuned:
            self.settings = self.parameters.fallback
        self.texts, settings = self.all_texts.take(self.data.rows), self.settings
        if encodes_all and not self.fine_tuned:
            self.encoded = replace(self.encoded, states=self.texts.states)
        n_words = 1 + min(
            self.encoded.count_frequent(settings.network.min_count), settings.network.n_embedded
        )
        if supervision is not None:
            embed = partial(
                word_vectors, self.encoded, n_words, settings.network.word_dim, settings.start, self.seed
            )
            vectors = self.pool.submit(on_cpu_if_full, embed, self.device)
            evidence = (
                self.pool.submit(self._fit_evidence, supervision) if settings.evidence.word_evidence else None
            )

        self.report("Finding first topics", 0.08)
        beta, mentions = self._start_topics(cheap=not encodes_all)
        reader = self.fine_tuned or (self.frozen if encodes_all else None)
        sizes = Sizes(
            self._n_word_topics() if beta is None else len(beta),
            self.encoded.n_terms,
            n_words,
            supervision.targets.shape[1] if supervision else 0,
            reader.dim if reader and supervision else 0,
        )
        self.network = TAM(sizes, settings.network)
        self.network.initialise(torch.Generator().manual_seed(self.seed), beta)
        self.network.to(self.device)
        self.batcher = batcher_of(
            self.encoded, self.network, self.device, mentions and self._passage_topics(mentions)
        )
        # The word term would draw topics away from their passages or seeds, and wear short texts' to a word.
        by_pairs = beta is not None and fits_by_pairs(self.counts, settings.start)
        self.keep_beta = bool(mentions or self.data.seeds or by_pairs)
        frozen = self.frozen if encodes_all else None
        fitted = Fitted(
            settings, self.data.vocabulary, self.network, self.facts, mentions=mentions, pretrained=frozen
        )
        if supervision is None:
            self._train_topics(0.6, 0.95)
            return self._finish(fitted)

        if not self.shape_topics:
            self._train_topics(0.15, 0.2)
        self._train_labels(supervision, vectors.result())
        self.report("Calibrating", 0.93)
        fitted = replace(fitted, outcome=supervision.outcome, fine_tuned=self.fine_tuned)
        return self._finish(self._calibrate(fitted, supervision, evidence.result() if evidence else None))

    def _open_encoder(self) -> bool:
        """Whether the frozen encoder is to read every text. If it is there and is not, it reads a sample."""
        asked, optional, n_words = (
            self.settings.pretrained,
            self.parameters.fallback is not None,
            len(self.all_texts.ids),
        )
        if asked.encoder is None:
            return False
        encoder = (
            encoder_for(self.facts["languages"]) if asked.encoder == "auto" else encoder_named(asked.encoder)
        )
        fine_tune = self.device.type == "cuda" if asked.fine_tune is None else asked.fine_tune
        fine_tune = fine_tune and self.data.supervision is not None
        most = encoder.most_words if optional and self.device.type == "cpu" else _MOST_FROZEN_WORDS
        if n_words > most and not fine_tune:
            if not optional:
                raise InputError(
                    f"These texts hold {n_words:,} words, and the limit for a frozen encoder is {most:,}. "
                    "Use the default preset, which has no limit."
                )
            if self._by_document:
                return False
        if not download(encoder, self.report.part(0.04, _DOWNLOADED_AT)):
            if not optional:
                raise InputError(
                    f"The encoder “{encoder.name}” is no folder on this computer, and could not be downloaded from "
                    f"Hugging Face. Check the name and the connection. Offline, copy its {', '.join(FILES)} into a "
                    "folder and give that as the setting `encoder`, or use the preset 'offline'."
                )
            self.facts["notes"].append(
                "The encoder could not be downloaded, so topics were found from words alone. "
                "Train again with a connection for topics by meaning."
            )
            return False
        self.report("Loading the encoder", _DOWNLOADED_AT)
        self.report = Reporter(self.report.part(_DOWNLOADED_AT, 1))
        self.frozen = open_encoder(encoder).on(self.device)
        self.fine_tuned = self.frozen.copied(self.device) if fine_tune else None
        if n_words > most:
            self.facts["sampled_by"] = self.frozen.name
            self.facts["notes"].append(
                f"These texts hold over {most:,} words, so the encoder read a sample of them. All rows were then "
                "placed by their words, and mentions have no tone."
            )
        return n_words <= most

    def _encode(self, texts: TokenisedTexts) -> TokenisedTexts:
        report, self.report = (
            Reporter(self.report.part(0, _ENCODED_AT)),
            Reporter(self.report.part(_ENCODED_AT, 1)),
        )
        return with_states(
            texts, self.frozen, self.pool, rough=True, report=partial(report, "Reading the texts for meaning")
        )

    @cached_property
    def _by_document(self) -> bool:
        """Whether, short of an encoder, topics are better found from whole documents than from passages."""
        return not self.parameters.code_frame and (is_by_document(self.encoded))

    def _n_word_topics(self) -> int:
        usual = min(round(1.1 * len(self.encoded) ** 0.4), _MOST_USUAL_TOPICS)
        return self.data.n_topics or min(max(usual, len(self.data.seeds), 2), self.data.most_topics)

    def _start_topics(self, cheap: bool) -> tuple[torch.Tensor | None, MentionModel | None]:
        """β, and the detectors if the topics come from passages."""
        data, supervision, start, labels = self.data, self.data.supervision, self.settings.start, None
        if not self.settings.network.warm_start:
            return None, None
        by_document = not start.passages or (self.frozen is None and self._by_document)
        self.shape_topics = self.shape_topics and bool(
            supervision and (by_document or supervision.outcome.names_subjects)
        )
        if supervision is not None and self.shape_topics and start.start_label_weight:
            labels = supervision.outcome.as_words(supervision.targets) * supervision.training[:, None]
        if by_document:
            fit = partial(
                warm_topics,
                self.counts,
                self._n_word_topics(),
                start,
                labels=labels,
                seeds=data.seeds,
                seed=self.seed,
            )
            return on_cpu_if_full(lambda device: fit(device=device), self.device), None

        def read_frame(space: Space) -> PassageFeatures:
            names = TokenisedTexts.of(self.parameters.code_frame)
            return features_in(space, data.vocabulary, with_states(names, self.frozen, self.pool))

        sample = self._encode(self._sample) if self.frozen and cheap else self._sample
        found = find_topics(
            replace(data.vocabulary.encode(sample), states=sample.states if self.frozen else None),
            sample.passages,
            data.vocabulary,
            data.n_topics,
            most_topics=data.most_topics,
            labels=None if labels is None else labels[: len(sample)],
            seeds=data.seeds,
            frame=read_frame if self.parameters.code_frame else None,
            ignored=self.parameters.choices.ignore_words,
            cheap=bool(self.frozen and cheap),
            seed=self.seed,
        )
        tone = None
        if self.frozen and found.space.reads_states:
            tone = Tone.for_encoder(self.frozen.name, self.frozen.embed, self.facts["languages"])
            tone = tone if tone.holds_opinions(passage_vectors(sample)) else None
        return torch.from_numpy(found.beta), MentionModel(
            found.space, found.detectors, found.headings.tolist(), True, tone
        )

    @cached_property
    def _sample(self) -> TokenisedTexts:
        """The first rows are a fair sample."""
        return next(self.texts.blocks(SAMPLE_TOKENS))

    def _passage_topics(self, mentions: MentionModel) -> PassageTopics:
        def read(block: TokenisedTexts) -> PassageTopics:
            return mentions.topics_in(features_in(mentions.space, self.data.vocabulary, block))

        parts = []
        for block in self.texts.blocks(SAMPLE_TOKENS):
            parts.append(read(block))
            self.report(
                "Finding first topics", 0.08 + 0.07 * len(parts) / (1 + len(self.texts.ids) / SAMPLE_TOKENS)
            )
        words, sizes, strengths = zip(*(vars(part).values() for part in parts), strict=True)
        return PassageTopics(np.vstack(words), np.concatenate(sizes), sparse.vstack(strengths, format="csr"))

    def _fit_evidence(self, supervision: Supervision) -> CrossFitted:
        folds = self.data.folds
        most = most_linear_rows(self.encoded.lengths[folds < 0], supervision.targets.shape[1])
        rows = np.flatnonzero((folds >= 0) | ((folds < 0) & (np.cumsum(folds < 0) <= most)))
        fit = partial(
            fit_evidence,
            self.encoded if len(rows) == len(folds) else self.encoded.take(rows),
            self.data.vocabulary.words,
            supervision.targets[rows],
            folds[rows],
            supervision.outcome,
            self.settings.evidence,
        )
        found = on_cpu_if_full(fit, self.device)
        return replace(
            found, unseen_scores=found.unseen_scores[np.searchsorted(rows, supervision.validation)]
        )

    def _train_topics(self, start: float, end: float) -> None:
        settings = self.settings.training
        schedule = Schedule(
            min(settings.topic_steps, settings.max_steps), settings.batch_size, True, self.keep_beta
        )
        self._train(None, schedule, "Training the topics", start, end)

    def _train_labels(self, supervision: Supervision, vectors: torch.Tensor) -> None:
        predictor, outcome = self.network.predictor, supervision.outcome
        assert predictor is not None
        predictor.start_from(
            vectors, torch.as_tensor(outcome.prior(supervision.targets[supervision.training]))
        )
        if self.fine_tuned:
            self.batcher.context = word_pieces(self.texts, self.fine_tuned).states_at
        lengths, window = self.batcher.lengths[supervision.training], self.settings.network.window
        steps, batch_size = _label_steps(lengths, self.settings.training, window, self.fine_tuned is not None)
        self._train(
            supervision, Schedule(steps, batch_size, self.shape_topics, self.keep_beta), "Training", 0.2, 0.92
        )
        if outcome.exclusive:  # a shift of all classes' scores means nothing, so none is shown
            for weights in predictor.output.parameters():
                weights.data -= weights.data.mean(0)

    def _train(
        self, supervision: Supervision | None, schedule: Schedule, stage: str, start: float, end: float
    ) -> None:
        def report(fraction: float, loss: float) -> None:
            is_last = supervision is self.data.supervision  # only one kind of loss goes on a curve
            self.report(stage, start + (end - start) * fraction, loss if is_last else None)

        fine_tuned = self.fine_tuned.backbone if self.fine_tuned and supervision else None
        objective = Objective(
            self.network, self.batcher, supervision, self.settings.training, self.seed, fine_tuned
        )
        history = train(objective, schedule, report)
        self.facts["summary"] = {"steps": history.steps, "losses": history.losses}

    def _calibrate(self, alone: Fitted, supervision: Supervision, words: CrossFitted | None) -> Fitted:
        outcome, targets = supervision.outcome, supervision.targets[supervision.validation]
        attention = outcome.standardise(infer(alone, self.texts.take(supervision.validation)).scores)
        evidence = words.unseen_scores if words else None
        blend = fit_blend(attention, evidence, words.power if words else 0.0, targets, outcome)
        self.facts["summary"] |= {"n_trained": int(supervision.training.sum()), "n_validation": len(targets)}
        if len(targets):
            scores = blend.scores(attention, 0.0 if evidence is None else evidence)
            outcome = outcome.tuned(targets, scores)
            self.facts["summary"]["validation_score"] = outcome.score(
                *map(outcome.restore, (targets, scores))
            )
        return replace(alone, outcome=outcome, evidence=words.evidence if words else None, blend=blend)

    def _finish(self, fitted: Fitted) -> Fitted:
        self.report("Checking the model", 0.97)
        rows = np.flatnonzero(np.diff(self.counts.indptr))[:_HEALTH_ROWS]
        rows = rows[: max(20, int(np.searchsorted(np.cumsum(self.encoded.lengths[rows]), _HEALTH_TOKENS)))]
        shares = infer(fitted, self.texts.take(rows), predict=False).shares
        _check_health(
            self.network, self.counts[rows], shares, fitted.beta.cpu().numpy().T, fitted.mentions is None
        )
        self.facts["term_counts"] = (self.counts.T @ np.ones(len(self.encoded))).tolist()
        self.facts["topic_shares"] = shares.mean(0).tolist()
        if fitted.mentions:
            start = "meaning" if fitted.mentions.space.reads_states else "characters"
        else:
            start, sample, vocabulary = (
                "words" if self.settings.network.warm_start else "random",
                self._sample,
                self.data.vocabulary,
            )
            found = topics_from_beta(
                fitted.beta.cpu().numpy().T, vocabulary.encode(sample), sample.passages, vocabulary
            )
            fitted = replace(
                fitted, mentions=MentionModel(found.space, found.detectors, found.headings.tolist(), False)
            )
        self.facts["method"] = {
            "labels_shaped_topics": bool(fitted.outcome and self.shape_topics),
            "start": start,
            "fine_tuned": self.fine_tuned is not None,
        }
        return fitted


def _label_steps(
    lengths: np.ndarray, settings: TrainingSettings, window: int, fine_tune: bool
) -> tuple[int, int]:
    """Steps and batch size for documents of these lengths."""
    rows = len(lengths) * settings.epochs
    if fine_tune and settings.fit_schedule:  # an encoder needs few passes, in small batches
        rows, batch_size = 0.7 * rows, max(settings.batch_size // 4, 1)
    elif settings.fit_schedule:
        rows *= 3 if lengths.mean() <= window else 1  # short texts cost less, and gain more
        rows *= min(1, (_FULL_EPOCHS_UP_TO / len(lengths)) ** 0.55)  # a large corpus needs fewer passes
        # A step samples a little of each text, so a few long ones take more passes to be read through.
        rows = max(rows, min(1.2 * lengths.sum() / settings.train_tokens, _AMPLE_STEPS * settings.batch_size))
        batch_size = min(max(round(rows / _AMPLE_STEPS), _LEAST_BATCH_SIZE), settings.batch_size)
    else:
        batch_size = settings.batch_size
    return min(max(math.ceil(rows / batch_size), settings.min_steps), settings.max_steps), batch_size


def _check_health(
    network: TAM, counts: sparse.csr_matrix, shares: np.ndarray, beta: np.ndarray, fitted_to_words: bool
) -> None:
    """`counts` and `shares` belong to some training documents that have terms.

    Topics from passages may rightly leave most words to no topic, so their likelihood is not judged.
    """
    if not all(bool(torch.isfinite(weight).all()) for weight in network.parameters()):
        raise TrainingError(f"Training diverged: some weights are not finite. {_REMEDY}")
    cells = counts.tocoo()
    likelihoods = np.einsum("ik,ik->i", shares[cells.row], beta.T[cells.col])
    overall = np.bincount(cells.col, cells.data)[cells.col] / cells.data.sum()
    gain = np.average(np.log(likelihoods.clip(1e-30) / overall), weights=cells.data)
    if fitted_to_words and not gain > -_WORSE_THAN_NO_TOPICS:
        raise TrainingError(
            f"Training diverged: the topics fit the texts worse than no topics would. {_REMEDY}"
        )
    if len(beta) > 1 and min(_variation(shares), _variation(beta)) < _LEAST_VARIATION:
        raise TrainingError(
            "Training collapsed: the topics, or the documents' shares of them, are all alike. "
            f"The texts may differ too little. {_REMEDY}"
        )


def _variation(distributions: np.ndarray) -> float:
    return float(np.abs(distributions - distributions.mean(0)).sum(1).mean() / 2)
