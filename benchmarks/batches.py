"""Shuffled training batches, beside a per-window Dataset over the same arrays."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl
import torch
from torch.utils.data import DataLoader, Dataset

from baton_models import Benchmark
from baton_models.loader.inputs import by_route, route_grid
from baton_models.schema.channels import CHANNELS
from benchmarks.figures import Figure, wall_seconds
from tests.drives import drive
from tests.version_folders import build_version


class PerWindow(Dataset):
    """The usual way: every route's grid in memory, and one window sliced out per call."""

    def __init__(self, bench: Benchmark, windows: pl.DataFrame, stored: list[str], wanted: list[str]) -> None:
        self.columns = slice(None) if stored == wanted else [stored.index(name) for name in wanted]
        self.points, self.labels = bench.info.recipe.window_points, bench.labels(windows)
        self.windows: dict[int, tuple[np.ndarray, int]] = {}
        for route_id, places, end_s in by_route(windows):
            grid, ends = route_grid(bench.folder, bench.info.recipe, route_id, end_s, stored)
            self.windows |= {place: (grid, end) for place, end in zip(places.tolist(), ends.tolist(), strict=True)}

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, index: int) -> tuple[torch.Tensor, np.float32]:
        grid, end = self.windows[index]
        return torch.from_numpy(grid[end - self.points : end, self.columns]), self.labels[index]


def windows_a_second(dataset: Dataset, batch_size: int) -> float:
    loader = DataLoader(dataset, batch_size, shuffle=True)

    def epoch() -> None:
        for _ in loader:
            pass

    return len(loader.sampler) / min(wall_seconds(epoch) for _ in range(3))  # type: ignore[arg-type]


def floors(batch: torch.Tensor) -> dict[str, float]:
    """Windows a second if a batch took no more than one pass over memory that is already mapped.

    There are two targets, because a loop still holds one batch while the next is made.
    """
    targets, passes = [batch.clone(), batch.clone()], 20

    def speed(write: Callable[[torch.Tensor], object]) -> float:
        seconds = min(wall_seconds(lambda: [write(target) for target in targets * passes]) for _ in range(3))
        return len(targets) * passes * len(batch) / seconds

    return {
        "the floor: one plain copy of as many bytes": speed(lambda target: target.copy_(batch)),
        "only writing zeros to as many bytes": speed(torch.Tensor.zero_),
    }


def measure(scratch: Path, large: bool) -> list[Figure]:
    bench = Benchmark(build_version(scratch / "v", 32 if large else 8, 1, lambda number: drive(number, seconds=1800)))
    windows = bench.windows("takeover", part=None, sampling="continuous")
    wanted, dataset = bench.channels("takeover"), bench.dataset(windows)
    # Baton copies each window once, at the speed of memory. The second reference is the leanest there is: it too
    # copies once, in collation, and pays only for its Python calls.
    references = {
        "a per-window Dataset over the 55-channel grids": PerWindow(bench, windows, list(CHANNELS), wanted),
        "a per-window Dataset over grids cut to the input set": PerWindow(bench, windows, wanted, wanted),
    }
    figures = []
    for batch_size in (256, 2048):
        speed = windows_a_second(dataset, batch_size)
        path = f"shuffled batches of {batch_size:,} through DataLoader"
        for name, reference in references.items():
            figures.append(
                Figure(path, "windows/s", speed, windows_a_second(reference, batch_size), name, "10×", False)
            )
        for name, floor in floors(next(iter(DataLoader(dataset, batch_size)))[0]).items():
            figures.append(Figure(path, "windows/s", speed, floor, name, lower_is_better=False))
    return figures
