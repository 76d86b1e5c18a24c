"""The frames that a model is shown: for each instant the latest one, small and as JPEG. None is ever stored."""

import io
from collections.abc import Collection, Iterator, Sequence

import av
from av.video.reformatter import VideoReformatter

from baton_assets.video.sampling import MAX_FRAME_AGE_S, Segment, TimedFrames, frames_between, picture
from baton_models.schema.recipe import TOLERANCE_S
from baton_models.support.extras import needs_extra

with needs_extra("media"):
    from PIL import Image

LONGEST_SIDE = 512
JPEG_QUALITY = 90


def frames_at(segments: Sequence[Segment], instants_s: Collection[float]) -> dict[float, bytes]:
    """An instant that has no recent frame is left out. Only the segments that hold an instant are decoded."""
    found: dict[float, bytes] = {}
    for segment in segments:
        if segment.logged_s is None:
            # A bundle's video spans its whole route, so each instant is sought by itself.
            groups = [[time_s] for time_s in instants_s]
        else:
            first_s, last_s = min(segment.logged_s.values()), max(segment.logged_s.values())
            groups = [sorted(one for one in instants_s if first_s - TOLERANCE_S <= one < last_s + MAX_FRAME_AGE_S)]
        for group in filter(None, groups):
            found.update(_latest(frames_between([segment], group[0] - MAX_FRAME_AGE_S, group[-1] + TOLERANCE_S), group))
    return found


def _latest(coming: TimedFrames, instants_s: list[float]) -> Iterator[tuple[float, bytes]]:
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
