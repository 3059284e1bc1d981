"""Tokens with offsets, vocabularies, stop words and phrases."""

from ntma.text.tokens import Tokens, tokenize

__all__ = ["Tokens", "tokenize"]
