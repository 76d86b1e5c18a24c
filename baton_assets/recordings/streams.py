"""The protocol's streams, joined from a route's topics. A row takes only what was logged at or before its time.

A topic is the rows of one kind of event, under a name that doesn't depend on openpilot's version.
"""

from collections import defaultdict

import numpy as np

from baton_assets.recordings.dropouts import Dropouts
from baton_assets.recordings.rows import NO_ROWS, Rows, first_known, stacked, standing_in
from baton_models.schema.channels import STREAMS

Topics = defaultdict[str, Rows]

SECOND_BEST = "second best:"
"""A topic named so stands in for the topic whose name follows, while that one is silent."""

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


def _no_topics() -> Topics:
    return defaultdict(lambda: NO_ROWS)


class Joiner:
    """Takes a route's chunks in the order of their starts, and gives rows in time order, none of them twice."""

    def __init__(self) -> None:
        self.waiting = _no_topics()
        """Rows that lie beyond the start of the next chunk, which may repeat them."""
        self.last = _no_topics()
        """Each topic's last row so far, for the first rows of the next chunk to look back on."""
        self.dropouts = Dropouts()

    def add(self, topics: dict[str, Rows], until: int) -> dict[str, Rows]:
        """Each table's rows before `until`, where the next chunk starts."""
        new, known = _no_topics(), _no_topics()
        for name in dict.fromkeys([*self.waiting, *topics]):
            rows = stacked([self.waiting[name], topics.get(name, NO_ROWS)]).in_order()
            end = int(np.searchsorted(rows.time, until))
            new[name], self.waiting[name] = rows.take(slice(end)), rows.take(np.arange(end, len(rows)))
            known[name] = stacked([self.last[name], new[name]]).in_order()
            self.last[name] = known[name].take(np.arange(len(known[name]))[-1:])
        for name in [name.removeprefix(SECOND_BEST) for name in new if name.startswith(SECOND_BEST)]:
            best = known[name].time
            for rows_by_name in (new, known):
                second = rows_by_name[SECOND_BEST + name]
                rows_by_name[name] = stacked(
                    [rows_by_name[name], second.take(standing_in(second.time, best))]
                ).in_order()
        return {table: new[topic] for table, topic in _LEADING.items()} | {
            "vehicle_dynamics": _vehicle(self.dropouts.live(new["carState"]), known),
            "planning": _planning(new["model"], known),
            "driver_state": _driver(new["driver"], known),
            "imu": new["accelerometer"].having(**known["gyroscope"].latest_at(new["accelerometer"].time).columns),
            **{name: rows for name, rows in new.items() if name.startswith("video:")},
        }


def _vehicle(car: Rows, topics: Topics) -> Rows:
    control, controls, selfdrive = (
        topics[name].latest_at(car.time) for name in ("carControl", "controlsState", "selfdriveState")
    )
    has_lat_active = _ever_latest(topics["carControl"], "has_latActive", car.time) == 1
    # Before `latActive`, openpilot steered whenever it was active; that flag later moved to `selfdriveState`.
    was_active = np.where(control["latActive"] == 1, 1, first_known(selfdrive["active"], controls["active"]))
    return car.having(
        cc_latActive=np.where(has_lat_active, control["latActive"], was_active),
        actuators_accel=control["actuators_accel"],
        cs_longControlState=controls["cs_longControlState"],
    )


def _planning(model: Rows, topics: Topics) -> Rows:
    lateral, longitudinal = (topics[name].latest_at(model.time) for name in ("lateralPlan", "longitudinalPlan"))
    lane_change = first_known(lateral["laneChangeState"], model["laneChangeState"])
    return model.having(laneChangeState=lane_change, hasLead=longitudinal["hasLead"])


def _driver(driver: Rows, topics: Topics) -> Rows:
    """Until monitoring has named the driver's side, the model's own guess does."""
    is_right = first_known(_ever_latest(topics["side"], "isRHD", driver.time), driver["wheelOnRightProb"]) > 0.5
    names = (channel.name for channel in STREAMS["driver_state"])
    return Rows(driver.time, {name: np.where(is_right, driver[f"right:{name}"], driver[name]) for name in names})


def _ever_latest(rows: Rows, column: str, time: np.ndarray) -> np.ndarray:
    """The column's last value at each instant, however old: it tells of the car or the software."""
    return np.append(np.nan, rows[column])[np.searchsorted(rows.time, time, side="right")]
