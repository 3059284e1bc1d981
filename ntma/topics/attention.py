"""What a topic attends to. Its detector, which counts passages, scores single tokens with the same weights.

Those weights are TAM's topic vectors v_k, and u_i is a token's vector in the detectors' space, joined to a
mark for its term. A topic's attention in a text is the softmax of u_i · v_k over the tokens.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ntma.network.batches import TokenLogits
from ntma.text.passages import Passages
from ntma.text.vocabulary import Encoded
from ntma.topics.detectors import Detectors
from ntma.topics.features import Space

_LENGTH = 2.0  # of each of u_i's two parts. At 1 predictions are the same, and highlights fainter
_BLOCK = 20_000


def token_logits(space: Space, detectors: Detectors, encoded: Encoded, words: Sequence[str]) -> TokenLogits:
    """u_i · v_k for every token and topic. `words` are the vocabulary's."""
    # Tokens of one word, or with an encoder of one state, share a vector.
    sources = encoded.states.ids if space.kind == "meaning" and encoded.states else encoded.words
    ids, distinct = pd.factorize(2 * sources + encoded.in_markup)
    places = np.empty(len(distinct), np.int64)
    places[ids] = np.arange(len(ids))

    tokens = replace(encoded, offsets=np.arange(len(ids) + 1))  # each as a text of its own
    by_vector = np.empty((len(places), len(detectors)), np.float32)
    for first in range(0, len(places), _BLOCK):
        block = slice(first, first + _BLOCK)
        by_vector[block] = _LENGTH * _vectors(space, tokens.take(places[block]), words) @ detectors.weights
    by_term = _LENGTH * np.pad(detectors.term_weights, ((0, 1), (0, 0)))  # the last row is for NONE
    return TokenLogits([(by_vector, ids.astype(np.int32)), (by_term, encoded.terms)])


def _vectors(space: Space, tokens: Encoded, words: Sequence[str]) -> np.ndarray:
    ones = np.ones(tokens.n_texts, np.int32)
    alone = Passages(tokens.offsets, starts=0 * ones, ends=ones, sizes=ones, opens=ones > 0)
    return space.centred(space.sums(tokens, alone, words))
