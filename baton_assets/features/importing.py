"""Importing features that were computed elsewhere: `.npz` files of `timestamps` and `features`, one for each route."""

import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from baton_assets.corpus import feature_store
from baton_assets.corpus.decoded_route import DecodedRoute
from baton_assets.features.settings import POSE_HZ, pose_name, slug
from baton_assets.home.folder import Home
from baton_assets.home.routes import all_routes
from baton_assets.recordings.simulator import feature_files
from baton_models.loader.features import latest_rows
from baton_models.schema.recipe import TOLERANCE_S
from baton_models.store.feature_tables import VIDEO_KINDS
from baton_models.support.errors import BatonError, UsageError
from baton_models.support.files import sha256

FEATURES = (*VIDEO_KINDS, "pose")
READ_AFTER_STAMP = {"end": 0.0, "centre": 0.5, "start": 1.0}
"""Per time convention, the share of a clip that lies after its stamp."""
MAX_BYTES = 4 << 30
MAX_WIDTH = 16_384
_MIN_ON_CLOCK = 0.9
_ROWS_VERSION = 2
"""Raised whenever the same file would give other rows."""


@dataclass
class Imported:
    matched: int = 0
    routes: list[str] = field(default_factory=list)
    """Those that got new rows."""
    unmatched: list[Path] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)


def _words(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\W_]+", text.casefold()))


def match_routes(home: Home, files: Iterable[Path]) -> tuple[dict[str, list[Path]], list[Path]]:
    """The files of each route, and the others. A path holds the route's id, or its device and name in that order."""
    meant: dict[tuple[str, ...], set[str]] = defaultdict(set)
    for route in all_routes(home):
        for name in ((route.route_id,), *(_words(f"{owner} {route.name}") for owner in route.owner_names)):
            meant[name].add(route.route_id)
    # Two deliveries may both have a driver_1/route_1, and then only the route's id can say which is meant.
    known = {name: min(route_ids) for name, route_ids in meant.items() if len(route_ids) == 1}
    lengths = sorted(set(map(len, known)), reverse=True)
    found: dict[str, list[Path]] = defaultdict(list)
    others: list[Path] = []
    for file in files:
        words = _words(str(file.absolute().with_suffix("")))
        # A bundle cut from a route has a clock of its own, so its file is not the whole route's.
        spans = (
            words[at : at + n]
            for n in lengths
            for at in range(len(words))
            if words[at + n : at + n + 1] not in (("route",), ("acm",))
        )
        route_id = next((known[span] for span in spans if span in known), None)
        (found[route_id] if route_id else others).append(file)
    return dict(found), others


def read_npz(file: Path) -> tuple[np.ndarray, np.ndarray]:
    """Rising stamps, and a row of float32 for each."""
    try:
        with zipfile.ZipFile(file) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise BatonError(f"{file}: its content is over the limit of {MAX_BYTES >> 30} GiB")
        with np.load(file, allow_pickle=False) as arrays:
            key = "keypoints" if "keypoints" in arrays else "features"
            if "timestamps" not in arrays or key not in arrays:
                raise BatonError(
                    f"{file} needs `timestamps` and `features`, and holds {', '.join(arrays) or 'nothing'}"
                )
            time_s, values = arrays["timestamps"].astype(np.float64), arrays[key].astype(np.float32)
    except (OSError, ValueError, TypeError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
        raise BatonError(f"{file} is no readable .npz file: {error}") from None
    if time_s.ndim != 1 or values.ndim < 2 or len(values) != len(time_s) or not 0 < values[:1].size <= MAX_WIDTH:
        raise BatonError(
            f"{file} needs a row of 1 to {MAX_WIDTH} values for each stamp, and has {values.shape} for {time_s.shape}"
        )
    if not np.isfinite(time_s).all() or len(np.unique(time_s)) < len(time_s):
        raise BatonError(f"{file}: a time stamp is repeated, or is not a number")
    if np.any(np.abs(values) > np.finfo(np.float16).max):
        raise BatonError(f"{file}: a value is too large for float16")
    order = np.argsort(time_s)
    values = values.reshape(len(values), -1)[order]
    # Extractors often write zeros where they had nothing.
    values[~values.any(axis=1)] = np.nan
    return time_s[order], values


def _pose_rows(
    file: Path, route: DecodedRoute, time_s: np.ndarray, values: np.ndarray, hz: int
) -> tuple[np.ndarray, np.ndarray]:
    if values.shape[1] != 51:
        raise BatonError(f"{file}: pose needs 17 × (x, y, confidence) a row, not {values.shape[1]} values")
    points = values.reshape(-1, 17, 3)
    if np.any(np.abs(points[:, :, :2] - 0.5) > 2.5) or np.any(np.abs(points[:, :, 2] - 0.5) > 0.5):
        raise BatonError(f"{file}: x and y must be shares of the frame, not pixels, and confidence from 0 to 1")
    # Ultralytics puts a keypoint that it can't see at (0, 0), with a confidence of up to 0.5.
    points = points.copy()
    points[~points[:, :, :2].any(axis=2), :2] = np.nan
    ticks = np.unique(np.ceil((time_s - TOLERANCE_S) * hz)) / hz + 0.0
    return ticks, feature_store.with_kinematics(route, ticks, points[latest_rows(time_s, ticks, np.inf)])


def _import_file(decodings: list[DecodedRoute], file: Path, name: str, delay_s: float, pose_hz: int) -> bool:
    newest = decodings[0]
    # The file is on today's clock, which an older decoding shares unless an earlier segment has arrived since.
    routes = [route for route in decodings if route.facts.decoded.origin_s == newest.facts.decoded.origin_s]
    inputs = f"{_ROWS_VERSION} {sha256(file)} {delay_s}"
    routes = [route for route in routes if getattr(feature_store.records(route).get(name), "inputs", None) != inputs]
    if not routes:
        return False
    time_s, values = read_npz(file)
    # The stamps may be on a bundle's own clock, from before ingesting moved its start to 0.
    clocks = [time_s + delay_s, time_s + delay_s - newest.facts.decoded.shift_s]
    time_s = max(clocks, key=lambda stamps: feature_store.on_clock(newest, stamps).sum())
    if feature_store.on_clock(newest, time_s).mean() < _MIN_ON_CLOCK:
        raise BatonError(f"{file}: its stamps, {time_s[0]:g} to {time_s[-1]:g}, are not seconds on its route's clock")
    for route in routes:
        stamps, rows = _pose_rows(file, route, time_s, values, pose_hz) if name.startswith("pose") else (time_s, values)
        feature_store.save(route, name, stamps, rows, f"{feature_store.IMPORTED}, {values.shape[1]} wide", inputs)
    return True


def imported_name(feature: str, encoder: str | None, pose_hz: int) -> str:
    if feature not in FEATURES:
        raise UsageError(f"{feature!r} can't be imported; choose from {', '.join(FEATURES)}")
    if feature != "pose" and encoder is None:
        raise UsageError("video features need --encoder, which names them, so that two encoders are never mixed")
    return pose_name(pose_hz) if feature == "pose" else f"{feature}.{slug(encoder or '')}"


def import_files(home: Home, files: Iterable[Path], name: str, delay_s: float, pose_hz: int = POSE_HZ) -> Imported:
    """Give each accepted route its file's rows. `delay_s` is how long after its stamp a row read its last frame."""
    matched, unmatched = match_routes(home, files)
    result, wanted = Imported(unmatched=unmatched), feature_store.wanted_decodings(home)
    result.matched = len(matched.keys() & wanted.keys())
    for route_id, own in sorted(matched.items()):
        if route_id not in wanted:
            result.unmatched += own
        elif len(own) > 1:
            result.failures.append(f"{own[0]} and {own[1]} are files of the same route; import one camera at a time")
        else:
            try:
                with suppress(feature_store.Gone), feature_store.writing(wanted[route_id][0]):
                    if _import_file(wanted[route_id], own[0], name, delay_s, pose_hz):
                        result.routes.append(route_id)
            except BatonError as error:
                result.failures.append(str(error))
    return result


def find_files(path: Path, feature: str) -> list[Path]:
    """The .npz files at or under `path`, but for those that are named after another feature."""
    files = [path] if path.is_file() else sorted(file for file in path.rglob("*") if file.suffix.lower() == ".npz")
    files = [
        file for file in files if not file.name.startswith(".") and (file.stem == feature or file.stem not in FEATURES)
    ]
    if not files:
        raise UsageError(f"there is no .npz file for {feature} at {path}")
    return files


def import_simulated(home: Home, fleet: Path) -> list[str]:
    """Import a simulated fleet's features, with pose at 10 Hz as well, and give the routes that got any."""
    routes: set[str] = set()
    for feature, hz in (*((feature, POSE_HZ) for feature in FEATURES), ("pose", 10)):
        files = [file.path for file in feature_files(fleet) if file.feature == feature]
        result = import_files(home, files, imported_name(feature, "simulated", hz), 0.0, hz)
        if result.failures:
            raise BatonError(result.failures[0])
        routes.update(result.routes)
    return sorted(routes)
