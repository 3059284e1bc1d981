"""The ways in: a whole corpus, a corpus in chunks, and the demo."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import TypeAlias, Unpack

import pandas as pd

from ntma.corpus.answers import NON_ANSWERS
from ntma.corpus.corpus import Corpus
from ntma.corpus.formats import file_chunks, read_file, read_files
from ntma.corpus.formats.frames import read_frame
from ntma.corpus.matching import with_same_text
from ntma.corpus.roles import GUESS, Guess, RoleOptions, assign_roles
from ntma.corpus.sources import File, Upload, folder_files
from ntma.corpus.table import Table, cell_text
from ntma.corpus.wording import counted, quoted, quoted_list
from ntma.errors import InputError
from ntma.files import ASSETS

Location: TypeAlias = str | os.PathLike[str] | Upload
Source: TypeAlias = Location | Sequence[Location] | pd.DataFrame
MAX_UPLOAD_BYTES = 1_000_000_000
CHUNK_ROWS = 10_000


def read_corpus(source: Source, *, sheet: str | int | None = None, **roles: Unpack[RoleOptions]) -> Corpus:
    """Read a file, folder, archive, DataFrame or `Upload`, or a list of files or uploads.

    `text`, `label`, `task`, `date`, `unit` and `segments` are guessed unless given; None means there is none.
    docs/input-formats.md describes these and the other keywords.
    """
    name, table = _read(source, sheet)
    if table.sheet and len(table.sheets) > 1 and not len(table.frame):
        sheets = quoted_list(table.sheets, 30)
        raise InputError(f"The sheet {quoted(table.sheet)} has no rows of data. The sheets are {sheets}.")
    _check_rows(name, len(table.frame))
    return Corpus.from_table(name, table, roles)


def read_table(source: Source, sheet: str | int | None = None) -> Table:
    """The cells alone, with no roles. A file of codes may have no text."""
    return _read(source, sheet)[1]


def read_chunks(
    source: Source,
    text: str | Sequence[str] | Guess | None = GUESS,
    *,
    likely_text: Sequence[str] = (),
    sheet: str | int | None = None,
    non_answers: Sequence[str] = NON_ANSWERS,
    rows: int = CHUNK_ROWS,
) -> Iterator[Corpus]:
    """Read for scoring: chunks with the same columns, and no role but the text.

    CSV, JSON Lines and Parquet files are never held as one table; anything else is one chunk. Unless
    `text` is given, it is `likely_text` if the file has those columns, or else its only open answers.
    """
    only = source[0] if isinstance(source, list | tuple) and len(source) == 1 else source
    if isinstance(only, str | os.PathLike | Upload) and not _is_folder(only):
        file = _files(only)[0]
        name = _stem(file)
        tables = file_chunks(file, sheet, rows)
    else:
        name, whole = _read(source, sheet)
        tables = iter([whole])
    roles = None
    for table in filter(lambda table: len(table.frame), tables):
        if roles is None:
            only_text = RoleOptions(text=text, label=None, date=None, unit=None, segments=None)
            _, roles, _ = assign_roles(table, only_text | RoleOptions(non_answers=non_answers))
            roles = with_same_text(Corpus(name, table, roles), likely_text, {}).roles
        yield Corpus(name, table, roles)
    _check_rows(name, roles is not None)


def demo() -> Corpus:
    """Reviews of airport lounges, with a rating, groups and dates."""
    path = ASSETS / "demo" / "lounge_reviews.csv"
    corpus = read_corpus(path, text="review", label="rating", date="date", segments=["lounge", "airline"])
    corpus.name = "Airport lounge reviews"
    return corpus


def _read(source: Source, sheet: str | int | None) -> tuple[str, Table]:
    if isinstance(source, pd.DataFrame | pd.Series):
        return "table", read_frame(pd.DataFrame(source))
    locations = list(source) if isinstance(source, list | tuple) else [source]
    if (size := sum(len(item.data) for item in locations if isinstance(item, Upload))) > MAX_UPLOAD_BYTES:
        raise InputError(
            f"The upload takes {size / 1e6:,.0f} MB, and the limit is {MAX_UPLOAD_BYTES / 1e6:,.0f} MB. "
            "Train from the command line, which has no such limit."
        )
    if len(locations) != 1:
        files = [file for location in locations for file in _files(location, keep_folders=True)]
        return counted(len(files), "file"), read_files(_relative(files), sheet)
    files = _files(locations[0])
    if _is_folder(locations[0]):
        name = cell_text(Path(str(locations[0])).expanduser().resolve().name)
        return name, replace(read_files(files, sheet), file_name=name)
    return _stem(files[0]), replace(read_file(files[0], sheet), file_name=cell_text(files[0].path.name))


def _files(location: object, *, keep_folders: bool = False) -> list[File]:
    if isinstance(location, Upload):
        return [File(location.name, bytes(location.data))]
    if not isinstance(location, str | os.PathLike):
        raise InputError(f"Cannot read a {type(location).__name__}. Give a path, a DataFrame or an Upload.")
    path = Path(os.path.expanduser(location))  # noqa: PTH111 (Path.expanduser raises on an unknown user)
    if _is_folder(path):
        files = folder_files(path)
    elif os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises on a name that is too long)
        files = [File(path.name, path)]
    else:
        raise InputError(f"There is no file or folder {quoted(location)}. Check the path.")
    if keep_folders:
        return [File(Path(str(file.content)).resolve().as_posix(), file.content) for file in files]
    return files


def _relative(files: list[File]) -> list[File]:
    """Drop the folders that all names share, which say nothing and would end up in exports."""
    levels = zip(*(file.path.parts[:-1] for file in files), strict=False)
    shared = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    return [File("/".join(file.path.parts[shared:]), file.content) for file in files]


def _is_folder(location: object) -> bool:
    return isinstance(location, str | os.PathLike) and os.path.isdir(os.path.expanduser(location))  # noqa: PTH111, PTH112


def _stem(file: File) -> str:
    return cell_text(file.path.stem)


def _check_rows(name: str, rows: int) -> None:
    if not rows:
        raise InputError(f"{quoted(name)} has no rows of data. Choose a file with texts in it.")
