"""The authors' CSV bundles."""

import io
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
import xxhash

from baton_assets.recordings import facts, peek
from baton_assets.recordings.bundle_tables import read_table
from baton_assets.recordings.source import Decoded, RecordingError, Source
from baton_assets.recordings.tables import GPS, ROUTE_TABLES
from baton_models.channels import STREAMS

_MOTION = ("vEgo", "aEgo", "steeringAngleDeg")
_SAMPLED_ROWS = 32


def decode_bundle(source: Source, folder: Path, threads: int) -> Decoded:
    files = {file.role: file for file in source.files}
    if "vehicle_dynamics" not in files:
        raise RecordingError(f"{source.path}: the bundle has no vehicle_dynamics.csv")
    notes: list[str] = []
    frames: dict[str, pl.DataFrame] = {}
    for name, table in ROUTE_TABLES.items():
        frames[name] = read_table(files[name], table, notes) if name in files else table.empty()
        if name == "vehicle_dynamics" and frames[name].is_empty():
            raise RecordingError(f"{files[name].label}: no rows")
    frames["gps"] = frames["gps"].filter(
        pl.col("latitude").abs() <= 90,
        pl.col("longitude").abs() <= 180,
        (pl.col("latitude") != 0) | (pl.col("longitude") != 0),
    )
    for name, frame in frames.items():
        (folder / f"{name}.parquet").write_bytes(_parquet(frame) if frame.height else _no_rows(name))
    metadata = peek.bundle_metadata(files["metadata"]) if "metadata" in files else {}
    if metadata is None:
        notes.append("metadata.json is no JSON object, and was left out")
        metadata = {}
    named = facts.vehicle_model(metadata.get("car_model"))
    gps = frames[GPS.name]
    return Decoded(
        vehicle_model=named
        or facts.known_car(source.folder_car)
        or facts.vehicle_model(source.car or source.folder_car),
        software=facts.software(metadata.get("initData.version")),
        device_type=facts.device_type(metadata.get("initData.deviceType")),
        started_at=facts.started_at(gps["time_s"].to_numpy(), gps["unix_s"].to_numpy()),
        rows={"can_signals" if name == "can" else name: frame.height for name, frame in frames.items()},
        videos=source.videos,
        marks=_marks(frames),
        notes=tuple(notes),
    )


def _parquet(frame: pl.DataFrame) -> bytes:
    buffer = io.BytesIO()
    frame.write_parquet(buffer, compression="uncompressed", statistics=False)
    return buffer.getvalue()


@cache
def _no_rows(name: str) -> bytes:
    return _parquet(ROUTE_TABLES[name].empty())


def _marks(frames: dict[str, pl.DataFrame]) -> tuple[str, ...]:
    """One mark of every value, and one that survives rounding and the loss of a minor stream.

    The second is given only to a drive whose motion is too varied to be shared with another.
    """
    exact = xxhash.xxh3_128()
    for stream in STREAMS:
        for column in frames[stream]:
            exact.update(column.fill_null(-128).to_numpy())
    vehicle = frames["vehicle_dynamics"]
    rows = np.linspace(0, vehicle.height - 1, _SAMPLED_ROWS).astype(int)
    motion = np.round(vehicle.select(_MOTION)[rows].to_numpy().astype(np.float64) * 100 + 0.137) + 0.0
    if not all(len(np.unique(column)) >= _SAMPLED_ROWS // 3 for column in motion.T):
        return (exact.hexdigest(),)
    rough = xxhash.xxh3_128(motion.tobytes())
    for channel in STREAMS["vehicle_dynamics"]:
        if channel.discrete:
            rough.update(vehicle[channel.name].fill_null(-128).to_numpy())
    return exact.hexdigest(), rough.hexdigest()
