"""`baton_plus` against `xgboost`, by paired draws of contributors, on simulated fleets that it was not developed on.

`python -m benchmarks.baton_plus` prints the table of docs/baselines.md. It was chosen on the val part of the fleet with
seed 1. A gain here is not yet a gain on real drives.
"""

import argparse
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from baton_assets.recordings.simulator import DEMO
from baton_models import RunSpec, runs
from baton_models.metrics import comparison
from baton_models.schema.recipe import Recipe
from baton_models.tables import KINDS, SAMPLINGS
from benchmarks.figures import Figure
from tests.models.baselines.fleets import simulated_version

SEEDS = (101, 102)
RECIPE = Recipe.model_validate({"splits": {"shares": (0.45, 0.15, 0.4)}, "windows": {"horizons_s": (3,)}})
"""More goes to test than usual: the width of an interval depends on the contributors there."""


def comparisons(
    scratch: Path, seeds: Sequence[int], quick: bool, fittings: Sequence[str] = SAMPLINGS
) -> Iterator[dict[str, Any]]:
    """`baton_plus` draws negatives from `continuous`, so there it meets the `xgboost` that was fitted on them too."""
    for seed in seeds:
        fleet = replace(DEMO.resized(2 * DEMO.routes), seed=seed, thinned_share=1)
        folder = simulated_version(scratch / f"fleet-{seed}", fleet, recipe=RECIPE)
        for task in KINDS:
            plus = RunSpec(model="baton_plus", task=task, quick=quick, seeds=(42,))
            runs.train(folder, plus)
            for fitted_on in fittings:
                plain = RunSpec(model="xgboost", task=task, quick=quick, seeds=(42,), sampling=fitted_on)
                runs.train(folder, plain)
                for sampling in SAMPLINGS if fitted_on == "sampled" else [fitted_on]:
                    table = comparison.compare(*(runs.scored_seeds(folder, spec, sampling) for spec in (plus, plain)))
                    about = {"seed": seed, "task": task, "sampling": sampling, "fitted_on": fitted_on}
                    yield about | table.filter(metric="auprc").row(0, named=True)


def measure(scratch: Path, large: bool) -> list[Figure]:
    return [
        Figure(
            "baton_plus, quick: {task} on {sampling} windows of simulated fleet {seed}".format(**row),
            "AUPRC",
            row["a"],
            row["b"],
            "xgboost, quick, fitted on {fitted_on}; difference {low:+.3f} to {high:+.3f}".format(**row),
            lower_is_better=False,
        )
        for row in comparisons(scratch, SEEDS if large else SEEDS[:1], quick=True)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true", help="the protocol's grid, not the quick fits")
    parser.add_argument("--fleet", type=int, nargs="+", default=SEEDS, help="the fleets' seeds")
    parser.add_argument("--fitted-on", choices=SAMPLINGS, nargs="+", default=SAMPLINGS, help="xgboost's windows")
    arguments = parser.parse_args()
    print(
        "| fleet | task | test windows | `xgboost` fitted on | `xgboost` | `baton_plus` | gain | paired 95% interval |"
    )
    print("|" + " --- |" * 8)
    line = "| {seed} | {task} | {sampling} | {fitted_on} | {b:.3f} | {a:.3f} | {difference:+.3f} |"
    line += " {low:+.3f} to {high:+.3f} |"
    with tempfile.TemporaryDirectory() as scratch:
        for row in comparisons(Path(scratch), arguments.fleet, not arguments.full, arguments.fitted_on):
            print(line.format(**row), flush=True)


if __name__ == "__main__":
    main()
