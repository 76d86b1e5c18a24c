"""Refusing to publish a version whose times are Unix time, and so tell when each route was driven."""

import polars as pl

from baton_assets.home.folder import Home
from baton_assets.home.versions import read_plan
from baton_assets.privacy.forbidden import WALL_CLOCK_S
from baton_assets.versions.adopted import is_adopted
from baton_models.store.folder import VersionFolder
from baton_models.support.errors import BatonError
from baton_models.support.wording import counted


def require_undated(home: Home, version: VersionFolder) -> None:
    """Only a version that was frozen before ingesting took the date off such clocks can fail this."""
    route_ids, name = version.routes()["route_id"].to_list(), version.path.name
    files = {str(version.file("stretches", route_id)): route_id for route_id in route_ids}
    stretches = pl.scan_parquet(list(files), glob=False, hive_partitioning=False, include_file_paths="file")
    try:
        found = stretches.filter(pl.col("end_s") > WALL_CLOCK_S).select("file").unique().collect()
    except (OSError, pl.exceptions.PolarsError):
        raise BatonError(f"{name} is damaged: `baton verify {name}` names the files") from None
    if dated := sorted(files[file] for file in found["file"]):
        plan = read_plan(home, name)
        again = "adopt TABLES --name NEW" if plan and is_adopted(home, plan) else f"freeze NEW --parent {name}"
        named = ", ".join(dated[:3]) + (", …" if len(dated) > 3 else "")
        raise BatonError(
            f"{name} can't be shared under pseudonyms: in {counted(len(dated), 'route')}, times count from 1970 and "
            f"so tell the date ({named}). A published version never changes, so make one with the same splits:\n"
            "  baton ingest BUNDLES    # starts their times at 0\n"
            f"  baton {again}\n"
            f"Where a bundle is gone, first drop its route: baton erratum {name} --route ROUTE --drop --reason TEXT"
        )
