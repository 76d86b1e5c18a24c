"""For each stored format, a home, its recordings and a public release. Never make an archive again: add a new one.

Baton 0.2.0 wrote format 1, and 0.3.0 format 2. All drives are synthetic. Devices 0 to 4 gave a route each. Two
deliveries each had a driver_1, whose bundles name devices 11 and 12; format 1 made them one person. driver_2, and the
folders eve and zed, name no device. Device 1, driver_2 and zed have withdrawn. v1 has an imported feature and three
trained runs, and v1-patch1 removes an event. In format 2, device 8 has said no, and the recipe adds a channel.
expected.json holds what the Baton that wrote them read from them.
"""

import hashlib
import json
import os
import sqlite3
import stat
from contextlib import closing

import numpy as np
import pytest

from baton_assets.home.folder import Home
from baton_models import Benchmark, runs
from tests.drives import device, write_fleet
from tests.homes import Cli, contents, files_holding, unpack_stored

pytestmark = pytest.mark.slow
PEOPLE = "SELECT route_id, contributor_id FROM routes ORDER BY 1"


@pytest.fixture(params=[1, 2], ids="format {}".format)
def stored(request, tmp_path):
    unpack_stored(request.param, tmp_path)
    return Cli(tmp_path / "home")


@pytest.fixture
def expected(stored, tmp_path):
    return json.loads((tmp_path / "expected.json").read_text())


def window_ids(folder):
    bench = Benchmark(folder)
    return sorted(one for task in ("handover", "takeover") for one in bench.windows(task, part=None)["window_id"])


@pytest.mark.parametrize("folder", ["home/versions/v1", "home/versions/v1-patch1", "release"])
def test_a_version_gives_what_it_gave(stored, expected, tmp_path, folder):
    before, given = contents(tmp_path / folder, skip=()), expected["versions"][folder]
    stored("status")
    stored("verify", tmp_path / folder)
    bench = Benchmark(tmp_path / folder)
    windows = bench.windows("handover", part=None)
    assert bench.info.revision == given["revision"] and contents(tmp_path / folder, skip=()) == before
    assert hashlib.sha256(" ".join(window_ids(tmp_path / folder)).encode()).hexdigest() == given["window_ids"]
    assert windows["label"].sum() + bench.windows("takeover", part=None)["label"].sum() == given["positives"]
    assert np.nansum(bench.signals(windows), dtype=float) == pytest.approx(given["signals"])
    features = {name: np.nansum(np.abs(bench.sequences(name, windows)[:]), dtype=float) for name in bench.features()}
    assert features == pytest.approx(given["features"])


def test_stored_models_predict_what_they_stored(stored, expected):
    folder = stored.path / "versions/v1"
    specs = runs.stored_specs(folder)
    assert {spec.model for spec in specs} == {"base_rate", "lr", "xgboost"}
    assert stored.one("SELECT count(*) FROM metrics") == expected["metrics"]
    for spec in specs:
        (scored,) = runs.scored_seeds(folder, spec, "sampled")
        predicted = runs.load_model(folder, spec).predict(Benchmark(folder), scored)
        np.testing.assert_allclose(predicted, scored["score"], 1e-5)


@pytest.mark.parametrize("stored", [1], indirect=True)
def test_the_migrated_ledger_is_like_a_new_one_and_closed_to_others(stored, tmp_path):
    def tables(home):
        with closing(sqlite3.connect(home.ledger.path)) as db:
            assert not db.execute("PRAGMA foreign_key_check").fetchall()
            names = db.execute("SELECT type, name FROM sqlite_master WHERE sql NOT NULL ORDER BY 2").fetchall()
            pragmas = ("table_info", "foreign_key_list")
            return {one: [db.execute(f"PRAGMA {what}({one[1]})").fetchall() for what in pragmas] for one in names}

    assert tables(Home.open(stored.path)) == tables(Home.open(tmp_path / "new"))
    assert stat.S_IMODE(os.stat(stored.path / "ledger.db").st_mode) == 0o600  # noqa: PTH116
    assert not any(file.stat().st_mode & 0o222 for file in stored.path.glob("versions/v1/grid/*"))


@pytest.mark.parametrize("stored", [1], indirect=True)
def test_status_names_the_owners_and_ties_that_a_path_made(stored, tmp_path):
    said = stored("status").out
    assert "drives/eve stands for a contributor" in said and "driver_1 has routes from several deliveries" in said
    assert f"'driver_1' may be all that ties {device(11)}, {device(12)}" in said
    stored("ingest", tmp_path / "drives/january", tmp_path / "drives/march")
    stored("ingest", tmp_path / "drives/eve", "--contributor", "Eve", "--consent", "her form")
    stored("consent", "untie", device(12))
    stored("consent", "add", device(12), "--basis", "their own form")
    assert "For you to decide" not in stored("status").out
    assert stored.sql("SELECT count(*), count(DISTINCT contributor_id) FROM routes WHERE status = 'accepted'") == [
        (7, 7)
    ]


def test_the_home_lives_on_with_its_pseudonyms_windows_and_bars(stored, expected, tmp_path):
    people = list(map(tuple, expected["routes"]))
    assert stored.sql(PEOPLE) == people
    stored("ingest")
    assert stored.sql(PEOPLE) == people and "Stale: nothing" in stored("status").out

    drives = tmp_path / "drives"
    said = stored("ingest", *(drives / name for name in ("fleet", "january", "march", "eve")), "--consent", "x").out
    assert "as withdrawn: 2 routes" in said
    assert "as withdrawn: 1 route" in stored("ingest", drives / "zed", "--contributor", "Z", "--consent", "x").out
    assert stored.sql(PEOPLE) == people

    stored("ingest", write_fleet(tmp_path / "in", [7], [0], seconds=60), "--consent", "x")
    stored("freeze", "v2")
    changelog = (stored.path / "versions/v2/CHANGELOG.md").read_text()
    assert "Routes added: 1\n" in changelog and "other signals" not in changelog
    for view, columns in (("events", "route_id, kind, time_s"), ("transition_windows", "window_id, label")):
        paper = "AND horizon_s = 3" if view == "transition_windows" else ""
        rows = f"SELECT {columns} FROM read_parquet('{stored.path}/versions/{{}}/{view}/*.parquet') WHERE true {paper}"
        assert stored.sql(f"{rows.format('v1-patch1')} EXCEPT {rows.format('v2')}") == []
    assert set(window_ids(stored.path / "versions/v1-patch1")) < set(window_ids(stored.path / "versions/v2"))
    assert Benchmark(stored.path / "versions/v2").features() == ["video_road.noise"]

    stored("withdraw", device(2), "--yes")
    assert files_holding(stored.path, device(2)) == []
    notice = json.loads((stored.path / "withdrawal_notice.json").read_text())
    assert notice["revisions"]["v1"] == 5 and len(notice["routes"]) >= 4
    assert (
        "no withdrawn"
        in stored("verify", tmp_path / "release", "--notice", stored.path / "withdrawal_notice.json", "--purge").out
    )
