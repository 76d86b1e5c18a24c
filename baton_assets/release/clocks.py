"""Refusing to publish a version whose times tell the date or the time of day of a drive."""

import polars as pl

from baton_assets.corpus.decoded_route import DecodedRoute
from baton_assets.home.folder import Home
from baton_assets.home.versions import read_plan
from baton_assets.privacy.forbidden import WALL_CLOCK_S
from baton_assets.recordings.bundles.clock import OWN_START_S
from baton_assets.versions.adopted import is_adopted
from baton_models.store.folder import VersionFolder
from baton_models.support.errors import BatonError
from baton_models.support.wording import counted


def require_undated(home: Home, version: VersionFolder) -> None:
    """Only a version that was frozen before ingesting moved such clocks to 0 can fail this."""
    route_ids, name = version.routes()["route_id"].to_list(), version.path.name
    files = {str(version.file("stretches", route_id)): route_id for route_id in route_ids}
    stretches = pl.scan_parquet(list(files), glob=False, hive_partitioning=False, include_file_paths="file")
    try:
        spans = stretches.group_by("file").agg(pl.min("start_s"), pl.max("end_s")).collect()
    except (OSError, pl.exceptions.PolarsError):
        raise BatonError(f"{name} is damaged: `baton verify {name}` names the files") from None
    plan = read_plan(home, name)
    routes = {member.route_id: DecodedRoute(home, member, plan.recipe) for member in plan.members} if plan else {}
    dated = sorted(
        files[file]
        for file, start_s, end_s in spans.rows()
        if end_s > WALL_CLOCK_S or (start_s > OWN_START_S and _kept_its_own_clock(routes[files[file]]))
    )
    if dated:
        again = "adopt TABLES --name NEW" if plan and is_adopted(home, plan) else f"freeze NEW --parent {name}"
        named = ", ".join(dated[:3]) + (", …" if len(dated) > 3 else "")
        raise BatonError(
            f"{name} can't be shared under pseudonyms: in {counted(len(dated), 'route')}, times may tell the "
            f"date or the time of day ({named}). A version never changes, so make one with the same splits:\n"
            "  baton ingest BUNDLES    # starts their times at 0\n"
            f"  baton {again}\n"
            f"Where a bundle is gone, first drop its route: baton erratum {name} --route ROUTE --drop --reason TEXT"
        )


def _kept_its_own_clock(route: DecodedRoute) -> bool:
    """A log's times count from its own start. A bundle's were left as they came, until decoders noted their version."""
    return route.facts.decoded.decoder is None and route.facts.decoded.origin_s == 0
