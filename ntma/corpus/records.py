"""JSON and JSON Lines."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

from ntma.corpus.body import read_grid
from ntma.corpus.nesting import TOO_DEEP, Record, check_depth, find_rows, flatten
from ntma.corpus.sources import File
from ntma.corpus.table import Table, cell_kind, check_size, frame_of, typed_column
from ntma.corpus.wording import counted, quoted
from ntma.errors import InputError

_DECODER = json.JSONDecoder(strict=False)


def read_json(file: File) -> Table:
    """Either kind turns up under either suffix, so the content decides."""
    notes: list[str] = []
    if holds_json_lines(file):
        return _table(list(_line_records(file, notes)), notes)
    values = _values(file)
    items = find_rows(values[0], notes) if len(values) == 1 else values
    if items and all(isinstance(item, list) for item in items):
        check_depth(1, items)
        return read_grid(items)
    return _table([flatten(item) for item in items], notes)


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
                    raise InputError(TOO_DEEP) from None
                except ValueError:
                    broken.append(number)
                    value = {}
                yield flatten(value)
    if broken:
        where = ", ".join(map(str, broken[:10]))
        notes.append(f"Not valid JSON, and kept as blank rows: {counted(len(broken), 'line')} ({where}).")


def _values(file: File) -> list[Any]:
    """One JSON value, or several in a row."""
    text, values, position = file.text().rstrip(), [], 0
    try:
        while position < len(text):
            position = json.decoder.WHITESPACE.match(text, position).end()  # type: ignore[attr-defined]
            value, position = _DECODER.raw_decode(text, position)
            values.append(value)
    except RecursionError:
        raise InputError(TOO_DEEP) from None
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
    columns = {name: typed_column([record.get(name) for record in records], kinds[name]) for name in kinds}
    return Table(frame_of(columns), list(notes))
