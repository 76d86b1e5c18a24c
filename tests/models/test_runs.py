import contextlib
import json
import re
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import average_precision_score

from baton_models import Benchmark
from baton_models.metrics.table import METRICS
from baton_models.runs import RunSpec, load_model, score, stored_specs, train
from baton_models.support.errors import BatonError, UsageError
from tests.models import outside

pytestmark = pytest.mark.slow

YAW = "tests.models.outside:YAW"


@pytest.fixture
def spec():
    outside.JOBS.clear()
    return RunSpec(model=YAW, task="takeover")


def files(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"model": "forest"}, "choose from base_rate"),
        ({"model": "no.such:model"}, "needs the module no"),
        ({"model": "tests.models.outside:NONE"}, "can't be loaded"),
        ({"model": "os:getcwd"}, "not a baton_models.Model"),
        ({"model": YAW, "task": "action"}, "takeover, handover only"),
        ({"task": "overtake"}, "unknown task"),
        ({"inputs": "full"}, "give its label away"),
        ({"task": "anticipation", "inputs": "leak_safe"}, "give its label away"),
        ({"scheme": "x"}, "cross_vehicle"),
        ({"horizon_s": float("nan")}, "horizon_s"),
        ({"buffer_s": 1}, "only the anticipation"),
        ({"multilabel": True}, "only the action"),
        ({"options": {"depth": 1}}, "no option 'depth'"),
        ({"inputs": "no_dms", "streams": ["driver_state"]}, "no channel"),
    ],
)
def test_a_wrong_spec_is_a_usage_error(wrong, message):
    with pytest.raises(UsageError, match=message):
        RunSpec(**{"model": "lr", "task": "takeover"} | wrong)


def test_keys_are_equal_for_one_run_and_differ_between_runs():
    plain = {"model": YAW, "task": "takeover"}
    assert len({RunSpec(**plain), RunSpec(**plain, inputs="leak_safe", horizon_s=3, seeds=[42, 123, 7])}) == 1
    changes = [{}, {"quick": True}, {"seeds": [1]}, {"horizon_s": 1}, {"sampling": "continuous"}, {"streams": ["imu"]}]
    changes += [{"options": {"noise": "../x"}}, {"inputs": "no_dms"}, {"scheme": "random"}, {"model": "lr"}]
    keys = {RunSpec(**plain | change).key for change in changes}
    assert len(keys) == len(changes) and all(re.fullmatch(r"[\w-]+", key) for key in keys)


def test_an_outside_model_gets_seeds_intervals_and_tables(version, bench, spec):
    train(version, spec)
    metrics = score(version, spec)
    assert metrics.schema == METRICS.schema and stored_specs(version) == [spec]
    assert not metrics.select("sampling", "part", "seed", "metric").is_duplicated().any()
    for sampling in ("sampled", "continuous"):
        test, rows = (
            bench.windows("takeover", sampling=sampling),
            metrics.filter(metric="auprc", part="test", sampling=sampling),
        )
        stored = [
            test.join(
                pl.read_parquet(version / "runs" / spec.key / f"seed-{seed}" / f"{sampling}.parquet", glob=False),
                on="window_id",
            )
            for seed in (42, 123, 7)
        ]
        expected = [average_precision_score(frame["label"], frame["score"]) for frame in stored]
        assert rows["seed"].to_list() == [None, 42, 123, 7]
        assert rows["value"].to_list() == pytest.approx([np.mean(expected), *expected])
        assert rows["std"][0] == pytest.approx(np.std(expected)) and rows["low"][0] < rows["high"][0]
    record = json.loads((version / "runs" / spec.key / "run.json").read_text())
    assert len(record["contributors"]) == 17 and not set(record["contributors"]) & set(test["contributor_id"])
    assert (record["version"], record["revision"], record["recipe"]["windows"]["seed"]) == ("v1", 1, 42)


def test_a_model_sees_neither_the_test_part_nor_the_answers(version, spec):
    cheat = RunSpec(model="tests.models.outside:CHEAT", task="takeover", quick=True)
    train(version, cheat)
    assert [set(examples.windows["part"]) for examples in (outside.JOBS[0].train, outside.JOBS[0].val)] == [
        {"train"},
        {"val"},
    ]
    assert set(score(version, cheat).filter(metric="auroc")["value"]) == {0.5}


def test_a_cut_at_any_write_is_resumed_to_the_same_result(version, tmp_path):
    spec = RunSpec(model=YAW, task="takeover", seeds=[1, 2])
    whole = shutil.copytree(version, tmp_path / "whole")
    train(whole, spec)
    for writes in (0, 1, 2, 3, 4):
        shutil.rmtree(version / "runs", ignore_errors=True)
        allowed, outside.JOBS[:] = iter(range(writes)), []

        def guard(allowed=allowed):
            if next(allowed, None) is None:
                raise KeyboardInterrupt
            return contextlib.nullcontext()

        with pytest.raises(KeyboardInterrupt):
            train(version, spec, guard)
        assert stored_specs(version) == [] and (version / "runs").exists() == (writes > 0)
        outside.JOBS.clear()
        train(version, spec)
        assert [job.seed for job in outside.JOBS] == [1, 2][writes // 2 :]
        assert [job.checkpoint for job in outside.JOBS[:1]] == [[None], [b"half way"], [None], [b"half way"], []][
            writes
        ]
        found, expected = files(version / "runs"), files(whole / "runs")
        assert found.keys() == expected.keys()
        assert all(found[name] == expected[name] for name in found if name.endswith(".parquet"))


def test_every_write_is_inside_the_guard(version, spec):
    last = {}

    @contextlib.contextmanager
    def guard():
        nonlocal last
        assert files(version / "runs") == last
        yield
        last = files(version / "runs")

    train(version, spec, guard)
    score(version, spec, guard)
    assert files(version / "runs") == last and f"{spec.key}/metrics.parquet" in last


def test_two_at_once_leave_one_whole_run(version, tmp_path):
    spec, alone = RunSpec(model="base_rate", task="takeover"), shutil.copytree(version, tmp_path / "alone")
    train(alone, spec)
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(train, [version] * 3, [spec] * 3))
    assert files(version / "runs") == files(alone / "runs")


def test_a_new_revision_is_fitted_again(version, bench, spec):
    train(version, spec)
    score(version, spec)
    train(version, spec)
    assert len(outside.JOBS) == 3
    Benchmark(version).folder.write_info(bench.info.model_copy(update={"revision": 2}))
    for use in (score, load_model):
        with pytest.raises(BatonError, match="before v1's revision 2"):
            use(version, spec)
    train(version, spec)
    assert len(outside.JOBS) == 6 and set(score(version, spec)["revision"]) == {2}


def test_an_edited_model_is_fitted_again_and_listing_imports_nothing(version, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path[:])
    source = "from baton_models import *\nMINE = Model(lambda job: Fitted({{}}), lambda _, e: {}e.statistics[:, 0])"
    aurocs = []
    for sign in ("", "-"):
        (tmp_path / "my_model.py").write_text(source.format(sign))
        spec = RunSpec(model="my_model:MINE", task="takeover", quick=True)
        train(version, spec)
        aurocs.append(score(version, spec).filter(metric="auroc")["value"][0])
        del sys.modules["my_model"]
    assert aurocs[0] != 0.5 and sum(aurocs) == pytest.approx(1)
    assert stored_specs(version) == [spec] and "my_model" not in sys.modules


def test_an_entry_point_names_a_model(tmp_path, monkeypatch):
    (tmp_path / "mine-1.dist-info").mkdir()
    (tmp_path / "mine-1.dist-info" / "METADATA").write_text("Name: mine\nVersion: 1\n")
    (tmp_path / "mine-1.dist-info" / "entry_points.txt").write_text(f"[baton.models]\nyaw = {YAW}\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert RunSpec(model="yaw", task="takeover", options={"noise": 1}).key.startswith("yaw-takeover")


def test_unusable_scores_are_not_stored(version):
    with pytest.raises(BatonError, match="BROKEN gave unusable scores"):
        train(version, RunSpec(model="tests.models.outside:BROKEN", task="takeover"))
    assert stored_specs(version) == []


def test_routes_without_what_a_run_reads_are_left_out(version, bench):
    def routes(spec):
        train(version, spec)
        return json.loads((version / "runs" / spec.key / "run.json").read_text())["routes"]

    with_radar = bench.routes.drop_nulls("radar_hz")["route_id"].to_list()
    assert (
        routes(RunSpec(model="base_rate", task="takeover", streams=["radar"])) == with_radar and len(with_radar) == 15
    )
    pose = RunSpec(model="tests.models.outside:POSE", task="takeover", quick=True)
    with pytest.raises(BatonError, match="no feature 'pose'"):
        train(version, pose)
    (version / "features" / "pose").mkdir(parents=True)
    for have in (with_radar, bench.routes["route_id"].to_list()):
        for route in have:
            (version / "features" / "pose" / f"{route}.parquet").touch()
        assert routes(pose) == have


@pytest.mark.parametrize("model", ["lr", "xgboost", "baton_plus"])
def test_a_run_with_nothing_to_read_is_a_usage_error(built, model):
    with pytest.raises(UsageError, match="neither a signal nor a feature"):
        train(built, RunSpec(model=model, task="takeover", streams=[]))
