"""A run is its request, and what it shows of a version is true."""

import threading
import time
from dataclasses import replace

import dagster as dg
import pytest

from baton_assets.defs import build_definitions
from baton_assets.defs.launch import open_instance
from baton_assets.training import running
from baton_models.studies.catalogue import STUDIES
from baton_models.training.run_folder import current_specs
from tests.defs.seeing import cause, checks, execute_again, last_run, launch, shown, stale, tick
from tests.drives import device, write_fleet
from tests.homes import files_holding

pytestmark = pytest.mark.slow

PRIOR = {"model": "base_rate", "task": "takeover", "quick": True}


def test_a_train_that_was_cut_off_goes_on_to_all_the_baselines(frozen, monkeypatch):
    """The home has the first of them, as after a run that was terminated."""
    asked = []
    monkeypatch.setattr(running, "train_each", lambda folder, specs, *_, **__: asked.extend(specs) or [])
    assert len(current_specs(frozen.path / "versions/v1")) == 1 and launch(frozen, "train", "v1").success
    assert {(spec.model, spec.task, spec.quick) for spec in asked} == {
        (model, task, True) for model in ("base_rate", "lr", "xgboost") for task in ("handover", "takeover")
    }


def test_a_model_that_cannot_be_fitted_fails_the_run_and_stops_no_other(frozen):
    arguments = ("--model", "baton_plus", "--option", "features=pose", "--task", "takeover", "--quick")
    assert "pose" in frozen("train", "v1", *arguments, code=1).err
    told = cause(execute_again(frozen, "train"))
    assert "baton_plus" in told and "pose" in told and str(frozen.path) not in told
    passed, said = checks(frozen, "models", "complete")["v1"]
    assert not passed and "baton_plus" in said

    unfit = {"model": "baton_plus", "task": "takeover", "quick": True, "options": {"features": "pose"}}
    assert not launch(frozen, "train", "v1", models={"runs": [unfit, PRIOR]}).success
    assert shown(frozen, "models", "v1")["runs"] == 2 and stale(frozen) == {"metrics": ["v1"]}
    assert "xgbost" in cause(launch(frozen, "train", "v1", models={"runs": [PRIOR | {"model": "xgbost"}]}))


def test_a_study_is_quick_by_default_repeats_its_request_and_reaches_the_metrics(frozen, monkeypatch):
    tiny = replace(STUDIES["main"], rows=STUDIES["main"].rows[:1], columns=STUDIES["main"].columns[:1], against=None)
    for name in STUDIES:
        monkeypatch.setitem(STUDIES, name, tiny)
    tables = frozen.path / "versions/v1/runs/studies"
    frozen("study", "main", "v1", "--quick")
    assert execute_again(frozen, "study").success
    assert [file.name for file in tables.glob("*.md")] == ["main-quick.md"]
    assert shown(frozen, "metrics", "v1")["dagster/row_count"] == frozen.one("SELECT count(*) FROM metrics")

    with open_instance(frozen.home) as instance:
        before = dg.evaluate_automation_conditions(definitions := build_definitions(frozen.home), instance)
    assert launch(frozen, "study", "v1").success
    assert {file.stem for file in tables.glob("*.md")} == {f"{name}-quick" for name in STUDIES}
    assert shown(frozen, "studies", "v1")["path"] == "HOME/versions/v1/runs/studies"
    assert stale(frozen) == {"metrics": ["v1"]}
    with open_instance(frozen.home) as instance:
        due = dg.evaluate_automation_conditions(definitions, instance, cursor=before.cursor)
    assert due.get_requested_partitions(dg.AssetKey("metrics")) == {"v1"}


def test_a_release_shows_its_path_and_can_be_made_again_but_never_as_another_tier(frozen, tmp_path):
    for _ in range(2):
        assert launch(frozen, "release_version", "v1").success
        assert (frozen.path / shown(frozen, "release", "v1")["path"].removeprefix("HOME/") / "README.md").exists()
    for_ada = ("--recipient", "Ada Lovelace", "--purpose", "a thesis", "--identity-check", "her passport")
    frozen("release", "v1", "--tier", "restricted", *for_ada, "--out", tmp_path / "for her", code=None)
    assert last_run(frozen, "release_version").run_config["ops"]["release"]["config"]["tier"] == "restricted"
    assert "kept its out, recipient, purpose, identity_check" in cause(execute_again(frozen, "release_version"))
    assert not files_holding(frozen.path / "dagster", "Lovelace", "a thesis", "passport", "for her")


def test_a_report_shows_its_path(frozen):
    frozen("report", "v1")
    assert shown(frozen, "report", "v1")["path"] == "HOME/versions/v1/runs/report/report.html"


def test_a_version_with_a_wrong_name_is_told_the_rule_and_leaves_no_partition(baton):
    assert "letters, digits" in cause(launch(baton, "freeze", "2027/spring"))
    with open_instance(baton.home) as instance:
        assert instance.get_dynamic_partitions("versions") == []


def test_in_a_backfill_each_version_inherits_from_the_one_before(frozen, tmp_path, monkeypatch):
    from baton_assets.defs.assets import versions

    frozen("ingest", write_fleet(tmp_path / "in", [6], [0], seconds=120), "--consent", "x")
    planned, plan = threading.Event(), versions.plan_version

    def slowly(*arguments):
        made = plan(*arguments)
        if not planned.is_set():
            planned.set()
            time.sleep(1)
        return made

    monkeypatch.setattr(versions, "plan_version", slowly)
    first = threading.Thread(target=launch, args=(frozen, "freeze", "v2"))
    first.start()
    assert planned.wait(120) and launch(frozen, "freeze", "v3").success
    first.join()
    for asset in ("version_manifest", "benchmark"):
        assert [shown(frozen, asset, name)["parent"] for name in ("v2", "v3")] == ["v1", "v2"]


@pytest.mark.parametrize("kind", [PermissionError, ValueError])
def test_no_error_reaches_dagster_unscrubbed(frozen, monkeypatch, kind):
    path = frozen.path / "inbox" / "Mary Ann" / device(0) / "rlog.zst"

    def fail(*_, **__):
        try:
            path.read_bytes()
        except OSError as first:
            raise kind(f"{path}: out of reach") from first

    monkeypatch.setattr("baton_assets.defs.assets.routes.refresh", fail)
    monkeypatch.setattr("baton_assets.defs.automation.accept_requests", fail)
    assert "rlog.zst" in cause(launch(frozen, "ingest"))
    with pytest.raises(dg.Failure, match=r"rlog\.zst") as failed:
        tick(frozen, "withdrawal_requests")
    assert failed.value.__context__ is None and failed.value.__cause__ is None and device(0) not in str(failed.value)
    assert not files_holding(frozen.path / "dagster", device(0), "Mary Ann")
