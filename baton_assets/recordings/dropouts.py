"""Leaving out the `carState` rows of a CAN dropout, in which openpilot repeats the values that it last heard.

No one flag shows a dropout. `canValid` is false if any message is late or hasn't come yet, and `canTimeout` is true if
any bus is silent, the camera's too. So a row is stale only if the car's own signals stand still as well.
"""

import numpy as np

from baton_assets.recordings.rows import NANOSECONDS, NO_ROWS, Rows, stacked

CAN_HEALTH = ("vEgoRaw", "canValid", "canTimeout", "canErrorCounter")
"""The fields of `carState` that are read only to find dropouts."""
_UNFILTERED = ("vEgoRaw", "steeringAngleDeg", "steeringTorque")
_STILL_NS = NANOSECONDS // 2
"""The longest that opendbc waits for a bus."""


class Dropouts:
    """Takes a route's `carState` rows in order. A row is judged by itself and earlier ones alone."""

    def __init__(self) -> None:
        self.earlier = NO_ROWS
        """The row at which the signals last changed, and the last row."""
        self.stale = 0

    def live(self, car: Rows) -> Rows:
        if not len(car) or car.columns.keys().isdisjoint(CAN_HEALTH[1:]):
            return car
        rows = stacked([self.earlier, car])
        has_changed = np.any([np.diff(np.nan_to_num(rows[name]), prepend=np.nan) != 0 for name in _UNFILTERED], axis=0)
        change = np.maximum.accumulate(np.where(has_changed, np.arange(len(rows)), 0))
        # A parked car's signals do stand still, so there only a bus that fell silent after their last change counts.
        fell_silent = (rows["canTimeout"] == 1) & (rows["canTimeout"][change] == 0)
        is_invalid = (rows["canValid"] == 0) & (np.abs(rows["vEgoRaw"]) > 0.1)
        # With no packet at all the parsers' clock stops, and neither flag changes.
        had_no_packet = np.diff(rows["canErrorCounter"], prepend=np.nan) > 0
        is_stale = (rows.time - rows.time[change] >= _STILL_NS) & (fell_silent | is_invalid | had_no_packet)
        is_stale, self.earlier = is_stale[len(self.earlier) :], rows.take(np.array([change[-1], -1]))
        self.stale += int(is_stale.sum())
        return car.take(~is_stale) if is_stale.any() else car

    def notes(self) -> list[str]:
        return [f"{self.stale:,} vehicle rows were left out, since CAN had dropped out"] if self.stale else []
