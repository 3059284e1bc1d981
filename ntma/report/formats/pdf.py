"""The report in print, set by Typst."""

import re
from collections import Counter
from dataclasses import asdict
from typing import Any

from ntma.errors import InputError
from ntma.model.progress import Reporter
from ntma.report import typesetting
from ntma.report.colours import PAPER, mix
from ntma.report.content.blocks import Block, Card, Cards, Contents, Data, Example, Figure, Panels
from ntma.report.drawing.lettering import FONTS, printable
from ntma.report.wording import listed
from ntma.text.shading import Highlight, Piece

_MOST_SPELLED_OUT = 0.02  # of the report's letters; with more missing, it could not be read
# The same character is drawn differently in each of these languages.
_HAN_FONTS = {
    "zh": ("Noto Sans CJK SC", "Microsoft YaHei", "PingFang SC"),
    "ja": ("Noto Sans CJK JP", "Yu Gothic", "Hiragino Sans"),
    "ko": ("Noto Sans CJK KR", "Malgun Gothic", "Apple SD Gothic Neo"),
}
_TAGS = re.compile(r"<[^>]*>")


def _pieces(highlight: Highlight, pieces: list[Piece]) -> list[dict[str, Any]]:
    tints = [highlight.tint(piece) for piece in pieces]
    return [
        {
            "text": piece.text,
            "fill": mix(PAPER.light, colour, opacity) if opacity else None,
            "against": piece.shade < 0,
        }
        for piece, (colour, opacity) in zip(pieces, tints, strict=True)
    ]


def _card(card: Card) -> dict[str, Any]:
    quotes = [(_pieces(quote.highlight, quote.highlight.pieces), quote.source) for quote in card.quotes]
    return vars(card) | {"quotes": quotes, "chart": None}


def _plain(block: Block) -> dict[str, Any]:
    match block:
        case Figure(chart):
            return {"title": chart.title, "caption": chart.caption, "svg": chart.svg(titled=False)}
        case Cards(topics, card, guide):
            return {"cards": [_card(card(topic)) for topic in topics], "guide": guide}
        case Panels(charts, width):
            return {"panels": [{"title": c.title, "svg": c.svg(width, titled=False)} for c in charts]}
        case Example(title, note, highlight, _):
            pieces = _pieces(highlight, highlight.pieces)
            key = _pieces(highlight, highlight.key)
            return {"title": title, "note": note, "pieces": pieces, "key": key}
    return asdict(block)  # type: ignore[call-overload]


def _cleaned(value: Any, spelling: dict[int, str]) -> Any:
    if isinstance(value, dict):
        return {key: _cleaned(item, spelling) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_cleaned(item, spelling) for item in value]
    return printable(value).translate(spelling) if isinstance(value, str) else value


def _words(value: Any) -> str:
    """All that a reader will see, less the drawing."""
    if isinstance(value, dict):
        return "".join(_TAGS.sub("", item) if key == "svg" else _words(item) for key, item in value.items())
    if isinstance(value, list):
        return "".join(map(_words, value))
    return value if isinstance(value, str) else ""


def render(contents: Contents, report: Reporter) -> bytes:
    report("Choosing quotes and drawing charts", 0)
    sections = [
        {
            "title": section.full_title,
            "key": section.key,
            "appendix": section.appendix,
            "blocks": [_plain(b) | {"kind": b.kind} for b in section.blocks if not isinstance(b, Data)],
        }
        for section in contents.sections
    ]
    report("Setting the pages", 0.6)
    opening = {"title": contents.title, "byline": contents.byline, "scope": contents.scope}
    data = _cleaned(opening | {"sections": sections}, {})
    fonts = typesetting.installed_fonts()
    letters = Counter(_words(data))
    if missing := typesetting.unprintable("".join(letters), fonts):
        remedy = f"Install {listed(typesetting.fonts_for(missing))} (free from Google Fonts) and export again"
        examples = " ".join(sorted(missing, key=lambda letter: -letters[letter])[:5])
        if sum(letters[letter] for letter in missing) > _MOST_SPELLED_OUT * letters.total():
            raise InputError(
                f"No font on this computer can print characters such as {examples}. {remedy}, or use HTML."
            )
        contents.warnings.append(
            f"No font here can print {examples}, so the PDF gives such characters by code. {remedy}."
        )
        data = _cleaned(data, {ord(letter): f"[U+{ord(letter):04X}]" for letter in missing})
    source = (typesetting.TEMPLATES / "report.typ").read_bytes()
    return typesetting.typeset(
        source, data | {"fonts": FONTS, "han": _HAN_FONTS.get(contents.language, ())}, fonts
    )
