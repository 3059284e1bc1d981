"""What a question's answers are likely to be: complaints, praise, or some of each."""

import re
from collections.abc import Iterable
from typing import Final

import numpy as np

from ntma.errors import InputError

TONE_SETTINGS: Final = ("complaints", "praise", "varied", "off")

_FAULTS = re.compile(r"\b(least|worst|dislike|improve|better|complain|frustrat|wrong)")
_MERITS = re.compile(r"\b(like (the )?(most|best)|do(ing)? well|what was good)")


def checked_tone(setting: str) -> str:
    if setting not in TONE_SETTINGS:
        raise InputError(f"There is no tone {setting!r}. Choose complaints, praise, varied or off.")
    return setting


def guess_tone(question: str, answers: Iterable[str | None], tone: np.ndarray | None = None) -> str:
    """One of `TONE_SETTINGS`. `tone` is that of the answers' passages, once an encoder has read them."""
    asks_for_faults = bool(_FAULTS.search(question.lower()))
    asks_for_merits = bool(_MERITS.search(question.lower()))
    if asks_for_faults == asks_for_merits:
        return "varied"
    return "complaints" if asks_for_faults else "praise"
