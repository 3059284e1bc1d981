"""SPSS and Stata files, with their variable labels, value labels and declared missing values."""

from collections.abc import Callable
from itertools import takewhile
from typing import Any

import pandas as pd
import pyreadstat

from ntma.corpus.formats.frames import read_frame
from ntma.corpus.names import RATING, VERDICT, mentions
from ntma.corpus.ratings import worded_scale
from ntma.corpus.sources import File
from ntma.corpus.table import Table, as_text, cell_text, check_size
from ntma.corpus.values import is_number


def read_spss(file: File) -> Table:
    return _read(file, pyreadstat.read_sav, user_missing=True)


def read_portable(file: File) -> Table:
    return _read(file, pyreadstat.read_por)


def read_stata(file: File) -> Table:
    return _read(file, pyreadstat.read_dta)


def _read(file: File, parse: Callable[..., tuple[pd.DataFrame, Any]], **options: bool) -> Table:
    with file.open() as stream:
        _, about = parse(stream, metadataonly=True)
        check_size(about.number_rows or 0, about.number_columns)
        stream.seek(0)
        frame, about = parse(stream, **options)
    table = read_frame(frame.replace("", None))
    for variable, name in zip(frame, list(table.frame), strict=True):
        if question := " ".join((about.column_names_to_labels.get(variable) or "").split()):
            table.descriptions[name] = question
        declared = _declared_missing(table.frame[name], about.missing_ranges.get(variable, []))
        labels = about.variable_value_labels.get(variable, {})
        words = {code: label.strip() for code, label in labels.items() if label.strip()}
        answers = set(table.frame[name].dropna()) - declared if words else set()
        # Where only its ends have words, a scale keeps its numbers.
        if answers and answers <= words.keys() and not any(is_number(words[code]) for code in answers):
            spelled = {cell_text(code): word for code, word in words.items()}
            table.frame[name] = as_text(table.frame[name]).replace(spelled | {"": None}).astype("str")
            is_ordinal = about.variable_measure.get(variable) == "ordinal"
            steps = _steps({code: word for code, word in words.items() if code not in declared})
            is_rating = mentions(f"{name} {question}", (*RATING, *VERDICT)) or worded_scale(steps)
            if len(set(map(str.casefold, steps))) == len(steps) > 2 and (is_ordinal or is_rating):
                table.scales[name] = steps
        else:
            words = {}
        if declared:
            table.missing_codes[name] = [words.get(code) or cell_text(code) for code in sorted(declared)]
    return table


def _declared_missing(cells: pd.Series, ranges: list[dict[str, Any]]) -> set[Any]:
    values = cells.dropna().unique().tolist() if ranges and cells.dtype.kind != "M" else []
    return {value for value in values for span in ranges if span["lo"] <= value <= span["hi"]}


def _steps(words: dict[Any, str]) -> list[str]:
    """The labels of the codes that count up from 0 or 1, which leaves out a 9 for "Don't know"."""
    return [words[code] for code in takewhile(words.__contains__, range(0 not in words, len(words) + 1))]
