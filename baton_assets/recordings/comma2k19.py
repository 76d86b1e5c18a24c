"""Segments of the comma2k19 dataset: NumPy arrays of CAN frames, IMU, GPS and frame times."""

import io
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from baton_assets.recordings import clocks, drive_hashes, facts, limits, missing
from baton_assets.recordings.assembly import assemble
from baton_assets.recordings.can.car import car_of
from baton_assets.recordings.can.frames import Frames, from_columns
from baton_assets.recordings.chunk import Chunk
from baton_assets.recordings.rows import NANOSECONDS, Rows
from baton_assets.recordings.source import Decoded, RecordingError, Source, SourceFile
from baton_assets.recordings.storage import open_file, refuse_over

_CAN_ROLES = ("can_time", "can_address", "can_bus", "can_data")
_SENSORS = {"accelerometer": "accel", "gyroscope": "gyro"}


def decode_comma2k19(source: Source, folder: Path, threads: int) -> Decoded:
    segments: dict[int, dict[str, SourceFile]] = defaultdict(dict)
    for file in source.files:
        segments[file.segment][file.role] = file
    return assemble(
        source,
        (_read_segment(segments[number], facts.known_car(source.car)) for number in sorted(segments)),
        folder,
        threads,
    )


def _read_segment(files: dict[str, SourceFile], model: str | None) -> Chunk:
    """A file that can't be read costs only its own stream."""
    chunk = Chunk(files.get("can_data") or next(iter(files.values())))
    if not all(role in files for role in _CAN_ROLES):
        chunk.fault = "lies in a segment without the four arrays of processed_log/CAN/raw_can"
        return chunk
    sensors = (partial(_add_sensor, role=role, prefix=prefix) for role, prefix in _SENSORS.items())
    parts: list[Callable[..., None]] = [partial(_add_can, model=model), *sensors, _add_gps, _add_frame_times]
    for part in parts:
        try:
            part(chunk, files)
        except _BadArray as error:
            if chunk.fault is None:
                chunk.file, chunk.fault = error.args
    chunk.marks = drive_hashes.frame_marks(chunk.frames)
    return chunk


class _BadArray(Exception):
    """Its arguments are the file and what is wrong with it."""


def _add_can(chunk: Chunk, files: dict[str, SourceFile], model: str | None) -> None:
    time = _times(files["can_time"])
    address, bus = (_array(files[role], "iu", len(time)).astype(np.int64) for role in ("can_address", "can_bus"))
    payloads = _array(files["can_data"], "S", len(time))
    if not 0 < payloads.itemsize <= 64:
        raise _BadArray(files["can_data"], "has payloads of over 64 bytes")
    data = payloads.view(np.uint8).reshape(len(time), payloads.itemsize)
    chunk.frames = _frames(time, address, bus, data, model)


def _frames(time: np.ndarray, address: np.ndarray, bus: np.ndarray, data: np.ndarray, model: str | None) -> Frames:
    """NumPy drops a payload's trailing zeros, so a message is as long as its DBC says, or as its longest payload."""
    lengths = ((data != 0) * np.arange(1, data.shape[1] + 1, dtype=np.uint8)).max(axis=1, initial=0)
    keys, of_frame = np.unique((bus & 0xFF) << 32 | address & 0xFFFFFFFF, return_inverse=True)
    sizes = np.zeros(len(keys), np.uint8)
    np.maximum.at(sizes, of_frame, lengths)
    traffic = {(key >> 32, key & 0xFFFFFFFF): size for key, size in zip(keys.tolist(), sizes.tolist(), strict=True)}
    if car := car_of(model, traffic):
        declared = [message.size if (message := car.message(*key)) else 0 for key in traffic]
        sizes = np.minimum(np.maximum(sizes, declared), data.shape[1])
    return from_columns(time, address, bus, sizes[of_frame], data)


def _add_sensor(chunk: Chunk, files: dict[str, SourceFile], role: str, prefix: str) -> None:
    if role in files and f"{role}_time" in files:
        time = _times(files[f"{role}_time"])
        forward, right, down = _array(files[role], "f", len(time), 3).astype(np.float64).T
        # Back to the sensor's own axes, as logs have them: up, left and backward.
        chunk.topics[role] = Rows(
            time, {f"{prefix}_x": -down, f"{prefix}_y": -right, f"{prefix}_z": -forward}
        ).in_order()


def _add_gps(chunk: Chunk, files: dict[str, SourceFile]) -> None:
    if "gps" in files and "gps_time" in files:
        time = _times(files["gps_time"])
        # The dataset's README gives the time in seconds, but its arrays hold milliseconds.
        latitude, longitude, speed, unix_ms, _, bearing = _array(files["gps"], "f", len(time), 6).astype(np.float64).T
        columns = {"latitude": latitude, "longitude": longitude, "speed": speed, "bearing_deg": bearing}
        fixes = Rows(time, columns | {"unix_s": unix_ms / 1000})
        chunk.topics["gps"] = fixes.take(missing.is_place(latitude, longitude)).in_order()


def _add_frame_times(chunk: Chunk, files: dict[str, SourceFile]) -> None:
    if "frame_times" in files:
        time, segment = _times(files["frame_times"]), files["frame_times"].segment
        columns = {"segment": np.full(len(time), float(segment)), "frame": np.arange(len(time), dtype=np.float64)}
        chunk.videos["fcamera"] = Rows(time, columns).in_order()


def _times(file: SourceFile) -> np.ndarray:
    seconds = _array(file, "f")
    if not ((seconds >= 0) & (seconds < clocks.LATEST_S)).all():
        raise _BadArray(file, "holds times that no clock gives")
    return np.round(seconds.astype(np.float64) * NANOSECONDS).astype(np.int64)


def _array(file: SourceFile, kinds: str, rows: int | None = None, *columns: int) -> np.ndarray:
    """The header is held against the file's size before anything is allocated; pickles are never loaded."""
    try:
        refuse_over(file, file.size, limits.ARRAY_BYTES)
        with open_file(file) as opened:
            content = io.BytesIO(opened.read(limits.ARRAY_BYTES))
        is_first_version = np.lib.format.read_magic(content) == (1, 0)
        read_header = np.lib.format.read_array_header_1_0 if is_first_version else np.lib.format.read_array_header_2_0
        shape, is_fortran, dtype = read_header(content)
        array = np.frombuffer(content.read(), dtype).reshape(shape, order="F" if is_fortran else "C")
    except RecordingError as error:
        raise _BadArray(file, str(error).removeprefix(f"{file.label}: ")) from error
    except Exception as error:  # NumPy evaluates the header as a Python literal, which can fail in many ways.
        raise _BadArray(file, "is cut off, or not a NumPy array") from error
    if (
        array.dtype.kind not in kinds
        or not array.ndim
        or array.shape != (len(array) if rows is None else rows, *columns)
    ):
        raise _BadArray(file, "has another type or length than its segment's other arrays call for")
    return array
