"""Which language a corpus is written in."""

import heapq
import zlib
from collections import Counter
from collections.abc import Iterable
from functools import cache
from typing import Any

import regex

_SAMPLE_TEXTS = 240
_TEXT_CHARACTERS = 300
_PASSAGE_CHARACTERS = 240
_NOT_WORDS = regex.compile(r"\S*(?:://|www\.|@)\S*|<[^<>]*>|[^\p{L}\p{M}'’]+")
# A few Latin letters look like many languages, so another one has to beat English by this log-likelihood.
_ENGLISH_HEAD_START = 8.0
_WRITTEN_AS = {"yue": "zh", "wuu": "zh", "ary": "ar", "arz": "ar", "pcm": "en", "nn": "no"}


def detect_language(texts: Iterable[str]) -> str:
    """The ISO 639-1 code of the commonest language, whatever the texts' order; "en" if they have no words."""
    openings = {text[:_TEXT_CHARACTERS] for text in texts if isinstance(text, str)}
    sample = heapq.nsmallest(_SAMPLE_TEXTS, openings, key=_fingerprint)
    votes = Counter(map(_classify, _passages(sample)))
    return votes.most_common(1)[0][0] if votes else "en"


def _fingerprint(text: str) -> tuple[int, str]:
    return zlib.crc32(text.encode("utf-8", "replace")), text


def _passages(texts: list[str]) -> list[str]:
    """Join short texts, since a two-word answer says little on its own."""
    passages = [""]
    for text in texts:
        if len(passages[-1]) >= _PASSAGE_CHARACTERS:
            passages.append("")
        passages[-1] = f"{passages[-1]} {_NOT_WORDS.sub(' ', text).strip().lower()}".strip()
    return [passage for passage in passages if passage]


def _classify(passage: str) -> str:
    scores = dict(_identifier().rank(passage))
    scores["en"] += _ENGLISH_HEAD_START
    codes = [code for code in scores if len(code) == 2 or code in _WRITTEN_AS]
    best = max(codes, key=lambda code: (scores[code], code == "en"))
    return _WRITTEN_AS.get(best, best)


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE)
