"""Reading the topics that an analyst brings: names, descriptions and headings."""

import os
import re
from collections.abc import Hashable
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from ntma.corpus import Upload, read_corpus
from ntma.corpus.wording import quoted_list
from ntma.errors import InputError
from ntma.study.codes import Code, checked_codes, without_other
from ntma.study.study import Study

# Column names for each field, likeliest first.
HEADERS = {
    "name": "name, subtopic, topic, label, subtheme, subcode, subcategory, code, theme, thema, thème, tema, "
    "nom, nombre, naam",
    "description": "description, definition, meaning, note, beschreibung, descripción, omschrijving",
    "heading": "heading, net, parent, section, group, category, theme, topic, domain, area, dimension, "
    "kategorie, catégorie, categoría, categorie",
}
_ABOVE = ("parent", "main", "net")  # "Parent code" is a heading

FrameSource: TypeAlias = str | os.PathLike[str] | Upload | pd.DataFrame | Study


def read_code_frame(source: FrameSource) -> list[Code]:
    """From a CSV or Excel file, a DataFrame, or an earlier study or its folder, for `code_frame=`."""
    return code_frame_and_notes(source)[0]


def code_frame_and_notes(source: FrameSource) -> tuple[list[Code], list[str]]:
    """The notes name the rows and columns that were left out."""
    if isinstance(source, str | os.PathLike) and Path(source).is_dir():
        source = Study.open(Path(source))
    if isinstance(source, Study):
        source = source.code_frame
    if not isinstance(source, pd.DataFrame):
        source = _with_first_row(read_corpus(source, label=None, date=None, unit=None, segments=None).table)
    cells = source.astype("str").fillna("").map(lambda cell: " ".join(cell.split()))
    worded = [name for name in cells if not cells[name].str.fullmatch(r"[\d.]*").all()]  # not code numbers
    columns = _columns_by_field(cells[worded])
    codes, notes = without_other(_codes_in(cells, columns))
    if not codes:
        raise InputError("The code frame holds no topics. Give a name a row, with a description if you like.")
    if unused := [name for name in worded if name not in columns.values()]:
        notes.append(
            f"Left out of the code frame: {quoted_list(unused)}. It has names, descriptions and headings."
        )
    return checked_codes(codes), notes


def _with_first_row(table: pd.DataFrame) -> pd.DataFrame:
    """A bare list of names looks like a table with a header, whose first topic would be lost."""
    known = {word for words in HEADERS.values() for word in words.split(", ")}
    if any(_header_word(name) in known or re.fullmatch(r"text|Column \d+", name) for name in table):
        return table
    return pd.DataFrame([list(table), *table.to_numpy().tolist()])


def _header_word(column: object) -> str:
    """The word that tells: "Topic name" is a name, and "Code description" a description."""
    words = re.findall(r"[^\W_]+", str(column).casefold().replace("sub-", "sub").replace("sub ", "sub"))
    if not words:
        return ""
    if words[0] in _ABOVE:
        return "parent"
    return re.sub("ies$", "y", words[-1]).removesuffix("s")


def _columns_by_field(cells: pd.DataFrame) -> dict[str, Hashable]:
    free = list(cells)
    columns: dict[str, Hashable] = {}
    for field, words in HEADERS.items():
        for word in words.split(", "):
            named = [name for name in free if _header_word(name) == word]
            if named and field not in columns:
                columns[field] = named[0]
                free.remove(named[0])
    is_category = "heading" in columns and _header_word(columns["heading"]) != "heading"
    if "name" not in columns and is_category and not (free and _groups_rows(cells[columns["heading"]])):
        columns["name"] = columns.pop("heading")  # as in `Category,Description`
    if "name" not in columns and "description" in columns and not free:
        columns["name"] = columns.pop("description")  # as in `Code,Description`, where the codes are numbers
    if "name" not in columns:  # then the columns come in the order of the fields
        return columns | dict(zip([field for field in HEADERS if field not in columns], free, strict=False))
    grouping = [
        name for name in free if _groups_rows(cells[name]) and _is_left_of(name, columns["name"], cells)
    ]
    if grouping:
        columns.setdefault("heading", grouping[0])
    return columns


def _groups_rows(cells: pd.Series) -> bool:
    """A heading is repeated beside its topics, or written once above them."""
    return bool(cells.duplicated().any() or (cells == "").any())


def _is_left_of(column: Hashable, other: Hashable, cells: pd.DataFrame) -> bool:
    return list(cells).index(column) < list(cells).index(other)


def _codes_in(cells: pd.DataFrame, columns: dict[str, Hashable]) -> list[Code]:
    if "name" not in columns:
        return []
    frame = pd.DataFrame({field: cells[columns[field]] if field in columns else "" for field in HEADERS})
    if "heading" in columns and _is_left_of(columns["heading"], columns["name"], cells):
        frame["heading"] = frame["heading"].where(frame["heading"] != "").ffill().fillna("")
    return [Code(*row) for row in frame.itertuples(index=False) if row.name or row.description]
