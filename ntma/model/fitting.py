"""A fit from start to finish: the start, training, word evidence, calibration and a check of the result."""

import math
from concurrent.futures import Executor
from dataclasses import replace
from functools import cached_property, partial

import numpy as np
import torch
from scipy import sparse

from ntma.errors import InputError, TrainingError
from ntma.memory import return_free_memory
from ntma.model.hub import FILES, download, encoder_for, encoder_named, why_missing
from ntma.model.inference import Fitted, batcher_of, infer, with_states, word_pieces
from ntma.model.linear.blend import fit_blend
from ntma.model.linear.evidence import CrossFitted, fit_evidence
from ntma.model.linear.features import most_linear_rows
from ntma.model.mentioning import MentionModel, features_in, passage_vectors
from ntma.model.pretrained import Pretrained, open_encoder
from ntma.model.progress import Reporter
from ntma.model.settings import Parameters
from ntma.model.start.embeddings import word_vectors
from ntma.model.start.words import fits_by_pairs, warm_topics
from ntma.model.texts import TokenisedTexts
from ntma.model.training_set import TrainingSet
from ntma.network.batches import PassageTopics
from ntma.network.hardware import on_cpu_if_full
from ntma.network.settings import TrainingSettings
from ntma.network.tam import TAM, Sizes
from ntma.network.training import Objective, Schedule, Supervision, train
from ntma.text.language import language_of_each
from ntma.text.tokens import block_bounds, spell, word_lists
from ntma.topics.features import PassageFeatures, Space
from ntma.topics.finding import (
    SAMPLE_TOKENS,
    count_themes,
    find_topics,
    is_by_document,
    topics_from_beta,
)
from ntma.topics.tone import Tone

_DOWNLOADED_AT, _ENCODED_AT, _SAMPLE_ENCODED_AT = 0.15, 0.7, 0.2  # of the progress that is left
_MOST_USUAL_TOPICS = 60
_MOST_FROZEN_WORDS = 5_000_000  # their states are all held in memory
_SIDE_BY_SIDE_TOKENS = 5_000_000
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
        """`all_texts` include those that will only be scored, which are encoded along with the rest."""
        self.all_texts, self.data, self.parameters = all_texts, data, parameters
        self.seed, self.device, self.report, self.pool = seed, device, report, pool
        self.settings, self.facts = parameters.settings, data.facts
        self.encoded, self.counts = data.encoded, data.encoded.term_counts
        self.frozen: Pretrained | None = None
        self.fine_tuned: Pretrained | None = None
        self.by_words_only: str | None = None  # why the encoder that was wanted is missing
        self.sample_only = False  # the corpus is too large for the frozen encoder to read it all

    def run(self) -> Fitted:
        """Word evidence and the first embeddings are worked out in the pool, beside the topics."""
        supervision = self.data.supervision
        self._open_encoder()
        self._read_texts()
        if supervision is None:
            fitted = self._start()
            self._train_topics(0.6, 0.95)
            return self._finish(fitted)

        dim, settings = self.settings.network.word_dim, self.settings
        embed = partial(word_vectors, self.encoded, self._n_embedded, dim, settings.start, self.seed)
        vectors = self.pool.submit(on_cpu_if_full, embed, self.device)
        if len(self.encoded.words) <= _SIDE_BY_SIDE_TOKENS:
            evidence = self.pool.submit(self._fit_evidence, supervision)
            fitted = self._start()
        else:  # one after the other, so that their peaks of memory do not add up
            fitted = self._start()
            return_free_memory()
            evidence = self.pool.submit(self._fit_evidence, supervision)
        if not self._labels_shape_topics:
            self._train_topics(0.15, 0.2)
        self._train_labels(supervision, vectors.result())
        self.report("Calibrating", 0.93)
        fitted = replace(fitted, outcome=supervision.outcome, fine_tuned=self.fine_tuned)
        return self._finish(self._calibrate(fitted, supervision, evidence.result()))

    # The encoder

    def _open_encoder(self) -> None:
        asked, optional = self.settings.pretrained, self.parameters.fallback is not None
        if asked.encoder is None:
            return
        by_language = asked.encoder == "auto"
        encoder = encoder_for(self.facts["languages"]) if by_language else encoder_named(asked.encoder)
        fine_tune = self.device.type == "cuda" if asked.fine_tune is None else asked.fine_tune
        fine_tune = fine_tune and self.data.supervision is not None
        n_words = len(self.all_texts.ids)
        most = encoder.most_words if optional and self.device.type == "cpu" else _MOST_FROZEN_WORDS
        if n_words > most and not fine_tune:
            if not optional:
                raise InputError(
                    f"These texts hold {n_words:,} words, and the limit for a frozen encoder is {most:,}. "
                    "Use the default preset, which has no limit."
                )
            if self._by_document_without_encoder():  # such texts gain nothing from a sample
                return
        if not download(encoder, self.report.part(0.04, _DOWNLOADED_AT)):
            if not optional:
                raise InputError(
                    f"{why_missing(encoder)} Check the name “{encoder.name}” and the connection. Offline, "
                    f"copy its {', '.join(FILES)} into a folder and give that as the setting `encoder`, or "
                    "use the preset 'offline'."
                )
            self.by_words_only = why_missing(encoder)
            self.facts["notes"].append(
                f"{self.by_words_only} So the topics were found by words only. "
                "Train again with a connection for topics by meaning."
            )
            return
        self.report("Loading the encoder", _DOWNLOADED_AT)
        self.report = Reporter(self.report.part(_DOWNLOADED_AT, 1))
        self.frozen, self.sample_only = open_encoder(encoder).on(self.device), n_words > most
        self.fine_tuned = self.frozen.copied(self.device) if fine_tune else None
        if self.sample_only:
            self.facts["notes"].append(
                f"These texts hold over {most:,} words, so the encoder read a sample of them. All rows "
                "were then placed by their words, and mentions have no tone."
            )

    def _read_texts(self) -> None:
        reads_all = self.frozen is not None and not self.sample_only
        if reads_all:
            self.all_texts = self._with_states(self.all_texts, _ENCODED_AT)
        elif self.parameters.fallback and not self.fine_tuned:
            self.settings = self.parameters.fallback
        self.blocks = [slice(*bounds) for bounds in block_bounds(self.encoded.lengths, SAMPLE_TOKENS)]
        self.sample = self._texts(self.blocks[0])  # the first rows are a fair one
        if self.sample_only:
            self.sample = self._with_states(self.sample, _SAMPLE_ENCODED_AT)
        elif reads_all and not self.fine_tuned:
            self.encoded = replace(self.encoded, states=self._texts().states)

    def _texts(self, rows: np.ndarray | slice = slice(None)) -> TokenisedTexts:
        """Of these training rows, which are copied only when needed."""
        return self.all_texts.take(self.data.rows[rows])

    def _with_states(self, texts: TokenisedTexts, done_at: float) -> TokenisedTexts:
        report = self.report.counting("Reading the texts for meaning", 0, done_at)
        self.report = Reporter(self.report.part(done_at, 1))
        return with_states(texts, self.frozen, self.pool, rough=True, report=report)

    # The start

    @cached_property
    def _by_document(self) -> bool:
        """Whether topics come from whole documents. With an encoder, passages are the better start."""
        return not self._uses_passages or (self.frozen is None and self._by_document_without_encoder())

    @property
    def _uses_passages(self) -> bool:
        return self.settings.network.warm_start and self.settings.start.passages

    def _by_document_without_encoder(self) -> bool:
        return not self._uses_passages or (not self.parameters.code_frame and is_by_document(self.encoded))

    @property
    def _labels_shape_topics(self) -> bool:
        supervision = self.data.supervision
        if supervision is None or not self.parameters.shape_topics:
            return False
        return self._by_document or supervision.outcome.names_subjects

    @cached_property
    def _n_embedded(self) -> int:
        settings = self.settings.network
        return 1 + min(self.encoded.count_frequent(settings.min_count), settings.n_embedded)

    def _start(self) -> Fitted:
        """The network, with its first topics."""
        self.report("Finding first topics", 0.08)
        supervision, settings, labels = self.data.supervision, self.settings, None
        if supervision and self._labels_shape_topics and settings.start.start_label_weight:
            labels = supervision.outcome.as_words(supervision.targets) * supervision.training[:, None]
        if self._by_document:
            mentions, (n_topics, beta) = None, self._document_topics(labels)
        else:
            mentions, beta = self._passage_topics(labels)
            n_topics = len(beta)
        # The word term would draw topics from their passages or seeds, and wear short texts' down to a word.
        by_pairs = beta is not None and fits_by_pairs(self.counts, settings.start)
        self.keep_beta = bool(mentions or self.data.seeds or by_pairs)

        frozen = None if self.sample_only else self.frozen
        reader, n_outputs = self.fine_tuned or frozen, supervision.targets.shape[1] if supervision else 0
        sizes = Sizes(
            n_topics,
            self.encoded.n_terms,
            self._n_embedded,
            n_outputs,
            reader.dim if reader and n_outputs else 0,
        )
        self.network = TAM(sizes, settings.network)
        self.network.initialise(torch.Generator().manual_seed(self.seed), beta)
        self.network.to(self.device)
        self.batcher = batcher_of(
            self.encoded, self.network, self.device, self._place_rows(mentions) if mentions else None
        )
        return Fitted(
            settings, self.data.vocabulary, self.network, self.facts, mentions=mentions, pretrained=frozen
        )

    def _document_topics(self, labels: np.ndarray | None) -> tuple[int, torch.Tensor | None]:
        """Their number, and β unless they start at random."""
        data, usual = self.data, min(round(1.1 * len(self.encoded) ** 0.4), _MOST_USUAL_TOPICS)
        n_topics = data.n_topics or min(max(usual, len(data.seeds), 2), data.most_topics)
        if not self.settings.network.warm_start:
            return n_topics, None

        def start(n: int) -> torch.Tensor:
            fit = partial(warm_topics, self.counts, n, self.settings.start, labels=labels, seeds=data.seeds)
            return on_cpu_if_full(lambda device: fit(seed=self.seed, device=device), self.device).cpu()

        beta = start(n_topics)
        if data.n_topics is None and (n_themes := count_themes(self.counts, beta.numpy())) < n_topics:
            beta = start(max(n_themes, len(data.seeds), 2))  # some were twins
        return len(beta), beta

    def _passage_topics(self, labels: np.ndarray | None) -> tuple[MentionModel, torch.Tensor]:
        data, sample, frozen, names = self.data, self.sample, self.frozen, self.parameters.code_frame
        languages = self.facts["languages"]

        def read_names(space: Space) -> PassageFeatures:
            return features_in(
                space, data.vocabulary, with_states(TokenisedTexts.of(names), frozen, self.pool)
            )

        found = find_topics(
            replace(data.vocabulary.encode(sample), states=sample.states if frozen else None),
            sample.passages,
            data.vocabulary,
            data.n_topics,
            most_topics=data.most_topics,
            labels=None if labels is None else labels[: len(sample)],
            seeds=data.seeds,
            frame=read_names if names else None,
            ignored=[spell(words) for words in word_lists(self.parameters.choices.ignore_words)],
            languages=language_of_each(sample.strings(), languages) if len(languages) > 1 else None,
            cheap=self.sample_only,
            seed=self.seed,
        )
        tone = None
        if frozen and found.space.reads_states:
            tone = Tone.for_encoder(frozen.name, frozen.embed, languages)
            tone = tone if tone.holds_opinions(passage_vectors(sample)) else None
        self.sample = replace(sample, states=None, encoder=None)  # frees them, if only the sample has any
        mentions = MentionModel(found.space, found.detectors, found.headings.tolist(), True, tone)
        return mentions, torch.from_numpy(found.beta)

    def _place_rows(self, mentions: MentionModel) -> PassageTopics:
        def place(block: slice) -> PassageTopics:
            return mentions.topics_in(features_in(mentions.space, self.data.vocabulary, self._texts(block)))

        blocks, parts = self.blocks, []
        for part in (self.pool.map if len(blocks) > 1 else map)(place, blocks):
            parts.append(part)
            self.report("Finding first topics", 0.08 + 0.07 * len(parts) / len(blocks))
        words, sizes, strengths = zip(*(vars(part).values() for part in parts), strict=True)
        return PassageTopics(np.vstack(words), np.concatenate(sizes), sparse.vstack(strengths, format="csr"))

    # Training

    def _fit_evidence(self, supervision: Supervision) -> CrossFitted | None:
        if not self.settings.evidence.word_evidence:
            return None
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
            self.batcher.context = word_pieces(self._texts(), self.fine_tuned).states_at
        lengths, window = self.batcher.lengths[supervision.training], self.settings.network.window
        steps, batch_size = _label_steps(lengths, self.settings.training, window, self.fine_tuned is not None)
        self._train(
            supervision,
            Schedule(steps, batch_size, self._labels_shape_topics, self.keep_beta),
            "Training",
            0.2,
            0.92,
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
        attention = outcome.standardise(infer(alone, self._texts(supervision.validation)).scores)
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
        shares = infer(fitted, self._texts(rows), predict=False).shares
        beta = fitted.beta.cpu().numpy().T
        _check_health(self.network, self.counts[rows], shares, beta, self._by_document)
        self.facts["term_counts"] = (self.counts.T @ np.ones(len(self.encoded))).tolist()
        self.facts["topic_shares"] = shares.mean(0).tolist()
        if fitted.mentions:
            start = "meaning" if fitted.mentions.space.reads_states else "characters"
        else:
            start = "words" if self.settings.network.warm_start else "random"
            sample, vocabulary = self.sample, self.data.vocabulary
            found = topics_from_beta(beta, vocabulary.encode(sample), sample.passages, vocabulary)
            mentions = MentionModel(found.space, found.detectors, found.headings.tolist(), False)
            fitted = replace(fitted, mentions=mentions)
        self.facts["method"] = {
            "start": start,
            "encoder": self.frozen and self.frozen.name,
            "fine_tuned": self.fine_tuned is not None,
            "labels_shaped_topics": self._labels_shape_topics,
            "by_words_only": self.by_words_only,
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

    Topics from passages are held, so they can neither drift from the words nor collapse.
    """
    if not all(bool(torch.isfinite(weight).all()) for weight in network.parameters()):
        raise TrainingError(f"Training diverged: some weights are not finite. {_REMEDY}")
    if not fitted_to_words:
        return
    cells = counts.tocoo()
    likelihoods = np.einsum("ik,ik->i", shares[cells.row], beta.T[cells.col])
    overall = np.bincount(cells.col, cells.data)[cells.col] / cells.data.sum()
    gain = np.average(np.log(likelihoods.clip(1e-30) / overall), weights=cells.data)
    if not gain > -_WORSE_THAN_NO_TOPICS:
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
