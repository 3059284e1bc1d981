"""Run as a program: an SPSS or Stata file on standard input becomes JSON on standard output.

One wrong byte can crash ReadStat, which must not take the app down with it.
"""

import io
import json
import re
import sys
from functools import partial
from typing import Any

import pyreadstat

_UNDECLARED_STATA = re.compile(rb"(?!<stata_dta>)|<stata_dta><header><release>117")  # up to Stata 13


def parse(content: bytes, kind: str, most_cells: int) -> dict[str, Any]:
    """Where the encoding is not declared, or not kept to, each character of a string stands for one byte."""
    if kind != "dta" or not _UNDECLARED_STATA.match(content):
        try:
            return _parse(content, kind, most_cells) | {"is_decoded": True}
        except (pyreadstat.ReadstatError, UnicodeError):
            if kind == "por":  # its reader takes no encoding
                raise
    return _parse(content, kind, most_cells, encoding="ISO-8859-1") | {"is_decoded": False}


def _parse(content: bytes, kind: str, most_cells: int, **encoding: str) -> dict[str, Any]:
    """Gives no variables if the file has too many cells."""
    read = partial(getattr(pyreadstat, f"read_{kind}"), output_format="dict", **encoding)
    _, about = read(io.BytesIO(content), metadataonly=True)
    shape = about.number_rows or 0, about.number_columns
    if shape[0] * shape[1] > most_cells:
        return {"shape": shape, "variables": []}
    options = {"user_missing": True} if kind == "sav" else {}  # the others' missing values are no numbers
    columns, about = read(io.BytesIO(content), **options)
    variables = [
        {
            "name": name,
            "cells": list(cells),
            "question": about.column_names_to_labels.get(name) or "",
            "value_labels": list(about.variable_value_labels.get(name, {}).items()),
            "missing": [(span["lo"], span["hi"]) for span in about.missing_ranges.get(name, [])],
            "is_ordinal": about.variable_measure.get(name) == "ordinal",
        }
        for name, cells in columns.items()
    ]
    return {"shape": shape, "variables": variables}


if __name__ == "__main__":
    sys.stdout.write(json.dumps(parse(sys.stdin.buffer.read(), sys.argv[1], int(sys.argv[2])), default=str))
