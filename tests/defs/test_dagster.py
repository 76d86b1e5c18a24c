"""The asset graph, what it marks stale, and what the daemon does by itself."""

import os
import subprocess
import time

import dagster as dg
import pytest
from dagster._core.definitions.data_version import CachingStaleStatusResolver
from dagster._core.loader import LoadingContextForTest
from dagster._core.test_utils import create_run_for_test

from baton_assets.corpus.intake import register
from baton_assets.corpus.staleness import stale_routes
from baton_assets.defs import automation, build_definitions
from baton_assets.defs.dead_runs import fail_dead_runs
from baton_assets.defs.launch import launcher, open_instance
from baton_assets.defs.partitions import range_tags
from baton_assets.home.withdrawals import begin_withdrawal
from baton_assets.recordings.discovery import find
from baton_assets.recordings.source import SIMULATED_MARKER
from baton_assets.withdrawal.finishing import finish_withdrawals
from tests.drives import device, route_name, write_fleet
from tests.homes import files_holding

SPINE = {
    "route_manifest": set(),
    "signals": {"route_manifest"},
    "can_signals": {"route_manifest"},
    **{name: {"signals"} for name in ("quality", "events", "actions", "grid")},
    "version_manifest": {"quality", "events", "actions", "grid"},
    "splits": {"version_manifest"},
    "windows": {"splits"},
    "window_statistics": {"windows"},
    "audit": {"window_statistics"},
    "benchmark": {"audit"},
    "models": {"benchmark"},
    "metrics": {"models"},
}


def stale(cli):
    """Per asset of the spine, the partitions that Dagster shows as stale."""
    graph, found = build_definitions(cli.home).resolve_asset_graph(), {}
    with open_instance(cli.home) as instance:
        resolver = CachingStaleStatusResolver(instance, graph, LoadingContextForTest(instance))
        for name in SPINE:
            keys = instance.get_dynamic_partitions(graph.get(dg.AssetKey(name)).partitions_def.name)
            found[name] = [key for key in keys if resolver.get_status(dg.AssetKey(name), key).name == "STALE"]
    return {name: keys for name, keys in found.items() if keys}


def tick(cli, definition):
    """Evaluate a schedule or a sensor, and run what it asks for, as the daemon would."""
    with launcher(cli.home) as launch:
        repository = launch.definitions.get_repository_def()
        if isinstance(definition, dg.ScheduleDefinition):
            context = dg.build_schedule_context(
                launch.instance, resources={"home": cli.home}, repository_def=repository
            )
            definition = repository.get_schedule_def(definition.name)
        else:
            context = dg.build_sensor_context(launch.instance, resources={"home": cli.home}, repository_def=repository)
            definition = repository.get_sensor_def(definition.name)
        with dg.partition_loading_context(dynamic_partitions_store=launch.instance):
            requests = definition.evaluate_tick(context).run_requests or []
        for request in requests:
            repository.get_job(request.job_name or definition.job_name).execute_in_process(
                request.run_config or None, launch.instance, request.partition_key, tags=request.tags
            )
    return len(requests)


def age(folder):
    for file in folder.rglob("*"):
        os.utime(file, (time.time() - 600,) * 2)


def test_the_graph(baton):
    definitions = build_definitions(baton.home)
    dg.Definitions.validate_loadable(definitions)
    graph = definitions.resolve_asset_graph()
    assert {name: {key.path[0] for key in graph.get(dg.AssetKey(name)).parent_keys} for name in SPINE} == SPINE


def test_commands_show_in_dagster_with_counts(frozen):
    with open_instance(frozen.home) as instance:
        assert {run.job_name for run in instance.get_runs()} >= {"ingest", "freeze", "train"}
        assert len(instance.get_materialized_partitions(dg.AssetKey("events"))) == 18
        latest = instance.get_latest_materialization_event(dg.AssetKey("signals")).asset_materialization
    assert latest.metadata["vehicle_dynamics_rows"].value == 1200
    assert stale(frozen) == {}


def test_a_change_of_recipe_marks_exactly_what_depends_on_it(frozen):
    (frozen.path / "recipe.toml").write_text("[actions]\nturning_angle = 3")
    assert {name: len(keys) for name, keys in stale(frozen).items()} == {"actions": 18}
    assert "18 routes with stale actions:" in frozen("status").out
    before = frozen.one("SELECT count(*) FROM actions WHERE action = 'Turning'")
    assert "18 routes: 18 accepted (0.60 h); 0 decoded now" in frozen("ingest").out
    assert stale(frozen) == {} == stale_routes(frozen.home)
    assert frozen.one("SELECT count(*) FROM actions WHERE action = 'Turning'") > before


def test_a_new_decoder_marks_every_decoded_asset_and_no_version(frozen, monkeypatch):
    for module in ("corpus.staleness", "defs.routes"):
        monkeypatch.setattr(f"baton_assets.{module}.DECODER_VERSION", "next")
    assert set(stale(frozen)) == {"signals", "can_signals", "quality", "events", "actions", "grid"}
    assert len(stale_routes(frozen.home)) == 18


def test_a_backfill_of_one_asset_leaves_its_changed_dependants_stale(baton, tmp_path):
    baton("ingest", write_fleet(tmp_path / "in", [0], [0, 1], seconds=40), "--consent", "x")
    grown = baton.route_ids(device(0))[0]
    register(baton.home, find(write_fleet(tmp_path / "in", [0], [0], seconds=50)))
    with launcher(baton.home) as launch:
        tags = range_tags(launch.instance.get_dynamic_partitions("routes"))
        job = launch.definitions.resolve_job_def("ingest")
        job.execute_in_process(instance=launch.instance, tags=tags, asset_selection=[dg.AssetKey("signals")])
    assert stale(baton) == {name: [grown] for name in ("quality", "events", "actions", "grid")}


def test_the_schedule_takes_what_has_arrived_and_has_consent(baton):
    statuses = "SELECT status FROM routes"
    write_fleet(baton.path / "inbox", [0], [0], seconds=40)
    assert (tick(baton, automation.inbox_schedule), baton.sql(statuses)) == (0, [])
    age(baton.path / "inbox")
    assert (tick(baton, automation.inbox_schedule), baton.sql(statuses)) == (1, [("held",)])
    assert tick(baton, automation.inbox_schedule) == 0
    baton("consent", "add", device(0), "--basis", "a form")
    assert (tick(baton, automation.inbox_schedule), baton.sql(statuses)) == (1, [("accepted",)])
    assert tick(baton, automation.inbox_schedule) == 0

    for folder, number in (("a", 1), ("b", 2)):
        write_fleet(baton.path / "inbox" / folder, [number], [0], seconds=40)
    (baton.path / "inbox/a" / SIMULATED_MARKER).touch()
    age(baton.path / "inbox")
    assert tick(baton, automation.inbox_schedule) == 1
    assert [len(baton.route_ids(device(number))) for number in (1, 2)] == [0, 1]


def test_a_request_file_withdraws_and_exactly_the_affected_partitions_rebuild(frozen, tmp_path):
    frozen("ingest", write_fleet(tmp_path / "in", [0], [3], seconds=120), "--consent", "x")
    frozen("freeze", "v2")
    frozen("train", "v2", "--model", "base_rate", "--task", "handover", "--quick")
    gone = frozen.route_ids(device(0))[3]
    (frozen.path / "withdrawals/request.txt").write_bytes(
        f"\r\n{device(0).upper()}; {route_name(3)}\r\n".encode("utf-16")
    )
    age(frozen.path / "withdrawals")

    assert tick(frozen, automation.withdrawal_requests) == 1
    assert not any((frozen.path / "withdrawals").iterdir()) and not files_holding(frozen.path / "versions", gone)
    assert tick(frozen, automation.rebuild_after_withdrawal) == 1
    assert stale(frozen) == {"models": ["v2"]}
    with open_instance(frozen.home) as instance:
        assert gone not in instance.get_dynamic_partitions("routes")
    assert tick(frozen, automation.rebuild_after_withdrawal) == 1
    assert stale(frozen) == {}
    assert frozen.sql("SELECT DISTINCT version, revision FROM metrics ORDER BY 1") == [("v1", 1), ("v2", 2)]
    assert tick(frozen, automation.rebuild_after_withdrawal) == 0


@pytest.mark.parametrize("text", ["", f"{device(0)}\nnobody"])
def test_a_faulty_request_erases_nothing_and_stays(frozen, text):
    (frozen.path / "withdrawals/request.txt").write_text(text)
    age(frozen.path / "withdrawals")
    assert tick(frozen, automation.withdrawal_requests) == 0
    assert "is not acted on" in frozen("status").out and len(frozen.route_ids(device(0))) == 3


def test_the_daemon_tries_a_failed_rebuild_again_but_not_for_ever(frozen):
    begin_withdrawal(frozen.home, [], frozen.route_ids(device(0))[:1])
    finish_withdrawals(frozen.home)
    keys = []
    with open_instance(frozen.home) as instance:
        repository = build_definitions(frozen.home).get_repository_def()
        context = dg.build_sensor_context(instance, resources={"home": frozen.home}, repository_def=repository)
        for _ in range(5):
            (request,) = automation.rebuild_after_withdrawal(context)
            keys.append(request.run_key)
            create_run_for_test(instance, tags=request.tags, status=dg.DagsterRunStatus.FAILURE)
    assert len(set(keys[:3])) == len(set(keys)) == 3


def test_a_run_is_failed_once_its_process_is_gone_however_it_went(baton, monkeypatch):
    with open_instance(baton.home) as instance, subprocess.Popen(["sleep", "60"]) as other:

        def started(pid, at):
            run = create_run_for_test(instance, status=dg.DagsterRunStatus.STARTING)
            if pid:
                event = dg.DagsterEvent("PIPELINE_START", run.job_name, pid=pid)
                instance.handle_new_event(dg.EventLogEntry(None, 10, "", run.run_id, at, dagster_event=event))
            return run.run_id

        def failed():
            fail_dead_runs(instance)
            return {name for name, run_id in runs.items() if instance.get_run_by_id(run_id).is_failure}

        runs = {
            "alive": started(os.getpid(), time.time()),
            "pid given to another": started(other.pid, time.time() - 60),
            "killed": started(other.pid, time.time()),
            "never started": started(None, 0),
        }
        assert failed() == {"pid given to another"}
        other.kill()
        os.waitid(os.P_PID, other.pid, os.WEXITED | os.WNOWAIT)
        assert failed() == {"pid given to another", "killed"}
        monkeypatch.setattr(dg.DagsterInstance, "run_monitoring_start_timeout_seconds", -5)
        assert failed() == set(runs) - {"alive"}
