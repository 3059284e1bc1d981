"""Why a text got its score: the score is a sum over the tokens, so their parts add up to it exactly."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import torch
from scipy.special import softmax

from ntma.errors import InputError
from ntma.model.inference import Block, Fitted, infer
from ntma.model.texts import TokenisedTexts
from ntma.network.hardware import naming_device_faults, side_by_side
from ntma.network.tam import FrozenTAM
from ntma.outcomes import Outcome
from ntma.text.shading import Highlight, Piece, shaded_words
from ntma.text.tokens import as_strings
from ntma.text.vocabulary import NONE

_ONLY_ROW = np.zeros(1, dtype=np.int64)
_UNKNOWN_WORD = " ǃǃ "  # letters that no vocabulary or encoder knows
_MOST_MASKED = 48  # tokens
_MOST_REREAD = 8_000  # tokens in all the masked copies of a text


@dataclass(frozen=True)
class Explanation:
    text: str
    tokens: pd.DataFrame  # text, start, end, topic (−1 for none), attention, contribution
    shares: np.ndarray  # t
    topic_attention: np.ndarray  # a_ik, (tokens, K)
    label: Any = None
    prediction: Any = None
    probabilities: pd.Series | None = None
    bias: float = 0.0
    score: float = 0.0

    @property
    def by_topic(self) -> pd.Series:
        """The contributions of each topic's words."""
        sums = self.tokens.groupby("topic")["contribution"].sum()
        return sums.reindex(pd.RangeIndex(len(self.shares), name="topic"), fill_value=0.0)

    def _repr_html_(self) -> str:
        column = "attention"
        key = [Piece("Attention", 1)]
        if self.prediction is not None:
            subject = "a higher number" if self.label is None else f"“{self.label}”"
            column = "contribution"
            key = [Piece(f"Pushes toward {subject}", 0.7), Piece("Pushes away", -0.7)]
        starts, ends, weights = (self.tokens[name].to_numpy() for name in ("start", "end", column))
        return Highlight(shaded_words(self.text, starts, ends, weights), key)._repr_html_()


def explain(fitted: Fitted, text: str, label: Any, masking: bool) -> Explanation:
    if not isinstance(text, str) and np.ndim(text):
        raise InputError("Explain one text at a time: pass a string.")
    (text,) = as_strings([text])
    tokens = fitted.tokenise([text])
    if (divided := fitted.sections(tokens)) is None:
        explanation = _explain(fitted, tokens, label)
        if masking and fitted.network.sizes.context_dim:
            return _traced_to_words(fitted, explanation)
        return explanation
    sections = divided[0]
    weights = divided[1].data
    whole = infer(fitted, tokens)
    if fitted.outcome and fitted.outcome.has_classes and label is None:
        label = fitted.outcome.names[int(whole.scores.argmax())]
    parts = [_explain(fitted, sections.take([row]), label) for row in range(len(sections))]
    table = pd.concat([part.tokens for part in parts], ignore_index=True)
    by_token = np.repeat(weights, sections.lengths)
    table[["attention", "contribution"]] *= by_token[:, None]
    table["start"] = tokens.starts.astype(int)
    table["end"] = tokens.ends.astype(int)
    attention = np.vstack([part.topic_attention for part in parts]) * by_token[:, None]
    explanation = Explanation(text, table, whole.shares[0], attention, parts[0].label)
    if fitted.outcome is None:
        return explanation
    bias, score = (weights @ [(part.bias, part.score) for part in parts]).tolist()
    return _decided(replace(explanation, bias=bias, score=score), fitted.outcome, whole.scores)


def _explain(fitted: Fitted, tokens: TokenisedTexts, label: Any) -> Explanation:
    (text,) = tokens.strings()
    with torch.no_grad(), naming_device_faults(), side_by_side(fitted.device) as pool:
        block = Block(fitted, tokens, pool)
        shares = block.shares(_ONLY_ROW)
        terms = block.encoded.terms
        joint = (fitted.beta[block.batcher.send(terms.clip(min=0))] * shares).cpu().numpy()
        joint[terms == NONE] = 0
        spans = {"start": tokens.starts.astype(int), "end": tokens.ends.astype(int)}
        spelled = pd.array([text[start:end] for start, end in zip(*spans.values(), strict=True)], dtype="str")
        table = pd.DataFrame(
            {"text": spelled, **spans, "topic": np.where(terms != NONE, joint.argmax(1), -1)}
        )
        if fitted.outcome is not None:
            return _with_label(block, shares, text, table, label)
    if label is not None:
        raise InputError("This model was trained without labels, so it has none to explain.")
    if isinstance(fitted.network, FrozenTAM) and block.logits and len(table):
        by_topic = softmax(block.logits.at(slice(None)), axis=0)
    else:  # with no label no attention is learned, and a topic attends to the words that it accounts for
        owned = joint / joint.sum(1, keepdims=True).clip(min=1e-30)
        by_topic = owned / owned.sum(0).clip(min=1e-30)
    mix = shares[0].cpu().numpy()
    return Explanation(text, table.assign(attention=by_topic @ mix, contribution=0.0), mix, by_topic)


def _with_label(
    block: Block, shares: torch.Tensor, text: str, table: pd.DataFrame, label: Any
) -> Explanation:
    fitted = block.fitted
    encoded = block.encoded
    blend = fitted.blend
    outcome = fitted.outcome
    evidence = fitted.evidence
    predictor = fitted.network.predictor
    assert outcome is not None and predictor is not None
    own_scores, pieces = block.attend(_ONLY_ROW, shares)
    parts = own_scores, evidence.scores(encoded) if evidence else 0.0
    scores = outcome.restore(blend.scores(*parts))
    factor = blend.factor(*parts).item()
    output = int(scores.argmax()) if label is None else outcome.output_of(label)
    outputs = np.array([output])

    attended = np.zeros(len(table))
    by_topic = np.zeros((len(table), shares.shape[1]), dtype=np.float32)
    alpha = np.zeros(len(table))
    for windows, read in pieces():
        places = block.places(windows)
        attended[places] = block.contributions(windows, read, outputs)
        by_topic[places] = read.weights[windows.real].cpu().numpy()
        alpha[places] = read.alpha[windows.real].cpu().numpy()
    if fitted.settings.network.offset > 0:  # α can then be negative, and is no share of anything
        attention = by_topic @ shares[0].cpu().numpy()
    else:
        attention = alpha / (alpha.sum() or 1)
    added = blend.raw(attended, evidence.contributions(encoded, outputs) if evidence else 0.0)
    contributions = factor * outcome.unit * added
    biases = blend.raw(predictor.output.bias.cpu().numpy(), evidence.bias if evidence else 0.0)
    bias = outcome.restore(factor * biases + blend.offset)
    explanation = Explanation(
        text,
        table.assign(attention=attention, contribution=contributions),
        shares[0].cpu().numpy(),
        by_topic,
        label=outcome.names[output] if outcome.has_classes else None,
        bias=float(bias[output]),
        score=float(scores[0, output]),
    )
    return _decided(explanation, outcome, scores)


def _traced_to_words(fitted: Fitted, explanation: Explanation) -> Explanation:
    """An encoder mixes each word into its neighbours' states, so "the" is credited with what "orbit" said.

    So each of the strongest tokens is also masked in turn, and gets the mean of what it adds and what the
    score loses without it. They share any difference evenly, which keeps the sum exact.
    """
    text = explanation.text
    tokens = explanation.tokens
    added = tokens["contribution"].to_numpy(copy=True)
    n_masked = min(_MOST_MASKED, _MOST_REREAD // max(len(tokens), 1))
    strongest = np.argsort(-np.abs(added), kind="stable")[:n_masked]
    if len(strongest) < 2:
        return explanation
    assert fitted.outcome is not None
    output = fitted.outcome.output_of(explanation.label) if fitted.outcome.has_classes else 0
    spans = tokens[["start", "end"]].to_numpy()[strongest]
    masked = [text[:start] + _UNKNOWN_WORD + text[end:] for start, end in spans]
    losses = explanation.score - infer(fitted, masked).scores[:, output]
    shifts = (losses - added[strongest]) / 2
    added[strongest] += shifts - shifts.mean()
    return replace(explanation, tokens=tokens.assign(contribution=added))


def _decided(explanation: Explanation, outcome: Outcome, scores: np.ndarray) -> Explanation:
    found = outcome.probabilities(scores)
    probabilities = None if found is None else pd.Series(found[0], outcome.names)
    return replace(explanation, prediction=outcome.decode(scores).tolist()[0], probabilities=probabilities)
