"""How numbers and topics are written, so that pages, charts and reports agree to the digit."""

import math
import re
import unicodedata
from collections import Counter
from typing import TYPE_CHECKING

import pandas as pd

from ntma.corpus.wording import counted as counted
from ntma.corpus.wording import listed as listed
from ntma.corpus.wording import quoted as _quoted

if TYPE_CHECKING:
    from ntma.study import Study

MISSING = "–"


def _written(value: float, spec: str, unit: str = "") -> str:
    return format(value, spec).replace("-", "−") + unit if math.isfinite(value) else MISSING


def percent(fraction: float) -> str:
    return _written(fraction, "z.1%")


def whole_percent(fraction: float) -> str:
    """With a decimal only where rounding would say none or all."""
    if 0 < fraction < 0.0005:
        return "under 0.1%"
    return percent(fraction) if 0 < fraction < 0.01 or 0.99 < fraction < 1 else f"{fraction:z.0%}"


def with_share(count: int, total: int) -> str:
    return f"{count:,} ({whole_percent(count / max(total, 1))})"


def points(difference: float) -> str:
    """A difference between two fractions, in percentage points."""
    return _written(difference * 100, "+z.1f")


def decimal(value: float, digits: int = 2) -> str:
    return _written(value, f"z,.{digits}f")


def number(value: float, *, signed: bool = False) -> str:
    """Three significant figures or more, on any scale, and never an exponent."""
    size = math.floor(math.log10(abs(value))) if math.isfinite(value) and value else 0
    return _written(value, f"{'+' if signed else ''}z,.{min(max(2 - size, 0), 4)}f")


def p_value(p: float) -> str:
    return "< 0.001" if p < 0.001 else decimal(p, 3)


def quoted(value: object) -> str:
    """Right-to-left words are fenced in, or they would pull the numbers after them out of order."""
    text = _quoted(value)
    leftward = any(unicodedata.bidirectional(letter) in ("R", "AL") for letter in text)
    return f"{text}\N{LEFT-TO-RIGHT MARK}" if leftward else text


def safe_stem(name: str) -> str:
    """A file name, less its suffix, that every system accepts."""
    return "-".join(re.findall(r"\w+", name.lower()))[:60].strip("-") or "ntma"


def numbered(rows: pd.DataFrame) -> pd.DataFrame:
    """Index a table of documents as readers see them, counted from 1."""
    return rows.set_axis((rows.index + 1).rename("ntma_document" if "document" in rows else "document"))


def predicting_is_the_aim(study: "Study") -> bool:
    """People bring queues or tags to have them predicted, and a rating to have it explained."""
    return study.outcome is not None and study.outcome.has_classes and study.outcome.scale is None


def topic_titles(study: "Study") -> dict[int, str]:
    """Names, with the id only where two topics share one: before a name it would read as a rank."""
    names = study.topic_names
    uses = Counter(study.topics["name"])
    return {topic: name if uses[name] < 2 else f"{name} (topic {topic})" for topic, name in names.items()}
