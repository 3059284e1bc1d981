"""Finding and masking e-mail addresses, and phone, card and account numbers."""

import re
from collections.abc import Iterator
from typing import NamedTuple

ADDRESS_MASK, NUMBER_MASK = "[e-mail]", "[phone]"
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


class Contact(NamedTuple):
    start: int
    end: int
    mask: str


def _addresses(text: str) -> Iterator[Contact]:
    # Looking for the @ first is many times faster than trying every word as a mailbox.
    for domain in _DOMAIN.finditer(text):
        at = domain.start()
        if mailbox := _MAILBOX_BACKWARDS.match(text[max(at - _LONGEST, 0) : at][::-1]):
            yield Contact(at - mailbox.end(), domain.end(), ADDRESS_MASK)


def _phones(text: str) -> Iterator[Contact]:
    for match in _DIGIT_GROUPS.finditer(text):
        number, start = match[0], match.start()
        if text[start - 1 : start] in {"$", "€", "£", "¥"}:
            continue
        harmless = len(number) <= 60 and _NOT_A_PHONE.fullmatch(number)  # on long runs it would backtrack
        if sum(map(str.isdigit, number)) >= 7 and not harmless:
            opens_a_remark = number[0] == "(" and ")" not in number
            yield Contact(start + opens_a_remark, match.end(), NUMBER_MASK)


def find_contacts(text: str, *, phones: bool = True) -> list[Contact]:
    """In order, and without overlaps."""
    for lookalike, plain in _LOOKALIKES.items():
        text = text.replace(lookalike, plain)
    found: list[Contact] = []
    for contact in sorted(
        [*_addresses(text), *(_phones(text) if phones else ())], key=lambda c: (c.start, -c.end)
    ):
        if found and contact.start < found[-1].end:
            found[-1] = found[-1]._replace(end=max(found[-1].end, contact.end))
        else:
            found.append(contact)
    return found


def mask_contacts(
    text: str, start: int = 0, end: int | None = None, *, phones: bool = True, blank: bool = False
) -> str:
    """The text from start to end. A contact that either edge cuts through is masked as well."""
    end = len(text) if end is None else end
    offset = max(start - _LONGEST, 0)
    pieces, done = [], start
    for contact in find_contacts(text[offset : end + _LONGEST], phones=phones):
        if contact.end + offset > start and contact.start + offset < end:
            mask = " " * (contact.end - contact.start) if blank else contact.mask
            pieces += [text[done : contact.start + offset], mask]
            done = contact.end + offset
    return "".join([*pieces, text[done:end]])
