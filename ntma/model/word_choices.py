"""Moved to `ntma.text.word_choices`."""

from typing import Any

from ntma.text.word_choices import WordChoices, _terms_with, choose_words

__all__ = ["WordChoices"]


def vocabulary_for(tokens: Any, choices: WordChoices, config: Any) -> Any:
    chosen = choose_words(tokens, choices, config.n_terms, phrases=config.phrases)
    return chosen.vocabulary, {"language": chosen.languages[0], "removed_words": chosen.removed}


def seed_terms(vocabulary: Any, seed_words: Any) -> Any:
    lists = [sorted(set().union(*(_terms_with(vocabulary, seed) for seed in seeds))) for seeds in seed_words]
    missing = [seed for seeds in seed_words for seed in seeds if not _terms_with(vocabulary, seed)]
    return [*filter(None, lists)], [f"Seed words left out: {', '.join(missing)}."] if missing else []
