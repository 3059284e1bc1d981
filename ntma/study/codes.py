"""A code frame's entries, and the lines in which a person types them."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ntma.errors import InputError
from ntma.study.naming import code_parts


class Code(NamedTuple):
    name: str
    description: str = ""
    heading: str = ""


def typed_code_frame(text: str) -> list[Code]:
    """A topic a line, as "Name" or "Name | description". A line such as "# Access" heads those below it."""
    codes, heading = [], ""
    for line in filter(None, map(str.strip, text.splitlines())):
        if re.match(r"#(\s|$)", line):
            heading = line[1:].strip()
        else:
            name, *description = re.split(r"[|\t]", line, maxsplit=1)  # cells pasted from a sheet have tabs
            codes.append(Code(name.strip(), " ".join("".join(description).split()), heading))
    return checked_codes(codes)


def as_typed(codes: Iterable[str | Sequence[str]]) -> str:
    """What `typed_code_frame` reads."""
    lines, heading = [], ""
    for code in (Code(*code_parts(entry)) for entry in codes):
        if code.heading != heading:
            lines.append(f"# {(heading := code.heading)}")
        name = re.sub(r"^#\s+", "#", code.name.replace("|", "/"))
        lines.append(f"{name} | {code.description}" if code.description else name)
    return "\n".join(lines)


def checked_codes(codes: list[Code]) -> list[Code]:
    seen = set()
    for code in codes:
        if not code.name:
            raise InputError(f"The code frame has a topic with no name: “{code.description[:60]}”. Name it.")
        if code.name.casefold() in seen:
            raise InputError(f"The code frame has “{code.name}” twice. Give each topic a name of its own.")
        seen.add(code.name.casefold())
    return codes
