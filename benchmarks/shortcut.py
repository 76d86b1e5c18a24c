"""The shortcut in `sampled`: `python -m benchmarks.shortcut VERSION_DIR` prints the tables of docs/metrics.md."""

import argparse
from pathlib import Path

import polars as pl

from baton_models import Benchmark, Examples, Job, RunSpec
from baton_models.baselines import xgboost
from baton_models.schema.recipe import TOLERANCE_S
from baton_models.tables import KINDS, SAMPLINGS


def shows_transition(bench: Benchmark, windows: pl.DataFrame) -> pl.Series:
    """Whether an event of either kind lies within each window."""
    events = bench.folder.scan("events", bench.routes["route_id"]).select("route_id", "time_s").collect().sort("time_s")
    ends = windows.select("route_id", last_s=pl.col("end_s") - TOLERANCE_S).with_row_index().sort("last_s")
    latest = ends.join_asof(events, left_on="last_s", right_on="time_s", by="route_id", check_sortedness=False).sort(
        "index"
    )
    # An event at the window's first instant doesn't count: the window then holds the new state alone.
    return (latest["last_s"] - latest["time_s"] < bench.info.recipe.windows.length_s - 2 * TOLERANCE_S).fill_null(False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("version", type=Path, help="a version's folder")
    bench = Benchmark(parser.parse_args().version)
    print(f"{bench}\n\n| task | sampling | positives that show a transition | negatives that do |\n|{' --- |' * 4}")
    for task in KINDS:
        for sampling in SAMPLINGS:
            windows = bench.windows(task, part=None, sampling=sampling)
            shown = [shows_transition(bench, windows.filter(label=label)) for label in (1, 0)]
            cells = [f"{one.to_numpy().mean():.1%} of {len(one):,}" for one in shown]
            print(f"| {task} | {sampling} | {' | '.join(cells)} |")
    print("\n| task | test windows | base rate | AUPRC | 95% interval | AUROC |\n|" + " --- |" * 6)
    for task in KINDS:
        spec = RunSpec(model="xgboost", task=task, quick=True)
        train, val = (Examples(bench, spec, bench.windows(task, part)) for part in ("train", "val"))
        fitted = xgboost.fit(Job(spec, 42, train, val))
        sampled, continuous = (bench.windows(task, sampling=sampling) for sampling in SAMPLINGS)
        without = sampled.filter(~shows_transition(bench, sampled))
        for name, windows in (
            ("sampled", sampled),
            ("sampled, less those windows", without),
            ("continuous", continuous),
        ):
            scores = bench.evaluate(windows, xgboost.predict(fitted, Examples(bench, spec, windows)))
            figures = (scores["base_rate"], *scores.table.filter(metric="auprc").row(0)[1:4], scores["auroc"])
            base, auprc, low, high, auroc = ("null" if figure is None else f"{figure:.3f}" for figure in figures)
            print(f"| {task} | {name} | {base} | {auprc} | {low} to {high} | {auroc} |")


if __name__ == "__main__":
    main()
