"""Finding the words that a coder quoted in the text that they came from."""

import re

from ntma.text.contacts import ADDRESS_MASK, NUMBER_MASK

_GAP = re.compile("|".join(map(re.escape, ["...", "…", ADDRESS_MASK, NUMBER_MASK])))


def locate(quote: str, text: str) -> tuple[int, int] | None:
    """Its start and end. Case, spacing and punctuation may differ, and it may skip some words with "…"."""
    quote = quote.strip()
    if quote and (start := text.find(quote)) >= 0:
        return start, start + len(quote)
    spans: list[tuple[int, int]] = []
    for part in _GAP.split(quote):
        if not (words := re.findall(r"\w+", part)):
            continue
        pattern = re.compile(r"\W*".join(map(re.escape, words)), re.IGNORECASE)
        found = pattern.search(text, spans[-1][1] if spans else 0)
        if found is None:
            return None
        spans.append(found.span())
    return (spans[0][0], spans[-1][1]) if spans else None
