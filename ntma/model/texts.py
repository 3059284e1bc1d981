"""Texts with what has been worked out from them, so that none is tokenised or encoded twice."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

import numpy as np

from ntma.text.passages import Passages, cut_passages
from ntma.text.tokens import TOKENISER_VERSION, Tokens, as_strings, block_bounds, tokenize


@dataclass(frozen=True)
class TokenisedTexts(Tokens):
    texts: list[str] = field(default_factory=list)
    known_passages: Passages | None = None
    states: np.ndarray | None = None  # (tokens, D)
    encoder: Any = None  # the `Pretrained` that gave the states

    @classmethod
    def of(cls, texts: "Texts", version: int = TOKENISER_VERSION) -> "TokenisedTexts":
        if isinstance(texts, TokenisedTexts) and texts.version == version:
            return texts
        strings = texts.texts if isinstance(texts, TokenisedTexts) else as_strings(texts)
        tokens = tokenize(strings, version)
        return cls(**{each.name: getattr(tokens, each.name) for each in fields(tokens)}, texts=strings)

    @property
    def passages(self) -> Passages:
        if self.known_passages is None:  # a field, so that they go along to every part and copy
            object.__setattr__(self, "known_passages", cut_passages(self.texts, self))
        return self.known_passages  # type: ignore[return-value]

    def take(self, rows: np.ndarray | list[int]) -> Self:
        return self._with_texts(super().take(rows), np.arange(len(self))[rows])

    def blocks(self, size: int = 2_000_000) -> Iterator[Self]:
        for (first, last), block in zip(block_bounds(self.lengths, size), super().blocks(size), strict=True):
            yield self._with_texts(block, np.arange(first, last))

    def _with_texts(self, part: Self, rows: np.ndarray) -> Self:
        passages = None if self.known_passages is None else self.known_passages.take(rows)
        return replace(part, texts=[self.texts[row] for row in rows.tolist()], known_passages=passages)


Texts = Iterable[str | None] | TokenisedTexts
