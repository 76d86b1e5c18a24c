"""Placing a video's frames on the route's clock, and picking those for a regular grid of instants."""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import BinaryIO, TypeVar, cast

import av
import numpy as np

from baton_assets.video.reading import is_raw, numbered_frames, open_video
from baton_models.schema.recipe import TOLERANCE_S

MAX_FRAME_AGE_S = 0.5
"""An instant whose latest frame is this old has no picture."""

Item = TypeVar("Item")


@dataclass(frozen=True)
class Segment:
    """One video file of a route."""

    open: Callable[[], AbstractContextManager[BinaryIO]]
    logged_s: dict[int, float] | None = None
    """The logged time of each frame, by its index in the file. None for a video that starts at time 0."""


def _rising(timed: Iterable[tuple[float, Item]]) -> Iterator[tuple[float, Item]]:
    latest_s = -math.inf
    for time_s, item in timed:
        if time_s > latest_s:
            latest_s = time_s
            yield time_s, item


def _placed(segment: Segment, wanted: set[int] | None = None) -> Iterator[tuple[float, av.VideoFrame]]:
    logged_s, offset_s = {0: 0.0} if segment.logged_s is None else segment.logged_s, None
    with segment.open() as file, open_video(file) as (container, stream):
        raw = is_raw(container)
        for index, frame in numbered_frames(container, stream, wanted):
            own_s = None if raw or frame.pts is None else frame.time
            if index in logged_s:
                offset_s = None if own_s is None else logged_s[index] - own_s
                yield logged_s[index], frame
            elif own_s is not None and offset_s is not None:
                yield own_s + offset_s, frame


def timed_frames(segment: Segment) -> Iterator[tuple[float, av.VideoFrame]]:
    """Each frame once, in rising time.

    A frame that the log misses is placed by the container's own clock, counted from the last logged frame. Raw HEVC
    has no clock, so there such a frame is left out: a guess could put it before the instant that it shows.
    """
    return _rising(_placed(segment))


def _first_tick(time_s: float, hz: int) -> int:
    return math.ceil((time_s - TOLERANCE_S) * hz)


def _latest(timed: Iterable[tuple[float, Item]], hz: int) -> Iterator[tuple[range, Item]]:
    for (held_s, held), (next_s, _) in pairwise(chain(_rising(timed), [(math.inf, None)])):
        if ticks := range(_first_tick(held_s, hz), _first_tick(min(next_s, held_s + MAX_FRAME_AGE_S), hz)):
            yield ticks, cast(Item, held)


def sample(segment: Segment, hz: int) -> Iterator[tuple[range, av.VideoFrame]]:
    """The frames that are the latest at some instants k / hz, each with its values of k."""
    logged = [(time_s, index) for index, time_s in sorted((segment.logged_s or {}).items())]
    return _latest(_placed(segment, {index for _, index in _latest(logged, hz)}), hz)


def picture(
    frame: av.VideoFrame, scaler: av.video.reformatter.VideoReformatter, size: tuple[int, int] | None = None
) -> np.ndarray:
    """RGB (height, width, 3), shrunk to `size` (width, height) in the same pass as the colour conversion."""
    width, height = size or (frame.width, frame.height)
    interpolation = "AREA" if size else None
    return scaler.reformat(frame, width, height, "rgb24", interpolation=interpolation, threads=1).to_ndarray()
