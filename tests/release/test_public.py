import json
import shlex
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import yaml

from baton_assets.cli import main
from baton_assets.home.withdrawals import Withdrawn, begin_withdrawal
from baton_assets.release import publishing
from baton_assets.release.publishing import release
from baton_assets.release.reproduction import command
from baton_assets.release.request import Request
from baton_assets.support.verification import verify
from baton_assets.withdrawal.finishing import finish_withdrawals
from baton_models import Benchmark
from baton_models.spec import RunSpec
from baton_models.support.errors import BatonError, UsageError
from baton_models.training.run_folder import stored_specs
from tests.drives import device, route_name
from tests.homes import Cli, contents, files_holding, withdraw_routes

pytestmark = pytest.mark.slow


def without_home(*arguments):
    with pytest.raises(SystemExit) as stop:
        main(list(map(str, arguments)))
    assert not stop.value.code


def test_the_command_writes_copies_and_tells_dagster_no_path(corpus, public, tmp_path):
    out = tmp_path / "for [everyone]" / "out"
    assert "passed its scan" in corpus("release", "v1", "--tier", "public", "--out", out).out
    assert contents(out) == contents(public)
    assert all(file.stat().st_nlink == 1 for file in out.rglob("*") if file.is_file())
    assert [path.name for path in out.parent.iterdir()] == ["out"]
    assert not files_holding(out, device(0), route_name(0), str(tmp_path))
    assert "there already" in corpus("release", "v1", "--out", out, code=2).err
    assert files_holding(corpus.path / "dagster", "release_version")
    assert not files_holding(corpus.path / "dagster", "[everyone]")
    (entry,) = json.loads(corpus("releases", "--format", "json").out)
    assert (entry["path"], entry["tier"], entry["revision"]) == (str(out), "public", 1)


def test_it_stands_alone_and_gives_the_same_numbers(_corpus, public, monkeypatch):
    monkeypatch.chdir(public)
    (line,) = [line for line in Path("reproduce.sh").read_text().splitlines() if line.startswith("baton")]
    without_home(*shlex.split(line.removesuffix("|| status=1"))[1:])
    version = _corpus.home.versions / "v1"
    (theirs,), (ours,) = (folder.glob("runs/*/metrics.parquet") for folder in (public, version))
    assert pl.read_parquet(theirs).equals(pl.read_parquet(ours))
    scored = pl.read_parquet(ours).filter(metric="auprc", part="test", sampling="sampled")["value"][0]
    assert pl.read_csv("results.csv").filter(metric="auprc", sampling="sampled")["value"].item() == round(scored, 6)
    without_home("evaluate", ".", theirs.parent / "seed-42" / "sampled.parquet", "--task", "handover")

    code = Path("README.md").read_text().rpartition("```python")[2].partition("```")[0]
    exec(code, made := {})
    assert np.array_equal(made["signals"], Benchmark(version).signals(made["windows"]), equal_nan=True)
    assert made["bench"].features() == ["video_road.tiny"]
    assert not verify(public).faults
    assert not (public / "baton-data").exists()


def test_a_run_that_the_command_line_cannot_name_is_reproduced_too(public):
    spec = RunSpec(model="base_rate", task="handover", seeds=(5,), streams=("imu",))
    subprocess.run([sys.executable, *command(spec)[1:]], cwd=public, check=True, capture_output=True)
    assert [stored.key for stored in stored_specs(public)] == [spec.key]


def test_the_sample_is_a_smaller_version_that_says_so(public):
    whole, sample = Benchmark(public), Benchmark(public / "sample")
    assert sample.info.name == "v1 (sample)"
    assert 0 < len(sample.routes) < len(whole.routes)
    windows = sample.windows("takeover", part=None)
    assert set(windows["part"]) == {"train", "val", "test"}
    assert windows.drop("version").equals(
        Benchmark(public, sample.routes["route_id"]).windows("takeover", None).drop("version")
    )
    assert not verify(public / "sample").faults


def test_the_card_and_the_deposit_describe_what_is_there(public):
    front = yaml.safe_load((public / "README.md").read_text().split("---\n")[1])
    assert front["license"] == "cc-by-nc-4.0"
    named = {
        file for config in front["configs"] for split in config["data_files"] for file in public.glob(split["path"])
    }
    assert named == set(public.rglob("*.parquet")) - set(public.glob("sample/**/*.parquet"))
    deposit = json.loads((public / ".zenodo.json").read_text())
    assert (deposit["upload_type"], deposit["version"]) == ("dataset", "v1, revision 1")
    assert "8 routes by 4 contributors" in deposit["description"]
    assert "CC BY-NC 4.0" in (public / "LICENSE").read_text()


LOAD_WITH_CROISSANT = """
import json, sys
import mlcroissant

def offline(event, arguments):
    assert event not in ("socket.connect", "socket.getaddrinfo")

sys.addaudithook(offline)
dataset = mlcroissant.Dataset("croissant.json")
assert not dataset.metadata.issues.errors
print(json.dumps({name: list(dataset.records(name)) for name in sys.argv[1:]}, default=bytes.decode))
"""


def test_mlcroissant_validates_and_loads_it(public):
    if not find_spec("mlcroissant"):
        pytest.skip("mlcroissant is not installed")
    tables = {"routes": "routes.parquet", "events": "events/*", "video_road.tiny": "features/video_road.tiny/*.parquet"}
    # In a process of its own: its logging handler would close pytest's standard error.
    ran = subprocess.run(
        [sys.executable, "-c", LOAD_WITH_CROISSANT, *tables], cwd=public, capture_output=True, text=True
    )
    assert ran.returncode == 0, ran.stderr
    for name, records in json.loads(ran.stdout).items():
        stored = pl.read_parquet(public / tables[name])
        loaded = [{column: record[f"{name}/{column}"] for column in stored.columns} for record in records]
        assert loaded == stored.to_dicts()
        assert {record[f"{name}/route_id"] for record in records} == set(Benchmark(public).routes["route_id"])


def test_only_the_allow_list_is_copied_and_only_if_intact(corpus, public, tmp_path):
    version = corpus.home.versions / "v1"
    (version / "notes.txt").write_text(device(0))
    shutil.copy(next((version / "grid").iterdir()), version / "grid" / f"{device(0)}.parquet")
    assert contents(release(corpus.home, "v1", Request(out=tmp_path / "a")).path) == contents(public)
    with (version / "CHANGELOG.md").open("a") as changelog:
        changelog.write("Edited by hand.")
    with pytest.raises(BatonError, match=r"CHANGELOG\.md is missing or has changed"):
        release(corpus.home, "v1", Request(out=tmp_path / "b"))
    assert not [path for path in tmp_path.iterdir() if path.name.startswith(("b", ".b"))]


def test_nobodys_files_are_written_over(corpus, tmp_path, monkeypatch):
    (tmp_path / "file").write_text("mine")
    for out in (tmp_path / "file", corpus.path, corpus.home.versions / "v2", corpus.home.inbox / "new"):
        with pytest.raises(UsageError):
            release(corpus.home, "v1", Request(out=out))
    (out := tmp_path / "empty").mkdir()
    monkeypatch.setattr(publishing, "scan", lambda *_: (out / "late").write_text("mine") and [])
    with pytest.raises(UsageError, match="there already"):
        release(corpus.home, "v1", Request(out=out))
    assert [file.name for file in out.iterdir()] == ["late"]
    assert not corpus.home.ledger.rows("SELECT * FROM releases")


def test_a_release_that_races_a_withdrawal_loses(corpus, tmp_path, monkeypatch):
    gone = corpus.route_ids(device(0))[:1]
    with monkeypatch.context() as patch, pytest.raises(Withdrawn):
        patch.setattr(publishing, "scan", lambda *_: begin_withdrawal(corpus.home, [], gone))
        release(corpus.home, "v1", Request(out=tmp_path / "out" / "v1"))
    assert not any((tmp_path / "out").iterdir())
    assert not corpus.home.ledger.rows("SELECT * FROM releases")
    finish_withdrawals(corpus.home)
    again = release(corpus.home, "v1", Request(out=tmp_path / "out" / "v1"))
    assert again.revision == 2
    assert not files_holding(again.path, *gone)


@pytest.mark.parametrize("inside", [True, False])
def test_what_a_killed_release_leaves_is_erased_or_listed(corpus, tmp_path, monkeypatch, inside):
    def killed(scratch, _):
        """Keep the home as it is at this instant."""
        shutil.copytree(corpus.path, tmp_path / "killed")
        raise KeyboardInterrupt(scratch)

    monkeypatch.setattr(publishing, "scan", killed)
    with pytest.raises(KeyboardInterrupt) as stop:
        release(corpus.home, "v1", Request(out=None if inside else tmp_path / "out"))
    assert not stop.value.args[0].exists() and not corpus.home.ledger.rows("SELECT * FROM releases")
    left, gone = Cli(tmp_path / "killed"), corpus.route_ids(device(0))
    assert inside or str(stop.value.args[0]) in left("withdraw", device(0)).out
    withdraw_routes(left.home, gone)
    assert not list(left.path.rglob(f"{gone[0]}*"))
