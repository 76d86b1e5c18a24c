import shutil
import tarfile
import threading
from pathlib import Path

import pytest

from baton_assets.corpus import decoding
from baton_assets.home.withdrawals import begin_withdrawal
from baton_assets.withdrawal.finishing import finish_withdrawals
from baton_assets.withdrawal.naming import find_named
from baton_assets.withdrawal.scope import find_scope
from baton_models import Benchmark, runs
from baton_models.store.folder import VersionFolder
from baton_models.support.checksums import read_checksums
from baton_models.support.errors import BatonError
from tests.drives import CARS, device, drive, route_name, write_bundle, write_fleet, write_unnamed
from tests.homes import Cli, contents, files_holding
from tests.withdrawal.owners import unowned

pytestmark = pytest.mark.slow


def part_of(cli, number):
    route_id = cli.route_ids(device(number))[0]
    return cli.one(
        f"SELECT part FROM splits WHERE version = 'v1' AND scheme = 'cross_driver' AND route_id = '{route_id}'"
    )


def in_part(cli, part):
    return next(device(number) for number in range(6) if part_of(cli, number) == part)


def traces(cli, who, route_ids):
    """Dagster's history keeps pseudonyms; so do the ledger, to bar the drives, and the notice, to purge copies."""
    named, keepers = files_holding(cli.path, *route_ids), ("dagster", "ledger.db", "withdrawal_notice.json")
    return files_holding(cli.path, who) + [p for p in named if p.relative_to(cli.path).parts[0] not in keepers]


def test_every_stored_file_has_an_owner(frozen):
    assert unowned(frozen.path) == []
    (frozen.path / "versions/v1/embeddings.npy").touch()
    assert unowned(frozen.path) == ["versions/v1/embeddings.npy"]


def test_without_yes_nothing_goes(frozen, fleet):
    before = contents(frozen.path, skip=("ledger.db",))
    shown = frozen("withdraw", device(0)).out
    assert "3 routes" in shown and "v1" in shown and str(fleet / CARS[0] / device(0)) in shown
    assert contents(frozen.path, skip=("ledger.db",)) == before


def test_a_withdrawal_reaches_everything_and_moves_nobody(frozen, fleet, tmp_path):
    who, sources = in_part(frozen, "train"), contents(fleet)
    frozen("freeze", "v2")
    shutil.copytree(frozen.path / "versions/v1", frozen.path / "a copy/v1")
    gone, before = frozen.route_ids(who), contents(frozen.path / "versions/v1")
    splits, score = frozen.sql("FROM splits ORDER BY ALL"), frozen.sql("SELECT DISTINCT run FROM metrics")
    person = frozen.one(f"SELECT contributor_id FROM routes WHERE route_id = '{gone[0]}'")

    receipt = frozen("withdraw", person, "--yes").out

    assert who in receipt and contents(fleet) == sources
    assert traces(frozen, who, gone) == []
    assert frozen.sql("FROM splits ORDER BY ALL") == [row for row in splits if row[2] not in gone]
    after = contents(frozen.path / "versions/v1")
    assert all(before[name] == after[name] for name in after if "/" in name)
    assert read_checksums(frozen.path / "versions/v1") == {n: after[n] for n in after if n != "CHECKSUMS.sha256"}
    for name in ("versions/v1", "versions/v2", "a copy/v1"):
        assert Benchmark(frozen.path / name).info.revision == 2
        assert "## Revision 2" in (frozen.path / name / "CHANGELOG.md").read_text()
    assert frozen.sql("SELECT DISTINCT run, version, revision FROM metrics") == [(*score[0], "v1", 2)]
    assert not files_holding(frozen.path / "versions", person)
    assert "Stale: nothing" in frozen("status").out
    assert "Already withdrawn" in frozen("withdraw", who, "--yes").out


def test_withdrawn_drives_stay_out_under_any_name(frozen, fleet, tmp_path):
    frozen("withdraw", device(0), "--yes")
    write_bundle(tmp_path / "in", device(9), route_name(9), drive(0, seconds=120))
    write_fleet(tmp_path / "in", [0], [5], seconds=40)
    assert "as withdrawn: 5 routes" in frozen("ingest", fleet, tmp_path / "in", "--consent", "again").out
    assert frozen.one("SELECT count(*) FROM routes") == 15 and not files_holding(frozen.path, device(0))
    frozen("consent", "add", device(0), "--basis", "a new form")
    frozen("ingest", fleet, tmp_path / "in")
    assert len(frozen.route_ids(device(0))) == 1


def test_one_route_goes_and_its_contributor_stays(frozen, fleet):
    who = in_part(frozen, "train")
    first, *others = frozen.route_ids(who)
    frozen("withdraw", who, "--route", route_name(0), "--yes")
    frozen("ingest", fleet)
    assert frozen.route_ids(who) == others and traces(frozen, "no such text", [first]) == []


def test_a_part_that_is_emptied_makes_its_scheme_unusable(frozen):
    assert "lose their models: cross_driver in v1" in frozen("withdraw", in_part(frozen, "test"), "--yes").out
    assert "emptied its test part" in VersionFolder(frozen.path / "versions/v1").info().unusable_schemes["cross_driver"]
    assert frozen.one("SELECT count(*) FROM metrics") == 0
    assert "emptied" in frozen("train", "v1", "--quick", code=None).err
    assert "Stale: nothing" in frozen("status").out


def test_the_inbox_is_cleared_of_them_and_of_nobody_else(baton, tmp_path):
    inbox = baton.path / "inbox"
    write_fleet(inbox / "loose", [1, 2], [0], seconds=40)
    for number, kind in enumerate(("zip", "gztar"), start=1):
        shutil.make_archive(inbox / kind, kind, write_fleet(tmp_path / kind, [1, 2], [number], seconds=40))
    (inbox / "linked").symlink_to(write_fleet(tmp_path / "outside", [1], [3], seconds=40))
    baton("ingest", "--consent", "x")
    write_fleet(inbox / "late", [1], [4], seconds=40)
    (inbox / f"{device(1)} notes.txt").write_text("called twice")
    outside = contents(tmp_path / "outside")

    baton("withdraw", device(1), "--yes")

    assert files_holding(baton.path, device(1)) == [] and contents(tmp_path / "outside") == outside
    with tarfile.open(inbox / "gztar.tar.gz", "r:gz") as rewritten:
        assert {device(number) for number in (1, 2) if device(number) in str(rewritten.getnames())} == {device(2)}
    baton("ingest")
    assert baton.sql("SELECT status, count(*) FROM routes GROUP BY 1") == [("accepted", 3)]


def withdraw_meanwhile(cli, who):
    """Begin a withdrawal as another process would, and give its thread."""
    scope = find_scope(cli.home, find_named(cli.home, who))
    begin_withdrawal(cli.home, scope.devices, scope.route_ids)
    thread = threading.Thread(target=finish_withdrawals, args=[cli.home])
    thread.start()
    return thread


def test_a_withdrawal_wins_against_an_ingest(baton, fleet, monkeypatch):
    baton("ingest", fleet / CARS[0])
    scope = find_scope(baton.home, find_named(baton.home, device(0)))
    gone, threads, decode = baton.route_ids(device(0)), [], decoding.decode

    def interrupted(source, *rest):
        if source.device_id == device(0) and not threads:
            begin_withdrawal(baton.home, scope.devices, scope.route_ids)
            threads.append(threading.Thread(target=finish_withdrawals, args=[baton.home]))
            threads[0].start()
        return decode(source, *rest)

    monkeypatch.setattr(decoding, "decode", interrupted)
    baton("ingest", fleet / CARS[0], "--consent", "x")
    threads[0].join()
    assert traces(baton, device(0), gone) == []
    assert baton.sql("SELECT status, count(*) FROM routes GROUP BY 1") == [("accepted", 3)]


def test_a_withdrawal_wins_against_a_training_run(frozen, monkeypatch):
    who, predictions = in_part(frozen, "train"), runs.predictions
    gone = frozen.route_ids(who)

    def interrupted(*arguments):
        found = predictions(*arguments)
        if frozen.route_ids(who):
            withdraw_meanwhile(frozen, who).join()
        return found

    monkeypatch.setattr(runs, "predictions", interrupted)
    assert "a withdrawal changed v1" in frozen("train", "v1", "--model", "lr", "--quick", code=1).err
    assert traces(frozen, who, gone) == [] and not (frozen.path / "versions/v1/runs").exists()


def test_a_reader_refuses_a_version_in_mid_withdrawal(frozen, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(
            "baton_assets.withdrawal.version_folder.write_table", lambda *_: (_ for _ in ()).throw(OSError("disk full"))
        )
        frozen("withdraw", device(0), "--yes", code=1)
    with pytest.raises(BatonError, match="middle of a withdrawal"):
        Benchmark(frozen.path / "versions/v1")
    assert frozen.one("SELECT count(*) FROM coverage") == 15
    assert Benchmark(frozen.path / "versions/v1").info.revision == 2
    assert "baton rebuild" in frozen("status").out


def test_every_copy_of_a_route_is_erased_or_on_the_receipt(baton, tmp_path):
    for root in (baton.path / "inbox", tmp_path / "outside"):
        for name in ("first", "second"):
            write_fleet(root / name, [1, 2], [0], seconds=40)
        (root / "first" / CARS[1] / device(1) / "notes.txt").write_text("called twice")
        for kind in ("zip", "tar"):
            shutil.make_archive(root / kind, kind, root / "first")
    cut = baton.path / "inbox/tar.tar"
    cut.write_bytes(cut.read_bytes()[:-20_000])
    baton("ingest", baton.path / "inbox", tmp_path / "outside", "--consent", "x", code=None)

    receipt = baton("withdraw", device(1), "--yes").out

    assert files_holding(baton.path, device(1)) == [] != files_holding(baton.path / "inbox", device(2))
    assert all(str(tmp_path / "outside" / name) in receipt for name in ("first", "second", "zip.zip", "tar.tar"))


@pytest.mark.parametrize("transfer", [shutil.move, shutil.copytree])
def test_a_home_in_a_new_place_knows_its_inbox(baton, tmp_path, transfer):
    for seed, name in enumerate(("ann", "bob")):
        folder = write_unnamed(baton.path / "inbox" / name / "drive", seed, 40)
        baton("ingest", folder, "--consent", "x", "--contributor", name)
    (ann, person), (bob, _) = baton.sql("SELECT route_id, contributor_id FROM routes ORDER BY source_path")
    moved = Cli(transfer(baton.path, tmp_path / "moved"))
    moved("withdraw", person, "--yes")
    moved("ingest")
    assert [path.name for path in (moved.path / "inbox").iterdir()] == ["bob"] and not moved.home.route(ann).exists()
    assert moved.sql("SELECT route_id, source_path, status FROM routes") == [
        (bob, str(moved.path / "inbox/bob/drive"), "accepted")
    ]


def test_a_withdrawn_drive_bars_its_later_bundles(baton, tmp_path):
    write_bundle(tmp_path / "in", device(0), f"{route_name(0)}/route_0-9", drive(0, seconds=40))
    other = write_bundle(tmp_path / "in", device(0), route_name(1), drive(1, seconds=40))
    baton("ingest", tmp_path / "in")
    person = baton.one("SELECT DISTINCT contributor_id FROM routes")
    for said in ("Erased", "Already withdrawn"):
        assert said in baton("withdraw", person, "--route", route_name(0), "--yes").out
    write_bundle(tmp_path / "in", device(0), f"{route_name(0)}/route_10-19", drive(2, seconds=40))
    baton("ingest", tmp_path / "in")
    assert baton.sql("SELECT source_path FROM routes") == [(str(other),)]
    assert "the contributor stays" in baton("withdraw", baton.one("SELECT route_id FROM routes"), "--yes").out


def test_a_route_that_was_only_held_is_known_under_any_name(baton, tmp_path):
    baton("ingest", write_fleet(tmp_path / "held", [0], [0, 1], seconds=40))
    earlier = write_bundle(tmp_path / "earlier", device(8), route_name(8), drive(0, seconds=40))
    baton("ingest", earlier, "--consent", "x")
    assert str(earlier) in baton("withdraw", device(0)).out
    assert [file.name for file in baton.home.route(baton.route_ids(device(0))[0]).iterdir()] == ["source.txt"]
    baton("withdraw", device(0), "--yes")
    later = write_bundle(tmp_path / "later", device(9), route_name(9), drive(1, seconds=40))
    assert "as withdrawn: 1 route" in baton("ingest", later, "--consent", "x").out
    assert baton.one("SELECT count(*) FROM routes") == 0


def test_an_archive_that_cannot_be_listed_goes_by_its_name_or_is_on_the_receipt(baton, tmp_path):
    inbox = baton.path / "inbox"
    write_fleet(inbox / "loose", [1], [0], seconds=40)
    whole = Path(shutil.make_archive(tmp_path / "whole", "zip", write_fleet(tmp_path / "in", [1], [1], seconds=40)))
    for lost, name in enumerate((f"{device(1)}.zip", f"{device(1)}/part.zip", "unnamed.zip"), 1000):
        (inbox / name).parent.mkdir(exist_ok=True)
        (inbox / name).write_bytes(whole.read_bytes()[:-lost])
    baton("ingest", "--consent", "x", code=1)
    assert str(inbox / "unnamed.zip") in baton("withdraw", device(1), "--yes").out
    assert set(files_holding(baton.path, device(1))) == {inbox / "unnamed.zip"}
