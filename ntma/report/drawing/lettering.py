"""Measuring, shortening and placing text without a font engine."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np

# These three share their letter widths, so one estimate serves Windows, macOS and Linux.
FONTS = ("Arial", "Helvetica", "Liberation Sans")
FONT_FAMILY = ", ".join((*FONTS, "sans-serif"))
FONT_SIZE = 12
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """Without the characters that XML and print cannot hold."""
    return _CONTROLS.sub(" ", text)


def runs_leftward(text: str) -> bool:
    """A paragraph runs in the direction of its first letter."""
    directions = map(unicodedata.bidirectional, text)
    return next((way for way in directions if way in ("L", "R", "AL")), "L") != "L"


def _letter_width(letter: str) -> float:
    if unicodedata.east_asian_width(letter) in "WF":
        return 1.0
    if letter in " ,.:;'|!ijlftrI()":
        return 0.3
    if letter in "mwMW%@…":
        return 0.86
    return 0.69 if letter.isupper() else 0.56


def text_width(text: str) -> float:
    return FONT_SIZE * sum(map(_letter_width, text))


def shorten(text: str, limit: int) -> str:
    """One line of at most `limit` characters, cut between words where that loses little."""
    text = " ".join(text[: limit * 20].split())
    if len(text) <= limit:
        return text
    space = text.rfind(" ", int(limit * 0.8), limit)
    return text[: space if space > 0 else limit - 1].rstrip(" ,;:") + "…"


def place_labels(
    x: np.ndarray, y: np.ndarray, wordings: Sequence[Sequence[str]], size: tuple[float, float]
) -> list[tuple[float, float, str]]:
    """Put labels near their points, which run from 0 to 1 across `size` pixels, so that none overlap.

    Earlier labels choose first. Each takes its first wording that fits, or is left out.
    """
    line = (FONT_SIZE + 5) / size[1]
    taken: list[tuple[float, float, float]] = []
    placed = []
    for across, up, choices in zip(x, y, wordings, strict=True):
        for text, step in ((text, step) for text in choices for step in (0, 0.6, -0.6, 1.2, -1.2)):
            half = (text_width(text) / 2 + 4) / size[0]
            centre = float(np.clip(across, half, 1 - half))
            level = float(up + step * line)
            clear = all(abs(centre - c) >= half + h or abs(level - v) >= line for c, v, h in taken)
            if clear and -line / 2 <= level <= 1 + line / 2:
                taken.append((centre, level, half))
                placed.append((centre, level, text))
                break
    return placed
