"""Each check's fault is planted, and the version must stay unpublished."""

import re

import great_expectations as gx
import numpy as np
import polars as pl
import pytest
from dagster import AssetKey
from sklearn.metrics import roc_auc_score

from baton_assets.defs import build_definitions
from baton_assets.defs.launch import launcher
from baton_assets.home.withdrawals import bar
from baton_assets.protocol.audit.findings import CHECKS, SUITES, TOO_FEW, read_findings
from baton_assets.protocol.audit.probes import _aurocs
from baton_assets.versions.building import AuditFailed, Stage, build
from baton_assets.versions.planning import plan_version
from baton_models.schema.catalogue import catalogue_of
from baton_models.schema.channels import CHANNELS
from baton_models.support.files import read_table, write_table
from tests.drives import CARS, device, drive, route_name, write_bundle, write_fleet
from tests.homes import withdraw_routes

pytestmark = pytest.mark.slow


def failed_checks(cli, name):
    """Try to publish the version, and give the checks that stopped it."""
    with pytest.raises(AuditFailed):
        build(cli.home, name, Stage.PUBLISH)
    assert not (cli.path / "versions" / name).exists()
    findings = read_findings(build(cli.home, name, Stage.AUDIT).path)
    return {finding.check for finding in findings if finding.status == "failed" and "not run" not in finding.summary}


def edit(file, change):
    write_table(file, change(read_table(file)))


@pytest.fixture
def draft(frozen):
    plan_version(frozen.home, "v2")
    return build(frozen.home, "v2", Stage.STATISTICS)


def first(draft, table):
    return draft.file(table, draft.routes()["route_id"][0])


def test_a_sound_version_passes_every_check(frozen):
    assert [(one.check, one.status) for one in read_findings(frozen.path / "versions/v1")] == [
        (name, "passed") for name in CHECKS
    ]


def test_the_stored_suites_run_again_and_stay_true_after_a_withdrawal(frozen):
    file, gone = frozen.path / "versions/v1/expectations.json", frozen.route_ids(device(0))
    stored = SUITES.validate_json(before := file.read_bytes())
    suites = {one.suite["name"]: gx.ExpectationSuite(**one.suite) for one in stored}
    assert {name.partition(".")[0] for name in suites} == set(CHECKS) and all(one.success for one in stored)
    ranges = suites["coverage_ranges"]
    (speed,) = (one for one in ranges.expectations if "grid.vEgo" in ranges.meta["columns"][one.column])
    assert (speed.min_value, speed.max_value) == (CHANNELS["vEgo"].low, CHANNELS["vEgo"].high)
    assert not re.search(rb"[rc][0-9a-f]{16}|observed|unexpected", before)

    assert "the tables of 18 routes" in frozen("audit", "v1").out
    withdraw_routes(frozen.home, gone)
    assert "the tables of 15 routes" in frozen("audit", "v1").out and file.read_bytes() == before


def two_parts(splits):
    moved = splits.filter(scheme="cross_driver", part="train")["route_id"][0]
    chosen = (pl.col("route_id") == moved) & (pl.col("scheme") == "cross_driver")
    return splits.with_columns(part=pl.when(chosen).then(pl.lit("test")).otherwise("part"))


FAULTS = {
    "an extra column": ("grid", lambda grid: grid.with_columns(label=1), {"coverage_schema"}),
    "another type": ("events", lambda rows: rows.cast({"time_s": pl.Float32}), {"coverage_schema"}),
    "an unknown kind": ("events", lambda rows: rows.with_columns(kind=pl.lit("crash")), {"coverage_ranges"}),
    "a label of 2": ("transition_windows", lambda rows: rows.with_columns(pl.col("label") * 2), {"coverage_ranges"}),
    "an endless speed": (
        "grid",
        lambda rows: rows.with_columns(vEgo=pl.col("vEgo") / 0),
        {"coverage_ranges", "causality"},
    ),
    "no labels": ("action_windows", lambda rows: rows.with_columns(label=pl.lit(None, pl.String)), {"coverage_nulls"}),
    "wrong statistics": ("statistics", lambda rows: rows.with_columns(pl.col("vEgo_last") + 1), {"causality"}),
    "a driver in two parts": ("splits.parquet", two_parts, {"disjoint_groups", "disjoint_assignments"}),
    "swapped parts": (
        "splits.parquet",
        lambda splits: splits.with_columns(pl.col("part").replace({"val": "test", "test": "val"})),
        {"disjoint_assignments"},
    ),
    "one car on both sides": (
        "routes.parquet",
        lambda routes: routes.with_columns(vehicle_model=pl.lit("KIA_EV6")),
        {"disjoint_groups"},
    ),
    "no vehicle signals": (
        "routes.parquet",
        lambda routes: routes.with_columns(vehicle_dynamics_hz=pl.lit(None, pl.Float64)),
        {"coverage_modalities"},
    ),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_in_the_tables(frozen, draft, fault):
    table, change, checks = FAULTS[fault]
    edit(draft.path / table if "." in table else first(draft, table), change)
    assert failed_checks(frozen, "v2") == checks


def test_a_finding_names_the_route_and_column_and_no_value(frozen, draft):
    edit(first(draft, "forecast"), lambda rows: pl.DataFrame([(1.0, 0.5, 7.25, 0.5)], rows.schema, orient="row"))
    (finding,) = (one for one in read_findings(build(frozen.home, "v2", Stage.AUDIT).path) if one.status == "failed")
    where = {"route_id": draft.routes()["route_id"][0], "table": "forecast", "column": "gas_prob"}
    assert finding.rows == [where | {"expected": "from 0 to 1"}]


def test_a_change_after_the_audit_is_audited_again(frozen, draft):
    build(frozen.home, "v2", Stage.AUDIT)
    first(draft, "actions").unlink()
    assert failed_checks(frozen, "v2") == {"coverage_schema"}


def test_a_forbidden_channel(frozen, draft, monkeypatch):
    sets = catalogue_of(draft.info().recipe).input_sets
    monkeypatch.setitem(sets, "no_dms", (*sets["no_dms"], "cc_latActive"))
    assert failed_checks(frozen, "v2") == {"disjoint_channels"}


def test_a_withdrawn_contributor(frozen, draft):
    bar(frozen.home, [draft.routes()["contributor_id"][0]])
    assert failed_checks(frozen, "v2") == {"disjoint_withdrawn"}


def test_a_duplicate_drive(frozen, tmp_path, monkeypatch):
    monkeypatch.setattr("baton_assets.corpus.refresh.count_once", lambda *_: None)
    write_bundle(tmp_path / "copy", device(9), route_name(9), drive(0, seconds=120))
    frozen("ingest", tmp_path / "copy", "--consent", "a form")
    plan_version(frozen.home, "v2")
    assert failed_checks(frozen, "v2") == {"coverage_duplicates"}


def ingest_changed(cli, folder, change):
    """`change(streams, ahead)` plants a fault, where `ahead` is each row's time to the next change of control."""
    for number in range(4):
        streams = drive(number, seconds=420)
        vehicle = streams["vehicle_dynamics"]
        changes = vehicle.filter(pl.col("cc_latActive").diff() != 0)["time_s"].to_numpy()
        ahead = (
            np.append(changes, np.inf)[np.searchsorted(changes, vehicle["time_s"], "right")]
            - vehicle["time_s"].to_numpy()
        )
        write_bundle(folder, device(number), route_name(0), streams | change(streams, ahead), CARS[number])
    cli("ingest", folder, "--consent", "a form")


def test_a_renamed_copy_of_the_label_is_published_by_no_path(baton, tmp_path):
    ingest_changed(baton, tmp_path / "in", lambda s, ahead: {"imu": s["imu"].with_columns(gyro_x=(ahead < 3.15) * 1.0)})
    refusal = baton("freeze", "v1", code=1).err
    assert "v1 failed its audit" in refusal and "gyro_x" in refusal
    assert failed_checks(baton, "v1") == {"probe_single_feature", "probe_reconstruction"}
    with launcher(baton.home) as launch:
        job = build_definitions(baton.home).resolve_job_def("freeze")
        alone = job.execute_in_process(
            instance=launch.instance, partition_key="v1", asset_selection=[AssetKey("benchmark")], raise_on_error=False
        )
        whole = job.execute_in_process(instance=launch.instance, partition_key="v1", raise_on_error=False)
    assert not alone.success and not whole.success and not (baton.path / "versions/v1").exists()
    assert {check.check_name for check in whole.get_asset_check_evaluations() if not check.passed} == {
        "probe_single_feature",
        "probe_reconstruction",
    }
    assert not whole.asset_materializations_for_node("benchmark")


def test_a_label_spread_over_two_channels(baton, tmp_path):
    def spread(streams, ahead):
        first = (streams["imu"]["time_s"] // 60 % 2 == 0).to_numpy()
        soon = ahead < 3.15
        return {"imu": streams["imu"].with_columns(gyro_x=(soon & first) * 1.0, gyro_y=(soon & ~first) * 1.0)}

    ingest_changed(baton, tmp_path / "in", spread)
    plan_version(baton.home, "v1")
    assert failed_checks(baton, "v1") == {"probe_reconstruction"}


def test_a_stream_present_only_for_positives(baton, tmp_path):
    ingest_changed(baton, tmp_path / "in", lambda streams, ahead: {"radar": streams["radar"].filter(ahead < 6)})
    plan_version(baton.home, "v1")
    assert "coverage_null_shares" in failed_checks(baton, "v1")


def test_a_resampler_that_reads_ahead(baton, fleet, monkeypatch):
    def interpolate(streams, at, signals):
        columns = [(rows["time_s"], column) for rows in streams.values() for column in rows.drop("time_s")]
        return pl.DataFrame([pl.Series(c.name, np.interp(at, t, c)).cast(c.dtype) for t, c in columns])

    monkeypatch.setattr("baton_assets.protocol.grid.resample", interpolate)
    baton("ingest", fleet / CARS[0], "--consent", "a form")
    plan_version(baton.home, "v1")
    assert failed_checks(baton, "v1") == {"causality"}


def test_too_few_events_neither_pass_nor_block(baton, tmp_path):
    baton("ingest", write_fleet(tmp_path / "in", range(3), range(1), seconds=100, cue=10), "--consent", "x")
    assert TOO_FEW in baton("freeze", "v1").out
    unjudged = {one.check for one in read_findings(baton.path / "versions/v1") if one.status == TOO_FEW}
    assert unjudged == {"coverage_null_shares", "probe_single_feature", "probe_reconstruction"}


def test_the_probes_auroc_is_scikit_learns():
    rng = np.random.default_rng(0)
    labels = rng.uniform(size=300) < 0.3
    values = (rng.normal(size=(300, 6)) + labels[:, None] * np.arange(-3, 3)).round().astype(np.float32)
    areas = np.array([roc_auc_score(labels, column) for column in values.T])
    np.testing.assert_allclose(_aurocs(values, labels), np.maximum(areas, 1 - areas))
