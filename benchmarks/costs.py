"""What `--plan` says that a run will take, beside what it takes. Without a GPU, the networks are the quick ones."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from baton_assets.recordings.simulator import PAPER
from baton_models import RunSpec
from baton_models.work.scheduling import plan_runs, train_runs
from baton_models.work.workers import has_gpu
from benchmarks.figures import Figure, wall_seconds
from tests.models.baselines.fleets import simulated_version

TREES = ("lr", "xgboost", "baton_wm", "baton_plus")
NETWORKS = ("gru", "tcn", "transformer", "rg_hbt_q", "di_rg_hbt_q", "lcat", "latent_wm")


def measure(scratch: Path, large: bool) -> Iterator[Figure]:
    fleet = replace(PAPER if large else PAPER.resized(40), seed=103, thinned_share=1)
    folder = simulated_version(scratch / "costs", fleet, video_width=1024 if has_gpu() else 32)
    for name in (*TREES, *NETWORKS):
        yield planned_and_taken(folder, RunSpec(model=name, task="takeover", quick=name in NETWORKS and not has_gpu()))


def planned_and_taken(folder: Path, spec: RunSpec) -> Figure:
    planned_s = plan_runs(folder, [spec]).seconds
    taken_s = wall_seconds(lambda: list(train_runs(folder, [spec])))
    return Figure(f"{spec.key}, simulated", "s", taken_s, planned_s, "its plan", "0.5× to 2×")
