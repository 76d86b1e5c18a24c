"""A full `xgboost` run of three seeds: its CPU time and quality beside the whole grid's, and its time on a GPU.

On a CPU the reference is the protocol: each seed searches the whole grid for itself. On a GPU it searches for the first
seed only, which counts three times. The fleets are simulated, and the stepwise search was not tuned on them.
"""

import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
from sklearn.metrics import average_precision_score, f1_score
from xgboost import XGBClassifier

from baton_assets.recordings.simulator import PAPER
from baton_models import Benchmark, Examples, Job, RunSpec
from baton_models.baselines import xgboost
from baton_models.spec import SEEDS
from baton_models.support.machine import Share, limited_to, share
from baton_models.training.registry import Fitted
from baton_models.trees import boosting, fitting, search
from benchmarks.figures import Figure, Skipped, cpu_seconds, wall_seconds
from tests.models.baselines.fleets import simulated_version

FLEETS = {
    # An hour of driving has fifteen times as many windows for this task, and each round grows seven trees.
    "action": replace(PAPER.resized(20), hours=0.7, seed=106),
    "takeover": replace(PAPER.resized(50), seed=104),
    "handover": replace(PAPER.resized(50), seed=105),
}


def version_for(task: str, scratch: Path, large: bool) -> Benchmark:
    fleet = replace(PAPER, seed=FLEETS[task].seed) if large and task != "action" else FLEETS[task]
    return Benchmark(simulated_version(scratch / task, replace(fleet, thinned_share=1)))


def measure(scratch: Path, large: bool) -> Iterator[Figure | Skipped]:
    for task in FLEETS:
        yield from on_the_cpu(bench := version_for(task, scratch, large), task)
    yield from on_a_gpu(bench, task) if boosting.has_gpu() else [Skipped("trees on a GPU", "there is none", "5×")]


def on_the_cpu(bench: Benchmark, task: str) -> Iterator[Figure]:
    def run(seeds: tuple[int, ...] = (), **options: object) -> tuple[float, list[Fitted]]:
        jobs, fits = _jobs(bench, RunSpec(model="xgboost", task=task, seeds=seeds, options=options)), list[Fitted]()
        with limited_to(Share(share().cores, gpu=False)):
            return cpu_seconds(lambda: fits.extend(xgboost.fit_seeds(jobs))), fits

    def scores(fits: list[Fitted]) -> list[float]:
        test = Examples(bench, RunSpec(model="xgboost", task=task), bench.windows(task, "test"))
        each = (xgboost.predict(fit, test) for fit in fits)
        if task == "action":
            return [f1_score(test.labels, one.argmax(axis=1), average="macro") for one in each]
        return [average_precision_score(test.labels, one) for one in each]

    def by_the_protocol(seed: int) -> tuple[float, list[Fitted]]:
        with patch.object(fitting, "SEARCH_SEED", seed):
            return run((seed,), search="grid")

    (seconds, stepwise), grids = run(), list(map(by_the_protocol, SEEDS))
    grid_s, whole = sum(own_s for own_s, _ in grids), [fit for _, [fit] in grids]
    path = f"xgboost, {task}, {whole[0].chosen['training_windows']:,} simulated windows"
    reference = "the whole grid for each seed"
    yield Figure(path, "CPU s", seconds, grid_s, reference, "5×")
    losses = (np.mean([fit.chosen["val_loss"] for fit in fits]) for fits in (stepwise, whole))
    yield Figure(path, "val loss", *losses, reference, "within 1.5%")
    ours, theirs = scores(stepwise), scores(whole)
    spread = f"within the seeds' {min(theirs):.4f} to {max(theirs):.4f}"
    yield Figure(path, "test score", np.mean(ours), np.mean(theirs), reference, spread, lower_is_better=False)


def on_a_gpu(bench: Benchmark, task: str) -> Iterator[Figure]:
    jobs, plan = _jobs(bench, RunSpec(model="xgboost", task=task)), fitting.FULL
    train, val = jobs[0].train, jobs[0].val
    fixed = fitting.objective(train) | {"max_bin": fitting.MAX_BIN, "device": "cuda", "n_estimators": plan.max_trees}

    def stock(point: search.Point, seed: int) -> float:
        classifier = XGBClassifier(**fixed, **point, early_stopping_rounds=plan.patience, random_state=seed)
        classifier.fit(train.statistics, train.labels, eval_set=[(val.statistics, val.labels)], verbose=False)
        return classifier.best_score

    start = time.perf_counter()
    best = min(search.points(plan.grid), key=lambda point: stock(point, 42))
    for number in range(plan.refits):
        stock(best, 42 + 1000 * number)
    looped_s = 3 * (time.perf_counter() - start)
    for name in search.SEARCHES:
        own = _jobs(bench, RunSpec(model="xgboost", task=task, options={"search": name}))
        seconds = wall_seconds(lambda: list(xgboost.fit_seeds(own)))  # noqa: B023
        path = f"xgboost on a GPU, search={name}, {task}, {len(train):,} simulated windows"
        yield Figure(path, "s", seconds, looped_s, 'a loop over XGBClassifier(device="cuda") for each seed', "5×")


def _jobs(bench: Benchmark, spec: RunSpec) -> list[Job]:
    """With the statistics read already, so that no side pays for that."""
    train, val = (Examples(bench, spec, bench.windows(spec.task, part)) for part in ("train", "val"))
    assert len(train.statistics) and len(val.statistics)
    return [Job(spec, seed, train, val) for seed in spec.seeds]
