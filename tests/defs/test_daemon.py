"""What the daemon does by itself, and what a withdrawal leaves on the screen."""

import os
import subprocess
import sys
import time

import dagster as dg
import numpy as np
import pytest
from dagster._core.test_utils import create_run_for_test

from baton_assets.defs import build_definitions
from baton_assets.defs.launch import launcher, open_instance
from baton_assets.defs.launch_features import report_imported
from baton_assets.defs.liveness import fail_dead_runs
from baton_assets.features.importing import import_files
from baton_assets.home.consent import Consent, record
from baton_assets.home.withdrawals import begin_withdrawal
from tests.defs.seeing import age, checks, last_run, launch, shown, stale, tick
from tests.drives import device, route_name, write_fleet
from tests.homes import files_holding

pytestmark = pytest.mark.slow


def contributors_in(cli, part):
    query = "SELECT DISTINCT contributor_id FROM splits JOIN routes USING (route_id)"
    return [one for (one,) in cli.sql(f"{query} WHERE scheme = 'cross_driver' AND part = '{part}' ORDER BY 1")]


def test_the_schedule_takes_what_has_arrived_and_has_consent(baton):
    def after_a_tick():
        return tick(baton, "inbox_schedule") == ["ingest"], baton.sql("SELECT status FROM routes")

    write_fleet(baton.path / "inbox", [0], [0], seconds=40)
    assert after_a_tick() == (False, [])
    age(baton.path / "inbox")
    assert [after_a_tick(), after_a_tick()] == [(True, [("held",)]), (False, [("held",)])]
    baton("consent", "add", device(0), "--basis", "a form")
    assert [after_a_tick(), after_a_tick()] == [(True, [("accepted",)]), (False, [("accepted",)])]


def test_a_request_file_withdraws_and_exactly_what_held_the_route_is_made_again(frozen, tmp_path):
    frozen("ingest", write_fleet(tmp_path / "in", [0], [3], seconds=120), "--consent", "x")
    frozen("freeze", "v2")
    frozen("train", "v2", "--model", "base_rate", "--task", "handover", "--quick")
    frozen("report", "v2", "--width", "0.3")
    gone, before = frozen.route_ids(device(0))[3], shown(frozen, "metrics", "v1")
    (frozen.path / "withdrawals/request.txt").write_bytes(
        f"\r\n{device(0).upper()}; {route_name(3)}\r\n".encode("utf-16")
    )
    age(frozen.path / "withdrawals")

    assert tick(frozen, "withdrawal_requests") == ["settle"]
    assert not any((frozen.path / "withdrawals").iterdir()) and not files_holding(frozen.path / "versions", gone)
    assert stale(frozen) == {name: ["v2"] for name in ("models", "metrics", "report")}
    assert set(shown(frozen, "metrics", "v2")) == {"erased", "revision"} and shown(frozen, "metrics", "v1") == before
    assert [tick(frozen, "rebuild_after_withdrawal") for _ in range(3)] == [["freeze"], ["train"], ["write_report"]]
    assert tick(frozen, "rebuild_after_withdrawal") == "Nothing is to be rebuilt now." and stale(frozen) == {}
    assert frozen.sql("SELECT DISTINCT version, revision FROM metrics ORDER BY 1") == [("v1", 1), ("v2", 2)]
    assert last_run(frozen, "write_report").run_config["ops"]["report"]["config"]["widths"] == [0.3]
    assert checks(frozen, "report", "complete")["v2"][0] and shown(frozen, "corpus")["accepted"] == 18


def test_after_a_withdrawal_that_empties_a_test_part_only_what_is_true_is_shown(frozen):
    frozen("release", "v1")
    audited, leaving = shown(frozen, "audit", "v1")["checks"], contributors_in(frozen, "test")
    assert launch(frozen, "withdraw", erase={"who": leaving}).success and shown(frozen, "corpus")["accepted"] == 18
    assert launch(frozen, "withdraw", erase={"who": leaving, "confirm": True}).success
    frozen("rebuild")
    for asset in ("models", "metrics", "release"):
        passed, said = checks(frozen, asset, "complete")["v1"]
        assert not passed and "emptied its test part" in said
        assert shown(frozen, asset, "v1") == {"erased": said, "revision": shown(frozen, "benchmark", "v1")["revision"]}
    assert any("18 routes" in row["summary"] for row in audited)
    assert not any("18 routes" in row["summary"] for row in shown(frozen, "audit", "v1")["checks"])


@pytest.mark.parametrize("who", [device(0), "Mary Ann"])
def test_a_real_id_typed_into_the_ui_is_refused_before_it_is_stored(frozen, who):
    with pytest.raises(dg.DagsterError, match="config mapping"):
        launch(frozen, "withdraw", erase={"who": [who], "confirm": True})
    assert len(frozen.route_ids(device(0))) == 3 and not files_holding(frozen.path / "dagster", who)


def test_the_commands_that_change_a_corpus_are_runs_that_name_nobody(frozen, tmp_path):
    frozen("ingest", write_fleet(tmp_path / "in", [0], [7], seconds=60), "--consent", "x")
    frozen("consent", "add", device(1), "--basis", "form 17", "--contributor", "Mary Ann")
    frozen("erratum", "v1", "--route", frozen.route_ids(device(2))[0], "--drop", "--reason", "its clock was wrong")
    frozen("withdraw", device(0), "--route", route_name(7), "--yes")
    assert all(last_run(frozen, job).is_success for job in ("consent", "erratum", "withdraw"))
    assert last_run(frozen, "erratum").run_config["ops"]["publish_erratum"]["config"]["drop"]
    assert not files_holding(frozen.path / "dagster", device(0), device(1), "Mary Ann", "form 17", route_name(7))


def test_the_daemon_patches_a_version_in_which_a_tie_put_one_person_in_two_parts(frozen):
    first, second = (contributors_in(frozen, part)[0] for part in ("train", "test"))
    record(frozen.home, [Consent(first, "a form", person=second)])
    assert tick(frozen, "withdrawal_requests") == ["settle"] and (frozen.path / "versions/v1-patch1").is_dir()
    assert tick(frozen, "withdrawal_requests") == "No new request."
    assert tick(frozen, "rebuild_after_withdrawal") == ["freeze"] and shown(frozen, "benchmark", "v1-patch1")


@pytest.mark.parametrize("text", ["", f"{device(0)}\nMary Ann"])
def test_a_faulty_request_erases_nothing_stays_and_is_shown(frozen, text):
    (frozen.path / "withdrawals/request.txt").write_text(text)
    age(frozen.path / "withdrawals")
    assert "names nobody" in tick(frozen, "withdrawal_requests")
    assert "names nobody" in checks(frozen, "corpus", "nothing_waits_for_you")[None][1]
    assert "is not acted on" in frozen("status").out and len(frozen.route_ids(device(0))) == 3
    assert not files_holding(frozen.path / "dagster", "Mary Ann")


def full_disk(*_, **__):
    raise OSError(28, "No space left on device")


def test_a_route_that_keeps_failing_is_tried_three_times_and_again_once_it_changes(baton, monkeypatch):
    baton("consent", "add", device(0), "--basis", "a form")
    age(write_fleet(baton.path / "inbox", [0], [0], seconds=40))
    with monkeypatch.context() as patch:
        patch.setattr("baton_assets.corpus.decoding.decode", full_disk)
        assert [tick(baton, "inbox_schedule") == ["ingest"] for _ in range(5)] == [True] * 3 + [False] * 2
    assert "No space left" in shown(baton, "corpus")["not accepted"][0]["reason"]
    age(write_fleet(baton.path / "inbox", [0], [0], seconds=50))
    assert tick(baton, "inbox_schedule") == ["ingest"] and shown(baton, "corpus")["accepted"] == 1


@pytest.mark.parametrize(
    ("broken", "sensor", "job"),
    [
        ("withdrawal.erasure.erase_all_due", "withdrawal_requests", "settle"),
        ("defs.assets.versions.plan_version", "rebuild_after_withdrawal", "freeze"),
    ],
)
def test_an_erasure_or_a_rebuild_that_keeps_failing_is_given_up_and_shown(frozen, monkeypatch, broken, sensor, job):
    begin_withdrawal(frozen.home, [], frozen.route_ids(device(0))[:1])
    if job == "freeze":
        tick(frozen, "withdrawal_requests")
    monkeypatch.setattr(f"baton_assets.{broken}", full_disk)
    assert [tick(frozen, sensor) == [job] for _ in range(5)] == [True] * 3 + [False] * 2
    assert f"Gave up on the job {job}" in checks(frozen, "corpus", "nothing_waits_for_you")[None][1]


def test_versions_follow_their_routes_new_features(frozen, tmp_path):
    definitions = build_definitions(frozen.home)
    with launcher(frozen.home) as running:
        running.instance.add_dynamic_partitions("versions", ["never published"])
        before = dg.evaluate_automation_conditions(definitions, running.instance)
        route_id = frozen.route_ids(device(0))[0]
        np.savez(tmp_path / f"{route_id}.npz", timestamps=np.arange(1.0, 100), features=np.ones((99, 4)))
        import_files(frozen.home, [tmp_path / f"{route_id}.npz"], "video_road.mine", 0)
        report_imported(running, {route_id})
        after = dg.evaluate_automation_conditions(definitions, running.instance, cursor=before.cursor)
    assert before.total_requested == 0 and stale(frozen) == {"version_features": ["v1"]}
    assert after.total_requested and after.get_requested_partitions(dg.AssetKey("version_features")) == {"v1"}


HOLDER = """
import fcntl, sys, time
file = open(sys.argv[1], "w")
fcntl.flock(file, fcntl.LOCK_EX)
print("held", file=file, flush=True)
print(flush=True)
time.sleep(60)
"""


def test_a_run_is_failed_once_its_lock_is_free_whatever_host_it_is_on(baton, monkeypatch):
    with open_instance(baton.home) as instance:
        elsewhere, starting = (create_run_for_test(instance, status=dg.DagsterRunStatus.STARTING) for _ in range(2))
        # As on another host, its process id means nothing here.
        event = dg.DagsterEvent("PIPELINE_START", elsewhere.job_name, pid=2**22 + os.getpid())
        instance.handle_new_event(dg.EventLogEntry(None, 10, "", elsewhere.run_id, time.time(), dagster_event=event))

        def failed():
            fail_dead_runs(baton.home, instance)
            return [instance.get_run_by_id(run.run_id).is_failure for run in (elsewhere, starting)]

        command = [sys.executable, "-c", HOLDER, baton.path / "locks" / f"run-{elsewhere.run_id}"]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as holder:
            holder.stdout.readline()
            assert failed() == [False, False]
            monkeypatch.setattr(dg.DagsterInstance, "run_monitoring_start_timeout_seconds", -5)
            assert failed() == [False, True]
            monkeypatch.undo()
            holder.kill()
        assert failed() == [True, True]
