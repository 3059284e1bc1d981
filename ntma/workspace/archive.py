"""A study as one file. An archive may come from anyone, so nothing in it is taken on trust."""

import hashlib
import io
import shutil
import zipfile
import zlib
from pathlib import Path
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ntma.errors import InputError
from ntma.files import creating, patiently, replacing
from ntma.study import Study, store

STUDY_SUFFIX = ".ntma-study"
MEMBERS = (store.MANIFEST, *store.FIXED, *store.ADDED_LATER)
ENCODER = "encoder.safetensors"  # a workspace keeps it apart from its studies
MOST_BYTES = 8 * 2**30
MOST_JSON_BYTES = 32 * 2**20
# Unpacked, an archive and each table in it may be this many times their size, or SMALL if that is more.
MOST_GROWTH = 100
SMALL = 256 * 2**20


def is_study_file(name: str, file: IO[bytes]) -> bool:
    """Also when a browser or a mail program has renamed it to .zip."""
    if name.lower().endswith(STUDY_SUFFIX):
        return True
    try:
        with zipfile.ZipFile(file) as archive:
            return {store.MANIFEST, store.MODEL} <= set(archive.namelist())
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        return False


def pack(study: Study, destination: str | Path | IO[bytes]) -> None:
    if isinstance(destination, str | Path):
        with replacing(destination) as scratch, scratch.open("wb") as file:
            return pack(study, file)
    with zipfile.ZipFile(destination, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name in MEMBERS:
            if (study.folder / name).exists():
                archive.write(study.folder / name, name)
        if study.encoder_file and study.encoder_file.exists():
            archive.write(study.encoder_file, ENCODER, zipfile.ZIP_STORED)  # weights hardly compress
    if study.replaced:
        raise InputError("The study changed while it was being packed. Download it again.")


def unpack(source: bytes | str | Path | IO[bytes], folder: Path) -> None:
    """Members are taken by their known names, so no name or link in the archive decides where a file goes."""
    try:
        with (
            zipfile.ZipFile(io.BytesIO(source) if isinstance(source, bytes) else source) as archive,
            creating(folder) as scratch,
        ):
            members = [archive.getinfo(name) for name in (*MEMBERS, ENCODER) if name in archive.NameToInfo]
            _check_members(members)
            for member in members:
                with (
                    archive.open(member) as packed,
                    replacing(scratch / member.filename) as path,
                    path.open("wb") as file,
                ):
                    shutil.copyfileobj(packed, file)
            study = _checked_study(scratch)
            if (scratch / ENCODER).exists():
                _share_encoder(scratch / ENCODER, study.encoder_file)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(
            f"This is not a whole study file: it is cut short, damaged or of another kind. "
            f"Download the {STUDY_SUFFIX} file again."
        ) from error


def _check_members(members: list[zipfile.ZipInfo]) -> None:
    if store.MANIFEST not in [member.filename for member in members]:
        raise InputError(f"This file is not an ntma study. Choose a {STUDY_SUFFIX} file that the app saved.")
    # Only deflate is unpacked in bounded pieces.
    if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
        raise zipfile.BadZipFile
    _check_size(sum(member.file_size for member in members), sum(member.compress_size for member in members))
    if any(member.filename.endswith(".json") and member.file_size > MOST_JSON_BYTES for member in members):
        raise InputError(f"A JSON file in this study is over the limit of {MOST_JSON_BYTES >> 20} MB.")


def _check_size(unpacked: int, packed: int) -> None:
    limit = min(MOST_BYTES, max(SMALL, MOST_GROWTH * packed))
    if unpacked > limit:
        raise InputError(
            f"This study would unpack to {unpacked >> 20:,} MB, over the limit of {limit >> 20:,} MB for "
            "a file of its size. If you trust it, unzip it into the workspace's studies folder."
        )


def _checked_study(folder: Path) -> Study:
    study = Study.open(folder)
    for table in folder.glob("*.parquet"):
        with store.reading(table):
            _check_table(table)
    study.verify()
    return study


def _share_encoder(unpacked: Path, shared: Path | None) -> None:
    """A shared encoder is named by its hash, so an archive cannot change the one that other studies use."""
    with unpacked.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    if shared is None or shared.stem != digest:
        raise store.damaged(unpacked)
    patiently(lambda: unpacked.unlink() if shared.exists() else unpacked.replace(shared))


def _check_table(path: Path) -> None:
    """A few kilobytes of Parquet can stand for a billion rows, or for one long text a million times."""
    metadata = pq.read_metadata(path)
    packed = path.stat().st_size
    schema = metadata.schema.to_arrow_schema()
    if any(pa.types.is_nested(kind) or pa.types.is_fixed_size_binary(kind) for kind in schema.types):
        raise store.damaged(path)
    pages = sum(metadata.row_group(group).total_byte_size for group in range(metadata.num_row_groups))
    size = pages + 8 * metadata.num_rows * metadata.num_columns
    _check_size(size, packed)
    with pq.ParquetFile(path, read_dictionary=schema.names) as file:
        for batch in file.iter_batches():
            for column in batch.columns:
                if pa.types.is_dictionary(column.type):
                    size += pc.sum(pc.binary_length(column.dictionary).take(column.indices)).as_py() or 0
            _check_size(size, packed)
