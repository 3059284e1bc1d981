"""SPSS and Stata files, with their variable labels, value labels and declared missing values."""

import json
import subprocess
import sys
from itertools import takewhile
from pathlib import Path
from typing import Any

import pandas as pd

from ntma.corpus.names import RATING, VERDICT, has_word
from ntma.corpus.ratings import worded_scale
from ntma.corpus.sources import File
from ntma.corpus.table import MAX_CELLS, Table, cell_text, check_size, typed_column, unique_names
from ntma.corpus.values import fold, is_number

_PARSER = Path(__file__).with_name("readstat_process.py")


def read_statistics(file: File, kind: str) -> Table:
    """`kind` is "sav", "por" or "dta"."""
    command = [sys.executable, "-P", str(_PARSER), kind, str(MAX_CELLS)]
    child = subprocess.run(command, input=file.read(), capture_output=True, check=False)
    if child.returncode:
        last_line = child.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise ValueError(last_line.partition(": ")[2] or "its structure is broken")
    parsed = json.loads(child.stdout)
    check_size(*parsed["shape"])
    table = Table(pd.DataFrame())
    names = unique_names(variable["name"] for variable in parsed["variables"])
    pairs = zip(names, parsed["variables"], strict=True)
    table.frame = pd.DataFrame({name: _column(name, variable, table) for name, variable in pairs})
    return table


def _column(name: str, variable: dict[str, Any], table: Table) -> pd.Series:
    """The cells. The variable's question, scale and missing codes are entered in `table`."""
    cells = variable["cells"]
    if question := " ".join(variable["question"].split()):
        table.descriptions[name] = question
    values = set(filter(cell_text, set(cells))) if variable["missing"] or variable["value_labels"] else set()
    declared = {value for value in values for low, high in variable["missing"] if low <= value <= high}
    words = {code: label.strip() for code, label in variable["value_labels"] if label.strip()}
    answers = values - declared
    # Where only its ends have words, a scale keeps its numbers.
    if not answers <= words.keys() or any(is_number(words[code]) for code in answers):
        words = {}
    if declared:
        table.missing_codes[name] = [words.get(code) or cell_text(code) for code in sorted(declared)]
    steps = _steps({code: word for code, word in words.items() if code not in declared})
    is_rating = variable["is_ordinal"] or has_word(f"{name} {question}", (*RATING, *VERDICT))
    if len(set(map(fold, steps))) == len(steps) > 2 and (is_rating or worded_scale(steps)):
        table.scales[name] = steps
    return typed_column([words.get(cell, cell) for cell in cells])


def _steps(words: dict[Any, str]) -> list[str]:
    """The labels of the codes that count up from 0 or 1, which leaves out a 9 for "Don't know"."""
    return [words[code] for code in takewhile(words.__contains__, range(0 not in words, len(words) + 1))]
