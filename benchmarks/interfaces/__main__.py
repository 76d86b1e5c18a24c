"""`python -m benchmarks.interfaces [FEATURE…]` prints each feature's seconds through each interface, as Markdown.

Each time is that of fresh processes, imports included. A dash means that there is no such interface.
"""

import argparse
import sys
import tempfile
import traceback
from collections.abc import Sequence
from pathlib import Path

from benchmarks.commands import isolate
from benchmarks.interfaces.features import FEATURES
from benchmarks.interfaces.inputs import SCALES, Size
from benchmarks.interfaces.runner import INTERFACES, Runner
from tests.zero_shot.server import endpoint, says, text_of

SEED = 2718
_TITLES = ("command", "Dagster", "Python")


def print_table(
    names: Sequence[str] = (), sizes: Sequence[str] = tuple(SCALES), seed: int = SEED, cpu: bool = False
) -> bool:
    """Whether every cell did its work. One that did not has no time, and its cause goes to standard error."""
    inputs, sound = {name: Size(seed, SCALES[name]) for name in sizes}, True
    shapes = "; ".join(f"{name}: {one.fleet.routes} routes, {one.fleet.hours:g} h" for name, one in inputs.items())
    print(f"{'CPU seconds' if cpu else 'Seconds'} on simulated drives of seed {seed} ({shapes}).")
    print("In the large input, video and what the study and transfer networks read are only twice the small one's.\n")
    header = ["feature", *(f"{title}, {size}" for size in sizes for title in _TITLES)]
    print(_row(header), _row(["---"] * len(header)), sep="\n", flush=True)
    with tempfile.TemporaryDirectory() as scratch, endpoint(_answer) as server:
        runners = [Runner(FEATURES, size, Path(scratch, name), server.url) for name, size in inputs.items()]
        for name in names or FEATURES:
            cells = [name]
            for runner in runners:
                if runner is not runners[0] and not FEATURES[name].grows:
                    cells += ["as small"] * len(INTERFACES)
                    continue
                try:
                    timings = runner.timings(name)
                except Exception:
                    print(f"{name} failed: {traceback.format_exc()}", file=sys.stderr)
                    cells, sound = cells + ["failed"] * len(INTERFACES), False
                    continue
                seconds = {key: f"{one.cpu_seconds if cpu else one.seconds:.1f}" for key, one in timings.items()}
                cells += [seconds.get(interface, "–") for interface in INTERFACES]
            print(_row(cells), flush=True)
    return sound


def _answer(body: dict) -> object:
    return says("Braking" if "Braking" in text_of(body) else "0.25")


def _row(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="FEATURE", help=f"all by default: {', '.join(FEATURES)}")
    parser.add_argument("--size", choices=SCALES, help="only this input")
    parser.add_argument("--seed", type=int, default=SEED, help="another seed gives other drives and splits")
    parser.add_argument("--cpu", action="store_true", help="CPU seconds, which a busy machine disturbs less")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.names if name not in FEATURES]:
        parser.error(f"unknown feature {unknown[0]}; choose from {', '.join(FEATURES)}")
    isolate()
    sizes = [arguments.size] if arguments.size else list(SCALES)
    sys.exit(not print_table(arguments.names, sizes, arguments.seed, arguments.cpu))


if __name__ == "__main__":
    main()
