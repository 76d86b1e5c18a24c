"""A worker's job: make the features that one route lacks. A bad route is a value."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import numpy as np
from tqdm import tqdm

from baton_assets.corpus.dependencies import digest
from baton_assets.corpus.revision import Revision
from baton_assets.home import file_lock
from baton_assets.media import store
from baton_assets.media.extraction import REVISION, Extractor, extract
from baton_assets.media.sampling import Segment
from baton_assets.media.settings import Settings, encoder_name, pose_name
from baton_assets.media.video import VideoError
from baton_assets.recordings.source import RecordingError, SourceFile
from baton_assets.recordings.storage import as_it_is_now, open_file, vanished
from baton_models.errors import BatonError, UsageError
from baton_models.files import read_table

if TYPE_CHECKING:
    from baton_assets.media.road_map import RoadMap

_ROLES = {"road": (("qcamera", "fcamera"), ("ecamera",)), "cabin": (("dcamera",),)}
"""Per camera, its views in order of preference, each with its roles in that order. A route uses one view."""


class NoModel(BatonError):
    """A model or a package is missing, so no route can get this kind of feature."""


@dataclass
class Outcome:
    route_id: str
    made: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    """They name files, so they are for the terminal alone."""


def camera_files(route: Revision, camera: str) -> list[SourceFile]:
    """The camera's videos, one for each segment, in order."""
    decoded = {(video.role, video.segment) for video in route.facts.decoded.videos}
    files = [file for file in route.source.files if (file.role, file.segment) in decoded]
    for roles in _ROLES[camera]:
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


def _file_stamp(path: Path | None) -> str:
    files = [] if path is None else sorted(path.iterdir()) if path.is_dir() else [path] if path.exists() else []
    return digest(*((file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files))


@contextmanager
def _loading() -> Iterator[None]:
    try:
        yield
    except UsageError:
        raise
    except BatonError as error:
        raise NoModel(str(error)) from None


@lru_cache(1)
def _encoder(encoder: str, _stamp: str) -> Extractor:
    with _loading():
        from baton_assets.media.encoders import load_encoder

        return load_encoder(encoder)


@lru_cache(1)
def _map(file: Path, _stamp: str) -> "RoadMap":
    from baton_assets.media.road_map import read_map

    return read_map(file)


def _from_video(
    route: Revision, newest: Revision, name: str, camera: str, model: str, load: Callable[[], Extractor]
) -> bool:
    files, record = camera_files(route, camera), store.records(route).get(name)
    inputs = digest(REVISION, model, *((file.role, file.segment, file.size, file.mtime_ns) for file in files))
    if not files or (record and (record.inputs == inputs or record.method.startswith(store.IMPORTED))):
        return False
    segments, extractor = camera_segments(route, camera, newest), load()
    with tqdm(total=len(segments), desc=name, unit="segment", leave=False, disable=None) as bar:
        time_s, values = extract(
            segments, extractor, store.cache_folder(route), partial(store.writing, route), bar.update
        )
    if name.startswith("pose"):
        values = store.with_kinematics(route, time_s, values)
    store.save(route, name, time_s, values, extractor.method, inputs)
    return True


def _video(route: Revision, newest: Revision, settings: Settings) -> Iterator[str]:
    if not route.facts.decoded.videos:
        return
    with _loading():
        encoder = settings.encoder or _default_encoder()
    stamp = _file_stamp(Path(encoder))
    for camera in _ROLES:
        name = f"video_{camera}.{encoder_name(encoder)}"
        if _from_video(route, newest, name, camera, stamp, partial(_encoder, encoder, stamp)):
            yield name


def _default_encoder() -> str:
    from baton_assets.media.encoders import default_encoder

    return default_encoder()


def _pose(route: Revision, newest: Revision, settings: Settings) -> Iterator[str]:
    def load() -> Extractor:
        with _loading():
            from baton_assets.media.pose import load_pose

            return load_pose(route.facts.decoded.right_hand_drive, settings.pose_hz, settings.yolo)

    name = pose_name(settings.pose_hz, settings.yolo is not None)
    if _from_video(route, newest, name, "cabin", _file_stamp(settings.yolo), load):
        yield name


def _road(route: Revision, _newest: Revision, settings: Settings) -> Iterator[str]:
    if not route.facts.decoded.rows.get("gps"):
        return
    with _loading():
        from baton_assets.media import road_context

    method = f"road context {road_context.REVISION}"
    for name, file in {"road.gps": None, **({"road": settings.map} if settings.map else {})}.items():
        stamp, record = _file_stamp(file), store.records(route).get(name)
        if record and (record.method, record.inputs) == (method, stamp):
            continue
        roads = _map(file, stamp) if file else None
        time_s, values = road_context.road_context(read_table(route.file("gps")), roads)
        # A corpus may need several regions' maps, and one region's must not wipe out what another's gave.
        known = (
            read_table(store.feature_file(route, name))["road_type"].count()
            if record and record.method == method
            else 0
        )
        if roads is None or np.count_nonzero(~np.isnan(values[:, 0])) >= max(1, known):
            store.save(route, name, time_s, values, method, stamp)
            yield name


_MAKERS = {"road": _road, "video": _video, "pose": _pose}


def make_features(revisions: list[Revision], settings: Settings, kind: str) -> Outcome:
    """One kind of feature for each revision of a route, newest first. NoModel and UsageError concern all routes."""
    newest = revisions[0]
    outcome = Outcome(newest.route_id)
    for route in map(replace, revisions):
        try:
            with file_lock(newest.home.route(route.route_id) / f"{kind}.lock"):
                for name in _MAKERS[kind](route, newest, settings):
                    outcome.made.append(name)
        except (NoModel, UsageError):
            raise
        except Exception as error:
            # A withdrawal under way shows as any kind of error; waiting for its end tells the two apart.
            with route.home.writing():
                if route.path.exists():
                    cause = error if isinstance(error, BatonError) else f"{type(error).__name__}: {error}"
                    outcome.failures.append(f"{route.route_id}: no {kind} features: {cause}")
    return outcome
