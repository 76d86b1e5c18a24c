"""The height of the sun, which tells day from night."""

import numpy as np

SUNSET_DEG = -0.833


_J2000_UNIX_S = 946_728_000


def sun_elevation(unix_s: np.ndarray, latitude: np.ndarray, longitude: np.ndarray) -> np.ndarray:
    """In degrees, by the Astronomical Almanac's short formulae, which are good to a minute of arc."""
    days = (unix_s - _J2000_UNIX_S) / 86_400
    anomaly, tilt = np.radians(357.528 + 0.9856003 * days), np.radians(23.439)
    sun = np.radians(280.46 + 0.9856474 * days + 1.915 * np.sin(anomaly) + 0.02 * np.sin(2 * anomaly))
    sidereal, north = np.radians(280.46062 + 360.98564737 * days + longitude), np.radians(latitude)
    overhead = np.cos(sun) * np.cos(sidereal) + np.cos(tilt) * np.sin(sun) * np.sin(sidereal)
    return np.degrees(np.arcsin(np.clip(np.cos(north) * overhead + np.sin(north) * np.sin(tilt) * np.sin(sun), -1, 1)))
