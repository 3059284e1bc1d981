"""One colour for each topic and label, in a light and a dark form.

The hues are Paul Tol's "muted" set (topics) and Okabe and Ito's (labels), both chosen for colour-blind
readers. Past the end of a set they return darker, then lighter, so a name or a shape always goes with them.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ntma.text import shading


class Colour(NamedTuple):
    light: str
    dark: str

    def on(self, dark: bool) -> str:
        return self.dark if dark else self.light


PAPER = Colour("#ffffff", "#0e1117")
INK = Colour("#1f2933", "#e6e9ee")
MUTED = Colour("#5f6b7a", "#a3adba")
NEUTRAL = Colour("#a9b2bd", "#66717f")
GRID = Colour("#e4e8ec", "#2a303a")
WASH = Colour("#f4f6f8", "#1a1f28")
ACCENT = Colour(shading.TOWARD, "#56b4e9")
AGAINST = Colour(shading.AGAINST, "#f0914a")

_TOPIC_HUES = (
    "#332288",
    "#cc6677",
    "#44aa99",
    "#ddcc77",
    "#aa4499",
    "#117733",
    "#88ccee",
    "#882255",
    "#999933",
)
_LABEL_HUES = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#6b6b6b")
_TONES = (("#000000", 0.0), ("#000000", 0.3), ("#ffffff", 0.3))
_VIRIDIS = ("#440154", "#3b528b", "#21918c", "#5ec962", "#e3c800")


def _channels(colour: str) -> np.ndarray:
    return np.array(list(bytes.fromhex(colour[1:])), dtype=float)


def mix(start: str, end: str, amount: float) -> str:
    channels = _channels(start) * (1 - amount) + _channels(end) * amount
    return "#" + bytes(round(channel) for channel in channels).hex()


def translucent(colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity:.2f})"


def _for_both_themes(colour: str) -> Colour:
    """Darken what would fade into a white page, and lighten what would sink into a dark one."""
    brightness = float(_channels(colour) @ (0.299, 0.587, 0.114)) / 255
    return Colour(
        mix(colour, "#000000", max(0.0, brightness - 0.68)),
        mix(colour, "#ffffff", max(0.0, 0.5 - brightness)),
    )


def _palette(hues: Sequence[str]) -> list[Colour]:
    return [_for_both_themes(mix(hue, toward, amount)) for toward, amount in _TONES for hue in hues]


_TOPICS = _palette(_TOPIC_HUES)
_LABELS = _palette(_LABEL_HUES)


def of_topic(topic: int) -> Colour:
    return _TOPICS[topic % len(_TOPICS)]


def of_label(position: int) -> Colour:
    return _LABELS[position % len(_LABELS)]


def of_rank(fraction: float) -> Colour:
    """A colour for a place from 0 to 1 along an ordered scale."""
    place = fraction * (len(_VIRIDIS) - 1)
    below = min(int(place), len(_VIRIDIS) - 2)
    return _for_both_themes(mix(_VIRIDIS[below], _VIRIDIS[below + 1], place - below))


def of_shade(shade: float) -> Colour:
    """A background that ink stays readable on: orange at -1, nearly the page at 0, blue at 1."""
    hue = ACCENT if shade >= 0 else AGAINST
    amount = 0.04 + 0.58 * abs(shade)
    return Colour(mix(PAPER.light, hue.light, amount), mix(PAPER.dark, hue.dark, amount))


def topic_colour(topic: int, dark: bool = False) -> str:
    return of_topic(topic).on(dark)
