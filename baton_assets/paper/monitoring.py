"""How well the driver is seen by day and by night. Places and dates are read in the home, and only totals leave it."""

import numpy as np
import polars as pl

from baton_assets.corpus.decoded_route import DecodedRoute
from baton_assets.home.guard import home_around
from baton_assets.home.versions import read_plan
from baton_assets.paper.sheets import Entry, Sheet, share
from baton_assets.protocol.resampling import grid_times
from baton_assets.protocol.sun import light
from baton_assets.versions.composition import Daylight
from baton_models.loader.benchmark import Benchmark
from baton_models.store.feature_tables import STEP_S, kind
from baton_models.support.files import read_table

EVERY_S = 5
_SEEN = {"monitored": pl.col("faceProb").is_not_null(), "face seen": pl.col("faceProb") > 0.5, "pose": pl.col("pose")}
_NOTE = "By the sun's height. Monitored: openpilot's driver monitoring gave a value. Pose: a driver was found."


def monitoring(bench: Benchmark) -> Sheet:
    routes, entries = _routes(bench), []
    pose = next((name for name in bench.features() if kind(name) == "pose"), None)
    instants = pl.concat(_instants(bench, route, pose) for route in routes) if routes else None
    for name in Daylight.model_fields:
        if instants is None:
            why = "only the version's home knows when and where its routes were driven"
            entries += [Entry(name, "hours", "hours", None, why=why), *(share(name, one, 0, 0, why) for one in _SEEN)]
            continue
        own = instants.filter(light=name)
        entries.append(Entry(name, "hours", "hours", len(own) * EVERY_S / 3600))
        for column, seen in _SEEN.items():
            if column == "pose" and not pose:
                entries.append(share(name, column, 0, 0, "the version has no pose feature"))
            else:
                entries.append(share(name, column, own.select(seen.sum()).item(), len(own), "no driving in this light"))
    return Sheet("Table 7", "Driver monitoring by day and night", entries, [_NOTE])


def _routes(bench: Benchmark) -> list[DecodedRoute]:
    """All of the version's routes as its home holds them, or none."""
    home = home_around(bench.folder.path)
    if not home or bench.folder.path.parent != home.versions or not (plan := read_plan(home, bench.info.name)):
        return []
    held = set(bench.routes["route_id"])
    routes = [DecodedRoute(home, member, plan.recipe) for member in plan.members if member.route_id in held]
    return routes if len(routes) == len(held) and all(route.path.exists() for route in routes) else []


def _instants(bench: Benchmark, route: DecodedRoute, pose: str | None) -> pl.DataFrame:
    """The light, faceProb and whether there is a pose, every EVERY_S seconds of a route."""
    folder, signals = bench.folder, bench.info.recipe.signals
    end_s = grid_times(read_table(folder.file("stretches", route.route_id)), signals)
    grid = read_table(folder.file("grid", route.route_id), ["faceProb"])
    rows = grid.with_columns(end_s=end_s, route_id=pl.lit(route.route_id))
    rows = rows.gather_every(round(EVERY_S * signals.grid_hz))
    gps = read_table(route.file("gps"), ["time_s", "latitude", "longitude"])
    lights = light(gps, route.facts.decoded.started_at, rows["end_s"].to_numpy())
    found = ~np.isnan(bench.sequences(pose, rows, STEP_S)[:][:, 0]).all(axis=1) if pose else np.zeros(len(rows), bool)
    return rows.select("faceProb", light=pl.Series(lights, dtype=pl.String), pose=found)
