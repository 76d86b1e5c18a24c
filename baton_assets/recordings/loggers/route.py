"""From a logger's frames, in the order written, to a decoded route."""

import pickle
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import wraps
from pathlib import Path
from typing import IO

import numpy as np

from baton_assets.recordings import clocks, drive_hashes, facts
from baton_assets.recordings.assembly import assemble
from baton_assets.recordings.can.frames import Frames, from_columns
from baton_assets.recordings.can.grouping import Traffic, traffic
from baton_assets.recordings.chunk import Chunk
from baton_assets.recordings.loggers.batches import Batch
from baton_assets.recordings.loggers.buses import CAMERA_BUS, buses_of, camera_messages
from baton_assets.recordings.rows import NANOSECONDS
from baton_assets.recordings.source import Decoded, RecordingError, Source, SourceFile
from baton_assets.recordings.storage import CutOff

_MINUTE_NS = 60 * NANOSECONDS
_MOST_FRAMES_PER_S = 40_000
"""More than any one bus carries."""


def can_reader(batches: Callable[[SourceFile], Iterator[Batch]]) -> Callable[[Source, Path, int], Decoded]:
    """Turns a function that yields a file's frames into a format's reader."""

    @wraps(batches)
    def read(source: Source, folder: Path, threads: int) -> Decoded:
        car = source.folder_car or source.car
        with tempfile.TemporaryFile(dir=folder) as waiting:
            minutes = _Minutes(source.files[0], waiting)
            minutes.fill(batches(source.files[0]))
            buses = buses_of(facts.known_car(car), minutes.traffic)
            on_buses = {(buses.get(channel, channel), at): size for (channel, at), size in minutes.traffic.items()}
            cameras = camera_messages(facts.known_car(car), on_buses)
            decoded = assemble(source.model_copy(update={"car": car}), minutes.chunks(buses, cameras), folder, threads)
        moves = [f"channel {channel} is bus {bus}" for channel, bus in sorted(buses.items())]
        moves += [f"0x{address:X} is on bus {CAMERA_BUS}" for address in cameras]
        remarks = (*decoded.remarks, f"by the car's messages, {', '.join(moves)}") if moves else decoded.remarks
        # A logger's clock may be the date, which window ids would give away.
        return decoded.model_copy(update={"origin_s": 0.0, "remarks": remarks})

    return read


class _Minutes:
    """A file's frames, sorted into minutes in a nameless file, so that memory doesn't grow with its length."""

    def __init__(self, file: SourceFile, waiting: IO[bytes]) -> None:
        self.file, self.waiting = file, waiting
        self.positions: dict[int, list[int]] = defaultdict(list)
        self.traffic: Traffic = {}
        self.marks: tuple[str, ...] = ()
        self.counts: Counter[str] = Counter()
        self.fault: str | None = None

    def fill(self, batches: Iterator[Batch]) -> None:
        steps, origin, frames, skipped = clocks.Steps(self.file), None, 0, 0
        try:
            for batch in batches:
                frames, skipped = frames + len(batch.time), skipped + batch.skipped
                if not len(batch.time):
                    continue
                if origin is None:
                    origin, self.marks = int(batch.time.min()), drive_hashes.frame_marks(_frames(batch))
                # Counted from a minute before the first frame, since a later one may be a little older.
                self._put(batch._replace(time=steps.mended(batch.time, batch.channel) - origin + _MINUTE_NS))
        except CutOff:
            self.fault = "is cut off or damaged; the whole frames before that were kept"
        self.counts.update({"lines that are no data frame were skipped": skipped, clocks.STEPS_NOTE: steps.count})
        if skipped > frames:
            cause = f"only {frames:,} of its {frames + skipped:,} lines are CAN data frames; use the logger's own file"
            raise RecordingError(f"{self.file.label}: {cause}")
        if not self.positions:
            cause = "it is damaged before its first CAN frame" if self.fault else "it holds no CAN data frame"
            raise RecordingError(f"{self.file.label}: {cause}")

    def _put(self, batch: Batch) -> None:
        self.traffic |= traffic(_frames(batch, in_order=False), len(batch.time))
        # A minute ends with the frames that the replay's last tick in it takes.
        minute = (batch.time - 1) // _MINUTE_NS
        minute[minute == 0] = 1
        for number in np.unique(minute).tolist():
            self.positions[number].append(self.waiting.tell())
            pickle.dump(_rows(batch, minute == number), self.waiting, protocol=5)

    def _take(self, minute: int) -> Batch:
        parts = []
        for position in self.positions[minute]:
            self.waiting.seek(position)
            parts.append(pickle.load(self.waiting))
            if sum(len(part.time) for part in parts) > 4 * 60 * _MOST_FRAMES_PER_S:
                raise self._too_fast()
        width = max(part.data.shape[1] for part in parts)
        parts = [part._replace(data=np.pad(part.data, ((0, 0), (0, width - part.data.shape[1])))) for part in parts]
        whole = Batch(*map(np.concatenate, zip(*(part[:-1] for part in parts), strict=True)))  # type: ignore[arg-type]
        return _rows(whole, np.argsort(whole.time, kind="stable"))

    def chunks(self, buses: dict[int, int], cameras: list[int]) -> Iterator[Chunk]:
        """Frames whose times can't be trusted are left out. If they are most, the file is refused."""
        numbers = np.array([buses.get(channel, channel) for channel in range(256)])
        total, coarse, example = 0, 0, None
        for minute in sorted(self.positions):
            batch = self._take(minute)
            if np.bincount(batch.channel).max() > 1000 + _MOST_FRAMES_PER_S * np.ptp(batch.time) / NANOSECONDS:
                if np.ptp(batch.time):
                    raise self._too_fast()
                is_coarse = np.ones(len(batch.time), bool)
            else:
                is_coarse = _is_coarse(batch)
            total, coarse = total + len(is_coarse), coarse + int(is_coarse.sum())
            if example is None and is_coarse.any():
                example = batch.time[is_coarse]
            bus = numbers[batch.channel]
            bus[(bus == 0) & np.isin(batch.address, cameras)] = CAMERA_BUS
            yield Chunk(self.file, frames=_frames(_rows(batch._replace(channel=bus), ~is_coarse)))
        if example is not None and 2 * coarse > total:
            raise clocks.too_coarse(self.file, example)
        self.counts["frames whose times are too coarse were left out"] = coarse
        yield Chunk(self.file, marks=self.marks, counts=dict(self.counts), fault=self.fault)

    def _too_fast(self) -> RecordingError:
        cause = "by its times, frames come faster than a bus can carry them; are they in the format's own unit?"
        return RecordingError(f"{self.file.label}: {cause}")


def _is_coarse(batch: Batch) -> np.ndarray:
    steps = np.diff(batch.time)
    if (steps > 0).sum() > 10 and np.median(steps[steps > 0]) > clocks.COARSEST_NS:
        return np.ones(len(batch.time), bool)
    return clocks.in_coarse_ticks(batch.time, batch.channel << 32 | batch.address, repeats=3)


def _rows(batch: Batch, rows: np.ndarray) -> Batch:
    return Batch(batch.time[rows], batch.channel[rows], batch.address[rows], batch.size[rows], batch.data[rows])


def _frames(batch: Batch, in_order: bool = True) -> Frames:
    time = batch.time if in_order else np.arange(len(batch.time))
    return from_columns(time, batch.address, batch.channel, batch.size, batch.data)
