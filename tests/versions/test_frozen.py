"""What a version froze stays as it was: its files, and the part of each route."""

import shutil

import polars as pl
import pytest

from baton_assets.versions.building import Stage, build
from baton_assets.versions.errata import uncorrected
from baton_assets.versions.planning import plan_version
from baton_models.schema.recipe import Recipe
from baton_models.store.folder import VersionFolder
from baton_models.support.errors import BatonError, UsageError
from baton_models.support.files import read_table
from tests.drives import device, write_fleet
from tests.homes import contents

pytestmark = pytest.mark.slow


def save_over(file, **columns):
    """In place, as an editor does, so that every hard link to the file changes."""
    table = read_table(file)
    file.chmod(0o644)
    with file.open("r+b") as opened:
        table.with_columns(**columns).cast(table.schema).write_parquet(opened)
        opened.truncate()


def linked_copy(cli, table, route_id):
    """A copy of a home has no hard links, so the one between the version and the corpus is made again."""
    (own,) = (cli.path / "routes" / route_id).rglob(f"{table}*.parquet")
    frozen = cli.path / "versions/v1" / table / f"{route_id}.parquet"
    frozen.unlink()
    frozen.hardlink_to(own)
    return frozen


def publish(cli, name, **request):
    plan_version(cli.home, name, **request)
    return build(cli.home, name, Stage.PUBLISH)


def parts(version):
    return {(scheme, route_id): part for scheme, route_id, part in version.splits().rows()}


def writable(*files):
    return [file for file in files if file.stat().st_mode & 0o222]


def test_stored_files_are_read_only_even_after_a_withdrawal_has_rewritten_them(frozen):
    v1 = frozen.path / "versions/v1"
    assert writable(*(v1 / name for name in contents(v1)), *(frozen.path / "routes").rglob("*.parquet")) == []
    frozen("withdraw", device(0), "--yes")
    assert writable(*(v1 / name for name in contents(v1))) == []
    frozen("verify", "v1")


@pytest.mark.parametrize("recorded", [True, False], ids=["today's home", "a home of 0.2.0"])
def test_a_table_that_was_saved_over_reaches_no_fit_release_or_later_version(frozen, tmp_path, recorded):
    v1, route_id = frozen.path / "versions/v1", frozen.route_ids(device(0))[0]
    before = contents(v1)
    if not recorded:
        for record in (frozen.path / "routes" / route_id).rglob("*.sha256"):
            record.unlink()
    save_over(linked_copy(frozen, "transition_windows", route_id), label=1 - pl.col("label"))

    assert "has changed since" in frozen("train", "v1", "--model", "lr", "--task", "takeover", "--quick", code=1).err
    assert "has changed since" in frozen("release", "v1", "--out", tmp_path / "out", code=1).err
    assert "Nothing changed" in (publish(frozen, "v2").path / "CHANGELOG.md").read_text()
    assert "Put back 1 file" in frozen("freeze", "v1").out
    assert contents(v1) == before


def test_a_table_that_is_saved_over_while_a_draft_waits(frozen):
    route_id = frozen.route_ids(device(0))[0]
    plan_version(frozen.home, "v2")
    save_over(build(frozen.home, "v2", Stage.AUDIT).file("action_windows", route_id), label=pl.lit("Stopped"))
    assert "Nothing changed" in (build(frozen.home, "v2", Stage.PUBLISH).path / "CHANGELOG.md").read_text()


def test_changed_signals_are_decoded_again_or_refused(baton, tmp_path):
    baton("ingest", write_fleet(tmp_path / "in", range(3), [0], seconds=60), "--consent", "x")
    signals = next((baton.path / "routes").glob("*/*/vehicle_dynamics.parquet"))
    speed = read_table(signals)["vEgo"]
    save_over(signals, vEgo=0)
    publish(baton, "v1")
    assert read_table(signals)["vEgo"].equals(speed)

    shutil.rmtree(tmp_path / "in")
    save_over(signals, vEgo=0)
    with pytest.raises(BatonError, match="has changed since it was decoded"):
        publish(baton, "v2")


def test_changed_splits_are_not_inherited(frozen):
    save_over(frozen.path / "versions/v1/splits.parquet", part=pl.lit("train"))
    with pytest.raises(BatonError, match=r"splits\.parquet is missing or has changed"):
        publish(frozen, "v2")


def test_an_assignment_outlasts_a_version_that_leaves_the_route_out(frozen, tmp_path):
    frozen("ingest", write_fleet(tmp_path / "long", range(6, 10), [0], seconds=200), "--consent", "x")
    long_only = publish(frozen, "long_only", recipe=Recipe(quality={"min_duration_s": 150}))
    assert len(long_only.routes()) == 4
    first, last = parts(VersionFolder(frozen.path / "versions/v1")), parts(publish(frozen, "v3", recipe=Recipe()))
    assert first.items() <= last.items() and parts(long_only).items() <= last.items()


def test_of_two_versions_that_were_planned_together_the_later_inherits_from_the_earlier(frozen):
    plan_version(frozen.home, "v3", recipe=Recipe(splits={"shares": (0.6, 0.2, 0.2)}))
    plan_version(frozen.home, "v4")
    plan_version(frozen.home, "branch", parent="v1")
    v3, v4 = (build(frozen.home, name, Stage.PUBLISH).info() for name in ("v3", "v4"))
    assert (v3.parent, v4.parent, v4.recipe) == ("v1", "v3", v3.recipe)
    assert build(frozen.home, "branch", Stage.SPLITS).info().parent == "v1"


def test_another_seed_needs_a_freeze_with_no_parent(frozen, tmp_path):
    (seeded := tmp_path / "seeded.toml").write_text("[splits]\nseed = 7")
    assert "`baton freeze v2 --no-parent`" in frozen("freeze", "v2", "--recipe", seeded, code=2).err
    assert "not both" in frozen("freeze", "v2", "--parent", "v1", "--no-parent", code=2).err

    assert "can't be set beside" in frozen("freeze", "v2", "--recipe", seeded, "--no-parent").out
    v1, v2 = (VersionFolder(frozen.path / "versions" / name) for name in ("v1", "v2"))
    assert v2.info().parent is None and parts(v1) != parts(v2)
    assert "can't be set beside" in (v2.path / "CHANGELOG.md").read_text()
    assert plan_version(frozen.home, "v3", recipe=Recipe()).recipe.splits.seed == 7


def test_an_erratum_names_the_other_versions_with_the_fault_and_can_patch_them(frozen):
    one, other, _ = frozen.route_ids(device(0))
    publish(frozen, "v2")
    frozen("erratum", "v1", "--route", one, "--drop", "--reason", "a wrong clock", "--all-versions")
    assert uncorrected(frozen.home) == {}
    assert one not in VersionFolder(frozen.path / "versions/v2-patch1").routes()["route_id"]
    said = frozen("erratum", "v1", "--route", other, "--action", "Turning", "10", "20", "--reason", "a bend").out
    assert f"v2-patch1 still holds {other} with a fault that an erratum mended in another version" in said


@pytest.mark.parametrize("name", ["2027/spring", "../v1", ""])
def test_the_naming_rule_holds_without_the_command(baton, name):
    for call in (lambda: plan_version(baton.home, name), lambda: build(baton.home, name, Stage.PUBLISH)):
        with pytest.raises(UsageError, match="can't name a version"):
            call()
