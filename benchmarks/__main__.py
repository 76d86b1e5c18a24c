"""Run the benchmarks: `python -m benchmarks [NAME…] [--large]` prints the targets, then each feature's interfaces."""

import argparse
import multiprocessing
import pkgutil
import sys
from pathlib import Path

from benchmarks.commands import isolate
from benchmarks.table import HEADER, print_figures


def _measured(name: str, large: bool) -> bool:
    """In a process of its own, so that one's threads, memory or failure can't reach the next."""
    process = multiprocessing.get_context("spawn").Process(target=print_figures, args=(name, large))
    process.start()
    process.join()
    if process.exitcode:
        print(f"| `{name}` | | failed | | | |", flush=True)
    return not process.exitcode


def main() -> None:
    found = [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)]) if module.name != "__main__"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="modules of benchmarks/; all by default")
    parser.add_argument("--large", action="store_true", help="use the large inputs; `interfaces` always uses both")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.names if name not in found]:
        parser.error(f"benchmarks/ has no module {unknown[0]}")
    isolate()
    names, sound = arguments.names or found, []
    if subjects := [name for name in names if name != "interfaces"]:
        print(HEADER, flush=True)
        sound += [_measured(name, arguments.large) for name in subjects]
        print()
    if "interfaces" in names:
        from benchmarks.interfaces.__main__ import print_table

        sound.append(print_table())
    sys.exit(not all(sound))


if __name__ == "__main__":
    main()
