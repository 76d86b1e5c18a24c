"""A raw openpilot route: the best log of each segment."""

from collections import defaultdict
from functools import partial
from pathlib import Path

from baton_assets.recordings import drive_hashes, headers
from baton_assets.recordings.assembly import assemble
from baton_assets.recordings.can.frames import joined
from baton_assets.recordings.chunk import Chunk
from baton_assets.recordings.dropouts import CAN_HEALTH
from baton_assets.recordings.facts import is_before_lat_active, version_numbers
from baton_assets.recordings.logs import generations
from baton_assets.recordings.logs.reader import read_log
from baton_assets.recordings.logs.schema import log as schema
from baton_assets.recordings.rows import NANOSECONDS, NO_ROWS, Rows, stacked
from baton_assets.recordings.source import Decoded, RecordingError, Remark, Source, SourceFile
from baton_assets.recordings.threads import in_threads
from baton_models.schema.channels import STREAMS

_DEVICE_TYPES = {ordinal: name for name, ordinal in schema.DeviceType.schema.enumerants.items()}
_UNKNOWN_EVENTS = Remark("events of an unknown kind were skipped")
_OPENING = [schema.SentinelType.startOfSegment, schema.SentinelType.startOfRoute]


def decode_logs(source: Source, folder: Path, threads: int) -> Decoded:
    segments = defaultdict(list)
    for role in ("rlog", "qlog"):
        for file in source.files:
            if file.role == role:
                segments[file.segment].append(file)
    if not segments:
        raise RecordingError(f"{source.path}: the route has videos, but no rlog or qlog")
    read = in_threads(
        partial(_read_segment, until_s=source.until_s), (segments[number] for number in sorted(segments)), threads
    )
    decoded = assemble(source, (chunk for chunks in read for chunk in chunks), folder, threads)
    empty = [stream for stream in STREAMS if not decoded.rows[stream]]
    if empty and any(_UNKNOWN_EVENTS in remark for remark in decoded.remarks):
        note = f"there are no rows of {', '.join(empty)}; they may be in events of a kind that Baton doesn't read yet"
        return decoded.model_copy(update={"notes": (*decoded.notes, note)})
    return decoded


def _read_segment(files: list[SourceFile], until_s: float | None) -> list[Chunk]:
    """The rlog; and the qlog too if the rlog isn't whole. What both hold is kept once."""
    chunks = []
    for file in files:
        chunks.append(_read_chunk(file, until_s))
        if not chunks[-1].fault:
            break
    return chunks


def _read_chunk(file: SourceFile, until_s: float | None) -> Chunk:
    try:
        log = read_log(file)
    except RecordingError as error:
        return Chunk(file, fault=str(error).removeprefix(f"{file.label}: "))
    events = defaultdict(lambda: NO_ROWS, {name: stacked(batches) for name, batches in log.events.items()})
    sentinels = events["sentinel"]["type"]
    ending = log.ending or ("stops before its end mark" if len(sentinels) and sentinels[-1] in _OPENING else None)
    vehicle = events["carState"].in_order()
    vehicle = Rows(vehicle.time, {name: vehicle[name] for name in vehicle.columns if name not in CAN_HEALTH})
    if until_s is not None and vehicle:
        # This is the cut itself in the route's first segment. `assemble` cuts later ones, once it knows time 0.
        end = vehicle.time[0] + round(until_s * NANOSECONDS)
        events |= {name: rows.take(rows.time < end) for name, rows in events.items()}
    is_old = is_before_lat_active(version_numbers(log.texts.get("version")))
    reused = generations.remove_later_fields(events) if is_old else 0
    topics, frames = generations.topics(events), joined(log.frames).in_order()
    device_type = _DEVICE_TYPES.get(next(iter(events["initData"]["deviceType"]), 0))
    facts = {"car": log.texts.get("carFingerprint"), "software": log.texts.get("version"), "device_type": device_type}
    facts["device"] = headers.device_id(log.texts.get("dongleId"))
    own_marks = drive_hashes.segment_marks(vehicle, log.texts.get("dongleId", "")) or drive_hashes.frame_marks(frames)
    return Chunk(
        file,
        topics,
        frames,
        generations.videos(events, file.segment),
        facts={name: text for name, text in facts.items() if text},
        marks=(*own_marks, *drive_hashes.motion_marks(vehicle.time / NANOSECONDS, vehicle.columns)),
        fault=ending and (f"{ending}; {log.messages:,} whole messages were kept" if log.messages else ending),
        counts={
            Remark("events of a fork were skipped"): log.of_forks,
            _UNKNOWN_EVENTS: log.unknown,
            "events use a number that their version of openpilot didn't have, as forks did; it is not read": reused,
            "events with a broken pointer were skipped": log.broken,
        },
    )
