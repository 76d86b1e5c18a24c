"""The share of a training epoch that is spent getting batches, beside torch's DataLoader on the same windows.

With a GPU the networks are the full-size ones, on video features of V-JEPA2's width. Without one they are the small
presets, which leave the least computing to hide a slow loader behind.
"""

import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from baton_assets.recordings.simulator import DEMO
from baton_models import Benchmark, Examples, RunSpec
from benchmarks.figures import Figure
from tests.models.baselines.fleets import simulated_version

MODELS = {"gru": "takeover", "transformer": "takeover", "rg_hbt_q": "takeover", "lcat": "anticipation"}


class Timed:
    """A source that adds up how long its batches take. A GPU is waited for on both sides, so nothing overlaps."""

    def __init__(self, source: Any) -> None:
        self.source, self.seconds = source, 0.0

    def __len__(self) -> int:
        return len(self.source)

    def __getitem__(self, numbers: Any) -> Any:
        start = _now()
        batch = self.source[numbers]
        self.seconds += _now() - start
        return batch


class Loaded:
    """The usual way: a DataLoader's collation of each window's arrays on the host, and a copy to the device."""

    def __init__(self, streams: dict[str, Any], labels: Any) -> None:
        self.streams, self.labels = streams, labels

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, numbers: Any) -> Any:
        from torch.utils.data import default_collate

        items = [
            {name: one.rows[one.index[number] + one.offsets] for name, one in self.streams.items()}
            | {"label": self.labels[number]}
            for number in numbers.tolist()
        ]
        return {name: values.to(numbers.device).float() for name, values in default_collate(items).items()}


def measure(scratch: Path, large: bool) -> list[Figure]:
    import torch

    gpu = torch.cuda.is_available()
    fleet = replace(DEMO.resized(64 if gpu or large else 16), thinned_share=1)
    return list(waiting(Benchmark(simulated_version(scratch / "epoch", fleet, 1024 if gpu else 32)), quick=not gpu))


def waiting(bench: Benchmark, quick: bool) -> Iterator[Figure]:
    import pkgutil

    from baton_models.neural import classifier, layers, loop
    from baton_models.neural.streams import Batches, fit_scaling, read_streams

    for name, task in MODELS.items():
        model = pkgutil.resolve_name(f"baton_models.baselines.{name}:NETWORK")
        train = Examples(bench, RunSpec(model=name, task=task, quick=quick), bench.windows(task, "train"))
        reading = model.reading(train)
        streams = read_streams(train, reading)
        shapes = {name: stream.shape for name, stream in streams.items()}
        build = partial(model.network, layers.Layout(shapes, train.channels, 1, layers.SMALL if quick else layers.FULL))
        settings = replace(model.settings_for(reading, train.spec), epochs=1)
        shares: list[float] = []
        for source in (Batches(streams, fit_scaling(streams), label=train.labels), Loaded(streams, train.labels)):
            # The first epoch pays for loading kernels, which would flatter the share.
            for _ in range(1 if shares else 2):
                timed, network = Timed(source), build().to(loop.device())
                start = _now()
                loop.train(lambda: network, timed, classifier.loss_for(train), None, settings, 42)  # noqa: B023
            shares.append(100 * timed.seconds / (_now() - start))
        size = "small preset" if quick else "full size"
        path = f"{name}, {size}, {loop.device().type}: share of an epoch spent waiting for data (simulated)"
        yield Figure(path, "%", shares[0], shares[1], "collating windows as a DataLoader does", "under 10%")


def _now() -> float:
    import torch

    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter()
