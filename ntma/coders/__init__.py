"""Whoever assigns codes from outside: a language model, or a file of codes. Nothing here knows a study."""

from ntma.coders.language_model import Coder, LanguageModel

__all__ = ["Coder", "LanguageModel"]
