"""Drawing windows class by class, so that no two of a route lie close together."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice, zip_longest

import polars as pl

from baton_models.schema.recipe import TOLERANCE_S


def class_queues(shuffled: pl.DataFrame, labels: Iterable[object], spacing_s: float) -> list[Iterator[int]]:
    """Per label, its row numbers in order. A queue passes over a window too near to one that any queue has given."""
    taken: dict[str, list[float]] = defaultdict(list)

    def queue(label: object) -> Iterator[int]:
        own = shuffled.select("label", "route_id", "end_s").with_row_index().filter(pl.col("label") == label)
        for row, _, route_id, end_s in own.iter_rows():
            if all(abs(end_s - other_s) >= spacing_s - TOLERANCE_S for other_s in taken[route_id]):
                taken[route_id].append(end_s)
                yield row

    return [queue(label) for label in labels]


def in_turns(queues: Iterable[Iterator[int]], rounds: int | None = None) -> Iterator[int]:
    """One row of each queue in each round. A queue that has run out is passed over."""
    return (row for turn in islice(zip_longest(*queues), rounds) for row in turn if row is not None)
