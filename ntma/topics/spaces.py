"""Fitting the space in which passages are compared: an encoder's, or one made from character n-grams."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from ntma.text.passages import Passages
from ntma.text.tfidf import inverse_document_frequency, tfidf
from ntma.text.vocabulary import Encoded, Vocabulary, count_ids, look_up
from ntma.topics.features import Space, passage_hashes, summing, unit

_FUNCTION_WORD = 0.6  # its weight among an encoder's states; a subject is named by the other words
_DIMENSIONS = 80
_MOST_GRAMS = 40_000
# The weight of the whole text beside a passage. A clause has a term or two, which alone say little.
_CONTEXT = {"meaning": 0.15, "characters": 0.45, "terms": 3.0}
_MOST_CONTEXT = 1.5
_CHANCE_COHERENCE = 0.06
_CONTEXT_GAIN = 7.0
_BOILERPLATE_SHARE = 0.03  # of the texts
_BOILERPLATE_TEXTS = 10
_MOST_BOILERPLATE = 12  # passages


def fit_space(
    encoded: Encoded,
    passages: Passages,
    vocabulary: Vocabulary,
    *,
    ignored: Collection[str] = (),
    term_vectors: np.ndarray | None = None,
    seed: int = 0,
) -> Space:
    """Of `term_vectors` if given, else of the states if there are any, else of character n-grams."""
    words = vocabulary.words
    heeded = np.array([word not in ignored for word in words], dtype=np.float32)
    zero = np.zeros(1, np.float32)
    idf = inverse_document_frequency(encoded.term_counts)
    space = Space(heeded * vocabulary.content, idf, _boilerplate(encoded, passages), zero, zero)
    if term_vectors is not None:
        space = replace(space, table=term_vectors.astype(np.float16))
    elif encoded.states is None:
        space = _with_ngrams(space, encoded, passages, words, seed)
    else:
        space = replace(space, word_weights=heeded * np.where(vocabulary.content, 1, _FUNCTION_WORD))
    sums = space.sums(encoded, passages, words)
    space = replace(space, centre=_centre(sums))
    context = _CONTEXT[space.kind]
    if space.kind == "meaning":
        context += _CONTEXT_GAIN * max(_coherence(space, sums, passages) - _CHANCE_COHERENCE, 0)
        context = min(context, _MOST_CONTEXT)
    return replace(space, context=zero + context)


def _centre(sums: np.ndarray) -> np.ndarray:
    """Short of the whole mean, so that something is left of a passage where all are alike."""
    return 0.98 * unit(sums).sum(axis=0) / np.float32(max(sums.any(axis=1).sum(), 1))


def _coherence(space: Space, sums: np.ndarray, passages: Passages) -> float:
    """The cosine of two sentences of one text: near 0 in reviews, which go from subject to subject.

    Where texts keep to one subject, as abstracts do, the whole text says what a passage is about.
    """
    stretches = passages.stretch_offsets
    sentences = space.centred(summing(stretches) @ sums)
    texts = summing(np.searchsorted(stretches, passages.offsets))
    n_sentences = texts @ sentences.any(axis=1).astype(np.float32)
    cosines = (((texts @ sentences) ** 2).sum(axis=1) - n_sentences) / (n_sentences**2 - n_sentences).clip(1)
    # A text of one sentence says nothing either way, so where most are such, the few others count for little.
    return float(cosines[n_sentences > 1].sum() / max(np.count_nonzero(n_sentences), 1))


def _boilerplate(encoded: Encoded, passages: Passages) -> np.ndarray:
    """Passages that many different texts repeat in one place, and that hardly ever stand alone."""
    hashes = passage_hashes(encoded, passages)
    rows = passages.rows
    places = np.arange(len(rows)) - passages.offsets[rows]
    texts = np.diff(np.concatenate([[0], np.cumsum(hashes)])[passages.offsets])
    table = pd.DataFrame({"hash": hashes, "text": texts[rows], "place": places})
    table["from_end"] = passages.lengths[rows] - places
    table["alone"] = passages.lengths[rows] == 1
    n_alone = table.groupby("hash")["alone"].sum()
    table = table[~table["alone"]].drop_duplicates(["hash", "text"])
    uses = table["hash"].value_counts()
    common = uses[uses >= max(_BOILERPLATE_TEXTS, _BOILERPLATE_SHARE * len(np.unique(texts)))]
    is_repeated = table["hash"].isin(common.index)
    if (
        len(common) > _MOST_BOILERPLATE or is_repeated.mean() > 0.6
    ):  # the answers are themselves stock phrases
        return np.zeros(0, np.int64)
    found = [
        passage
        for passage, seen in table[is_repeated].groupby("hash")
        if max(seen[side].value_counts().iloc[:2].sum() for side in ("place", "from_end")) >= 0.95 * len(seen)
        and n_alone[passage] <= 0.02 * len(seen)
    ]
    return np.array(found, dtype=np.int64)


def _with_ngrams(space: Space, encoded: Encoded, passages: Passages, words: list[str], seed: int) -> Space:
    """A vector for each common n-gram, by latent semantic analysis."""
    word_counts, hashes, offsets = space.word_ngrams(encoded, passages, words)
    grams, columns = np.unique(hashes, return_inverse=True)
    by_text = summing(passages.offsets) @ word_counts
    word_uses = np.bincount(by_text.indices, minlength=word_counts.shape[1])
    uses = np.bincount(columns, np.repeat(word_uses, np.diff(offsets)), len(grams))
    common = np.argsort(-uses, kind="stable")[: np.clip(np.count_nonzero(uses > 1), 1, _MOST_GRAMS)]
    grams = grams[np.sort(common)]
    ngrams = count_ids(look_up(grams, hashes), offsets, len(grams))
    counts = sparse.csr_matrix(by_text @ ngrams)
    idf = inverse_document_frequency(counts)
    both = sparse.vstack([tfidf(counts, idf), tfidf(word_counts @ ngrams, idf)], format="csr")
    _, sizes, directions = randomized_svd(both, min(_DIMENSIONS, *both.shape), n_iter=2, random_state=seed)
    table = idf[:, None] * directions.T * np.sqrt(sizes / max(sizes[0], 1e-9))
    return replace(space, grams=grams, table=(table / np.abs(table).max(initial=1e-9)).astype(np.float16))
