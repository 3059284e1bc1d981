"""A text as it was written, with parts of it shaded, and its HTML."""

import html
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

TOWARD = "#0072b2"
AGAINST = "#d55e00"
STYLE = """
.ntma-text { white-space: pre-wrap; overflow-wrap: anywhere; line-height: 1.75; }
.ntma-text { unicode-bidi: plaintext; text-align: start; }
.ntma-text span, .ntma-legend span { border-radius: 3px; padding: 1px 0; }
.ntma-text span[data-topic]:hover { outline: 1px solid currentColor; }
.ntma-against { text-decoration: underline dotted; text-underline-offset: 3px; }
.ntma-legend { font-size: 0.85em; margin: 0.4em 0; }
.ntma-legend span { padding: 2px 6px; margin-inline-end: 8px; }
"""
# opacities; fainter words are left plain, or none would stand out
_DARKEST = 0.55
_FAINTEST = 0.1


class Piece(NamedTuple):
    """A word, or what lies between two."""

    text: str
    shade: float = 0  # from -1 to 1
    topic: int = -1
    tooltip: str = ""


@dataclass(frozen=True)
class Highlight:
    pieces: list[Piece]
    key: list[Piece] = field(default_factory=list)
    colour: str = TOWARD
    colour_against: str = AGAINST
    pages: int = 1
    strongest_page: int = 0

    def tint(self, piece: Piece) -> tuple[str, float]:
        """The colour behind a piece, and its opacity."""
        opacity = _DARKEST * abs(piece.shade)
        colour = self.colour_against if piece.shade < 0 else self.colour
        return colour, opacity if opacity >= _FAINTEST else 0

    def _span(self, piece: Piece) -> str:
        colour, opacity = self.tint(piece)
        attributes = f' style="background:{colour}{round(255 * opacity):02x}"' if opacity else ""
        attributes += ' class="ntma-against"' if opacity and piece.shade < 0 else ""
        attributes += f' data-topic="{piece.topic}"' if piece.topic >= 0 else ""
        attributes += f' title="{html.escape(piece.tooltip)}"' if piece.tooltip else ""
        # Newlines as entities, since some hosts strip indentation from the HTML that they are given.
        text = html.escape(piece.text).replace("\r\n", "\n").replace("\n", "&#10;")
        return f"<span{attributes}>{text}</span>" if attributes else text

    @property
    def text(self) -> str:
        return "".join(piece.text for piece in self.pieces)

    @property
    def inline(self) -> str:
        return "".join(map(self._span, self.pieces))

    @property
    def html(self) -> str:
        return f'<div class="ntma-text" dir="auto">{self.inline}</div>'

    @property
    def legend(self) -> str:
        return f'<div class="ntma-legend">{"".join(map(self._span, self.key))}</div>'

    def _repr_html_(self) -> str:
        return f"<style>{STYLE}</style>{self.legend}{self.html}"


def shaded_words(
    text: str, starts: np.ndarray, ends: np.ndarray, weights: np.ndarray, words: range | None = None
) -> list[Piece]:
    """What precedes the first word, then each word and what follows it. Any `words` share one scale."""
    words = range(len(weights)) if words is None else words
    sizes = np.abs(weights)
    # In a long text one outlying word would otherwise wash out all the others.
    scale = float(np.quantile(sizes, 0.99, method="higher") or sizes.max()) if len(sizes) else 0
    shades = np.clip(weights / (scale or 1), -1, 1)
    next_starts = np.append(starts, len(text))
    pieces = [Piece("" if words.start else text[: next_starts[0]])]
    for i in words:
        pieces += [
            Piece(text[starts[i] : ends[i]], float(shades[i])),
            Piece(text[ends[i] : next_starts[i + 1]]),
        ]
    return pieces
