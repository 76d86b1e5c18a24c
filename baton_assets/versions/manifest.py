"""A version's own two tables: its routes, and their splits."""

from collections.abc import Sequence

import polars as pl

from baton_assets.corpus.decoded_route import DecodedRoute
from baton_assets.home.folder import Home
from baton_assets.home.routes import all_routes
from baton_assets.home.versions import Plan, seniority
from baton_assets.protocol.splits import Assignment, Member, Parts, assign
from baton_models.store.folder import VersionFolder
from baton_models.support.checksums import require_intact
from baton_models.tables import CAMERAS, KINDS, TABLES


def route_table(routes: Sequence[DecodedRoute], people: dict[str, str]) -> pl.DataFrame:
    events = pl.scan_parquet([route.file("events") for route in routes], glob=False, hive_partitioning=False)
    counts = {(route_id, kind): n for route_id, kind, n in events.group_by("route_id", "kind").len().collect().rows()}
    rows = []
    for route in routes:
        quality, decoded = route.quality(), route.facts.decoded
        cameras = {video.camera for video in decoded.videos}
        rows.append(
            {"route_id": route.route_id, "contributor_id": people[route.route_id]}
            | decoded.model_dump(include={"vehicle_model", "software", "device_type"})
            | quality.model_dump(include={"duration_s", "stack", "assisted_share", "unknown_flag"})
            | {f"{kind}s": counts.get((route.route_id, kind), 0) for kind in KINDS}
            | {f"{stream}_hz": rate for stream, rate in quality.rates_hz.items()}
            | {f"has_{camera}_video": camera in cameras for camera in CAMERAS}
            | {f"has_{name}": bool(decoded.rows.get(name)) for name in ("gps", "forecast")}
            | {"has_can": bool(decoded.rows.get("can_signals"))}
        )
    return pl.DataFrame(rows, schema=TABLES["routes"].schema)


def split_routes(home: Home, plan: Plan, routes: Sequence[DecodedRoute], people: dict[str, str]) -> Assignment:
    orders = {route.route_id: route.sort_key for route in all_routes(home)}
    first_published = seniority(home)
    members = [
        Member(
            route.route_id,
            people[route.route_id],
            route.facts.decoded.vehicle_model,
            orders[route.route_id],
            route.facts.decoded.started_at,
            first_published.get(route.route_id, len(orders)),
        )
        for route in routes
    ]
    earlier = ancestors(home, plan)
    cars = {route_id: car for one in earlier for route_id, car in one.routes()["route_id", "vehicle_model"].rows()}
    absent = [
        Member(route_id, people[route_id], cars[route_id], orders[route_id], None, first_published[route_id])
        for route_id in sorted(cars.keys() & people.keys() - {route.route_id for route in routes})
    ]
    left_out = {scheme: set(routes) for one in earlier for scheme, routes in one.info().left_out.items()}
    parts: dict[str, Parts] = {scheme: dict.fromkeys(routes) for scheme, routes in left_out.items()}
    for scheme, route_id, part in inherited_splits(earlier).iter_rows():
        parts.setdefault(scheme, {})[route_id] = part
    return assign(members, parts, plan.recipe.splits, absent, left_out)


def ancestors(home: Home, plan: Plan) -> list[VersionFolder]:
    """The version's parent, that one's parent and so on, oldest first. What a child inherits of them is checked."""
    found, name = [], plan.parent
    while name:
        found.append(VersionFolder(home.versions / name))
        require_intact(found[-1].path, ("version.json", "routes.parquet", "splits.parquet"))
        name = found[-1].info().parent
    return found[::-1]


def inherited_splits(oldest_first: Sequence[VersionFolder]) -> pl.DataFrame:
    """Each route's part in the latest ancestor that gave it one."""
    splits = pl.concat([TABLES["splits"].empty(), *(version.splits() for version in oldest_first)])
    return splits.unique(["scheme", "route_id"], keep="last", maintain_order=True)
