"""The user's say over the vocabulary: language, words to ignore or keep, and seeds."""

from collections.abc import Mapping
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
    ignore_words: list[str]
    keep_words: list[str]
    seed_words: list[list[str]]
    vocabulary: list[str] | None

    @classmethod
    def typed(
        cls, language: str | None, ignore: Any, keep: Any, seeds: Any, vocabulary: Any
    ) -> "WordChoices":
        """From any containers, in any case."""
        seeds = seeds.values() if isinstance(seeds, Mapping) else [seeds] if isinstance(seeds, str) else seeds
        fixed = None if vocabulary is None else list(dict.fromkeys(as_terms(vocabulary)))
        lists = [] if seeds is None else [as_terms(words) for words in seeds]
        return cls((language or "auto").lower(), as_terms(ignore), as_terms(keep), lists, fixed)


def vocabulary_for(tokens: Tokens, choices: WordChoices, config: Config) -> tuple[Vocabulary, dict[str, Any]]:
    """Also gives the language and the words removed, as facts about the fit."""
    language = _language_of(tokens) if choices.language == "auto" else choices.language
    stops, ignored = stop_words(language), set(choices.ignore_words)
    if not stops and choices.language != "auto" and len(language) != 2:
        raise InputError(f"There is no language {language!r}. Use a two-letter code such as 'de', or 'auto'.")
    stops |= IN_ANY_LANGUAGE
    seeds = [term for terms in choices.seed_words for term in terms]
    kept = {*choices.keep_words, *seeds} - ignored
    rules = Rules(config.n_terms, config.phrases, stops, ignored, kept, choices.vocabulary)
    vocabulary, removed = choose_vocabulary(tokens, rules)
    return vocabulary, {"language": language, "removed_words": removed}


def seed_terms(vocabulary: Vocabulary, seed_words: list[list[str]]) -> tuple[list[list[int]], list[str]]:
    """For each list of seeds, the terms that are one of them or a phrase with one. Also gives notes."""
    lists, missing = [], []
    for typed in seed_words:
        found: set[int] = set()
        for seed in typed:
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
