"""A raw openpilot route: the best log of each segment."""

from collections import defaultdict
from pathlib import Path

from baton_assets.recordings import drive_hashes, headers
from baton_assets.recordings.assembly import assemble
from baton_assets.recordings.can.frames import joined
from baton_assets.recordings.chunk import Piece
from baton_assets.recordings.logs import generations
from baton_assets.recordings.logs.events import CAN_HEALTH
from baton_assets.recordings.logs.reader import read_log
from baton_assets.recordings.logs.schema import log as schema
from baton_assets.recordings.rows import NANOSECONDS, NO_ROWS, Rows, stacked
from baton_assets.recordings.source import Decoded, RecordingError, Source, SourceFile
from baton_assets.recordings.threads import in_threads

_DEVICE_TYPES = {ordinal: name for name, ordinal in schema.DeviceType.schema.enumerants.items()}
_OPENING = [schema.SentinelType.startOfSegment, schema.SentinelType.startOfRoute]


def decode_logs(source: Source, folder: Path, threads: int) -> Decoded:
    segments = defaultdict(list)
    for role in ("rlog", "qlog"):
        for file in source.files:
            if file.role == role:
                segments[file.segment].append(file)
    if not segments:
        raise RecordingError(f"{source.path}: the route has videos, but no rlog or qlog")
    read = in_threads(_read_segment, (segments[number] for number in sorted(segments)), threads)
    return assemble(source, (piece for pieces in read for piece in pieces), folder, threads)


def _read_segment(files: list[SourceFile]) -> list[Piece]:
    """The rlog; and the qlog too if the rlog isn't whole. What both hold is kept once."""
    pieces = []
    for file in files:
        pieces.append(_read_piece(file))
        if not pieces[-1].fault:
            break
    return pieces


def _read_piece(file: SourceFile) -> Piece:
    try:
        log = read_log(file)
    except RecordingError as error:
        return Piece(file, fault=str(error).removeprefix(f"{file.label}: "))
    events = defaultdict(lambda: NO_ROWS, {name: stacked(batches) for name, batches in log.events.items()})
    sentinels = events["sentinel"]["type"]
    ending = log.ending or ("stops before its end mark" if len(sentinels) and sentinels[-1] in _OPENING else None)
    topics, frames = generations.topics(events), joined(log.frames).in_order()
    device_type = _DEVICE_TYPES.get(next(iter(events["initData"]["deviceType"]), 0))
    facts = {"car": log.texts.get("carFingerprint"), "software": log.texts.get("version"), "device_type": device_type}
    facts["device"] = headers.device_id(log.texts.get("dongleId"))
    vehicle = topics.get("carState", NO_ROWS)
    vehicle = Rows(vehicle.time, {name: vehicle[name] for name in vehicle.columns if name not in CAN_HEALTH})
    own_marks = drive_hashes.segment_marks(vehicle, log.texts.get("dongleId", "")) or drive_hashes.frame_marks(frames)
    return Piece(
        file,
        topics,
        frames,
        generations.videos(events, file.segment),
        facts={name: text for name, text in facts.items() if text},
        maybe_retired=generations.maybe_retired(events),
        marks=(*own_marks, *drive_hashes.motion_marks(vehicle.time / NANOSECONDS, vehicle.columns)),
        fault=ending and (f"{ending}; {log.messages:,} whole messages were kept" if log.messages else ending),
        counts={
            "events of a fork or an unknown kind were skipped": log.foreign,
            "events with a broken pointer were skipped": log.broken,
        },
    )
