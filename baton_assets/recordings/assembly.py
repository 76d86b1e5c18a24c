"""From a recording's chunks to a route's files, with a few chunks in memory however long the route is.

The recording is read once. Its chunks wait in a nameless file until the first pass has found the route's origin, car
and order; then each is joined, decoded and written.
"""

import pickle
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa

from baton_assets.recordings import drive_hashes, facts, writing
from baton_assets.recordings.can.car import Car, car_of
from baton_assets.recordings.can.frames import Frames
from baton_assets.recordings.can.replay import Replay
from baton_assets.recordings.can.signals import Signals, decode_frames
from baton_assets.recordings.chunk import Chunk
from baton_assets.recordings.first_pass import FirstPass
from baton_assets.recordings.missing import Cleaner
from baton_assets.recordings.rows import NANOSECONDS, Rows
from baton_assets.recordings.source import Decoded, RecordingError, Source
from baton_assets.recordings.streams import Joiner
from baton_assets.recordings.tables import CAN, FRAME_TIMES, ROUTE_TABLES
from baton_assets.recordings.threads import in_threads

Joined = tuple[int, dict[str, Rows], Frames]
_END_OF_TIME = 2**63 - 1


def assemble(source: Source, chunks: Iterable[Chunk], folder: Path, threads: int) -> Decoded:
    first_pass, starts = FirstPass(), []
    with tempfile.TemporaryFile(dir=folder) as waiting:
        for chunk in chunks:
            first_pass.add(chunk)
            if (start := chunk.start) is not None:
                starts.append((start, waiting.tell()))
                pickle.dump(chunk, waiting, protocol=5)
        if len(first_pass.devices) > 1:
            cause = f"its segments come from {len(first_pass.devices)} devices; give each drive a folder of its own"
            raise RecordingError(f"{source.path}: {cause}")
        named_car = first_pass.facts.get("car") or source.car
        model, software = facts.known_car(named_car), facts.software(first_pass.facts.get("software"))
        car = car_of(model, first_pass.traffic)
        origin = _origin(source, first_pass, named_car, car)
        replay = (
            Replay(car, has_packets=source.format == "log") if car and first_pass.first_vehicle_row is None else None
        )
        joiner, cleaner = Joiner(), Cleaner(model, software)
        end = _END_OF_TIME if source.until_s is None else origin + round(source.until_s * NANOSECONDS)
        joined = _joined(_in_order(waiting, starts, end), joiner, cleaner, replay, first_pass.marks)
        tables = in_threads(partial(_tables, first_pass=first_pass, car=car, origin=origin), joined, threads)
        rows = _write(tables, folder, first_pass)
    if replay and not replay.knows_speed:
        raise RecordingError(
            f"{source.path}: its CAN has none of the messages that give a {model}'s speed; is that the car?"
        )
    notes, remarks = [*first_pass.notes(), *joiner.dropouts.notes(), *cleaner.notes()], first_pass.counted(remarks=True)
    if unplaced := [video for video in source.videos if (video.role, video.segment) not in first_pass.first_index]:
        notes.append(f"{len(unplaced)} video files have no logged frame times")
    if named_car and not model:
        remarks.append(facts.UNKNOWN_CAR)
    if replay:
        remarks.append("the vehicle stream was replayed from CAN, so openpilot's own channels are null")
    if replay and replay.refused:
        notes.append(f"{replay.refused:,} vehicle rows are null, since opendbc's interface failed on their frames")
    return Decoded(
        vehicle_model=model,
        software=software,
        device_type=facts.device_type(first_pass.facts.get("device_type")),
        started_at=first_pass.started_at(origin),
        origin_s=origin / NANOSECONDS,
        right_hand_drive=first_pass.right_hand_votes > 0,
        rows=rows,
        videos=source.videos,
        marks=tuple(first_pass.marks),
        notes=tuple(notes),
        remarks=tuple(remarks),
        bad_values=cleaner.bad_values,
    )


def _origin(source: Source, first_pass: FirstPass, model: str | None, car: Car | None) -> int:
    """The time of the first vehicle row. A route that can't have one fails here."""
    if first_pass.first_vehicle_row is not None:
        return first_pass.first_vehicle_row
    if first_pass.first_frame is not None and car:
        return first_pass.first_frame
    if first_pass.first_frame is not None:
        cause = f"opendbc has no interface for the car {model!r}" if model else "it names no car"
        raise RecordingError(f"{source.path}: it has only CAN, and {cause}; give --car a name from docs/cars.md")
    if first_pass.faults:
        file, fault = first_pass.faults[0]
        raise RecordingError(f"{file.label}: {fault}")
    raise RecordingError(f"{source.path}: it has no carState and no CAN frames")


def _in_order(waiting: IO[bytes], starts: list[tuple[int, int]], end: int) -> Iterator[tuple[Chunk, int]]:
    """Each chunk without what came from `end` on, and the time at which the next one starts."""
    starts = sorted(start for start in starts if start[0] < end)
    for (_, position), (until, _) in pairwise([*starts, (_END_OF_TIME, 0)]):
        waiting.seek(position)
        chunk: Chunk = pickle.load(waiting)
        yield chunk if end == _END_OF_TIME else chunk.before(end), until


def _joined(
    chunks: Iterable[tuple[Chunk, int]], joiner: Joiner, cleaner: Cleaner, replay: Replay | None, found: dict[str, None]
) -> Iterator[Joined]:
    """The steps that look back on earlier chunks. The marks of a replayed vehicle stream are added to `found`."""
    seen_time, seen_keys = np.empty(0, np.int64), np.empty(0, np.int64)
    for chunk, until in chunks:
        frames = chunk.frames
        if len(seen_keys) and (is_repeat := np.isin(frames.keys, seen_keys)).any():
            frames = frames.take(np.flatnonzero(~is_repeat))
        seen_time, seen_keys = np.concatenate([seen_time, frames.time]), np.concatenate([seen_keys, frames.keys])
        seen_time, seen_keys = seen_time[seen_time >= until], seen_keys[seen_time >= until]
        topics = chunk.topics | {f"video:{role}": rows for role, rows in chunk.videos.items()}
        if replay:
            vehicle = topics["carState"] = replay.vehicle_rows(frames)
            found |= dict.fromkeys(drive_hashes.motion_marks(vehicle.time / NANOSECONDS, vehicle.columns))
        streams = {name: rows for name, rows in joiner.add(topics, until).items() if len(rows)}
        for name in streams.keys() & ROUTE_TABLES:
            streams[name] = Rows(streams[name].time, cleaner.clean(name, streams[name].columns))
        yield chunk.file.segment, streams, frames


@dataclass(frozen=True)
class _Tables:
    segment: int
    tables: dict[str, pa.Table]
    can: Signals


def _tables(joined: Joined, first_pass: FirstPass, car: Car | None, origin: int) -> _Tables:
    segment, streams, frames = joined
    tables, videos = {}, []
    for name, rows in streams.items():
        if name.startswith("video:"):
            videos.append(writing.frame_times(name.removeprefix("video:"), rows, origin, first_pass.first_index))
        else:
            tables[name] = writing.to_table(name, (rows.time - origin) / NANOSECONDS, rows.columns)
    if videos:
        tables[FRAME_TIMES.name] = pa.concat_tables(videos)
    can = decode_frames(frames, car, origin)
    return _Tables(segment, tables | ({CAN.name: can.table} if can.table else {}), can)


def _write(chunks: Iterator[_Tables], folder: Path, first_pass: FirstPass) -> dict[str, int]:
    """Gives the rows written, and adds what CAN decoding counted to the first pass."""
    written = dict.fromkeys(ROUTE_TABLES, 0) | {"can_signals": 0}
    with ExitStack() as stack:
        writers = {name: stack.enter_context(writing.writer(folder, name)) for name in ROUTE_TABLES}
        for chunk in chunks:
            for name, table in chunk.tables.items():
                writers[name].write_table(table)
                written[name] += table.num_rows
            written["can_signals"] += chunk.can.values
            first_pass.count(chunk.segment, chunk.can.counts)
    del written[CAN.name]
    return written
