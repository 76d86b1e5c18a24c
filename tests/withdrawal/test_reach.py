"""A withdrawal reaches linked folders, passes damaged files, and survives a restore."""

import json
import shutil

import pytest

from baton_assets.cli.options import owning_home, version_folder
from baton_assets.home.consent import Consent, record
from baton_assets.withdrawal.notice import NOTICE
from baton_models import Benchmark
from tests.drives import device, write_fleet
from tests.homes import Cli, contents, files_holding

pytestmark = pytest.mark.slow


def linked_back(folder, disk):
    disk.mkdir(exist_ok=True)
    folder.symlink_to(shutil.move(folder, disk / folder.name))


@pytest.mark.parametrize("moved", [["versions", "routes"], ["versions/v1"], ["versions/v1/grid", "versions/v1/runs"]])
def test_a_folder_that_is_linked_back_is_erased_from(frozen, tmp_path, moved):
    gone = frozen.route_ids(device(0))
    for name in (*moved, f"routes/{gone[0]}")[: 2 if "routes" in moved else None]:
        linked_back(frozen.path / name, tmp_path / "disk")
    assert "Versions that change: v1." in frozen("withdraw", device(0), "--yes").out
    assert not files_holding(tmp_path / "disk", *gone)
    assert frozen.sql("SELECT count(DISTINCT route_id) FROM action_windows") == [(15,)]
    assert (
        len(Benchmark(frozen.path / "versions/v1").windows("action", scheme="random", part=None)["route_id"].unique())
        == 15
    )


def test_a_version_whose_disk_is_away_is_erased_from_when_it_is_back(frozen, tmp_path):
    gone = frozen.route_ids(device(0))
    linked_back(frozen.path / "versions/v1", tmp_path / "disk")
    (tmp_path / "disk").rename(tmp_path / "away")
    assert "not erased yet from v1" in frozen("withdraw", device(0), "--yes", code=1).err
    assert "v1 holds withdrawn routes" in frozen("status").out
    (tmp_path / "away").rename(tmp_path / "disk")
    assert "v1  revision 2, 15 routes" in frozen("status").out and not files_holding(tmp_path / "disk", *gone)


def test_no_damaged_file_holds_it_up(frozen):
    gone, v1 = frozen.route_ids(device(0)), frozen.path / "versions/v1"
    spoilt = [next(v1.glob("runs/*/run.json"))]
    for place, name in (("inbox/a", "version.json"), ("copies/b", "routes.parquet")):
        spoilt.append(shutil.copytree(v1, frozen.path / place) / name)
    for file in spoilt:
        file.unlink()
        file.touch()
    frozen("withdraw", device(0), "--yes")
    assert not [file for part in ("versions", "inbox", "copies") for file in files_holding(frozen.path / part, *gone)]
    assert "Stale: nothing" in frozen("status").out


def test_a_damaged_version_loses_their_files_and_keeps_the_others(frozen):
    gone, v1 = frozen.route_ids(device(0)), frozen.path / "versions/v1"
    sound = (v1 / "version.json").read_text()
    (v1 / "version.json").unlink()
    (v1 / "version.json").write_text("{")
    assert "is damaged" in frozen("withdraw", device(0), "--yes", code=None).err
    assert not files_holding(v1, *gone) and len(list(v1.glob("grid/*"))) == 15
    assert "version.json is damaged" in frozen("status").out
    (v1 / "version.json").unlink()
    (v1 / "version.json").write_text(sound)
    frozen("verify", "v1")
    assert Benchmark(v1).info.revision == 2


def notice_of(cli):
    return json.loads((cli.path / NOTICE).read_text())


def test_a_restored_home_takes_in_the_later_notice(frozen, fleet, tmp_path):
    restored, first = Cli(shutil.copytree(frozen.path, tmp_path / "backup")), frozen.route_ids(device(0))
    frozen("withdraw", device(0), "--yes")
    frozen("withdraw", frozen.route_ids(device(1))[0], "--yes")
    sent = frozen.path / NOTICE
    assert "4 routes" in restored("withdraw", "--notice", sent).out and restored.route_ids(device(0)) == first

    restored("withdraw", "--notice", sent, "--yes")

    assert notice_of(restored) == notice_of(frozen) and not files_holding(restored.path, device(0))
    assert contents(restored.path / "versions/v1/grid") == contents(frozen.path / "versions/v1/grid")
    assert Benchmark(restored.path / "versions/v1").info.revision == 3
    assert (
        "as withdrawn: 5 routes" in restored("ingest", fleet, write_fleet(tmp_path / "new", [0], [7], seconds=40)).out
    )
    restored("consent", "add", device(0), "--basis", "a new form")
    assert "Already withdrawn" in restored("withdraw", "--notice", sent, "--yes").out


def test_a_notice_only_grows_and_no_revision_is_used_twice(frozen, tmp_path):
    restored = Cli(shutil.copytree(frozen.path, tmp_path / "backup"))
    frozen("withdraw", device(0), "--yes")
    restored("withdraw", device(1), "--yes")
    both = {*notice_of(frozen)["routes"], *notice_of(restored)["routes"]}
    shutil.copy(frozen.path / NOTICE, restored.path)
    assert "v1  revision 3, 12 routes" in restored("status").out
    assert set(notice_of(restored)["routes"]) == both and notice_of(restored)["revisions"] == {"v1": 3}
    (restored.path / NOTICE).write_text("spoilt")
    restored("status")
    assert set(notice_of(restored)["routes"]) == both


def test_a_notice_of_another_home_is_refused(baton, tmp_path):
    other = Cli(tmp_path / "other")
    other("consent", "add", device(0), "--basis", "x")
    other("withdraw", device(0), "--yes")
    assert "another key" in baton("withdraw", "--notice", other.path / NOTICE, "--yes", code=2).err


def test_a_no_that_came_after_the_backup_holds_in_the_restored_home(baton, tmp_path):
    baton("ingest", write_fleet(tmp_path / "in", [0], [0], seconds=40), "--consent", "x")
    restored = Cli(shutil.copytree(baton.path, tmp_path / "backup"))
    (tmp_path / "no.csv").write_text(f"device,basis,consent\n{device(0)},a form,no\n{device(1)},a form,no\n")
    baton("consent", "import", tmp_path / "no.csv")
    sent = baton.path / NOTICE
    assert baton.one("SELECT contributor_id FROM routes")[1:] not in sent.read_text()
    assert "2 refusals" in restored("withdraw", "--notice", sent).out
    assert restored.one("SELECT status FROM routes") == "accepted"

    restored("withdraw", "--notice", sent, "--yes")

    restored("ingest", write_fleet(tmp_path / "in", [1], [0], seconds=40), "--consent", "x")
    assert restored.sql("SELECT reason FROM routes") == [("its contributor has said no",)] * 2
    assert notice_of(restored) == notice_of(baton)
    record(restored.home, [Consent(device(0), "a new form")], returning=True)
    assert "Already withdrawn" in restored("withdraw", "--notice", sent, "--yes").out
    assert restored.sql("SELECT status FROM routes ORDER BY 1") == [("accepted",), ("held",)]


def test_a_version_that_is_linked_back_is_still_its_homes(baton, tmp_path):
    version = baton.path / "versions/v1"
    version.mkdir()
    (version / "version.json").touch()
    linked_back(version, tmp_path / "disk")
    assert {owning_home(version_folder(name, baton.path)) for name in ("v1", str(version))} == {baton.path}
    assert "a home's own" in baton("verify", version, "--notice", "any", "--purge", code=2).err
