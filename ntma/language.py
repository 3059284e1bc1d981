"""Moved to `ntma.text.language`."""

from collections.abc import Iterable

from ntma.text.language import detect_languages


def detect_language(texts: Iterable[str]) -> str:
    return detect_languages(texts)[0]
