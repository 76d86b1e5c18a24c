"""Reading a version's video, pose and road features for windows. A window takes only rows stamped up to its end.

`windows` is any frame with `route_id` and `end_s`. Results come in its order.
"""

import glob
from dataclasses import dataclass

import numpy as np
import polars as pl

from baton_models.schema.recipe import TOLERANCE_S
from baton_models.store.feature_tables import POSE, ROAD, STEP_S, to_values
from baton_models.store.folder import VersionFolder
from baton_models.store.grid import named_columns
from baton_models.store.labels import require_columns
from baton_models.support.errors import UsageError
from baton_models.support.files import read_table

POSE_STATISTICS = ("mean", "std", "max", "last")
_BLOCK = 2048


def feature_names(folder: VersionFolder) -> list[str]:
    """The features that at least one of the version's routes has."""
    return sorted({file.parent.name for file in folder.files("features/[!.]*/*.parquet")})


def feature_name(folder: VersionFolder, name: str) -> str:
    """The full name of a feature; `video_road` or `road` will do while the version has one variant of it."""
    names = feature_names(folder)
    found = [name] if name in names else [full for full in names if full.startswith(f"{name}.")]
    if len(found) > 1:
        raise UsageError(f"{name} has several variants; choose from {', '.join(found)}")
    if not found:
        has = ", ".join(names) or "no features"
        raise UsageError(f"{folder.path} has no feature {name!r} (it has {has}); `baton features` extracts them")
    return found[0]


def feature_routes(folder: VersionFolder, name: str) -> list[str]:
    """The routes that have the feature."""
    return sorted(file.stem for file in folder.files(f"features/{glob.escape(feature_name(folder, name))}/*.parquet"))


def read_feature(folder: VersionFolder, name: str, route_id: str) -> pl.DataFrame:
    """One route's stored rows."""
    return read_table(folder.file(f"features/{feature_name(folder, name)}", route_id)).drop("route_id", strict=False)


@dataclass(frozen=True)
class Sequences:
    """An array (windows, steps, width) that stores each row once, however many windows share it.

    Indexing by windows gives float32. To gather on a GPU instead, move both fields there and take `rows[index[batch]]`.
    """

    rows: np.ndarray
    """(rows, width), float16 for video. Row 0 is NaN, and stands for every missing step."""
    index: np.ndarray
    """int32 (windows, steps)."""

    @property
    def shape(self) -> tuple[int, int, int]:
        return (len(self.index), self.index.shape[1], self.rows.shape[1])

    def __len__(self) -> int:
        return len(self.index)

    def __getitem__(self, windows: int | slice | np.ndarray | list[int]) -> np.ndarray:
        index = self.index[windows]
        # Widening float16 costs more than gathering, so it is done on the smaller side.
        if index.size > len(self.rows):
            return self.rows.astype(np.float32, copy=False).take(index, axis=0)
        return self.rows.take(index, axis=0).astype(np.float32, copy=False)


def latest_rows(time_s: np.ndarray, instants: np.ndarray, max_age_s: float) -> np.ndarray:
    """For each instant, the last row stamped up to it; -1 if there is none, or it is older than `max_age_s`."""
    rows = np.searchsorted(time_s, instants + TOLERANCE_S, side="right") - 1
    stamps = np.append(time_s, -np.inf)[rows]
    return np.where(instants - stamps <= max_age_s + TOLERANCE_S, rows, -1)


def sequences(
    folder: VersionFolder, name: str, windows: pl.DataFrame, context_s: float | None = None, step_s: float = STEP_S
) -> Sequences:
    """The feature at every `step_s` of each window's last `context_s` seconds; the last step is the window's end.

    The context is the window's length by default. As on the signals' grid, a step takes the latest row, and is NaN
    once that is over 2 s old. A route without the feature is NaN throughout.
    """
    require_columns(windows, "route_id", "end_s")
    name = feature_name(folder, name)
    recipe = folder.info().recipe
    context_s = recipe.windows.length_s if context_s is None else context_s
    if not 0 < step_s <= context_s:
        raise UsageError(f"a context of {context_s} s holds no step of {step_s} s")
    back_s = step_s * np.arange(round(context_s / step_s))[::-1]
    having = feature_routes(folder, name)
    wanted = windows.select("route_id", "end_s").with_row_index().filter(pl.col("route_id").is_in(having))
    any_route = wanted["route_id"][0] if len(wanted) else having[0]
    blank = to_values(pl.read_parquet(folder.file(f"features/{name}", any_route), n_rows=0, glob=False))
    parts = [np.full((1, blank.shape[1]), np.nan, blank.dtype)]
    index = np.zeros((len(windows), len(back_s)), np.int32)
    start = 1
    folder.fetch(f"features/{name}", wanted["route_id"].unique())
    for (route_id,), own in wanted.group_by("route_id", maintain_order=True):
        frame = read_table(folder.file(f"features/{name}", route_id))
        instants = own["end_s"].to_numpy()[:, None] - back_s
        rows = latest_rows(frame["time_s"].to_numpy(), instants, recipe.signals.max_age_s)
        used = np.zeros(len(frame) + 1, bool)
        used[rows] = True
        index[own["index"].to_numpy()] = np.where(rows < 0, 0, start - 1 + np.cumsum(used)[rows])
        parts.append(to_values(frame)[used[:-1]])
        start += len(parts[-1])
    return Sequences(np.concatenate(parts), index)


def _keyed(windows: pl.DataFrame, names: list[str], values: np.ndarray) -> pl.DataFrame:
    return named_columns(names, values).insert_column(0, windows["window_id"])


def _summarise(block: np.ndarray) -> np.ndarray:
    known = ~np.isnan(block)
    count = known.sum(axis=1, dtype=np.float32)
    with np.errstate(invalid="ignore"):
        mean = np.where(known, block, 0).sum(axis=1) / count
        std = np.sqrt(np.square(np.where(known, block - mean[:, None], 0)).sum(axis=1) / count)
    last = block[:, 0].copy()
    for step in range(1, block.shape[1]):
        np.copyto(last, block[:, step], where=known[:, step])
    return np.stack([mean, std, np.fmax.reduce(block, axis=1), last], axis=2).reshape(len(block), -1)


def pose_statistics(folder: VersionFolder, windows: pl.DataFrame, name: str = "pose") -> pl.DataFrame:
    """`window_id`, then `nose_x_mean`, `_std`, `_max`, `_last` and so on for the 96 channels, ignoring nulls."""
    pose = sequences(folder, name, windows)
    names = [f"{channel}_{statistic}" for channel in POSE.schema.names()[1:] for statistic in POSE_STATISTICS]
    values = np.empty((len(windows), len(names)), np.float32, order="F")
    for start in range(0, len(windows), _BLOCK):
        values[start : start + _BLOCK] = _summarise(pose[start : start + _BLOCK])
    return _keyed(windows, names, values)


def road_values(folder: VersionFolder, windows: pl.DataFrame, name: str = "road") -> pl.DataFrame:
    """`window_id`, then the road context at each window's end."""
    return _keyed(windows, ROAD.schema.names()[1:], sequences(folder, name, windows, STEP_S)[:][:, 0])
