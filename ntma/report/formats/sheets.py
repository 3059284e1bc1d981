"""The report's tables as a workbook, or as a zip of CSV files."""

import io
import zipfile
from collections.abc import Iterator

import pandas as pd

from ntma.report.content.blocks import Bullets, Data, Document, Paragraph
from ntma.report.tables import csv_bytes, xlsx_bytes
from ntma.report.wording import safe_stem

_WORDED_SECTIONS = ("summary", "methods")


def _tables(document: Document) -> list[Data]:
    return [block for section in document.sections for block in section.blocks if isinstance(block, Data)]


def _prose(document: Document) -> Iterator[tuple[str, str]]:
    for section in document.sections:
        for block in section.blocks if section.key in _WORDED_SECTIONS else ():
            if isinstance(block, Paragraph):
                yield section.title, block.text
            elif isinstance(block, Bullets):
                yield from ((section.title, item) for item in block.items)


def _about(document: Document, tables: dict[str, Data]) -> pd.DataFrame:
    contents = [(name, table.description) for name, table in tables.items()]
    return pd.DataFrame(
        [(document.title, document.byline), *contents, *_prose(document)], columns=["item", "description"]
    )


def render_workbook(document: Document) -> tuple[bytes, list[str]]:
    tables = {table.name: table for table in _tables(document) if not table.zip_only}
    return xlsx_bytes(
        {"About": _about(document, tables)} | {name: table.frame() for name, table in tables.items()}
    ), []


def render_zip(document: Document) -> tuple[bytes, list[str]]:
    tables: dict[str, Data] = {}
    for table in _tables(document):
        stem = safe_stem(table.name).replace("-", "_")
        tables[f"{stem}_{len(tables)}.csv" if f"{stem}.csv" in tables else f"{stem}.csv"] = table
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("about.csv", csv_bytes(_about(document, tables)))
        for name, table in tables.items():
            archive.writestr(name, csv_bytes(table.frame()))
    return file.getvalue(), []
