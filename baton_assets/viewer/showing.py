"""Writing what is shown. Video is not blurred here, so it goes only into the route's own folder in the home."""

import sys
from pathlib import Path

from baton_assets.corpus.cameras import camera_segments
from baton_assets.release.outputs import note_copy
from baton_assets.video.sampling import Segment, frames_between
from baton_assets.viewer.picture import stills, write_picture
from baton_assets.viewer.places import Place
from baton_assets.viewer.scene import Focus, scene_of
from baton_models.support.errors import BatonError, UsageError
from baton_models.support.files import atomic
from baton_models.tables import CAMERAS


def write_view(
    place: Place, focus: Focus, suffix: str, out: Path | None, model: str | None = None, budget: float | None = None
) -> Path:
    """Write a `.png` or an `.rrd`: to the place's `shown_folder` with video, or to `out` without."""
    if suffix == ".rrd":
        from baton_assets.viewer.recording import write_recording
    if out and not place.folder:
        raise UsageError(f"{place.route_id} is in no version, so nothing of it leaves the home: leave out --out")
    file = out or place.shown_folder / f"{focus.name}{suffix}"
    with place.guard():
        scene = scene_of(place, focus, model, budget)
        if out and place.folder:
            note_copy(place.folder, out, "view", [place.route_id])
        cameras = () if out else CAMERAS if suffix == ".rrd" else ("road",)
        videos = {camera: _segments(place, camera) for camera in cameras}
        with atomic(file) as scratch:
            if suffix == ".rrd":
                frames = {camera: frames_between(own, focus.start_s, focus.end_s) for camera, own in videos.items()}
                write_recording(scene, frames, scratch)
            else:
                write_picture(scene, stills(videos.get("road", []), focus), scratch)
    return file


def _segments(place: Place, camera: str) -> list[Segment]:
    """Recordings are read in place, and may have been moved away. The rest is still worth seeing."""
    try:
        return camera_segments(place.route, camera) if place.route else []
    except BatonError as error:
        print(f"baton: shown without {camera} video: {error}", file=sys.stderr)
        return []
