"""Baton's own model: shallow trees on what changed lately, taught with negatives from all of the driving."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from baton_models.tables import STATISTICS, TRANSITION_TASKS
from baton_models.training import context
from baton_models.training.examples import Examples
from baton_models.training.modalities import wanted_features
from baton_models.training.registry import Fitted, Job, Model
from baton_models.training.shared import input_digest, one_seed, remembered
from baton_models.trees import fitting, trends
from baton_models.trees.cpu_boosting import Table

SHORT_SPANS_S = (0.5, 1, 2)
USUAL_SPAN_S = 20
LONGEST_WAIT_S = 60
EVERY_NEGATIVE = 4
"""Neighbouring continuous windows share nine tenths of their input."""

_TREE = {"max_depth": (3,), "min_child_weight": (5,), "colsample_bytree": (0.12,)}
FULL = fitting.Plan({**_TREE, "learning_rate": (0.05,)}, max_trees=2000, patience=50, refits=5)
UNTUNED = replace(FULL, max_trees=300)
QUICK = fitting.Plan({**_TREE, "learning_rate": (0.2,)}, max_trees=100, patience=10, refits=1)


def fit_seeds(jobs: Sequence[Job]) -> Iterator[Fitted]:
    spec, train, val = (
        jobs[0].spec,
        with_more_negatives(jobs[0].train, "train"),
        with_more_negatives(jobs[0].val, "val"),
    )
    if spec.quick:
        train, val = train.at_most(fitting.QUICK_WINDOWS), val.at_most(fitting.QUICK_WINDOWS)
    before = trends.fit(train)
    for boosted in fitting.fit_tables(
        jobs,
        fitting.as_asked(QUICK if spec.quick else FULL if val.varied else UNTUNED, spec),
        {"objective": "binary:logistic", "max_bin": 32},
        Table(features(before, train), train.labels),
        Table(features(before, val), val.labels) if val.varied else None,
    ):
        yield Fitted(before.files | boosted.files, before.chosen | boosted.chosen)


def predict(fitted: Fitted, examples: Examples) -> np.ndarray:
    axes = [content for name, content in sorted(fitted.files.items()) if name.endswith(".npy")]
    name = input_digest(fitted.chosen["features"], *axes)
    return fitting.predict(fitted, remembered(examples, name, lambda: features(fitted, examples)))


def with_more_negatives(examples: Examples, part: str) -> Examples:
    """`sampled` has no negative just after a transition or on a route without events. `continuous` supplies them."""
    if examples.spec.sampling == "continuous":
        return examples
    windows = examples.bench.windows(part=part, sampling="continuous", **examples.spec.window_choice).filter(label=0)
    spaced = windows.filter(pl.int_range(pl.len()).over("route_id") % EVERY_NEGATIVE == 0)
    return replace(examples, windows=pl.concat([examples.windows, spaced]).sort("route_id", "end_s", "window_id"))


def features(fitted: Fitted, examples: Examples) -> np.ndarray:
    return np.hstack([*([_signal_block(examples)] if examples.channels else []), *trends.blocks(fitted, examples)])


def _signal_block(examples: Examples) -> np.ndarray:
    catalogue = examples.bench.info.catalogue
    flags = [place for place, name in enumerate(examples.channels) if catalogue.channel(name).discrete]
    mean, std, slope = map(STATISTICS.index, ("mean", "std", "slope"))
    places, blocks = [], []
    for past in context.pasts(examples):
        window, usual = past.statistics(examples.bench.info.recipe.windows.length_s), past.statistics(USUAL_SPAN_S)
        short = [past.statistics(span_s)[..., [mean, std, slope]] for span_s in SHORT_SPANS_S]
        # A tree can't subtract, and what is usual differs by driver and road.
        changes = [one[..., 0] - long[..., mean] for one, long in zip(short, (window, usual, usual), strict=True)]
        parts = (window, *short, *changes, _waits(past, flags))
        blocks.append(np.hstack([part.reshape(len(part), -1) for part in parts]))
        places.append(past.places)
    return np.concatenate(blocks)[np.argsort(np.concatenate(places))]


def _waits(past: context.Past, flags: list[int]) -> np.ndarray:
    """Seconds since each flag was last set, and last clear; capped, and NaN if the flag is missing now."""
    values = past.grid[:, flags]
    rows = np.where(np.hstack([values > 0, values == 0]), np.arange(len(values), dtype=np.int32)[:, None], -1)
    last = np.maximum.accumulate(rows, axis=0)[past.ends - 1]
    waits = np.where(last >= past.firsts[:, None], (past.ends[:, None] - 1 - last) / past.hz, np.inf)
    return np.where(np.tile(np.isnan(values[past.ends - 1]), 2), np.nan, waits.clip(max=LONGEST_WAIT_S)).astype("f4")


OPTIONS = {"features": "", **fitting.SETTINGS}
MODEL = Model(
    one_seed(fit_seeds), predict, TRANSITION_TASKS, needs=wanted_features, options=OPTIONS, fit_seeds=fit_seeds
)
