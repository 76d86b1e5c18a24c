"""Placing a video's frames on the route's clock, and picking those for a regular grid of instants."""

import math
from collections.abc import Callable, Container, Generator, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, pairwise
from typing import BinaryIO, TypeVar, cast

import av
import numpy as np
from av.codec.hwaccel import HWAccel

from baton_assets.video.reading import VideoError, decode, holds_all, is_raw, numbered_frames, open_video
from baton_models.schema.recipe import TOLERANCE_S

MAX_FRAME_AGE_S = 0.5
"""An instant whose latest frame is this old has no picture."""
_LOST_FRAME_S = 0.04

Item = TypeVar("Item")
TimedFrames = Iterator[tuple[float, av.VideoFrame]]


@dataclass(frozen=True)
class Segment:
    """One video file of a route, or a span of it."""

    open: Callable[[], AbstractContextManager[BinaryIO]]
    logged_s: dict[int, float] | None = None
    """The logged time of each frame, by its number in the file. None for a video that starts at time 0."""
    on_damage: Callable[[], object] = tuple
    """Called when a reader meets frames that don't decode."""
    start_s: float = -math.inf
    end_s: float = math.inf
    """Only the frames taken in [start_s, end_s) are read."""


def _rising(timed: Iterable[tuple[float, Item]]) -> Iterator[tuple[float, Item]]:
    latest_s = -math.inf
    for time_s, item in timed:
        if time_s > latest_s:
            latest_s = time_s
            yield time_s, item


def gpu_then_cpu(
    read: Callable[[HWAccel | None], Iterator[tuple[float, Item]]], gpu: HWAccel | None
) -> Generator[tuple[float, Item], None, None]:
    """The timed frames that `read(gpu)` gives, and from its first failure on, those that `read(None)` gives.

    So a GPU that runs out of memory costs no frame, and only the CPU's decoder calls a file damaged.
    """
    given_s = -math.inf
    if gpu is not None:
        with suppress(VideoError, RuntimeError), closing(read(gpu)) as frames:  # type: ignore[type-var]
            for time_s, frame in frames:
                given_s = max(given_s, time_s)
                yield time_s, frame
            return
    with closing(read(None)) as frames:  # type: ignore[type-var]
        yield from ((time_s, frame) for time_s, frame in frames if time_s > given_s)


def _by_log(segment: Segment, file: BinaryIO, wanted: Container[int], gpu: HWAccel | None) -> TimedFrames:
    """A frame that the log misses, or that follows damage, is placed by the container's clock, counted from the last
    logged frame. Raw HEVC has no clock, so there such a frame is left out: a guess could place it too early."""
    logged_s, offset_s, numbers_hold = segment.logged_s or {}, None, True
    counted = holds_all(file, max(logged_s, default=0) + 1)
    with open_video(file, gpu) as (container, stream):
        raw = is_raw(container)
        for number, frame in numbered_frames(container, stream, counted, wanted):
            if frame is None:
                segment.on_damage()
                continue
            if raw and number is None:
                return
            own_s = None if raw or frame.pts is None else frame.time
            clock_s = None if own_s is None or offset_s is None else own_s + offset_s
            time_s = None if number is None else logged_s.get(number)
            # A clock that runs ahead of the log shows that frames were lost without a trace.
            numbers_hold &= time_s is None or clock_s is None or clock_s < time_s + _LOST_FRAME_S
            if numbers_hold and time_s is not None:
                offset_s = None if own_s is None else time_s - own_s
                yield time_s, frame
            elif clock_s is not None:
                yield clock_s, frame


def _by_own_clock(segment: Segment, file: BinaryIO, gpu: HWAccel | None) -> TimedFrames:
    """A bundle's video spans its whole route, so the start is sought and not decoded up to."""
    with open_video(file, gpu) as (container, stream):
        if is_raw(container) or stream.start_time is None or not stream.time_base:
            return
        # Frames are stored out of order, so the key frame just before an instant may show a later one.
        if (sought_s := segment.start_s - MAX_FRAME_AGE_S) > 0:
            container.seek(stream.start_time + int(sought_s / float(stream.time_base)), stream=stream)
        for frame in decode(container, stream):
            if frame is None:
                segment.on_damage()
            elif frame.pts is not None:
                yield (frame.pts - stream.start_time) * stream.time_base.numerator / stream.time_base.denominator, frame


def timed_frames(segment: Segment, wanted: Container[int] | None = None, gpu: HWAccel | None = None) -> TimedFrames:
    """Each whole frame once, in rising time. Frames whose numbers are not `wanted` may be left out."""
    if wanted is None:
        wanted = {n for n, time_s in (segment.logged_s or {}).items() if segment.start_s <= time_s < segment.end_s}
    with segment.open() as file:
        logged = segment.logged_s is not None
        read = partial(_by_log, segment, file, wanted) if logged else partial(_by_own_clock, segment, file)
        try:
            with closing(gpu_then_cpu(read, gpu)) as frames:
                for time_s, frame in _rising(frames):
                    if time_s >= segment.end_s:
                        return
                    if time_s >= segment.start_s:
                        yield time_s, frame
        except VideoError:
            segment.on_damage()


def frames_between(segments: Sequence[Segment], start_s: float, end_s: float) -> TimedFrames:
    """The whole frames taken in [start_s, end_s), in order."""
    for segment in segments:
        logged_s = segment.logged_s
        if logged_s is None or (min(logged_s.values()) < end_s and max(logged_s.values()) >= start_s):
            yield from timed_frames(replace(segment, start_s=start_s, end_s=end_s))


def _first_tick(time_s: float, hz: int) -> int:
    return math.ceil((time_s - TOLERANCE_S) * hz)


def _latest(timed: Iterable[tuple[float, Item]], hz: int) -> Iterator[tuple[range, Item]]:
    for (held_s, held), (next_s, _) in pairwise(chain(_rising(timed), [(math.inf, None)])):
        if ticks := range(_first_tick(held_s, hz), _first_tick(min(next_s, held_s + MAX_FRAME_AGE_S), hz)):
            yield ticks, cast(Item, held)


def sample(segment: Segment, hz: int, gpu: HWAccel | None = None) -> Iterator[tuple[range, av.VideoFrame]]:
    """The frames that are the latest at some instants k / hz, each with its values of k."""
    logged = [(time_s, index) for index, time_s in sorted((segment.logged_s or {}).items())]
    return _latest(timed_frames(segment, {index for _, index in _latest(logged, hz)}, gpu), hz)


def picture(
    frame: av.VideoFrame,
    scaler: av.video.reformatter.VideoReformatter,
    size: tuple[int, int] | None = None,
    interpolation: str = "AREA",
) -> np.ndarray:
    """RGB (height, width, 3), shrunk to `size` (width, height) in the same pass as the colour conversion."""
    width, height = size or (frame.width, frame.height)
    if frame.format.name == "cuda":
        # Only frames that are used leave the GPU. In the CPU decoder's layout, they convert to the same colours.
        frame = frame.reformat(format="yuv420p", threads=1)
    return scaler.reformat(
        frame, width, height, "rgb24", interpolation=interpolation if size else None, threads=1
    ).to_ndarray()


def fitted(frame: av.VideoFrame, max_width: float = math.inf) -> tuple[int, int]:
    """The frame's size, shrunk if it is wider, and even as H.264 needs it."""
    scale = min(1, max_width / frame.width)
    return int(frame.width * scale) // 2 * 2, int(frame.height * scale) // 2 * 2
