"""Each feature as one record, and its stored form. Readers, audits, privacy scans and docs derive from the records.

A version keeps `features/NAME/ROUTE_ID.parquet`, each row stamped with the last instant that it read. NAME is the
feature's own name, or that and a variant, as in `video_road.dinov2-small` or `pose.10hz`, so that rows made in
different ways never share a name. Another package adds a feature by an entry point in the group `baton.features`.
"""

import importlib.metadata
import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
import polars as pl

from baton_models.schema.kinematics import KEYPOINTS, KINEMATICS
from baton_models.store.grid import named_columns
from baton_models.support.errors import UsageError
from baton_models.tables import CAMERAS, Column, Table

STEP_S = 0.5
VIDEO_KINDS = tuple(f"video_{camera}" for camera in CAMERAS)
ROAD_TYPES = ("motorway", "trunk", "primary", "secondary", "tertiary", "residential", "service", "other")
MAX_INTERSECTION_M = 2000

_TIME = Column("time_s", pl.Float64, "the last instant that the row read", "s")


@dataclass(frozen=True)
class Feature:
    name: str
    meaning: str
    columns: tuple[Column, ...] = ()
    """Each made by `feature_column`. Without any, a row is one encoder's vector, stored as float16."""
    needs: str | None = None
    """A row counts as missing where this column is null; by default, where all are."""
    identifying: tuple[str, ...] = ()
    """Columns that could tell who or where. The public tier has them null, under the name NAME.coarse."""
    reads: tuple[str, ...] = ()
    compute: Callable[..., pl.DataFrame] | None = None
    """From a route's tables named in `reads`, in that order, to `time_s` and the columns."""
    code_version: int = 1
    """Raise it when `compute` changes, so that every route's rows are made again."""

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[a-z][a-z0-9_]*", self.name):
            raise UsageError(f"a feature's name has small letters, digits and underscores, unlike {self.name!r}")
        if unknown := {*self.identifying, *filter(None, [self.needs])} - {column.name for column in self.columns}:
            raise UsageError(f"the feature {self.name} has no column {min(unknown)}")

    def table(self, width: int = 1) -> Table:
        """`width` is the encoder's, for a feature without columns."""
        values = self.columns or (Column("values", pl.Array(pl.Float16, width), "pooled"),)
        return Table(self.name, self.meaning, (_TIME, *values))


def feature_column(name: str, meaning: str, unit: str, low: float, high: float) -> Column:
    """A number that may be null. A route with a value outside low to high fails the audit."""
    return Column(name, pl.Float32, meaning, unit, True, (low, high))


_VIDEO = [Feature(name, "a frozen encoder's view of a camera, every 0.5 s") for name in VIDEO_KINDS]

# An estimator also places joints that lie outside the picture.
_POSE = Feature(
    "pose",
    "the driver's keypoints, their motion and the kinematic channels; null where nobody is seen",
    (
        *(
            column
            for point in KEYPOINTS
            for column in (
                feature_column(f"{point}_x", f"x of the {point}", "share of the frame", -2, 3),
                feature_column(f"{point}_y", f"y of the {point}", "share of the frame", -2, 3),
                feature_column(f"{point}_confidence", f"confidence that the {point} is seen", "", 0, 1),
            )
        ),
        *(
            feature_column(
                f"{point}_d{axis}", f"change of {point}_{axis} since the frame before", "share of the frame", -5, 5
            )
            for point in KEYPOINTS
            for axis in "xy"
        ),
        *(feature_column(name, meaning, "", -500, 500) for name, meaning in KINEMATICS.items()),
    ),
)

_ROAD = Feature(
    "road",
    "the road that the car is on, null where none is matched, and the car's course by GPS",
    (
        feature_column("road_type", f"one of {', '.join(ROAD_TYPES)}", "ordinal", 0, len(ROAD_TYPES) - 1),
        feature_column("speed_limit", "the posted limit in the direction of travel", "km/h", 0, 300),
        feature_column("lanes", "lanes of the carriageway", "", 0, 30),
        feature_column("is_highway", "a motorway or trunk road", "0 or 1", 0, 1),
        feature_column("is_ramp", "a link between two roads", "0 or 1", 0, 1),
        feature_column("intersection_distance", "along the road to the next one, capped", "m", 0, MAX_INTERSECTION_M),
        feature_column("intersections_300m", "intersections within 300 m", "", 0, 10_000),
        feature_column("ramps_300m", "ramps within 300 m", "", 0, 10_000),
        feature_column("road_density", "length of the roads within 300 m, per area", "km/km²", 0, 10_000),
        feature_column("bearing_offset", "the car's course against the road's, left positive", "°", -180, 180),
        feature_column("gps_speed", "speed", "m/s", 0, 150),
        feature_column("turn_rate", "change of course, left positive", "°/s", -360, 360),
        feature_column("curvature", "turn rate over speed", "1/m", -10, 10),
        feature_column("time_stopped", "how long the car has stood", "s", 0, 1e6),
    ),
    needs="road_type",
    identifying=("intersection_distance", "intersections_300m", "ramps_300m", "road_density", "bearing_offset"),
)
POSE, ROAD = _POSE.table(), _ROAD.table()
BUILT_IN = {feature.name: feature for feature in (*_VIDEO, _POSE, _ROAD)}


@cache
def installed_features() -> dict[str, Feature]:
    """Those of other packages. A broken one is passed over with a warning, so that it can't stop a withdrawal."""
    found = {}
    for entry_point in importlib.metadata.entry_points(group="baton.features"):
        try:
            feature = entry_point.load()
            if not (feature.compute and feature.reads and feature.columns) or feature.name in (*BUILT_IN, "video"):
                raise UsageError("it needs a name of its own, `columns`, `reads` and `compute`")
            found[feature.name] = feature
        except Exception as error:
            warnings.warn(f"the feature {entry_point.name} is passed over: {error}", stacklevel=1)
    return dict(sorted(found.items()))


def feature_of(name: str) -> Feature:
    """The record of a feature, or of one of its variants."""
    own = name.partition(".")[0]
    if (feature := BUILT_IN.get(own) or installed_features().get(own)) is None:
        known = ", ".join(BUILT_IN | installed_features())
        raise UsageError(f"unknown feature {name!r}; a name starts with one of {known}, or install its package")
    return feature


def kind(name: str) -> str:
    """The name without its variant."""
    return feature_of(name).name


def table(name: str, width: int) -> Table:
    return feature_of(name).table(width)


def public_name(name: str) -> str:
    """The name in the public tier, which differs where identifying columns are made null. Variants never hold any."""
    return f"{name}.coarse" if name == kind(name) and feature_of(name).identifying else name


def to_frame(name: str, time_s: np.ndarray, values: np.ndarray) -> pl.DataFrame:
    """A feature's rows in their stored form, from an array (rows, width) with NaN where missing."""
    feature = feature_of(name)
    if not feature.columns:
        schema = feature.table(values.shape[1]).schema
        return pl.DataFrame({"time_s": time_s, "values": values.astype(np.float16)}, schema)
    frame = named_columns([column.name for column in feature.columns], values)
    return frame.insert_column(0, pl.Series("time_s", time_s, pl.Float64))


def to_values(frame: pl.DataFrame) -> np.ndarray:
    """The inverse: float16 for video and float32 otherwise, NaN where missing."""
    return (
        frame["values"].to_numpy()
        if "values" in frame.columns
        else frame.select(pl.exclude("route_id", "time_s")).to_numpy(order="c")
    )
