"""A bundle's CSV files and metadata as a decoded route."""

import io
import re
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

from baton_assets.recordings import drive_hashes, facts, headers, missing, writing
from baton_assets.recordings.bundles.clock import on_clock, shift_of
from baton_assets.recordings.bundles.columns import Columns, read_gps, read_stream
from baton_assets.recordings.layouts import BUNDLE_FILES
from baton_assets.recordings.source import Decoded, RecordingError, Source, SourceFile
from baton_assets.recordings.tables import CAN, GPS, ROUTE_TABLES
from baton_assets.recordings.threads import in_threads

_VEHICLE = "vehicle_dynamics"
_NO_ROWS = {"time_s": np.empty(0)}


def decode_bundle(source: Source, folder: Path, threads: int) -> Decoded:
    files = {file.role: file for file in source.files}
    if _VEHICLE not in files:
        raise RecordingError(f"{source.path}: the bundle has no {_VEHICLE}.csv")
    tables, notes = _read_tables([files[name] for name in BUNDLE_FILES if name in files], threads)
    if not len(tables[_VEHICLE]["time_s"]):
        raise RecordingError(f"{files[_VEHICLE].label}: it has no rows")
    metadata = headers.bundle_metadata(files["metadata"]) if "metadata" in files else {}
    if metadata is None:
        notes.append("metadata.json is no JSON object, and was left out")
        metadata = {}
    software = facts.software(metadata.get("initData.version"))
    version = tuple(map(int, re.findall(r"\d+", software or "")))

    whole, shift_s = drive_hashes.bundle_mark(tables), shift_of(tables[_VEHICLE]["time_s"])
    tables = {name: on_clock(columns, shift_s, name, notes) for name, columns in tables.items()}
    retired = _retired(version)
    rows = dict(in_threads(lambda name: (name, _write(name, tables[name], retired, folder)), tables, threads))

    vehicle, gps = tables[_VEHICLE], tables[GPS.name]
    car = facts.vehicle_model(metadata.get("car_model")) or facts.known_car(source.folder_car)
    return Decoded(
        vehicle_model=car or facts.vehicle_model(source.car or source.folder_car),
        software=software,
        device_type=facts.device_type(metadata.get("initData.deviceType")),
        started_at=facts.started_at(gps["time_s"], gps["unix_s"]) if "unix_s" in gps else None,
        shift_s=shift_s,
        right_hand_drive=_sits_on_the_right(tables["driver_state"], version),
        rows={"can_signals" if name == CAN.name else name: count for name, count in rows.items()},
        videos=source.videos,
        marks=(whole, *drive_hashes.motion_marks(vehicle["time_s"], vehicle)),
        notes=tuple(notes),
    )


def _read_tables(files: list[SourceFile], threads: int) -> tuple[dict[str, Columns], list[str]]:
    """Each of ROUTE_TABLES, and the notes on them."""
    notes: dict[str, list[str]] = {file.role: [] for file in files}

    def read(file: SourceFile) -> tuple[str, Columns]:
        return file.role, (read_gps if file.role == GPS.name else read_stream)(file, notes[file.role])

    tables = dict.fromkeys(ROUTE_TABLES, _NO_ROWS) | dict(in_threads(read, files, threads))
    return tables, [note for own in notes.values() for note in own]


def _retired(version: tuple[int, ...]) -> set[str]:
    """The channels that this version of openpilot may not fill. A log shows that by its events."""
    return {"cc_latActive"} if () < version < (0, 8, 14) else {"gas"} if version >= (0, 9, 8) else set()


def _sits_on_the_right(driver: Columns, version: tuple[int, ...]) -> bool:
    """A face's x is about 0.15 in the left seat and -0.13 in the right. Older models saw one seat, always centred."""
    if () < version < (0, 9) or not {"face_pos_x", "faceProb"} <= driver.keys():
        return False
    x = driver["face_pos_x"][driver["faceProb"] > 0.5]
    return bool(2 * (x < -0.05).sum() > len(x))


def _write(name: str, columns: Columns, retired: set[str], folder: Path) -> int:
    path, time_s = folder / f"{name}.parquet", columns["time_s"]
    if not len(time_s):
        path.write_bytes(_no_rows(name))
        return 0
    known = missing.known(columns, missing.unfilled(missing.filled(columns), retired))
    # With the whole table at hand, Polars writes it faster and smaller than Arrow does.
    frame = pl.DataFrame(writing.to_table(name, time_s, known))
    frame.write_parquet(path, compression="uncompressed", statistics=False)
    return len(time_s)


@cache
def _no_rows(name: str) -> bytes:
    ROUTE_TABLES[name].empty().write_parquet(buffer := io.BytesIO())
    return buffer.getvalue()
