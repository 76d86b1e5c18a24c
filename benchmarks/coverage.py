"""How often a 95% interval holds the truth: `python -m benchmarks.coverage` prints the table of docs/metrics.md.

A fleet is drawn at the level of window features, so that hundreds can be fitted. Its drivers differ in how long they
drive, how often they take over, and how plainly they show it. The truth is what the very models that were fitted on
the fleet score on thousands of new drivers.
"""

import argparse
from collections.abc import Sequence

import numpy as np
import polars as pl

from baton_models.loader.folds import fold_splits
from baton_models.metrics.bootstrap import paired, summarise
from baton_models.metrics.measure import measure_headline
from baton_models.metrics.ranking import auprc
from baton_models.schema.recipe import Splits
from baton_models.support.markdown import markdown_table

FEATURES = ("cue", "weak_cue", "noise")
MODELS = (("cue", "weak_cue", "noise"), ("cue", "noise"))
FOLDS, NEW_DRIVERS, WINDOWS_AN_EVENT = 5, 4000, 3


def fleet(drivers: int, random: np.random.Generator) -> pl.DataFrame:
    """A row for each window. As in the paper's fleet, a few drivers give much of the driving."""
    size = random.lognormal(0, 1, drivers).clip(max=15)
    events = random.poisson(4 * size * random.lognormal(0, 0.4, drivers))
    negatives = 1 + random.poisson(60 * size)
    of_event = np.repeat(np.arange(drivers), events)
    who = np.r_[of_event.repeat(WINDOWS_AN_EVENT), np.repeat(np.arange(drivers), negatives)]
    label = np.arange(len(who)) < WINDOWS_AN_EVENT * len(of_event)
    plainness = random.normal((1.3, 0.7, 0), (0.4, 0.3, 0), (drivers, 3))
    values = random.normal(0, 0.3, (drivers, 3))[who] + random.normal(size=(len(who), 3))
    values[label] += (plainness[of_event] + random.normal(0, 0.6, (len(of_event), 3))).repeat(WINDOWS_AN_EVENT, axis=0)
    ids = pl.Series(who).cast(pl.String)
    return pl.DataFrame(values, FEATURES).with_columns(label=label.astype(np.int8), contributor_id=ids, route_id=ids)


def fit(train: pl.DataFrame, features: Sequence[str]) -> pl.Expr:
    """Least squares, as an expression that scores any windows."""
    inputs = train.select(*features, one=1.0).to_numpy()
    *weights, bias = np.linalg.lstsq(inputs, train["label"].to_numpy())[0]
    return pl.sum_horizontal(pl.col(name) * weight for name, weight in zip(features, weights, strict=True)) + bias


def trial(drivers: int, seed: int, new: pl.DataFrame) -> list[dict[str, object]]:
    windows = fleet(drivers, np.random.default_rng([drivers, seed]))
    routes = windows.group_by("route_id", "contributor_id").agg(takeovers=pl.sum("label") // 3, handovers=0)
    placed = windows.join(fold_splits(routes, "cross_driver", FOLDS, Splits()), on="route_id")
    rows = []
    for split, folds in (("one split", [0]), (f"{FOLDS} folds", range(FOLDS))):
        measures, truths = [], []
        for features in MODELS:
            models = {fold: fit(placed.filter(fold=fold, part="train"), features) for fold in folds}
            tests = (placed.filter(fold=fold, part="test").with_columns(score=model) for fold, model in models.items())
            measures.append([measure_headline(pl.concat(tests).drop([] if len(models) > 1 else "fold"))])
            turn = pl.col("turn") % len(models)
            scores = new.select(pl.coalesce(pl.when(turn == fold).then(model) for fold, model in models.items()))
            truths.append(auprc(new["label"].to_numpy(), scores.to_series().to_numpy()))
        found = {"AUPRC": (summarise(measures[0]), truths[0]), "difference": (paired(*measures), truths[0] - truths[1])}
        for what, (table, truth) in found.items():
            low, high = table["low", "high"].row(0)
            held = {} if low is None else {"holds": low <= truth <= high, "width": high - low}
            rows.append({"drivers": drivers, "split": split, "of": what} | held)
    return rows


def new_drivers(count: int = NEW_DRIVERS) -> pl.DataFrame:
    return fleet(count, np.random.default_rng(0)).with_columns(turn=pl.col("route_id").cast(pl.Int64))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fleets", type=int, default=200, help="how many of each size")
    parser.add_argument("--first-seed", type=int, default=0)
    arguments, new = parser.parse_args(), new_drivers()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.fleets)
    trials = pl.DataFrame([row for drivers in (30, 127) for seed in seeds for row in trial(drivers, seed, new)])
    table = trials.group_by("drivers", "split", "of", maintain_order=True).agg(pl.mean("holds", "width"))
    rows = [[*map(str, keys), f"{holds:.0%}", f"{width:.3f}"] for *keys, holds, width in table.rows()]
    print(markdown_table(["drivers", "scored on", "interval of", "holds the truth", "mean width"], rows))


if __name__ == "__main__":
    main()
