"""A home and a public release as Baton 0.1.0 stored them. Never make the archive again: add one for a new format.

It holds four synthetic contributors with one route each, of whom a fifth has withdrawn; v1, with trained runs; its
patch v1-patch1, which removes an event; and the release of v1.
"""

import shutil
from pathlib import Path

import numpy as np
import pytest

from baton_models import Benchmark, runs
from tests.drives import device, write_fleet
from tests.homes import Cli, files_holding


@pytest.fixture
def stored(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format_1.tar.xz"), tmp_path, filter="data")
    return Cli(tmp_path / "home")


@pytest.mark.parametrize("folder", ["home/versions/v1", "release"])
def test_a_version_and_its_models_give_what_they_gave(stored, tmp_path, folder):
    stored("verify", tmp_path / folder)
    bench = Benchmark(tmp_path / folder)
    windows = bench.windows("handover", part=None)
    assert (bench.info.revision, len(windows), windows["label"].sum()) == (2, 73, 36)
    assert np.nansum(bench.signals(windows), dtype=float) == pytest.approx(545950.2)
    np.testing.assert_allclose(bench.statistics(windows)["vEgo_mean"], bench.signals(windows)[:, :, 0].mean(1), 1e-5)


def test_stored_models_predict_what_they_stored(stored):
    folder = stored.path / "versions/v1"
    specs = runs.stored_specs(folder)
    assert {spec.model for spec in specs} == {"base_rate", "lr", "xgboost"}
    for spec in specs:
        (scored,) = runs.scored_seeds(folder, spec, "sampled")
        np.testing.assert_allclose(
            runs.load_model(folder, spec).predict(Benchmark(folder), scored), scored["score"], 1e-5
        )


def test_the_home_lives_on(stored, tmp_path):
    accepted = "SELECT count(*), (SELECT count(*) FROM imu) FROM routes WHERE status = 'accepted'"
    assert stored.sql(accepted) == [(4, 2400)]
    stored("ingest")
    assert stored.sql(accepted) == [(4, 2400)] and "Stale: nothing" in stored("status").out
    assert (
        "as withdrawn: 1 route"
        in stored("ingest", write_fleet(tmp_path / "in", [1, 7], [0], seconds=60), "--consent", "x").out
    )
    stored("freeze", "v2")
    assert "Routes added: 1\n" in (stored.path / "versions/v2/CHANGELOG.md").read_text()
    old = Benchmark(stored.path / "versions/v1-patch1")
    new = Benchmark(stored.path / "versions/v2", old.routes["route_id"])
    assert old.events().drop("trigger").equals(new.events().drop("trigger"))
    assert old.events()["trigger"].count() == 0 < new.events()["trigger"].count()
    for task in ("handover", "takeover", "anticipation", "action"):
        assert old.windows(task, None).drop("version").equals(new.windows(task, None).drop("version"))
    stored("withdraw", device(2), "--yes")
    assert files_holding(stored.path, device(2)) == []
