"""The frames that a model is shown: for each instant the latest one, small and as JPEG. None is ever stored."""

import io
from collections.abc import Collection, Iterable, Iterator, Sequence

import av
from av.video.reformatter import VideoReformatter

from baton_assets.video.reading import open_video
from baton_assets.video.sampling import MAX_FRAME_AGE_S, Segment, picture, timed_frames
from baton_models.schema.recipe import TOLERANCE_S
from baton_models.support.extras import needs_extra

with needs_extra("media"):
    from PIL import Image

LONGEST_SIDE = 512
JPEG_QUALITY = 90

_Timed = tuple[float, av.VideoFrame]


def frames_at(segments: Sequence[Segment], instants_s: Collection[float]) -> dict[float, bytes]:
    """An instant that has no recent frame is left out. Only the segments that hold an instant are decoded."""
    found: dict[float, bytes] = {}
    for segment in segments:
        if segment.logged_s is None:
            found.update(_by_seeking(segment, sorted(instants_s)))
        else:
            first_s, last_s = min(segment.logged_s.values()), max(segment.logged_s.values())
            within = [time_s for time_s in instants_s if first_s - TOLERANCE_S <= time_s < last_s + MAX_FRAME_AGE_S]
            if within:
                found.update(_latest(timed_frames(segment), sorted(within)))
    return found


def _by_seeking(segment: Segment, instants_s: list[float]) -> Iterator[tuple[float, bytes]]:
    """A bundle's video spans its whole route, and keeps its own time from its first frame."""
    with segment.open() as file, open_video(file) as (container, stream):
        first = next(container.decode(stream), None)
        if first is None or first.pts is None or not stream.time_base:
            return
        for time_s in instants_s:
            # Frames are stored out of order, so a key frame just before the instant may show a later one.
            container.seek(first.pts + int(max(time_s - MAX_FRAME_AGE_S, 0) / stream.time_base), stream=stream)
            yield from _latest(((frame.time - first.time, frame) for frame in container.decode(stream)), [time_s])


def _latest(frames: Iterable[_Timed], instants_s: list[float]) -> Iterator[tuple[float, bytes]]:
    coming = iter(frames)
    held, following = None, next(coming, None)
    for time_s in instants_s:
        while following is not None and following[0] <= time_s + TOLERANCE_S:
            held, following = following, next(coming, None)
        if held is not None and time_s - held[0] < MAX_FRAME_AGE_S:
            yield time_s, _jpeg(held[1])


def _jpeg(frame: av.VideoFrame) -> bytes:
    scale = min(1, LONGEST_SIDE / max(frame.width, frame.height))
    size = max(round(frame.width * scale), 1), max(round(frame.height * scale), 1)
    content = io.BytesIO()
    Image.fromarray(picture(frame, VideoReformatter(), size)).save(content, "JPEG", quality=JPEG_QUALITY)
    return content.getvalue()
