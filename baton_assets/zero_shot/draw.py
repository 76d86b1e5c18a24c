"""The fixed draw of windows. It depends on the version alone, and every start of it keeps its balance of classes."""

import hashlib
import math
from collections import defaultdict
from collections.abc import Iterator

import polars as pl

from baton_models import Benchmark
from baton_models.schema.recipe import TOLERANCE_S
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
    queues = _queues(pool, ACTIONS)
    rows = [next(queues[action], None) for _ in range(PER_ACTION) for action in ACTIONS]
    return pool[[row for row in rows if row is not None]] if len(pool) else pool


def draw_transitions(pool: pl.DataFrame, base_rate: float) -> pl.DataFrame:
    """The draw ends when either class runs out, since going on would change the base rate."""
    queues, rows = _queues(pool, (0, 1)), []
    positives = round(PER_TRANSITION_TASK * base_rate)
    for drawn in range(PER_TRANSITION_TASK):
        before, after = (math.ceil(count * positives / PER_TRANSITION_TASK) for count in (drawn, drawn + 1))
        if (row := next(queues[after - before], None)) is None:
            break
        rows.append(row)
    return pool[rows] if rows else pool.clear()


def _queues(pool: pl.DataFrame, labels: tuple[object, ...]) -> dict[object, Iterator[int]]:
    """Per label, its rows in a seeded order, passing over any that is too near to one that a queue has given."""
    taken: dict[str, list[float]] = defaultdict(list)

    def queue(label: object) -> Iterator[int]:
        own = pool.with_row_index().filter(pl.col("label") == label).select("window_id", "index", "route_id", "end_s")
        for _, row, route_id, end_s in sorted(own.rows(), key=lambda window: _lot(window[0])):
            if all(abs(end_s - other_s) >= SPACING_S - TOLERANCE_S for other_s in taken[route_id]):
                taken[route_id].append(end_s)
                yield row

    return {label: queue(label) for label in labels}


def _lot(window_id: str) -> bytes:
    """A window keeps its lot in every version, so that growth or a withdrawal changes little of the draw."""
    return hashlib.sha256(f"{SEED} {window_id}".encode()).digest()
