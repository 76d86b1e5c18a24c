"""Real processes, and real Dask workers on loopback."""

import os
import shutil
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import pytest

from baton_assets.home.guard import guard_of
from baton_assets.home.withdrawals import Withdrawn
from baton_models import RunSpec
from baton_models.store.folder import VersionFolder
from baton_models.work import scheduling
from baton_models.work.scheduling import plan_runs, train_runs
from tests.drives import device
from tests.homes import contents

pytestmark = pytest.mark.slow

TREES = RunSpec(model="xgboost", task="takeover", streams=["imu"], quick=True, seeds=(1, 2, 3))
PRIOR = RunSpec(model="base_rate", task="takeover", quick=True)
WRONG = RunSpec(model="xgboost", task="takeover", quick=True, options={"max_bin": 1})


def fatal_once(notes):
    """A guard that notes who writes, and kills the first worker that is about to."""
    caller = os.getpid()

    def guard():
        if os.getpid() != caller:
            (notes / f"{os.getpid()}.wrote").touch()
            try:
                (notes / "killed").touch(exist_ok=False)
            except FileExistsError:
                return nullcontext()
            os.kill(os.getpid(), signal.SIGKILL)
        return nullcontext()

    return guard


def trained_here(version, specs):
    copy = shutil.copytree(version, version.with_name("here"))
    return dict(train_runs(copy, specs)), contents(copy / "runs")


def test_processes_give_the_same_files_though_one_is_killed_and_one_run_fails(version, tmp_path, monkeypatch):
    faults, files = trained_here(version, [TREES, WRONG, PRIOR])
    assert [spec for spec, fault in faults.items() if fault] == [WRONG]
    monkeypatch.setenv("BATON_WORKERS", "2")
    monkeypatch.setattr(scheduling, "WORTH_PROCESSES_S", 0)
    assert dict(train_runs(version, faults, fatal_once(tmp_path))) == faults
    assert contents(version / "runs") == files and len(list(tmp_path.glob("*.wrote"))) > 1


@pytest.fixture(scope="module")
def started():
    distributed = pytest.importorskip("distributed", reason="the cluster extra is not installed")
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def cluster(started):
    started.wait_for_workers(2)
    return started


def test_seeds_spread_over_a_cluster_that_loses_a_worker(version, cluster, tmp_path, monkeypatch):
    faults, files = trained_here(version, [TREES])
    monkeypatch.setenv("BATON_DASK_ADDRESS", cluster.scheduler.address)
    assert len(plan_runs(version, [TREES]).tasks) == 3
    assert dict(train_runs(version, [TREES], fatal_once(tmp_path))) == faults == {TREES: None}
    assert contents(version / "runs") == files and len(list(tmp_path.glob("*.wrote"))) > 1


def test_a_withdrawal_wins_against_a_worker_that_has_fitted(frozen, cluster, tmp_path, monkeypatch):
    folder, caller, guard = (
        frozen.path / "versions/v1",
        os.getpid(),
        guard_of(VersionFolder(frozen.path / "versions/v1")),
    )

    def late():
        """The worker is held between its fit and its write until the withdrawal is over."""
        if os.getpid() != caller:
            (tmp_path / "fitted").touch()
            while not (tmp_path / "withdrawn").exists():
                time.sleep(0.05)
        return guard()

    monkeypatch.setenv("BATON_DASK_ADDRESS", cluster.scheduler.address)
    with ThreadPoolExecutor(1) as thread:
        training = thread.submit(lambda: list(train_runs(folder, [PRIOR], late)))
        while not (tmp_path / "fitted").exists() and not training.done():
            time.sleep(0.05)
        monkeypatch.delenv("BATON_DASK_ADDRESS")
        try:
            frozen("withdraw", device(0), "--yes")
        finally:
            (tmp_path / "withdrawn").touch()
        assert isinstance(training.exception(), Withdrawn)
    while any(cluster.run(lambda: scheduling._ONE_TASK.locked()).values()):
        time.sleep(0.05)
    assert [path.name for path in (folder / "runs").iterdir()] == ["audit"]


def test_a_network_goes_to_the_worker_that_has_a_gpu(version, cluster, tmp_path, monkeypatch):
    """The worker only says that it has one, so that any machine can run this."""
    pytest.importorskip("torch")
    monkeypatch.setenv("BATON_DASK_ADDRESS", cluster.scheduler.address)
    address, pid = max(cluster.run(os.getpid).items())

    async def declare(dask_worker):
        await dask_worker.set_resources(GPU=1)

    cluster.run(declare, workers=[address])
    options = {"epochs": 1, "width": 16, "features": "pose"}
    network = RunSpec(model="gru", task="takeover", streams=[], seeds=(1, 2), options=options)
    (tmp_path / "killed").touch()
    assert dict(train_runs(version, [network], fatal_once(tmp_path))) == {network: None}
    assert [file.stem for file in tmp_path.glob("*.wrote")] == [str(pid)]
