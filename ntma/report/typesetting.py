"""Setting the templates in assets/report: HTML by Jinja, and print by Typst."""

import json
import re
import unicodedata
from collections.abc import Iterable
from typing import Any

import typst
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ntma.files import ASSETS

TEMPLATES = ASSETS / "report"
_JINJA = Environment(
    loader=FileSystemLoader(TEMPLATES, encoding="utf-8"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
)
_PROBE = b"#for letter in json(bytes(sys.inputs.data)) [#letter #parbreak()]"
_PICTURE = b"#set page(width: auto, height: auto, margin: 6pt)\n#image(bytes(json(bytes(sys.inputs.data))))"
_UNDISPLAYABLE = re.compile(r'the text `"(.+?)"` could not be displayed')
_EAST_ASIAN = {"CJK", "IDEOGRAPHIC", "FULLWIDTH", "HALFWIDTH", "HIRAGANA", "KATAKANA", "HANGUL", "BOPOMOFO"}


def fill(template: str, **values: Any) -> str:
    """Every value is escaped, unless the template marks it safe."""
    return _JINJA.get_template(template).render(values)


def typeset(source: bytes, data: Any, fonts: typst.Fonts, **options: Any) -> bytes:
    """Users' text goes in as JSON data, so Typst never reads it as markup."""
    output = typst.compile(source, font_paths=fonts, sys_inputs={"data": json.dumps(data)}, **options)
    assert isinstance(output, bytes)
    return output


def installed_fonts() -> typst.Fonts:
    return typst.Fonts()


def svg_to_png(svg: str) -> bytes:
    return typeset(_PICTURE, svg, installed_fonts(), format="png", ppi=192)


def unprintable(text: str, fonts: typst.Fonts) -> set[str]:
    """The characters that no font has, for which Typst would print a box without a word of warning."""
    letters = {letter for letter in set(text) if not letter.isascii() and not letter.isspace()}
    try:
        # PDF/A forbids the box, so Typst lists each character that would be one.
        typeset(_PROBE, sorted(letters), fonts, pdf_standards="a-2b", timestamp=0)
    except typst.TypstError as error:
        listed = "".join(_UNDISPLAYABLE.findall(error.diagnostic))
        return letters & set(re.sub(r"\\u\{(\w+)\}", lambda code: chr(int(code[1], 16)), listed))
    return set()


def fonts_for(letters: Iterable[str]) -> list[str]:
    """The free Noto fonts that hold these characters."""
    fonts = set()
    for letter in letters:
        script = unicodedata.name(letter, "LATIN").replace("-", " ").split()[0]
        if script in _EAST_ASIAN:
            fonts.add("Noto Sans CJK")
        elif unicodedata.category(letter)[0] == "S":
            fonts.add("Noto Color Emoji" if ord(letter) >= 0x1F000 else "Noto Sans Symbols")
        elif letter.isalpha():
            fonts.add(
                "Noto Sans" if script in {"LATIN", "GREEK", "CYRILLIC"} else f"Noto Sans {script.title()}"
            )
    return sorted(fonts) or ["Noto Sans"]
