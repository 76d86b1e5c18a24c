"""A corpus's whole life, step by step: the paper's size and ten times its routes with --large, else a tenth of it."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from baton_assets.recordings.simulator import PAPER, Fleet, plan_fleet, write_fleet
from benchmarks.commands import Cost, baton, disk_gib
from benchmarks.figures import Figure

CORPUS = replace(PAPER, seed=13, faults=False, features=False)
MANY = replace(CORPUS, routes=5650, drivers=1500)


def life(fleet: Fleet, scratch: Path) -> Iterator[Figure]:
    drives, home, title = scratch / "drives", scratch / "home", f"{fleet.routes:,} routes, {fleet.hours:.0f} h"
    costs: dict[str, Cost] = {}

    def step(name: str, *arguments: object) -> Figure:
        cost = costs[name] = baton(*arguments, "--home", home)
        return Figure(
            f"{title}: {name} (peak {cost.peak_mib:,.0f} MiB; home {disk_gib(home):.1f} GiB)", "s", cost.seconds
        )

    write_fleet(fleet, drives, only=range(fleet.routes - 1))
    yield step("ingest", "ingest", drives, "--consent", "simulated")
    yield step("freeze", "freeze", "v1")
    yield step("ingest, unchanged", "ingest", drives)
    yield step("status", "status")
    yield step("sql, events by kind", "sql", "SELECT kind, count(*) FROM events GROUP BY 1")
    yield step("train xgboost, takeover, quick", "train", "v1", "--model", "xgboost", "--task", "takeover", "--quick")
    yield step("report", "report", "v1")
    yield step("public release", "release", "v1", "--out", scratch / "release")
    write_fleet(fleet, drives)
    yield step("ingest one more", "ingest", drives, "--consent", "simulated")
    yield step("freeze again", "freeze", "v2")
    first, second = (
        sum(costs[name].seconds for name in names)
        for names in (("ingest", "freeze"), ("ingest one more", "freeze again"))
    )
    yield Figure(f"{title}: a new version after one more route", "s", second, first, "the first", "5× at 160 h")
    yield step("withdraw and retrain", "withdraw", plan_fleet(fleet)[0].driver.device, "--yes")


def measure(scratch: Path, large: bool) -> Iterator[Figure]:
    for fleet in (CORPUS, MANY) if large else (CORPUS.resized(56),):
        with TemporaryDirectory(dir=scratch) as folder:
            yield from life(fleet, Path(folder))
