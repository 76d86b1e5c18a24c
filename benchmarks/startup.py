"""The commands that must feel instant, and the demo."""

from pathlib import Path

from benchmarks.commands import baton
from benchmarks.figures import Figure


def measure(scratch: Path, large: bool) -> list[Figure]:
    home = ("--home", scratch / "demo")
    figures = [Figure("`baton demo`", "s", baton("demo", *home).seconds, target="under 90 s")]
    for name, call in {
        "--help": ["--help"],
        "status": ["status", *home],
        "sql": ["sql", "SELECT kind, count(*) FROM events GROUP BY 1", *home],
    }.items():
        median = sorted(baton(*call).seconds for _ in range(5))[2]
        figures.append(Figure(f"`baton {name}`", "s", median, target="under 1 s"))
    return figures
