"""A version's folder built straight from synthetic drives, with no home and no audit."""

import polars as pl

from baton_assets.protocol.actions import label_actions, rule_inputs
from baton_assets.protocol.events import find_events
from baton_assets.protocol.grid import grid_at
from baton_assets.protocol.quality import assess
from baton_assets.protocol.resampling import grid_times
from baton_assets.protocol.splits import Member, assign
from baton_assets.protocol.statistics import statistics_table
from baton_assets.protocol.stretches import find_stretches, stretch_table
from baton_assets.protocol.windows import Clock, action_windows, transition_windows
from baton_models.schema.recipe import Recipe
from baton_models.store.folder import VersionFolder, VersionInfo
from baton_models.support.files import write_table
from baton_models.tables import TABLES
from tests.drives import CARS, drive


def route_tables(route_id, streams, recipe):
    stretches = find_stretches(streams["vehicle_dynamics"], recipe.signals)
    tables = {"stretches": stretch_table(stretches, recipe.signals), "forecast": TABLES["forecast"].empty()}
    tables["grid"] = grid_at(streams, grid_times(tables["stretches"], recipe.signals), recipe)
    tables["events"] = find_events(route_id, stretches, recipe.events)
    tables["actions"] = label_actions(route_id, rule_inputs(streams, tables["stretches"], recipe.signals), recipe)
    tables["transition_windows"] = transition_windows(Clock(route_id), stretches, tables["events"], recipe)
    tables["action_windows"] = action_windows(Clock(route_id), stretches, tables["actions"], recipe.windows)
    tables["statistics"] = statistics_table(tables["grid"], tables["stretches"], tables["transition_windows"], recipe)
    return tables


def build_version(path, contributors=8, routes_each=3, make_drive=drive, recipe=None, digits=15):
    """`make_drive(number)` gives a route's five streams. Route `number` is named by that many hex `digits`."""
    folder, recipe, rows = VersionFolder(path), recipe or Recipe(), []
    for number in range(contributors * routes_each):
        route_id, streams, person = f"r{number:0{digits}x}", make_drive(number), number // routes_each
        tables = route_tables(route_id, streams, recipe)
        for name, table in tables.items():
            write_table(folder.file(name, route_id), table)
        seen = assess(streams, find_stretches(streams["vehicle_dynamics"], recipe.signals), None, recipe.quality)
        rows.append(
            dict.fromkeys(["has_gps", "has_can", "has_forecast", "has_road_video", "has_cabin_video"], False)
            | seen.model_dump(include={"duration_s", "stack", "assisted_share", "unknown_flag"})
            | {f"{name}_hz": rate for name, rate in seen.rates_hz.items()}
            | {f"{kind}s": len(tables["events"].filter(kind=kind)) for kind in ("handover", "takeover")}
            | {
                "route_id": route_id,
                "contributor_id": f"c{person:0{digits}x}",
                "vehicle_model": CARS[person % len(CARS)],
            }
        )
    write_table(path / "routes.parquet", pl.DataFrame(rows, schema=TABLES["routes"].schema))
    members = [Member(row["route_id"], row["contributor_id"], row["vehicle_model"], row["route_id"]) for row in rows]
    splits = assign(members, {}, recipe.splits)
    write_table(path / "splits.parquet", splits.table)
    folder.write_info(VersionInfo(name=path.name, simulated=True, recipe=recipe, unusable_schemes=splits.unusable))
    return path
