"""Choosing a vocabulary that suits the corpus and the user's word lists, and saying what was left out."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Self

import numpy as np
import pandas as pd
import regex
from scipy import sparse

from ntma.errors import InputError
from ntma.text.forms import standard_forms
from ntma.text.language import SAMPLE_TEXTS, as_languages, detect_languages, language_of_each, stop_words
from ntma.text.tokens import STAND_IN, Tokens, as_strings, spell, split_words, word_lists
from ntma.text.vocabulary import NONE, Vocabulary, count_uses, pair_keys, split_keys

MOST_WORDS = 200_000
_CANDIDATES = 30_000  # the commonest words are judged; the rest could never make the cut
_SAMPLE_TOKENS = 5_000_000
_MOST_EVERYWHERE = 200
_PHRASE_COUNT = 6
_PHRASE_NPMI = 0.5
_EVERYWHERE = 0.6  # of long documents; such words would head every topic
_LONG_DOCUMENT = 40  # distinct terms
_OPENING_WORDS = 40
_TERM = regex.compile(
    r"(?=.*[\p{L}\p{Extended_Pictographic}])(?!\d+(?:st|nd|rd|th)$)"
    r"(?![\p{Latin}\p{Cyrillic}\p{Greek}\p{Hiragana}]$).{1,30}"
)
_HAN_PARTICLE = regex.compile(r"[的是我了也都]\p{Han}|\p{Han}[的是了]")  # the dictionary joins these on
_LONG_NUMBER = regex.compile(r"\d{6}")  # order and account numbers stay out of a model file
# What is left of cut-off links and escapes, and the English that turns up in any corpus.
_IN_ANY_LANGUAGE = {"http", "https", "www", "nbsp", "the", "and", "of", "with", "that", "this"}
PARTICLES = {"up", "out", "off", "down"}  # these end terms such as "top up", though they are none alone


@dataclass(frozen=True)
class WordChoices:
    """The user's say over the vocabulary, with each entry as it was typed."""

    languages: Sequence[str] = ()  # none: detect them
    ignore_words: Sequence[str] = ()
    keep_words: Sequence[str] = ()
    seed_words: Sequence[Sequence[str]] = ()
    vocabulary: Sequence[str] | None = None

    @classmethod
    def typed(cls, language: Any, ignore: Any, keep: Any, seeds: Any, vocabulary: Any) -> Self:
        """From any containers. Refuses what could only be a mistake."""
        if isinstance(seeds, str | Mapping):
            seeds = seeds.splitlines() if isinstance(seeds, str) else seeds.values()
            seeds = [*map(split_words, seeds)]
        seeds = [] if seeds is None else list(seeds)
        if any(isinstance(words, str) or not isinstance(words, Iterable) for words in seeds):
            raise InputError(
                "seed_words needs a list of words for each topic, such as "
                "[['delivery', 'late'], ['price', 'cost']], not one flat list."
            )
        if vocabulary is not None:
            vocabulary = split_words(vocabulary) if isinstance(vocabulary, str) else as_strings(vocabulary)
        lists = [*map(split_words, seeds)]
        return cls(as_languages(language), split_words(ignore), split_words(keep), lists, vocabulary)


@dataclass(frozen=True)
class ChosenWords:
    vocabulary: Vocabulary
    languages: list[str]  # commonest first
    removed: dict[str, list[str]]  # the candidates that are no terms, by reason, commonest first
    seeds: list[list[int]]  # for each list of seeds that the texts use, its terms
    notes: list[str]


def choose_words(tokens: Tokens, choices: WordChoices, n_terms: int, *, phrases: bool = True) -> ChosenWords:
    uses = count_uses(tokens.ids, len(tokens.words))[: len(tokens.words)]
    order = np.lexsort((tokens.word_hashes, -uses))[: min(np.count_nonzero(uses), MOST_WORDS)]
    words = [word for word in map(tokens.words.__getitem__, order.tolist()) if not _LONG_NUMBER.search(word)]
    sample = next(tokens.blocks(_SAMPLE_TOKENS))
    openings = _openings(sample)
    languages = list(choices.languages) or detect_languages(map(spell, openings))
    removed: dict[str, list[str]] = {}
    if choices.vocabulary is not None:
        vocabulary = _fixed(words, choices.vocabulary, tokens.version)
    else:
        chooser = _Chooser(
            words, replace(choices, languages=languages), _stop_words_in(openings, languages), n_terms
        )
        vocabulary, removed = chooser.choose(sample, phrases)
    seeds = [[_terms_with(vocabulary, seed) for seed in typed] for typed in choices.seed_words]
    unmatched = {
        "Words to ignore": _absent(choices.ignore_words, tokens, words),
        "Words to keep": _absent(choices.keep_words, tokens, words),
        "Seed words": [
            seed
            for typed, found in zip(choices.seed_words, seeds, strict=True)
            for seed, terms in zip(typed, found, strict=True)
            if not terms
        ],
    }
    notes = [
        f"{kind} that match no word or two-word phrase of the texts had no effect: {', '.join(entries)}."
        for kind, entries in unmatched.items()
        if entries
    ]
    seeded = [sorted(set().union(*found)) for found in seeds if any(found)]
    return ChosenWords(vocabulary, languages, removed, seeded, notes)


def is_term(word: str) -> bool:
    """Whether the word could describe a topic: it is no number, sign or single letter."""
    return bool(_TERM.fullmatch(word))


def _openings(tokens: Tokens) -> list[list[str]]:
    """The first words of the prose of some documents."""
    return [
        [tokens.words[word] for word in tokens.ids[start:end][~tokens.in_markup[start:end]][:_OPENING_WORDS]]
        for start, end in pairwise(tokens.offsets[: 2 * SAMPLE_TEXTS + 1])
    ]


def _stop_words_in(openings: list[list[str]], languages: list[str]) -> set[str]:
    """In a mix, French "car" is a stop word only if it is not mostly the English noun."""
    lists = {code: stop_words(code) for code in languages}
    votes = dict.fromkeys(set().union(*lists.values()), 0)
    for words, code in zip(openings, language_of_each(map(spell, openings), languages), strict=True):
        for word in votes.keys() & words:
            votes[word] += 1 if word in lists[code] else -1
    return {word for word, vote in votes.items() if vote > -3} | _IN_ANY_LANGUAGE


def _pair_keys_of(entries: Iterable[Sequence[str]], words: list[str]) -> dict[tuple[str, ...], int]:
    """The key of each entry that is two known words."""
    pairs = [tuple(entry) for entry in entries if len(entry) == 2]
    ids = {word: number for number, word in enumerate(words)} if pairs else {}
    return {pair: ids[pair[0]] << 32 | ids[pair[1]] for pair in pairs if pair[0] in ids and pair[1] in ids}


def _fixed(words: list[str], typed: Sequence[str], version: int) -> Vocabulary:
    """Exactly the user's terms. One that is cut in two, as "long-term" is, is found as a phrase."""
    entries: dict[tuple[str, ...], str] = {}
    for entry, parts in zip(typed, word_lists(typed), strict=True):
        entries.setdefault(tuple(parts), parts[0] if len(parts) == 1 else entry.strip().lower())
    places = {parts: place for place, parts in enumerate(entries)}
    word_terms = np.array([places.get((word,), NONE) for word in words], dtype=np.int32)
    pairs = {key: places[pair] for pair, key in _pair_keys_of(entries, words).items()}
    if np.count_nonzero(word_terms != NONE) + len(pairs) < 2:
        raise InputError(
            "The texts use fewer than two terms of the vocabulary. Give words or two-word phrases."
        )
    terms = list(entries.values())
    return Vocabulary(words, terms, word_terms, word_terms != NONE, *_phrase_table(pairs), version)


def _phrase_table(terms_by_key: dict[int, int]) -> tuple[np.ndarray, np.ndarray]:
    keys, terms = np.array(sorted(terms_by_key.items()), dtype=np.int64).reshape(-1, 2).T.copy()
    return keys, terms


class _Chooser:
    def __init__(self, words: list[str], choices: WordChoices, stops: set[str], n_terms: int) -> None:
        self.words = words
        self.stops = stops
        self.n_terms = n_terms
        self.n_judged = max(_CANDIDATES, 2 * n_terms)
        ignored = word_lists(choices.ignore_words)
        as_typed = word_lists(choices.keep_words)
        kept = as_typed + word_lists(seed for seeds in choices.seed_words for seed in seeds)
        judged = standard_forms(words[: self.n_judged], choices.languages, {*stops, *map(spell, as_typed)})
        self.forms = judged + words[self.n_judged :]
        self.form_of = dict(zip(words, self.forms, strict=True))
        self.typed_pairs = list(_pair_keys_of([*ignored, *kept], words).values())
        self.ignored = set(map(self._standard, ignored))
        self.kept = set(map(self._standard, kept)) - self.ignored
        self.removed: dict[str, list[str]] = {}

    def _standard(self, words: Iterable[str]) -> str:
        return spell([self.form_of.get(word, word) for word in words])

    def choose(self, sample: Tokens, phrases: bool) -> tuple[Vocabulary, dict[str, list[str]]]:
        # The draft makes every candidate a term, to count them once phrases have taken their share.
        draft = self._with_phrases(self._candidates(sample.version), sample, phrases)
        chosen = self._choose_terms(draft.terms, draft.encode(sample).term_counts)
        if len(chosen) < 2:
            raise InputError(
                "These texts hold fewer than two words that could describe a topic: the rest are stop words, "
                "numbers or ignored words. Check the text column and its language, or keep some stop words."
            )
        renumbered = np.full(len(draft.terms) + 1, NONE, dtype=np.int32)
        renumbered[chosen] = np.arange(len(chosen))
        phrase_terms = renumbered[draft.phrase_terms]
        # An ignored phrase still takes its words with it; one that missed the cut gives them back.
        ignored = np.array([draft.terms[term] in self.ignored for term in draft.phrase_terms], dtype=bool)
        stays = (phrase_terms != NONE) | ignored
        vocabulary = replace(
            draft,
            terms=[draft.terms[term] for term in chosen],
            word_terms=renumbered[draft.word_terms],
            phrases=draft.phrases[stays],
            phrase_terms=phrase_terms[stays],
        )
        return vocabulary, {reason: listed for reason, listed in self.removed.items() if listed}

    def _candidates(self, version: int) -> Vocabulary:
        terms: dict[str, int] = {}
        word_terms = np.full(len(self.words), NONE, dtype=np.int32)
        for number, (word, form) in enumerate(zip(self.words, self.forms, strict=True)):
            if form not in self.kept and form not in terms:
                if number >= self.n_judged or word.startswith(STAND_IN):
                    continue
                if reason := self._reason_to_remove(form):
                    self.removed.setdefault(reason, []).append(word)
                    continue
            word_terms[number] = terms.setdefault(form, len(terms))
        return Vocabulary(
            self.words, list(terms), word_terms, word_terms != NONE, *_phrase_table({}), version
        )

    def _reason_to_remove(self, word: str) -> str | None:
        if word in self.ignored:
            return "ignored words"
        parts = word if _HAN_PARTICLE.fullmatch(word) else word.split("-")  # as in "est-ce"
        if word in self.stops or all(part in self.stops for part in parts):
            return "stop words"
        return None if is_term(word) else "numbers and signs"

    def _with_phrases(self, draft: Vocabulary, sample: Tokens, find: bool) -> Vocabulary:
        """A phrase in all its forms is one term, which is spelled as it most often is."""
        terms = {term: number for number, term in enumerate(draft.terms)}
        spelled = list(terms)
        phrase_terms = {}
        for key in [*(_collocations(draft, sample).tolist() if find else ()), *self.typed_pairs]:
            pair = [self.words[word] for word in divmod(key, 1 << 32)]
            standard = self._standard(pair)
            if "-".join(pair) in terms and standard not in self.ignored:  # "check out" is "check-out"
                standard = "-".join(pair)
            if standard not in terms:
                terms[standard] = len(terms)
                spelled.append(spell(pair))
                for typed in (self.ignored, self.kept):
                    typed.update([spell(pair)] if standard in typed else [])
            phrase_terms[key] = terms[standard]
        keys, their_terms = _phrase_table(phrase_terms)
        return replace(draft, terms=spelled, phrases=keys, phrase_terms=their_terms)

    def _choose_terms(self, terms: list[str], counts: sparse.csr_matrix) -> np.ndarray:
        n_documents = counts.shape[0]
        documents = np.bincount(counts.indices, minlength=len(terms))
        kept = np.array([term in self.kept for term in terms], dtype=bool) & (documents > 0)
        ignored = np.array([term in self.ignored for term in terms], dtype=bool)
        ranked = np.argsort(-documents, kind="stable")

        everywhere = np.zeros(len(terms), dtype=bool)
        if n_documents >= 20 and np.median(np.diff(counts.indptr)) >= _LONG_DOCUMENT:
            everywhere[ranked[: min(len(terms) // 20, _MOST_EVERYWHERE)]] = True
            everywhere &= (documents > _EVERYWHERE * n_documents) & ~kept
        least = 3 if n_documents >= 2_000 else 2
        while least > 1 and documents[documents >= least].sum() < 0.6 * documents.sum():
            least -= 1  # in a small corpus, most of what is said is said once
        allowed = (documents >= least) & ~everywhere & ~ignored
        allowed[ranked[allowed[ranked]][self.n_terms :]] = False
        allowed |= kept
        rare = ~allowed & ~everywhere & ~ignored & (documents > 0)
        self.removed["words in most documents"] = [terms[term] for term in ranked[everywhere[ranked]]]
        self.removed["rare words"] = [terms[term] for term in ranked[rare[ranked]]]
        return ranked[allowed[ranked]]


def _collocations(draft: Vocabulary, tokens: Tokens) -> np.ndarray:
    """The keys of neighbours that go together far more often than by chance, commonest first."""
    encoded = draft.encode(tokens)
    is_term = encoded.terms != NONE
    particles = [number for number, word in enumerate(draft.words[:2_000]) if word in PARTICLES]
    can_follow = (is_term | np.isin(encoded.words, particles)) & np.roll(is_term, 1) & ~tokens.phrase_breaks
    keys, together = np.unique(pair_keys(encoded.words, encoded.firsts)[can_follow], return_counts=True)
    keys = keys[together >= _PHRASE_COUNT]
    together = together[together >= _PHRASE_COUNT]
    firsts, seconds = split_keys(keys)
    uses = np.bincount(encoded.words[~tokens.in_markup])
    total = np.count_nonzero(~tokens.in_markup)
    npmi = np.log(together * total / (uses[firsts] * uses[seconds])) / np.log(total / together)
    strong = (npmi >= _PHRASE_NPMI) & (firsts != seconds)
    return keys[strong][np.argsort(-together[strong], kind="stable")]


def _absent(typed: Sequence[str], tokens: Tokens, words: list[str]) -> list[str]:
    """The entries that are neither a word of the texts nor two that stand side by side in them."""
    if not typed:
        return []
    entries = word_lists(typed)
    known = {*words, *standard_forms(words, ())}
    keys = _pair_keys_of(entries, tokens.words)
    used: set[int] = set()
    for block in tokens.blocks() if keys else ():
        pairs = pd.Series(pair_keys(block.ids, block.phrase_breaks))
        used.update(pairs[pairs.isin(keys.values())].tolist())
    return [
        entry
        for entry, parts in zip(typed, entries, strict=True)
        if spell(parts) not in known and keys.get(tuple(parts)) not in used
    ]


def _terms_with(vocabulary: Vocabulary, seed: str) -> set[int]:
    """The seed's own terms, and the phrases that hold it."""
    spelled = f" {spell(word_lists([seed])[0])} "
    holding = {place for place, term in enumerate(vocabulary.terms) if spelled in f" {term} "}
    return holding | set(vocabulary.encode([seed]).term_counts.indices.tolist())
