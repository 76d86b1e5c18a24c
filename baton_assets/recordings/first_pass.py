"""What must be known of a whole route before its first row can be written."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from itertools import pairwise

import numpy as np

from baton_assets.recordings import facts
from baton_assets.recordings.can.grouping import Traffic, traffic
from baton_assets.recordings.chunk import Chunk
from baton_assets.recordings.rows import MAX_AGE_NS, NANOSECONDS, NO_ROWS
from baton_assets.recordings.source import Remark, SourceFile
from baton_assets.recordings.streams import SECOND_BEST

_SAMPLED_FRAMES = 20_000
"""Some seconds of a segment show which messages each bus carries."""


@dataclass
class FirstPass:
    first_frame: int | None = None
    facts: dict[str, str] = field(default_factory=dict)
    traffic: Traffic = field(default_factory=dict)
    right_hand_votes: int = 0
    first_index: dict[tuple[str, int], int] = field(default_factory=dict)
    """By role and segment, the encoder's count at the file's first frame."""
    clock_pairs: list[tuple[float, float]] = field(default_factory=list)
    """For each chunk with GPS, one fix's device time and Unix time."""
    marks: dict[str, None] = field(default_factory=dict)
    devices: set[str] = field(default_factory=set)
    spans: list[tuple[int, int, int]] = field(default_factory=list)
    """For each chunk, its first and last vehicle row and its segment."""
    segments: set[int] = field(default_factory=set)
    faults: list[tuple[SourceFile, str]] = field(default_factory=list)
    counts: dict[str, dict[int, int]] = field(default_factory=lambda: defaultdict(lambda: defaultdict(int)))

    def add(self, chunk: Chunk) -> None:
        self.facts = chunk.facts | self.facts
        self.marks |= dict.fromkeys(chunk.marks)
        self.segments.add(chunk.file.segment)
        self.count(chunk.file.segment, chunk.counts)
        if chunk.fault:
            self.faults.append((chunk.file, chunk.fault))
        if "device" in chunk.facts:
            self.devices.add(chunk.facts["device"])
        if vehicle := chunk.topics.get("carState"):
            self.spans.append((int(vehicle.time[0]), int(vehicle.time[-1]), chunk.file.segment))
        self.first_frame = _earliest(self.first_frame, chunk.frames.time)
        self.traffic = traffic(chunk.frames, _SAMPLED_FRAMES) | self.traffic
        side = chunk.topics.get("side", NO_ROWS)["isRHD"]
        self.right_hand_votes += int((side == 1).sum() - (side == 0).sum())
        for role, rows in chunk.videos.items():
            for segment in np.unique(rows["segment"]).astype(int).tolist()[:3]:
                first = int(rows["frame"][rows["segment"] == segment].min())
                self.first_index[role, segment] = min(first, self.first_index.get((role, segment), first))
        if gps := chunk.topics.get("gps") or chunk.topics.get(f"{SECOND_BEST}gps"):
            middle = np.argsort(gps["unix_s"] - gps.time / NANOSECONDS)[len(gps) // 2]
            self.clock_pairs.append((gps.time[middle] / NANOSECONDS, gps["unix_s"][middle]))

    def count(self, segment: int, counts: dict[str, int]) -> None:
        for what, count in counts.items():
            if count:
                self.counts[what][segment] += count

    @property
    def first_vehicle_row(self) -> int | None:
        return min(self.spans)[0] if self.spans else None

    def started_at(self, origin: int) -> datetime | None:
        device_s, unix_s = np.reshape(self.clock_pairs, (-1, 2)).T
        return facts.started_at(device_s - origin / NANOSECONDS, unix_s)

    def notes(self) -> list[str]:
        notes = [f"segment {file.segment}: its {file.role} {_predicate(fault)}" for file, fault in self.faults]
        if absent := sorted(set(range(min(self.segments), max(self.segments))) - self.segments):
            notes.append(f"{len(absent)} segments have no log ({_segments(absent)})")
        pairs = pairwise(sorted(self.spans))
        if early := sorted({b[2] for a, b in pairs if a[2] != b[2] and a[1] - b[0] > MAX_AGE_NS}):
            notes.append(f"{len(early)} segments start over 2 s before the last one ends ({_segments(early)})")
        return notes + self.counted(remarks=False)

    def counted(self, remarks: bool) -> list[str]:
        """The counts of what was lost or, with `remarks`, of what was passed over at no loss."""
        chosen = {what: counts for what, counts in self.counts.items() if isinstance(what, Remark) == remarks}
        return [f"{sum(counts.values()):,} {what} ({_segments(sorted(counts))})" for what, counts in chosen.items()]


def _predicate(fault: str) -> str:
    """The fault, worded to follow "its rlog". A library's words in brackets are cut, since they may quote a path."""
    return f"is {fault}" if fault.startswith("refused") else fault.partition(" (")[0]


def _earliest(known: int | None, time: np.ndarray) -> int | None:
    return known if not len(time) or (known is not None and known < time[0]) else int(time[0])


def _segments(numbers: list[int]) -> str:
    """Such as `segments 0-3, 7`."""
    runs = np.split(numbers, np.flatnonzero(np.diff(numbers) > 1) + 1)
    spans = (f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
    return f"segment{'s' * (len(numbers) > 1)} {', '.join(spans)}"
