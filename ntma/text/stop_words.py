"""Moved to `ntma.text.language`."""

from ntma.text.language import stop_words

__all__ = ["stop_words"]
