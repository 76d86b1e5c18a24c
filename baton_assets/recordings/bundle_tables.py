"""One CSV file of a bundle as its declared table: typed in one pass if it is clean, else through the sheet reader."""

import io
import math

import numpy as np
import polars as pl

from baton_assets.recordings import limits
from baton_assets.recordings.source import RecordingError, SourceFile
from baton_assets.recordings.storage import open_file, refuse_over
from baton_models.channels import CHANNELS
from baton_models.sheets import SheetError, column_key, numbers, read_sheet
from baton_models.tables import Table

# The authors don't publish gps.csv's columns, so openpilot's own names and their usual short forms are all taken.
_GPS_ALIASES = {
    "latitude": ("lat", "gps_lat", "gps_latitude"),
    "longitude": ("lon", "lng", "gps_lon", "gps_longitude"),
    "speed": ("gps_speed", "speed_mps"),
    "bearing_deg": ("bearing", "heading", "gps_bearingDeg"),
    "unix_s": ("unixTimestampMillis",),
    "hasFix": (),
}
_TRUTH = {"false": "0", "true": "1", "no": "0", "yes": "1", "n": "0", "y": "1"}


def read_table(file: SourceFile, table: Table, notes: list[str]) -> pl.DataFrame:
    """Sorted by time. What is left out goes into `notes`."""
    refuse_over(file, file.size, limits.TABLE_BYTES)
    with open_file(file) as opened:
        data = _whole_rows(opened.read(), table.name, notes)
    if len(data) < 100 and not data.strip(b"\xef\xbb\xbf \t\r\n\"'"):
        return table.empty()
    wanted = table.schema.names()
    if table.name == "gps":
        wanted += [
            name for column, aliases in _GPS_ALIASES.items() for name in (column, *aliases) if name not in wanted
        ]
    frame = _read_clean(data, wanted)
    if frame is None:
        frame = _read_any(data, wanted, file.label)
    if table.name == "gps":
        frame = _gps(frame)
    expected = ("latitude", "longitude") if table.name == "gps" else table.schema
    if absent := [name for name in expected if name not in frame.columns]:
        notes.append(f"{table.name}.csv lacks {len(absent)} columns: {', '.join(absent)}")
    return _in_order(_conformed(frame, table, file.label), table.name, notes)


def _whole_rows(data: bytes, name: str, notes: list[str]) -> bytes:
    """A last row without its line end and with too few cells was cut off, perhaps within a number."""
    end = data.rfind(b"\n") + 1
    last, before = data[end:], data[data.rfind(b"\n", 0, max(end - 1, 0)) + 1 : end]
    separator = max(b",;\t", key=before.count)
    if last.strip(b"\0 \r\x1a") and last.count(separator) < before.count(separator):
        notes.append(f"{name}.csv is cut off: 1 unfinished row was left out")
        return data[:end]
    return data


def _read_clean(data: bytes, wanted: list[str]) -> pl.DataFrame | None:
    """The file as a program writes it; None if it is in any other way, which the slow path then judges."""
    lines = data[: 2**15].decode(errors="replace").splitlines()
    header, first = (line.split(",") for line in (*lines, "")[:2])
    spelled = {column_key(name): name for name in wanted}
    used = [name for name in header if column_key(name) in spelled]
    if "time_s" not in used or len(first) != len(header) or len(set(used) & set(wanted)) != len(used):
        return None
    types = {name: _clean_type(name, cell) for name, cell in zip(header, first, strict=True) if name in used}
    try:
        frame = pl.read_csv(data, columns=used, schema_overrides=types, infer_schema=False)
    except pl.exceptions.PolarsError:
        return None
    # Polars doesn't look past the last column asked for, so it misses a row whose cells have shifted.
    return frame if _commas(data) == (len(header) - 1) * (frame.height + 1) else None


def _commas(data: bytes) -> int:
    text = np.frombuffer(data, np.uint8)
    return sum(int(np.count_nonzero(text[at : at + 2**18] == ord(","))) for at in range(0, len(text), 2**18))


def _clean_type(name: str, first_cell: str) -> pl.DataType:
    channel = CHANNELS.get(name)
    if first_cell.lower() in ("true", "false"):
        return pl.Boolean()
    if channel and channel.states and not first_cell[:1].isdigit():
        return pl.Enum(channel.states)
    return pl.Float32() if channel else pl.Float64()


def _read_any(data: bytes, wanted: list[str], label: str) -> pl.DataFrame:
    try:
        sheet = read_sheet(io.BytesIO(data), wanted[:1], wanted[1:], label)
        return pl.DataFrame([numbers(_spelled_as_numbers(column), label) for column in sheet])
    except SheetError as error:
        raise RecordingError(str(error)) from error


def _spelled_as_numbers(column: pl.Series) -> pl.Series:
    channel = CHANNELS.get(column.name)
    if column.name != "hasFix" and not (channel and channel.discrete):
        return column
    states = channel.states if channel else ()
    words = {state.lower(): str(ordinal) for ordinal, state in enumerate(states)} or _TRUTH
    return column.str.to_lowercase().replace(words)


def _gps(frame: pl.DataFrame) -> pl.DataFrame:
    if "unixTimestampMillis" in frame.columns:
        frame = frame.with_columns(pl.col("unixTimestampMillis") / 1000)
    if "hasFix" in frame.columns and (has_fix := frame["hasFix"].cast(pl.Float64) == 1).any():
        frame = frame.filter(has_fix)  # Logs before that field say False throughout.
    for column, aliases in _GPS_ALIASES.items():
        found = [name for name in (column, *aliases) if name in frame.columns]
        frame = frame.rename({found[0]: column}) if found else frame
    return frame


def _conformed(frame: pl.DataFrame, table: Table, label: str) -> pl.DataFrame:
    columns = []
    for declared in table.columns:
        column = frame.get_column(declared.name, default=None)
        if column is None:
            column = pl.Series(declared.name, dtype=declared.dtype).extend_constant(None, frame.height)
        elif not column.dtype.is_float():
            column = column.to_physical().cast(declared.dtype)
        elif declared.dtype == pl.Int8:
            column = _ordinals(_finite(column), CHANNELS[declared.name].high, label)
        else:
            column = _finite(column.cast(declared.dtype))
        columns.append(column.rechunk())
    return pl.DataFrame(columns)


def _finite(column: pl.Series) -> pl.Series:
    return column if math.isfinite(column.sum()) else column.set(~column.is_finite(), None)


def _ordinals(column: pl.Series, highest: float, label: str) -> pl.Series:
    ordinals = column.cast(pl.Int8, strict=False)
    is_wrong = ordinals.clip(0, int(highest)).ne_missing(column)
    if is_wrong.any():
        row = is_wrong.arg_true()[0]
        cause = f"{column[row]:g} is not a whole number from 0 to {highest}"
        raise RecordingError(f"{label}: {column.name} in data row {row + 1}: {cause}")
    return ordinals


def _in_order(frame: pl.DataFrame, name: str, notes: list[str]) -> pl.DataFrame:
    time = frame["time_s"].to_numpy()
    if (time[1:] > time[:-1]).all() and not frame["time_s"].has_nulls():
        return frame
    frame = frame.filter(pl.any_horizontal(pl.all().is_not_null()))
    timed = frame.drop_nulls("time_s")
    kept = timed.unique(maintain_order=True).sort("time_s", maintain_order=True).rechunk()
    for count, what in ((frame.height - timed.height, "without a time"), (timed.height - kept.height, "repeated")):
        if count:
            notes.append(f"{name}.csv: {count} rows {what} were left out")
    return kept
