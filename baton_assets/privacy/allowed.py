"""The tables that a release may hold, and their columns. The release writes these, and the scan accepts no other."""

from dataclasses import replace
from functools import lru_cache

from baton_assets.recordings.tables import FRAME_TIMES
from baton_models.loader.statistics import statistic_names
from baton_models.schema.catalogue import Catalogue
from baton_models.store import feature_tables
from baton_models.store.folder import ROUTE_TABLES
from baton_models.tables import ROUTE_ID, TIME, Table, tables_of

SPLITS = {"train": "train", "val": "validation", "test": "test"}
"""Each part's name on Hugging Face."""
RELEASED_FRAME_TIMES = replace(FRAME_TIMES, columns=(ROUTE_ID, *FRAME_TIMES.columns))


@lru_cache(8)
def released_tables(catalogue: Catalogue) -> dict[str, Table]:
    """By their folders' names. They are the version's tables with keys to join on, and a table for each task."""
    stored = tables_of(catalogue)
    tables = {name: stored[name] for name in ("routes", "splits")} | {
        name: _keyed(stored[name]) for name in ROUTE_TABLES
    }
    tables["grid"] = Table(
        "grid", "every channel on the grid, forbidden ones included", (ROUTE_ID, TIME, *stored["grid"].columns)
    )
    statistics = {column.name: column for column in stored["statistics"].columns}
    allowed = {name: statistic_names(catalogue.inputs(name)) for name in catalogue.tasks}
    always = set(statistics).intersection(*allowed.values())
    tables["statistics"] = Table(
        "statistics",
        "window statistics of the channels that every task allows, for each end of a sampled window",
        (ROUTE_ID, *(column for name, column in statistics.items() if name in ("end_s", *always))),
    )
    for name, task in catalogue.tasks.items():
        windows = stored["transition_windows" if task.event else "action_windows"]
        own = (column for column in windows.columns if column.name in ("window_id", "route_id", "end_s", "label"))
        meaning = f"the windows of the {name} task, with the statistics of its input set {task.inputs[0]}"
        tables[f"tasks/{name}"] = Table(name, meaning, (*own, *map(statistics.__getitem__, allowed[name])))
    return tables


def released_feature(name: str, width: int) -> Table:
    return _keyed(replace(feature_tables.table(name, width), name=name))


def _keyed(table: Table) -> Table:
    return table if ROUTE_ID in table.columns else replace(table, columns=(ROUTE_ID, *table.columns))
