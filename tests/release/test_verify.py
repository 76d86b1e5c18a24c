import json
import shutil

import polars as pl
import pytest

from baton_assets.release.publishing import release
from baton_assets.release.request import Request
from baton_assets.support.verification import verify
from baton_assets.withdrawal import documents
from baton_assets.withdrawal.notice import NOTICE
from baton_models import Benchmark
from baton_models.support.checksums import read_checksums, write_checksums
from baton_models.support.errors import BatonError
from baton_models.support.files import sha256
from tests.drives import device, route_name
from tests.homes import contents, files_holding, withdraw_routes

pytestmark = pytest.mark.slow


def listed_anywhere(folder, *pseudonyms):
    tables = (pl.read_parquet(file).select(pl.col(pl.String)).write_csv() for file in folder.rglob("*.parquet"))
    return files_holding(folder, *pseudonyms) or any(one in table for table in tables for one in pseudonyms)


def sampled(corpus, public):
    """A device that has a route in the sample, and its routes."""
    in_sample = set(Benchmark(public / "sample").routes["route_id"])
    return next((one, ids) for one in map(device, range(4)) if in_sample & set(ids := corpus.route_ids(one)))


def test_each_changed_missing_and_extra_file_is_named(baton, public):
    assert "intact" in baton("verify", public).out
    changed, missing = sorted((public / "grid").iterdir())[:2]
    changed.write_bytes(changed.read_bytes()[:-1] + b"0")
    missing.unlink()
    (public / "sample" / ".hidden").touch()
    (public / "linked").symlink_to(public / "events")
    (public / "runs" / "mine").mkdir(parents=True)
    (public / "runs" / "mine" / "model").touch()
    assert baton("verify", public, code=1).out.splitlines()[:-1] == [
        f"changed: grid/{changed.name}",
        f"missing: grid/{missing.name}",
        "extra: linked",
        "extra: sample/.hidden",
    ]


def test_a_versions_features_are_verified_too(corpus):
    corpus("verify", "v1")
    file = next(corpus.home.versions.glob("v1/features/*/*.parquet"))
    file.unlink()
    assert f"missing: features/video_road.tiny/{file.name}" in corpus("verify", "v1", code=1).out


def test_bad_input_gets_a_message(baton, public, tmp_path):
    assert "no release, version or export" in baton("verify", tmp_path, code=2).err
    assert "give --notice" in baton("verify", public, "--purge", code=2).err
    for text in ("", "[]", '{"revisions": {}, "routes": ["grid"]}'):
        (tmp_path / "notice").write_text(text)
        assert "not a withdrawal notice" in baton("verify", public, "--notice", tmp_path / "notice", code=2).err
    sums = public / "CHECKSUMS.sha256"
    clean = sums.read_text()
    sums.write_bytes(clean.replace("  ", " *./").replace("\n", "\r\n").encode())
    baton("verify", public)
    sums.write_text(f"{clean}{'0' * 64}  ../notice\n")
    assert "missing: ../notice" in baton("verify", public, code=1).out
    sums.write_text("nonsense")
    assert "line 1" in baton("verify", public, code=1).err
    sums.unlink()
    assert "missing: CHECKSUMS.sha256" in baton("verify", public, code=1).out


def test_a_withdrawal_reaches_a_release_in_the_home_and_by_notice_a_copy(corpus, public, tmp_path):
    inside, outside = (release(corpus.home, "v1", Request(out=out)).path for out in (None, tmp_path / "outside"))
    who, gone = sampled(corpus, public)
    (person,) = set(Benchmark(public, gone).routes["contributor_id"])
    receipt = corpus("withdraw", who, "--yes").out
    assert str(outside) in receipt and str(inside) not in receipt and NOTICE in receipt

    assert not listed_anywhere(inside, *gone, person)
    assert not verify(inside).faults and not verify(inside / "sample").faults
    assert not verify(corpus.home.versions / "v1").faults
    assert Benchmark(inside / "sample").info.revision == 2
    fresh = release(corpus.home, "v1", Request(out=tmp_path / "fresh")).path
    for name in ("DATASHEET.md", "daylight.json", "croissant.json", ".zenodo.json", "version.json", "CHANGELOG.md"):
        assert (inside / name).read_text() == (fresh / name).read_text() != (outside / name).read_text()
    assert "6 routes by 3 contributors" in (inside / "README.md").read_text()
    assert not (inside / "results.csv").exists()

    notice = corpus.path / NOTICE
    assert json.loads(notice.read_text())["routes"] == sorted(gone)
    assert not any(name in notice.read_text() for name in (who, route_name(0), route_name(1)))
    before = contents(public)
    said = corpus("verify", public, "--notice", notice, code=1).out
    assert all(f"withdrawn: {route_id}" in said for route_id in gone)
    assert contents(public) == before
    (public / "runs" / "mine").mkdir(parents=True)
    corpus("verify", public, "--notice", notice, "--purge")
    assert not listed_anywhere(public, *gone, person) and not (public / "runs").exists()
    differing = {name for name, _ in contents(public).items() ^ contents(inside).items()}
    assert differing == {"daylight.json", "DATASHEET.md", "CHECKSUMS.sha256"}
    purged = contents(public)
    corpus("verify", public, "--notice", notice, "--purge")
    assert contents(public) == purged


def test_a_pseudonym_in_an_erratum_goes_with_its_owner(corpus):
    version, gone, kept = corpus.home.versions / "v1", corpus.route_ids(device(0)), corpus.route_ids(device(1))[0]
    (person,) = set(Benchmark(version, gone).routes["contributor_id"])
    with (version / "CHANGELOG.md").open("a") as changelog:
        changelog.write(f"\nErratum: {person} dozed in {gone[0]}, unlike in {kept}\n")
    write_checksums(version, read_checksums(version) | {"CHANGELOG.md": sha256(version / "CHANGELOG.md")})
    inside = release(corpus.home, "v1", Request()).path
    withdraw_routes(corpus.home, gone)
    for folder in (version, inside):
        assert f"Erratum: … dozed in …, unlike in {kept}" in (folder / "CHANGELOG.md").read_text()
        assert not files_holding(folder, person, *gone) and not verify(folder).faults


def test_releases_on_a_linked_disk_are_on_the_receipt(corpus, tmp_path):
    (tmp_path / "disk").mkdir()
    (corpus.path / "releases").symlink_to(tmp_path / "disk")
    release(corpus.home, "v1", Request())
    assert str(tmp_path / "disk" / "v1-public") in corpus("withdraw", device(0)).out


def test_one_notice_catches_up_on_several_withdrawals_and_hides_no_damage(corpus, public, monkeypatch):
    first, second, kept = (corpus.route_ids(device(number)) for number in range(3))
    for gone in (first, second):
        withdraw_routes(corpus.home, gone)
    asked = ["verify", public, "--notice", corpus.path / NOTICE, "--purge"]
    shutil.copy(public / "events" / f"{first[0]}.parquet", public / "events" / f"{kept[0]}.parquet")
    with monkeypatch.context() as patch:
        patch.setattr(documents, "write_documents", lambda *_: public.read_text())  # an OSError that is no damage
        corpus(*asked, code=1)
    with pytest.raises(BatonError, match="middle of a withdrawal"):
        Benchmark(public)
    said = corpus(*asked, code=1).out
    assert [line for line in said.splitlines() if line.startswith(("changed", "missing"))] == [
        f"changed: events/{kept[0]}.parquet"
    ]
    assert (Benchmark(public).info.revision, len(Benchmark(public).routes)) == (3, 4)


def test_withdrawing_everyone_leaves_an_empty_release_that_verifies(corpus):
    inside = release(corpus.home, "v1", Request()).path
    withdraw_routes(corpus.home, corpus.home.ledger.column("SELECT route_id FROM routes"))
    assert not verify(inside).faults
    assert "No contributor is left" in (inside / "DATASHEET.md").read_text()
    with pytest.raises(BatonError, match="no route left"):
        release(corpus.home, "v1", Request())


def test_neither_a_damaged_release_nor_a_lost_notice_holds_up_a_withdrawal(corpus):
    inside = release(corpus.home, "v1", Request()).path
    (inside / "release.json").write_text("damaged")
    first, second = (corpus.route_ids(device(number)) for number in range(2))
    withdraw_routes(corpus.home, first)
    (corpus.path / NOTICE).unlink()
    withdraw_routes(corpus.home, second)
    assert not listed_anywhere(inside, *first, *second) and not (inside / "README.md").exists()
    assert json.loads((corpus.path / NOTICE).read_text())["routes"] == sorted(first + second)
