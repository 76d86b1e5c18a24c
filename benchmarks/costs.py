"""What `--plan` says that a run will take, beside what it takes. Each network has its full size, and runs to its end.

Without a GPU, the networks get one seed and a fleet of under an hour, and still take half an hour.
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from baton_assets.recordings.simulator import PAPER
from baton_models import Benchmark, RunSpec
from baton_models.work.scheduling import plan_runs, train_runs
from baton_models.work.workers import has_gpu
from benchmarks.figures import Figure, wall_seconds
from tests.models.baselines.fleets import simulated_version

TREES = ("lr", "xgboost", "baton_wm", "baton_plus")
NETWORKS = {
    **dict.fromkeys(("gru", "tcn", "transformer", "rg_hbt_q", "di_rg_hbt_q", "late_fusion"), "takeover"),
    "baton_wm": "handover",  # the task for which it has a world model
    **dict.fromkeys(("lcat", "lcat_distilled", "lcat_privileged"), "anticipation"),
}
SMALL = replace(PAPER.resized(20), hours=0.6, drivers=10, handovers_per_hour=20, seed=103, thinned_share=1)


def measure(scratch: Path, large: bool) -> Iterator[Figure]:
    fleet, gpu = replace(PAPER if large else PAPER.resized(40), seed=103, thinned_share=1), has_gpu()
    folder = simulated_version(scratch / "costs", fleet, video_width=1024 if gpu else 32)
    yield from (planned_and_taken(folder, RunSpec(model=name, task="takeover")) for name in TREES)
    folder = folder if gpu else simulated_version(scratch / "small", SMALL, video_width=1024)
    for name, task in NETWORKS.items():
        yield planned_and_taken(folder, RunSpec(model=name, task=task, seeds=() if gpu else (42,)))


def planned_and_taken(folder: Path, spec: RunSpec) -> Figure:
    planned_s, faults = plan_runs(folder, [spec]).seconds, list[str | None]()
    taken_s = wall_seconds(lambda: faults.extend(fault for _, fault in train_runs(folder, [spec])))
    assert faults == [None], faults
    windows = len(Benchmark(folder).windows(spec.task, "train"))
    return Figure(f"{spec.key}, {windows:,} simulated windows", "s", taken_s, planned_s, "its plan", "0.5× to 2×")
