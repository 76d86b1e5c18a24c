"""A feature that another package adds, with no edit to Baton."""

import os
import subprocess
import sys
from dataclasses import replace

import polars as pl
import pytest

from baton_assets.corpus.cameras import frozen_routes
from baton_assets.features.computing import computed_rows
from baton_assets.views.tables import all_tables
from baton_models import Benchmark
from baton_models.store.feature_tables import feature_of, installed_features
from baton_models.support.errors import BatonError
from tests.drives import drive

pytestmark = pytest.mark.slow

PACKAGE = """
import polars as pl
from baton_models.store.feature_tables import Feature, feature_column

def pace(vehicle):
    return vehicle.select("time_s", kmh=3.6 * pl.col("vEgo"), top_speed=pl.col("vEgo").cum_max()).gather_every(5)

PACE = Feature(
    "pace",
    "how fast the car goes",
    (feature_column("kmh", "speed", "km/h", 0, 300), feature_column("top_speed", "the highest so far", "m/s", 0, 90)),
    identifying=("top_speed",),
    reads=("vehicle_dynamics",),
    compute=pace,
)
"""


@pytest.fixture
def package(tmp_path, monkeypatch):
    folder = tmp_path / "site"
    (folder / "pace-1.dist-info").mkdir(parents=True)
    (folder / "pace.py").write_text(PACKAGE)
    (folder / "pace-1.dist-info/METADATA").write_text("Name: pace\nVersion: 1\n")
    (folder / "pace-1.dist-info/entry_points.txt").write_text("[baton.features]\npace = pace:PACE\nbad = pace:NONE\n")
    monkeypatch.syspath_prepend(folder)
    installed_features.cache_clear()
    with pytest.warns(UserWarning, match="the feature bad is passed over"):
        installed_features()
    yield folder
    installed_features.cache_clear()


def test_it_is_made_audited_read_documented_and_released(package, frozen, tmp_path):
    before = Benchmark(frozen.home.versions / "v1").windows("takeover", "test")
    command = [sys.executable, "-m", "baton_assets.cli", "features", "--only", "pace", "--home", frozen.path]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(package), *sys.path])}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr

    bench = Benchmark(frozen.home.versions / "v1")
    assert bench.features() == ["pace"] and bench.windows("takeover", "test").equals(before)
    own = before.filter(route_id=before["route_id"][0])
    vehicle = frozen_routes(bench.folder)[own["route_id"][0]].table("vehicle_dynamics").gather_every(5)
    speed = [vehicle.filter(pl.col("time_s") <= end_s + 1e-6)["vEgo"][-1] for end_s in own["end_s"]]
    assert bench.sequences("pace", own)[:][:, -1, 0] / 3.6 == pytest.approx(speed, rel=1e-5)
    assert all_tables()["pace"].schema.names() == ["time_s", "kmh", "top_speed"]

    frozen("release", "v1", "--out", tmp_path / "public")
    public = pl.read_parquet(tmp_path / "public/features/pace.coarse/*.parquet")
    assert public["kmh"].count() > 0 == public["top_speed"].count()


@pytest.mark.parametrize("ahead", [pl.col("vEgo").shift(-1), pl.col("vEgo") - pl.col("vEgo").mean()])
def test_one_that_reads_ahead_is_refused(package, ahead):
    feature, tables = feature_of("pace"), [drive(0, 60)["vehicle_dynamics"]]
    assert len(computed_rows(feature, tables)[0]) > 100
    peeking = replace(feature, compute=lambda vehicle: vehicle.select("time_s", kmh=ahead, top_speed=0))
    with pytest.raises(BatonError, match="pace reads ahead"):
        computed_rows(peeking, tables)
