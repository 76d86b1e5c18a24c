"""Which of a route's files a camera's pictures come from."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import BinaryIO

from baton_assets.corpus.revision import Revision
from baton_assets.recordings.source import RecordingError, SourceFile
from baton_assets.recordings.storage import as_it_is_now, open_file, vanished
from baton_assets.video.reading import VideoError
from baton_assets.video.sampling import Segment
from baton_models.support.files import read_table

ROLES = {"road": (("qcamera", "fcamera"), ("ecamera",)), "cabin": (("dcamera",),)}
"""Per camera, its views in order of preference, each with its roles in that order. A route uses one view."""


def camera_files(route: Revision, camera: str) -> list[SourceFile]:
    """The camera's videos, one for each segment, in order."""
    decoded = {(video.role, video.segment) for video in route.facts.decoded.videos}
    files = [file for file in route.source.files if (file.role, file.segment) in decoded]
    for roles in ROLES[camera]:
        if best := {file.segment: file for role in roles[::-1] for file in files if file.role == role}:
            return [best[segment] for segment in sorted(best)]
    return []


@contextmanager
def _named(file: SourceFile) -> Iterator[BinaryIO]:
    try:
        with open_file(file) as content:
            yield content
    except VideoError as error:
        raise RecordingError(f"{file.label}: {error}") from None


def camera_segments(route: Revision, camera: str, newest: Revision | None = None) -> list[Segment]:
    """The camera's videos with their frames' times. `newest` tells where the files of an older revision lie now."""
    places = {(file.role, file.segment, file.size): file for file in (newest or route).source.files}
    times = read_table(route.file("frame_times")).partition_by("role", "segment", as_dict=True)
    segments = []
    for listed in camera_files(route, camera):
        file = places.get((listed.role, listed.segment, listed.size), listed)
        if (now := as_it_is_now(file)) is None:
            raise vanished(file)
        if now.size != file.size:
            raise RecordingError(f"{file.label}: the file has changed since this revision of its route was decoded")
        if route.source.format == "bundle":
            segments.append(Segment(partial(_named, file)))
        elif (logged := times.get((file.role, file.segment))) is not None:
            segments.append(Segment(partial(_named, file), dict(logged.select("frame", "time_s").rows())))
    return segments
