"""Each full-size network on a GPU for three seeds, beside the same loop run eagerly, one seed after another."""

import pkgutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from baton_assets.recordings.simulator import PAPER
from baton_models import Benchmark, Examples, Job, RunSpec
from benchmarks.figures import Figure, Skipped, wall_seconds
from tests.models.baselines.fleets import simulated_version

MODELS = ("gru", "tcn", "transformer", "rg_hbt_q", "di_rg_hbt_q", "lcat")
EPOCHS = 10


def measure(scratch: Path, large: bool) -> Iterator[Figure | Skipped]:
    import torch

    if not torch.cuda.is_available():
        yield Skipped("full-size networks on a GPU, three seeds", "there is none", "3×")
        return
    fleet = replace(PAPER if large else PAPER.resized(140), thinned_share=1)
    bench = Benchmark(simulated_version(scratch / "networks", fleet, video_width=1024))
    yield from (three_seeds(bench, name) for name in MODELS)


def three_seeds(bench: Benchmark, name: str) -> Figure:
    """Both sides run all epochs. Reading the inputs counts, and so does compiling, unless torch has it cached."""
    spec = RunSpec(model=name, task="anticipation" if name == "lcat" else "takeover", options={"epochs": EPOCHS})
    train, val = (Examples(bench, spec, bench.windows(spec.task, part)) for part in ("train", "val"))
    jobs = [Job(spec, seed, train, val) for seed in spec.seeds]
    network = pkgutil.resolve_name(f"baton_models.baselines.{name}:NETWORK")
    captured, eager = (
        replace(network, settings=replace(network.settings, patience=EPOCHS, capture=capture))
        for capture in (True, False)
    )
    reference_s = wall_seconds(lambda: [eager.fit(job) for job in jobs])
    path = f"{name}, three seeds of {EPOCHS} epochs on {len(train):,} simulated windows"
    seconds = wall_seconds(lambda: list(captured.fit_seeds(jobs)))
    return Figure(path, "s", seconds, reference_s, "eager, one seed after another", "3×")
