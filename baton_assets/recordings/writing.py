"""A route's Parquet files, written a chunk at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from baton_assets.recordings.rows import NANOSECONDS, Rows
from baton_assets.recordings.tables import CAN, FRAME_TIMES, ROUTE_TABLES

SCHEMAS: dict[str, pa.Schema] = {name: table.empty().to_arrow().schema for name, table in ROUTE_TABLES.items()}
_NUMPY_TYPES = {
    pa.int8(): "i1",
    pa.int16(): "i2",
    pa.int32(): "i4",
    pa.int64(): "i8",
    pa.float32(): "f4",
    pa.float64(): "f8",
}


@contextmanager
def writer(folder: Path, name: str) -> Iterator[pq.ParquetWriter]:
    """Only CAN is compressed: most of its values repeat, while the other tables would barely shrink."""
    options = {"use_dictionary": False, "write_statistics": False, "store_schema": False, "write_batch_size": 2**16}
    compression = "zstd" if name == CAN.name else "none"
    # A file object, since Arrow would take a folder named like `a:b` for an address.
    with (
        (folder / f"{name}.parquet").open("wb") as file,
        pq.ParquetWriter(file, SCHEMAS[name], compression=compression, data_page_size=2**18, **options) as opened,
    ):
        yield opened


def numbers(values: np.ndarray, kind: pa.DataType, is_known: np.ndarray | None = None) -> pa.Array:
    """Built from buffers, since `pa.array` imports pandas."""
    data = pa.py_buffer(np.ascontiguousarray(values, _NUMPY_TYPES[kind]))
    validity = None if is_known is None else pa.py_buffer(np.packbits(is_known, bitorder="little"))
    return pa.Array.from_buffers(kind, len(values), [validity, data])


def texts(values: list[str]) -> pa.Array:
    encoded = [value.encode() for value in values]
    buffers = [None, pa.py_buffer(_offsets([len(value) for value in encoded])), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.large_string(), len(values), buffers)


def lists(lengths: np.ndarray | list[int], items: pa.Array) -> pa.Array:
    return pa.LargeListArray.from_arrays(numbers(_offsets(lengths), pa.int64()), items)


def _offsets(lengths: np.ndarray | list[int]) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def to_table(name: str, time_s: np.ndarray, columns: dict[str, np.ndarray]) -> pa.Table:
    """Takes columns that `missing.Cleaner` has passed. NaN becomes null, and so does a column that isn't given."""
    schema = SCHEMAS[name]
    arrays = [numbers(time_s, pa.float64())]
    for column, kind in zip(schema.names[1:], schema.types[1:], strict=True):
        if column in columns:
            is_known = ~np.isnan(columns[column])
            with np.errstate(invalid="ignore"):  # What lies under a null is never written.
                arrays.append(numbers(columns[column], kind, None if is_known.all() else is_known))
        else:
            arrays.append(pa.nulls(len(time_s), kind))
    return pa.Table.from_arrays(arrays, schema=schema)


def frame_times(role: str, rows: Rows, origin: int, first_index: dict[tuple[str, int], int]) -> pa.Table:
    segments, places = np.unique(rows["segment"], return_inverse=True)
    first = np.array([first_index.get((role, int(segment)), 0) for segment in segments])[places]
    arrays = [
        texts([role]).take(numbers(np.zeros(len(rows)), pa.int8())),
        numbers(rows["segment"], pa.int32()),
        numbers(rows["frame"] - first, pa.int32()),
        numbers((rows.time - origin) / NANOSECONDS, pa.float64()),
    ]
    return pa.Table.from_arrays(arrays, schema=SCHEMAS[FRAME_TIMES.name])
