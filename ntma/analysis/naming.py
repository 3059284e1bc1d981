"""Naming a topic after its words."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence

WORDS_IN_A_NAME = 3
_ENDING = re.compile(r"(?<=..)(?:ings?|ie[ds]|ed|[ey]s?|s)$")
_STEM_LENGTH, _SHORTEST_ROOT = 5, 4
# Only after a small letter does a capital say something: not at a sentence's start, nor in a shouted line.
_IN_A_SENTENCE = re.compile(r"(?<=[^\W\d_]),? (?=(\w+)(?: (\w+))?)")
_USUAL = 0.6


def default_name(ranked_terms: Sequence[str], taken: Collection[str] = ()) -> str:
    """The first three terms that do not repeat each other, and more if that name is taken."""
    chosen: list[str] = []
    for term in ranked_terms:
        repeated = [old for old in chosen if _shared_words(old, term)]
        if not repeated:
            chosen.append(term)
        elif len(repeated) == 1 and " " in term and " " not in repeated[0]:
            chosen[chosen.index(repeated[0])] = term  # "credit card" says more than "card"
        if len(chosen) >= WORDS_IN_A_NAME and _as_name(chosen) not in taken:
            break
    return _as_name(chosen)


def usual_spellings(terms: Iterable[str], texts: Iterable[str]) -> dict[str, str]:
    """The terms that the texts mostly write with capitals, such as "ATM" or "United States"."""
    seen: Counter[str] = Counter()
    for text in texts:
        for match in _IN_A_SENTENCE.finditer(text):
            if text[match.start() - 1].islower():
                seen[match[1]] += 1
                if match[2]:
                    seen[f"{match[1]} {match[2]}"] += 1
    totals = dict.fromkeys(terms, 0)
    forms = {form: count for form, count in seen.items() if form.lower() in totals}
    for form, count in forms.items():
        totals[form.lower()] += count
    return {
        form.lower(): form
        for form, count in forms.items()
        if form != form.lower() and count >= _USUAL * totals[form.lower()]
    }


def _shared_words(first: str, second: str) -> bool:
    return any(_same_word(a, b) for a in first.lower().split() for b in second.lower().split())


def _same_word(first: str, second: str) -> bool:
    """Roughly, "tax" and "taxes", or "free" and "freedom". A wrong guess only skips a word."""
    if not (first.isalpha() and second.isalpha()):
        return first == second
    shorter, longer = sorted((first, second), key=len)
    if len(shorter) >= _SHORTEST_ROOT and longer.startswith(shorter):
        return True
    return _ENDING.sub("", first)[:_STEM_LENGTH] == _ENDING.sub("", second)[:_STEM_LENGTH]


def _as_name(terms: Sequence[str]) -> str:
    name = ", ".join(terms)
    return name[:1].upper() + name[1:] if terms[0].islower() else name
