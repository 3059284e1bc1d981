"""SPSS and Stata files, with their variable labels, value labels and declared missing values."""

import json
import subprocess
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import chardet
import pandas as pd

from ntma.corpus.names import RATING, VERDICT, has_word
from ntma.corpus.ratings import is_off_scale, labelled_scale
from ntma.corpus.sources import File, encoding_notes
from ntma.corpus.table import MAX_CELLS, Table, cell_text, check_size, typed_column, unique_names
from ntma.corpus.values import is_number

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
    variables = parsed["variables"]
    if not parsed["is_decoded"]:
        encoding = _encoding_of(_strings(variables))
        variables = _decoded(variables, encoding)
        table.notes += encoding_notes(encoding)
    names = unique_names(variable["name"] for variable in variables)
    pairs = zip(names, variables, strict=True)
    table.frame = pd.DataFrame({name: _column(name, variable, table) for name, variable in pairs})
    return table


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _strings(inner)


def _encoding_of(strings: Iterable[str]) -> str:
    """A string's fixed width can cut a character of UTF-8 in half, which makes it no other encoding."""
    accented = [text.encode("latin-1") for text in dict.fromkeys(strings) if not text.isascii()]
    broken = sum("\ufffd" in text.decode(errors="replace")[:-1] for text in accented)
    if broken <= len(accented) / 10:
        return "utf-8"
    # A few curly quotes pass for some old code page, which no statistics program wrote.
    found = chardet.detect(b"\n".join(accented), encoding_era=chardet.EncodingEra.MODERN_WEB)
    return found["encoding"] or "cp1252"


def _decoded(value: Any, encoding: str) -> Any:
    if isinstance(value, dict):
        return {key: _decoded(inner, encoding) for key, inner in value.items()}
    if isinstance(value, list):
        return [_decoded(inner, encoding) for inner in value]
    return value.encode("latin-1").decode(encoding, "replace") if isinstance(value, str) else value


def _column(name: str, variable: dict[str, Any], table: Table) -> pd.Series:
    """The cells. The variable's question, scale and missing codes are entered in `table`."""
    cells = variable["cells"]
    if question := " ".join(variable["question"].split()):
        table.descriptions[name] = question
    values = set(filter(cell_text, set(cells))) if variable["missing"] or variable["value_labels"] else set()
    declared = {value for value in values if _is_missing(value, variable)}
    words = {code: label.strip() for code, label in variable["value_labels"] if label.strip()}
    off_scale = {code for code in values & words.keys() if is_off_scale(words[code])}
    answers = values - declared - off_scale
    are_numbers = {code not in words or is_number(words[code]) for code in answers}
    if any(are_numbers):
        declared |= {code for code in off_scale if not min(answers) < code < max(answers)}
    # Where only its ends have words, a scale keeps its codes. Labels such as 0 to 10 outrank theirs.
    if len(are_numbers) > 1 or not answers <= words.keys():
        words = {}
    if declared:
        table.missing_codes[name] = [words.get(code) or cell_text(code) for code in sorted(declared)]
    numbered = {code: word for code, word in words.items() if not isinstance(code, str)}
    labels = {code: word for code, word in numbered.items() if not _is_missing(code, variable)}
    is_ordered = variable["is_ordinal"] or has_word(f"{name} {question}", (*RATING, *VERDICT))
    if not any(are_numbers) and (steps := labelled_scale(labels, is_ordered=is_ordered)):
        table.scales[name] = steps
    return typed_column([words.get(cell, cell) for cell in cells])


def _is_missing(code: Any, variable: dict[str, Any]) -> bool:
    return any(low <= code <= high for low, high in variable["missing"])
