"""Choosing a vocabulary that suits the corpus, and saying what was left out."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
import pandas as pd
import regex
from scipy import sparse

from ntma.errors import InputError
from ntma.text.encoded import NONE, count_uses, pair_keys, split_keys
from ntma.text.stop_words import PARTICLES
from ntma.text.tokens import Tokens, tokenize
from ntma.text.vocabulary import Vocabulary

MOST_WORDS = 200_000
_CANDIDATES = 30_000  # the commonest words are judged; the rest could never make the cut
_MOST_EVERYWHERE = 200
_PHRASE_COUNT, _PHRASE_NPMI = 6, 0.5
_EVERYWHERE = 0.6  # of long documents; such words would head every topic
_LONG_DOCUMENT = 40  # distinct terms
_TERM = regex.compile(
    r"(?=.*[\p{L}\p{Extended_Pictographic}])(?!\d+(?:st|nd|rd|th)$)(?![\p{Latin}\p{Cyrillic}\p{Greek}\p{Hiragana}]$).{1,30}"
)
_HAN_PARTICLE = regex.compile(r"[的是我了也都]\p{Han}|\p{Han}[的是了]")  # the dictionary joins these on
_PRIVATE = regex.compile(r"\d{6}")  # phone, card and account numbers stay out of a model file
_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Line_Break=SA}]{2}")


@dataclass(frozen=True)
class Rules:
    n_terms: int
    phrases: bool
    stop_words: Collection[str]
    ignored: Collection[str] = ()
    kept: Collection[str] = ()  # terms whatever the other rules say, if the corpus has them
    fixed: Sequence[str] | None = None  # exactly these words


def spell(words: Sequence[str]) -> str:
    """Words as one term."""
    return ("" if len(words) > 1 and _UNSPACED.match(words[0][-1] + words[1][0]) else " ").join(words)


def as_terms(typed: Iterable[str] | None) -> list[str]:
    """What a user typed, spelled as terms are."""
    tokens = tokenize([typed] if isinstance(typed, str) else [] if typed is None else typed)
    spans = zip(tokens.offsets[:-1], tokens.offsets[1:], strict=True)
    return [spell([tokens.words[word] for word in tokens.ids[start:end]]) for start, end in spans]


def choose_vocabulary(tokens: Tokens, rules: Rules) -> tuple[Vocabulary, dict[str, list[str]]]:
    """Also gives the candidates that are no terms, by reason, commonest first."""
    uses = count_uses(tokens.ids, len(tokens.words))[: len(tokens.words)]
    order = np.lexsort((tokens.word_hashes, -uses))[: min(np.count_nonzero(uses), MOST_WORDS)]
    order = order[np.array([not _PRIVATE.search(tokens.words[word]) for word in order.tolist()], dtype=bool)]
    words = [tokens.words[word] for word in order.tolist()]
    no_phrases = np.zeros(0, dtype=np.int64)
    if rules.fixed is not None:
        places = {term: place for place, term in enumerate(rules.fixed)}
        word_terms = np.array([places.get(word, NONE) for word in words], dtype=np.int32)
        if (word_terms != NONE).sum() < 2:
            raise InputError("The texts use fewer than two words of the vocabulary. Give it as single words.")
        return Vocabulary(
            words, list(rules.fixed), word_terms, word_terms != NONE, no_phrases, no_phrases
        ), {}

    removed: dict[str, list[str]] = {}
    content = np.zeros(len(words), dtype=bool)
    for number, word in enumerate(words[: max(_CANDIDATES, 2 * rules.n_terms)]):
        if reason := _reason_to_remove(word, rules):
            removed.setdefault(reason, []).append(word)
        else:
            content[number] = True
    if rules.kept:
        content |= [word in rules.kept for word in words]

    # The first pass makes every candidate a term, to count them once phrases have taken their share.
    sample = next(tokens.blocks(5_000_000))
    word_ids = np.flatnonzero(content)
    word_terms = np.where(content, np.cumsum(content) - 1, NONE).astype(np.int32)
    draft = Vocabulary(words, [words[word] for word in word_ids], word_terms, content, no_phrases, no_phrases)
    if rules.phrases:
        draft = _with_phrases(draft, sample, rules)
    counts = draft.encode(sample).term_counts
    chosen = _choose_terms(draft.terms, counts, rules, removed)
    if len(chosen) < 2:
        raise InputError(
            "These texts hold fewer than two words that could describe a topic: the rest are stop words, "
            "numbers or ignored words. Check the text column and its language, or keep some stop words."
        )
    renumbered = np.full(len(draft.terms) + 1, NONE, dtype=np.int32)
    renumbered[chosen] = np.arange(len(chosen))
    phrase_terms = renumbered[draft.phrase_terms]
    # An ignored phrase still takes its words with it; one that missed the cut gives them back.
    stays = (phrase_terms != NONE) | np.array(
        [draft.terms[t] in rules.ignored for t in draft.phrase_terms], bool
    )
    terms = [draft.terms[term] for term in chosen]
    vocabulary = Vocabulary(
        words, terms, renumbered[word_terms], content, draft.phrases[stays], phrase_terms[stays]
    )
    return vocabulary, {reason: listed for reason, listed in removed.items() if listed}


def _reason_to_remove(word: str, rules: Rules) -> str | None:
    if word in rules.kept:
        return None
    if word in rules.ignored:
        return "ignored words"
    if word in rules.stop_words or (
        _HAN_PARTICLE.fullmatch(word) and all(part in rules.stop_words for part in word)
    ):
        return "stop words"
    return None if _TERM.fullmatch(word) else "numbers and signs"


def _with_phrases(draft: Vocabulary, tokens: Tokens, rules: Rules) -> Vocabulary:
    """Pairs of neighbours that go together far more often than chance would have it."""
    encoded = draft.encode(tokens)
    is_term = encoded.terms != NONE
    particles = [number for number, word in enumerate(draft.words[:2_000]) if word in PARTICLES]
    can_follow = (is_term | np.isin(encoded.words, particles)) & np.roll(is_term, 1) & ~tokens.after_stop
    keys, together = np.unique(pair_keys(encoded.words, encoded.firsts)[can_follow], return_counts=True)
    keys, together = keys[together >= _PHRASE_COUNT], together[together >= _PHRASE_COUNT]
    firsts, seconds = split_keys(keys)
    uses, total = np.bincount(encoded.words), len(encoded.words)
    npmi = np.log(together * total / (uses[firsts] * uses[seconds])) / np.log(total / together)
    keys = keys[(npmi >= _PHRASE_NPMI) & (firsts != seconds)]
    names = [spell([draft.words[a], draft.words[b]]) for a, b in zip(*split_keys(keys), strict=True)]
    fresh = ~pd.Index([*draft.terms, *names]).duplicated()[len(draft.terms) :]  # a phrase may spell a word
    terms = [*draft.terms, *compress(names, fresh)]
    return replace(
        draft, terms=terms, phrases=keys[fresh], phrase_terms=np.arange(len(draft.terms), len(terms))
    )


def _choose_terms(
    terms: list[str], counts: sparse.csr_matrix, rules: Rules, removed: dict[str, list[str]]
) -> np.ndarray:
    n_documents = counts.shape[0]
    documents = np.bincount(counts.indices, minlength=len(terms))
    kept = np.array([term in rules.kept for term in terms], dtype=bool) & (documents > 0)
    ignored = np.array([term in rules.ignored for term in terms], dtype=bool)
    ranked = np.argsort(-documents, kind="stable")

    everywhere = np.zeros(len(terms), dtype=bool)
    if n_documents >= 20 and np.median(np.diff(counts.indptr)) >= _LONG_DOCUMENT:
        everywhere[ranked[: min(len(terms) // 20, _MOST_EVERYWHERE)]] = True
        everywhere &= (documents > _EVERYWHERE * n_documents) & ~kept
    least = 3 if n_documents >= 2_000 else 2
    while least > 1 and documents[documents >= least].sum() < 0.6 * documents.sum():
        least -= 1  # in a small corpus, most of what is said is said once
    allowed = (documents >= least) & ~everywhere & ~ignored
    allowed[ranked[allowed[ranked]][rules.n_terms :]] = False
    allowed |= kept
    removed["words in most documents"] = [terms[term] for term in ranked[everywhere[ranked]]]
    rare = ~allowed & ~everywhere & ~ignored & (documents > 0)
    removed["rare words"] = [terms[term] for term in ranked[rare[ranked]]]
    return ranked[allowed[ranked]]
