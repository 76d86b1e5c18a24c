"""Run the benchmarks: `python -m benchmarks [NAME…] [--large]` prints a Markdown table."""

import argparse
import importlib
import pkgutil
import tempfile
from pathlib import Path

from benchmarks.figures import Figure


def row(figure: Figure) -> str:
    reference = "" if figure.reference is None else f"{figure.reference:,.4g} ({figure.reference_name})"
    gain = "" if figure.gain is None else f"{figure.gain:.2f}×"
    return f"| {figure.path} | {figure.unit} | {figure.baton:,.4g} | {reference} | {gain} | {figure.target} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="modules of benchmarks/; all by default")
    parser.add_argument("--large", action="store_true", help="use the large inputs")
    arguments = parser.parse_args()
    found = [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)]) if module.name != "__main__"]
    print("| path | unit | Baton | reference | gain | target |\n| --- | --- | --- | --- | --- | --- |")
    for name in arguments.names or found:
        if measure := getattr(importlib.import_module(f"benchmarks.{name}"), "measure", None):
            with tempfile.TemporaryDirectory() as scratch:
                for figure in measure(Path(scratch), arguments.large):
                    print(row(figure), flush=True)


if __name__ == "__main__":
    main()
