"""One CSV file of a bundle as the columns of its table, in time order. NaN stands for null."""

import io
from itertools import chain

import numpy as np
import polars as pl

from baton_assets.recordings import limits, missing
from baton_assets.recordings.bundles.clean import line_ends, read_clean
from baton_assets.recordings.source import RecordingError, SourceFile
from baton_assets.recordings.storage import open_file, refuse_over
from baton_models.schema.channels import CHANNELS, STREAMS, Channel
from baton_models.support.sheets import SheetError, numbers, read_sheet, shows_decimal_comma
from baton_models.tables import TABLES

Columns = dict[str, np.ndarray]

# The authors' code reads `lat`, `lon`, `speed` and `hAcc` of two receivers. The other names are openpilot's, or usual.
_RECEIVERS = (("", "gps_"), ("gps_phone_",))
_GPS_SPELLINGS = {
    "latitude": ("latitude", "lat"),
    "longitude": ("longitude", "lon", "lng"),
    "speed": ("speed", "speed_mps"),
    "bearing_deg": ("bearing_deg", "bearing", "heading"),
    "unix_s": ("unix_s",),
    "unix_ms": ("unixTimestampMillis",),
    "has_fix": ("hasFix",),
    "flags": ("flags",),
    "accuracy": ("horizontalAccuracy", "hAcc"),
}
_WORST_ACCURACY_M = 50
"""The authors' own bound."""
_TRUTH: dict[str, float] = {"false": 0, "true": 1, "no": 0, "yes": 1, "n": 0, "y": 1}


def read_stream(file: SourceFile, notes: list[str]) -> Columns:
    """What is left out goes into `notes`."""
    names = [column.name for column in TABLES[file.role].columns[1:]]
    columns = _read(file, {name: _words(CHANNELS[name]) if name in CHANNELS else {} for name in names}, 1, notes)
    if absent := [name for name in names if name not in columns and len(columns["time_s"])]:
        notes.append(f"{file.role}.csv lacks {len(absent)} columns: {', '.join(absent)}")
    for channel in STREAMS.get(file.role, ()):
        if channel.discrete and channel.name in columns:
            _check_ordinals(columns[channel.name], channel, file)
    return _in_order(columns, file.role, notes)


def read_gps(file: SourceFile, notes: list[str]) -> Columns:
    """The fixes of the first receiver that has any, as from a log."""
    names = (prefix + name for prefix in chain(*_RECEIVERS) for name in chain(*_GPS_SPELLINGS.values()))
    words = {name: _TRUTH if name.endswith("hasFix") else {} for name in names}
    found = _read(file, words, len(words) + 1, notes)
    gps = _fixes(found, _RECEIVERS[0])
    gps = gps if len(gps["time_s"]) else _fixes(found, _RECEIVERS[1])
    if len(found["time_s"]) and not len(gps["time_s"]):
        notes.append(f"gps.csv has {len(found['time_s']):,} rows, and none with a latitude, a longitude and a fix")
    return _in_order(gps, file.role, notes)


def _fixes(found: Columns, prefixes: tuple[str, ...]) -> Columns:
    gps, absent = {"time_s": found["time_s"]}, np.full(len(found["time_s"]), np.nan)
    for column, names in _GPS_SPELLINGS.items():
        spelled = (prefix + name for prefix in prefixes for name in names)
        gps[column] = next((found[name] for name in spelled if name in found), absent)
    gps["unix_s"] = np.fmax(gps["unix_s"], gps.pop("unix_ms") / 1000)
    has_fix, flags, accuracy = gps.pop("has_fix"), gps.pop("flags"), gps.pop("accuracy")
    is_fix = (has_fix == 1) | (flags % 2 == 1)
    if not is_fix.any():
        # A log from before `hasFix` says False throughout, and so does a receiver that only guesses. Both give a
        # plausible place and time, so only a measured accuracy tells them apart.
        is_fix = ~(accuracy >= _WORST_ACCURACY_M) & ((has_fix != 0) | (accuracy > 0))
    is_fix &= missing.is_place(gps["latitude"], gps["longitude"])
    return {name: column[is_fix] for name, column in gps.items()}


def _words(channel: Channel) -> dict[str, float]:
    if channel.states:
        return {state.lower(): ordinal for ordinal, state in enumerate(channel.states)}
    return _TRUTH if channel.discrete else {}


def _read(file: SourceFile, words: dict[str, dict[str, float]], precise: int, notes: list[str]) -> Columns:
    refuse_over(file, file.size, limits.TABLE_BYTES)
    with open_file(file) as opened:
        data = _whole_rows(opened.read(), file.role, notes)
    if len(data) < 100 and not data.strip(b"\xef\xbb\xbf \t\r\n\"'"):
        return {"time_s": np.empty(0)}
    words = {"time_s": {}} | words
    lines = line_ends(data)
    if (lines if lines > 1 else data.count(b"\r")) > limits.TABLE_ROWS:
        raise RecordingError(f"{file.label}: refused: it has over the limit of {limits.TABLE_ROWS:,} rows")
    if columns := read_clean(data, lines, words, precise):
        return columns
    try:
        sheet = read_sheet(io.BytesIO(data), ["time_s"], list(words)[1:], file.label)
        has_comma = shows_decimal_comma(sheet)
        parsed = [_numbers(column, words[column.name], file.label, has_comma) for column in sheet]
    except SheetError as error:
        raise RecordingError(str(error)) from error
    wide = list(words)[:precise]
    return {column.name: column.cast(pl.Float64 if column.name in wide else pl.Float32).to_numpy() for column in parsed}


def _numbers(column: pl.Series, words: dict[str, float], label: str, has_comma: bool) -> pl.Series:
    if not words:
        return numbers(column, label, has_comma)
    try:
        return numbers(column.str.to_lowercase().replace({word: str(words[word]) for word in words}), label, has_comma)
    except SheetError as error:
        raise SheetError(f"{error}, nor one of {', '.join(words)}") from error


def _whole_rows(data: bytes, name: str, notes: list[str]) -> bytes:
    """A last row without its line end and with too few cells was cut off, perhaps within a number."""
    end = data.rfind(b"\n") + 1
    last, before = data[end:], data[data.rfind(b"\n", 0, max(end - 1, 0)) + 1 : end]
    separator = next((byte for byte in b"\t;|" if byte in before), ord(","))
    # In UTF-16 a line end has a second byte, so the text can't be cut here.
    if last.strip() and b"\0" not in before and last.count(separator) < before.count(separator):
        notes.append(f"{name}.csv is cut off: 1 unfinished row was left out")
        return data[:end]
    return data


def _check_ordinals(values: np.ndarray, channel: Channel, file: SourceFile) -> None:
    is_wrong = np.isfinite(values)
    for ordinal in range(int(channel.high) + 1):
        is_wrong &= values != ordinal
    if is_wrong.any():
        row = int(is_wrong.argmax())
        cause = f"{values[row]:g} is not a whole number from 0 to {channel.high}"
        raise RecordingError(f"{file.label}: {channel.name} in data row {row + 1}: {cause}")


def _in_order(columns: Columns, name: str, notes: list[str]) -> Columns:
    time = columns["time_s"]
    if (time[1:] > time[:-1]).all() and np.isfinite(time[:1]).all() and np.isfinite(time[-1:]).all():
        return columns
    frame = pl.DataFrame(columns, nan_to_null=True).filter(pl.any_horizontal(pl.all().is_not_null()))
    timed = frame.filter(pl.col("time_s").is_finite())
    kept = timed.unique(maintain_order=True).sort("time_s", maintain_order=True)
    for count, what in ((frame.height - timed.height, "without a time"), (timed.height - kept.height, "repeated")):
        if count:
            notes.append(f"{name}.csv: {count:,} rows {what} were left out")
    return {column.name: column.to_numpy() for column in kept}
