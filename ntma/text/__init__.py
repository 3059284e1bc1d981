"""From texts to words: tokens, markup, languages, vocabularies, passages and search."""

from ntma.text.tokens import Tokens, tokenize

__all__ = ["Tokens", "tokenize"]
