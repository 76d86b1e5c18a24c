import json

import polars as pl
import pytest

from baton_assets.corpus import decoded_route, decoding
from baton_models import Benchmark
from baton_models.store.folder import VersionFolder
from baton_models.support.checksums import read_checksums
from tests.drives import CARS, device, drive, route_name, write_bundle, write_fleet
from tests.homes import contents

pytestmark = pytest.mark.slow

SPLITS = "SELECT scheme, route_id, part FROM splits WHERE version = '{}'"


def test_a_version_checks_against_its_own_sums(frozen):
    folder = frozen.path / "versions/v1"
    found = contents(folder)
    assert read_checksums(folder) == {name: found[name] for name in found if name != "CHECKSUMS.sha256"}


def test_a_new_version_adds_to_its_parent_and_reuses_its_work(frozen, tmp_path, monkeypatch):
    before = contents(frozen.path / "versions/v1")
    frozen("ingest", write_fleet(tmp_path / "in", [0, 7], [3], seconds=120), "--consent", "x")
    assert "2 accepted routes new" in frozen("status").out
    built, build = [], decoded_route._BUILDERS["transition_windows"]
    monkeypatch.setitem(decoded_route._BUILDERS, "transition_windows", lambda route: (built.append(1), build(route))[1])
    monkeypatch.setattr(decoding, "decode", None)
    frozen("freeze", "v2")
    assert built == []
    assert set(frozen.sql(SPLITS.format("v1"))) < set(frozen.sql(SPLITS.format("v2")))
    ids = "SELECT window_id, label FROM transition_windows WHERE version = '{}'"
    assert set(frozen.sql(ids.format("v1"))) < set(frozen.sql(ids.format("v2")))
    assert contents(frozen.path / "versions/v1") == before
    assert "Routes added: 2" in (frozen.path / "versions/v2/CHANGELOG.md").read_text()
    changes = json.loads(frozen("diff", "v1", "v2", "--format", "json").out)
    assert [row["change"] for row in changes if row["change"] != "total"] == ["added", "added"]


def test_a_published_version_never_changes(frozen, tmp_path):
    before = contents(frozen.path / "versions/v1", skip=())
    frozen("ingest", write_fleet(tmp_path / "in", [7], [0], seconds=120), "--consent", "x")
    assert "already published" in frozen("freeze", "v1").out
    (tmp_path / "other.toml").write_text("[events]\nmin_active_s = 20\n[windows]\nhorizons_s = [2]")
    assert "another recipe" in frozen("freeze", "v1", "--recipe", tmp_path / "other.toml", code=2).err
    assert contents(frozen.path / "versions/v1", skip=()) == before

    assert "events.min_active_s is 20" in frozen("freeze", "v2", "--recipe", tmp_path / "other.toml").out
    frozen("freeze", "v3")
    events = dict(frozen.sql("SELECT version, sum(handovers)::INT FROM coverage GROUP BY 1"))
    assert (
        events["v3"] == events["v2"] < events["v1"] < frozen.one("SELECT count(*) FROM events WHERE kind = 'handover'")
    )
    assert frozen.sql("SELECT DISTINCT horizon_s FROM transition_windows WHERE version = 'v3'") == [(2,)]


def test_a_route_that_is_spoilt_later_stays_as_it_was_frozen(baton, tmp_path):
    write_fleet(tmp_path / "in", range(3), [0], seconds=60)
    baton("ingest", tmp_path / "in", "--consent", "x")
    baton("freeze", "v1")
    write_bundle(tmp_path / "in", device(0), route_name(0), drive(0, seconds=10), CARS[0])
    write_bundle(tmp_path / "in", device(2), route_name(0), drive(2000, seconds=45), CARS[2])
    next((tmp_path / "in" / CARS[1]).rglob("vehicle_dynamics.csv")).write_text("nothing")
    baton("ingest", tmp_path / "in", code=1)
    baton("freeze", "v2")
    assert "Nothing changed" in (baton.path / "versions/v2/CHANGELOG.md").read_text()


def test_errata_make_numbered_patches_that_later_versions_follow(frozen):
    before, (dropped, mended, _) = contents(frozen.path / "versions/v1"), frozen.route_ids(device(0))
    ((moved, kind),) = frozen.sql(f"SELECT time_s, kind FROM events WHERE route_id = '{mended}' ORDER BY 1 LIMIT 1")
    frozen("erratum", "v1", "--route", dropped, "--drop", "--reason", "its clock was wrong")
    move = ["--remove-event", kind, f"{moved:.2f}", "--add-event", kind, f"{moved - 1:.2f}"]
    frozen("erratum", "v1", "--route", mended, *move, "--reason", "late")
    frozen("erratum", "v1", "--route", mended, "--action", "Turning", "10", "20", "--reason", "a bend")
    frozen("freeze", "v2")

    assert contents(frozen.path / "versions/v1") == before
    assert "Erratum: its clock was wrong" in (frozen.path / "versions/v1-patch1/CHANGELOG.md").read_text()
    assert VersionFolder(frozen.path / "versions/v2").info().parent == "v1-patch3"
    assert frozen.one(f"SELECT reason FROM routes WHERE route_id = '{dropped}'") == "dropped by an erratum"
    for name in ("v1-patch3", "v2"):
        assert set(frozen.sql(SPLITS.format(name))) == {
            row for row in frozen.sql(SPLITS.format("v1")) if dropped not in row
        }
        bench = Benchmark(frozen.path / "versions" / name)
        assert bench.windows(kind, part=None).filter(route_id=mended)["event_s"].min() == pytest.approx(moved - 1)
        turning = bench.windows("action", part=None).filter(pl.col("end_s").is_between(15, 20), route_id=mended)
        assert set(turning["label"]) == {"Turning"}


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (["--drop", "--reason", f"asked by {device(0)}"], "must not hold"),
        (["--drop", "--reason", "c0123456789abcdef drove badly"], "must name nobody"),
        (["--reason", "x"], "one correction"),
        (["--remove-event", "takeover", "1", "--reason", "x"], "the nearest"),
        (["--add-event", "takeover", "999", "--reason", "x"], "no vehicle rows"),
        (["--action", "Flying", "1", "5", "--reason", "x"], "is no action"),
    ],
)
def test_a_faulty_erratum_makes_no_patch(frozen, call, cause):
    assert cause in frozen("erratum", "v1", "--route", frozen.route_ids(device(0))[0], *call, code=2).err
    assert [folder.name for folder in (frozen.path / "versions").iterdir()] == ["v1"]


def test_tying_two_devices_patches_a_version_that_had_them_apart(frozen):
    parts = dict(frozen.sql("SELECT route_id, part FROM splits WHERE scheme = 'cross_driver'"))
    by_part = {parts[frozen.route_ids(device(number))[0]]: device(number) for number in range(6)}
    frozen("consent", "add", by_part["train"], by_part["test"], "--basis", "x", "--contributor", "Ada")
    patch = VersionFolder(frozen.path / "versions/v1-patch1")
    assert patch.info().left_out["cross_driver"] in [sorted(frozen.route_ids(by_part[p])) for p in ("train", "test")]
    assert patch.routes()["contributor_id"].n_unique() == 5


def test_the_sensitivity_table_moves_each_threshold(frozen):
    rows = json.loads(frozen("sensitivity", "v1", "--format", "json").out)
    shares = {(row["threshold"], row["change"]): row["share"] for row in rows}
    assert 0 < shares["turning_angle", 0.2] < shares["turning_angle", 0.3] < 0.1
    assert shares["following_distance", 0.3] == 0
