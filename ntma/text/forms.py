"""Telling which words are forms of one word."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import partial

import regex

# Each particle follows only a syllable that ends in a consonant (True), in a vowel (False), or either.
_PARTICLES = {
    True: "이 은 을 과 으로 이나 이랑 으로는 이에요",
    False: "가 는 를 와 랑 예요",
    None: "도 만 의 에 로 에서 에게 에는 에도 에서는 까지 부터 보다 처럼 마다 들 들이 들은 들을 들도 입니다",
}
_FOLLOWS_CONSONANT = {particle: kind for kind, listed in _PARTICLES.items() for particle in listed.split()}
KOREAN_PARTICLES = tuple(_FOLLOWS_CONSONANT)
_WITH_PARTICLE = regex.compile(rf"(.*?[\p{{Hangul}}a-z])({'|'.join(KOREAN_PARTICLES)})")
_IN_SIMPLEMMA = {"no": "nb", "hr": "hbs", "bs": "hbs", "sr": "hbs"}
_FIRST_SYLLABLE = 0xAC00
_FINALS = 28


def standard_forms(words: Sequence[str], languages: Sequence[str], apart: Collection[str] = ()) -> list[str]:
    """For each of a corpus's words, commonest first, the one spelling of its term.

    That is the commonest of "bag" and "bags", 배달 for 배달이, and "wifi" for "wi-fi". Words in `apart`
    stand for themselves alone.
    """
    known = set(words)
    spelled = {word: solid for word in words if "-" in word and (solid := word.replace("-", "")) in known}
    spelled |= _without_particles([word for word in words if not word.isascii()], known)
    for word in reversed([word for word in words if "ı" in word]):  # the capital of Turkish ı lowers to i
        spelled |= dict.fromkeys({word.replace("ı", "i"), "i" + word[1:] if word[0] == "ı" else word}, word)
    forms = [word if word in apart else spelled.get(word, word) for word in words]
    commonest: dict[str, str] = {}
    return [
        form if form in apart else commonest.setdefault(lemma, form)
        for form, lemma in zip(forms, lemmas(forms, languages), strict=True)
    ]


def lemmas(words: Sequence[str], languages: Sequence[str]) -> list[str]:
    """Dictionary forms, in the languages that simplemma has."""
    import simplemma
    from simplemma.strategies.dictionaries.dictionary_factory import SUPPORTED_LANGUAGES

    codes = [_IN_SIMPLEMMA.get(code, code) for code in languages]
    supported = tuple(code for code in dict.fromkeys(codes) if code in SUPPORTED_LANGUAGES)
    if not supported:
        return list(words)
    # Unpacked, any dictionary but the English one takes hundreds of megabytes.
    lemmatise = partial(simplemma.lemmatize, lang=supported, low_memory=supported != ("en",))
    found = [lemmatise(word).lower() if len(word) > 2 and word.isalpha() else word for word in words]
    attested = set(found)  # in small letters "haus" looks like a verb, but "häuser" shows it to be a lemma
    return [word if word in attested else lemma for word, lemma in zip(words, found, strict=True)]


def _without_particles(words: Sequence[str], known: set[str]) -> dict[str, str]:
    """A Korean noun shows itself by standing alone or by taking several particles: 고양이 keeps its 이."""
    by_stem = defaultdict(list)
    for word in words:
        if (match := _WITH_PARTICLE.fullmatch(word)) and _agrees(match[1][-1], match[2]):
            by_stem[match[1]].append(word)
    return {
        word: stem
        for stem, found in by_stem.items()
        if len(found) + (stem in known) >= (2 if len(stem) > 1 else 3)
        for word in found
    }


def _agrees(syllable: str, particle: str) -> bool:
    ends_in_consonant = (ord(syllable) - _FIRST_SYLLABLE) % _FINALS > 0
    return syllable.isascii() or _FOLLOWS_CONSONANT[particle] in (None, ends_in_consonant)
