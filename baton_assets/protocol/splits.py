"""The four split schemes. A later version keeps its ancestors' assignments, and places only what is new."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

import polars as pl

from baton_assets.protocol.placement import place_groups
from baton_models.schema.recipe import Splits
from baton_models.tables import PARTS, SCHEMES, TABLES

HELD_OUT = {"cross_driver": "contributor_id", "cross_vehicle": "vehicle_model", "random": "route_id"}
GROUP_NAMES = {"cross_driver": "contributor", "cross_vehicle": "vehicle model", "random": "route"}

Parts = dict[str, str | None]
"""Each route's part; None where the scheme leaves the route out."""


@dataclass(frozen=True)
class Member:
    route_id: str
    contributor_id: str
    vehicle_model: str | None
    order: str = ""
    """Sorts a device's routes by the date or counter in their names."""
    started_at: datetime | None = None
    seniority: int = 0
    """Lower for a route that was published earlier."""


@dataclass(frozen=True)
class Assignment:
    table: pl.DataFrame
    left_out: dict[str, list[str]]
    unusable: dict[str, str]


def assign(
    members: Sequence[Member],
    inherited: Mapping[str, Parts],
    rules: Splits,
    absent: Sequence[Member] = (),
    left_out_before: Mapping[str, Collection[str]] | None = None,
) -> Assignment:
    """`absent` are the routes that only ancestors hold. They get no part here, but still bind their groups."""
    rows: list[tuple[str, str, str]] = []
    present = {member.route_id for member in members}
    left_out, unusable = {}, {}
    for scheme in SCHEMES:
        before = inherited.get(scheme, {})
        bound = [member for member in absent if before.get(member.route_id)]
        groups = _grouped([*members, *bound], HELD_OUT.get(scheme, "contributor_id"))
        if scheme in HELD_OUT and len(groups) < len(PARTS) and not before:
            unusable[scheme] = f"it needs three {GROUP_NAMES[scheme]}s, and the version has {len(groups)}"
            continue
        if scheme in HELD_OUT:
            parts = _by_group(scheme, groups, before, (left_out_before or {}).get(scheme, ()), present, rules)
        else:
            parts = _by_date(groups, before, rules)
        parts = {route_id: part for route_id, part in parts.items() if route_id in present}
        if empty := [part for part in PARTS if part not in parts.values()]:
            unusable[scheme] = f"its {empty[0]} part is empty" if before else "no contributor has three routes"
            if not before:
                continue
        rows += [(scheme, route_id, part) for route_id, part in sorted(parts.items()) if part]
        if missing := sorted(member.route_id for member in members if not parts.get(member.route_id)):
            left_out[scheme] = missing
    return Assignment(pl.DataFrame(rows, schema=TABLES["splits"].schema, orient="row"), left_out, unusable)


def sides(routes: pl.DataFrame, splits: pl.DataFrame, scheme: str) -> pl.DataFrame:
    """Each contributor, car or route that the scheme keeps whole, with each part that it lies in."""
    placed = splits.filter(scheme=scheme).join(routes, on="route_id")
    return (
        placed.select("scheme", pl.col(HELD_OUT.get(scheme, "route_id")).alias("group"), "part")
        .drop_nulls()
        .unique()
        .sort(pl.all())
    )


def _grouped(members: Sequence[Member], field: str) -> dict[str, list[Member]]:
    """Each group's routes, oldest first. A car that is not known could be any model, so it joins no group."""
    groups = defaultdict(list)
    for member in members:
        if (key := getattr(member, field)) is not None:
            groups[key].append(member)
    return {key: _oldest_first(routes) for key, routes in groups.items()}


def _oldest_first(routes: list[Member]) -> list[Member]:
    dated = all(member.started_at for member in routes)
    return sorted(routes, key=lambda member: (dated and member.started_at, member.order, member.route_id))


def _by_group(
    scheme: str,
    groups: dict[str, list[Member]],
    before: Parts,
    left_out: Collection[str],
    present: set[str],
    rules: Splits,
) -> Parts:
    parts: Parts = {}
    new = []
    for key, routes in groups.items():
        placed = [member for member in routes if before.get(member.route_id)]
        if not placed:
            new.append(key)
            continue
        # Routes that have turned out to be one group can sit in two parts. The oldest decides; the others leave.
        part = before[min(placed, key=lambda member: (member.route_id in left_out, member.seniority)).route_id]
        parts |= {member.route_id: part if before.get(member.route_id, part) == part else None for member in routes}
    new.sort(key=lambda key: hashlib.sha256(f"{rules.seed} {scheme} {key}".encode()).digest())
    counts = Counter(part for route_id, part in parts.items() if route_id in present)
    chosen = place_groups([len(groups[key]) for key in new], [counts[part] for part in PARTS], rules.shares)
    for key, index in zip(new, chosen, strict=True):
        parts |= {member.route_id: PARTS[index] for member in groups[key]}
    return parts


def _by_date(contributors: dict[str, list[Member]], before: Parts, rules: Splits) -> Parts:
    parts: Parts = {}
    for routes in contributors.values():
        if any(member.route_id in before for member in routes):
            parts |= {member.route_id: before.get(member.route_id, "test") for member in routes}
            continue
        val, test = (
            min(max(1, round(share * len(routes))), (len(routes) - 1) // 2) if len(routes) >= len(PARTS) else 0
            for share in rules.shares[1:]
        )
        in_order = ["train"] * (len(routes) - val - test) + ["val"] * val + ["test"] * test
        parts |= {member.route_id: part for member, part in zip(routes, in_order, strict=True)}
    return parts
