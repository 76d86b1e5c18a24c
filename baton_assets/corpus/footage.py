"""A span of a route's video, on the route's clock."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import av

from baton_assets.corpus.cameras import camera_segments
from baton_assets.corpus.revision import Revision
from baton_assets.home.guard import home_around
from baton_assets.home.versions import Pinned, read_plan
from baton_assets.recordings.source import RecordingError
from baton_assets.video.reading import open_video
from baton_assets.video.sampling import Segment, timed_frames
from baton_models.store.folder import VersionFolder

TimedFrames = Iterator[tuple[float, av.VideoFrame]]


def segments_of(route: Revision, camera: str) -> list[Segment]:
    """The camera's files where they lie now, which for an older revision may not be where they lay."""
    newest = route.home.ledger.column("SELECT revision FROM routes WHERE route_id = ?", route.route_id)
    pinned = Pinned(route.route_id, newest[0]) if newest else route.pinned
    return camera_segments(route, camera, Revision(route.home, pinned, route.recipe))


def frames_between(segments: Sequence[Segment], start_s: float, end_s: float) -> TimedFrames:
    """The frames taken in [start_s, end_s), in order. A file that is damaged gives those before the damage."""
    for segment in segments:
        if segment.logged_s is None:
            frames = _sought(segment, start_s)
        elif min(segment.logged_s.values()) < end_s and max(segment.logged_s.values()) >= start_s:
            frames = timed_frames(segment)
        else:
            continue
        # Ingesting reports damage. A route that was rejected for it is still shown, as far as it decodes.
        with suppress(RecordingError):
            for time_s, frame in frames:
                if time_s >= end_s:
                    break
                if time_s >= start_s:
                    yield time_s, frame


def _sought(segment: Segment, start_s: float) -> TimedFrames:
    """A bundle's video is one long file that starts at time 0, so decoding from its start would cost minutes."""
    with segment.open() as file, open_video(file) as (container, stream):
        first = next(container.decode(stream), None)
        if first is None or first.pts is None or not stream.time_base:
            return
        container.seek(first.pts + int(max(start_s - 1, 0) / stream.time_base), stream=stream)
        for frame in container.decode(stream):
            if frame.pts is not None:
                yield float((frame.pts - first.pts) * stream.time_base), frame


def fitted(frame: av.VideoFrame, max_width: int) -> tuple[int, int]:
    """The frame's size, shrunk if it is wider, and even as H.264 needs it."""
    scale = min(1, max_width / frame.width)
    return int(frame.width * scale) // 2 * 2, int(frame.height * scale) // 2 * 2


def frozen_routes(folder: VersionFolder) -> dict[str, Revision]:
    """Each route of a home's version as it was frozen; none for a folder that is not one."""
    home = home_around(folder.path)
    plan = read_plan(home, folder.path.name) if home and folder.path.parent == home.versions else None
    return {pinned.route_id: Revision(home, pinned, plan.recipe) for pinned in plan.members} if home and plan else {}
