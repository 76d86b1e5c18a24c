"""A full `xgboost` run of three seeds beside the protocol's, in which each seed searches the whole grid with XGBoost.

The fleets are simulated, and nothing was tuned on them. `--large` adds two of the paper's size, on which the reference
takes three hours.
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.metrics import average_precision_score, f1_score, log_loss

from baton_assets.recordings.simulator import PAPER, Fleet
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
ACTION_POINT = {"max_depth": 8, "min_child_weight": 20, "colsample_bytree": 0.6, "learning_rate": 0.03}


def measure(scratch: Path, large: bool) -> Iterator[Figure | Skipped]:
    def version(fleet: Fleet) -> Benchmark:
        return Benchmark(simulated_version(scratch / str(fleet.seed), replace(fleet, thinned_share=1)))

    for task, fleet in FLEETS.items():
        yield from on_the_cpu(bench := version(fleet), task)
    if large:
        yield from one_action_fit(version(replace(PAPER, seed=112)))
        yield from on_the_cpu(bench := version(replace(PAPER, seed=111)), "takeover")
    yield from on_a_gpu(bench, "takeover") if boosting.has_gpu() else [Skipped("trees on a GPU", "there is none", "5×")]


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

    (seconds, fits), (protocol_s, protocol) = run(), run(**PROTOCOL)
    path, reference = f"xgboost, {task}, {fits[0].chosen['training_windows']:,} simulated windows", "the protocol"
    yield Figure(path, "CPU s", seconds, protocol_s, reference, "5×")
    losses = (np.mean(list(map(val_loss, each))) for each in (fits, protocol))
    yield Figure(path, "val loss", *losses, reference, "within 1.5%")
    ours, theirs = ([_score(test, xgboost.predict(fit, test)) for fit in each] for each in (fits, protocol))
    spread = f"within the seeds' {min(theirs):.4f} to {max(theirs):.4f}"
    yield Figure(path, "test score", np.mean(ours), np.mean(theirs), reference, spread, lower_is_better=False)


def one_action_fit(bench: Benchmark) -> Iterator[Figure]:
    """At the paper's size the protocol takes days for this task, so each side grows one of its fits to the end."""
    job = _jobs(bench, RunSpec(model="xgboost", task="action"))[0]
    test = Examples(bench, job.spec, bench.windows("action", "test"))
    tables = fitting.tables(job.train, job.val, lambda examples: examples.statistics)
    fixed = fitting.objective(job.train) | {"max_bin": fitting.MAX_BIN, "device": "cpu"}

    def figures(name: str) -> tuple[float, float | None, float]:
        fits = list[boosting.Fit]()
        with Grower(fixed, *tables, fitting.FULL.max_trees, fitting.FULL.patience, name) as grower:
            seconds = cpu_seconds(lambda: fits.append(grower.grow(ACTION_POINT, job.seed)))
        scores = boosting.predict(boosting.to_bytes(fits[0]), test.statistics)
        return seconds, fits[0].val_loss, _score(test, scores)

    seconds, losses, scores = zip(*map(figures, fitting.GROWERS), strict=True)
    path = f"one fit, action, {len(job.train):,} simulated windows"
    yield Figure(path, "CPU s", *seconds, "XGBoost", "5×")
    yield Figure(path, "val loss", *losses, "XGBoost", "within 1.5%")
    yield Figure(path, "test score", *scores, "XGBoost", lower_is_better=False)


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


def _score(test: Examples, scores: np.ndarray) -> float:
    if test.form == "action":
        return f1_score(test.labels, scores.argmax(axis=1), average="macro")
    return average_precision_score(test.labels, scores)
