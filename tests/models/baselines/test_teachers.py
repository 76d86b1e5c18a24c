from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

from baton_models import Benchmark, RunSpec
from baton_models.schema.channels import group
from baton_models.schema.tasks import INPUT_SETS
from baton_models.support.errors import UsageError
from baton_models.support.files import read_table, write_table
from baton_models.trees import teachers
from tests.models.baselines.planted import auroc_by_carrier, fitted, job, predict, shuffled

torch = pytest.importorskip("torch")

from baton_models.neural import classifier
from baton_models.neural.hardware import device

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("small_steps")]

STUDENTS = ("lcat", "lcat_distilled", "lcat_privileged")


def test_folds_are_whole_routes(planted):
    windows = planted.windows("anticipation", "train")
    folds = windows.with_columns(fold=teachers.folds(windows, 42))
    assert folds["fold"].n_unique() == 5
    assert folds.select("route_id", "fold").n_unique() == windows["route_id"].n_unique()


def test_a_teacher_scores_no_route_that_it_was_fitted_on(planted):
    """Trees fit shuffled labels well, so scores from trees that had seen them would give them away."""
    one = job(planted, "lcat_distilled", "anticipation", options={"features": ""})
    one = replace(one, train=shuffled(one.train.at_most(500)), val=replace(one.val, windows=one.val.windows.clear()))
    assert roc_auc_score(one.train.labels, teachers.teach(one)) == pytest.approx(0.5, abs=0.1)


def test_only_the_privileged_teacher_reads_the_drivers_inputs(planted):
    one = job(planted, "lcat_privileged", "anticipation", options={"features": ""})
    plain, privileged = (auroc_by_carrier(one.train, teachers.teach(one, how)) for how in (False, True))
    assert plain["steeringTorque"] < 0.75 < 0.85 < privileged["steeringTorque"]


@pytest.mark.parametrize("model", STUDENTS)
@pytest.mark.parametrize("task", ["anticipation", "takeover"])
def test_a_student_is_refused_a_wider_input_set(model, task):
    assert RunSpec(model=model, task=task).channels == list(INPUT_SETS["anticipation_safe"])
    with pytest.raises(UsageError):
        RunSpec(model=model, task=task, inputs="leak_safe")


def test_a_privileged_student_runs_without_the_withheld_channels(planted, version):
    fit, test = fitted(planted, "lcat_privileged", None)
    stripped = Benchmark(version)
    for route_id in test.windows["route_id"].unique():
        for table in ("grid", "statistics"):
            file = stripped.folder.file(table, route_id)
            withheld = [f"^{name}(_.*)?$" for name in (*group("override"), *group("automation"))]
            write_table(file, read_table(file).select(pl.exclude(withheld)))
    assert np.array_equal(predict(fit, replace(test, bench=stripped)), predict(fit, test))


def test_the_teacher_weighs_eight_times_and_never_reaches_the_network(planted):
    seen = []

    def network(batch):
        seen.extend(batch)
        return batch["signals"]

    values = {"signals": [[2.0]], "label": [0.0], "teacher": [0.25]}
    batch = {name: torch.tensor(value, device=device()) for name, value in values.items()}
    loss = classifier.loss_for(job(planted, "lcat", "anticipation").train)(network, batch)
    p = 1 / (1 + np.exp(-2))
    assert loss.item() == pytest.approx(-np.log(1 - p) - 8 * (0.25 * np.log(p) + 0.75 * np.log(1 - p)), rel=1e-5)
    assert seen == ["signals"]
