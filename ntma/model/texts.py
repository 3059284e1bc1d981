"""Texts with what has been worked out from them, so that none is tokenised or encoded twice."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

import numpy as np

from ntma.text.tokens import TOKENISER_VERSION, Tokens, as_strings, block_bounds, tokenize


@dataclass(frozen=True)
class TokenisedTexts(Tokens):
    texts: list[str] = field(default_factory=list)
    states: np.ndarray | None = None  # (tokens, D)
    encoder: Any = None  # the `Pretrained` that gave the states

    @classmethod
    def of(cls, texts: "Texts", version: int = TOKENISER_VERSION) -> "TokenisedTexts":
        if isinstance(texts, TokenisedTexts) and texts.version == version:
            return texts
        strings = texts.texts if isinstance(texts, TokenisedTexts) else as_strings(texts)
        tokens = tokenize(strings, version)
        return cls(**{each.name: getattr(tokens, each.name) for each in fields(tokens)}, texts=strings)

    def take(self, rows: np.ndarray | list[int]) -> Self:
        return replace(
            super().take(rows), texts=[self.texts[row] for row in np.arange(len(self))[rows].tolist()]
        )

    def blocks(self, size: int = 2_000_000) -> Iterator[Self]:
        for (first, last), block in zip(block_bounds(self.lengths, size), super().blocks(size), strict=True):
            yield replace(block, texts=self.texts[first:last])


Texts = Iterable[str | None] | TokenisedTexts
