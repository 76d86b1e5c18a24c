"""A worker's job: make the features that one route lacks. A route that fails is reported, and stops no other."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from tqdm import tqdm

from baton_assets.corpus import feature_store
from baton_assets.corpus.cameras import ROLES, camera_files, camera_segments
from baton_assets.corpus.decoded_route import DecodedRoute
from baton_assets.features.computing import computed_rows
from baton_assets.features.extraction import ROWS_VERSION, Extractor, extract
from baton_assets.features.settings import (
    ENCODERS,
    PAPER_VIEW,
    Settings,
    default_encoder,
    encoder_name,
    pose_name,
)
from baton_assets.support.digests import digest
from baton_assets.support.locks import file_lock
from baton_models.store.feature_tables import Feature, feature_of
from baton_models.support.errors import BatonError, UsageError
from baton_models.support.files import read_table, sha256
from baton_models.support.machine import torch_has_gpu

if TYPE_CHECKING:
    from baton_assets.features.road_map import RoadMap

_ONE_VIDEO = threading.Lock()
"""A cluster's worker runs several routes in threads. One video keeps it busy, and CUDA records one graph at a time."""


class NoModel(BatonError):
    """A model or a package is missing, so no route can get this kind of feature."""


@dataclass
class Outcome:
    route_id: str
    made: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    """They name files, so they are for the terminal alone."""


def _file_digest(path: Path | None) -> str:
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


@lru_cache(2)
def _encoder(encoder: str, _digest: str, camera: str) -> Extractor:
    with _loading():
        from baton_assets.features.encoders import load_encoder

        return load_encoder(encoder, camera)


@lru_cache(1)
def _map(file: Path, _source: str) -> "RoadMap":
    from baton_assets.features.road_map import read_map

    return read_map(file)


def _from_video(route: DecodedRoute, name: str, camera: str, model: str, load: Callable[[], Extractor]) -> bool:
    files, record = camera_files(route, camera), feature_store.records(route).get(name)
    inputs = digest(ROWS_VERSION, model, *((file.role, file.segment, file.size, file.mtime_ns) for file in files))
    if not files or (record and (record.inputs == inputs or record.method.startswith(feature_store.IMPORTED))):
        return False
    segments = camera_segments(route, camera)
    with _ONE_VIDEO, tqdm(desc=name, unit="minute", leave=False, disable=None) as bar:
        extractor = load()

        def progress(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        cache, guard = feature_store.cache_folder(route), partial(feature_store.writing, route)
        time_s, values = extract(segments, extractor, cache, guard, progress)
    if name.startswith("pose"):
        values = feature_store.with_kinematics(route, time_s, values)
    feature_store.save(route, name, time_s, values, extractor.method, inputs)
    return True


def _video(route: DecodedRoute, settings: Settings) -> Iterator[str]:
    if not route.facts.decoded.videos:
        return
    encoder = settings.encoder or default_encoder(torch_has_gpu())
    source = _file_digest(Path(encoder))
    if encoder not in (*ENCODERS, *ENCODERS.values()) and not Path(encoder).is_dir():
        # Two owners' models may share a name.
        source = encoder
    for camera in ROLES:
        name = f"video_{camera}.{encoder_name(encoder)}"
        # One loaded encoder serves both cameras, unless their clips differ.
        load = partial(_encoder, encoder, source, camera if encoder.endswith(PAPER_VIEW) else "road")
        if _from_video(route, name, camera, source, load):
            yield name


def _pose(route: DecodedRoute, settings: Settings) -> Iterator[str]:
    def load() -> Extractor:
        with _loading():
            from baton_assets.features.pose import load_pose

            return load_pose(route.facts.decoded.right_hand_drive, settings.pose_hz, settings.yolo)

    name = pose_name(settings.pose_hz, settings.yolo is not None)
    model = _file_digest(settings.yolo) + (" right-hand drive" if route.facts.decoded.right_hand_drive else "")
    if _from_video(route, name, "cabin", model, load):
        yield name


def _road(route: DecodedRoute, settings: Settings) -> Iterator[str]:
    if not route.facts.decoded.rows.get("gps"):
        return
    with _loading():
        from baton_assets.features import road_context

    method = f"road context {road_context.ROWS_VERSION}"
    for name, file in {"road.gps": None, **({"road": settings.map} if settings.map else {})}.items():
        source, record = _file_digest(file), feature_store.records(route).get(name)
        inputs = digest(source, sha256(route.file("gps")))
        if record and (record.method, record.inputs) == (method, inputs):
            continue
        roads = _map(file, source) if file else None
        time_s, values = road_context.road_context(read_table(route.file("gps")), roads)
        # A corpus may need several regions' maps, and one region's must not wipe out what another's gave.
        known = (
            read_table(feature_store.feature_file(route, name))["road_type"].count()
            if record and record.method == method
            else 0
        )
        if roads is None or np.count_nonzero(~np.isnan(values[:, 0])) >= max(1, known):
            feature_store.save(route, name, time_s, values, method, inputs)
            yield name


def _installed(route: DecodedRoute, _settings: Settings, feature: Feature) -> Iterator[str]:
    method, record = f"{feature.name} {feature.code_version}", feature_store.records(route).get(feature.name)
    files = [route.file(name) for name in feature.reads]
    inputs = digest(*map(sha256, files))
    if not record or (record.method, record.inputs) != (method, inputs):
        feature_store.save(route, feature.name, *computed_rows(feature, list(map(read_table, files))), method, inputs)
        yield feature.name


_MAKERS = {"road": _road, "video": _video, "pose": _pose}


def make_features(decodings: list[DecodedRoute], settings: Settings, kind: str) -> Outcome:
    """One kind of feature for each decoding of a route, newest first. NoModel and UsageError concern all routes."""
    newest, make = decodings[0], _MAKERS.get(kind) or partial(_installed, feature=feature_of(kind))
    outcome = Outcome(newest.route_id)
    for route in map(replace, decodings):
        try:
            with file_lock(newest.home.route(route.route_id) / f"{kind}.lock"):
                for name in make(route, settings):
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
