"""What the audit needs to know of one route's files, reduced to a few numbers."""

from collections.abc import Iterator, Mapping

import numpy as np
import polars as pl
from pydantic import BaseModel

from baton_assets.protocol.audit.table_suites import Summary, summarise
from baton_models.schema.catalogue import catalogue_of
from baton_models.schema.recipe import Recipe
from baton_models.store.grid import end_rows
from baton_models.tables import TABLES, Table, tables_of

Fault = tuple[str, str, str, str]
"""The kind (schema, ranges or nulls), the table, the column, and what is wrong."""


class Profile(BaseModel):
    checksums: dict[str, str] = {}
    summaries: dict[str, Summary]
    whole: bool = False
    """Every table has its columns, and no null where a value must be. Otherwise nothing below is measured."""
    events: dict[str, int] = {}
    """Per task, the events that have a positive window."""
    null_shares: list[tuple[str, str, int, int, float]] = []
    """A stream that the route has, a task, a label, its sampled windows, and the sum of their null shares."""
    empty_channels: list[str] = []
    """The channels that the recipe adds and that have no value on this route."""


def profile_route(tables: Mapping[str, pl.DataFrame | None], recipe: Recipe) -> Profile:
    declared = tables_of(catalogue_of(recipe))
    summaries = {name: summarise(table, declared[name]) for name, table in tables.items()}
    whole = {name: table for name, table in tables.items() if table is not None}
    if not all(summary.is_whole(declared[name]) for name, summary in summaries.items()):
        return Profile(summaries=summaries)
    windows = whole["transition_windows"].filter(sampling="sampled").select("task", "end_s", "label", "event_s")
    events = windows.drop_nulls("event_s").group_by("task").agg(pl.col("event_s").n_unique())
    shares = _null_shares(whole["grid"], whole["stretches"], windows, recipe)
    empty = [name for name in recipe.channels if not whole["grid"][name].count()]
    return Profile(
        summaries=summaries, whole=True, events=dict(sorted(events.rows())), null_shares=shares, empty_channels=empty
    )


def table_faults(name: str, table: pl.DataFrame | None, declared: Table | None = None) -> Iterator[Fault]:
    """What is wrong with one table. Features are checked by this, since a faulty one is left out before any suite."""
    declared = declared or TABLES[name]
    if table is None:
        yield "schema", name, "", "the file is missing or unreadable"
        return
    if table.schema != declared.schema:
        odd = sorted({column for column, _ in set(table.schema.items()) ^ set(declared.schema.items())})
        yield "schema", name, ", ".join(odd[:5]), "the columns differ from the declared ones"
        return
    for column, values in zip(declared.columns, table, strict=True):
        if not column.nullable and values.has_nulls():
            yield "nulls", name, column.name, f"{values.null_count()} nulls"
        if column.bounds and values.null_count() < len(values):
            low, high = values.min(), values.max()
            if not column.bounds[0] <= low <= high <= column.bounds[1]:  # type: ignore[operator]
                yield "ranges", name, column.name, f"spans {low!r} to {high!r}, beyond {column.bounds}"
        if column.values and not values.is_in(column.values).all():
            yield "ranges", name, column.name, f"holds a value that is not one of {', '.join(column.values)}"


def _null_shares(
    grid: pl.DataFrame, stretches: pl.DataFrame, windows: pl.DataFrame, recipe: Recipe
) -> list[tuple[str, str, int, int, float]]:
    """A stream is null at a grid point where none of its channels has a value. A CAN channel counts as a stream."""
    if windows.is_empty():
        return []
    ends, points, shares = end_rows(stretches, windows["end_s"].to_numpy(), recipe), recipe.window_points, {}
    catalogue = catalogue_of(recipe)
    from_can = {f"can {channel.name}": [channel] for channel in catalogue.channels if channel.stream == "can"}
    for stream, channels in (catalogue.streams | from_can).items():
        fewest_nulls = min(grid[channel.name].null_count() for channel in channels)
        if fewest_nulls == 0:
            shares[stream] = np.zeros(len(ends))
        elif fewest_nulls < len(grid):
            absent = grid.select(pl.all_horizontal(pl.col(channel.name).is_null() for channel in channels))
            running = np.append(0, np.cumsum(absent.to_series().to_numpy()))
            shares[stream] = (running[ends] - running[ends - points]) / points
    by_label = windows.select("task", "label").with_columns(**shares).unpivot(index=["task", "label"])
    return sorted(by_label.group_by("variable", "task", "label").agg(pl.len(), pl.col("value").sum()).rows())
