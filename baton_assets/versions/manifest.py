"""A version's own two tables: its routes, and their splits."""

from collections.abc import Sequence

import polars as pl

from baton_assets.corpus.revision import Revision
from baton_assets.home.folder import Home
from baton_assets.home.versions import Plan, seniority
from baton_assets.protocol.splits import Assignment, Member, Parts, assign
from baton_models.store.folder import VersionFolder
from baton_models.tables import CAMERAS, KINDS, TABLES


def contributors(home: Home) -> dict[str, str]:
    return home.ledger.mapping("SELECT route_id, contributor_id FROM route_states")


def route_table(routes: Sequence[Revision], people: dict[str, str]) -> pl.DataFrame:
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


def split_routes(home: Home, plan: Plan, routes: Sequence[Revision], people: dict[str, str]) -> Assignment:
    orders = home.ledger.mapping("SELECT route_id, sort_key FROM routes")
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
    return assign(
        members, _inherited(VersionFolder(home.versions / plan.parent)) if plan.parent else {}, plan.recipe.splits
    )


def _inherited(parent: VersionFolder) -> dict[str, Parts]:
    parts: dict[str, Parts] = {scheme: dict.fromkeys(routes) for scheme, routes in parent.info().left_out.items()}
    for scheme, route_id, part in parent.splits().iter_rows():
        parts.setdefault(scheme, {})[route_id] = part
    return parts
