"""Finding and masking e-mail addresses, and phone, card and account numbers."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

ADDRESS_MASK = "[e-mail]"
NUMBER_MASK = "[phone]"
_LONGEST = 128
# Scripts written without spaces are left out, or an address would swallow the sentence around it.
_LETTER = r"[^\W\u0e00-\u0eff\u2e80-\ud7ff]"
_DOMAIN = re.compile(rf"@(?:{_LETTER}++|-)++(?:\.(?:{_LETTER}++|-)++)+")
_MAILBOX_BACKWARDS = re.compile(rf"(?:{_LETTER}|[.+%!=&'-])*{_LETTER}")
_DIGIT_GROUPS = re.compile(
    r"[0-9０-９٠-٩۰-۹०-९+(](?=[\d() \u00a0./–-]{6})"
    r"\(?\d*(?:(?:\)?[ \u00a0]?[-–/][ \u00a0]?|\)[ \u00a0]*|[ .\u00a0]?)\(?\d+)+"
)
# Word processors, line breaks and East Asian keyboards write the same contacts with these.
_LOOKALIKES = (
    dict.fromkeys("\u2010\u2011\u2012\u2014\u2212\uff0d", "-")
    | dict.fromkeys("\t\r\n\u2007\u2009\u202f\u3000", " ")
    | {"\uff20": "@", "\uff08": "(", "\uff09": ")", "\uff0b": "+"}
)
_YEAR = r"(?:1\d|20)\d\d"
_DATE = rf"(?:{_YEAR}(?:[-./]\d\d?){{0,2}}|(?:\d\d?[-./]){{1,2}}{_YEAR}|\d\d?[-/]\d\d?[-/]\d\d)"
_NOT_A_PHONE = re.compile(
    rf"""\(?(?:
        (?:\d\d?\ )? {_DATE} (?:\D+{_DATE})* (?:\ \d\d?)?    # years and dates, perhaps by a day or an hour
      | \d\d?\.\d\d?\.\d\d
      | (?:\d\d?|\d{{5,}})\.\d+                              # a decimal
      | [1-9]\d{{0,2}} (?:[\ .\u00a0]\d{{3}})* [\ .\u00a0]000  # a round amount
    )""",
    re.VERBOSE,
)
# A round time, or one with a leading zero or a point: 2345-1234 is rather a phone number.
_CLOCK = r"(?:(?:[01]\d|2[0-4])\.?[0-5][05]|\d[03]0|0\d[0-5]\d|[12]?\d\.[0-5]\d)"
_ANY_CLOCK = r"(?:[01]?\d|2[0-4])\.?[0-5]\d"
_HOURS = rf"{_CLOCK} ?[-–—/] ?{_CLOCK}|0\d[0-5]\d ?[-–—] ?{_ANY_CLOCK}"
_TIMES = re.compile(rf"\(?(?:{_HOURS})(?:[ /]+(?:{_HOURS}))*")


class Contact(NamedTuple):
    start: int
    end: int
    mask: str


Finder = Callable[[str], list[Contact]]  # what to mask in a text, in order and without overlaps


def _addresses(text: str) -> Iterator[Contact]:
    # Looking for the @ first is many times faster than trying every word as a mailbox.
    for domain in _DOMAIN.finditer(text):
        at = domain.start()
        if mailbox := _MAILBOX_BACKWARDS.match(text[max(at - _LONGEST, 0) : at][::-1]):
            yield Contact(at - mailbox.end(), domain.end(), ADDRESS_MASK)


def _phones(text: str) -> Iterator[Contact]:
    for match in _DIGIT_GROUPS.finditer(text):
        number = match[0]
        start = match.start()
        if text[start - 1 : start] in {"$", "€", "£", "¥"}:
            continue
        harmless = len(number) <= 60 and _NOT_A_PHONE.fullmatch(number)  # on long runs it would backtrack
        if sum(map(str.isdigit, number)) >= 7 and not harmless:
            opens_a_remark = number[0] == "(" and ")" not in number
            yield Contact(start + opens_a_remark, match.end(), NUMBER_MASK)


def without_overlaps(contacts: Iterable[Contact]) -> list[Contact]:
    found: list[Contact] = []
    for contact in sorted(contacts, key=lambda contact: (contact.start, -contact.end)):
        if found and contact.start < found[-1].end:
            found[-1] = found[-1]._replace(end=max(found[-1].end, contact.end))
        else:
            found.append(contact)
    return found


def find_contacts(text: str, *, phones: bool = True) -> list[Contact]:
    """Saved models were tokenised by this, so what it finds must not change."""
    for lookalike, plain in _LOOKALIKES.items():
        text = text.replace(lookalike, plain)
    numbers = _phones(text) if phones else ()
    return without_overlaps([*_addresses(text), *numbers])


def contacts_to_mask(text: str, *, phones: bool = True) -> list[Contact]:
    """Hours such as 0830-0930 are left for a reader to see."""
    found = find_contacts(text, phones=phones)
    return [contact for contact in found if not _TIMES.fullmatch(text, contact.start, contact.end)]


def masked(text: str, find: Finder, start: int = 0, end: int | None = None, *, blank: bool = False) -> str:
    """The text from start to end. A find that either edge cuts through is masked as well."""
    if end is None:
        end = len(text)
    offset = max(start - _LONGEST, 0)
    pieces = []
    done = start
    for contact in find(text[offset : end + _LONGEST]):
        if contact.end + offset > start and contact.start + offset < end:
            mask = " " * (contact.end - contact.start) if blank else contact.mask
            pieces += [text[done : contact.start + offset], mask]
            done = contact.end + offset
    return "".join([*pieces, text[done:end]])


def mask_contacts(
    text: str, start: int = 0, end: int | None = None, *, phones: bool = True, blank: bool = False
) -> str:
    return masked(text, partial(contacts_to_mask, phones=phones), start, end, blank=blank)
