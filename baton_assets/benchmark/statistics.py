"""The statistics table: what the tree baselines and the audit's probes read."""

import polars as pl

from baton_models.grid import as_array, end_rows
from baton_models.recipe import Recipe
from baton_models.statistics import statistic_names, window_statistics


def statistics_table(
    grid: pl.DataFrame, stretches: pl.DataFrame, windows: pl.DataFrame, recipe: Recipe
) -> pl.DataFrame:
    end_s = windows.filter(sampling="sampled")["end_s"].unique().sort()
    rows = end_rows(stretches, end_s.to_numpy(), recipe)
    values = window_statistics(
        as_array(grid if len(rows) else grid.clear()), rows, recipe.window_points, recipe.signals.grid_hz
    )
    frame = pl.DataFrame(values.T.copy(), schema=statistic_names(grid.columns), orient="col", nan_to_null=True)
    return frame.insert_column(0, end_s)
