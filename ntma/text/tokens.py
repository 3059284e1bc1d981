"""A whole corpus as one array of word ids, so that it is tokenised once for every use."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from ntma.errors import InputError
from ntma.text.ragged import Ragged, block_bounds
from ntma.text.segment import find_spans

LONGEST_WORD = 48  # longer tokens are told apart by their first characters
_BLOCK_CHARACTERS = 1_000_000  # keeps the working arrays in cache


@dataclass(frozen=True)
class Tokens(Ragged):
    words: list[str]  # the distinct normal forms, which `ids` index
    ids: np.ndarray
    starts: np.ndarray  # character offsets in the token's own document
    ends: np.ndarray
    in_address: np.ndarray
    after_stop: np.ndarray  # true of each document's first token too

    @cached_property
    def word_hashes(self) -> np.ndarray:
        return pd.util.hash_array(np.array(self.words, dtype=object), categorize=False)

    @cached_property
    def digests(self) -> np.ndarray:
        """A hash of each document's words, blind to case, spacing and the other documents."""
        digests = []
        for block in self.blocks():
            places = np.arange(len(block.ids)) - np.repeat(block.offsets[:-1], block.lengths)
            mixed = pd.util.hash_array(self.word_hashes[block.ids] + places.astype(np.uint64))
            totals = np.concatenate([np.zeros(1, np.uint64), np.cumsum(mixed)])
            digests.append(np.diff(totals[block.offsets]))
        return np.concatenate(digests)


Texts = Iterable[str | None] | Tokens


def normalise(word: str) -> str:
    """One spelling for any case, and for composed, decomposed and full-width forms."""
    if not word.isascii():
        word = unicodedata.normalize("NFKC", word).replace("’", "'").replace("İ", "i")
        word = word.replace("\u00ad", "").replace("\ufe0f", "")
    return word.lower().removesuffix("'s")[:LONGEST_WORD]


def tokenize(texts: Texts) -> Tokens:
    if isinstance(texts, Tokens):
        return texts
    documents = as_strings(texts)
    sizes = np.fromiter(map(len, documents), dtype=np.int64, count=len(documents)) + 1
    spellings, counts, columns = [], [], []
    for first, last in block_bounds(sizes, _BLOCK_CHARACTERS):
        spans = find_spans("\0".join(documents[first:last]))
        origins = np.concatenate([[0], np.cumsum(sizes[first:last])])
        counts.append(np.diff(np.searchsorted(spans.starts, origins)))
        origin = np.repeat(origins[:-1], counts[-1])
        bounds = np.concatenate([[0], np.cumsum(spans.ends - spans.starts)]) * spans.characters.itemsize
        buffers = [None, pa.py_buffer(bounds), pa.py_buffer(spans.characters)]
        spellings.append(pa.Array.from_buffers(pa.large_binary(), len(origin), buffers).dictionary_encode())
        starts, ends = (spans.starts - origin).astype(np.int32), (spans.ends - origin).astype(np.int32)
        columns.append((starts, ends, spans.in_address, spans.after_stop))

    # Python touches each distinct spelling once, and never each token.
    encoded = pa.chunked_array(spellings).unify_dictionaries().combine_chunks()
    numbers: dict[str, int] = {}
    ids = [
        numbers.setdefault(normalise(spelling.decode("utf-32-le")), len(numbers))
        for spelling in encoded.dictionary.to_pylist()
    ]
    return Tokens(
        np.concatenate([[0], np.cumsum(np.concatenate(counts))]),
        list(numbers),
        np.array(ids, dtype=np.int32)[encoded.indices.to_numpy()],
        *map(np.concatenate, zip(*columns, strict=True)),
    )


def as_strings(texts: Iterable[object]) -> list[str]:
    if isinstance(texts, str | bytes):
        raise InputError("Expected a list of texts, not one string. Wrap a single text in a list: [text].")
    if getattr(texts, "ndim", 1) != 1:
        table = np.asarray(texts, dtype=object)
        if table.ndim != 2 or table.shape[1] != 1:
            raise InputError(
                f"Expected one column of texts, not a table of shape {table.shape}. Pick a column."
            )
        texts = table[:, 0]
    return [text if isinstance(text, str) else _as_string(text) for text in texts]


def _as_string(text: object) -> str:
    if isinstance(text, bytes):
        raise InputError("The texts are bytes. Decode them, or open the file with ntma.read_corpus.")
    return "" if pd.isna(text) is True else str(text)
