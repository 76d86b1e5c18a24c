"""The protocol's streams, joined from a route's topics. A row takes only what was logged at or before its time."""

from collections import defaultdict

import numpy as np

from baton_assets.recordings.logs.dropouts import Dropouts
from baton_assets.recordings.rows import NO_ROWS, Rows, first_known, stacked
from baton_models.schema.channels import STREAMS

Topics = defaultdict[str, Rows]

# Each table has a row for each event of one topic.
_LEADING = {
    "vehicle_dynamics": "carState",
    "planning": "model",
    "radar": "radarState",
    "driver_state": "driver",
    "imu": "accelerometer",
    "forecast": "forecast",
    "gps": "gps",
}


class Joiner:
    """Takes a route's pieces in the order of their starts, and gives rows in time order, none of them twice."""

    def __init__(self, right_hand_drive: bool) -> None:
        self.right_hand_drive = right_hand_drive
        self.held: Topics = defaultdict(lambda: NO_ROWS)
        self.dropouts = Dropouts()

    def add(self, topics: dict[str, Rows], until: int) -> dict[str, Rows]:
        """The rows before `until`, where the next piece starts. Later ones wait, since that piece may repeat them."""
        known = self.held.copy()
        for name, rows in topics.items():
            known[name] = stacked([known[name], rows]).in_order()
        for name, rows in known.items():
            end = int(np.searchsorted(rows.time, until))
            is_leading = name in _LEADING.values() or name.startswith("video:")
            # Of a topic that is only looked up, the last row stays on, for the first rows of the next piece.
            self.held[name] = rows.take(np.arange(end if is_leading else max(end - 1, 0), len(rows)))
            known[name] = rows.take(slice(end))
        known["carState"] = self.dropouts.live(known["carState"])
        return {table: known[topic] for table, topic in _LEADING.items()} | {
            "vehicle_dynamics": _vehicle(known),
            "planning": _planning(known),
            "driver_state": _driver(known, self.right_hand_drive),
            "imu": known["accelerometer"].having(**known["gyroscope"].latest_at(known["accelerometer"].time).columns),
            **{name: rows for name, rows in known.items() if name.startswith("video:")},
        }


def _vehicle(topics: Topics) -> Rows:
    car = topics["carState"]
    control, controls, selfdrive = (
        topics[name].latest_at(car.time) for name in ("carControl", "controlsState", "selfdriveState")
    )
    lat_active = control["latActive"]
    if not topics["carControl"]["has_latActive"].any():
        # Before `latActive`, openpilot steered whenever it was active; that flag later moved to `selfdriveState`.
        lat_active = np.where(lat_active == 1, 1, first_known(selfdrive["active"], controls["active"]))
    return car.having(
        cc_latActive=lat_active,
        actuators_accel=control["actuators_accel"],
        cs_longControlState=controls["cs_longControlState"],
    )


def _planning(topics: Topics) -> Rows:
    model = topics["model"]
    lateral, longitudinal = (topics[name].latest_at(model.time) for name in ("lateralPlan", "longitudinalPlan"))
    lane_change = first_known(lateral["laneChangeState"], model["laneChangeState"])
    return model.having(laneChangeState=lane_change, hasLead=longitudinal["hasLead"])


def _driver(topics: Topics, right_hand_drive: bool) -> Rows:
    driver = topics["driver"]
    is_right = np.nan_to_num(topics["side"].latest_at(driver.time)["isRHD"], nan=right_hand_drive) == 1
    names = (channel.name for channel in STREAMS["driver_state"])
    return Rows(driver.time, {name: np.where(is_right, driver[f"right:{name}"], driver[name]) for name in names})
