"""Finding a route's video: which files a camera's pictures come from, where they lie now, and which are damaged.

routes/ROUTE_ID/video_checks.json                   what the check at ingest found in each file
routes/ROUTE_ID/DECODING/derived/video_damage.txt   the files in which a later reader met damage
"""

import json
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from baton_assets.corpus.decoded_route import DecodedRoute, is_written
from baton_assets.home.guard import home_around
from baton_assets.home.routes import add_note, all_routes
from baton_assets.home.versions import Pinned, read_plan
from baton_assets.recordings.source import Decoded, RecordingError, Source, SourceFile
from baton_assets.recordings.storage import as_it_is_now, open_file, vanished
from baton_assets.video.checking import sample_is_whole
from baton_assets.video.reading import VideoError
from baton_assets.video.sampling import Segment
from baton_models.store.folder import VersionFolder
from baton_models.support.files import read_table, write_text

ROLES = {"road": (("qcamera", "fcamera"), ("ecamera",)), "cabin": (("dcamera",),)}
"""Per camera, its views in order of preference, each with its roles in that order. A route uses one view."""
_CHECK_VERSION = 2
_DAMAGE_FILE = "derived/video_damage.txt"
_DAMAGED = "is damaged in places; those frames are missing"


def with_checked_videos(source: Source, decoded: Decoded, memo: Path) -> Decoded:
    """The facts without the videos that give no frame, and with a note on each video that is not whole.

    Results are kept in `memo`, so a route that grows has only its new files checked.
    """
    if not decoded.videos:
        return decoded
    known = json.loads(memo.read_text()) if is_written(memo) else {}
    files = {(file.role, file.segment): file for file in source.files}
    checked, usable, notes = {}, [], []
    for video in decoded.videos:
        file = files[video.role, video.segment]
        key = f"check {_CHECK_VERSION} {file.role} {file.segment} {file.size} {file.mtime_ns}"
        fault = checked[key] = known[key] if key in known else _fault(file)
        usable += [video] if fault in (None, _DAMAGED) else []
        notes += [_note(file, fault)] if fault else []
    write_text(memo, json.dumps(checked))
    return decoded.model_copy(update={"videos": tuple(usable), "notes": (*decoded.notes, *notes)})


def _fault(file: SourceFile) -> str | None:
    with open_file(file) as content:
        try:
            return None if sample_is_whole(content) else _DAMAGED
        except VideoError as error:
            return f"is missing: {error}"


def _note(file: SourceFile, fault: str) -> str:
    return f"segment {file.segment}: its {file.role} video {fault}"


def damage_notes(decoding: Path) -> list[str]:
    """The damage that readers have met since this folder's route was decoded."""
    file = decoding / _DAMAGE_FILE
    return file.read_text().splitlines() if file.exists() else []


def record_damage(route: DecodedRoute, file: SourceFile) -> None:
    """Add to the route's notes, and print it the first time. It names no path."""
    note = _note(file, _DAMAGED)
    with route.home.writing():
        if (route.path / "derived").exists() and note not in (*route.facts.decoded.notes, *damage_notes(route.path)):
            with (route.path / _DAMAGE_FILE).open("a") as notes:
                print(note, file=notes)
            add_note(route.home, route.route_id, note)
            print(f"baton: {route.route_id}: {note}", file=sys.stderr)


def camera_files(route: DecodedRoute, camera: str) -> list[SourceFile]:
    """The camera's videos, one for each segment, in order."""
    decoded = {(video.role, video.segment) for video in route.facts.decoded.videos}
    files = [file for file in route.source.files if (file.role, file.segment) in decoded]
    for roles in ROLES[camera]:
        if best := {file.segment: file for role in roles[::-1] for file in files if file.role == role}:
            return [best[segment] for segment in sorted(best)]
    return []


def camera_segments(route: DecodedRoute, camera: str) -> list[Segment]:
    """The camera's videos, but for those whose frames have no time."""
    segments = file_segments(route, camera_files(route, camera))
    return [one for one in segments if one.logged_s or route.source.format == "bundle"]


def file_segments(route: DecodedRoute, files: Sequence[SourceFile]) -> list[Segment]:
    """These videos of the route with their frames' times, read from where they lie now."""
    places = {(file.role, file.segment, file.size): file for file in _newest(route).source.files}
    times = read_table(route.file("frame_times")).partition_by("role", "segment", as_dict=True)
    segments = []
    for listed in files:
        file = places.get((listed.role, listed.segment, listed.size), listed)
        if (now := as_it_is_now(file)) is None:
            raise vanished(file)
        if now.size != file.size:
            raise RecordingError(f"{file.label}: the file has changed since its route was decoded")
        logged = times.get((file.role, file.segment))
        logged_s = None if logged is None else dict(logged.select("frame", "time_s").rows())
        segments.append(Segment(partial(open_file, file), logged_s, partial(record_damage, route, file)))
    return segments


def _newest(route: DecodedRoute) -> DecodedRoute:
    """Recordings may have been moved since a version froze them; the newest decoding knows where to."""
    newest = [one.decoding for one in all_routes(route.home, [route.route_id]) if one.decoding]
    return DecodedRoute(route.home, Pinned(route.route_id, newest[0]), route.recipe) if any(newest) else route


def frozen_routes(folder: VersionFolder) -> dict[str, DecodedRoute]:
    """Each route of a home's version as it was frozen; none for a folder that is not one."""
    home = home_around(folder.path)
    plan = read_plan(home, folder.path.name) if home and folder.path.parent == home.versions else None
    return (
        {pinned.route_id: DecodedRoute(home, pinned, plan.recipe) for pinned in plan.members} if home and plan else {}
    )
