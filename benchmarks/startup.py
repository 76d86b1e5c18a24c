"""The commands that must feel instant, the demo, and the UI."""

import signal
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import psutil
import requests

from benchmarks.commands import BATON, Failed, baton
from benchmarks.figures import Figure, wall_seconds

_PATIENCE_S = 300
_LOCATIONS = "{ repositoriesOrError { ... on RepositoryConnection { nodes { name } } } }"
_LAUNCH = """mutation { launchRun(executionParams: {
    selector: {
        repositoryLocationName: "baton_assets.defs.location", repositoryName: "__repository__", jobName: "write_report"
    },
    executionMetadata: {tags: [{key: "dagster/partition", value: "VERSION"}]}
}) { ... on LaunchRunSuccess { run { id } } } }"""


def measure(scratch: Path, large: bool) -> Iterator[Figure]:
    home = ("--home", scratch / "demo")
    yield Figure("`baton demo`", "s", baton("demo", *home).seconds, target="under 90 s")
    calls: dict[str, list[object]] = {
        "--help": ["--help"],
        "status": ["status", *home],
        "sql": ["sql", "SELECT kind, count(*) FROM events GROUP BY 1", *home],
    }
    for name, call in calls.items():
        median = sorted(baton(*call).seconds for _ in range(5))[2]
        yield Figure(f"`baton {name}`", "s", median, target="under 1 s")
    yield from ui(scratch / "demo", "benchmark_v2")


def ui(home: Path, version: str) -> Iterator[Figure]:
    """A run from the real UI waits for the daemon's queue and for a worker, which `interfaces` leaves out."""
    command = baton("report", version, "--home", home).seconds
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    ask = partial(_ask, port)

    def report() -> None:
        run = ask(_LAUNCH.replace("VERSION", version))["launchRun"]["run"]["id"]
        query = f'{{ runOrError(runId: "{run}") {{ ... on Run {{ status endTime }} }} }}'
        _wait(lambda: ask(query)["runOrError"]["endTime"])
        if ask(query)["runOrError"]["status"] != "SUCCESS":
            raise Failed("the report failed when the UI launched it")

    with subprocess.Popen([*BATON, "ui", "--port", str(port), "--home", home], stdout=subprocess.DEVNULL) as server:
        try:
            loaded = wall_seconds(lambda: _wait(lambda: ask(_LOCATIONS).get("repositoriesOrError", {}).get("nodes")))
            yield Figure("`baton ui`, until it serves the jobs", "s", loaded)
            yield Figure("a report launched in the UI", "s", wall_seconds(report), command, "`baton report`")
        finally:
            # Its code server and workers outlive it, and would write into the home while that is deleted.
            children = psutil.Process(server.pid).children(recursive=True)
            server.send_signal(signal.SIGINT)
            for child in psutil.wait_procs(children, 30)[1]:
                child.kill()


def _ask(port: int, query: str) -> dict:
    """Empty while the server is not up yet."""
    with requests.Session() as session:
        session.trust_env = False  # A proxy can't reach loopback.
        try:
            return session.post(f"http://127.0.0.1:{port}/graphql", json={"query": query}).json()["data"]
        except requests.ConnectionError:
            return {}


def _wait(ready: Callable[[], object]) -> None:
    end = time.monotonic() + _PATIENCE_S
    while not ready():
        if time.monotonic() > end:
            raise Failed(f"the UI was not done within {_PATIENCE_S} s")
        time.sleep(0.2)
