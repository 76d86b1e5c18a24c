"""The height of the sun, which tells day from night."""

from datetime import datetime

import numpy as np
import polars as pl

SUNSET_DEG = -0.833
DUSK_DEG = -6.0
"""The height of the sun's centre at the end of civil twilight."""

_J2000_UNIX_S = 946_728_000


def light(gps: pl.DataFrame, started_at: datetime | None, time_s: np.ndarray) -> np.ndarray:
    """`day`, `twilight` or `night` at each instant of a route, at its next fix. `unknown` without a place and date."""
    if started_at is None or gps.is_empty():
        return np.full(len(time_s), "unknown")
    fixes = gps[np.searchsorted(gps["time_s"].to_numpy(), time_s).clip(max=len(gps) - 1)]
    height = sun_elevation(started_at.timestamp() + time_s, *fixes["latitude", "longitude"].to_numpy().T)
    return np.select([height > SUNSET_DEG, height > DUSK_DEG], ["day", "twilight"], "night")


def sun_elevation(unix_s: np.ndarray, latitude: np.ndarray, longitude: np.ndarray) -> np.ndarray:
    """In degrees, by the Astronomical Almanac's short formulae, which are good to a minute of arc."""
    days = (unix_s - _J2000_UNIX_S) / 86_400
    anomaly, tilt = np.radians(357.528 + 0.9856003 * days), np.radians(23.439)
    sun = np.radians(280.46 + 0.9856474 * days + 1.915 * np.sin(anomaly) + 0.02 * np.sin(2 * anomaly))
    sidereal, north = np.radians(280.46062 + 360.98564737 * days + longitude), np.radians(latitude)
    overhead = np.cos(sun) * np.cos(sidereal) + np.cos(tilt) * np.sin(sun) * np.sin(sidereal)
    return np.degrees(np.arcsin(np.clip(np.cos(north) * overhead + np.sin(north) * np.sin(tilt) * np.sin(sun), -1, 1)))
