"""A code frame's entries, and the lines in which a person types them."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeVar

from ntma.errors import InputError
from ntma.study.naming import code_parts

Entry = TypeVar("Entry", bound=str | Sequence[str])
OTHER_NOTE = "“Other” in the code frame is not trained as a topic: it counts the answers that raise none."
_CATCH_ALL = re.compile(
    r"[\W\d]*(?:(?:all |any )?others?(?: (?:answer|comment|mention|response|reason|topic|issue)s?)?"
    r"|misc(?:ellaneous)?|(?:anything|something|everything) else|none of (?:these|the above)"
    r"|un(?:categori[sz]ed|classified|coded|codable)|sonstiges?|andere|autres?|divers|otr[oa]s?|outr[oa]s?"
    r"|altro|overige?|其他|その他|другое)(?: ?[/,&] ?(?:other|misc(?:ellaneous)?))?(?: ?\(.*\))?\W*",
    re.I,
)


class Code(NamedTuple):
    name: str
    description: str = ""
    heading: str = ""


def typed_code_frame(text: str) -> list[Code]:
    codes, _ = without_other(typed_entries(text))
    return checked_codes(codes)


def typed_entries(text: str) -> list[Code]:
    """A topic a line, as "Name" or "Name | description". A line such as "# Access" heads those below it."""
    codes = []
    heading = ""
    for line in filter(None, map(str.strip, text.splitlines())):
        if re.match(r"#(\s|$)", line):
            heading = line[1:].strip()
        else:
            name, *description = re.split(r"[|\t]", line, maxsplit=1)  # cells pasted from a sheet have tabs
            codes.append(Code(name.strip(), " ".join("".join(description).split()), heading))
    return codes


def as_typed(codes: Iterable[str | Sequence[str]]) -> str:
    """What `typed_code_frame` reads."""
    lines = []
    heading = ""
    for code in (Code(*code_parts(entry)) for entry in codes):
        if code.heading != heading:
            heading = code.heading
            lines.append(f"# {heading}")
        name = re.sub(r"^#\s+", "#", code.name.replace("|", "/"))
        lines.append(f"{name} | {code.description}" if code.description else name)
    return "\n".join(lines)


def without_other(codes: Iterable[Entry]) -> tuple[list[Entry], list[str]]:
    """The entries that name a subject, and a note if one did not. No text is about "Other"."""
    entries = list(codes)
    kept = [entry for entry in entries if not _CATCH_ALL.fullmatch(code_parts(entry)[0])]
    return kept, [OTHER_NOTE] if len(kept) < len(entries) else []


def checked_codes(codes: list[Code]) -> list[Code]:
    seen = set()
    for code in codes:
        if not code.name:
            raise InputError(f"The code frame has a topic with no name: “{code.description[:60]}”. Name it.")
        if code.name.casefold() in seen:
            raise InputError(f"The code frame has “{code.name}” twice. Give each topic a name of its own.")
        seen.add(code.name.casefold())
    return codes
