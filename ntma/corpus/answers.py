"""Telling an answer from a blank or a way of saying nothing."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import regex

# Compared without case, spaces or punctuation, so "-" stands for any text of punctuation alone.
NON_ANSWERS = (
    *("-", "n/a", "none", "nil", "null", "nan", "no", "nope", "nothing", "nothing else", "nothing to add"),
    *("no comment", "no comments", "no answer", "no opinion", "no idea", "not applicable", "not sure"),
    *("don't know", "i don't know", "idk", "dk", "no thanks", "[deleted]", "[removed]"),
    *("k.A.", "keine Angabe", "kein Kommentar", "nichts", "weiß nicht", "rien", "RAS", "sans commentaire"),
    *("je ne sais pas", "nada", "ninguno", "sin comentarios", "no sé", "niente", "nessun commento", "n.v.t."),
    *("sem comentários", "нет", "无", "没有", "なし", "特になし", "없음"),
)
_LONGEST = 200
_IGNORED = regex.compile(r"[\s\p{P}\p{Cf}]+")
_BLANK = regex.compile(r"[\s\p{Cf}]*")


def text_status(texts: pd.Series, non_answers: Iterable[str]) -> np.ndarray:
    """For each text, "ok", "blank" or "non-answer"."""
    known = set(map(_bare, non_answers))

    def judge(text: str) -> str:
        return "blank" if _BLANK.fullmatch(text) else "non-answer" if _bare(text) in known else "ok"

    status = np.full(len(texts), "ok", dtype=object)
    trimmed = texts.str.strip()
    short = (trimmed.str.len() <= min(_LONGEST, 2 * max(map(len, known), default=0) + 10)).to_numpy()
    codes, distinct = pd.factorize(trimmed[short])
    status[short] = np.array([judge(text) for text in distinct.tolist()], dtype=object)[codes]
    return status


def _bare(text: str) -> str:
    return _IGNORED.sub("", text.casefold())
