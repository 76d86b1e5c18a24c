"""The statistics table: what the tree baselines and the audit's probes read."""

import polars as pl

from baton_models.loader.statistics import statistic_names, window_statistics
from baton_models.schema.catalogue import catalogue_of
from baton_models.schema.recipe import Recipe
from baton_models.store.grid import as_array, end_rows, named_columns
from baton_models.tables import tables_of


def statistics_table(
    grid: pl.DataFrame, stretches: pl.DataFrame, windows: pl.DataFrame, recipe: Recipe
) -> pl.DataFrame:
    end_s = windows.filter(sampling="sampled")["end_s"].unique().sort()
    if end_s.is_empty():
        return tables_of(catalogue_of(recipe))["statistics"].empty()
    rows = end_rows(stretches, end_s.to_numpy(), recipe)
    values = window_statistics(as_array(grid, "fortran"), rows, recipe.window_points, recipe.signals.grid_hz)
    return named_columns(statistic_names(grid.columns), values).insert_column(0, end_s)
