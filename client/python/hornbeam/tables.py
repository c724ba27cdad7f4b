"""Turns what users hold into Arrow tables, and those into bytes. The coordinator types cells."""

import io
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from hornbeam.connection import CHUNK_BYTES
from hornbeam.errors import InputError

# A pandas, Polars or Arrow table, a dict of columns, a list of dicts, or a 2-D array or list.
# Client and Model also take the path of a CSV, Parquet or Arrow file.
Data: TypeAlias = Any

_BATCH_BYTES = 4 << 20
# Below this many rows, a table costs more by the column than by the cell.
_MANY_ROWS = 4096
_MANY_COLUMNS = 16
_MOST_DENSE_CELLS = 1 << 30
_CONVERSION_ERRORS = (pa.ArrowException, TypeError, OverflowError)


def is_path(data: Data) -> bool:
    return isinstance(data, str | os.PathLike)


def is_instance(value: object, module: str, name: str) -> bool:
    """isinstance, without importing a library that the user has not."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def to_column(values: Any) -> Any:
    """An Arrow array, chunked or not. Values of mixed types go as text, as in a CSV file."""
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values
    if is_instance(values, "polars", "Series"):
        return values.to_arrow()
    if getattr(getattr(values, "dtype", None), "kind", "") == "c":
        raise InputError("Complex data not supported")
    # The coordinator takes a float's NaN for missing, and marking each here would cost a pass.
    marks_missing = not _is_numeric(getattr(values, "dtype", None))
    # NumPy's objects stand in for what Arrow refuses: sparse, byte-swapped or extended numbers.
    for form in (lambda: values, lambda: np.asarray(values, dtype=object)):
        with suppress(*_CONVERSION_ERRORS):
            column = pa.array(form(), from_pandas=marks_missing)
            # Intervals and periods, as from pandas.cut, mean nothing outside pandas but as text.
            if not isinstance(getattr(column.type, "value_type", column.type), pa.ExtensionType):
                return column
            break
    return pa.array([None if cell is None else str(cell) for cell in values], pa.large_string())


def _is_numeric(dtype: object) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "biuf" and dtype.itemsize <= 8


def _array_columns(array: Any) -> list[Any]:
    rows, count = array.shape
    if rows >= _MANY_ROWS or not _is_numeric(array.dtype) or not array.dtype.isnative:
        return [to_column(array[:, at]) for at in range(count)]
    cells = to_column(array.ravel(order="F"))
    return [cells.slice(at * rows, rows) for at in range(count)]


def _frame_columns(frame: Any) -> list[Any]:
    """pandas is slow to hand out a Series, so a short frame's numbers come out by the block."""
    blocks: dict[object, list[int]] = {}
    if len(frame) < _MANY_ROWS and frame.shape[1] >= _MANY_COLUMNS:
        for at, dtype in enumerate(frame.dtypes):
            if _is_numeric(dtype):
                blocks.setdefault(dtype, []).append(at)
    columns: dict[int, Any] = {}
    for places in blocks.values():
        block = frame if len(places) == frame.shape[1] else frame.take(places, axis=1)
        columns.update(zip(places, _array_columns(block.to_numpy()), strict=True))
    if places := [at for at in range(frame.shape[1]) if at not in columns]:
        rest = frame.take(places, axis=1) if columns else frame
        columns.update(zip(places, (column for _, column in rest.items()), strict=True))
    return [columns[at] for at in range(frame.shape[1])]


def _from_array(data: Data) -> Any:
    if hasattr(data, "toarray"):
        if data.ndim == 2 and data.shape[0] * data.shape[1] > _MOST_DENSE_CELLS:
            raise InputError(
                f"a sparse matrix is sent dense, and {data.shape} is over {_MOST_DENSE_CELLS:,} "
                "cells; if it is one-hot encoded, pass the original columns instead"
            )
        data = data.toarray(order="F")
    array = data if np.ma.isMaskedArray(data) else np.asarray(data)
    if array.ndim == 0:
        raise InputError(f"expected a table in memory or a 2D array, not a {type(data).__name__}")
    if array.ndim != 2:
        raise InputError(
            f"expected a table or a 2D array, not a {array.ndim}D {type(data).__name__}. Reshape "
            "your data: reshape(-1, 1) makes one column, and reshape(1, -1) one row"
        )
    # A few rows at a time, so that what is being transposed stays in the cache.
    step = max((256 << 10) // max(array[:1].nbytes, 1), 64)
    if not array.flags.f_contiguous and not np.ma.isMaskedArray(array):
        rows, array = array, np.empty(array.shape, array.dtype, order="F")
        for first in range(0, len(rows), step):
            array[first : first + step] = rows[first : first + step]
    columns = _array_columns(array)
    if not columns:
        raise InputError(
            f"found 0 feature(s) (shape={array.shape}) while a minimum of 1 is required."
        )
    return pa.table(columns, names=positional_names(len(columns)))


def positional_names(count: int) -> list[str]:
    return [f"x{at}" for at in range(count)]


def _is_records(data: Data) -> bool:
    return isinstance(data, Sequence) and len(data) > 0 and isinstance(data[0], Mapping)


def has_names(data: Data) -> bool:
    if hasattr(data, "toarray"):  # One kind of sparse matrix is a dict.
        return False
    if is_instance(data, "pandas", "DataFrame"):
        return any(isinstance(name, str | tuple) for name in data.columns)
    return isinstance(data, Mapping) or _is_records(data) or hasattr(data, "__arrow_c_stream__")


def _from_columns(names: Sequence[object], columns: Sequence[Any]) -> Any:
    return pa.table([to_column(column) for column in columns], names=list(map(str, names)))


def _convert(data: Data) -> Any:
    if is_instance(data, "pandas", "DataFrame"):
        names = data.columns.tolist() if has_names(data) else positional_names(data.shape[1])
        return _from_columns(names, _frame_columns(data))
    if is_instance(data, "polars", "DataFrame"):
        return data.to_arrow()
    if isinstance(data, Mapping) and has_names(data):
        if all(
            cell is None or np.isscalar(cell) or hasattr(cell, "year") for cell in data.values()
        ):
            return _convert([data])
        return _from_columns(list(data), list(data.values()))
    if _is_records(data):
        names = list(dict.fromkeys(name for row in data for name in row))
        return _from_columns(names, [[row.get(name) for row in data] for name in names])
    if hasattr(data, "__arrow_c_stream__") and getattr(data, "dtype", None) is None:
        return pa.table(data)
    return _from_array(data)


def to_table(data: Data) -> Any:
    """A pyarrow.Table, without any pandas index. Columns with no names become x0, x1, ..."""
    try:
        table = data if isinstance(data, pa.Table) else _convert(data)
    except pa.ArrowException as error:
        raise InputError(f"cannot make a table of this {type(data).__name__}: {error}") from None
    # A slice of a view or of a dictionary would carry the text of every row.
    for at, kind in enumerate(table.schema.types):
        if pa.types.is_string_view(kind) or (
            pa.types.is_dictionary(kind)
            and any(chunk.dictionary.nbytes > CHUNK_BYTES for chunk in table[at].chunks)
        ):
            table = table.set_column(at, table.field(at).name, table[at].cast(pa.large_string()))
    return table


def _narrow_column(column: Any) -> Any:
    if not pa.types.is_integer(column.type) or column.type.bit_width == 8:
        return column
    import pyarrow.compute as pc  # It takes 50 ms, which short tables are spared.

    low, high = (end.as_py() for end in pc.min_max(column).values())
    for dtype in (np.uint8, np.int8, np.uint16, np.int16, np.int32):
        limits = np.iinfo(dtype)
        if low is not None and limits.min <= low and high <= limits.max:
            return column.cast(pa.from_numpy_dtype(dtype), safe=False)
    return column


def narrow(table: Any) -> Any:
    """The same values, with whole numbers in fewer bytes: each byte sent is copied many times."""
    if table.num_rows < _MANY_ROWS:
        return table
    return pa.table([_narrow_column(column) for column in table.columns], table.column_names)


def coded_columns(table: Any) -> list[str]:
    """The columns of numbers that their owner has marked as unordered categories."""
    return [
        field.name
        for field in table.schema
        if pa.types.is_dictionary(field.type)
        and not field.type.ordered
        and (pa.types.is_integer(kind := field.type.value_type) or pa.types.is_floating(kind))
    ]


def rows_within(table: Any, size: int) -> int:
    """About how many rows take `size` bytes."""
    rows = int(table.num_rows)
    # The buffers' size is quick to ask for, but counts all of what a slice was cut from.
    if rows <= 1 or table.get_total_buffer_size() <= size:
        return max(rows, 1)
    return max(size * rows // max(int(table.nbytes), 1), 1)


def serialize(table: Any) -> bytes:
    sink = io.BytesIO()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return sink.getvalue()


def file_chunks(path: Any) -> Iterator[bytes]:
    with open(path, "rb") as file:
        while chunk := file.read(CHUNK_BYTES):
            yield chunk


def table_chunks(table: Any) -> Iterator[bytes]:
    """An Arrow IPC stream in pieces, with one batch in memory at a time."""
    table, sink = narrow(table), io.BytesIO()

    def drain() -> Iterator[bytes]:
        sink.truncate()
        sink.seek(0)
        yield from iter(lambda: sink.read(CHUNK_BYTES), b"")
        sink.seek(0)

    with pa.ipc.new_stream(sink, table.schema) as writer:
        for batch in table.to_batches(max_chunksize=rows_within(table, _BATCH_BYTES)):
            writer.write_batch(batch)
            yield from drain()
    yield from drain()
