"""Reading reports back, with other libraries than wrote them."""

import io
import zipfile

import pandas as pd
import pypdfium2
from python_calamine import CalamineWorkbook

from ntma.report import ReportOptions, render_report


def sheet_rows(data):
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    return {
        name: book.get_sheet_by_name(name, load_merged_cells=False).to_python() for name in book.sheet_names
    }


def sheets(data):
    return {name: pd.DataFrame(rows[1:], columns=rows[0]) for name, rows in sheet_rows(data).items()}


def files(data, **options):
    archive = zipfile.ZipFile(io.BytesIO(data))
    return {name: pd.read_csv(archive.open(name), **options) for name in archive.namelist()}


def pdf_text(data):
    return " ".join(page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(data))


def unzipped(data):
    archive = zipfile.ZipFile(io.BytesIO(data))
    members = (archive.read(name) for name in archive.namelist())
    return " ".join(unzipped(member) if member.startswith(b"PK") else member.decode() for member in members)


def contents(study, format, **options):
    """Everything in the file, hidden or not, with its spaces evened out."""
    data = render_report(study, format, ReportOptions(**options)).data
    text = {"pdf": pdf_text, "html": bytes.decode}.get(format, unzipped)(data)
    return " ".join(text.split())
