"""A log's events as the same topics, whichever version of openpilot wrote them."""

from collections import defaultdict

import numpy as np

from baton_assets.recordings.logs.events import VIDEO_EVENTS
from baton_assets.recordings.missing import is_place
from baton_assets.recordings.rows import NANOSECONDS, NO_ROWS, Rows, first_known, stacked

Events = defaultdict[str, Rows]

_SECOND_IMU = 8
"""A comma three logs a BMX055 beside the IMU that openpilot uses."""
_FRONT_CAMERA = 5
"""Up to 0.7, the cabin's frames were listed among the road's, under this type."""
_AS_LOGGED = (
    "carState",
    "carControl",
    "controlsState",
    "selfdriveState",
    "lateralPlan",
    "longitudinalPlan",
    "radarState",
)


def topics(events: Events) -> dict[str, Rows]:
    found = {name: events[name] for name in _AS_LOGGED} | {
        "model": _model(events),
        "forecast": _forecast(events["modelV2"]),
        "driver": _driver(events),
        "side": stacked([events["driverMonitoringState"], events["driverMonitoringStateV2"]]),
        "accelerometer": _sensor(events["accelerometer"] or events["sensorEvents"], "accel"),
        "gyroscope": _sensor(events["gyroscope"] or events["sensorEvents"], "gyro"),
        "gps": _fixes(events["gpsLocationExternal"]) or _fixes(events["gpsLocation"]),
    }
    return {name: rows.in_order() for name, rows in found.items() if len(rows)}


def maybe_retired(events: Events) -> frozenset[str]:
    """The pedals that this version may no longer fill, told by events that came before they went."""
    signs = {"gas": "selfdriveState", "brake": "driverMonitoringStateV2"}
    return frozenset(channel for channel, event in signs.items() if events[event])


def videos(events: Events, segment: int) -> dict[str, Rows]:
    indexes = {role: events[event] for role, event in VIDEO_EVENTS.items()}
    is_cabin = indexes["fcamera"]["type"] == _FRONT_CAMERA
    indexes["dcamera"] = indexes["dcamera"] or indexes["fcamera"].take(is_cabin)
    indexes["fcamera"] = indexes["fcamera"].take(~is_cabin)
    # Before it had an index of its own, the small video was encoded frame for frame with the large one.
    indexes["qcamera"] = indexes["qcamera"] or indexes["fcamera"]
    found = {role: _frame_times(rows, segment) for role, rows in indexes.items()}
    return {role: rows for role, rows in found.items() if len(rows)}


def _frame_times(index: Rows, segment: int) -> Rows:
    index = index.take((np.abs(index["segmentNum"]) < 2**20) & (index["segmentId"] < 2**31))
    if not len(index):
        return NO_ROWS
    # Early versions have no `timestampEof`, and some cameras stamped it by a clock of their own.
    is_stamped = np.abs(index["timestampEof"] - index.time) < 10 * NANOSECONDS
    time = np.where(is_stamped & (index["timestampEof"] > 0), index["timestampEof"], index.time).astype(np.int64)
    # A frame at the edge may be logged with the next segment, and a folder may have been renumbered.
    own_number = np.sort(index["segmentNum"])[len(index) // 2]
    return Rows(time, {"segment": index["segmentNum"] - own_number + segment, "frame": index["segmentId"]}).in_order()


def _model(events: Events) -> Rows:
    # An rlog has both at 20 Hz. A qlog has `drivingModelData` and, in some versions, a few `modelV2`.
    model = (
        events["modelV2"]
        if 2 * len(events["modelV2"]) > len(events["drivingModelData"])
        else events["drivingModelData"]
    )
    if model:
        # The lane change state moved here together with the curvature, and the acceleration came with `shouldStop`.
        return model.having(
            laneChangeState=np.where(np.isnan(model["model_desiredCurvature"]), np.nan, model["laneChangeState"]),
            model_desiredAcceleration=np.where(
                np.isnan(model["shouldStop"]), np.nan, model["model_desiredAcceleration"]
            ),
        )
    if model := events["model"]:
        # The first model's y points left, and later ones' right.
        lanes = ("laneLeft", "laneRight")
        return model.having(
            **{f"{lane}_y": -first_known(model[f"{lane}_poly"], model[f"{lane}_point"]) for lane in lanes}
        )
    return Rows((events["lateralPlan"] or events["longitudinalPlan"]).time, {})


def _forecast(model: Rows) -> Rows:
    forecast = Rows(model.time, {name: model[name] for name in ("brake_prob", "gas_prob", "steer_prob")})
    return forecast.take(model["horizon_s"] == 4)


def _driver(events: Events) -> Rows:
    """The first driver model saw only the driver's side, so its output stands for both."""
    old = events["driverState"]
    return events["driverStateV2"] or old.having(**{f"right:{name}": column for name, column in old.columns.items()})


def _sensor(rows: Rows, prefix: str) -> Rows:
    if prefix == "gyro" and np.isnan(rows["gyro_x"]).all():
        rows = rows.having(**{f"gyro_{axis}": rows[f"calibrated_{axis}"] for axis in "xyz"})
    is_read = ~np.isnan(rows[f"{prefix}_x"])
    is_main = is_read & (rows["source"] != _SECOND_IMU)
    vectors = Rows(rows.time, {f"{prefix}_{axis}": rows[f"{prefix}_{axis}"] for axis in "xyz"})
    return vectors if is_main.all() else vectors.take(is_main if is_main.any() else is_read)


def _fixes(gps: Rows) -> Rows:
    """Before `hasFix`, the lowest bit of `flags` said so."""
    has_fix = (gps["hasFix"] == 1) | (gps["flags"] % 2 == 1)
    return gps.having(unix_s=gps["unixTimestampMillis"] / 1000).take(
        has_fix & is_place(gps["latitude"], gps["longitude"])
    )
