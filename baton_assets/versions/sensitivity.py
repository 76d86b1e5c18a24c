"""How much a version's action labels depend on the thresholds."""

import polars as pl

from baton_assets.protocol.actions import rule_inputs, threshold_sensitivity
from baton_assets.protocol.resampling import grid_times
from baton_models.schema.channels import group
from baton_models.store.folder import VersionFolder
from baton_models.support.files import read_table


def action_sensitivity(folder: VersionFolder) -> pl.DataFrame:
    info, seconds = folder.info(), []
    for route_id in folder.routes()["route_id"]:
        stretches = read_table(folder.file("stretches", route_id))
        grid = read_table(folder.file("grid", route_id), list(group("rule")))
        timed = grid.with_columns(time_s=grid_times(stretches, info.recipe.signals))
        seconds.append(rule_inputs({"grid": timed}, stretches, info.recipe.signals))
    table = threshold_sensitivity(pl.concat(seconds), info.recipe.actions)
    return table.with_columns(version=pl.lit(info.name), revision=info.revision, simulated=info.simulated)
