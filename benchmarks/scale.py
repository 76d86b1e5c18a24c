"""A corpus's whole life, step by step: the paper's size with --large, else a tenth of it. Then ten times the routes.

Each bundle has both cameras at their real size, as hard links to a few encoded files.
"""

from collections.abc import Generator, Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from baton_assets.recordings.simulator import PAPER, Fleet, plan_fleet, write_fleet
from benchmarks.commands import Cost, baton, disk_gib
from benchmarks.figures import Figure
from benchmarks.video_files import link_videos

CORPUS = replace(PAPER, seed=13, faults=False, features=False, videos=0)


def _title(fleet: Fleet) -> str:
    return f"{fleet.routes:,} routes, {fleet.hours:.0f} h, linked real-size video"


def life(fleet: Fleet, scratch: Path, whole: bool) -> Generator[Figure, None, tuple[float, float]]:
    """It returns the seconds and the peak memory of the first ingest and freeze, where it stops unless `whole`."""
    drives, home = scratch / "drives", scratch / "home"
    costs: dict[str, Cost] = {}

    def step(name: str, *arguments: object) -> Figure:
        cost = costs[name] = baton(*arguments, "--home", home)
        path = f"{_title(fleet)}: {name} (peak {cost.peak_mib:,.0f} MiB; home {disk_gib(home):.1f} GiB)"
        return Figure(path, "s", cost.seconds)

    write_fleet(fleet, drives, only=range(fleet.routes - 1))
    link_videos(fleet, drives, scratch / "videos")
    yield step("ingest", "ingest", drives, "--consent", "simulated")
    yield step("freeze", "freeze", "v1")
    first, peak = sum(cost.seconds for cost in costs.values()), max(cost.peak_mib for cost in costs.values())
    if not whole:
        return first, peak
    yield step("ingest, unchanged", "ingest", drives)
    yield step("status", "status")
    yield step("sql, events by kind", "sql", "SELECT kind, count(*) FROM events GROUP BY 1")
    yield step("train xgboost, takeover, quick", "train", "v1", "--model", "xgboost", "--task", "takeover", "--quick")
    yield step("report", "report", "v1")
    yield step("public release", "release", "v1", "--out", scratch / "release")
    before = _decoded(home)
    write_fleet(fleet, drives)
    link_videos(fleet, drives, scratch / "videos")
    yield step("ingest one more", "ingest", drives, "--consent", "simulated")
    yield step("freeze again", "freeze", "v2")
    second = costs["ingest one more"].seconds + costs["freeze again"].seconds
    path = f"{_title(fleet)}: a new version after one more route"
    yield Figure(path, "s", second, first, "the first", "5× at 160 h")
    yield Figure(path, "routes decoded again", len(before - _decoded(home)), target="0")
    yield step("withdraw and retrain", "withdraw", plan_fleet(fleet)[0].driver.device, "--yes")
    return first, peak


def _decoded(home: Path) -> set[tuple[Path, int]]:
    files = {(file, file.stat().st_mtime_ns) for file in home.glob("routes/*/*/vehicle_dynamics.parquet")}
    assert files
    return files


def measure(scratch: Path, large: bool) -> Iterator[Figure]:
    few = CORPUS if large else CORPUS.resized(56)
    many = replace(few, routes=10 * few.routes, drivers=10 * few.drivers)
    with TemporaryDirectory(dir=scratch) as folder:
        seconds, peak = yield from life(few, Path(folder), whole=True)
    yield Figure(f"{_title(few)}: ingest and freeze", "peak MiB", peak, target="4,096 at 162 h")
    with TemporaryDirectory(dir=scratch) as folder:
        more_seconds, more_peak = yield from life(many, Path(folder), whole=large)
    path, reference = f"{_title(many)}: ingest and freeze", "a tenth of the routes"
    yield Figure(path, "s a route", more_seconds / many.routes, seconds / few.routes, reference, "no more")
    yield Figure(path, "peak MiB", more_peak, peak, reference, "flat")
