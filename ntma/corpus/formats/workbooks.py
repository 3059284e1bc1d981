"""Excel and OpenDocument workbooks."""

import io
import re
import zipfile
from bisect import bisect

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from ntma.corpus.formats.grid import read_grid
from ntma.corpus.sources import File, open_archive
from ntma.corpus.table import Table, check_size
from ntma.corpus.values import fold
from ntma.corpus.wording import quoted, quoted_list
from ntma.errors import InputError

_CELL_ADDRESS = re.compile(rb""" r=["']([A-Z]{1,3})(\d{1,7})["'][^<>]{0,80}[^/<>]?(?<!/)>""")
_ROW_NUMBER = re.compile(rb"""(<(?:\w+:)?(?:c|row) (?:[^<>]*? )?r=["'][A-Z]*)(\d+)""")
_MOST_EMPTY_ROWS = 10_000


def read_workbook(file: File, sheet: str | int | None = None) -> Table:
    """Without a choice, the visible sheet with the most text is read: the first is often a cover."""
    if file.read(2) == b"PK":
        file = _without_wide_gaps(file)
    with file.open() as stream:
        workbook = CalamineWorkbook.from_filelike(stream)
    worksheets = [entry for entry in workbook.sheets_metadata if entry.typ == SheetTypeEnum.WorkSheet]
    names = [entry.name for entry in worksheets]
    visible = [entry.name for entry in worksheets if entry.visible == SheetVisibleEnum.Visible]
    candidates = (visible or names) if sheet is None else [_find_sheet(names, sheet)]
    grids = ((name, _cells(workbook, name)) for name in candidates)
    name, grid = max(grids, key=lambda pair: _text_size(pair[1])) if len(candidates) > 1 else next(grids)

    table = read_grid(grid)
    table.sheets = names
    table.sheet = name
    if sheet is None and len(names) > 1:
        others = quoted_list(other for other in names if other != name)
        table.notes.insert(
            0, f"Read the sheet {quoted(name)}, which has the most text. The others are {others}."
        )
    return table


def _cells(workbook: CalamineWorkbook, name: str) -> list[list]:
    sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
    try:
        return sheet.to_python()
    except BaseException as error:
        if "TimeDelta" not in str(error):  # calamine panics
            raise
        raise InputError(
            f"In the sheet {quoted(name)}, a cell that is formatted as a date holds a number far outside the "
            "calendar. Spreadsheets show it as ####. Clear it, or format it as a number."
        ) from None


def _find_sheet(names: list[str], wanted: str | int) -> str:
    """By name, or else by position from 1."""
    numbered = {str(position): name for position, name in enumerate(names, start=1)}
    known = numbered | {fold(name): name for name in names}
    if fold(str(wanted)) not in known:
        raise InputError(f"There is no sheet {quoted(wanted)}. The sheets are {quoted_list(names, 30)}.")
    return known[fold(str(wanted))]


def _text_size(grid: list[list]) -> int:
    return sum(map(len, {cell for row in grid for cell in row if isinstance(cell, str)}))


def _without_wide_gaps(file: File) -> File:
    """calamine allocates a sheet's whole rectangle, so a value far below the table is moved up to it."""
    with open_archive(file) as archive:
        sheets = [name for name in archive.namelist() if "worksheets/" in name and name.endswith(".xml")]
        used = {name: _used_rows(archive, name) for name in sheets}
        sparse = {name for name, rows in used.items() if max(rows, default=0) - len(rows) > _MOST_EMPTY_ROWS}
        if not sparse:
            return file
        with zipfile.ZipFile(copy := io.BytesIO(), "w") as packed:
            for name in archive.namelist():
                content = archive.read(name)
                packed.writestr(name, _renumbered(content) if name in sparse else content)
    return File(file.name, copy.getvalue())


def _used_rows(archive: zipfile.ZipFile, name: str) -> set[int]:
    rows: set[int] = set()
    columns = {b"A"}
    with archive.open(name) as stream:
        while block := stream.read(1 << 24):
            addresses = _CELL_ADDRESS.findall(block)
            rows.update(map(int, {row for _, row in addresses}))
            columns.update(column for column, _ in addresses)
    last = max(columns, key=lambda column: (len(column), column))
    check_size(max(rows, default=0), sum((letter - 64) * 26**i for i, letter in enumerate(reversed(last))))
    return rows


def _renumbered(sheet: bytes) -> bytes:
    """One empty row is left of each gap."""
    rows = {int(row) for _, row in _CELL_ADDRESS.findall(sheet)}
    kept = sorted(rows | {row + 1 for row in rows})
    return _ROW_NUMBER.sub(lambda cell: b"%s%d" % (cell[1], max(1, bisect(kept, int(cell[2])))), sheet)
