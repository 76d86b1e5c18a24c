"""XGBoost's grid and refits, beside a loop over XGBClassifier.fit."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from baton_assets.recordings.simulator import Fleet, plan_fleet, simulate_drive
from baton_models import Benchmark, Examples, RunSpec
from baton_models.trees import fitting
from benchmarks.figures import Figure, wall_seconds
from tests.models.literal import looped_search
from tests.version_folders import build_version


def measure(scratch: Path, large: bool) -> list[Figure]:
    """The small run takes a part of the grid. With as many bins, both sides must give the same choice and scores."""
    routes = plan_fleet(Fleet(seed=0, routes=32, hours=8.0, drivers=16))
    bench = Benchmark(build_version(scratch / "v", 16, 2, lambda number: simulate_drive(routes[number]).streams))
    spec = RunSpec(model="xgboost", task="takeover")
    train, val = (Examples(bench, spec, bench.windows("takeover", part)) for part in ("train", "val"))
    plan = fitting.FULL if large else replace(fitting.FULL, grid=fitting.FULL.grid[::-11], refits=3)
    fixed, arrays = (
        fitting.objective(train) | fitting.OPTIONS,
        ((train.statistics, train.labels), (val.statistics, val.labels)),
    )
    fits, same, stock, cores = [], [], [], pl.thread_pool_size()
    baton = wall_seconds(lambda: fits.extend(fitting.search(plan, fixed, (*arrays[0], None), arrays[1], 42)))
    reference = wall_seconds(lambda: same.extend(looped_search(plan, fixed, *arrays, 42, cores)))
    for fit, classifier in zip(fits, same, strict=True):
        assert fit.parameters.items() <= classifier.get_params().items()
        np.testing.assert_allclose(
            fit.booster.inplace_predict(val.statistics), classifier.predict_proba(val.statistics)[:, 1], 1e-5
        )
    default = wall_seconds(lambda: stock.extend(looped_search(plan, fitting.objective(train), *arrays, 42, cores)))
    path = f"{len(plan.grid)} grid points and {plan.refits} refits, {len(train):,} simulated windows, {cores} cores"
    return [
        Figure(path, "s", baton, reference, "a loop over XGBClassifier.fit: the same choice and scores", "2×"),
        Figure(path, "s", baton, default, "that loop with its default of 256 bins, not Baton's 64: other trees"),
    ]
