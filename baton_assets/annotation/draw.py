"""Choosing a kit's clips, and naming them so that nothing tells their label."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import polars as pl

from baton_models.schema.recipe import TOLERANCE_S
from baton_models.tables import ACTIONS

CLIP_ID = r"k[0-9a-f]{16}"


def clip_id(window_id: str) -> str:
    """A hash, so that no key needs storing, and answers can still be scored after a withdrawal has emptied runs/.

    Its first letter keeps a spreadsheet from reading it as a number.
    """
    return "k" + hashlib.sha256(f"clip {window_id}".encode()).hexdigest()[:16]


def draw_clips(windows: pl.DataFrame, count: int, seed: int, length_s: float) -> pl.DataFrame:
    """Up to `count` action windows that don't overlap, each with its `clip`, in a shuffled order.

    The classes take turns, so they get equal shares; one that runs out leaves its turns to the others.
    """
    random = np.random.default_rng(seed)
    shuffled = windows.sort("window_id")[random.permutation(len(windows))].with_row_index("row")
    taken: dict[str, list[float]] = defaultdict(list)

    def free(label: str) -> Iterator[int]:
        for row, route_id, end_s in shuffled.filter(label=label).select("row", "route_id", "end_s").iter_rows():
            if all(abs(end_s - other) >= length_s - TOLERANCE_S for other in taken[route_id]):
                taken[route_id].append(end_s)
                yield row

    # The rarest goes first, before a commoner neighbour's window covers its few.
    turns = [free(label) for label in sorted(ACTIONS, key=lambda label: (windows["label"] == label).sum())]
    rows: list[int] = []
    while turns and len(rows) < count:
        turn = turns.pop(0)
        if (row := next(turn, None)) is not None:
            rows.append(row)
            turns.append(turn)
    drawn = shuffled[random.permutation(np.array(rows, int))].drop("row")
    return drawn.with_columns(clip=pl.Series(map(clip_id, drawn["window_id"]), dtype=pl.String))
