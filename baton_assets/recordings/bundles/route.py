"""A bundle's CSV files and metadata as a decoded route."""

from pathlib import Path

import numpy as np
import polars as pl

from baton_assets.recordings import drive_hashes, facts, headers, writing
from baton_assets.recordings.bundles.cells import Columns
from baton_assets.recordings.bundles.clock import on_clock, shift_of
from baton_assets.recordings.bundles.columns import read_gps, read_stream
from baton_assets.recordings.bundles.segment_videos import with_frame_times
from baton_assets.recordings.dropouts import CAN_HEALTH, Dropouts
from baton_assets.recordings.layouts import BUNDLE_FILES
from baton_assets.recordings.missing import Cleaner
from baton_assets.recordings.rows import NANOSECONDS, Rows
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
    decoded = write_streams(source, tables, metadata, notes, folder)
    return with_frame_times(source, decoded, tables[_VEHICLE]["time_s"], folder)


def write_streams(
    source: Source, tables: dict[str, Columns], metadata: dict[str, str], notes: list[str], folder: Path
) -> Decoded:
    """Write a route whose tables were read whole. Each is in time order, and the vehicle's has rows.

    `metadata` has the keys of a bundle's metadata.json, and `notes` says what the reader left out.
    """
    names = metadata.get("car_model"), source.folder_car, source.car
    car, software = (
        next(filter(None, map(facts.known_car, names)), None),
        facts.software(metadata.get("initData.version")),
    )
    tables = dict.fromkeys(ROUTE_TABLES, _NO_ROWS) | tables
    channels = {name: column for name, column in tables[_VEHICLE].items() if name not in CAN_HEALTH}
    whole = drive_hashes.bundle_mark(tables | {_VEHICLE: channels})
    shift_s = shift_of(channels["time_s"], has_video=bool(source.videos))
    tables = {name: on_clock(columns, shift_s, name, notes) for name, columns in tables.items()}
    landmarks = drive_hashes.motion_marks(tables[_VEHICLE]["time_s"], tables[_VEHICLE])
    if source.until_s is not None:
        tables = {name: _before(columns, source.until_s) for name, columns in tables.items()}
    tables[_VEHICLE] = _without_dropouts(tables[_VEHICLE], notes)

    cleaner, version = Cleaner(car, software), facts.version_numbers(software)
    if facts.is_before_lat_active(version):
        cleaner.doubted.add("cc_latActive")
    for name, columns in tables.items():
        table = writing.to_table(name, columns["time_s"], cleaner.clean(name, columns))
        pl.DataFrame(table).write_parquet(folder / f"{name}.parquet", compression="uncompressed", statistics=False)
    gps = tables[GPS.name]
    return Decoded(
        vehicle_model=car,
        software=software,
        device_type=facts.device_type(metadata.get("initData.deviceType")),
        started_at=facts.started_at(gps["time_s"], gps["unix_s"]) if "unix_s" in gps else None,
        shift_s=shift_s,
        right_hand_drive=_sits_on_the_right(tables["driver_state"], version),
        rows={"can_signals" if name == CAN.name else name: len(rows["time_s"]) for name, rows in tables.items()},
        videos=source.videos,
        marks=(whole, *landmarks),
        notes=(*notes, *cleaner.notes()),
        remarks=(facts.UNKNOWN_CAR,) if any(names) and not car else (),
        bad_values=cleaner.bad_values,
    )


def _read_tables(files: list[SourceFile], threads: int) -> tuple[dict[str, Columns], list[str]]:
    """Each file's table, and the notes on them."""
    notes: dict[str, list[str]] = {file.role: [] for file in files}

    def read(file: SourceFile) -> tuple[str, Columns]:
        return file.role, (read_gps if file.role == GPS.name else read_stream)(file, notes[file.role])

    tables = dict(in_threads(read, files, threads))
    return tables, [note for own in notes.values() for note in own]


def _before(columns: Columns, end_s: float) -> Columns:
    end = np.searchsorted(columns["time_s"], end_s)
    return {name: column[:end] for name, column in columns.items()}


def _without_dropouts(vehicle: Columns, notes: list[str]) -> Columns:
    dropouts, time = Dropouts(), np.round(vehicle["time_s"].clip(-1e9, 1e9) * NANOSECONDS).astype(np.int64)
    # Where the unfiltered speed wasn't exported, the filtered one stands still a moment after it.
    rows = dropouts.live(Rows(time, {"vEgoRaw": Rows(time, vehicle)["vEgo"]} | vehicle))
    notes += dropouts.notes()
    return rows.columns


def _sits_on_the_right(driver: Columns, version: tuple[int, ...]) -> bool:
    """A face's x is about 0.15 in the left seat and -0.13 in the right. Older models saw one seat, always centred."""
    if () < version < (0, 9) or not {"face_pos_x", "faceProb"} <= driver.keys():
        return False
    x = driver["face_pos_x"][driver["faceProb"] > 0.5]
    return bool(2 * (x < -0.05).sum() > len(x))
