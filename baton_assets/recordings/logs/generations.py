"""A log's events as the same topics, whichever version of openpilot wrote them."""

from collections import defaultdict

import numpy as np

from baton_assets.recordings.logs.events import VIDEO_EVENTS
from baton_assets.recordings.missing import is_place
from baton_assets.recordings.rows import NANOSECONDS, NO_ROWS, Rows, first_known, stacked, standing_in
from baton_assets.recordings.streams import SECOND_BEST

Events = defaultdict[str, Rows]

_SECOND_IMU = 8
"""A comma three logs a BMX055 beside the IMU that openpilot uses."""
_FRONT_CAMERA = 5
"""Up to 0.7, the cabin's frames were listed among the road's, under this type."""
_SAME_RUN_NS = NANOSECONDS // 40
"""Half the driving model's period."""
_EYES = {
    "leftEyeProb": "eyesVisibleProb",
    "rightEyeProb": "eyesVisibleProb",
    "leftBlinkProb": "eyesClosedProb",
    "rightBlinkProb": "eyesClosedProb",
}
"""The newest driver model judges both eyes together."""
_SINCE_LAT_ACTIVE = (
    *("selfdriveState", "drivingModelData", "driverStateV2", "driverMonitoringStateV2"),
    *("accelerometer", "gyroscope", "qRoadEncodeIdx"),
)
"""Events that came with openpilot 0.8.14 or later."""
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
    """No row depends on a later event, so that a log which was cut short gives the same rows as far as it goes."""
    found = {name: events[name] for name in _AS_LOGGED} | {
        "model": _model(events),
        f"{SECOND_BEST}model": _plan_times(events),
        "forecast": _forecast(events["modelV2"]),
        "driver": _driver(events),
        "side": stacked([events["driverMonitoringState"], events["driverMonitoringStateV2"]]),
        **_sensor(events, "accelerometer", "accel"),
        **_sensor(events, "gyroscope", "gyro", "calibrated"),
        "gps": _fixes(events["gpsLocationExternal"]),
        f"{SECOND_BEST}gps": _fixes(events["gpsLocation"]),
    }
    return {name: rows.in_order() for name, rows in found.items() if len(rows)}


def remove_later_fields(events: Events) -> int:
    """For a log from before 0.8.14: remove what openpilot didn't have yet, and count the events that held any of it.

    No numbers were set aside for forks then. They took the next free ones, which openpilot later used itself.
    """
    count = sum(len(events.pop(name, NO_ROWS)) for name in _SINCE_LAT_ACTIVE)
    for name, fields in (("carControl", ("latActive", "has_latActive")), ("carState", ("canTimeout",))):
        rows = events[name]
        count += int((rows[fields[0]] == 1).sum())
        events[name] = rows.having(**dict.fromkeys(fields, np.zeros(len(rows))))
    return count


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
    # An rlog has both for each run of the model. A qlog has `drivingModelData` and, in some versions, a few `modelV2`.
    full, thin = events["modelV2"].in_order(), events["drivingModelData"].in_order()
    thin = thin.take(standing_in(thin.time, full.time, _SAME_RUN_NS))
    model = stacked([full.take(standing_in(full.time, thin.time, _SAME_RUN_NS)), thin])
    # The lane change state moved here together with the curvature, and the acceleration came with `shouldStop`.
    model = model.having(
        laneChangeState=np.where(np.isnan(model["model_desiredCurvature"]), np.nan, model["laneChangeState"]),
        model_desiredAcceleration=np.where(np.isnan(model["shouldStop"]), np.nan, model["model_desiredAcceleration"]),
    )
    # The first model's y points left, and later ones' right.
    first, lanes = events["model"], ("laneLeft", "laneRight")
    first = first.having(**{f"{lane}_y": -first_known(first[f"{lane}_poly"], first[f"{lane}_point"]) for lane in lanes})
    return stacked([model, first])


def _plan_times(events: Events) -> Rows:
    """Some qlogs hold the planners' events, and none of the model's."""
    return _best(Rows(events["lateralPlan"].time, {}), Rows(events["longitudinalPlan"].time, {}))


def _best(best: Rows, second: Rows) -> Rows:
    return stacked([best, second.take(standing_in(second.time, np.sort(best.time)))])


def _forecast(model: Rows) -> Rows:
    forecast = Rows(model.time, {name: model[name] for name in ("brake_prob", "gas_prob", "steer_prob")})
    return forecast.take(model["horizon_s"] == 4)


def _driver(events: Events) -> Rows:
    old, new = events["driverState"], events["driverStateV2"]
    for side in ("", "right:"):
        lacks_eyes = np.all([new[side + name] == 0 for name in _EYES], axis=0) & (new[f"{side}eyesVisibleProb"] > 0)
        new = new.having(
            **{side + name: np.where(lacks_eyes, new[side + both], new[side + name]) for name, both in _EYES.items()}
        )
    # The first driver model saw only the driver's side, so its output stands for both.
    return stacked([new, old.having(**{f"right:{name}": column for name, column in old.columns.items()})])


def _sensor(events: Events, topic: str, prefix: str, second_prefix: str | None = None) -> dict[str, Rows]:
    """The main IMU's readings. Second best are those under `second_prefix`, and then the other IMU's."""
    rows = stacked([events[topic], events["sensorEvents"]])
    is_main = rows["source"] != _SECOND_IMU

    def readings(kind: str | None, is_wanted: np.ndarray) -> Rows:
        vectors = Rows(rows.time, {f"{prefix}_{axis}": rows[f"{kind}_{axis}"] for axis in "xyz"})
        return vectors.take(is_wanted & ~np.isnan(rows[f"{kind}_x"]))

    second = _best(readings(second_prefix, is_main), readings(prefix, ~is_main))
    return {topic: readings(prefix, is_main), SECOND_BEST + topic: second}


def _fixes(gps: Rows) -> Rows:
    """Before `hasFix`, the lowest bit of `flags` said so."""
    has_fix = (gps["hasFix"] == 1) | (gps["flags"] % 2 == 1)
    return gps.having(unix_s=gps["unixTimestampMillis"] / 1000).take(
        has_fix & is_place(gps["latitude"], gps["longitude"])
    )
