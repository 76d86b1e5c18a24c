"""The stored form of features: `features/NAME/ROUTE_ID.parquet`, each row stamped with the last instant that it read.

NAME is `video_road.ENCODER`, `video_cabin.ENCODER`, `pose` or `road`. The last two have variants as well, such as
`pose.10hz`, `pose.yolo` and `road.gps`, so that rows made in different ways never share a name.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl

from baton_models.schema.kinematics import KEYPOINTS, KINEMATICS
from baton_models.support.errors import UsageError
from baton_models.tables import CAMERAS, Column, Table

STEP_S = 0.5
VIDEO_KINDS = tuple(f"video_{camera}" for camera in CAMERAS)
ROAD_TYPES = ("motorway", "trunk", "primary", "secondary", "tertiary", "residential", "service", "other")
MAX_INTERSECTION_M = 2000

_TIME = Column("time_s", pl.Float64, "the last instant that the row read", "s")


def _value(name: str, meaning: str, unit: str, low: float, high: float) -> Column:
    return Column(name, pl.Float32, meaning, unit, True, (low, high))


# An estimator also places joints that lie outside the picture.
POSE = Table(
    "pose",
    "the driver's keypoints, their motion and the kinematic channels; null where nobody is seen",
    (
        _TIME,
        *(
            column
            for point in KEYPOINTS
            for column in (
                _value(f"{point}_x", f"x of the {point}", "share of the frame", -2, 3),
                _value(f"{point}_y", f"y of the {point}", "share of the frame", -2, 3),
                _value(f"{point}_confidence", f"confidence that the {point} is seen", "", 0, 1),
            )
        ),
        *(
            _value(f"{point}_d{axis}", f"change of {point}_{axis} since the frame before", "share of the frame", -5, 5)
            for point in KEYPOINTS
            for axis in "xy"
        ),
        *(_value(name, meaning, "", -500, 500) for name, meaning in KINEMATICS.items()),
    ),
)

ROAD = Table(
    "road",
    "the road that the car is on, null where none is matched, and the car's course by GPS",
    (
        _TIME,
        _value("road_type", f"one of {', '.join(ROAD_TYPES)}", "ordinal", 0, len(ROAD_TYPES) - 1),
        _value("speed_limit", "the posted limit in the direction of travel", "km/h", 0, 300),
        _value("lanes", "lanes of the carriageway", "", 0, 30),
        _value("is_highway", "a motorway or trunk road", "0 or 1", 0, 1),
        _value("is_ramp", "a link between two roads", "0 or 1", 0, 1),
        _value("intersection_distance", "along the road to the next one, capped", "m", 0, MAX_INTERSECTION_M),
        _value("intersections_300m", "intersections within 300 m", "", 0, 10_000),
        _value("ramps_300m", "ramps within 300 m", "", 0, 10_000),
        _value("road_density", "length of the roads within 300 m, per area", "km/km²", 0, 10_000),
        _value("bearing_offset", "the car's course against the road's, left positive", "°", -180, 180),
        _value("gps_speed", "speed", "m/s", 0, 150),
        _value("turn_rate", "change of course, left positive", "°/s", -360, 360),
        _value("curvature", "turn rate over speed", "1/m", -10, 10),
        _value("time_stopped", "how long the car has stood", "s", 0, 1e6),
    ),
)


def video_table(width: int) -> Table:
    """Imported features may have rows of NaN; extracted ones have no row where there is no video."""
    return Table("video", "a frozen encoder's output", (_TIME, Column("values", pl.Array(pl.Float16, width), "pooled")))


def kind(name: str) -> str:
    """`video_road`, `video_cabin`, `pose` or `road`."""
    first = name.partition(".")[0]
    if first not in (*VIDEO_KINDS, "pose", "road"):
        raise UsageError(f"unknown feature {name!r}; a name starts with {', '.join(VIDEO_KINDS)}, pose or road")
    return first


def table(name: str, width: int) -> Table:
    return {"pose": POSE, "road": ROAD}.get(kind(name)) or video_table(width)


def named_columns(names: Sequence[str], values: np.ndarray) -> pl.DataFrame:
    """An array's columns as Float32, with null for NaN."""
    columns = np.asfortranarray(values, np.float32).T
    return pl.DataFrame([pl.Series(name, one, nan_to_null=True) for name, one in zip(names, columns, strict=True)])


def to_frame(name: str, time_s: np.ndarray, values: np.ndarray) -> pl.DataFrame:
    """A feature's rows in their stored form, from an array (rows, width) with NaN where missing."""
    if kind(name) in VIDEO_KINDS:
        schema = video_table(values.shape[1]).schema
        return pl.DataFrame({"time_s": time_s, "values": values.astype(np.float16)}, schema)
    frame = named_columns([column.name for column in table(name, values.shape[1]).columns[1:]], values)
    return frame.insert_column(0, pl.Series("time_s", time_s, pl.Float64))


def to_values(frame: pl.DataFrame) -> np.ndarray:
    """The inverse: float16 for video and float32 otherwise, NaN where missing."""
    return frame["values"].to_numpy() if "values" in frame.columns else frame.drop("time_s").to_numpy(order="c")
