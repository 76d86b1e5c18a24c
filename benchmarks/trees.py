"""A full `xgboost` run of three seeds beside the protocol's, in which each seed searches the whole grid with XGBoost.

The fleets are simulated, and nothing was tuned on them. With `--large`, those for the transitions have the paper's
size, and the reference takes hours.
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.metrics import average_precision_score, f1_score, log_loss

from baton_assets.recordings.simulator import PAPER
from baton_models import Benchmark, Examples, Job, RunSpec
from baton_models.baselines import xgboost
from baton_models.spec import SEEDS
from baton_models.support.machine import Share, limited_to, share
from baton_models.training.registry import Fitted
from baton_models.trees import boosting, fitting, search
from baton_models.trees.boosting import Grower
from benchmarks.figures import Figure, Skipped, cpu_seconds, wall_seconds
from tests.models.baselines.fleets import simulated_version
from tests.models.literal import looped_search

FLEETS = {
    # An hour of driving has fifteen times as many windows for this task, and each round grows seven trees.
    "action": replace(PAPER.resized(20), hours=0.7, seed=110),
    "handover": replace(PAPER.resized(50), seed=109),
    "takeover": replace(PAPER.resized(50), seed=108),
}
PROTOCOL = {"search": "grid", "grower": "xgboost"}


def version_for(task: str, scratch: Path, large: bool) -> Benchmark:
    fleet = replace(PAPER, seed=FLEETS[task].seed) if large and task != "action" else FLEETS[task]
    return Benchmark(simulated_version(scratch / task, replace(fleet, thinned_share=1)))


def measure(scratch: Path, large: bool) -> Iterator[Figure | Skipped]:
    for task in FLEETS:
        yield from on_the_cpu(bench := version_for(task, scratch, large), task)
    yield action_rounds(bench)
    yield from on_a_gpu(bench, task) if boosting.has_gpu() else [Skipped("trees on a GPU", "there is none", "5×")]


def on_the_cpu(bench: Benchmark, task: str) -> Iterator[Figure]:
    """A seed's val loss and test score are those of the model that it stores, which is the mean of five fits."""
    spec = RunSpec(model="xgboost", task=task)
    val, test = (Examples(bench, spec, bench.windows(task, part)) for part in ("val", "test"))

    def run(**options: object) -> tuple[float, list[Fitted]]:
        jobs, fits = _jobs(bench, spec.with_options(options)), list[Fitted]()
        with limited_to(Share(share().cores, gpu=False)):
            return cpu_seconds(lambda: fits.extend(xgboost.fit_seeds(jobs))), fits

    def val_loss(fit: Fitted) -> float:
        return log_loss(val.labels, xgboost.predict(fit, val).astype("f4"), labels=range(max(val.outputs, 2)))

    def test_score(fit: Fitted) -> float:
        scores = xgboost.predict(fit, test)
        if task == "action":
            return f1_score(test.labels, scores.argmax(axis=1), average="macro")
        return average_precision_score(test.labels, scores)

    (seconds, fits), (protocol_s, protocol) = run(), run(**PROTOCOL)
    path, reference = f"xgboost, {task}, {fits[0].chosen['training_windows']:,} simulated windows", "the protocol"
    yield Figure(path, "CPU s", seconds, protocol_s, reference, "5×")
    losses = (np.mean(list(map(val_loss, each))) for each in (fits, protocol))
    yield Figure(path, "val loss", *losses, reference, "within 1.5%")
    ours, theirs = (list(map(test_score, each)) for each in (fits, protocol))
    spread = f"within the seeds' {min(theirs):.4f} to {max(theirs):.4f}"
    yield Figure(path, "test score", np.mean(ours), np.mean(theirs), reference, spread, lower_is_better=False)


def action_rounds(bench: Benchmark, rounds: int = 10) -> Figure:
    """At the paper's size the protocol takes days for this task, so only the first rounds at each depth are timed."""
    job = _jobs(bench, RunSpec(model="xgboost", task="action"))[0]
    tables = fitting.tables(job.train, job.val, lambda examples: examples.statistics)
    fixed = fitting.objective(job.train) | {"max_bin": fitting.MAX_BIN, "device": "cpu"}
    points = search.points({**fitting.FULL.grid, "min_child_weight": [5], "learning_rate": [0.05]})

    def seconds(name: str) -> float:
        with Grower(fixed, *tables, rounds, rounds, name) as own:
            return cpu_seconds(lambda: [own.grow(point, job.seed) for point in points]) / rounds / len(points)

    path = f"a round of trees, action, {len(job.train):,} simulated windows"
    return Figure(path, "CPU s", seconds("baton"), seconds("xgboost"), "XGBoost")


def on_a_gpu(bench: Benchmark, task: str) -> Iterator[Figure]:
    """The reference runs for the first seed only, which counts three times."""
    first = _jobs(bench, RunSpec(model="xgboost", task=task))[0]
    fixed = fitting.objective(first.train) | {"max_bin": fitting.MAX_BIN, "device": "cuda"}
    tables = [(examples.statistics, examples.labels) for examples in (first.train, first.val)]
    looped_s = len(SEEDS) * wall_seconds(lambda: looped_search(fitting.FULL, fixed, *tables, first.seed, share().cores))
    for name in search.SEARCHES:
        own = _jobs(bench, RunSpec(model="xgboost", task=task, options={"search": name}))
        seconds = wall_seconds(lambda: list(xgboost.fit_seeds(own)))  # noqa: B023
        path = f"xgboost on a GPU, search={name}, {task}, {len(first.train):,} simulated windows"
        yield Figure(path, "s", seconds, looped_s, 'a loop over XGBClassifier(device="cuda") for each seed', "5×")


def _jobs(bench: Benchmark, spec: RunSpec) -> list[Job]:
    """With the statistics read already, so that no side pays for that."""
    train, val = (Examples(bench, spec, bench.windows(spec.task, part)) for part in ("train", "val"))
    assert len(train.statistics) and len(val.statistics)
    return [Job(spec, seed, train, val) for seed in spec.seeds]
