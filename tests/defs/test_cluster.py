"""A real Dask scheduler and a real PostgreSQL server, both on loopback."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
import time
from pathlib import Path

import pytest

from baton_assets.defs.launch import open_instance
from tests.drives import device
from tests.homes import Cli, contents

pytestmark = pytest.mark.slow

distributed = pytest.importorskip("distributed", reason="the cluster extra is not installed")
pytest.importorskip("dagster_postgres", reason="the cluster extra is not installed")


@pytest.fixture
def postgres():
    initdb = shutil.which("initdb") or next(Path("/usr/lib/postgresql").glob("*/bin/initdb"), None)
    if not initdb:
        pytest.skip("PostgreSQL's server is not installed")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [Path(initdb).resolve().with_name(program), "-D", f"{folder}/data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "-U", "baton", "-A", "trust", "-E", "UTF8", "--no-sync")
        run("pg_ctl", "-l", f"{folder}/log", "-o", f"-h 127.0.0.1 -p {port} -k {folder} -F", "-w", "start")
        try:
            yield f"postgresql://baton@127.0.0.1:{port}/postgres"
        finally:
            run("pg_ctl", "-m", "immediate", "stop")


@pytest.fixture
def cluster():
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **local) as started:
        yield started


def test_a_cluster_that_loses_a_worker_gives_the_local_result(frozen, fleet, postgres, cluster, tmp_path, monkeypatch):
    monkeypatch.setenv("BATON_DASK_ADDRESS", cluster.scheduler_address)
    monkeypatch.setenv("BATON_POSTGRES_URL", postgres)
    # Only this process loses its decoder, so whatever is decoded is decoded by the workers.
    monkeypatch.setattr("baton_assets.corpus.decoding.decode", None)
    cli, victim, killed_at, over = Cli.new(tmp_path / "home"), cluster.workers[0].pid, [], threading.Event()

    def kill_mid_run():
        while not over.is_set() and not (done := list(cli.path.glob("routes/*/*/derived"))):
            time.sleep(0.002)
        os.kill(victim, signal.SIGKILL)
        killed_at.append(len(done))

    killer = threading.Thread(target=kill_mid_run)
    killer.start()
    try:
        cli("ingest", fleet, "--consent", "x")
    finally:
        over.set()
        killer.join()
    cli("freeze", "v1")

    assert 0 < killed_at[0] < 18
    assert contents(cli.path / "versions/v1") == contents(frozen.path / "versions/v1")
    cli("withdraw", device(0), "--yes")
    with open_instance(cli.home) as instance:
        assert type(instance.run_storage).__name__ == "PostgresRunStorage"
        assert {run.job_name for run in instance.get_runs()} >= {"ingest", "freeze"}
        assert len(instance.get_dynamic_partitions("routes")) == 15
    assert [file.name for file in cli.path.rglob("*.db")] == ["ledger.db"]
