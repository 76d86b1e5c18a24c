"""Disjointness: nothing is on two sides, and nothing is where it must not be."""

from collections.abc import Collection, Iterator

import polars as pl

from baton_assets.protocol.audit.validation import Evidence, below, zero
from baton_assets.protocol.splits import HELD_OUT
from baton_models.schema.catalogue import Catalogue
from baton_models.tables import SCHEMES


def disjointness(
    routes: pl.DataFrame,
    splits: pl.DataFrame,
    published: pl.DataFrame,
    withdrawn: Collection[str],
    catalogue: Catalogue,
) -> Iterator[Evidence]:
    """`published` is the parent's splits, and `withdrawn` the pseudonyms that are barred."""
    placed = splits.join(routes, on="route_id")
    groups = pl.concat(
        placed.filter(scheme=scheme)
        .group_by("scheme", group=HELD_OUT.get(scheme, "route_id"))
        .agg(parts=pl.col("part").n_unique())
        for scheme in SCHEMES
    ).sort("scheme", "group")
    schemes = ", ".join(groups["scheme"].unique(maintain_order=True)) or "no scheme"
    yield Evidence("disjoint_groups", groups, [below("parts", 2)], f"{len(groups)} groups under {schemes}")

    rows = []
    for task, rules in catalogue.tasks.items():
        forbidden = {channel.name for channel in catalogue.channels if set(channel.groups) & set(rules.forbidden)}
        for inputs in rules.inputs:
            held = sorted(forbidden.intersection(catalogue.input_sets[inputs]))
            rows.append((task, inputs, len(held), ", ".join(held)))
    sets = pl.DataFrame(rows, schema=["task", "inputs", "forbidden", "channels"], orient="row")
    yield Evidence("disjoint_channels", sets, [zero("forbidden")], f"{len(sets)} pairs of task and input set")

    kept = splits.join(published, on=["scheme", "route_id"], suffix="_published", maintain_order="left")
    kept = kept.with_columns(moved=(pl.col("part") != pl.col("part_published")).cast(pl.Int8))
    yield Evidence("disjoint_assignments", kept, [zero("moved")], f"{len(kept)} inherited assignments")

    barred = pl.any_horizontal(pl.col("route_id", "contributor_id").is_in(list(withdrawn))).cast(pl.Int8)
    present = routes.select("route_id", "contributor_id", withdrawn=barred)
    yield Evidence("disjoint_withdrawn", present, [zero("withdrawn")], f"{len(routes)} routes")
