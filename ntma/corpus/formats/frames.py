"""DataFrames and Parquet files."""

from collections import Counter
from collections.abc import Iterator, Sequence

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from ntma.corpus.sources import File
from ntma.corpus.table import Table, as_text, cell_text, typed_column, unique_names

# Otherwise whole numbers turn into floats beside a blank, and long ids lose digits.
_NULLABLE = {
    **dict.fromkeys((pa.int8(), pa.int16(), pa.int32(), pa.int64()), pd.Int64Dtype()),
    **dict.fromkeys((pa.uint8(), pa.uint16(), pa.uint32(), pa.uint64()), pd.UInt64Dtype()),
    pa.bool_(): pd.BooleanDtype(),
}


def read_frame(frame: pd.DataFrame) -> Table:
    """A named index becomes a column. The caller's frame is left as it was."""
    named_index = any(name is not None and name not in frame.columns for name in frame.index.names)
    frame = frame.reset_index(drop=not named_index, allow_duplicates=True)
    names = unique_names(
        " ".join(map(cell_text, name)) if isinstance(name, tuple) else name for name in frame
    )
    return Table(pd.DataFrame({name: _plain(frame.iloc[:, i]) for i, name in enumerate(names)}))


def stack(frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Columns match by name, and become text where their types differ."""
    dtypes = {(name, str(dtype)) for frame in frames for name, dtype in frame.dtypes.items()}
    mixed = {name for name, count in Counter(name for name, _ in dtypes).items() if count > 1}
    alike = [
        frame.assign(**{name: as_text(frame[name]).replace("", None) for name in mixed.intersection(frame)})
        for frame in frames
    ]
    return read_frame(pd.concat(alike, ignore_index=True)).frame


def read_parquet(file: File) -> Table:
    with file.open() as stream:
        return Table(_from_arrow(pq.ParquetFile(stream).read()))


def parquet_chunks(file: File, rows: int) -> Iterator[Table]:
    with file.open() as stream:
        for batch in pq.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False).iter_batches(rows):
            yield Table(_from_arrow(pa.Table.from_batches([batch])))


def _from_arrow(table: pa.Table) -> pd.DataFrame:
    """Each dtype follows from the schema alone, so all chunks of a file agree."""
    while any(pa.types.is_struct(kind) for kind in table.schema.types):
        table = table.flatten()
    table.validate(full=True)
    columns = {}
    for name, cells in zip(unique_names(table.column_names), table.columns, strict=True):
        if not name.startswith("__index_level_"):
            column = cells.to_pandas(types_mapper=_NULLABLE.get, date_as_object=False)
            columns[name] = column if _is_plain(column) else typed_column(cells.to_pylist(), ["str"])
    return pd.DataFrame(columns)


def _plain(column: pd.Series) -> pd.Series:
    return column if _is_plain(column) else typed_column(column.tolist())


def _is_plain(column: pd.Series) -> bool:
    dtype = column.dtype
    if isinstance(dtype, pd.StringDtype):
        return dtype.storage == "pyarrow" and dtype.na_value is not pd.NA
    return dtype.kind in "biufM" and not isinstance(dtype, pd.SparseDtype | pd.ArrowDtype)
