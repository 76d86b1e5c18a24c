"""A researcher's paths: folds, a paired comparison, errors, and a new drive against real time.

`python -m benchmarks.researcher VERSION_DIR RECORDING` runs them on a version of your own, which gains the runs.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from baton_assets.prediction.drives import predict
from baton_assets.recordings.discovery import find
from baton_models import Benchmark, RunSpec, runs
from baton_models.analysis.comparing import compare_sides
from baton_models.analysis.errors import find_errors, fold_alarms
from baton_models.analysis.importance import channel_importance
from baton_models.analysis.sides import run_side
from baton_models.training.examples import Examples
from baton_models.training.predicting import predictions, require_independent
from benchmarks.commands import baton
from benchmarks.figures import Figure, cpu_seconds
from benchmarks.table import HEADER, row

TASK, FOLDS = "anticipation", 5


def measure(scratch: Path, large: bool) -> list[Figure]:
    size = ("--preset", "paper") if large else ("--routes", 20, "--hours", 2, "--drivers", 20)
    baton("simulate", scratch / "fleet", *size, "--plain")
    baton("ingest", scratch / "fleet", "--consent", "simulated", "--home", scratch / "home")
    baton("freeze", "v1", "--home", scratch / "home")
    return list(figures(scratch / "home" / "versions" / "v1", Path(find(scratch / "fleet")[0].path)))


def figures(version: Path, recording: Path) -> Iterator[Figure]:
    bench = Benchmark(version)
    size = f"{bench.routes['duration_s'].sum() / 3600:.0f} h"
    fixed, folded = (
        [RunSpec(model=name, task=TASK, quick=True, folds=k) for name in ("xgboost", "lr")] for k in (None, FOLDS)
    )
    spec = fixed[0]
    costs = {
        one: cpu_seconds(lambda one=one: (runs.train(version, one), runs.score(version, one)))
        for one in (*fixed, *folded)
    }
    yield Figure(
        f"quick xgboost in {FOLDS} folds, fitted and scored, {size}",
        "CPU s",
        costs[folded[0]],
        costs[spec],
        "one split",
    )
    yield from _comparisons(bench, size, fixed, folded)

    scored, model = runs.scored_seed(version, spec, "continuous"), runs.load_model(version, spec)
    test = scored.filter(part="test")
    yield Figure(
        f"misses and false alarms, {size}", "CPU s", cpu_seconds(lambda: find_errors(test, fold_alarms(scored, 5)))
    )
    yield Figure(
        f"the inputs that matter, {size}", "CPU s", cpu_seconds(lambda: channel_importance(bench, model, test))
    )
    examples, asked = Examples(bench, spec, test.drop("score")), []
    asking = cpu_seconds(lambda: asked.append(predictions(model.fitted, examples)))
    checking = cpu_seconds(lambda: require_independent(model.fitted, examples, asked[0]))
    yield Figure(f"a plug-in's shortcut check, {size}", "CPU s", checking, asking, "predicting the test part")

    end_s = predict(version, recording, spec).table["end_s"].to_numpy()
    seconds = cpu_seconds(lambda: predict(version, recording, spec))
    yield Figure(
        "a new drive, from its files to alarms", "CPU s", seconds, float(end_s.max()), "the drive's own seconds"
    )


def _comparisons(bench: Benchmark, size: str, fixed: list[RunSpec], folded: list[RunSpec]) -> Iterator[Figure]:
    for sampling in ("sampled", "continuous"):
        found = []

        def compare(specs: list[RunSpec], sampling: str = sampling, found: list = found) -> None:
            sides = (run_side(bench, spec, sampling) for spec in specs)
            found.append(compare_sides(bench, specs[0].window_choice | {"sampling": sampling}, *sides))

        one, every = cpu_seconds(lambda: compare(fixed)), cpu_seconds(lambda: compare(folded))
        yield Figure(f"a paired comparison in folds, {sampling}, {size}", "CPU s", every, one, "one split")
        events = [result.table.filter(metric="events")["a"].item() for result in found]
        yield Figure(
            f"{TASK} events scored in folds, {sampling}", "events", events[1], events[0], "one split", "", False
        )
        for what, tables in (
            ("xgboost's AUPRC", [one.each[0] for one in found]),
            ("xgboost less lr", [one.table for one in found]),
        ):
            widths = [table.select(pl.col("high") - pl.col("low"))[0, 0] for table in tables]
            if None not in widths:
                yield Figure(f"interval of {what} in folds, {sampling}", "width", widths[1], widths[0], "one split")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("version", type=Path)
    parser.add_argument("recording", type=Path)
    print(HEADER)
    for figure in figures(**vars(parser.parse_args())):
        print(row(figure), flush=True)
