"""What Dagster shows of routes, and that each route asset does its own step."""

import shutil
import signal

import pytest

from baton_assets.corpus.intake import register
from baton_assets.corpus.staleness import stale_routes
from baton_assets.recordings.discovery import find
from baton_assets.recordings.source import SIMULATED_MARKER
from tests.defs.seeing import age, cause, checks, launch, shown, stale, tick
from tests.drives import device, drive, route_name, write_bundle, write_fleet
from tests.homes import files_holding

pytestmark = pytest.mark.slow


def test_a_mixed_delivery_shows_each_state_with_its_reason_and_its_folder(baton):
    inbox = baton.path / "inbox" / "from Mary Ann"
    good = write_bundle(inbox, device(0), route_name(0), drive(0, seconds=40))
    write_bundle(inbox, device(0), route_name(1), drive(1, seconds=12))
    broken = write_bundle(inbox, device(0), route_name(2), drive(2, seconds=40))
    (broken / "vehicle_dynamics.csv").write_text("time_s,vEgo\n")
    write_bundle(inbox, device(0), route_name(3), drive(0, seconds=40))
    write_bundle(inbox, device(1), route_name(0), drive(3, seconds=40))
    baton("consent", "add", device(0), "--basis", "a form")
    age(inbox)
    assert tick(baton, "inbox_schedule") == ["ingest"]

    states = checks(baton, "route_manifest", "route_state")
    said = {text.partition(":")[0]: (route_id, passed, text) for route_id, (passed, text) in states.items()}
    assert {state: passed for state, (_, passed, _) in said.items()} == {
        "accepted": True,
        **dict.fromkeys(("rejected", "failed", "copy", "held"), False),
    }
    assert said["accepted"][0] in said["copy"][2] and "no consent" in said["held"][2]
    assert "vehicle_dynamics.csv" in said["failed"][2] and shown(baton, "signals", said["failed"][0]) is None
    assert shown(baton, "route_manifest", said["copy"][0])["state"] == "copy"
    noted = shown(baton, "route_manifest", said["failed"][0])["folder noted in"]
    assert (baton.path / noted.removeprefix("HOME/")).read_text() == f"{broken}\n"

    write_fleet(inbox.parent / "made up", [2], [0], seconds=40)
    (inbox.parent / "made up" / SIMULATED_MARKER).touch()
    age(inbox.parent / "made up")
    assert "is simulated" in tick(baton, "inbox_schedule")
    corpus = shown(baton, "corpus")
    counted = ("accepted", "held", "rejected", "failed", "copy", "refused", "contributors")
    assert {name: corpus[name] for name in counted} == dict.fromkeys(counted, 1)
    assert {row["route"]: f"{row['state']}: {row['reason']}" for row in corpus["not accepted"]} == {
        route_id: text for route_id, (passed, text) in states.items() if not passed
    }
    assert "is simulated" in corpus["other problems"][0]["cause"]
    assert checks(baton, "corpus", "nothing_waits_for_you")[None][0] is False

    shutil.rmtree(inbox.parent / "made up")
    write_bundle(inbox, device(0), route_name(2), drive(2, seconds=40))
    age(broken)
    baton("consent", "add", shown(baton, "route_manifest", said["held"][0])["contributor"], "--basis", "a form")
    assert shown(baton, "corpus")["waiting"] == 1
    assert tick(baton, "inbox_schedule") == ["ingest"]
    assert shown(baton, "corpus")["accepted"] == 3 and checks(baton, "corpus", "nothing_waits_for_you")[None][0]
    assert all(checks(baton, "route_manifest", "route_state").values()) and stale(baton) == {}
    private = ("Mary Ann", "made up", device(0), device(1), route_name(2), str(good))
    assert not files_holding(baton.path / "dagster", *private)


def test_each_asset_does_its_own_step_and_no_other(baton, tmp_path):
    register(baton.home, find(write_fleet(tmp_path / "in", [0], [0], seconds=60)), "a form")
    (route_id,) = baton.route_ids(device(0))

    def made(*assets):
        assert launch(baton, "ingest", assets=assets).success
        files = baton.home.route(route_id).rglob("*.*")
        return {file.name.partition("-")[0].partition(".")[0] for file in files} & {
            *("imu", "quality", "events", "actions", "grid", "transition_windows", "statistics")
        }

    assert made("route_manifest") == made("events") == set() and shown(baton, "events", route_id) is None
    assert made("signals") == {"imu"} and baton.sql("SELECT status FROM routes") == [("held",)]
    assert made("events") == {"imu", "events"} and baton.one("SELECT count(*) FROM events") > 0
    assert made("quality") == {"imu", "events", "quality"} and baton.sql("SELECT status FROM routes") == [("accepted",)]
    assert baton.one("SELECT count(*) FROM actions") == 0 and stale_routes(baton.home)
    assert made("actions", "grid") == {"imu", "events", "quality", "actions", "grid"}
    assert len(made("windows")) == 7 and stale(baton) == {}


def test_new_signals_leave_what_was_derived_stale(baton, tmp_path):
    baton("ingest", write_fleet(tmp_path / "in", [0], [0, 1], seconds=40), "--consent", "x")
    grown = baton.route_ids(device(0))[0]
    register(baton.home, find(write_fleet(tmp_path / "in", [0], [0], seconds=50)))
    launch(baton, "ingest", assets=["signals"])
    assert stale(baton) == {name: [grown] for name in ("quality", "events", "actions", "grid")}


def test_a_change_of_recipe_marks_exactly_what_depends_on_it(frozen):
    assert stale(frozen) == {} and shown(frozen, "signals")["vehicle_dynamics rows"] == 1200
    (frozen.path / "recipe.toml").write_text("[actions]\nturning_angle = 3")
    assert {name: len(keys) for name, keys in stale(frozen).items()} == {"actions": 18, "windows": 18}
    assert "18 routes with stale actions, windows:" in frozen("status").out
    before = frozen.one("SELECT count(*) FROM actions WHERE action = 'Turning'")
    assert "18 routes: 18 accepted (0.60 h); 0 decoded now" in frozen("ingest").out
    assert stale(frozen) == {} == stale_routes(frozen.home)
    assert frozen.one("SELECT count(*) FROM actions WHERE action = 'Turning'") > before


def test_a_new_decoder_marks_every_decoded_asset_and_no_version(frozen, monkeypatch):
    for module in ("corpus.staleness", "defs.assets.routes"):
        monkeypatch.setattr(f"baton_assets.{module}.DECODER_VERSION", "next")
    assert set(stale(frozen)) == {"signals", "quality", "events", "actions", "grid", "windows"}
    assert len(stale_routes(frozen.home)) == 18


def test_a_typo_in_the_recipe_stops_only_ingesting_and_freezing(frozen):
    (frozen.path / "recipe.toml").write_text("[actions]\nturnig_angle = 3")
    for told in (
        cause(launch(frozen, "ingest")),
        cause(launch(frozen, "freeze", "v2")),
        tick(frozen, "inbox_schedule"),
    ):
        assert "HOME/recipe.toml" in told and "turnig_angle" in told
    (frozen.path / "withdrawals/request.txt").write_text(f"{device(0)},{route_name(0)}")
    age(frozen.path / "withdrawals")
    assert tick(frozen, "withdrawal_requests") == ["settle"] and len(frozen.route_ids(device(0))) == 2
    assert [tick(frozen, "rebuild_after_withdrawal") for _ in range(2)] == [["freeze"], ["train"]]
    assert shown(frozen, "metrics", "v1")["dagster/row_count"] > 0


def test_ctrl_c_in_a_job_ends_the_command_without_a_traceback(baton, tmp_path, monkeypatch):
    monkeypatch.setattr("baton_assets.defs.assets.routes.refresh", lambda *_: signal.raise_signal(signal.SIGINT))
    assert "Traceback" not in baton("ingest", write_fleet(tmp_path / "in", [0], [0], seconds=5), code=130).err
