"""Praise and complaint, read from an encoder. They are learned from made-up sentences, never from labels."""

import json
import tomllib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import cycle, islice
from pathlib import Path
from typing import Any, Self

import numpy as np
from scipy import linalg

from ntma.text.language import word_class
from ntma.text.tokens import Tokens
from ntma.topics.features import summing, unit
from ntma.topics.tone_format_2 import stored_tone

PRAISE_FROM, COMPLAINT_UP_TO = 0.35, -0.35
LEARNED = Path(__file__).with_name("tone.json")  # for the default encoders, so that no fit spends time on it
_SUBJECTS_A_TEMPLATE = 5
_PENALTY = 0.015  # for each sentence. With less, the direction fits the templates' wording
_WORD_WEIGHT, _NEGATION_REACH = 0.5, 3
_OPINION_SHARE = 0.3

Embed = Callable[[list[str]], np.ndarray]


@dataclass(frozen=True, eq=False)
class Tone:
    """Two linear probes. Vectors are the encoder's own pooled ones, of any length, with no centring."""

    weights: np.ndarray  # (2, D): praise against complaint, and opinion against fact
    bias: np.ndarray  # (2,)
    word_weight: float = 0.0  # of English words such as "dirty", which a small encoder can pass over

    @classmethod
    def for_encoder(cls, name: str, embed: Embed, languages: Sequence[str] = ()) -> Self:
        learned = json.loads(LEARNED.read_text("utf-8")).get(name)
        tone = cls.from_arrays(learned) if learned else cls.learn(embed)
        return replace(tone, word_weight=_WORD_WEIGHT) if list(languages) == ["en"] else tone

    @classmethod
    def learn(cls, embed: Embed) -> Self:
        praise, complaint, neutral, factual = (unit(embed(texts)) for texts in _sentences())
        tone, tone_bias = _probe([(praise, 1, 1.0), (complaint, -1, 1.0), (neutral, 0, 0.5)])
        scale = (praise @ tone).mean() / 2 - (complaint @ tone).mean() / 2  # encoders differ in it
        opinion, opinion_bias = _probe([(np.vstack([praise, complaint]), 1, 1.0), (factual, -1, 1.0)])
        return cls.from_arrays(
            {"weights": [tone / scale, opinion], "bias": [tone_bias / scale, opinion_bias]}
        )

    def of(
        self, vectors: np.ndarray, tokens: Tokens | None = None, offsets: np.ndarray | None = None
    ) -> np.ndarray:
        """From −1, a complaint, to 1, praise. Zeros get 0. `offsets` bound the passages' tokens."""
        scores = self._scores(vectors)[:, 0]
        if self.word_weight and tokens is not None and offsets is not None:
            words = _word_tone(tokens, offsets).clip(-2, 2)
            scores = (scores + self.word_weight * words) / (1 + self.word_weight / 2)
        return np.tanh(scores) * np.any(vectors, axis=1)

    def opinion_share(self, vectors: np.ndarray) -> float:
        """The share of these passages that read more like an opinion than like a report."""
        is_opinion = self._scores(vectors)[np.any(vectors, axis=1), 1] > 0
        return float(is_opinion.mean()) if len(is_opinion) else 0.0

    def holds_opinions(self, vectors: np.ndarray) -> bool:
        """Of a fair sample of a corpus's passages. Abstracts and news have warm words, but no praise."""
        return self.opinion_share(vectors) >= _OPINION_SHARE

    def _scores(self, vectors: np.ndarray) -> np.ndarray:
        return unit(vectors) @ self.weights.T + self.bias

    def arrays(self) -> dict[str, np.ndarray]:
        return {"weights": self.weights, "bias": self.bias, "word_weight": np.array([self.word_weight])}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray | list]) -> Any:
        if "hidden" in arrays:
            return stored_tone(arrays)  # type: ignore[arg-type]
        weights, bias = (np.array(arrays[name], np.float32) for name in ("weights", "bias"))
        return cls(weights, bias, float(arrays.get("word_weight", [0])[0]))


def _word_tone(tokens: Tokens, offsets: np.ndarray) -> np.ndarray:
    """For each passage, its words of praise less those of complaint. A negation just before turns one."""
    praise, complaint, negation = (
        tokens.by_word(word_class(name, "en").__contains__)[tokens.ids]
        for name in ("praise", "complaint", "negations")
    )
    places, breaks = np.arange(len(tokens.ids)), tokens.after_stop.copy()
    breaks[offsets[:-1]] = True
    last_negation, last_break = (
        np.maximum.accumulate(np.where(mask, places, -1)) for mask in (negation, breaks)
    )
    negated = (last_negation >= last_break) & (places - last_negation <= _NEGATION_REACH)
    signs = (praise.astype(np.float32) - complaint) * np.where(negated, -1, 1) * ~tokens.in_markup
    return summing(offsets) @ signs


def _probe(groups: list[tuple[np.ndarray, int, float]]) -> tuple[np.ndarray, float]:
    """Ridge regression on groups of vectors, each with its target and its weight as a whole."""
    vectors = np.vstack([group for group, _, _ in groups]).astype(np.float64)
    sizes = [len(group) for group, _, _ in groups]
    targets = np.repeat([target for _, target, _ in groups], sizes)
    weights = np.repeat([weight / len(group) for group, _, weight in groups], sizes)
    weights /= weights.sum()
    centre = weights @ vectors
    weighted = (vectors - centre).T * weights
    gram = weighted @ (vectors - centre) + _PENALTY * np.eye(len(centre))
    direction = linalg.solve(gram, weighted @ targets, assume_a="pos")
    return direction, float(weights @ targets - centre @ direction)


def _sentences() -> tuple[list[str], list[str], list[str], list[str]]:
    """Praise, the complaints that mirror it, neutral remarks, and factual sentences."""
    source = tomllib.loads(Path(__file__).with_name("tone.toml").read_text("utf-8"))
    lists = {
        name: [entry.strip() for entry in text.strip().replace("\n", "|").split("|")]
        for name, text in source.items()
    }

    def filled(templates: list[str]) -> list[str]:
        subjects = cycle(lists["subjects"])
        return [
            template.format(the=subject, a=subject.split()[-1])
            for template in templates
            for subject in islice(subjects, _SUBJECTS_A_TEMPLATE)
        ]

    def side(index: int) -> list[str]:
        qualities = [pair.split(" / ")[index] for pair in lists["qualities"]]
        framed = [frame.replace("{it}", quality) for quality in qualities for frame in lists["frames"]]
        return filled(framed + [pair.split(" / ")[index] for pair in lists["contrasts"]] * 3)

    return side(0), side(1), filled(lists["neutral"] * 2) + lists["empty"] * 3, lists["factual"]
