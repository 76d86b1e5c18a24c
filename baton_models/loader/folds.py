"""Cross-validation: a scheme's groups dealt into folds, each of which is the test part once."""

import hashlib

import polars as pl

from baton_models.schema.recipe import Splits
from baton_models.support.errors import UsageError

GROUPS = {"cross_driver": "contributor_id", "cross_vehicle": "vehicle_model", "random": "route_id"}


def fold_splits(
    routes: pl.DataFrame, scheme: str | None, folds: int | None, rules: Splits, fold: int | None = None
) -> pl.DataFrame:
    """`fold`, `route_id` and `part` for every route, in one fold or in each. `routes` are all of a version's.

    The folds hold about equally many events. A fold's val part comes from the folds after it, and is as large beside
    its train part as the recipe's shares say. A route whose group is unknown, such as its car, is in no fold.
    """
    if scheme not in GROUPS:
        raise UsageError(f"folds are made of a scheme's groups, and {scheme} has none; choose from {', '.join(GROUPS)}")
    grouped = routes.select("route_id", group=GROUPS[scheme], events=pl.sum_horizontal("handovers", "takeovers"))
    # One more for each route, so that groups without an event are spread too.
    sizes = dict(grouped.drop_nulls("group").group_by("group").agg(pl.sum("events") + pl.len()).rows())
    if not isinstance(folds, int) or not 2 <= folds <= len(sizes):
        raise UsageError(f"{scheme} has {len(sizes)} groups here: folds is a whole number from 2 to that, not {folds}")
    if fold not in (None, *range(folds)):
        raise UsageError(f"of {folds} folds, fold is one from 0 to {folds - 1}, not {fold}")
    members: list[list[str]] = [[] for _ in range(folds)]
    drawn = sorted(sizes, key=lambda group: hashlib.sha256(f"{rules.seed} {group}".encode()).digest())
    for group in sorted(drawn, key=lambda group: -sizes[group]):
        min(members, key=lambda own: sum(map(sizes.__getitem__, own))).append(group)
    rows = []
    for number, test in enumerate(members):
        # In the order of the draw, not of size: a val part of the one largest contributor would tune on one person.
        others = [one for own in members[number + 1 :] + members[:number] for one in sorted(own, key=drawn.index)]
        if len(others) < 2:
            raise UsageError(f"with {folds} folds, {scheme} has too few groups here for a train and a val part in each")
        count = _val_count([sizes[group] for group in others], rules)
        parts = {"test": test, "val": others[:count], "train": others[count:]}
        rows += [(number, group, part) for part in parts for group in parts[part] if fold in (None, number)]
    placed = pl.DataFrame(rows, schema={"fold": pl.Int64, "group": pl.String, "part": pl.String}, orient="row")
    return placed.join(grouped, on="group").select("fold", "route_id", "part").sort("fold", "route_id")


def _val_count(sizes: list[int], rules: Splits) -> int:
    """How many of the first groups come nearest to val's share. Train keeps at least one."""
    train, val, _ = rules.shares
    wanted = sum(sizes) * val / (train + val)
    return min(range(1, len(sizes)), key=lambda count: abs(sum(sizes[:count]) - wanted))
