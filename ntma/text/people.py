"""Finding people's names and postal addresses, by lists of names and by the words around them."""

import pkgutil
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from importlib import import_module
from typing import NamedTuple

import regex

from ntma.text.contacts import Contact, contacts_to_mask, without_overlaps
from ntma.text.language import known_languages, language_name, stop_words, word_class

NAME_MASK = "[name]"
POSTAL_MASK = "[address]"
_WORD = re.compile(r"(?:[OD]['’])?[^\W\d_]+(?:['’]t\b)?")
_HANDLE = re.compile(r"(?<![\w.])@\w{2,}")
_SHARED_HANDLE = 0.01  # of the texts; a handle that so many write to is the company's
_SHORTEST = 3  # letters; shorter names, such as Al and Bo, are mostly abbreviations
_TITLES = {
    *("mr", "mrs", "ms", "miss", "mx", "dr", "prof", "sir", "dame", "herr", "herrn", "frau", "mme", "mlle"),
    *("monsieur", "madame", "sr", "sra", "srta", "señor", "señora", "doña", "sig", "dott", "dhr", "mevrouw"),
}
# A name may follow these, and so may any other word with a capital: "Nurse Practitioner".
_ROLES = {"nurse", "doctor", "sister", "officer", "manager", "supervisor", "colleague", "agent", "named"}
_OWN_NAME = re.compile(r"(?i)\b(?:name is|name was|name's|regards|sincerely|heiße|m'appelle|me llamo)\W+$")
_BEFORE_A_PLACE = {"in", "at", "via", "st", "saint", "san", "santa", "port", "fort", "the", "new"}
_BEFORE_A_CITY = {"to", "from", "into", "of", "through"}  # as many cities bear a surname
_CALENDAR = {"january", "april", "may", "june", "august", "jan", "mar", "jun", "monday", "friday", "sunday"}
_STREET = "Street|St|Road|Rd|Avenue|Ave|Lane|Ln|Drive|Close|Court|Crescent|Terrace|Place|Way|Boulevard|Blvd"
_POSTAL = regex.compile(
    rf"""\b(?:
        \d{{1,5}}[a-zA-Z]?,?\ (?:\p{{Lu}}[\p{{L}}'’.]*\ ){{1,3}}(?i:{_STREET}|Gardens|Grove|Square)
      | \d{{1,5}}\ \p{{Ll}}+\ (?:street|road|avenue|crescent)(?=[.,]|\ in\b|$)
      | [A-Z]{{1,2}}\d[A-Z\d]?\ \d[ABD-HJLNP-UW-Z]{{2}}                    # a British postcode
      | (?<=,\ )[A-Z]{{2}}\ \d{{5}}(?:-\d{{4}})?                           # a state and its ZIP code
      | \p{{Lu}}[\p{{L}}-]*(?:\ ?[Ss]tra(?:ß|ss)e|[Ss]tr\.|weg|gasse|straat|laan)\ \d{{1,4}}[a-z]?
      | \d{{1,4}},?\ (?i:rue|avenue|boulevard|impasse)(?:\ (?:de|du|des|la))*(?:\ \p{{Lu}}[\p{{L}}-]+)+
      | (?:Calle|Avenida|Rua|Via)(?:\ (?:de|del|la|da|\p{{Lu}}\p{{L}}+))+,?\ \d{{1,4}}
    )\b""",
    regex.VERBOSE,
)
_DIGIT = re.compile(r"\d")


class _Lists(NamedTuple):
    given: frozenset[str]
    family: frozenset[str]


@cache
def _listed(languages: tuple[str, ...] | None) -> _Lists:
    """Faker's names of the countries that speak these languages, or of all."""
    from faker.providers import person

    given: set[str] = set()
    family: set[str] = set()
    for module in pkgutil.iter_modules(person.__path__):
        language, _, country = module.name.partition("_")
        if country == "QC":  # a deprecated twin of fr_CA
            continue
        if languages is None or (country and language in languages):
            provider = import_module(f"{person.__name__}.{module.name}").Provider({})
            for kind in ("first_names", "first_names_male", "first_names_female"):
                given.update(map(str.lower, getattr(provider, kind, ())))
            family.update(map(str.lower, provider.last_names))
    return _Lists(frozenset(given), frozenset(family))


@cache
def _places() -> frozenset[str]:
    """Countries, states, languages and the cities that name a time zone: Sydney is seldom a person."""
    from faker.providers import date_time
    from faker.providers.address import en_US

    names = ["Asia", "America", "American", "Irish", *en_US.Provider.states]
    names += map(language_name, known_languages())
    for country in date_time.Provider.countries:
        names += [country.name, country.capital, *country.timezones]
    return frozenset(name.split("/")[-1].lower() for name in names)


class People:
    """Finds what tells who a person is. It learns surnames from the texts that it is given.

    After "Dave Okafor" or "Mrs Okafor" in one of them, "Okafor" is a name in all.
    """

    def __init__(self, texts: Sequence[str], languages: Sequence[str]) -> None:
        self._languages = tuple(languages)
        self._local = _listed(self._languages)
        self._anywhere = _listed(None)
        self._never = stop_words(languages) | _TITLES | _ROLES
        self._copulas = word_class("copulas", languages)
        self._ordinary: dict[str, bool] = {}
        self._written = Counter(word for text in texts for word in _WORD.findall(text))
        handles = Counter(handle for text in texts for handle in set(_HANDLE.findall(text.lower())))
        self._shared_handles = {h for h, n in handles.items() if n > max(_SHARED_HANDLE * len(texts), 4)}
        self._learned: set[str] = set()
        self._learned = set(self._surnames(texts))
        self._named = Counter(word for name in self._written_names(texts) for word in name)

    def find(self, text: str) -> list[Contact]:
        """Names, postal addresses and contacts."""
        found = [*contacts_to_mask(text), *self._names(text)]
        if _DIGIT.search(text):
            found += [Contact(match.start(), match.end(), POSTAL_MASK) for match in _POSTAL.finditer(text)]
        for handle in _HANDLE.finditer(text):
            if handle[0].lower() not in self._shared_handles:
                found.append(Contact(*handle.span(), NAME_MASK))
        return without_overlaps(found)

    def is_name(self, term: str) -> bool:
        """Whether a word of a vocabulary's term is, in these texts, mostly part of a name."""
        for word in _WORD.findall(term.lower()):
            uses = sum(self._written[form] for form in {word, word.title(), word.upper()})
            if 2 * self._named[word] > uses:
                return True
            if not uses and word in self._local.given and not self._is_ordinary(word):
                return True
        return False

    def _written_names(self, texts: Iterable[str]) -> Iterator[list[str]]:
        for text in texts:
            for start, end, _ in self._names(text):
                yield _WORD.findall(text[start:end].lower())

    def _surnames(self, texts: Iterable[str]) -> Iterator[str]:
        for first, *rest in self._written_names(texts):
            is_listed = first in self._anywhere.given or first in self._local.family
            if not rest and not is_listed and not self._is_ordinary(first):
                yield first  # only a title can have shown it to be a name
            elif len(rest) == 1 and first in self._local.given and not self._is_ordinary(rest[0]):
                yield rest[0]

    def _is_ordinary(self, word: str) -> bool:
        """A word of the dictionary, such as "mark", or one that these texts mostly write in small letters."""
        if word not in self._ordinary:
            self._ordinary[word] = self._in_dictionary(word) or (
                word not in self._local.given
                and word not in self._local.family
                and self._written[word] > self._written[word.title()]
            )
        return self._ordinary[word]

    def _in_dictionary(self, word: str) -> bool:
        import simplemma
        from simplemma.strategies.dictionaries.dictionary_factory import SUPPORTED_LANGUAGES

        for language in set(self._languages).intersection(SUPPORTED_LANGUAGES):
            low_memory = language != "en"
            if not simplemma.is_known(word, language, low_memory=low_memory):
                continue
            if simplemma.lemmatize(word, language, low_memory=low_memory)[0].islower():
                return True
            if language == "de" and word not in self._local.given:  # where every noun has a capital
                return True
        return False

    def _names(self, text: str) -> Iterator[Contact]:
        words = list(_WORD.finditer(text))
        done = 0
        for place, word in enumerate(words):
            could_be = word[0][0].isupper() or word[0] in self._local.given or word[0] in self._learned
            if place < done or not could_be or not self._opens_a_name(text, words, place):
                continue
            first = place
            if place > done and _joined(text, words[place - 1], word) and self._is_strange(words[place - 1]):
                first = place - 1  # a given name that no list has
            done = place + 1
            while done < len(words) and self._goes_on(text, words[done - 1], words[done]):
                done += 1
            yield Contact(words[first].start(), words[done - 1].end(), NAME_MASK)

    def _opens_a_name(self, text: str, words: list[re.Match[str]], place: int) -> bool:
        word = words[place]
        key = word[0].lower()
        if key in self._never and key not in self._local.given:
            return False
        before = words[place - 1][0].lower() if place else ""
        gap = text[words[place - 1].end() : word.start()] if place else ""
        after = words[place + 1] if place + 1 < len(words) else None
        if _has_capital(word[0]):
            is_titled = before in _TITLES and gap in (" ", ". ", ".")
            is_introduced = _OWN_NAME.search(text, max(word.start() - 20, 0), word.start())
            if (is_titled or is_introduced) and key not in self._never:
                return True
            if before in _ROLES and gap == " " and self._is_strange(word):
                return True
            if after and _joined(text, word, after) and self._is_full_name(key, after):
                return True
        if len(key) < _SHORTEST or key in _CALENDAR or key in _places() or key in self._never:
            return False
        if before in _BEFORE_A_PLACE and gap in (" ", ". "):
            return False
        if not self._is_ordinary(key):
            if word[0].isupper() and len(key) == _SHORTEST:
                return False
            if key in self._local.given or key in self._learned:
                return True
            is_listed = key in self._anywhere.given or key in self._local.family
            return is_listed and _has_capital(word[0]) and before not in _BEFORE_A_CITY
        if key not in self._local.given or not _has_capital(word[0]):
            return False
        if self._written[key] > self._written[word[0]]:
            return False
        # "Thanks to Mark" and "Mark was kind", but not "Mark my words" or "the Red Rose Lounge".
        if after and _joined(text, word, after) and _has_capital(after[0]):
            return False
        in_a_sentence = gap in (" ", ", ") and not _has_capital(words[place - 1][0])
        return in_a_sentence or (after is not None and after[0] in self._copulas)

    def _is_full_name(self, given: str, family: re.Match[str]) -> bool:
        key = family[0].lower()
        if not _has_capital(family[0]) or key in self._never or given in _BEFORE_A_PLACE:
            return False
        if given in self._local.given:
            is_only_a_name = not self._is_ordinary(given) and given not in _places()
            return key in self._local.family or (is_only_a_name and self._is_strange(family))
        if self._is_ordinary(given) or given in _places():
            return False
        return key in self._local.family or (given in self._anywhere.given and key in self._anywhere.family)

    def _goes_on(self, text: str, last: re.Match[str], word: re.Match[str]) -> bool:
        key = word[0].lower()
        if not _joined(text, last, word):
            return False
        if len(key) == 1:
            return word[0].isupper() and word[0] not in "AI"  # an initial
        if key in self._never:
            return False
        is_listed = key in self._local.family or key in self._local.given
        if _has_capital(word[0]):
            return is_listed or self._is_strange(word)
        return is_listed and (word[0].isupper() or not self._is_ordinary(key))

    def _is_strange(self, word: re.Match[str]) -> bool:
        """It has a capital, and is neither a word nor a place."""
        key = word[0].lower()
        if not _has_capital(word[0]) or key in self._never or key in _CALENDAR or key in _places():
            return False
        return not self._is_ordinary(key)


def _has_capital(word: str) -> bool:
    """As "Jo" and "McKay" have. Capitals throughout say nothing."""
    return word[0].isupper() and not word.isupper()


def _joined(text: str, first: re.Match[str], second: re.Match[str]) -> bool:
    gap = text[first.end() : second.start()]
    return gap in (" ", "-") or (gap == ". " and len(first[0]) == 1)
