"""One CSV file of a bundle as the columns of its table, in time order. NaN stands for null."""

from itertools import chain

import numpy as np
import polars as pl

from baton_assets.recordings import missing
from baton_assets.recordings.bundles.cells import Columns, Words, read_columns
from baton_assets.recordings.dropouts import CAN_HEALTH
from baton_assets.recordings.rows import standing_in
from baton_assets.recordings.source import SourceFile
from baton_models.schema.channels import CHANNELS
from baton_models.tables import TABLES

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
_SILENCE_S = 5
TRUTH: Words = {"false": 0, "true": 1, "no": 0, "yes": 1, "n": 0, "y": 1}


def read_stream(file: SourceFile, notes: list[str]) -> Columns:
    """What is left out goes into `notes`. The vehicle's columns include those of CAN_HEALTH that it has."""
    names = [column.name for column in TABLES[file.role].columns]
    health = dict.fromkeys(CAN_HEALTH if file.role == "vehicle_dynamics" else (), TRUTH)
    columns = read_columns(file, {name: words_of(name) for name in names} | health, notes, ["time_s"])
    if absent := [name for name in names if name not in columns and len(columns["time_s"])]:
        notes.append(f"{file.role}.csv lacks {len(absent)} columns: {', '.join(absent)}")
    return in_order(columns, file.role, notes)


def read_gps(file: SourceFile, notes: list[str]) -> Columns:
    """The first receiver's fixes, and the second's while the first has none, as from a log."""
    names = ["time_s", *(prefix + name for prefix in chain(*_RECEIVERS) for name in chain(*_GPS_SPELLINGS.values()))]
    found = read_columns(file, {name: TRUTH if name.endswith("hasFix") else {} for name in names}, notes, names)
    found = in_order(found, file.role, notes)
    (first, is_first), (second, is_second) = (_fixes(found, prefixes) for prefixes in _RECEIVERS)
    is_fix = is_first | (is_second & standing_in(found["time_s"], found["time_s"][is_first], _SILENCE_S))
    if len(is_fix) and not is_fix.any():
        notes.append(f"gps.csv has {len(is_fix):,} rows, and none with a latitude, a longitude and a fix")
    return {name: np.where(is_first, first[name], second[name])[is_fix] for name in first}


def _fixes(found: Columns, prefixes: tuple[str, ...]) -> tuple[Columns, np.ndarray]:
    """One receiver's columns, and which of their rows have a fix."""
    gps, absent = {"time_s": found["time_s"]}, np.full(len(found["time_s"]), np.nan)
    for column, names in _GPS_SPELLINGS.items():
        spelled = (prefix + name for prefix in prefixes for name in names)
        gps[column] = next((found[name] for name in spelled if name in found), absent)
    gps["unix_s"] = np.fmax(gps["unix_s"], gps.pop("unix_ms") / 1000)
    has_fix, flags, accuracy = (
        gps.pop("has_fix"),
        np.nan_to_num(gps.pop("flags"), nan=-1, posinf=0),
        gps.pop("accuracy"),
    )
    says_fix, says_none = (has_fix == 1) | ((flags > 0) & (flags % 2 == 1)), (has_fix == 0) | (flags >= 0)
    # A log from before `hasFix` says False throughout, and so does a receiver that only guesses. Both give a plausible
    # place and time, so until a row claims a fix, only a measured accuracy tells them apart.
    is_accurate = ~(accuracy >= _WORST_ACCURACY_M) & (~says_none | (accuracy > 0))
    is_fix = says_fix | (is_accurate & ~np.logical_or.accumulate(says_fix))
    return gps, is_fix & missing.is_place(gps["latitude"], gps["longitude"])


def words_of(name: str) -> Words:
    """The words that a CSV file may hold for this column's numbers."""
    channel = CHANNELS.get(name)
    if channel and channel.states:
        return {state: ordinal for ordinal, state in enumerate(channel.states)}
    return TRUTH if channel and channel.discrete else {}


def in_order(columns: Columns, name: str, notes: list[str]) -> Columns:
    """Sorted by time, without rows that have no time or that repeat another."""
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
