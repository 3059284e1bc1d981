"""Encoded documents as the network reads them."""

import numpy as np
import torch

from ntma.network.batches import UNKNOWN, Documents
from ntma.network.config import Config
from ntma.text.encoded import NONE, Encoded


def read_tokens(encoded: Encoded, n_embedded: int, config: Config) -> np.ndarray | slice:
    """The tokens that the sequence encoder reads: all of them, except as published."""
    if not config.content_only and config.max_tokens is None:
        return slice(None)
    kept = np.ones(len(encoded.words), dtype=bool)
    if config.content_only:
        kept = (encoded.words < n_embedded - 1) & encoded.content
    if config.max_tokens is not None:
        before = np.concatenate([[0], np.cumsum(kept)])
        kept &= before[:-1] - np.repeat(before[encoded.offsets[:-1]], encoded.lengths) < config.max_tokens
    return np.flatnonzero(kept)


def as_documents(encoded: Encoded, n_embedded: int, config: Config, device: torch.device) -> Documents:
    """Word ids move up by one, to leave room for UNKNOWN."""
    read = read_tokens(encoded, n_embedded, config)
    words, terms = encoded.words[read], encoded.terms[read]
    offsets = encoded.offsets if isinstance(read, slice) else np.searchsorted(read, encoded.offsets)
    words = np.where(words < n_embedded - 1, words + 1, UNKNOWN)
    documents = Documents(
        encoded.term_counts, words, np.where(terms == NONE, encoded.n_terms, terms), offsets, device
    )
    if encoded.states is not None:
        states = encoded.states[read]
        table = documents.send(states if len(states) else np.zeros((1, states.shape[1]), states.dtype))
        documents.context = lambda places: table.index_select(0, places.clamp(max=len(table) - 1))
    return documents
