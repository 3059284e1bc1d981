"""Which languages texts are written in, and the function words of each."""

import copy
import heapq
import re
import tomllib
import zlib
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import regex
import stopwordsiso

from ntma.errors import InputError
from ntma.text.markup import prose
from ntma.text.tokens import normalise, split_words

SAMPLE_TEXTS = 400
_OPENING = 160  # characters of a text are enough to tell its language
_SHORTEST_VOTE = 40  # characters
_NOT_LETTERS = regex.compile(r"[^\p{L}\p{M}'’]+")
# Log-likelihoods. A few Latin letters look like many languages, so the likelier one has a head start.
_HEAD_START = 8.0
_CLEAR_MARGIN = 16.0
_EXPECTED = 12.0  # the head start of a corpus's own languages over any other
_LEAST_SHARE = 0.03
_LEAST_TEXTS = 3
_WRITTEN_AS = {"yue": "zh", "wuu": "zh", "ary": "ar", "arz": "ar", "pcm": "en", "nn": "no", "nb": "no"}


def detect_languages(texts: Iterable[str]) -> list[str]:
    """ISO 639-1 codes of the languages that a real share of the texts use, commonest first; "en" if none."""
    distinct = {text[: 10 * _OPENING] for text in texts if isinstance(text, str)}
    sample = [*filter(None, map(_opening, heapq.nsmallest(SAMPLE_TEXTS, distinct, key=_fingerprint)))]
    scores = {text: _scores(text) for text in {*sample, *_joined(sample)}}
    votes = Counter(_best(scores[text]) for text in _joined(sample))
    languages = [votes.most_common(1)[0][0] if votes else "en"]
    while True:  # a further language must explain texts that those found so far clearly do not
        strangers = Counter(
            _best(own)
            for own in map(scores.__getitem__, sample)
            if own[_best(own)] > max(own[code] for code in languages) + _CLEAR_MARGIN
        )
        code, count = strangers.most_common(1)[0] if strangers else ("", 0)
        if count < max(_LEAST_TEXTS, _LEAST_SHARE * len(sample)):
            return languages
        languages.append(code)


def language_of_each(texts: Iterable[str], languages: Sequence[str]) -> np.ndarray:
    """One of `languages` for each text. A text that does not show its language gets the first."""
    if len(languages) == 1:
        return np.array([languages[0] for _ in texts], dtype=object)
    identifier = copy.copy(_identifier())
    identifier.set_languages([code for code in identifier.nb_classes if code in languages])

    @cache
    def language_of(opening: str) -> str:
        scores = dict(identifier.rank(opening))
        return max(languages, key=lambda code: scores.get(code, -np.inf) + 2 * (code == languages[0]))

    return np.array([language_of(_opening(text)) for text in texts], dtype=object)


def is_written_in(texts: Iterable[str], wanted: Collection[str], expected: Sequence[str]) -> np.ndarray:
    """A mask. A text that hardly shows its language is taken to be in one of the corpus's, `expected`."""

    @cache
    def is_wanted(opening: str) -> bool:
        if not opening:
            return expected[0] in wanted
        scores = _scores(opening)
        scores["en"] -= _HEAD_START
        best = max(scores.values())  # taken off first: with nothing to go by, all are too low to add to
        return max(scores, key=lambda code: scores[code] - best + _EXPECTED * (code in expected)) in wanted

    return np.array([is_wanted(_opening(text)) for text in texts], dtype=bool)


def as_languages(typed: str | Iterable[str] | None) -> list[str]:
    """Codes from "de", "nl, fr", ["pt-BR"] or "German". Empty for "auto"."""
    by_name = {language["name"].lower(): code for code, language in _languages().items()}
    codes = []
    for entry in split_words(typed):
        code = re.split("[-_]", entry.lower())[0]
        code = by_name.get(code) or _WRITTEN_AS.get(code, code)
        if code != "auto" and code not in _languages() and code not in _identifier().nb_classes:
            raise InputError(
                f"There is no language {entry!r}. Use two-letter codes such as 'de' or 'nl, fr', or 'auto'."
            )
        codes.append(code)
    return [code for code in dict.fromkeys(codes) if code != "auto"]


def known_languages() -> list[str]:
    """The codes of the languages that have a name and a stop list, by name."""
    return sorted(_languages(), key=language_name)


def language_name(code: str) -> str:
    return _languages().get(code, {}).get("name", code.upper())


def stop_words(languages: str | Iterable[str]) -> set[str]:
    """Words that stay out of the topics, though the predictor reads them. Some languages have none."""
    words = word_class("stop", languages)
    for code in split_words(languages):
        if (exceptions := _languages().get(code, {}).get("stock_stop_except")) is not None:
            words.update(map(normalise, stopwordsiso.stopwords(code) - set(exceptions.split())))
    return words


def word_class(name: str, languages: str | Iterable[str]) -> set[str]:
    """One of the lists in `languages.toml`, for all of these languages that have it."""
    listed = (_languages().get(code, {}).get(name, "") for code in split_words(languages))
    return {normalise(word) for words in listed for word in words.split()}


@cache
def _languages() -> dict[str, dict[str, str]]:
    return tomllib.loads(Path(__file__).with_name("languages.toml").read_text("utf-8"))


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE)


def _fingerprint(text: str) -> tuple[int, str]:
    return zlib.crc32(text.encode("utf-8", "replace")), text


def _opening(text: str) -> str:
    return _NOT_LETTERS.sub(" ", prose(text[: 10 * _OPENING])).strip()[:_OPENING].lower()


def _joined(texts: list[str]) -> list[str]:
    """Short texts are joined, since a two-word answer says little on its own."""
    joined = [""]
    for text in (text for text in texts if len(text) < _SHORTEST_VOTE):
        if len(joined[-1]) >= _OPENING:
            joined.append("")
        joined[-1] = f"{joined[-1]} {text}".strip()
    return [*filter(None, joined), *(text for text in texts if len(text) >= _SHORTEST_VOTE)]


def _scores(text: str) -> dict[str, float]:
    scores: dict[str, float] = {}
    for code, score in _identifier().rank(text):
        if len(code := _WRITTEN_AS.get(code, code)) == 2:
            scores.setdefault(code, score + _HEAD_START * (code == "en"))
    return scores


def _best(scores: dict[str, float]) -> str:
    return max(["en", *scores], key=scores.__getitem__)
