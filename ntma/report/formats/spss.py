"""The coded data as an SPSS file, with variable and value labels."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import pandas as pd
import pyreadstat

from ntma.report.coded import HEADING, CodedData
from ntma.report.formats.sheets import plain_heading
from ntma.report.workbook import cell_kind
from ntma.study import Study

# SPSS's limits, in bytes
_NAME = 64
_VARIABLE_LABEL = 255
_VALUE_LABEL = 120
_TEXT = 32_767
_KEYWORDS = {"all", "and", "by", "eq", "ge", "gt", "le", "lt", "ne", "not", "or", "to", "with"}
_YES_OR_NO = {0: "No", 1: "Yes"}


class _Variable(NamedTuple):
    name: str
    label: str
    cells: pd.Series
    value_labels: dict[int, str] | None = None


def _cut(text: str, n_bytes: int) -> str:
    encoded = text.replace("\0", " ").encode(errors="replace")
    if len(encoded) <= n_bytes:
        return encoded.decode()
    return encoded[: n_bytes - 3].decode(errors="ignore") + "…"


def _legal_name(heading: str, taken: set[str]) -> str:
    """The label keeps the heading whole, so the name can make do with ASCII, which every reader takes."""
    letters = unicodedata.normalize("NFKD", heading).encode("ascii", "ignore").decode()
    stem = re.sub(r"\W+", "_", letters).strip("_")[: _NAME - 8]
    if not stem[:1].isalpha() or stem.lower() in _KEYWORDS:
        stem = f"v{stem}"
    names = (stem if number == 1 else f"{stem}_{number}" for number in count(1))
    return next(name for name in names if name.lower() not in taken)


def _numbered(name: str, label: str, levels: pd.Series) -> _Variable:
    """Categories become 1, 2, 3 in their order."""
    codes = (levels.cat.codes + 1.0).where(levels.notna())
    return _Variable(name, label, codes, dict(enumerate(map(str, levels.cat.categories), 1)))


def _has_one_group_a_row(study: Study, column: str) -> bool:
    """Unlike a list of tags, or ids that hardly repeat."""
    names = study.group_names(column)
    return 2 * len(names) <= len(study.corpus) and names.equals(study.levels(column).cat.categories)


def _input_variable(study: Study, name: str, column: str, typed: pd.Series) -> _Variable:
    """Groups, numbers and dates go as the report read them, and any other column as it was typed."""
    label = study.corpus.descriptions.get(column, column)
    rows = typed.index - 1
    kind = study.columns["kind"].get(column)
    if kind == "category" and _has_one_group_a_row(study, column):
        return _numbered(name, label, study.levels(column).iloc[rows])
    if kind in ("number", "date"):
        values = study.values(column).iloc[rows]
        steps = study.corpus.roles.scale if column == study.label_column else None
        return _Variable(name, label, values, _scale_labels(values, typed) if steps else None)
    texts = typed.astype("str").replace("", None)
    if texts.notna().any() and cell_kind(texts.dropna()) == "number":
        return _Variable(name, label, texts.astype(float))
    return _Variable(name, label, texts)


def _scale_labels(scores: pd.Series, typed: pd.Series) -> dict[int, str]:
    """The words that each step of a rating was given in."""
    words = pd.Series(typed.to_numpy(), scores.to_numpy())
    return words[words.index.notna() & ~words.index.duplicated()].sort_index().astype("str").to_dict()


def _variables(data: CodedData) -> Iterator[_Variable]:
    table = data.table
    whole = max(data.studies, key=lambda study: len(study.corpus))
    yield _Variable(table.index.name, "Document number", table.index.to_series().astype(float))
    taken = {heading.partition(" ")[0] for heading in table.columns.drop(list(data.inputs))}
    taken.add(table.index.name)
    for heading, cells in table.items():
        if heading in data.inputs:
            name = _legal_name(heading, taken)
            taken.add(name.lower())
            yield _input_variable(whole, name, data.inputs[heading], cells)
            continue
        name = heading.partition(" ")[0]
        label = plain_heading(heading)
        if (parts := HEADING.fullmatch(heading)) and parts["question"]:
            label += f" – {data.studies[int(parts['question']) - 1].question}"
        if isinstance(cells.dtype, pd.CategoricalDtype):
            yield _numbered(name, label, cells)
        elif cells.dtype.kind == "i":
            yield _Variable(name, label, cells.astype(float), _YES_OR_NO)
        else:
            yield _Variable(name, label, cells)


def _storable(cells: pd.Series) -> pd.Series:
    if cells.dtype.kind not in "fM":
        cells = cells.astype("str").fillna("").map(lambda text: _cut(text, _TEXT))
    return cells.reset_index(drop=True)


def _measure(variable: _Variable) -> str:
    return "scale" if variable.cells.dtype.kind in "fM" and not variable.value_labels else "nominal"


def render(data: CodedData) -> bytes:
    variables = list(_variables(data))
    labelled = {variable.name: variable.value_labels for variable in variables if variable.value_labels}
    with TemporaryDirectory() as scratch:
        path = Path(scratch, "coded.sav")
        pyreadstat.write_sav(
            pd.DataFrame({variable.name: _storable(variable.cells) for variable in variables}),
            str(path),
            column_labels=[_cut(variable.label, _VARIABLE_LABEL) for variable in variables],
            variable_value_labels={
                name: {code: _cut(words, _VALUE_LABEL) for code, words in labels.items()}
                for name, labels in labelled.items()
            },
            variable_measure={variable.name: _measure(variable) for variable in variables},
            variable_format=dict.fromkeys([*labelled, variables[0].name], "F8.0"),
            row_compress=True,
        )
        return path.read_bytes()
