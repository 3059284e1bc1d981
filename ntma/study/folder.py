"""A study's files, and making the folder so that it is either whole or absent."""

import glob
import json
import shutil
import tempfile
from collections.abc import Iterator, Set
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ntma.errors import InputError
from ntma.files import patiently, replacing

KIND, FORMAT = "ntma-study", 1

MANIFEST = "study.json"
MODEL, ROWS, ARRAYS = "model.ntma", "rows.parquet", "arrays.safetensors"
FIXED = (MODEL, ROWS, ARRAYS, "corpus.parquet", "corpus.json")  # written once; the manifest has their sizes
EDITS, MAP, STABILITY, SWEEP = "edits.json", "map.parquet", "stability.json", "sweep.json"
CROSS_VALIDATION, OUT_OF_FOLD = "cross_validation.json", "out_of_fold.parquet"
ADDED_LATER = (EDITS, MAP, STABILITY, SWEEP, CROSS_VALIDATION, OUT_OF_FOLD)


def write_json(path: Path, value: Any) -> None:
    text = json.dumps(value, default=_plain)
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def read_json(path: Path) -> Any:
    with reading(path):
        return json.loads(patiently(lambda: path.read_text(encoding="utf-8")))


def _plain(value: Any) -> Any:
    """Options are saved as the user passed them, which may be as a set, a path or a device."""
    if isinstance(value, Set):
        return sorted(value)
    return value.tolist() if hasattr(value, "tolist") else str(value)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Whatever a parser raises over a damaged file becomes one message."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        raise damaged(path) from error


def damaged(path: Path) -> InputError:
    return InputError(
        f"The study is damaged: {path.name} is missing, cut short or unreadable. "
        "Restore the study from a copy, or train it again."
    )


def write_manifest(folder: Path, facts: dict[str, Any]) -> None:
    sizes = {name: (folder / name).stat().st_size for name in FIXED}
    write_json(folder / MANIFEST, {"kind": KIND, "format": FORMAT, "sizes": sizes} | facts)


def read_manifest(folder: Path) -> dict[str, Any]:
    _finish_interrupted_swap(folder)
    manifest = read_json(folder / MANIFEST) if (folder / MANIFEST).is_file() else None
    if not isinstance(manifest, dict) or manifest.get("kind") != KIND:
        raise InputError(
            f"{folder.name} is not an ntma study. Give a folder that `ntma train` or the app made."
        )
    with reading(folder / MANIFEST):
        if manifest["format"] > FORMAT:
            raise InputError(
                f"This study was saved by a newer ntma (format {manifest['format']}; this one reads up to "
                f"{FORMAT}). Upgrade ntma to open it."
            )
        sizes = {folder / name: manifest["sizes"][name] for name in FIXED}
    for path, size in sizes.items():
        if not path.is_file() or path.stat().st_size != size:
            raise damaged(path)
    return manifest


def check_destination(folder: Path, overwrite: bool) -> None:
    _finish_interrupted_swap(folder)
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return
    if not (folder / MANIFEST).is_file() or not any((folder / name).is_file() for name in FIXED):
        raise InputError(f"{folder} exists and is not a study, so it is left alone. Choose another folder.")
    if not overwrite:
        raise InputError(
            f"{folder} already holds a study. Choose another folder, or replace it with --overwrite."
        )


@contextmanager
def creating(folder: Path, overwrite: bool = False) -> Iterator[Path]:
    """Yield a scratch folder, private to its owner, that becomes `folder` once the block succeeds."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    discard_unfinished(folder)
    scratch = Path(tempfile.mkdtemp(dir=folder.parent, prefix=f".{folder.name}.", suffix=".partial"))
    try:
        yield scratch
        check_destination(folder, overwrite)
        _clear_previous(folder)  # left by an overwrite that was killed
        if folder.exists():
            folder.rename(_set_aside(folder))
        scratch.rename(folder)
        _clear_previous(folder)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def discard_unfinished(folder: Path) -> None:
    """Remove what a killed `creating` left beside `folder`, and not beside "folder.2"."""
    for scratch in folder.parent.glob(f".{glob.escape(folder.name)}.{'?' * 8}.partial"):
        shutil.rmtree(scratch, ignore_errors=True)


def _clear_previous(folder: Path) -> None:
    """Overwriting replaces the study, not a report or data file that someone keeps in its folder."""
    for path in _set_aside(folder).glob("*"):
        if path.name not in (MANIFEST, *FIXED, *ADDED_LATER) and not (folder / path.name).exists():
            path.rename(folder / path.name)
    shutil.rmtree(_set_aside(folder), ignore_errors=True)


def _set_aside(folder: Path) -> Path:
    return folder.parent / f".{folder.name}.replaced"


def _finish_interrupted_swap(folder: Path) -> None:
    if not folder.exists() and _set_aside(folder).exists():
        _set_aside(folder).rename(folder)
