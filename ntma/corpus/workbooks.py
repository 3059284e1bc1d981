"""Excel and OpenDocument workbooks."""

import re
import zipfile

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from ntma.corpus.body import read_grid
from ntma.corpus.columns import fold
from ntma.corpus.sources import File, open_archive
from ntma.corpus.table import Table, check_size
from ntma.corpus.wording import listed, quoted
from ntma.errors import InputError

_CELL_ADDRESS = re.compile(rb""" r=["']([A-Z]{1,3})(\d{1,7})["'][^<>]{0,80}[^/<>]?(?<!/)>""")


def read_workbook(file: File, sheet: str | int | None) -> Table:
    """Without a choice, the visible sheet with the most text is read: the first is often a cover."""
    if file.read(2) == b"PK":
        with open_archive(file) as archive:
            _check_extent(archive)
    with file.open() as stream:
        workbook = CalamineWorkbook.from_filelike(stream)
    worksheets = [entry for entry in workbook.sheets_metadata if entry.typ == SheetTypeEnum.WorkSheet]
    names = [entry.name for entry in worksheets]
    visible = [entry.name for entry in worksheets if entry.visible == SheetVisibleEnum.Visible]
    candidates = (visible or names) if sheet is None else [_find_sheet(names, sheet)]
    grids = (
        (name, workbook.get_sheet_by_name(name, load_merged_cells=False).to_python()) for name in candidates
    )
    name, grid = max(grids, key=lambda pair: _text_size(pair[1])) if len(candidates) > 1 else next(grids)

    table = read_grid(grid)
    table.sheets, table.sheet = names, name
    if sheet is None and len(names) > 1:
        others = listed(other for other in names if other != name)
        table.notes.insert(
            0, f"Read the sheet {quoted(name)}, which has the most text. The others are {others}."
        )
    return table


def _find_sheet(names: list[str], wanted: str | int) -> str:
    """By name, or else by position from 1."""
    numbered = {str(position): name for position, name in enumerate(names, start=1)}
    known = numbered | {fold(name): name for name in names}
    if fold(str(wanted)) not in known:
        raise InputError(f"There is no sheet {quoted(wanted)}. The sheets are {listed(names, 30)}.")
    return known[fold(str(wanted))]


def _text_size(grid: list[list]) -> int:
    return sum(map(len, {cell for row in grid for cell in row if isinstance(cell, str)}))


def _check_extent(archive: zipfile.ZipFile) -> None:
    """calamine allocates the whole rectangle, so one value in a far corner would exhaust memory."""
    for name in archive.namelist():
        if "worksheets/" in name and name.endswith(".xml"):
            last_row, last_column = 0, b"A"
            with archive.open(name) as stream:
                while block := stream.read(1 << 24):
                    addresses = _CELL_ADDRESS.findall(block)
                    last_row = max(last_row, *map(int, {row for _, row in addresses}), 0)
                    letters = {last_column, *(column for column, _ in addresses)}
                    last_column = max(letters, key=lambda column: (len(column), column))
            width = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(last_column)))
            check_size(last_row, width)
