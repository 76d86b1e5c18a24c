import sys

import pytest

from baton_models import RunSpec
from baton_models.model_lookup import baseline_names
from baton_models.studies.catalogue import STUDIES
from baton_models.studies.running import plan_studies, plan_studies_ahead
from baton_models.training.registry import find_model
from baton_models.work import progress
from baton_models.work.costs import Cost, cost, windows_in
from baton_models.work.planning import Hardware, Plan, Task, plan_fits
from tests.homes import Cli

pytestmark = pytest.mark.slow

pytest.importorskip("torch")

PAPER = windows_in(162.1)
TREES = RunSpec(model="xgboost", task="takeover")


def planned(hardware, *specs):
    return plan_fits([(spec, seed) for spec in specs for seed in spec.seeds], PAPER, hardware)


def test_every_baseline_that_learns_costs_more_than_the_prior():
    def seconds(name):
        return cost(RunSpec(model=name, task=find_model(name).tasks[0]), 3, PAPER).on_cpu_s

    cheap = {name for name in baseline_names() if seconds(name) < 1.5 * seconds("base_rate")}
    assert cheap <= {"base_rate", "openpilot"}


def test_the_estimate_follows_the_work_and_the_hardware():
    grid, quick = (RunSpec(**TREES.model_dump() | one) for one in ({"options": {"search": "grid"}}, {"quick": True}))
    seconds = [planned(Hardware(2, 0), spec).seconds for spec in (quick, TREES, grid)]
    assert 20 * seconds[0] < seconds[1] == pytest.approx(seconds[2] * (36 + 15) / (3 * 36 + 15), rel=0.02)
    assert planned(Hardware(2, 0), TREES.with_options({"grower": "xgboost"})).seconds > 1.5 * seconds[1]
    assert planned(Hardware(4, 0), TREES).seconds == pytest.approx(seconds[1] / 2)


def test_trees_take_an_idle_gpu_and_leave_a_busy_one_to_the_networks():
    networks = [RunSpec(model="lcat", task="anticipation", buffer_s=number) for number in range(20)]
    assert planned(Hardware(16, 1), TREES).tasks[0].on_gpu
    assert [task.on_gpu for task in planned(Hardware(16, 1), TREES, *networks).tasks] == [False] + [True] * 20
    assert not any(task.on_gpu for task in planned(Hardware(16, 0), TREES, *networks).tasks)


def test_a_shared_world_model_is_counted_once():
    specs = (RunSpec(model="latent_wm", task="takeover", horizon_s=horizon_s) for horizon_s in (1, 3))
    first, second = planned(Hardware(2, 0), *specs).tasks
    assert first.cost.on_cpu_s > 10 * second.cost.on_cpu_s


def test_seeds_part_only_to_fill_a_cluster():
    assert [task.seeds for task in planned(Hardware(8, 0), TREES).tasks] == [(42, 123, 7)]
    assert [task.seeds for task in planned(Hardware(8, 0, machines=4), TREES).tasks] == [(42,), (123,), (7,)]


def test_studies_are_planned_before_there_is_a_version():
    small, large, signals = (plan_studies_ahead(list(STUDIES), True, *how) for how in ([1], [160], [160, False]))
    assert small.seconds < large.seconds > signals.seconds
    assert not any(task.spec.needs for task in signals.tasks)


def test_a_plan_without_torch_leaves_the_networks_out_and_says_how_to_get_them(version, monkeypatch):
    monkeypatch.delitem(sys.modules, "baton_models.baselines.gru", raising=False)
    monkeypatch.setitem(sys.modules, "torch", None)
    for plan in (plan_studies_ahead(["multilabel"], True, 1), plan_studies(version, ["multilabel"], True)):
        assert plan.tasks and "gru" not in {task.spec.model for task in plan.tasks}
        assert plan.lines()[-1].startswith("Some runs are left out: torch is missing") and "[neural]" in plan.faults[0]


def test_progress_says_what_is_done_and_corrects_its_estimate(monkeypatch, capsys):
    clock = [0]
    monkeypatch.setattr(progress.time, "monotonic", lambda: clock[0])
    tasks = [Task(TREES, (seed,), Cost(600)) for seed in range(4)]
    shown = progress.Progress(Plan(tasks, Hardware(1, 0)))
    clock[0] = 1800
    shown.finish(tasks[0])
    shown.tick(tasks[1:2])
    clock[0] += 120
    shown.tick(tasks[1:2])
    assert capsys.readouterr().err.splitlines() == [
        "1 run to train, 4 fits in all: about 40 min on 1 core.",
        f"1 of 4 fits in 30 min, about 60 min left. Finished {TREES.key}",
        f"1 of 4 fits in 32 min, about 58 min left. Fitting {TREES.key}",
    ]


def test_the_command_prints_the_missing_work_and_fits_nothing(version, tmp_path):
    baton, asked = Cli(tmp_path / "unused"), ("train", version, "--model", "base_rate", "--task", "takeover", "--quick")
    row, total = baton(*asked, "--folds", "2", "--seed", "1", "--seed", "2", "--plan").out.splitlines()[1:]
    assert "fold-1" in row and total.startswith("1 run to train, 4 fits in all: about ")
    assert "gru-action-rule_free" in baton("study", "multilabel", version, "--plan").out
    assert not (version / "runs").exists()
    baton(*asked)
    assert baton(*asked, "--plan").out == "Nothing is left to fit.\n"
