"""Short lists of bars, in plain HTML: they draw at once, fit a narrow column, and their rows are links."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from markupsafe import Markup

from app.parts.text import joined
from ntma.report.colours import ACCENT, Colour


@dataclass(frozen=True)
class Bar:
    name: object
    value: float
    written: object
    colour: Colour = ACCENT
    href: str | None = None
    hint: str = ""
    against: float | None = None  # a thin grey bar underneath, to compare with
    current: bool = False
    parts: Mapping[str, float] = field(default_factory=dict)  # divide the bar; each is a CSS class
    below: object = ""  # a second line


def coloured(colour: Colour) -> str:
    """An inline style that holds for both themes."""
    return f"--colour: light-dark({colour.light}, {colour.dark})"


def bars(rows: Iterable[Bar], kind: str = "", *, full: float = 0) -> Markup:
    """The scale fits the values, and reaches at least `full`. Negative bars grow to the left."""
    rows = list(rows)
    ends = [0, full, *(row.value for row in rows), *(row.against or 0 for row in rows)]
    low = min(ends)
    span = (max(ends) - min(ends)) or 1

    def bar(value: float, style: str, parts: Mapping[str, float]) -> Markup:
        inside = joined(Markup('<i class="{}" style="flex: {}"></i>').format(*part) for part in parts.items())
        return Markup('<i class="{}" style="margin-left: {:.1%}; width: {:.1%}">{}</i>').format(
            style, (min(value, 0) - low) / span, abs(value) / span, inside
        )

    line = Markup(
        '<{tag} {href} title="{row.hint}" aria-current="{current}" style="{colour}"><span>{row.name}</span>'
        '<span class="n-track">{bars}</span><span class="n-small n-value">{row.written}</span>'
        "{row.below}</{tag}>"
    )
    lines = (
        line.format(
            row=row,
            tag="a" if row.href else "div",
            href=Markup('href="{}"').format(row.href) if row.href else "",
            current="true" if row.current else "false",
            colour=coloured(row.colour),
            bars=bar(row.value, "n-bar", row.parts)
            + ("" if row.against is None else bar(row.against, "n-bar thin", {})),
        )
        for row in rows
    )
    return Markup('<div class="n-ranking {}">{}</div>').format(kind, joined(lines))
