"""The user's say over the vocabulary: language, words to ignore or keep, and seeds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ntma.errors import InputError
from ntma.language import detect_language
from ntma.network.config import Config
from ntma.text.selection import Rules, as_terms, choose_vocabulary, spell
from ntma.text.stop_words import IN_ANY_LANGUAGE, stop_words
from ntma.text.tokens import Tokens
from ntma.text.vocabulary import Vocabulary

_LANGUAGE_TEXTS, _LANGUAGE_WORDS = 240, 60


@dataclass(frozen=True)
class WordChoices:
    language: str
    ignore_words: Sequence[str] | None
    keep_words: Sequence[str] | None
    seed_words: Sequence[Sequence[str]] | None
    vocabulary: Sequence[str] | None


def vocabulary_for(tokens: Tokens, choices: WordChoices, config: Config) -> tuple[Vocabulary, dict[str, Any]]:
    """Also gives the language and the words removed, as facts about the fit."""
    language = _language_of(tokens) if choices.language == "auto" else choices.language.lower()
    stops, ignored = stop_words(language), set(as_terms(choices.ignore_words))
    if not stops and choices.language != "auto" and len(language) != 2:
        raise InputError(f"There is no language {language!r}. Use a two-letter code such as 'de', or 'auto'.")
    stops |= IN_ANY_LANGUAGE
    seeds = [term for words in choices.seed_words or () for term in as_terms(words)]
    kept = {*as_terms(choices.keep_words), *seeds} - ignored
    rules = Rules(config.n_terms, config.phrases, stops, ignored, kept, choices.vocabulary)
    vocabulary, removed = choose_vocabulary(tokens, rules)
    return vocabulary, {"language": language, "removed_words": removed}


def seed_terms(
    vocabulary: Vocabulary, seed_words: Sequence[Sequence[str]] | None
) -> tuple[list[list[int]], list[str]]:
    """For each list of seeds, the terms that are one of them or a phrase with one. Also gives notes."""
    lists, missing = [], []
    for typed in seed_words or ():
        found: set[int] = set()
        for seed in as_terms(typed):
            matches = {place for place, term in enumerate(vocabulary.terms) if f" {seed} " in f" {term} "}
            matches = matches or {
                place for place, term in enumerate(vocabulary.terms) if term in seed.split()
            }
            found |= matches
            missing += [] if matches else [seed]
        lists += [sorted(found)] if found else []
    return lists, [
        f"Seed words that the texts never use were left out: {', '.join(missing)}."
    ] if missing else []


def _language_of(tokens: Tokens) -> str:
    spans = zip(tokens.offsets[:_LANGUAGE_TEXTS], tokens.offsets[1 : _LANGUAGE_TEXTS + 1], strict=False)
    openings = (
        tokens.ids[start:end][~tokens.in_address[start:end]][:_LANGUAGE_WORDS] for start, end in spans
    )
    return detect_language(spell([tokens.words[word] for word in ids]) for ids in openings)
