"""A CSV file's cells as numbers. NaN stands for an empty cell, and infinity for one that can't be read.

Polars reads a file as programs write it. What it refuses goes to the sheet reader, which knows how people save files.
"""

import csv
import io
from collections.abc import Collection, Mapping

import numpy as np
import polars as pl

from baton_assets.recordings import limits
from baton_assets.recordings.source import RecordingError, SourceFile
from baton_assets.recordings.storage import open_file, refuse_over
from baton_models.support.sheets import (
    HEADER_WITHIN_LINES,
    SheetError,
    column_key,
    is_unreadable,
    numbers,
    read_sheet,
    shows_decimal_comma,
)

Columns = dict[str, np.ndarray]
Words = Mapping[str, float]
"""The words that a column may hold in place of numbers, in any letter case."""

_MOST_TORN_ROWS = 0.1
"""If more of the rows have too many cells, that is no damage but the way in which the file was saved."""


def read_columns(file: SourceFile, wanted: Mapping[str, Words], notes: list[str], precise: Collection[str]) -> Columns:
    """Those of the `wanted` columns that the file has. It must have the first, its time, unless it is empty.

    The `precise` ones are float64, and the others float32. Rows that are left out are counted in `notes`.
    """
    refuse_over(file, file.size, limits.TABLE_BYTES)
    with open_file(file) as opened:
        data = opened.read()
    return parse_columns(data, file, wanted, notes, precise)


def parse_columns(
    data: bytes, file: SourceFile, wanted: Mapping[str, Words], notes: list[str], precise: Collection[str]
) -> Columns:
    """As `read_columns`, for content that has been read already."""
    data = _without_unfinished_row(data, file, notes)
    if len(data) < 100 and not data.strip(b"\xef\xbb\xbf \t\r\n\"'"):
        return {next(iter(wanted)): np.empty(0)}
    if len(data) > limits.TABLE_ROWS and (_count(data, b"\n") or _count(data, b"\r")) > limits.TABLE_ROWS:
        raise RecordingError(f"{file.label}: refused: it has over the limit of {limits.TABLE_ROWS:,} rows")
    types = {name: pl.Float64() if name in precise else pl.Float32() for name in wanted}
    try:
        columns = _read_plain(data, wanted, types)
    except (pl.exceptions.PolarsError, csv.Error, ValueError):
        columns = _read_saved(_without_torn_rows(data, next(iter(wanted)), file, notes), wanted, file.label)
    return {column.name: column.cast(types[column.name]).to_numpy() for column in columns}


def _read_plain(data: bytes, wanted: Mapping[str, Words], types: Mapping[str, pl.DataType]) -> list[pl.Series]:
    """Commas, a header in the first line, and nothing but numbers and known words. Anything else raises an error."""
    lines = data[: 2**16].decode("utf-8-sig", "replace").split("\n", 20)[:-1]
    header, *rows = csv.reader(line.lower() for line in lines)
    keys = [column_key(cell) for cell in header]
    places = {name: keys.index(key) for name in wanted if (key := column_key(name)) in keys}
    if next(iter(wanted)) not in places or any(keys.count(keys[place]) > 1 for place in places.values()):
        raise ValueError("the header is not in the first line, or names a column twice")
    schema: dict[str, pl.DataType] = {str(place): pl.String() for place in range(len(header))}
    for name, place in places.items():
        first = next((row[place] for row in rows if place < len(row) and row[place]), "0")
        schema[str(place)] = _type_of(first, wanted[name]) or types[name]
    # All columns are read, since Polars looks for a row with too many cells only then.
    frame = pl.read_csv(data, has_header=False, skip_lines=1, schema=schema)
    columns = {name: frame.to_series(place) for name, place in places.items()}
    return [_meanings(column, wanted[name]).alias(name) for name, column in columns.items()]


def _type_of(cell: str, words: Words) -> pl.DataType | None:
    """The type of a column that starts with this cell, if that is a word. None if it is a number."""
    if cell in ("true", "false") and cell in words:
        return pl.Boolean()
    return pl.Enum(list(words)) if cell in map(str.lower, words) and not cell[-1].isdigit() else None


def _meanings(column: pl.Series, words: Words) -> pl.Series:
    if column.dtype != pl.Enum:
        return column
    return pl.Series(list(words.values()), dtype=pl.Float64).gather(column.to_physical())


def _read_saved(data: bytes, wanted: Mapping[str, Words], label: str) -> list[pl.Series]:
    time, *others = wanted
    try:
        sheet = read_sheet(io.BytesIO(data), [time], others, label)
        has_comma, columns = shows_decimal_comma(sheet), []
        for column in sheet:
            if words := wanted[column.name]:
                column = column.str.to_lowercase().replace({word.lower(): str(value) for word, value in words.items()})
            is_bad = is_unreadable(column)
            # A clock that can't be read at all is no damage, and `numbers` says what is wrong with it.
            if column.name != time or not is_bad.all():
                column = column.set(is_bad, "inf")
            columns.append(numbers(column, label, has_comma))
    except SheetError as error:
        raise RecordingError(str(error)) from error
    return columns


def _count(data: bytes, byte: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord(byte)))


def _without_unfinished_row(data: bytes, file: SourceFile, notes: list[str]) -> bytes:
    """A last row without its line end and with too few cells was cut off, perhaps within a number."""
    end = data.rfind(b"\n") + 1
    last, before = data[end:], data[data.rfind(b"\n", 0, max(end - 1, 0)) + 1 : end]
    separator = _separator(before)
    # In UTF-16 a line end has a second byte, so the text can't be cut here.
    if last.strip() and b"\0" not in before and last.count(separator) < before.count(separator):
        notes.append(f"{file.role}.csv is cut off: 1 unfinished row was left out")
        return data[:end]
    return data


def _without_torn_rows(data: bytes, time: str, file: SourceFile, notes: list[str]) -> bytes:
    """Where bytes were lost or zeroed, two rows run into one, whose cells lie under the wrong names."""
    if b'"' in data or b"\0" in data[:100]:
        return data
    lines = data.splitlines()
    headers = [line for line in lines[:HEADER_WITHIN_LINES] if column_key(time) in column_key(line.decode("latin-1"))]
    header = max(headers, key=len, default=b"")
    separator = _separator(header)
    width = header.count(separator)
    is_torn = np.array([b"\0" in line or line.rstrip(separator + b" ").count(separator) > width for line in lines])
    if not 0 < is_torn.mean() <= _MOST_TORN_ROWS:
        return data
    notes.append(f"{file.role}.csv: {is_torn.sum():,} damaged rows were left out")
    return b"\n".join(line for line, torn in zip(lines, is_torn, strict=True) if not torn)


def _separator(line: bytes) -> bytes:
    return next((separator for separator in (b"\t", b";", b"|") if separator in line), b",")
