import json
import shutil
from types import SimpleNamespace

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from baton_assets.release.publishing import release
from baton_assets.release.request import Request
from baton_assets.withdrawal.notice import NOTICE
from baton_models import Benchmark
from baton_models.store.folder import ROUTE_TABLES, VersionFolder
from baton_models.support.files import write_table
from tests.drives import device, drive
from tests.homes import Cli, contents, files_holding, withdraw_routes

pytestmark = pytest.mark.slow

WHO = "route_id,driver_id,vehicle_model"
FLAGS = "has_qcamera,has_dcamera,has_radar,has_driver_state,has_gps,has_imu"
WINDOW = f"sample_id,{WHO},start_time_sec,end_time_sec,input_window_sec"
EVENT = f"event_id,{WHO},event_time_sec,pre_context_sec,post_context_sec,event_type,definition_version"
TRANSITION = f"{WINDOW},horizon_sec,label,current_adas_state,nearest_event_time,{FLAGS}"
GAP = pl.row_index().is_between(3000, 3049)
HEADERS = {
    "routes.csv": f"{WHO},duration_sec,n_segments,{FLAGS},has_planning,op_version,device_type,adas_frac_or,"
    "n_activations,n_takeovers,driving_mode",
    "activation_events_or.csv": EVENT,
    "takeover_events_or.csv": EVENT,
    "action_labels.csv": "route_id,timestamp,action_label,action_source_rule,adas_active,vego,aego,steer_deg",
    "task1_action_samples.csv": f"{WINDOW},label,current_adas_state,{FLAGS}",
    **{f"task{task}_samples_h{h}.csv": TRANSITION for task in ("2_activation", "3_takeover") for h in (1, 3, 5)},
    "task3_takeover_samples_h3_antsafe.csv": TRANSITION,
}


@pytest.fixture(scope="module")
def exported(_frozen_home, tmp_path_factory):
    root = tmp_path_factory.mktemp("exported")
    cli = Cli(shutil.copytree(_frozen_home, root / "home"))
    cli("export", "v1", "--out", root / "tables", "--signals")
    return SimpleNamespace(cli=cli, folder=root / "tables", version=VersionFolder(cli.home.versions / "v1"))


def test_the_layout_is_the_authors_under_pseudonyms(exported):
    folder, bench = exported.folder, Benchmark(exported.version.path)
    assert {name: (folder / name).read_text().partition("\n")[0] for name in HEADERS} == HEADERS
    assert not files_holding(folder, "abcdef00", "aaaaaaaaaa")
    samples = pl.read_csv(folder / "task3_takeover_samples_h3.csv")
    assert samples["sample_id"].to_list() == [f"T3_{number + 1:07}" for number in range(len(samples))]
    assert set(samples["current_adas_state"]) == {1}
    test = samples.filter(
        pl.col("route_id").is_in(json.loads((folder / "split_cross_driver.json").read_text())["test_routes"])
    )
    assert test.select("end_time_sec", "label").rows() == bench.windows("takeover").select("end_s", "label").rows()

    route_id = exported.cli.route_ids(device(0))[0]
    seconds = pl.read_csv(folder / "action_labels.csv").filter(pl.col("route_id").str.contains(route_id))
    vehicle = drive(0, seconds=120)["vehicle_dynamics"][5::10]
    assert seconds["vego"].to_list() == pytest.approx(vehicle["vEgo"].to_list())
    assert seconds["adas_active"].to_list() == vehicle["cc_latActive"].to_list()


def test_adopting_an_export_gives_the_version_again(exported, frozen):
    assert "No label differs" in frozen("adopt", exported.folder).out
    again, first = VersionFolder(frozen.home.versions / "tables"), exported.version
    assert again.routes().equals(first.routes()) and again.splits().equals(first.splits())
    for table in ROUTE_TABLES:
        old, new = (folder.scan(table, first.routes()["route_id"]).collect() for folder in (first, again))
        assert_frame_equal(old, new, check_row_order=table != "transition_windows", check_exact=True)
    assert "was already published" in frozen("adopt", exported.folder).out


def test_another_home_can_adopt_it_with_its_bundles(exported, baton):
    baton("ingest", exported.folder / "bundles", "--consent", "the export's licence")
    assert "No label differs" in baton("adopt", exported.folder).out
    first, again = Benchmark(exported.version.path), Benchmark(baton.home.versions / "tables")
    old, new = (bench.statistics(bench.windows("handover")).drop("window_id") for bench in (first, again))
    assert_frame_equal(old, new, check_row_order=False)
    assert again.routes["contributor_id"].n_unique() == 6


def test_a_receipt_lists_it_and_a_notice_purges_it(exported, frozen, tmp_path):
    assert str(exported.folder) in exported.cli("withdraw", device(0)).out
    copy, gone = shutil.copytree(exported.folder, tmp_path / "copy"), frozen.route_ids(device(0))
    (person,) = set(Benchmark(exported.version.path, gone).routes["contributor_id"])
    withdraw_routes(frozen.home, gone)
    assert f"withdrawn: {gone[0]}" in frozen("verify", copy, "--notice", frozen.path / NOTICE, code=1).out
    frozen("verify", copy, "--notice", frozen.path / NOTICE, "--purge")
    assert not files_holding(copy, *gone, person)
    for name in HEADERS:
        lines = (exported.folder / name).read_text().splitlines()
        assert (copy / name).read_text().splitlines() == [line for line in lines if person not in line]


def test_batches_and_gaps_change_no_row(exported, baton, tmp_path, monkeypatch):
    copy = VersionFolder(shutil.copytree(exported.version.path, tmp_path / "copy"))
    # A gap from 60 to 61 s, as far as the grid goes: each later instant finds its row 50 points sooner.
    route_id = copy.routes()["route_id"].sort()[1]
    gapped = {"start_s": [0.0, 61.0], "end_s": [59.98, 119.9], "first_point": [0, 3000], "points": [3000, 2946]}
    write_table(copy.file("stretches", route_id), pl.DataFrame(gapped))
    write_table(copy.file("grid", route_id), pl.read_parquet(copy.file("grid", route_id)).remove(GAP))
    monkeypatch.setattr("baton_assets.authors.exporting._BATCH_S", 500)
    baton("export", copy.path, "--out", tmp_path / "tables")
    for name, time in (("action_labels.csv", "timestamp"), ("task1_action_samples.csv", "end_time_sec")):
        old, new = (pl.read_csv(folder / name) for folder in (exported.folder, tmp_path / "tables"))
        assert_frame_equal(*(rows.remove(pl.col(time).is_between(60, 61)) for rows in (old, new)))


def test_software_that_is_numbered_by_date_keeps_only_its_year(exported, baton, tmp_path):
    copy = VersionFolder(shutil.copytree(exported.version.path, tmp_path / "copy"))
    copy.routes().with_columns(software=pl.lit("2024.06.15")).write_parquet(copy.path / "routes.parquet")
    baton("export", copy.path, "--out", tmp_path / "tables")
    assert set(pl.read_csv(tmp_path / "tables/routes.csv", infer_schema=False)["op_version"]) == {"2024"}


def test_a_release_exports_too_and_the_home_takes_no_export(exported, frozen, tmp_path):
    public = release(frozen.home, "v1", Request(out=tmp_path / "public")).path
    frozen("export", public, "--out", tmp_path / "tables")
    tables = contents(tmp_path / "tables", skip=("CHECKSUMS.sha256",))
    assert tables == contents(exported.folder, skip=("CHECKSUMS.sha256", "bundles"))
    assert "need the home" in frozen("export", public, "--out", tmp_path / "named", "--real-names", code=2).err
    assert "lies in the home" in frozen("export", "v1", "--out", frozen.path / "tables", code=2).err
    assert "new or empty" in frozen("export", "v1", "--out", public, code=2).err
