"""Choose the reader for one file, and combine several files into one table.

To add a format, write a function from a `File` to a `Table` in this folder, and enter it in `_READERS`.
"""

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial

import pandas as pd

from ntma.corpus.formats.chats import holds_chat, is_slack_export, is_whatsapp, read_slack, read_whatsapp
from ntma.corpus.formats.delimited import DELIMITED, DelimitedFile
from ntma.corpus.formats.documents import document_text, html_table
from ntma.corpus.formats.frames import parquet_chunks, read_parquet, stack
from ntma.corpus.formats.grid import read_grid
from ntma.corpus.formats.mail import is_mail, read_mail
from ntma.corpus.formats.nested import holds_json_lines, json_lines_chunks, read_nested
from ntma.corpus.formats.references import BIBTEX, is_tagged, name_tagged_columns, read_bibtex, read_tagged
from ntma.corpus.formats.statistics import read_statistics
from ntma.corpus.formats.transcripts import (
    SUBTITLES,
    is_transcript,
    read_subtitles,
    read_transcript,
    transcript_table,
)
from ntma.corpus.formats.workbooks import read_workbook
from ntma.corpus.names import SPLIT_VALUES
from ntma.corpus.sources import File, archive_files, gunzipped, naming_read_errors
from ntma.corpus.table import Table, cell_text, unique_names
from ntma.corpus.wording import counted, quoted, quoted_list
from ntma.errors import InputError

Reader = Callable[[File], Table]

_READERS: dict[str, Reader] = {
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".ods"), read_workbook),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), read_nested),
    **dict.fromkeys((".parquet", ".pq"), read_parquet),
    **dict.fromkeys((".sav", ".zsav"), partial(read_statistics, kind="sav")),
    ".por": partial(read_statistics, kind="por"),
    ".dta": partial(read_statistics, kind="dta"),
    **dict.fromkeys((".ris", ".nbib", ".ciw", ".enw"), read_tagged),
    **dict.fromkeys((".bib", ".bibtex"), read_bibtex),
    **dict.fromkeys((".vtt", ".srt"), read_subtitles),
    **dict.fromkeys((".eml", ".mbox", ".mbx"), read_mail),
}
# The content outranks the suffix, which exports get wrong: a tab file named .xls, or records named .txt.
_BY_FIRST_BYTES: dict[bytes, Reader] = {
    **dict.fromkeys((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"), read_workbook),
    b"PAR1\x15": read_parquet,
    **dict.fromkeys((b"$FL2", b"$FL3"), _READERS[".sav"]),
    b"<stata_dta>": _READERS[".dta"],
}
_BY_OPENING: list[tuple[Callable[[str], object], Reader]] = [
    (is_tagged, read_tagged),
    (BIBTEX.match, read_bibtex),
    (SUBTITLES.match, read_subtitles),
    (is_whatsapp, read_whatsapp),
    (is_transcript, read_transcript),
]
_TABLES = (*DELIMITED, ".xls", *_READERS)
_PLAIN = (".txt", ".text", ".md", ".markdown")
_HTML = (".html", ".htm")
_FORMATTED = (*_HTML, ".pdf", ".docx")
SUFFIXES = (*_TABLES, *_PLAIN, *_FORMATTED, ".zip", ".gz")
_SAVE_AS = {
    **dict.fromkeys((".sas7bdat", ".xpt", ".rds", ".rda", ".rdata", ".numbers", ".pkl", ".pickle"), "CSV"),
    **dict.fromkeys((".xml", ".db", ".sqlite", ".dbf", ".mdb", ".accdb", ".feather", ".arrow"), "CSV"),
    **dict.fromkeys((".doc", ".rtf", ".odt", ".pages", ".pptx", ".epub"), "docx, PDF or text"),
    **dict.fromkeys((".msg", ".pst", ".ost", ".olm"), ".eml, .mbox or CSV"),
    **dict.fromkeys((".7z", ".rar", ".tar", ".tgz", ".bz2", ".xz"), "a zip"),
}
_OPENING_CHARACTERS = 4_000
_CONTROL_CHARACTER = re.compile("[\0-\x08\x0e-\x19]")
_CHAT_NAME = re.compile("chat|whatsapp", re.I)
_JSON = re.compile(r'\s*(\[\s*)?\{\s*"')
_MAX_NAMED_PROBLEMS = 50


def read_file(file: File, sheet: str | int | None) -> Table:
    if file.suffix == ".gz":
        file = gunzipped(file)
    with naming_read_errors(file):
        if file.suffix == ".zip":
            return read_files([file], sheet)
        reader = _reader(file)
        return read_workbook(file, sheet) if reader is read_workbook else reader(file)


def file_chunks(file: File, sheet: str | int | None, rows: int) -> Iterator[Table]:
    with naming_read_errors(file):
        reader = None if file.suffix in (".gz", ".zip") else _reader(file)
        if reader is _read_delimited:
            yield from map(name_tagged_columns, DelimitedFile(file).chunks(rows))
        elif reader is read_parquet:
            yield from parquet_chunks(file, rows)
        elif reader is read_nested and holds_json_lines(file):
            yield from json_lines_chunks(file, rows)
        else:
            yield read_file(file, sheet)


def read_files(files: Sequence[File], sheet: str | int | None) -> Table:
    """Documents become a row each, and tables are stacked. An unreadable file is named and left out."""
    problems: list[str] = []
    files = [
        member
        for file in files
        for member in (archive_files(file, problems) if file.suffix == ".zip" else [file])
    ]
    if is_slack_export(files):
        return read_slack(files, [f"Left out: {problem}" for problem in problems])
    wanted, are_tables = _files_to_read(files)
    read: dict[int, Table | str] = {}
    for position, file in enumerate(wanted):
        try:
            with naming_read_errors(file):
                read[position] = read_file(file, sheet) if are_tables else document_text(file)
        except InputError as error:
            problems.append(str(error))
    if not read:
        cause = problems[0] if problems else f"ntma reads {', '.join(SUFFIXES)}."
        raise InputError(f"There is no readable file among {counted(len(files), 'file')}. {cause}")

    kept = [wanted[position] for position in read]
    parts: list = list(read.values())
    if are_tables:
        table = _stacked(kept, parts)
    elif all(map(is_transcript, parts)):
        table = _stacked(kept, list(map(transcript_table, parts)))
    else:
        table = _documents(kept, parts)
    table.notes += [f"Left out: {problem}" for problem in problems[:_MAX_NAMED_PROBLEMS]]
    if len(problems) > _MAX_NAMED_PROBLEMS:
        table.notes.append(
            f"Left out: {counted(len(problems) - _MAX_NAMED_PROBLEMS, 'more unreadable file')}."
        )
    chosen = set(map(id, wanted))
    if others := [file.name for file in files if id(file) not in chosen]:
        kind = "tables" if are_tables else "documents"
        table.notes.append(f"Left out, as not among the {kind}: {quoted_list(others, 20)}.")
    return table


def _files_to_read(files: Sequence[File]) -> tuple[list[File], bool]:
    """The tables or else the documents, whichever are more, and whether they are tables."""
    plain = [file for file in files if file.suffix == ".txt"]
    named = [file for file in plain if len(plain) == 1 or _CHAT_NAME.search(file.name)]
    if chats := [file for file in named if is_whatsapp(_opening(file))]:
        return chats, True  # the other files were sent in them
    tables = [file for file in files if _is_table(file)]
    documents = [file for file in files if _is_document(file)]
    proper = [
        file for file in documents if not file.path.stem.lower().startswith(("readme", "licen", "_succ"))
    ]
    if tables and len(tables) >= len(set(map(id, proper)) - set(map(id, tables))):
        return tables, True
    return proper or documents, False


def _opening(file: File) -> str:
    with suppress(InputError, OSError):  # said later, when the file is read
        return file.text(_OPENING_CHARACTERS)
    return ""


def _reader(file: File) -> Reader:
    start = file.read(64)
    if not start:
        raise InputError(f"{quoted(file.name)} is empty. Choose a file with texts in it.")
    if file.suffix in _SAVE_AS:
        raise InputError(
            f"ntma does not read {file.suffix} files. Save {quoted(file.name)} as {_SAVE_AS[file.suffix]}."
        )
    if file.suffix in _HTML or (file.suffix == ".xls" and start.lstrip(b"\xef\xbb\xbf \t\r\n")[:1] == b"<"):
        return _read_page
    if file.suffix in _FORMATTED:
        return _read_document
    by_bytes = (reader for first, reader in _BY_FIRST_BYTES.items() if start.startswith(first))
    if reader := next(by_bytes, None) or _READERS.get(file.suffix):
        return reader
    opening = file.text(_OPENING_CHARACTERS)
    has_wide_mark = start.startswith((b"\xff\xfe", b"\xfe\xff"))
    unknown_and_binary = file.suffix not in SUFFIXES and b"\0" in file.read(1024) and not has_wide_mark
    if unknown_and_binary or len(_CONTROL_CHARACTER.findall(opening)) > 2 + len(opening) / 100:
        raise file.not_text()
    if file.suffix in DELIMITED and holds_chat(list(csv.reader(opening.split("\n")))):
        return _read_resaved_chat
    if file.suffix in (*DELIMITED, ".md", ".markdown"):  # a README may well cite something in BibTeX
        return _read_delimited
    if is_mail(opening):  # only by itself: a folder of posts with headers is read a document a file
        return read_mail
    return _record_reader(opening) or (read_nested if _JSON.match(opening) else _read_delimited)


def _record_reader(opening: str) -> Reader | None:
    return next((reader for recognises, reader in _BY_OPENING if recognises(opening)), None)


def _read_delimited(file: File) -> Table:
    return name_tagged_columns(DelimitedFile(file).read())


def _read_resaved_chat(file: File) -> Table:
    with file.open_text(newline="") as stream:
        return read_grid(list(csv.reader(stream)))


def _read_document(file: File) -> Table:
    text = document_text(file)
    return transcript_table(text) if is_transcript(text) else _documents([file], [text])


def _read_page(file: File) -> Table:
    if grid := html_table(file):
        return read_grid(grid)
    if file.suffix not in _HTML:
        raise InputError(f"{quoted(file.name)} is not a real workbook. Open it and save it as xlsx or CSV.")
    return _read_document(file)


def _is_table(file: File) -> bool:
    """Chats and bibliographies are exported as .txt, in several files or in a zip."""
    if file.suffix != ".txt":
        return file.name.lower().removesuffix(".gz").endswith(_TABLES)
    opening = _opening(file)
    return bool(_record_reader(opening)) or opening.startswith("PT\tAU\t")


def _is_document(file: File) -> bool:
    return file.suffix in (*_PLAIN, *_FORMATTED, "") or file.suffix[1:].isdecimal()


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
    stacked = stack(frames)
    notes = [f"Stacked {counted(len(tables), 'table')}."]
    if partial := [name for name in stacked if not all(name in frame for frame in frames)]:
        notes.append(f"Some of the files lack these columns: {quoted_list(partial)}.")
    origins = _origins(files)
    for name, values in origins.items():
        repeated = pd.Series(values, dtype="str").repeat([len(frame) for frame in frames])
        stacked[unique_names([*stacked, name])[-1]] = repeated.reset_index(drop=True)
    shared = [note for note in tables[0].notes if all(note in table.notes for table in tables)]
    notes += shared
    for file, table in zip(files, tables, strict=True):
        notes += [f"{file.name}: {note}" for note in table.notes if note not in shared]
    whole = Table(stacked, notes[:_MAX_NAMED_PROBLEMS], lacks_null=all(table.lacks_null for table in tables))
    for table in tables:
        whole.descriptions |= table.descriptions
        whole.scales |= table.scales
        whole.missing_codes |= table.missing_codes
    stated = [
        role for role in tables[0].roles.items() if all(role in table.roles.items() for table in tables)
    ]
    whole.roles = {role: name for role, name in stated if role not in origins}
    return whole
