"""The fixed draw of windows. It depends on the version alone. Its first N windows keep its balance of classes."""

import hashlib
import math

import polars as pl

from baton_assets.protocol.balanced_draw import class_queues, in_turns
from baton_models import Benchmark
from baton_models.tables import ACTIONS

SCHEME = "cross_driver"
SEED = 42
SPACING_S = 5.0
PER_ACTION = 50
PER_TRANSITION_TASK = 300


def drawn_part(bench: Benchmark) -> str:
    """`test`; or `all` where that has no video, as in a small corpus. The model has been trained on no part."""
    test = bench.folder.splits().filter(scheme=SCHEME, part="test")["route_id"]
    return "test" if SCHEME not in bench.info.unusable_schemes and set(test) & set(_filmed(bench)) else "all"


def _filmed(bench: Benchmark) -> list[str]:
    return bench.routes.filter(pl.col("has_road_video") | pl.col("has_cabin_video"))["route_id"].to_list()


def draw_windows(bench: Benchmark, task: str) -> pl.DataFrame:
    """A task's draw, from the routes that have video."""
    part, scheme = ("test", SCHEME) if drawn_part(bench) == "test" else (None, None)
    windows = bench.windows(task, part, scheme=scheme)
    pool = windows.filter(pl.col("route_id").is_in(_filmed(bench)))
    if task == "action":
        return draw_actions(pool)
    return draw_transitions(pool, int(windows["label"].sum()) / max(len(windows), 1))


def draw_actions(pool: pl.DataFrame) -> pl.DataFrame:
    """The actions take turns. One that runs out has fewer windows."""
    pool = _shuffled(pool)
    rows = list(in_turns(class_queues(pool, ACTIONS, SPACING_S), PER_ACTION))
    return pool[rows] if rows else pool.clear()


def draw_transitions(pool: pl.DataFrame, base_rate: float) -> pl.DataFrame:
    """The draw ends when either class runs out, since going on would change the base rate."""
    pool = _shuffled(pool)
    queues, rows = class_queues(pool, (0, 1), SPACING_S), []
    positives = round(PER_TRANSITION_TASK * base_rate)
    for drawn in range(PER_TRANSITION_TASK):
        before, after = (math.ceil(count * positives / PER_TRANSITION_TASK) for count in (drawn, drawn + 1))
        if (row := next(queues[after - before], None)) is None:
            break
        rows.append(row)
    return pool[rows] if rows else pool.clear()


def _shuffled(pool: pl.DataFrame) -> pl.DataFrame:
    """In the order of each window's hash, so that growth or a withdrawal changes little of the draw."""
    lots = [hashlib.sha256(f"{SEED} {window_id}".encode()).digest() for window_id in pool["window_id"]]
    return pool.sort(pl.Series(lots, dtype=pl.Binary))
