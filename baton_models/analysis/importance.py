"""Which signals a fitted model relies on: how far its AUPRC falls when one is put out of step with the others.

Each channel in turn is shifted by half its route. It keeps its values and its smoothness, and loses its timing. This
needs nothing of a model but `predict`, so it works for trees, networks and plug-ins alike.
"""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import polars as pl
from tqdm import tqdm

from baton_models.loader.benchmark import Benchmark
from baton_models.metrics.ranking import auprc
from baton_models.runs import StoredModel
from baton_models.store.folder import VersionFolder
from baton_models.store.grid import Order

ROUTES, POSITIVES, NEGATIVES = 12, 300, 900


@dataclass(frozen=True)
class _Shifted(VersionFolder):
    """A version's folder in which one channel is out of step."""

    channel: str | None = None
    grids: dict[tuple[Path, tuple[str, ...], Order], np.ndarray] = field(default_factory=dict, compare=False)
    """Shared by the folders of all channels, so that each grid is read once."""

    def file(self, table: str, route_id: str) -> Path:
        # The stored statistics are of the true signals. Without them, the loader computes them from the grid.
        return super().file("absent" if table == "statistics" else table, route_id)

    def read_grid(self, file: Path, channels: Sequence[str], order: Order) -> np.ndarray:
        if (key := (file, tuple(channels), order)) not in self.grids:
            self.grids[key] = super().read_grid(file, channels, order)
        grid = self.grids[key].copy("K")
        if self.channel in channels:
            column = channels.index(self.channel)
            grid[:, column] = np.roll(grid[:, column], len(grid) // 2)
        return grid


def channel_importance(bench: Benchmark, model: StoredModel, windows: pl.DataFrame) -> pl.DataFrame:
    """`channel`, `auprc_drop` and the `auprc` that it is from, the largest first. It takes a draw of the windows."""
    busiest = windows.group_by("route_id").agg(pl.sum("label")).sort("label", "route_id", descending=True).head(ROUTES)
    windows = windows.join(busiest, on="route_id", how="semi", maintain_order="left").sample(
        fraction=1, shuffle=True, seed=0
    )
    drawn = pl.concat([windows.filter(label=1).head(POSITIVES), windows.filter(label=0).head(NEGATIVES)])
    grids: dict = {}

    def shifted_auprc(channel: str | None) -> float:
        own = copy.copy(bench)
        own.folder = _Shifted(bench.folder.path, channel, grids)
        return auprc(drawn["label"].to_numpy(), model.predict(own, drawn))

    whole, channels = shifted_auprc(None), model.record["channels"]
    drops = [
        whole - shifted_auprc(name) for name in tqdm(channels, "inputs", unit="channel", leave=False, disable=None)
    ]
    table = pl.DataFrame({"channel": channels, "auprc_drop": drops}, {"channel": pl.String, "auprc_drop": pl.Float64})
    return table.with_columns(auprc=whole).sort("auprc_drop", descending=True, maintain_order=True)
