"""How much a column looks like the text to study."""

import regex

from ntma.corpus import names
from ntma.corpus.columns import Column

_SCORED_VALUES = 200
_LIST_SEPARATOR = regex.compile(r"[,;|\n]")
_UNSPACED_PAIR = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]{1,2}")
_WORD = regex.compile(r"(?<!\S)\p{P}*(\p{L}[\p{L}\p{M}'’-]*)\p{P}*(?!\S)")


def text_score(column: Column) -> float:
    """How many rows say something new in running words.

    A phrase counts once, which sinks categories and tick-box lists. Links, codes and Capitalised Words
    dilute the score, which sinks references and names. Length soon stops counting.
    """
    heading = names.words_of(column.name)
    named_text = heading == ["text"] and bool(column.filled)
    if column.holds_numbers or column.holds_dates:
        return float(named_text)
    seen: set[str] = set()
    score, running, tokens = 0.0, 0, 0
    stride = len(column.filled) // _SCORED_VALUES + 1
    for value in list(column.filled)[::stride]:
        phrases = {phrase.strip() for phrase in _LIST_SEPARATOR.split(value)} - seen
        seen |= phrases
        new_words = 0
        for phrase in phrases:
            phrase = _UNSPACED_PAIR.sub(" x ", phrase.lower() if value.isupper() else phrase)
            words = _WORD.findall(phrase)
            new_words += len(words)
            running += sum(not word[0].isupper() for word in words)
            tokens += len(phrase.split())
        is_name = value.istitle() and " " in value
        running += new_words > 0 and value[0].isupper() and not value.isupper() and not is_name
        score += stride * new_words / (new_words + 5)
    score *= (0.1 + min(running / max(tokens, 1), 0.7)) ** 2
    if named_text:
        return 100 * score + 1
    if len(heading) <= 3 and names.mentions(column.name, (*names.NOT_TEXT, *names.LABEL)):
        return score / 4
    return 3 * score if len(heading) <= 3 and names.mentions(column.name, names.TEXT) else score
