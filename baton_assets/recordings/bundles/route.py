"""A bundle's CSV files and metadata as a decoded route. It keeps its own clock."""

import io
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
import xxhash

from baton_assets.recordings import facts, peek, writing
from baton_assets.recordings.bundles.columns import Columns, read_gps, read_stream
from baton_assets.recordings.source import Decoded, RecordingError, Source
from baton_assets.recordings.tables import CAN, GPS, ROUTE_TABLES
from baton_assets.recordings.threads import in_threads
from baton_models.channels import STREAMS

_VEHICLE = "vehicle_dynamics"
_MOTION = ("vEgo", "aEgo", "steeringAngleDeg")
_SAMPLED_ROWS = 32


def decode_bundle(source: Source, folder: Path, threads: int) -> Decoded:
    files = {file.role: file for file in source.files}
    if _VEHICLE not in files:
        raise RecordingError(f"{source.path}: the bundle has no {_VEHICLE}.csv")

    def convert(name: str) -> tuple[Columns, list[str]]:
        notes: list[str] = []
        read = read_gps if name == GPS.name else read_stream
        if name not in files:
            (folder / f"{name}.parquet").write_bytes(_no_rows(name))
            return {"time_s": np.empty(0)}, notes
        columns = read(files[name], notes)
        # With the whole table at hand, Polars writes it faster and smaller than Arrow does.
        frame = pl.DataFrame(writing.to_table(name, columns["time_s"], columns))
        frame.write_parquet(folder / f"{name}.parquet", compression="uncompressed", statistics=False)
        return columns, notes

    converted = dict(zip(ROUTE_TABLES, in_threads(convert, ROUTE_TABLES, threads), strict=True))
    tables = {name: columns for name, (columns, _) in converted.items()}
    notes = [note for _, table_notes in converted.values() for note in table_notes]
    if not len(tables[_VEHICLE]["time_s"]):
        raise RecordingError(f"{files[_VEHICLE].label}: it has no rows")
    metadata = peek.bundle_metadata(files["metadata"]) if "metadata" in files else {}
    if metadata is None:
        notes.append("metadata.json is no JSON object, and was left out")
        metadata = {}
    car = facts.vehicle_model(metadata.get("car_model")) or facts.known_car(source.folder_car)
    gps = tables[GPS.name]
    return Decoded(
        vehicle_model=car or facts.vehicle_model(source.car or source.folder_car),
        software=facts.software(metadata.get("initData.version")),
        device_type=facts.device_type(metadata.get("initData.deviceType")),
        started_at=facts.started_at(gps["time_s"], gps["unix_s"]) if "unix_s" in gps else None,
        rows={"can_signals" if name == CAN.name else name: len(table["time_s"]) for name, table in tables.items()},
        videos=source.videos,
        marks=_marks(tables),
        notes=tuple(notes),
    )


@cache
def _no_rows(name: str) -> bytes:
    ROUTE_TABLES[name].empty().write_parquet(buffer := io.BytesIO())
    return buffer.getvalue()


def _marks(tables: dict[str, Columns]) -> tuple[str, ...]:
    """One mark of every value, and one that survives rounding and the loss of a minor stream.

    The second is given only to a drive whose motion is too varied to be shared with another.
    """
    exact = xxhash.xxh3_128()
    for stream in STREAMS:
        for column in tables[stream].values():
            exact.update((column + 0.0).data)  # Without the sign of zero, which a spreadsheet drops.
    vehicle = tables[_VEHICLE]
    rows = np.linspace(0, len(vehicle["time_s"]) - 1, _SAMPLED_ROWS).astype(int)
    # The offset keeps round numbers away from the edges at which rounding could tip either way.
    motion = [
        np.rint(np.nan_to_num(vehicle[name][rows]).astype(float) * 100 + 0.137) + 0.0
        for name in _MOTION
        if name in vehicle
    ]
    if sum(len(np.unique(column)) >= _SAMPLED_ROWS // 3 for column in motion) < len(_MOTION):
        return (exact.hexdigest(),)
    rough = xxhash.xxh3_128(np.array(motion).tobytes())
    for channel in STREAMS[_VEHICLE]:
        if channel.discrete and channel.name in vehicle:
            rough.update((vehicle[channel.name] > 0).tobytes())
    return exact.hexdigest(), rough.hexdigest()
