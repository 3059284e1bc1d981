"""Reading the topics that an analyst brings: names, descriptions and headings."""

import os
import re
from pathlib import Path

import pandas as pd

from ntma.corpus import Upload, read_corpus
from ntma.errors import InputError
from ntma.study.codes import Code, checked_codes
from ntma.study.study import Study

# Column names for each field, likeliest first.
HEADERS = {
    "name": "name, topic, label, subtheme, subcode, code, theme, thema, thème, tema, nom, nombre, naam",
    "description": "description, definition, meaning, note, beschreibung, descripción, omschrijving",
    "heading": "heading, net, parent, group, category, theme, kategorie, catégorie, categoría, categorie",
}


def read_code_frame(source: str | os.PathLike[str] | Upload | pd.DataFrame | Study) -> list[Code]:
    """From a CSV or Excel file, a DataFrame, or an earlier study or its folder, for `code_frame=`."""
    if isinstance(source, str | os.PathLike) and Path(source).is_dir():
        source = Study.open(Path(source))
    if isinstance(source, Study):
        source = source.code_frame
    if not isinstance(source, pd.DataFrame):
        source = _with_first_row(read_corpus(source, label=None, date=None, unit=None, segments=None).table)
    if not (codes := _from_table(source)):
        raise InputError("The code frame holds no topics. Give a name a row, with a description if you like.")
    return codes


def _with_first_row(table: pd.DataFrame) -> pd.DataFrame:
    """A bare list of names looks like a table with a header, whose first topic would be lost."""
    known = {word for words in HEADERS.values() for word in words.split(", ")}
    if any(_header_word(name) in known or re.fullmatch(r"text|Column \d+", name) for name in table):
        return table
    return pd.DataFrame([list(table), *table.to_numpy().tolist()])


def _header_word(column: object) -> str:
    """The word that tells: "Topic name" is a name, and "Code description" a description."""
    return "".join(re.findall(r"[^\W_]+", str(column).casefold().replace("-", ""))[-1:]).removesuffix("s")


def _from_table(table: pd.DataFrame) -> list[Code]:
    cells = table.astype("str").fillna("").map(lambda cell: " ".join(cell.split()))
    free = [name for name in cells if not cells[name].str.fullmatch(r"[\d.]*").all()]  # not code numbers
    columns = {}
    for role, words in HEADERS.items():
        for word in words.split(", "):
            if role not in columns and (named := [name for name in free if _header_word(name) == word]):
                columns[role] = free.pop(free.index(named[0]))
    if "name" not in columns:  # then the columns come in the order of the fields
        columns |= zip([role for role in HEADERS if role not in columns], free, strict=False)
    if "name" not in columns:
        return []
    frame = pd.DataFrame({role: cells[columns[role]] if role in columns else "" for role in HEADERS})
    if "heading" in columns and cells.columns.get_loc(columns["heading"]) < cells.columns.get_loc(
        columns["name"]
    ):
        # A heading on the left is written once, above its topics.
        frame["heading"] = frame["heading"].where(frame["heading"] != "").ffill().fillna("")
    return checked_codes([Code(*row) for row in frame.itertuples(index=False) if row.name or row.description])
