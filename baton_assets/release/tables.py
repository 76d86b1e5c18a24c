"""Writing one route's tables for a release, in a form that any Parquet reader can join and none can misuse."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from baton_assets.privacy.allowed import SPLITS, released_feature, released_tables
from baton_assets.protocol.resampling import grid_times
from baton_models.loader.statistics import statistic_names, window_statistics
from baton_models.schema.recipe import Recipe
from baton_models.store.feature_tables import feature_of
from baton_models.store.folder import ROUTE_TABLES, VersionFolder, VersionInfo
from baton_models.store.grid import as_array, end_rows, named_columns
from baton_models.support.files import read_table, write_table
from baton_models.tables import Table


def task_horizon(recipe: Recipe) -> float:
    """The horizon of the task tables: the paper's 3 s, or the recipe's nearest."""
    return min(recipe.windows.horizons_s, key=lambda horizon: abs(horizon - 3))


@dataclass(frozen=True)
class RouteWriter:
    version: VersionFolder
    release: VersionFolder
    info: VersionInfo
    """The release's own."""
    features: Mapping[str, Sequence[tuple[str, str]]]
    """Per route, each feature's name in the version and in the release. A renamed one loses its identifying columns."""
    parts: Mapping[str, str]
    """Each route's part in the task tables. A route without one is not in them."""

    def write(self, route_id: str) -> None:
        released = released_tables(self.info.catalogue)
        tables = {name: self.version.scan(name, [route_id]).collect() for name in ROUTE_TABLES}
        times = np.round(grid_times(tables["stretches"], self.info.recipe.signals), 9)
        for name, table in (tables | {"grid": tables["grid"].with_columns(time_s=times)}).items():
            self._write(name, route_id, released[name], table)
        for stored, name in self.features[route_id]:
            table = read_table(self.version.file(f"features/{stored}", route_id))
            if name != stored:
                table = table.with_columns(pl.lit(None).alias(column) for column in feature_of(name).identifying)
            declared = released_feature(name, getattr(table.schema.get("values"), "size", 1))
            self._write(f"features/{name}", route_id, declared, table)
        if route_id in self.parts:
            for task, table in self._task_tables(tables):
                folder = f"tasks/{task}/{SPLITS[self.parts[route_id]]}"
                self._write(folder, route_id, released[f"tasks/{task}"], table)

    def _write(self, folder: str, route_id: str, declared: Table, table: pl.DataFrame) -> None:
        keyed = table.with_columns(route_id=pl.lit(route_id))
        write_table(self.release.file(folder, route_id), declared.conform(keyed))

    def _task_tables(self, tables: Mapping[str, pl.DataFrame]) -> Iterator[tuple[str, pl.DataFrame]]:
        catalogue, recipe = self.info.catalogue, self.info.recipe
        sampled = tables["transition_windows"].filter(sampling="sampled", horizon_s=task_horizon(recipe))
        names, columns = tables["grid"].columns, as_array(tables["grid"], "fortran").T
        for name, task in catalogue.tasks.items():
            windows = (sampled.filter(task=name) if task.event else tables["action_windows"]).sort("end_s")
            if len(windows):
                channels = catalogue.inputs(name)
                grid = columns[list(map(names.index, channels))].T
                ends = end_rows(tables["stretches"], windows["end_s"].to_numpy(), recipe)
                values = window_statistics(grid, ends, recipe.window_points, recipe.signals.grid_hz)
                yield name, windows.hstack(named_columns(statistic_names(channels), values))
