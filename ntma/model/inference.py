"""Reading new texts with a fitted model: in float32, and with no effect of one text on another."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ntma.errors import InputError
from ntma.model.fitted import Fitted
from ntma.model.tensors import as_documents, read_tokens
from ntma.network.batches import Documents, Windows
from ntma.network.hardware import side_by_side
from ntma.network.tam import Reading
from ntma.text.encoded import Encoded, split_keys

_BATCH_TOKENS = {"cpu": 8_000, "cuda": 500_000}  # on a CPU, what stays in cache
_BLOCK_TOKENS = 250_000


@dataclass(frozen=True)
class Inference:
    shares: np.ndarray  # t, (n, K)
    n_tokens: np.ndarray
    n_known: np.ndarray  # tokens that training saw
    n_terms: np.ndarray
    scores: np.ndarray  # (n, C): calibrated logits, or the number
    parts: dict[str, np.ndarray] = field(default_factory=dict)  # each part's scores on its own
    probabilities: np.ndarray | None = None
    confidence: np.ndarray | None = None
    predictions: np.ndarray = field(default_factory=lambda: np.zeros(0))
    evidence_words: list[list[str]] | None = None

    def joined(self, other: "Inference", order: np.ndarray) -> "Inference":
        """These rows followed by `other`'s, then taken in `order`."""

        def join(mine: Any, theirs: Any) -> Any:
            if isinstance(mine, dict):
                return {name: join(mine[name], theirs[name]) for name in mine}
            return (
                np.concatenate([mine, theirs])[order]
                if mine is not None and len(mine) + len(theirs)
                else mine
            )

        return Inference(**join(vars(self), vars(other)))


@dataclass(frozen=True)
class Pass:
    """One block of documents on its way through the model."""

    fitted: Fitted
    encoded: Encoded
    documents: Documents

    @classmethod
    def over(cls, fitted: Fitted, encoded: Encoded) -> "Pass":
        network = fitted.network
        return cls(
            fitted, encoded, as_documents(encoded, network.sizes.n_words, network.config, fitted.device)
        )

    def shares(self, rows: np.ndarray) -> Tensor:
        return self.fitted.network.shares(self.documents.bags(rows), self.fitted.topics)

    def read(self, rows: np.ndarray, shares: Tensor) -> tuple[Windows, Reading]:
        network = self.fitted.network
        assert network.label_side is not None
        windows = self.documents.windows(rows, network.config.window)
        return windows, network.label_side(windows, network.topics.topic_vectors, shares, self.fitted.topics)

    def places(self, windows: Windows) -> np.ndarray:
        """Where the windows' real tokens are in `encoded`."""
        network, places = self.fitted.network, windows.places[windows.real].cpu().numpy()
        read = read_tokens(self.encoded, network.sizes.n_words, network.config)
        return places if isinstance(read, slice) else read[places]

    def attended(self, windows: Windows, reading: Reading, columns: np.ndarray) -> np.ndarray:
        """α_i (W_o h_i) for each real token, in its document's entry of `columns`."""
        assert self.fitted.network.label_side is not None
        weights = self.fitted.network.label_side.output.weight[self.documents.send(columns)[windows.rows]]
        added = (reading.states * weights.T[:, None]).sum(0) * reading.attended.alpha
        return added[windows.real].cpu().numpy()


def infer(fitted: Fitted, encoded: Encoded, *, predict: bool = True, evidence_words: int = 0) -> Inference:
    outcome = fitted.outcome if predict else None

    def run(block: Encoded) -> dict[str, np.ndarray]:
        for batch_tokens in (_BATCH_TOKENS[fitted.device.type] >> shift for shift in (0, 3, 6)):
            with torch.no_grad(), suppress(torch.OutOfMemoryError):
                return _read_block(
                    Pass.over(fitted, block), batch_tokens, outcome is not None, evidence_words
                )
        raise InputError("The GPU ran out of memory. Close other programs, or use the device 'cpu'.")

    blocks = list(encoded.blocks(max(_BLOCK_TOKENS, 4 * _BATCH_TOKENS[fitted.device.type])))
    with side_by_side(fitted.device) as pool:
        if outcome is not None and fitted.pretrained:  # the encoder is the work, so the cores share that
            results = [run(fitted.in_context(block, pool)) for block in blocks]
        else:
            results = list(pool.map(run, blocks)) if len(blocks) > 1 else [run(blocks[0])]
    found = {name: np.concatenate([result.pop(name) for result in results]) for name in list(results[0])}
    counts = encoded.lengths, encoded.total(encoded.words < encoded.n_words), encoded.total(encoded.counted)
    if outcome is None:
        return Inference(found["shares"], *counts, scores=np.zeros((len(encoded), 0)))
    scores = outcome.restore(found["scores"])
    parts: dict[str, np.ndarray] = {
        name: outcome.restore(found[name]) for name in ("attention", "evidence") if name in found
    }
    words = None
    if evidence_words:
        spelled = [*fitted.vocabulary.words, *encoded.new_words]
        words = [[spelled[word] for word in row if word >= 0] for row in found["words"].tolist()]
    decisions = outcome.probabilities(scores), outcome.confidence(scores), outcome.decode(scores)
    return Inference(found["shares"], *counts, scores, parts if len(parts) > 1 else {}, *decisions, words)


def _read_block(block: Pass, batch_tokens: int, predict: bool, n_words: int) -> dict[str, np.ndarray]:
    fitted, encoded = block.fitted, block.encoded
    runs = list(block.documents.runs(batch_tokens))
    shares = [block.shares(rows) for rows in runs]
    found = {"shares": torch.cat(shares).cpu().numpy()}
    if not predict:
        return found
    outcome, blend = fitted.outcome, fitted.blend
    assert outcome is not None
    if not len(encoded):
        names = ["scores", "attention", *["evidence"] * bool(fitted.evidence)]
        return (
            found
            | dict.fromkeys(names, np.zeros((0, len(outcome.names)), np.float32))
            | {"words": np.zeros((0, 0))}
        )
    evidence = np.zeros((len(encoded), 1))
    if fitted.evidence is not None:
        evidence = found["evidence"] = fitted.evidence.scores(encoded)
    attention, attended, columns = [], np.zeros(len(encoded.words)), np.zeros(len(encoded), dtype=np.int64)
    for rows, their_shares in zip(runs, shares, strict=True):
        windows, reading = block.read(rows, their_shares)
        attention.append(reading.scores)
        if n_words:
            columns[rows] = blend.scores(reading.scores.cpu().numpy(), evidence[rows]).argmax(1)
            attended[block.places(windows)] = block.attended(windows, reading, columns[rows])
    found["attention"] = torch.cat(attention).cpu().numpy()
    scores = found["scores"] = blend.scores(found["attention"], evidence).astype(np.float32)
    if n_words:
        added = blend.raw(
            attended, fitted.evidence.contributions(encoded, columns) if fitted.evidence else 0.0
        )
        # For a number, the evidence is what moved the prediction the way that it went.
        toward = np.ones(len(encoded)) if outcome.has_classes else np.sign(scores[:, 0])
        found["words"] = _strongest_words(encoded, added * toward[encoded.rows], n_words)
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
