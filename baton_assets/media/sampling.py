"""Placing a video's frames on the route's clock, and picking those for a regular grid of instants."""

import math
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import BinaryIO

import av
import numpy as np

from baton_assets.media.video import decode, open_video

MAX_FRAME_AGE_S = 0.5
"""An instant whose latest frame is this old has no picture."""
_TOLERANCE_S = 1e-6


@dataclass(frozen=True)
class Segment:
    """One video file of a route."""

    open: Callable[[], AbstractContextManager[BinaryIO]]
    logged_s: dict[int, float] | None = None
    """The logged time of each frame, by its index in the file. None for a video that starts at time 0."""


def timed_frames(segment: Segment) -> Iterator[tuple[float, av.VideoFrame]]:
    """Each frame once, in rising time.

    A frame that the log misses is placed by the container's own clock, counted from the last logged frame. Raw HEVC
    has no clock, so there such a frame is left out: a guess could put it before the instant that it shows.
    """
    logged_s = {0: 0.0} if segment.logged_s is None else segment.logged_s
    offset_s, latest_s = None, -math.inf
    with segment.open() as file, open_video(file) as (container, stream):
        raw = container.format.name in ("hevc", "h264")
        for index, frame in enumerate(decode(container, stream)):
            own_s = None if raw or frame.pts is None else frame.time
            if index in logged_s:
                time_s = logged_s[index]
                offset_s = None if own_s is None else time_s - own_s
            elif own_s is not None and offset_s is not None:
                time_s = own_s + offset_s
            else:
                continue
            if time_s > latest_s:
                latest_s = time_s
                yield time_s, frame


def _first_tick(time_s: float, hz: int) -> int:
    return math.ceil((time_s - _TOLERANCE_S) * hz)


def sample(segment: Segment, hz: int) -> Iterator[tuple[range, av.VideoFrame]]:
    """The frames that are the latest at some instants k / hz, each with its values of k."""
    held_s, held = 0.0, None
    for time_s, frame in timed_frames(segment):
        ticks = range(_first_tick(held_s, hz), _first_tick(min(time_s, held_s + MAX_FRAME_AGE_S), hz))
        if held is not None and ticks:
            yield ticks, held
        held_s, held = time_s, frame
    if held is not None:
        yield range(_first_tick(held_s, hz), _first_tick(held_s + MAX_FRAME_AGE_S, hz)), held


def picture(
    frame: av.VideoFrame, scaler: av.video.reformatter.VideoReformatter, size: tuple[int, int] | None = None
) -> np.ndarray:
    """RGB (height, width, 3), shrunk to `size` (width, height) in the same pass as the colour conversion."""
    width, height = size or (frame.width, frame.height)
    interpolation = "AREA" if size else None
    return scaler.reformat(frame, width, height, "rgb24", interpolation=interpolation, threads=1).to_ndarray()
