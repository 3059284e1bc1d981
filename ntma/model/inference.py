"""A trained model, and how it reads new texts: in float32, and with no effect of one text on another."""

from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from ntma.model.encoding import is_encoded, with_states
from ntma.model.linear.blend import Blend
from ntma.model.linear.evidence import WordEvidence
from ntma.model.mentioning import MentionModel, features_in
from ntma.model.pretrained import Pretrained
from ntma.model.progress import Reporter
from ntma.model.settings import Settings
from ntma.model.texts import Texts, TokenisedTexts
from ntma.network.batches import UNKNOWN, Batcher, Detected, TokenLogits, Windows
from ntma.network.hardware import in_smaller_batches, naming_device_faults, side_by_side
from ntma.network.settings import NetworkSettings
from ntma.network.tam import Attention, FrozenTAM, Network
from ntma.outcomes import Outcome
from ntma.text.passages import Passages
from ntma.text.vocabulary import NONE, Encoded, Vocabulary, split_keys
from ntma.topics.attention import token_logits
from ntma.topics.detectors import Detectors, strengths_of
from ntma.topics.features import PassageFeatures, summing
from ntma.topics.shares import words_by_topic

_BATCH_TOKENS = {"cpu": 8_000, "cuda": 500_000}  # on a CPU, what stays in cache
_BLOCK_TOKENS = {"cpu": 250_000, "cuda": 2_000_000}
_ENCODED_BLOCK_TOKENS = 100_000  # whose states are held at once
_SECTION_TOKENS = 50_000  # with an encoder, a longer text gets the mean of its sections' results
_MOST_FEATURED_TOKENS = 25_000_000
_WHOLE_UP_TO = 4  # batches; a longer text is read in pieces, which takes a second pass


@dataclass(frozen=True)
class Fitted:
    """Everything that a trained model is made of."""

    settings: Settings
    vocabulary: Vocabulary
    network: Network
    facts: dict[str, Any]  # plain values that describe the fit
    outcome: Outcome | None = None
    evidence: WordEvidence | None = None
    blend: Blend = field(default_factory=Blend)
    mentions: MentionModel | None = None  # format 1 has none
    pretrained: Pretrained | None = None  # frozen
    fine_tuned: Pretrained | None = None  # if there is one, the predictor reads it instead
    bonus: float = 0.0  # the weight of `_old_bonus` in attention, which only formats 1 and 2 have

    @cached_property
    def beta(self) -> Tensor:
        """(V, K)."""
        return self.network.beta().detach()

    @cached_property
    def device(self) -> torch.device:
        return next(iter(self.network.state_dict().values())).device

    def on(self, device: torch.device) -> "Fitted":
        frozen = self.pretrained and self.pretrained.on(device)
        fine_tuned = self.fine_tuned and self.fine_tuned.on(device)
        return replace(self, network=self.network.to(device), pretrained=frozen, fine_tuned=fine_tuned)

    def sections(self, texts: TokenisedTexts) -> tuple[TokenisedTexts, sparse.csr_matrix] | None:
        """The texts in sections, and each one's weight in its text, if some are too long for an encoder."""
        has_encoder = self.pretrained or self.fine_tuned
        if not (self.mentions and has_encoder) or texts.lengths.max(initial=0) <= _SECTION_TOKENS:
            return None
        sections, rows = texts.in_sections(_SECTION_TOKENS)
        weights = sections.lengths.clip(min=1) / texts.lengths.clip(min=1)[rows]
        return sections, summing(np.searchsorted(rows, np.arange(len(texts) + 1)), weights)

    def tokenise(self, texts: Texts) -> TokenisedTexts:
        return TokenisedTexts.of(texts, self.vocabulary.tokeniser_version)


@dataclass(frozen=True)
class Inference:
    shares: np.ndarray  # t, (n, K)
    n_tokens: np.ndarray
    n_known: np.ndarray  # tokens that training saw
    n_terms: np.ndarray
    scores: np.ndarray  # (n, C): calibrated logits, or the number before it is brought into range
    parts: dict[str, np.ndarray] = field(default_factory=dict)  # each part's scores on its own
    probabilities: np.ndarray | None = None
    confidence: np.ndarray | None = None
    predictions: np.ndarray = field(default_factory=lambda: np.zeros(0))
    evidence_words: list[list[str]] | None = None
    # By passage. A format-1 model has none of these.
    passages: Passages | None = None
    features: PassageFeatures | None = None  # left out of a very large result, if they need no encoder
    strengths: sparse.csr_matrix | None = None  # (P, K)
    detectors: Detectors | None = None  # that gave the strengths
    tone: np.ndarray | None = None  # −1 to 1, or NaN in a language unknown to the encoder; None without one
    texts: TokenisedTexts | None = None  # after a fit that encoded them, with their states


def sequence_tokens(encoded: Encoded, n_embedded: int, settings: NetworkSettings) -> np.ndarray | slice:
    """The tokens that the sequence encoder reads: all of them, except as published."""
    if not settings.content_only and settings.max_tokens is None:
        return slice(None)
    kept = np.ones(len(encoded.words), dtype=bool)
    if settings.content_only:
        kept = (encoded.words < n_embedded - 1) & encoded.content
    if settings.max_tokens is not None:
        before = np.concatenate([[0], np.cumsum(kept)])
        kept &= before[:-1] - np.repeat(before[encoded.offsets[:-1]], encoded.lengths) < settings.max_tokens
    return np.flatnonzero(kept)


def batcher_of(
    encoded: Encoded, network: Network, device: torch.device, detected: Detected | None = None
) -> Batcher:
    """Word ids move up by one, to leave room for UNKNOWN."""
    n_embedded = network.sizes.n_words
    read = sequence_tokens(encoded, n_embedded, network.settings)
    words = np.where(encoded.words[read] < n_embedded - 1, encoded.words[read] + 1, UNKNOWN)
    terms = np.where(encoded.terms[read] == NONE, encoded.n_terms, encoded.terms[read])
    offsets = encoded.offsets if isinstance(read, slice) else np.searchsorted(read, encoded.offsets)
    if detected and detected.logits:
        detected = replace(detected, logits=detected.logits.take(read))
    batcher = Batcher(encoded.term_counts, words, terms, offsets, device, detected)
    if encoded.states is not None:
        states = replace(encoded.states, ids=encoded.states.ids[read])
        batcher.context = lambda places: states.at(places).to(device)
    return batcher


class Block:
    """Some documents on their way through the model."""

    def __init__(
        self,
        fitted: Fitted,
        texts: TokenisedTexts,
        pool: Executor,
        *,
        attend: bool = True,
        passages: bool = False,
    ) -> None:
        """`passages` asks for their features even where the network does not need them."""
        self.fitted = fitted
        self.batch_tokens = _BATCH_TOKENS[fitted.device.type]
        self.features: PassageFeatures | None = None
        self.strengths: sparse.csr_matrix | None = None
        self.tone: np.ndarray | None = None
        network = fitted.network
        mentions = fitted.mentions
        encoded = fitted.vocabulary.encode(texts)
        topic_words = None
        if mentions and (passages or mentions.guides_network):
            if mentions.space.kind == "meaning":
                texts = with_states(texts, fitted.pretrained, pool)
            self.features = features_in(mentions.space, fitted.vocabulary, texts, encoded)
            scores = mentions.detectors.scores(self.features)
            self.strengths = strengths_of(scores)
            if passages:
                self.tone = mentions.tone_of(texts, self.features)
            if mentions.guides_network:
                topic_words = words_by_topic(self.features.passages, scores)
        self.logits = self._logits(replace(encoded, states=texts.states)) if attend else None
        if attend and network.sizes.context_dim:
            texts = with_states(texts, fitted.fine_tuned or fitted.pretrained, pool)
            encoded = replace(encoded, states=texts.states)
        self.encoded = encoded
        self.batcher = batcher_of(encoded, network, fitted.device, Detected(topic_words, self.logits))
        self._read = sequence_tokens(encoded, network.sizes.n_words, network.settings)

    def _logits(self, encoded: Encoded) -> TokenLogits | None:
        """What the network is told of attention, beside what it may have learned."""
        mentions = self.fitted.mentions
        if mentions and isinstance(self.fitted.network, FrozenTAM):
            return token_logits(mentions.space, mentions.detectors, encoded, self.fitted.vocabulary.words)
        return self._old_bonus(encoded) if self.fitted.bonus else None

    def _old_bonus(self, encoded: Encoded) -> TokenLogits:
        """It tied a topic's attention to its counted passages or, without passages, to its words."""
        fitted = self.fitted
        if fitted.mentions and fitted.mentions.guides_network:
            assert self.features is not None and self.strengths is not None
            strengths = self.strengths.toarray()
            table = np.where(strengths > 0, 1.5 + strengths.clip(max=3) / 2, 0)
            rows = np.repeat(np.arange(len(table)), self.features.passages.sizes)
        else:
            beta = fitted.beta.cpu().numpy()
            table = np.pad(beta / beta.sum(1, keepdims=True).clip(min=1e-30), ((0, 1), (0, 0)))
            rows = encoded.terms
        return TokenLogits([(fitted.bonus * table, rows)])

    def shares(self, rows: np.ndarray) -> Tensor:
        return self.fitted.network(self.batcher.bags(rows), beta=self.fitted.beta).shares

    def attend(self, rows: np.ndarray, shares: Tensor) -> tuple[np.ndarray, Callable[[], Iterator[Any]]]:
        """Attention's scores, and a way to go through its (windows, attention), piece by piece."""
        network = self.fitted.network
        assert network.predictor is not None
        width = network.settings.window
        size = max(self.batch_tokens // width, 1)

        def read(piece: slice, totals: Tensor | None = None) -> tuple[Windows, Attention]:
            windows = self.batcher.windows(rows, width, piece)
            return windows, network.attend(windows, shares, totals=totals)

        if self.batcher.lengths[rows].sum() <= _WHOLE_UP_TO * self.batch_tokens:
            whole = read(slice(None))
            return whole[1].scores.cpu().numpy(), lambda: iter([whole])
        n_windows = int((-(-self.batcher.lengths[rows] // width)).sum())
        pieces = [slice(start, start + size) for start in range(0, n_windows, size)]
        totals = torch.stack([read(piece)[1].totals for piece in pieces]).sum(0)
        bias = network.predictor.output.bias
        scores = torch.stack([read(piece, totals)[1].scores - bias for piece in pieces]).sum(0) + bias
        return scores.cpu().numpy(), lambda: (read(piece, totals) for piece in pieces)

    def places(self, windows: Windows) -> np.ndarray:
        """Where the windows' real tokens are in `encoded`."""
        return windows.places if isinstance(self._read, slice) else self._read[windows.places]

    def contributions(self, windows: Windows, attention: Attention, outputs: np.ndarray) -> np.ndarray:
        """α_i (W_o h_i) for each real token, in its document's entry of `outputs`."""
        assert self.fitted.network.predictor is not None
        weights = self.fitted.network.predictor.output.weight[self.batcher.send(outputs)[windows.rows]]
        return ((attention.states * weights).sum(2) * attention.alpha)[windows.real].cpu().numpy()


def infer(
    fitted: Fitted,
    texts: Texts,
    *,
    predict: bool = True,
    passages: bool = False,
    evidence_words: int = 0,
    report: Reporter | None = None,
) -> Inference:
    outcome = fitted.outcome if predict else None
    texts = fitted.tokenise(texts)
    encodes = any(each and not is_encoded(texts, each) for each in (fitted.pretrained, fitted.fine_tuned))
    keeps_features = len(texts.ids) <= _MOST_FEATURED_TOKENS or fitted.pretrained is not None

    @torch.no_grad()
    def run(part: TokenisedTexts) -> dict[str, Any]:
        block = Block(fitted, part, pool, attend=outcome is not None, passages=passages)
        found = in_smaller_batches(partial(_read_block, block, outcome, evidence_words), block.batch_tokens)
        if passages and block.features:
            found["passages"] = block.features.passages
            found["features"] = block.features if keeps_features else None
            found["strengths"] = block.strengths
            found["tone"] = block.tone
        return found

    sections, weights = fitted.sections(texts) or (texts, None)
    if passages and keeps_features:
        _ = sections.passages  # cut once, for the blocks and for their number
    blocks = list(sections.blocks(_ENCODED_BLOCK_TOKENS if encodes else _BLOCK_TOKENS[fitted.device.type]))
    results = []
    vectors = _PassageVectors(sections)
    with naming_device_faults(), side_by_side(fitted.device) as pool:
        # Where the encoder is the work, the cores share that instead.
        for result in (map if encodes or len(blocks) == 1 else pool.map)(run, blocks):
            if result.get("features") and len(blocks) > 1:
                result["features"] = vectors.moved_out_of(result["features"])
            results.append(result)
            if report:
                report("Scoring every row", len(results) / len(blocks))
    found = {name: _joined([result.pop(name) for result in results]) for name in list(results[0])}
    if vectors.whole is not None:
        found["features"] = replace(found["features"], vectors=vectors.whole)
    if weights is not None:
        found = _by_text(found, texts, weights)
    by_passage: dict[str, Any] = {
        name: found.get(name) for name in ("passages", "features", "strengths", "tone")
    }
    if passages and fitted.mentions:
        by_passage["detectors"] = fitted.mentions.detectors
    counts = texts.lengths, found["n_known"], found["n_terms"]
    if outcome is None:
        return Inference(found["shares"], *counts, scores=np.zeros((len(texts), 0)), **by_passage)
    scores = outcome.restore(found["scores"])
    words = found["words"].tolist() if evidence_words else None
    parts = {name: outcome.restore(found[name]) for name in ("attention", "evidence") if fitted.evidence}
    decisions = outcome.probabilities(scores), outcome.confidence(scores), outcome.decode(scores)
    return Inference(found["shares"], *counts, scores, parts, *decisions, words, **by_passage)


class _PassageVectors:
    """Those of all blocks, in one array from the start. Joining them at the end would hold them twice."""

    def __init__(self, texts: TokenisedTexts) -> None:
        self.whole: np.ndarray | None = None
        self._texts = texts
        self._filled = 0

    def moved_out_of(self, block: PassageFeatures) -> PassageFeatures:
        n, dim = block.vectors.shape
        if self.whole is None:
            self.whole = np.empty((len(self._texts.passages.sizes), dim), block.vectors.dtype)
        self.whole[self._filled : self._filled + n] = block.vectors
        self._filled += n
        return replace(block, vectors=np.empty((n, 0), block.vectors.dtype))


def _by_text(found: dict[str, Any], texts: TokenisedTexts, weights: sparse.csr_matrix) -> dict[str, Any]:
    """From the sections' results. Evidence words come from the section that is most like the whole."""
    whole: dict[str, Any] = {
        name: weights @ found[name] for name in ("shares", "attention", "evidence", "scores") if name in found
    }
    whole |= {name: np.add.reduceat(found[name], weights.indptr[:-1]) for name in ("n_known", "n_terms")}
    if "words" in found:
        rows = weights.tocoo().row
        distances = np.abs(found["scores"] - whole["scores"][rows]).sum(1)
        whole["words"] = found["words"][np.lexsort((distances, rows))[weights.indptr[:-1]]]
    if "passages" in found:
        whole["passages"] = texts.passages
        whole["features"] = found["features"] and replace(found["features"], passages=texts.passages)
    return found | whole


def _joined(parts: list[Any]) -> Any:
    if len(parts) == 1 or parts[0] is None:
        return parts[0]
    if isinstance(parts[0], Passages | PassageFeatures):
        return parts[0].joined(parts)
    return sparse.vstack(parts, format="csr") if sparse.issparse(parts[0]) else np.concatenate(parts)


def _read_block(block: Block, outcome: Outcome | None, n_words: int, batch_tokens: int) -> dict[str, Any]:
    fitted = block.fitted
    encoded = block.encoded
    blend = fitted.blend
    block.batch_tokens = batch_tokens
    shares = block.shares(np.arange(len(encoded)))
    found = {"shares": shares.cpu().numpy(), "n_terms": encoded.total(encoded.counted)}
    found["n_known"] = encoded.total(encoded.words < encoded.n_words)
    if outcome is None:
        return found
    attention = found["attention"] = np.zeros((len(encoded), len(outcome.names)), dtype=np.float32)
    evidence = np.zeros_like(attention)
    if fitted.evidence and len(encoded):
        evidence = fitted.evidence.scores(encoded)
    attended = np.zeros(len(encoded.words))
    outputs = np.zeros(len(encoded), dtype=np.int64)
    for rows in block.batcher.runs(block.batch_tokens):
        attention[rows], pieces = block.attend(rows, shares[block.batcher.send(rows)])
        if n_words:
            outputs[rows] = blend.scores(attention[rows], evidence[rows]).argmax(1)
            for windows, read in pieces():
                attended[block.places(windows)] = block.contributions(windows, read, outputs[rows])
    found |= {"evidence": evidence, "scores": blend.scores(attention, evidence).astype(np.float32)}
    if n_words:
        added = blend.raw(
            attended, fitted.evidence.contributions(encoded, outputs) if fitted.evidence else 0.0
        )
        # For a number, the evidence is what moved the prediction the way that it went.
        toward = np.ones(len(encoded)) if outcome.has_classes else np.sign(found["scores"][:, 0])
        spelled = [*fitted.vocabulary.words, *encoded.new_words]
        ids = _strongest_words(encoded, added * toward[encoded.rows], n_words).tolist()
        found["words"] = np.fromiter(
            ([spelled[word] for word in row if word >= 0] for row in ids), object, len(ids)
        )
    return found


def _strongest_words(encoded: Encoded, added: np.ndarray, n_words: int) -> np.ndarray:
    """(n, n_words) ids of the words that add most, padded with −1."""
    keys, members = np.unique(encoded.rows.astype(np.int64) << 32 | encoded.words, return_inverse=True)
    sums = np.bincount(members, added, minlength=len(keys))
    rows, words = split_keys(keys[sums > 0])
    order = np.lexsort((-sums[sums > 0], rows))
    ranks = np.arange(len(rows)) - np.searchsorted(rows, rows)
    strongest = np.full((len(encoded), n_words), -1, dtype=np.int32)
    strongest[rows[ranks < n_words], ranks[ranks < n_words]] = words[order][ranks < n_words]
    return strongest
