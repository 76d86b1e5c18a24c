"""Disjointness: nothing is on two sides, and nothing is where it must not be."""

from collections.abc import Collection, Iterator

import polars as pl

from baton_assets.protocol.audit.validation import Evidence, none_of, unique
from baton_assets.protocol.splits import sides
from baton_models.schema.catalogue import Catalogue
from baton_models.tables import SCHEMES


def groups(routes: pl.DataFrame, splits: pl.DataFrame, known_leaks: Collection[str] = ()) -> Iterator[Evidence]:
    """`known_leaks` are schemes that were adopted with a leak, and are marked so."""
    placed = {scheme: sides(routes, splits, scheme) for scheme in SCHEMES if scheme not in known_leaks}
    used = [scheme for scheme, table in placed.items() if len(table)]
    summary = f"{sum(map(len, placed.values()))} groups under {', '.join(used) or 'no scheme'}"
    summary += f"; kept as published, with a leak: {', '.join(known_leaks)}" if known_leaks else ""
    for scheme, table in placed.items():
        yield Evidence("disjoint_groups", table, [unique(table.columns[1])], summary, subject=scheme)


def channels(catalogue: Catalogue) -> Iterator[Evidence]:
    summary = f"{sum(len(task.inputs) for task in catalogue.tasks.values())} pairs of task and input set"
    for name, task in catalogue.tasks.items():
        forbidden = [channel.name for channel in catalogue.channels if set(channel.groups) & set(task.forbidden)]
        rows = [(name, inputs, channel) for inputs in task.inputs for channel in catalogue.input_sets[inputs]]
        table = pl.DataFrame(rows, ["task", "inputs", "channel"], orient="row")
        yield Evidence("disjoint_channels", table, [none_of("channel", forbidden)], summary, subject=name)


def assignments(splits: pl.DataFrame, inherited: pl.DataFrame) -> Evidence:
    kept = splits.join(inherited, on=["scheme", "route_id"], suffix="_published", maintain_order="left")
    same = "ExpectColumnPairValuesToBeEqual", {"column_A": "part", "column_B": "part_published"}
    return Evidence("disjoint_assignments", kept, [same], f"{len(kept)} inherited assignments")


def withdrawn(routes: pl.DataFrame, barred: Collection[str]) -> Evidence:
    """The barred pseudonyms are a parameter, so that the stored suite names nobody."""
    table = routes.select("route_id", "contributor_id")
    suite = [none_of(column, {"$PARAMETER": "withdrawn"}) for column in table.columns]
    return Evidence("disjoint_withdrawn", table, suite, f"{len(routes)} routes", parameters={"withdrawn": list(barred)})
