"""JSON and JSON Lines: finding the rows, and flattening each to fields such as `meta.source`."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any

import pandas as pd

from ntma.corpus.formats.grid import read_grid
from ntma.corpus.names import TEXT, has_word, is_field_name
from ntma.corpus.sources import File
from ntma.corpus.table import Table, cell_kind, check_size, typed_column, unique_names
from ntma.corpus.wording import counted, quoted, quoted_list
from ntma.errors import InputError

MAX_JSON_DEPTH = 32
Record = dict[str, Any]
_TOO_DEEP = f"The JSON is nested more than {MAX_JSON_DEPTH} levels deep, which is the limit. Flatten it."
_DECODER = json.JSONDecoder(strict=False)


def read_nested(file: File) -> Table:
    """Either kind turns up under either suffix, so the content decides."""
    notes: list[str] = []
    if holds_json_lines(file):
        return _table(list(_line_records(file, notes)), notes)
    values = _values(file)
    items = _find_rows(values[0], notes) if len(values) == 1 else values
    if items and all(isinstance(item, list) for item in items):
        _check_depth(1, items)
        return replace(read_grid(items), lacks_null=False)
    table = _table([_flatten(item) for item in items], notes)
    _mend_accents(table)
    return table


def _mend_accents(table: Table) -> None:
    """Facebook and Instagram write each byte of UTF-8 as a character. Real accents never all read as such."""
    mended = []
    for name, cells in table.frame.select_dtypes("str").items():
        accented = cells[~cells.fillna("").str.isascii()]
        with suppress(UnicodeError):
            if len(accented):
                table.frame.loc[accented.index, name] = [text.encode("latin-1").decode() for text in accented]
                mended.append(name)
    if mended:
        table.notes.append(f"Garbled accents, such as Ã© for é, were mended in {quoted_list(mended)}.")


def holds_json_lines(file: File) -> bool:
    with file.open_text() as stream:
        first = [line.strip() for line in islice(filter(str.strip, stream), 5)]
    whole_lines = sum(line[0] + line[-1] in ("{}", '""') for line in first)
    return len(first) > 1 and whole_lines > len(first) / 2 and first[0] not in ("[", "{")


def json_lines_chunks(file: File, rows: int) -> Iterator[Table]:
    """Two passes, because a field may first appear on the last line."""
    notes: list[str] = []
    kinds = _kinds(_line_records(file, notes))
    records = _line_records(file, [])
    while chunk := list(islice(records, rows)):
        yield _table(chunk, notes, kinds)


def _line_records(file: File, notes: list[str]) -> Iterator[Record]:
    broken = []
    with file.open_text() as stream:
        for number, line in enumerate(stream, start=1):
            line = line.strip().lstrip("\ufeff").removesuffix(",")
            if line and not line.startswith(("#", "//", "```")):
                try:
                    value = _DECODER.decode(line)
                except RecursionError:
                    raise InputError(_TOO_DEEP) from None
                except ValueError:
                    broken.append(number)
                    value = {}
                yield _flatten(value)
    if broken:
        where = ", ".join(map(str, broken[:10]))
        notes.append(f"Not valid JSON, and kept as blank rows: {counted(len(broken), 'line')} ({where}).")


def _values(file: File) -> list[Any]:
    """One JSON value, or several in a row."""
    text = file.text().rstrip()
    values = []
    position = 0
    try:
        while position < len(text):
            position = json.decoder.WHITESPACE.match(text, position).end()  # type: ignore[attr-defined]
            value, position = _DECODER.raw_decode(text, position)
            values.append(value)
    except RecursionError:
        raise InputError(_TOO_DEEP) from None
    except json.JSONDecodeError as error:
        raise InputError(
            f"{quoted(file.name)} is not valid JSON at line {error.lineno}, column {error.colno}: "
            f"{error.msg}. Correct it or export it again."
        ) from error
    return values


def _kinds(records: Iterable[Record]) -> dict[str, set[str | None]]:
    kinds = defaultdict(set)
    for record in records:
        for name, cell in record.items():
            kinds[name].add(cell_kind(cell))
    check_size(0, len(kinds))
    return kinds


def _table(
    records: list[Record], notes: list[str], kinds: Mapping[str, set[str | None]] | None = None
) -> Table:
    kinds = kinds or _kinds(records)
    check_size(len(records), len(kinds))
    columns = (typed_column([record.get(name) for record in records], kinds[name]) for name in kinds)
    return Table(pd.DataFrame(dict(zip(unique_names(kinds), columns, strict=True))), list(notes))


def _find_rows(value: Any, notes: list[str]) -> list[Any]:
    """The rows within a JSON value: a list, a wrapper around one, or one of pandas' layouts."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) else [value]
    if isinstance(value.get("columns"), list) and isinstance(value.get("data"), list):
        return [dict(zip(map(str, value["columns"]), row, strict=False)) for row in value["data"]]
    if any(isinstance(text, str) and len(text) > 200 and has_word(key, TEXT) for key, text in value.items()):
        return [value]  # one document, whatever lists it also holds
    fields = list(value.values())
    columns = all(isinstance(cells, list) and len(cells) == len(fields[0]) for cells in fields)
    if columns and not all(isinstance(cell, dict) for cells in fields for cell in cells):
        return [dict(zip(value, row, strict=True)) for row in zip(*fields, strict=True)]
    if isinstance(chats := value.get("chats"), dict) and "list" in chats:  # Telegram, for a whole account
        return [{"chat": chat.get("name"), **one} for chat in chats["list"] for one in chat["messages"]]
    if lists := dict(_record_lists(value, "", 1)):
        longest = max(lists, key=lambda name: (name == "messages", len(lists[name])))
        shape = set(lists[longest][0])
        alike = {name: rows for name, rows in lists.items() if set(rows[0]) == shape}
        notes.append(f"The rows are the entries of {quoted_list(alike)}.")
        if len(alike) == 1:
            return lists[longest]
        return [{"(list)": name, **row} for name, rows in alike.items() for row in rows]
    if fields and all(isinstance(cells, dict) for cells in fields):
        if all(key.isdecimal() for cells in fields for key in cells):
            keys = dict.fromkeys(key for cells in fields for key in cells)
            return [{name: cells.get(key) for name, cells in value.items()} for key in keys]
        return [{"(key)": key, **cells} for key, cells in value.items()]
    if len(fields) > 1 and all(isinstance(texts, list) for texts in fields):
        return [
            [*entry, key] if isinstance(entry, list) else {"text": entry, "label": key}
            for key, entries in value.items()
            for entry in entries
        ]
    if all(isinstance(text, str) for text in fields) and not any(map(is_field_name, value)):
        return [{"(key)": key, "text": text} for key, text in value.items()]
    return [value]


def _record_lists(value: Record, prefix: str, depth: int) -> Iterator[tuple[str, list[Record]]]:
    _check_depth(depth)
    for key, inner in value.items():
        if isinstance(inner, dict):
            yield from _record_lists(inner, f"{prefix}{key}.", depth + 1)
        elif isinstance(inner, list) and inner and all(isinstance(item, dict) for item in inner):
            yield prefix + key, inner


def _flatten(value: Any, prefix: str = "", depth: int = 1) -> Record:
    if not isinstance(value, dict):
        _check_depth(depth, value)
        return {"text": value}
    _check_depth(depth)
    record: Record = {}
    for key, inner in value.items():
        if isinstance(inner, dict):
            record |= _flatten(inner, f"{prefix}{key}.", depth + 1)
        else:
            if isinstance(inner, list):
                _check_depth(depth + 1, inner)
            record[prefix + key] = _unformatted(inner) if key == "text" else inner
    return record


def _unformatted(text: Any) -> Any:
    """Telegram gives a message with bold words or links as a list of its pieces."""
    if not isinstance(text, list) or not any(isinstance(piece, dict) for piece in text):
        return text
    pieces = [piece.get("text") if isinstance(piece, dict) else piece for piece in text]
    return "".join(map(str, pieces)) if all(isinstance(piece, str) for piece in pieces) else text


def _check_depth(depth: int, value: Any = None) -> None:
    if depth > MAX_JSON_DEPTH:
        raise InputError(_TOO_DEEP)
    if not isinstance(value, dict | list):
        return
    for inner in value.values() if isinstance(value, dict) else value:
        if isinstance(inner, dict | list):
            _check_depth(depth + 1, inner)
