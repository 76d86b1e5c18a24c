from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest

from baton_assets.protocol.sun import light, sun_elevation


def test_day_and_night_follow_the_sun():
    # At noon on the June solstice the sun stands 90 − 51.48 + 23.44 degrees over Greenwich.
    noon = datetime(2024, 6, 21, 12, 2, tzinfo=UTC)
    assert sun_elevation(np.array(noon.timestamp()), np.array(51.48), np.array(0.0)) == pytest.approx(61.96, abs=0.05)
    gps = pl.DataFrame({"time_s": [0.0], "latitude": [51.48], "longitude": [0.0]})
    assert light(gps, noon, 3600 * np.array([0, 8.2, 8.45, 10])).tolist() == ["day", "day", "twilight", "night"]
    assert light(gps.clear(), noon, np.zeros(1)).tolist() == light(gps, None, np.zeros(1)).tolist() == ["unknown"]
