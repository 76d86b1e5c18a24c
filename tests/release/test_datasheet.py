import re
from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import polars as pl
import pytest

from baton_assets.support.shipped import shipped
from baton_assets.versions.composition import composition
from baton_assets.versions.daylight import light_seconds
from baton_models.store.folder import VersionFolder

SECTIONS = ["Motivation", "Composition", "Collection process", "Preprocessing", "Uses", "Distribution", "Maintenance"]


def test_a_version_has_the_seven_sections_and_its_own_figures(_corpus):
    own = (_corpus.home.versions / "v1" / "DATASHEET.md").read_text()
    assert re.findall(r"^## ([\w ]+)", shipped("DATASHEET.md").read_text(), re.MULTILINE) == SECTIONS
    assert re.findall(r"^## ([\w ]+)", own, re.MULTILINE) == ["Measured figures", *SECTIONS]
    # Eight routes of 0.03 h: four by day, two by night and two without GPS.
    for row in ("| 8 | 4 | 0.24 |", "| gps | 6 | 3 | 0.18 | 75.0% |", "| road_video | 1 | 1 | 0.03 | 12.5% |"):
        assert row in own
    assert "| day | 0.12 |\n| twilight | 0.00 |\n| night | 0.06 |\n| unknown | 0.06 |" in own


def test_imbalance_against_its_definitions(public):
    people = ["a", "a", "b", "c", "d", "e", "f", "g"]
    hours = [4.0, 6.0, 5.0, 1.0, 1.0, 2.0, 0.5, 0.5]
    routes = pl.read_parquet(public / "routes.parquet")
    routes.with_columns(contributor_id=pl.Series(people), duration_s=3600 * pl.Series(hours)).write_parquet(
        public / "routes.parquet"
    )
    (public / "daylight.json").unlink()
    made = composition(VersionFolder(public))
    each = np.array([10, 5, 2, 1, 1, 0.5, 0.5])
    assert made.imbalance.hours == pytest.approx(each.tolist())
    assert (made.imbalance.median_hours, made.imbalance.top_share) == pytest.approx((1, 19 / 20))
    assert made.imbalance.gini == pytest.approx(np.abs(each[:, None] - each).mean() / 2 / each.mean())
    assert made.daylight is None


@pytest.mark.parametrize(("latitude", "longitude"), [(48.1, 11.6), (-33.9, 151.2), (61.2, -149.9)])
def test_a_whole_day_against_an_almanac(latitude, longitude):
    astral, sun = pytest.importorskip("astral"), pytest.importorskip("astral.sun")
    zone = timedelta(hours=longitude / 15)
    midnight = datetime(2024, 2, 10, tzinfo=UTC) - zone
    times = sun.sun(astral.Observer(latitude, longitude), datetime(2024, 2, 10).date(), tzinfo=timezone(zone))
    day_s, lit_s = (
        (times[end] - times[start]).total_seconds() for start, end in (("sunrise", "sunset"), ("dawn", "dusk"))
    )
    gps = pl.DataFrame({"time_s": [0.0], "latitude": [latitude], "longitude": [longitude]})
    seconds = light_seconds(pl.DataFrame({"start_s": [0.0], "end_s": [86_400.0]}), gps, midnight)
    assert seconds == pytest.approx(
        {"day": day_s, "twilight": lit_s - day_s, "night": 86_400 - lit_s, "unknown": 0}, abs=180
    )
