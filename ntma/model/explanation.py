"""Why a text got its score: the score is linear in the tokens, so each one's part is exact."""

import html
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import torch

from ntma.errors import InputError
from ntma.model.fitted import Fitted
from ntma.model.inference import Pass
from ntma.network.hardware import side_by_side
from ntma.text.encoded import NONE
from ntma.text.tokens import as_strings, tokenize

_ONLY_ROW = np.zeros(1, dtype=np.int64)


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
        weights = self.tokens["attention" if self.prediction is None else "contribution"].to_numpy()
        shades = 0.55 * weights / (np.abs(weights).max(initial=0) or 1)
        pieces, place = [], 0
        for start, end, shade in zip(self.tokens["start"], self.tokens["end"], shades, strict=True):
            colour = f"rgba({'0,114,178' if shade > 0 else '213,94,0'},{abs(shade):.2f})"
            word = f'<span style="background:{colour}">{html.escape(self.text[start:end])}</span>'
            pieces += [html.escape(self.text[place:start]), word]
            place = end
        subject = "a higher number" if self.label is None else f"“{html.escape(str(self.label))}”"
        key = "Attention" if self.prediction is None else f"Blue pushes toward {subject}; orange pushes away."
        body = "".join(pieces) + html.escape(self.text[place:])
        return f'<p><small>{key}</small></p><div dir="auto" style="white-space:pre-wrap">{body}</div>'


def explain(fitted: Fitted, text: str, label: Any) -> Explanation:
    if not isinstance(text, str) and np.ndim(text):
        raise InputError("Explain one text at a time: pass a string.")
    (text,) = as_strings([text])
    tokens = tokenize([text])
    with torch.no_grad(), side_by_side(fitted.device) as pool:
        block = Pass.over(fitted, fitted.in_context(fitted.vocabulary.encode(tokens), pool))
        shares = block.shares(_ONLY_ROW)
        terms = block.encoded.terms
        joint = (fitted.topics[block.documents.send(terms.clip(min=0))] * shares).cpu().numpy() * (
            terms != NONE
        )[:, None]
        spans = {"start": tokens.starts.astype(int), "end": tokens.ends.astype(int)}
        spelled = pd.array([text[start:end] for start, end in zip(*spans.values(), strict=True)], dtype="str")
        table = pd.DataFrame(
            {"text": spelled, **spans, "topic": np.where(terms != NONE, joint.argmax(1), -1)}
        )
        if fitted.outcome is not None:
            return _with_label(block, shares, text, table, label)
    if label is not None:
        raise InputError("This model was trained without labels, so it has none to explain.")
    # With no label there is no learned attention: a topic attends to the words that it accounts for.
    owned = joint / joint.sum(1, keepdims=True).clip(min=1e-30)
    by_topic, mix = owned / owned.sum(0).clip(min=1e-30), shares[0].cpu().numpy()
    return Explanation(text, table.assign(attention=by_topic @ mix, contribution=0.0), mix, by_topic)


def _with_label(block: Pass, shares: torch.Tensor, text: str, table: pd.DataFrame, label: Any) -> Explanation:
    fitted, encoded = block.fitted, block.encoded
    outcome, evidence, side = fitted.outcome, fitted.evidence, fitted.network.label_side
    blend = fitted.blend
    assert outcome is not None and side is not None
    windows, reading = block.read(_ONLY_ROW, shares)
    parts = reading.scores.cpu().numpy(), evidence.scores(encoded) if evidence else 0.0
    scores, scale = outcome.restore(blend.scores(*parts)), blend.factor(*parts).item()
    column = int(scores.argmax()) if label is None else outcome.output_of(label)
    columns, places = np.array([column]), block.places(windows)

    attended, attention = np.zeros(len(table)), np.zeros(len(table))
    attended[places] = block.attended(windows, reading, columns)
    attention[places] = reading.attended.alpha[windows.real].cpu().numpy()
    by_topic = np.zeros((len(table), shares.shape[1]), dtype=np.float32)
    by_topic[places] = (
        (reading.attended.exponentials[:, windows.real].T / reading.attended.totals).cpu().numpy()
    )
    contributions = (
        scale
        * getattr(outcome, "spread", 1.0)
        * blend.raw(attended, evidence.contributions(encoded, columns) if evidence else 0.0)
    )
    bias = outcome.restore(
        scale * blend.raw(side.output.bias.cpu().numpy(), evidence.bias if evidence else 0.0) + blend.offset
    )
    probabilities = outcome.probabilities(scores)
    return Explanation(
        text,
        table.assign(attention=attention, contribution=contributions),
        shares[0].cpu().numpy(),
        by_topic,
        label=None if probabilities is None else outcome.names[column],
        prediction=outcome.decode(scores).tolist()[0],
        probabilities=None if probabilities is None else pd.Series(probabilities[0], outcome.names),
        bias=float(bias[column]),
        score=float(scores[0, column]),
    )
