"""Finding the rows within nested JSON, and flattening each to fields such as `meta.source`."""

from collections.abc import Iterator
from typing import Any

from ntma.corpus.limits import MAX_JSON_DEPTH
from ntma.corpus.names import TEXT, is_field_name, mentions
from ntma.corpus.wording import listed
from ntma.errors import InputError

Record = dict[str, Any]
TOO_DEEP = f"The JSON is nested more than {MAX_JSON_DEPTH} levels deep, which is the limit. Flatten it."


def find_rows(value: Any, notes: list[str]) -> list[Any]:
    """The rows within a JSON value: a list, a wrapper around one, or one of pandas' layouts."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) else [value]
    if isinstance(value.get("columns"), list) and isinstance(value.get("data"), list):
        return [dict(zip(map(str, value["columns"]), row, strict=False)) for row in value["data"]]
    if any(isinstance(text, str) and len(text) > 200 and mentions(key, TEXT) for key, text in value.items()):
        return [value]  # one document, whatever lists it also holds
    fields = list(value.values())
    columns = all(isinstance(cells, list) and len(cells) == len(fields[0]) for cells in fields)
    if columns and not all(isinstance(cell, dict) for cells in fields for cell in cells):
        return [dict(zip(value, row, strict=True)) for row in zip(*fields, strict=True)]
    if lists := dict(_record_lists(value, "", 1)):
        longest = max(lists, key=lambda name: len(lists[name]))
        shape = set(lists[longest][0])
        alike = {name: rows for name, rows in lists.items() if set(rows[0]) == shape}
        notes.append(f"The rows are the entries of {listed(alike)}.")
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
    check_depth(depth)
    for key, inner in value.items():
        if isinstance(inner, dict):
            yield from _record_lists(inner, f"{prefix}{key}.", depth + 1)
        elif isinstance(inner, list) and inner and all(isinstance(item, dict) for item in inner):
            yield prefix + key, inner


def flatten(value: Any, prefix: str = "", depth: int = 1) -> Record:
    if not isinstance(value, dict):
        check_depth(depth, value)
        return {"text": value}
    check_depth(depth)
    record: Record = {}
    for key, inner in value.items():
        if isinstance(inner, dict):
            record |= flatten(inner, f"{prefix}{key}.", depth + 1)
        else:
            if isinstance(inner, list):
                check_depth(depth + 1, inner)
            record[prefix + key] = inner
    return record


def check_depth(depth: int, value: Any = None) -> None:
    if depth > MAX_JSON_DEPTH:
        raise InputError(TOO_DEEP)
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        if isinstance(inner, dict | list):
            check_depth(depth + 1, inner)
