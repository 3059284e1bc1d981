"""Choose the reader for one file, and combine several files into one table."""

from collections import Counter
from collections.abc import Iterator, Sequence

import pandas as pd

from ntma.corpus import sources
from ntma.corpus.body import read_grid
from ntma.corpus.delimited import DelimitedFile
from ntma.corpus.documents import document_text
from ntma.corpus.frames import parquet_chunks, read_frame, read_parquet
from ntma.corpus.markup import Page
from ntma.corpus.names import SPLIT_VALUES
from ntma.corpus.records import holds_json_lines, json_lines_chunks, read_json
from ntma.corpus.sources import File, reading
from ntma.corpus.table import Table, as_text, cell_text, unique_names
from ntma.corpus.wording import counted, listed, quoted
from ntma.corpus.workbooks import read_workbook
from ntma.errors import InputError

_MAX_NAMED_PROBLEMS = 50
_LEADING = b"\xef\xbb\xbf \t\r\n"
_SAVE_AS = {
    **dict.fromkeys((".sav", ".dta", ".sas7bdat", ".rds", ".rdata", ".numbers", ".pkl", ".pickle"), "CSV"),
    **dict.fromkeys((".xml", ".db", ".sqlite", ".feather", ".arrow"), "CSV"),
    **dict.fromkeys((".doc", ".rtf", ".odt", ".pages", ".pptx", ".epub"), "docx, PDF or text"),
    **dict.fromkeys((".7z", ".rar", ".tar", ".tgz", ".bz2", ".xz"), "a zip"),
}


def read_file(file: File, sheet: str | int | None) -> Table:
    if file.suffix == ".gz":
        file = sources.gunzipped(file)
    with reading(file):
        match _format(file):
            case "workbook":
                return read_workbook(file, sheet)
            case "parquet":
                return read_parquet(file)
            case "json":
                return read_json(file)
            case "delimited":
                return DelimitedFile(file).read()
            case "html":
                return _read_page(file)
            case "document":
                return _documents([file], [document_text(file)])
            case _:
                return read_files([file], sheet)


def file_chunks(file: File, sheet: str | int | None, rows: int) -> Iterator[Table]:
    with reading(file):
        kind = None if file.suffix == ".gz" else _format(file)
        if kind == "delimited":
            yield from DelimitedFile(file).chunks(rows)
        elif kind == "parquet":
            yield from parquet_chunks(file, rows)
        elif kind == "json" and holds_json_lines(file):
            yield from json_lines_chunks(file, rows)
        else:
            yield read_file(file, sheet)


def read_files(files: Sequence[File], sheet: str | int | None) -> Table:
    """Documents become a row each, and tables are stacked. An unreadable file is named and left out."""
    problems: list[str] = []
    files = [
        member
        for file in files
        for member in (sources.archive_files(file, problems) if file.suffix == ".zip" else [file])
    ]
    tables = [file for file in files if file.name.lower().removesuffix(".gz").endswith(sources.TABLES)]
    documents = [file for file in files if _is_document(file)]
    proper = [
        file for file in documents if not file.path.stem.lower().startswith(("readme", "licen", "_succ"))
    ]
    are_tables = bool(tables) and len(tables) >= len(proper)
    wanted = tables if are_tables else proper or documents
    read: dict[int, Table | str] = {}
    for position, file in enumerate(wanted):
        try:
            with reading(file):
                read[position] = read_file(file, sheet) if are_tables else document_text(file)
        except InputError as error:
            problems.append(str(error))
    if not read:
        cause = problems[0] if problems else f"ntma reads {', '.join(sources.SUFFIXES)}."
        raise InputError(f"There is no readable file among {counted(len(files), 'file')}. {cause}")

    kept = [wanted[position] for position in read]
    parts: list = list(read.values())
    table = _stacked(kept, parts) if are_tables else _documents(kept, parts)
    table.notes += [f"Left out: {problem}" for problem in problems[:_MAX_NAMED_PROBLEMS]]
    if len(problems) > _MAX_NAMED_PROBLEMS:
        table.notes.append(
            f"Left out: {counted(len(problems) - _MAX_NAMED_PROBLEMS, 'more unreadable file')}."
        )
    chosen = set(map(id, wanted))
    if others := [file.name for file in files if id(file) not in chosen]:
        table.notes.append(
            f"Left out, as not among the {'tables' if are_tables else 'documents'}: {listed(others, 20)}."
        )
    return table


def _format(file: File) -> str:
    """The content outranks the suffix where exports get it wrong, as with a tab file named .xls."""
    start = file.read(64)
    if not start:
        raise InputError(f"{quoted(file.name)} is empty. Choose a file with texts in it.")
    if file.suffix in _SAVE_AS:
        raise InputError(
            f"ntma does not read {file.suffix} files. Save {quoted(file.name)} as {_SAVE_AS[file.suffix]}."
        )
    if file.suffix == ".zip":
        return "archive"
    if file.suffix in sources.HTML or (file.suffix == ".xls" and start.lstrip(_LEADING).startswith(b"<")):
        return "html"
    if file.suffix in sources.FORMATTED:
        return "document"
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return "workbook"
    if file.suffix in sources.PARQUET or start.startswith(b"PAR1\x15"):
        return "parquet"
    if file.suffix in sources.WORKBOOKS and file.suffix != ".xls":
        return "workbook"
    named_json = file.suffix in (".json", *sources.JSON_LINES)
    return (
        "json"
        if named_json or (file.suffix not in sources.DELIMITED and start.startswith((b'{"', b"[{")))
        else "delimited"
    )


def _read_page(file: File) -> Table:
    page = Page(file.text())
    if grid := page.main_table():
        return read_grid(grid)
    if file.suffix not in sources.HTML:
        raise InputError(f"{quoted(file.name)} is not a real workbook. Open it and save it as xlsx or CSV.")
    return _documents([file], [page.text()])


def _is_document(file: File) -> bool:
    return file.suffix in (*sources.PLAIN, *sources.FORMATTED, "") or file.suffix[1:].isdecimal()


def _documents(files: Sequence[File], texts: Sequence[str]) -> Table:
    columns = {**_origins(files), "text": [cell_text(text) or None for text in texts]}
    notes = [
        "Each file is one document." + (" Subfolder names are the labels." if "label" in columns else "")
    ]
    return Table(pd.DataFrame(columns, dtype="str"), notes)


def _origins(files: Sequence[File]) -> dict[str, list[str | None]]:
    """Each file's name, and the first folder that tells files apart, other than a train and test level."""
    columns: dict[str, list[str | None]] = {"file": [cell_text(file.name) for file in files]}
    folders = [file.path.parts[:-1] for file in files]
    for depth in range(max(map(len, folders))):
        level = [cell_text(parts[depth]) if depth < len(parts) else None for parts in folders]
        if len(set(level)) > 1:
            is_split = {name.lower() for name in level if name} <= set(SPLIT_VALUES)
            columns.setdefault("split" if is_split else "label", level)
    return columns


def _stacked(files: Sequence[File], tables: Sequence[Table]) -> Table:
    if len(tables) == 1:
        return tables[0]
    spelling: dict[str, str] = {}
    frames = []
    for table in tables:
        names = [spelling.setdefault(name.casefold(), name) for name in table.frame]
        frames.append(table.frame.set_axis(unique_names(names), axis=1))
    dtypes = {(name, str(dtype)) for frame in frames for name, dtype in frame.dtypes.items()}
    mixed = [name for name, count in Counter(name for name, _ in dtypes).items() if count > 1]
    for frame in frames:
        for name in frame.columns.intersection(mixed):
            frame[name] = as_text(frame[name]).replace("", None)
    stacked = read_frame(pd.concat(frames, ignore_index=True)).frame
    notes = [f"Stacked {counted(len(tables), 'table')}."]
    if partial := [name for name in stacked if not all(name in frame for frame in frames)]:
        notes.append(f"Some of the files lack these columns: {listed(partial)}.")
    for name, values in _origins(files).items():
        repeated = pd.Series(values, dtype="str").repeat([len(frame) for frame in frames])
        stacked[unique_names([*stacked, name])[-1]] = repeated.reset_index(drop=True)
    notes += [
        f"{file.name}: {note}" for file, table in zip(files, tables, strict=True) for note in table.notes
    ]
    descriptions = {name: text for table in tables for name, text in table.descriptions.items()}
    return Table(stacked, notes[:_MAX_NAMED_PROBLEMS], descriptions)
