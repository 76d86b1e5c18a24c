"""Disjointness: nothing is on two sides, and nothing is where it must not be."""

from collections.abc import Collection

import polars as pl

from baton_assets.protocol.audit.validation import Evidence, none_of
from baton_assets.protocol.splits import sides
from baton_models.schema.catalogue import Catalogue
from baton_models.tables import SCHEMES


def groups(routes: pl.DataFrame, splits: pl.DataFrame, known_leaks: Collection[str] = ()) -> Evidence:
    """`known_leaks` are schemes that were adopted with a leak, and are marked so."""
    table = pl.concat(sides(routes, splits, scheme) for scheme in SCHEMES if scheme not in known_leaks)
    summary = f"{len(table)} groups under {', '.join(table['scheme'].unique(maintain_order=True)) or 'no scheme'}"
    summary += f"; kept as published, with a leak: {', '.join(known_leaks)}" if known_leaks else ""
    once = "ExpectCompoundColumnsToBeUnique", {"column_list": ["scheme", "group"]}
    return Evidence("disjoint_groups", table, [once], summary)


def channels(catalogue: Catalogue) -> Evidence:
    """Each task has a column, which holds the channels of its input sets."""
    rows, suite = [], []
    for name, task in catalogue.tasks.items():
        rows += [{"inputs": one, name: channel} for one in task.inputs for channel in catalogue.input_sets[one]]
        suite.append(none_of(name, [one.name for one in catalogue.channels if set(one.groups) & set(task.forbidden)]))
    summary = f"{sum(len(task.inputs) for task in catalogue.tasks.values())} pairs of task and input set"
    table = pl.DataFrame(rows, dict.fromkeys(("inputs", *catalogue.tasks), pl.String))
    return Evidence("disjoint_channels", table, suite, summary)


def assignments(splits: pl.DataFrame, inherited: pl.DataFrame) -> Evidence:
    kept = splits.join(inherited, on=["scheme", "route_id"], suffix="_published", maintain_order="left")
    same = "ExpectColumnPairValuesToBeEqual", {"column_A": "part", "column_B": "part_published"}
    return Evidence("disjoint_assignments", kept, [same], f"{len(kept)} inherited assignments")


def withdrawn(routes: pl.DataFrame, barred: Collection[str]) -> Evidence:
    """The barred pseudonyms are a parameter, so that the stored suite names nobody."""
    table = routes.select("route_id", "contributor_id")
    suite = [none_of(column, {"$PARAMETER": "withdrawn"}) for column in table.columns]
    return Evidence("disjoint_withdrawn", table, suite, f"{len(routes)} routes", parameters={"withdrawn": list(barred)})
