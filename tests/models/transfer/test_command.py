"""`baton transfer`, on a frozen version that is given simulated pose."""

import json
from functools import partial

import numpy as np
import polars as pl
import pytest

pytest.importorskip("torch")

from baton_assets.home.withdrawals import Withdrawn
from baton_assets.recordings.simulator import aide
from baton_assets.transfer import running
from baton_models import Benchmark
from baton_models.schema.kinematics import pose_channels
from baton_models.store.feature_tables import to_frame
from baton_models.support.files import read_table, sha256, write_table
from baton_models.transfer import study
from baton_models.transfer.outputs import stored_studies
from baton_models.transfer.plan import Size, Thresholds
from baton_models.transfer.rows import build_rows
from baton_models.transfer.tracks import CHANNELS, read_tracks
from tests.homes import contents, files_holding, withdraw_routes
from tests.models.transfer.worlds import body

pytestmark = pytest.mark.slow

POSE = "pose.10hz"


@pytest.fixture
def bench(frozen, monkeypatch):
    monkeypatch.setattr(running, "QUICK", Size(width=4, pretraining_epochs=1, epochs=1, max_rows=24))
    monkeypatch.setattr(aide, "simulate_clips", partial(aide.simulate_clips, 1))
    monkeypatch.setattr(study, "PROBED_ROWS", 20)
    monkeypatch.setenv("BATON_CORPUS", "")
    bench, rng, time_s = Benchmark(frozen.home.versions / "v1"), np.random.default_rng(0), np.arange(1200) / 10
    for route_id in bench.routes["route_id"]:
        values = pose_channels(time_s, body(rng, 120, 10, 0, 0))
        write_table(bench.folder.file(f"features/{POSE}", route_id), to_frame(POSE, time_s, values))
    return bench


@pytest.fixture
def simulated(bench):
    bench.folder.write_info(bench.info.model_copy(update={"simulated": True}))
    return bench


def test_a_simulated_home_runs_resumes_and_forgets(frozen, simulated, monkeypatch):
    studies, pretrain, seeds = simulated.folder.runs / "transfer", study.pretrain, []

    def after_the_rule(corpus, size, seed):
        assert json.loads(next(studies.glob("*/plan.json")).read_text())["rule"]["min_gain"] == 0.02
        seeds.append(seed)
        return pretrain(corpus, size, seed)

    monkeypatch.setattr(study, "pretrain", after_the_rule)
    out = frozen("transfer", "v1", "--quick").out
    (folder,) = studies.iterdir()
    assert out == (folder / "report.md").read_text() and "v1, revision 1, simulated, quick" in out
    assert f"**Verdict: {json.loads((folder / 'verdict.json').read_text())['verdict']}.**" in out
    assert all(sha256(folder / f"seed-{seed}" / "trunk.safetensors") in out for seed in range(3))
    assert [outputs.path for outputs in stored_studies(simulated.folder.path)] == [folder]

    before = contents(folder)
    (folder / "seed-1" / "done.json").unlink()
    running.run_transfer(frozen.home, "v1", running.Request(quick=True))
    assert seeds == [0, 1, 2] and contents(folder) == before

    replaced = simulated.folder.file(f"features/{POSE}", simulated.routes["route_id"][-1])
    write_table(replaced, read_table(replaced).head(100))
    assert stored_studies(simulated.folder.path) == []

    frozen("withdraw", simulated.routes["contributor_id"][0], "--yes")
    assert not studies.exists()


def test_a_withdrawal_during_the_study_leaves_nothing(frozen, simulated, monkeypatch):
    def withdraw(*_):
        withdraw_routes(frozen.home, [simulated.routes["route_id"][0]])
        return {"predictions": pl.DataFrame({"risk": [0.5]})}

    monkeypatch.setattr(study, "_pretrain_seed", withdraw)
    with pytest.raises(Withdrawn):
        running.run_transfer(frozen.home, "v1", running.Request(quick=True))
    assert not simulated.folder.runs.exists()


def test_real_drives_never_meet_a_simulated_corpus(frozen, bench, tmp_path):
    assert "--corpus" in frozen("transfer", "v1", "--quick", code=2).err
    aide.write_corpus(tmp_path / "private folder", list(aide.simulate_clips())[:10])
    assert "is simulated" in frozen("transfer", "v1", "--corpus", tmp_path / "private folder", code=2).err
    assert not (bench.folder.runs / "transfer").exists() and not files_holding(frozen.path, "private folder")


def test_without_pose_it_says_how_to_get_it(frozen, tmp_path):
    assert "--pose-rate 10" in frozen("transfer", "v1", "--corpus", tmp_path, code=1).err


def test_a_row_reads_nothing_later_and_is_helped_by_earlier_routes_alone(frozen, bench):
    devices = running.device_routes(frozen.home)
    first, second, third = next(iter(devices.values()))

    def tracks():
        return {track.route_id: track for track in read_tracks(bench, POSE, devices)}

    before, file = tracks(), bench.folder.file(f"features/{POSE}", second)
    write_table(file, read_table(file).with_columns(pl.col("left_wrist_x") + 0.3 * (pl.col("time_s") > 60.01)))
    after = tracks()
    np.testing.assert_array_equal(before[first].kinematics, after[first].kinematics)
    np.testing.assert_array_equal(before[second].kinematics[:601], after[second].kinematics[:601])
    assert after[second].kinematics[601, 3] > before[second].kinematics[601, 3] + 0.29
    assert np.isnan(after[first].kinematics[:24, 5]).all() and after[third].kinematics[0, 5] > 0.1

    rows = build_rows(after.values(), Thresholds())
    row = rows.table.filter(route_id=second, time_s=50.0).row(0, named=True)
    np.testing.assert_array_equal(rows.kinematics[row["frame"]], after[second].kinematics[500])
    grid = read_table(bench.folder.file("grid", second)).row(2500, named=True)
    assert rows.signals[row["row"]].tolist() == [grid[name] for name in CHANNELS]
    assert (row["mode"] == "engaged") == grid["cc_latActive"] and "face_yaw" not in CHANNELS
