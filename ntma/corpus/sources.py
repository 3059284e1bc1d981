"""Files on disk, in memory and in archives, behind one interface."""

import gzip
import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import BinaryIO

import chardet

from ntma.corpus.wording import quoted
from ntma.errors import InputError

MAX_UNPACKED_BYTES = 2_000_000_000
MAX_MEMBERS = 200_000
_BLOCK = 1 << 20
# Plain text can pass for these by chance, and no spreadsheet or survey tool writes them.
_UNLIKELY_ENCODINGS = ("utf-7", "hz", "iso2022_jp_2", "iso2022_jp_2004", "iso2022_jp_ext", "iso2022_kr")


@dataclass(frozen=True)
class Upload:
    """A file held in memory. The name's suffix gives the format, and its folders give the label."""

    name: str
    data: bytes = field(repr=False)


@dataclass(frozen=True)
class File:
    name: str
    content: Path | bytes = field(repr=False)

    @property
    def path(self) -> PurePosixPath:
        return PurePosixPath(self.name.replace("\\", "/"))

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower()

    def open(self) -> BinaryIO:
        return io.BytesIO(self.content) if isinstance(self.content, bytes) else self.content.open("rb")

    def read(self, size: int = -1) -> bytes:
        with self.open() as stream:
            return stream.read(size)

    @cached_property
    def encoding(self) -> str:
        content = self.read()
        found = chardet.detect(
            content,
            max_bytes=len(content) or 1,
            prefer_superset=not content.isascii(),
            exclude_encodings=_UNLIKELY_ENCODINGS,
        )["encoding"]
        if found is None:
            raise self.not_text()
        return found

    def not_text(self) -> InputError:
        return InputError(
            f"{quoted(self.name)} is not a text file, nor in another format that ntma reads. "
            "Save it as CSV, xlsx or plain text."
        )

    def open_text(self, newline: str | None = None) -> io.TextIOWrapper:
        encoding = self.encoding  # may refuse the file, so it comes before opening it
        return io.TextIOWrapper(self.open(), encoding=encoding, errors="replace", newline=newline)

    def text(self, size: int = -1) -> str:
        with self.open_text() as stream:
            return stream.read(size)


def encoding_notes(encoding: str) -> list[str]:
    if encoding.lower().startswith(("utf", "ascii")):
        return []
    return [f"The text encoding was detected as {encoding}. If accents look wrong, save it as UTF-8."]


@contextmanager
def naming_read_errors(file: File) -> Iterator[None]:
    """Report a parser's failure as the user's damaged file: each library raises its own kinds of error."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except PermissionError as error:
        remedy = "Close it in other programs, and check that you may read it."
        raise InputError(f"{quoted(file.name)} cannot be opened. {remedy}") from error
    except BaseException as error:
        # A parser written in Rust fails with a PanicException, which is no Exception and cannot be imported.
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise
        raise InputError(
            f"{quoted(file.name)} cannot be read ({str(error)[:200] or type(error).__name__}). It may be "
            "damaged, locked with a password or in another format than its name says. Save it again."
        ) from error


def folder_files(folder: Path) -> list[File]:
    files = [File(path.relative_to(folder).as_posix(), path) for path in folder.rglob("*") if path.is_file()]
    return _visible_in_order(files)


def open_archive(file: File) -> zipfile.ZipFile:
    """Open a zip, workbook or Word file within the limits. zipfile never unpacks more than is declared."""
    archive = zipfile.ZipFile(file.content if isinstance(file.content, Path) else file.open())
    members = archive.infolist()
    if len(members) > MAX_MEMBERS:
        raise InputError(
            f"{quoted(file.name)} holds {len(members):,} files, and the limit is {MAX_MEMBERS:,}. "
            "Unpack it and read the folder."
        )
    size = sum(member.file_size for member in members)
    _check_unpacked(file, size, f"{size / 1e6:,.0f} MB, which is ")
    return archive


def archive_files(file: File, problems: list[str]) -> list[File]:
    """A zip's members, in memory: nothing is written to disk, so no name can point anywhere."""
    files = []
    with naming_read_errors(file), open_archive(file) as archive:
        for member in archive.infolist():
            if member.is_dir():
                continue
            name = _member_name(member)
            try:
                with naming_read_errors(File(name, b"")), archive.open(member) as stream:
                    files.append(File(name, stream.read(member.file_size + 1)))
            except InputError as error:
                problems.append(str(error))
    return _visible_in_order(files)


def gunzipped(file: File) -> File:
    with naming_read_errors(file), file.open() as packed, gzip.open(packed) as stream:
        size = 0
        while block := stream.read(_BLOCK):  # measured first, so that a refusal costs no memory
            size += len(block)
            _check_unpacked(file, size)
        stream.rewind()
        return File(file.name[: -len(".gz")], stream.read())


def _check_unpacked(file: File, size: int, measured: str = "") -> None:
    if size > MAX_UNPACKED_BYTES:
        raise InputError(
            f"{quoted(file.name)} unpacks to {measured}more than the limit of "
            f"{MAX_UNPACKED_BYTES / 1e6:,.0f} MB. Unpack it yourself, or save the data as CSV or Parquet."
        )


def _member_name(member: zipfile.ZipInfo) -> str:
    """macOS and Linux write UTF-8 names without setting the flag that says so."""
    try:
        return member.filename if member.flag_bits & 0x800 else member.filename.encode("cp437").decode()
    except UnicodeError:
        return member.filename


def _visible_in_order(files: list[File]) -> list[File]:
    """Leave out what operating systems and editors hide in folders, and put file2 before file10."""
    hidden = re.compile(r"(^|/)(\.[^./]|~\$|__MACOSX/|Thumbs\.db$|desktop\.ini$)")
    visible = [file for file in files if not hidden.search(str(file.path))]
    return sorted(visible, key=lambda file: re.sub(r"\d+", lambda run: run[0].zfill(20), file.name))
