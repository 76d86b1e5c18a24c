"""Where a route's features lie in the home. They belong to one decoding of the route, and go with it.

routes/ROUTE_ID/DECODING/features/NAME.parquet, NAME.json, NAME.sha256
routes/ROUTE_ID/feature_cache/…          each segment's rows, which all decodings share
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from baton_assets.corpus.decoded_route import DecodedRoute
from baton_assets.corpus.integrity import intact_checksum, record_table, store_table
from baton_assets.home.folder import Home
from baton_assets.home.routes import corpus
from baton_assets.home.versions import Pinned, members
from baton_models.loader.features import latest_rows
from baton_models.schema.kinematics import pose_channels
from baton_models.store.feature_tables import to_frame
from baton_models.support.checksums import read_checksums
from baton_models.support.files import read_table, sha256, write_text

IMPORTED = "imported"
MOVING_SPEED = 0.5
CLOCK_MARGIN_S = 60
"""Video may outlast the vehicle rows by a segment. Rows further out are on another clock."""


class Gone(Exception):
    """The route was withdrawn, or its decoding replaced, while its features were being made."""


class Record(BaseModel):
    """What is known of one route's stored feature."""

    method: str
    """The model and its weights. A version's feature holds rows of one method only."""
    inputs: str
    """A digest of all that the rows were made from."""
    rows: int


def wanted_decodings(home: Home) -> dict[str, list[DecodedRoute]]:
    """Per route, its present decoding if that is accepted, and then the older ones that versions froze."""
    recipe = home.recipe()
    found: dict[str, list[DecodedRoute]] = {}
    present = [(one.route_id, one.decoding) for one in corpus(home) if one.status == "accepted" and one.decoding]
    frozen = sorted((one.route_id, one.decoding) for one in members(home))
    for route_id, decoding in sorted(dict.fromkeys([*present, *frozen]), key=lambda pair: pair[0]):
        found.setdefault(route_id, []).append(DecodedRoute(home, Pinned(route_id, decoding), recipe))
    return found


def feature_file(route: DecodedRoute, name: str) -> Path:
    return route.path / "features" / f"{name}.parquet"


def cache_folder(route: DecodedRoute) -> Path:
    return route.home.route(route.route_id) / "feature_cache"


def records(route: DecodedRoute) -> dict[str, Record]:
    """The route's features, but for any whose file has been saved over. Those count as missing, and are made again."""
    with route.home.writing():
        return {
            name: Record.model_validate_json(feature_file(route, name).with_suffix(".json").read_bytes())
            for name in _stored(route)
            if _is_intact(route, name)
        }


def saved_over(route: DecodedRoute) -> list[str]:
    """The features whose files are no longer the ones that Baton wrote."""
    with route.home.writing():
        return [name for name in _stored(route) if not _is_intact(route, name)]


def _stored(route: DecodedRoute) -> list[str]:
    names = (file.stem for file in sorted((route.path / "features").glob("*.json")))
    return [name for name in names if feature_file(route, name).exists()]


def _is_intact(route: DecodedRoute, name: str) -> bool:
    file = feature_file(route, name)
    if file.with_suffix(".sha256").exists():
        return intact_checksum(file) is not None
    # Format 1 kept a feature's checksum only in the versions that share its file.
    checksum = sha256(file)
    for held in route.home.versions.glob(f"*/features/{name}/{route.route_id}.parquet"):
        if held.samefile(file) and read_checksums(held.parent).get(held.name) != checksum:
            return False
    record_table(file, checksum)
    return True


@contextmanager
def writing(route: DecodedRoute) -> Iterator[None]:
    """Held for one write at a time, so that a withdrawal never waits for a model."""
    with route.home.writing():
        if not route.path.exists():
            raise Gone
        yield


def on_clock(route: DecodedRoute, time_s: np.ndarray) -> np.ndarray:
    own = read_table(route.file("vehicle_dynamics"), ["time_s"])["time_s"].to_numpy()
    return (time_s >= own[0] - CLOCK_MARGIN_S) & (time_s <= own[-1] + CLOCK_MARGIN_S)


def with_kinematics(route: DecodedRoute, time_s: np.ndarray, keypoints: np.ndarray) -> np.ndarray:
    """The 96 pose channels, from 51 values a row and the route's own speed."""
    vehicle, recipe = read_table(route.file("vehicle_dynamics"), ["time_s", "vEgo"]), route.recipe
    rows = latest_rows(vehicle["time_s"].to_numpy(), time_s, recipe.signals.max_age_s)
    moving = (rows >= 0) & (vehicle["vEgo"].to_numpy()[rows] >= MOVING_SPEED)
    return pose_channels(time_s, keypoints.reshape(-1, 17, 3).astype(np.float32), moving)


def save(route: DecodedRoute, name: str, time_s: np.ndarray, values: np.ndarray, method: str, inputs: str) -> None:
    with writing(route):
        kept, file = on_clock(route, time_s), feature_file(route, name)
        # Without its record a feature counts as missing, so a crash between these writes can't mislabel any rows.
        file.with_suffix(".json").unlink(missing_ok=True)
        store_table(file, to_frame(name, time_s[kept], values[kept]))
        write_text(file.with_suffix(".json"), Record(method=method, inputs=inputs, rows=kept.sum()).model_dump_json())
