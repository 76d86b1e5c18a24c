"""Wide CSV files and their column map as a decoded route."""

import io
import re
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

from baton_assets.recordings import clocks, limits
from baton_assets.recordings.bundles.cells import Columns, parse_columns
from baton_assets.recordings.bundles.columns import TRUTH, words_of
from baton_assets.recordings.bundles.route import write_streams
from baton_assets.recordings.column_map import CLOCK, ColumnMap, parse_column_map
from baton_assets.recordings.rows import MAX_AGE_NS, NANOSECONDS
from baton_assets.recordings.source import Decoded, RecordingError, Source, SourceFile
from baton_assets.recordings.storage import unpack_into
from baton_models.schema.channels import CHANNELS, STREAMS
from baton_models.support.sheets import SheetError, read_sheet

_FIRST_CODE = 1e15
"""Words are read as numbers from here on, so that one column can feed channels that understand it differently."""
_DAY_S = 86_400
_SECOND_TIME = re.compile(rb'(?im)^(\W{0,5}time\W.*?[,;\t|][ "]*)time(?=[ "]*[,;\t|\r\n])')
_FINEST_STEP_NS = 200_000
_SPAN_S = 0.5
_DERIVED = "it has no acceleration, so aEgo is the change in speed over the last half second"


def decode_mapped(source: Source, folder: Path, threads: int) -> Decoded:
    assert source.columns
    return _decode(source, source.columns, folder)[0]


def decode_openlka(source: Source, folder: Path, threads: int) -> Decoded:
    decoded, first_s = _decode(source, _openlka(), folder, is_openlka=True)
    # Its clock counts from the drive's start, so windows keep their ids when an earlier clip arrives.
    return decoded.model_copy(update={"origin_s": first_s if 0 <= first_s < _DAY_S else 0.0})


@cache
def _openlka() -> ColumnMap:
    file = Path(__file__).with_name("openlka.toml")
    return parse_column_map(file.read_bytes(), file.name)


def _decode(source: Source, columns: ColumnMap, folder: Path, is_openlka: bool = False) -> tuple[Decoded, float]:
    """The route, and what its files' own clock shows at time 0."""
    notes: list[str] = []
    clips, zero_s = [], None
    for file in source.files:
        data = _content(file)
        if is_openlka:  # Its second `Time` starts anew in each clip.
            data = _SECOND_TIME.sub(rb"\1clip_time", data[: 2**16], count=1) + data[2**16 :]
        clip = _channels(data, file, columns, notes)
        time_s = clip.pop("time_s")
        if np.isfinite(time_s).any():
            if zero_s is None:  # Far before the drive, since `clocks` takes no negative time.
                zero_s = float(np.median(time_s[np.isfinite(time_s)])) - 1e9
            clips.append(_on_clock(clocks.nanoseconds(time_s - zero_s), clip, file, notes))
    if zero_s is None:
        raise RecordingError(f"{source.files[0].label}: it has no row with a time")
    rows = pl.concat(clips, how="diagonal").unique("time", keep="first", maintain_order=True).sort("time")
    if repeated := sum(map(len, clips)) - len(rows):
        notes.append(f"{repeated:,} rows that repeat a time were left out")
    if absent := [name for name in columns.root if name != "time_s" and name not in rows.columns]:
        notes.append(f"the columns for {len(absent)} channels are absent: {', '.join(absent)}")
    streams = {stream: _stream(rows, stream) for stream in STREAMS}
    if not len(streams["vehicle_dynamics"]):
        raise RecordingError(f"{source.files[0].label}: no row has a value for the vehicle")
    origin = streams["vehicle_dynamics"]["time"][0]
    tables = {
        stream: {"time_s": (own["time"].to_numpy() - origin) / NANOSECONDS}
        | {column.name: column.cast(pl.Float32).to_numpy() for column in own.drop("time")}
        for stream, own in streams.items()
    }
    vehicle = tables["vehicle_dynamics"]
    if is_derived := "aEgo" not in vehicle and "vEgo" in vehicle:
        vehicle["aEgo"] = _acceleration(vehicle["time_s"], vehicle["vEgo"])
    decoded = write_streams(source, tables, {}, list(dict.fromkeys(notes)), folder)
    if is_derived:
        decoded = decoded.model_copy(update={"remarks": (*decoded.remarks, _DERIVED)})
    return decoded, round(origin / NANOSECONDS + zero_s, 3)


def _acceleration(time_s: np.ndarray, speed: np.ndarray) -> np.ndarray:
    """The change in speed, from earlier rows alone and across no gap. The action labels need it."""
    speed = np.where((speed >= CHANNELS["vEgo"].low) & (speed <= CHANNELS["vEgo"].high), speed, np.nan)
    before = np.searchsorted(time_s, time_s - _SPAN_S + 1e-6) - 1
    span_s = np.where(before < 0, np.nan, time_s - time_s[before])
    return np.where(span_s <= MAX_AGE_NS / NANOSECONDS, (speed - speed[before]) / span_s, np.nan)


def _stream(rows: pl.DataFrame, stream: str) -> pl.DataFrame:
    """The stream's channels, in the rows that have a value for any of them."""
    names = [channel.name for channel in STREAMS[stream] if channel.name in rows.columns]
    return rows.select("time", *names).filter(pl.any_horizontal(False, *(pl.col(name).is_not_nan() for name in names)))


def _content(file: SourceFile) -> bytes:
    if not unpack_into(content := io.BytesIO(), file, limits.TABLE_BYTES):
        raise RecordingError(f"{file.label}: it is cut off or damaged, and can't be read to its end")
    return content.getvalue()


def _channels(data: bytes, file: SourceFile, columns: ColumnMap, notes: list[str]) -> Columns:
    """In Baton's units. NaN stands for an empty cell, and infinity for one that can't be read."""
    meanings = {name: _meanings(name, column.values) for name, column in columns.root.items()}
    words = dict.fromkeys(word for own in meanings.values() for word in own)
    codes = {word: _code(word, at) for at, word in enumerate(words)}
    time = columns.root["time_s"]
    wanted: dict[str, dict[str, float]] = {time.column: {}}
    for name, column in columns.root.items():
        wanted.setdefault(column.column, {}).update({word: codes[word] for word in meanings[name]})
    if time.unit == CLOCK:
        data = _with_seconds(data, file, list(wanted))
    cells = parse_columns(data, file.model_copy(update={"role": "the wide"}), wanted, notes, precise=wanted)
    channels = {}
    for name, column in columns.root.items():
        if (raw := cells.get(column.column)) is not None:
            values = np.where(
                ~np.isnan(raw) & (bool(column.values) | (raw >= _FIRST_CODE) & (name != "time_s")), np.inf, raw
            )
            for word, meaning in meanings[name].items():
                values[raw == codes[word]] = meaning
            if column.above is not None:
                values = np.where(np.isfinite(values), values > column.above, values)
            channels[name] = values * column.factor(name)
    return channels


def _meanings(channel: str, values: dict[str, float] | None) -> dict[str, float]:
    if values:
        return {word.strip().lower(): meaning for word, meaning in values.items()}
    words = dict(words_of(channel))
    return words | {"off": 0, "on": 1} if "true" in words else words


def _code(word: str, place: int) -> float:
    return float(word) if re.fullmatch(r"-?\d+(\.\d+)?", word) else TRUTH.get(word, _FIRST_CODE + place)


def _with_seconds(data: bytes, file: SourceFile, names: list[str]) -> bytes:
    """The table, with its times of day as seconds. The date is passed over, however it is spelled."""
    try:
        sheet = read_sheet(io.BytesIO(data), names[:1], names[1:], file.label)
    except SheetError as error:
        raise RecordingError(str(error)) from error
    parts = sheet[names[0]].str.replace_all(",", ".").str.extract_groups(r"(\d\d?):(\d\d):(\d\d(?:\.\d+)?)")
    seconds = parts.struct.unnest().cast(pl.Float64, strict=False).to_numpy() @ np.array([3600, 60, 1])
    # A clock starts anew at midnight, or after 12:59 if it has AM and PM.
    seconds[~np.isnan(seconds)] = np.unwrap(seconds[~np.isnan(seconds)], period=_DAY_S / 2)
    return (
        sheet.with_columns(pl.Series(names[0], np.round(seconds * 1e6), nan_to_null=True).cast(pl.Int64))
        .write_csv()
        .encode()
    )


def _on_clock(time: np.ndarray, channels: Columns, file: SourceFile, notes: list[str]) -> pl.DataFrame:
    rows = pl.DataFrame(channels | {"time": time})
    untimed = rows.filter(
        pl.col("time") < 0, pl.any_horizontal(False, *(pl.col(name).is_not_nan() for name in channels))
    )
    rows, steps = rows.filter(pl.col("time") >= 0), clocks.Steps(file)
    mended = steps.mended(rows["time"].to_numpy(), np.zeros(len(rows), np.int64))
    rows = rows.with_columns(time=mended).unique(maintain_order=True).sort("time", maintain_order=True)
    is_coarse = clocks.in_coarse_ticks(rows["time"].to_numpy(), np.zeros(len(rows), np.int64), repeats=2)
    if 2 * is_coarse.sum() > len(rows) or (len(rows) > 1 and rows["time"].n_unique() == 1):
        raise clocks.too_coarse(file, rows["time"].to_numpy())
    if len(rows) > 10 and np.ptp(mended) < _FINEST_STEP_NS * len(rows):
        raise RecordingError(f"{file.label}: by its times it has over 5,000 rows a second; is the unit of time right?")
    counts = {
        "rows without a time were left out": len(untimed),
        clocks.STEPS_NOTE: steps.count,
        "rows whose times are too coarse were left out": int(is_coarse.sum()),
    }
    notes += [f"{count:,} {what}" for what, count in counts.items() if count]
    return rows.filter(~is_coarse)
