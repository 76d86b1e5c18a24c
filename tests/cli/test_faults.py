"""Kills, a full disk and two commands at once. Running the command again must give the undisturbed result."""

import errno
import os
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import Executor, Future
from itertools import count

import polars as pl
import pytest

from baton_assets.defs.launch import open_instance
from baton_assets.home.folder import Home
from baton_models import Benchmark
from baton_models.support.checksums import read_checksums
from baton_models.support.errors import BatonError
from tests.drives import device, write_fleet
from tests.homes import Cli, contents, files_holding

pytestmark = pytest.mark.slow


class InTurn(Executor):
    def __init__(self, _workers):
        pass

    def submit(self, work, /, *arguments):
        future = Future()
        future.set_result(work(*arguments))
        return future


def states_on_the_way(cli, commands, folder, monkeypatch, wanted):
    """Run the commands, and give copies of the home as a kill before a rename or a deletion would have left it."""
    copies = []

    def watched(change):
        def call(path, *arguments, **options):
            if ".partial" in str(path) or str(cli.path / "dagster") not in str(path):
                copies.append(folder / str(len(copies)))
                shutil.copytree(cli.path, copies[-1], ignore=shutil.ignore_patterns("dagster"))
            return change(path, *arguments, **options)

        return call

    with monkeypatch.context() as patch:
        patch.setattr("baton_assets.support.pool.ThreadPoolExecutor", InTurn)
        for name in ("rename", "replace", "rmdir"):
            patch.setattr(os, name, watched(getattr(os, name)))
        for command in commands:
            cli(*command)
    chosen = {copies[round(k * (len(copies) - 1) / (wanted - 1))] for k in range(wanted)}
    for copy in chosen:
        shutil.copytree(cli.path / "dagster", copy / "dagster")
    return list(map(Cli, sorted(chosen)))


def assert_whole_or_refused(version):
    try:
        Benchmark(version)
    except BatonError:
        return
    found = contents(version)
    assert all(found[name] == checksum for name, checksum in read_checksums(version).items())


@pytest.fixture
def small(tmp_path):
    return write_fleet(tmp_path / "in", range(3), [0], seconds=60)


def test_a_kill_during_ingest_or_freeze(baton, small, tmp_path, monkeypatch):
    commands = [("ingest", small, "--consent", "x"), ("freeze", "v1")]
    for killed in states_on_the_way(baton, commands, tmp_path / "killed", monkeypatch, 5):
        assert_whole_or_refused(killed.path / "versions/v1")
        killed.sql("SELECT count(*) FROM events")
        for command in commands:
            killed(*command)
        assert contents(killed.path / "versions") == contents(baton.path / "versions")


def test_a_kill_during_a_withdrawal(baton, small, tmp_path, monkeypatch):
    baton("ingest", small, "--consent", "x")
    baton("freeze", "v1")
    commands, gone = [("withdraw", device(0), "--yes")], baton.route_ids(device(0))
    for killed in states_on_the_way(baton, commands, tmp_path / "killed", monkeypatch, 14):
        assert_whole_or_refused(killed.path / "versions/v1")
        assert killed.one("SELECT count(*) FROM routes") == 2
        assert contents(killed.path / "versions/v1") == contents(baton.path / "versions/v1")
        assert not files_holding(killed.path, device(0)) and not files_holding(killed.path / "routes", *gone)


def test_a_full_disk(baton, small, tmp_path, monkeypatch):
    undisturbed = Cli(shutil.copytree(baton.path, tmp_path / "undisturbed"))
    commands, write = [("ingest", small, "--consent", "x"), ("freeze", "v1")], pl.DataFrame.write_parquet
    for command in commands:
        undisturbed(*command)

    def full_at_one_write(frame, file, **options):
        if next(writes) == 0:
            file.write_bytes(b"PAR1")
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        write(frame, file, **options)

    monkeypatch.setattr(pl.DataFrame, "write_parquet", full_at_one_write)
    for command in commands:
        for good_writes in (0, 1, 4, 10):
            writes = count(-good_writes)
            result = baton(*command, code=1)
            assert "No space left" in result.out + result.err and not (baton.path / "versions/v1").exists()
        baton(*command)
    assert contents(baton.path / "versions") == contents(undisturbed.path / "versions")


def test_a_real_kill_and_then_two_commands_at_once(frozen, baton, fleet):
    def start(*arguments):
        command = [sys.executable, "-m", "baton_assets.cli", *map(str, arguments), "--home", baton.path]
        return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)

    victim = start("ingest", fleet, "--consent", "x")
    while victim.poll() is None and not any(baton.path.glob("routes/*/*/facts.json")):
        time.sleep(0.005)
    victim.kill()
    victim.communicate()
    assert victim.returncode == -signal.SIGKILL
    for process in [start("ingest", fleet), start("freeze", "v1"), start("freeze", "v1")]:
        output, _ = process.communicate(timeout=600)
        assert process.returncode == 0, output
    assert contents(baton.path / "versions/v1") == contents(frozen.path / "versions/v1")
    with open_instance(baton.home) as instance:
        assert {run.status.name for run in instance.get_runs()} == {"SUCCESS", "FAILURE"}


def test_a_power_cut_during_ingest_or_freeze(baton, small, tmp_path, monkeypatch):
    """It empties the files that were written since the last flush, and spares the ledger."""
    safe, cuts, flush = set(baton.path.rglob("*")), [], Home.flush

    def cut(home):
        cuts.append(Cli(shutil.copytree(baton.path, tmp_path / f"cut {len(cuts)}")))
        for file in set(baton.path.rglob("*")) - safe:
            copy = cuts[-1].path / file.relative_to(baton.path)
            if copy.is_file() and "dagster" not in copy.parts and ".partial" not in str(copy):
                copy.write_bytes(b"")
        safe.update(baton.path.rglob("*"), (baton.path / "versions/v1" / name for name in drafted()))
        flush(home)

    def drafted():
        return [file.relative_to(draft) for draft in baton.path.glob("drafts/v1/*") for file in draft.rglob("*")]

    commands = [("ingest", small, "--consent", "x"), ("freeze", "v1")]
    with monkeypatch.context() as patch:
        patch.setattr("baton_assets.support.pool.ThreadPoolExecutor", InTurn)
        patch.setattr("baton_assets.corpus.refresh._FLUSH_S", 600)
        patch.setattr(Home, "flush", cut)
        for command in commands:
            baton(*command)
    harmed = [after for after in cuts if any(not file.stat().st_size for file in after.path.rglob("*.parquet"))]
    assert len(harmed) == 2 and not any((after.path / "versions/v1").exists() for after in harmed)
    for after in harmed:
        for command in commands:
            after(*command)
        assert contents(after.path / "versions") == contents(baton.path / "versions")
