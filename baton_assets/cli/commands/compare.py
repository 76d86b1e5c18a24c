"""Compare two models on identical test windows: A less B, with a paired 95% interval.

A side is a trained model's name, a run's key, or a file of predictions. `NAME@VERSION` is a run of another version,
such as the one before your recipe. Options that are left out follow from the runs.
"""

from pathlib import Path
from typing import Annotated, Literal

import typer

from baton_assets.cli.options import HomeOption, VersionOrDir, version_folder
from baton_assets.cli.results import print_scores, say
from baton_assets.cli.window_options import Buffer, Folds, Horizon, Multilabel, Sampling, Scheme, Subset, Task
from baton_models.analysis.comparing import compare_sides
from baton_models.analysis.sides import file_side, run_side
from baton_models.loader.benchmark import Benchmark
from baton_models.training.finding import plainest_run, runs_named, window_choice
from baton_models.training.run_folder import stored_specs

app = typer.Typer()

_SIDE = "A trained model's name, a run's key, or a file of predictions."


@app.command()
def compare(
    version: VersionOrDir,
    a: Annotated[str, typer.Argument(metavar="A", help=_SIDE)],
    b: Annotated[str, typer.Argument(metavar="B", help=_SIDE)],
    task: Task = None,
    sampling: Sampling = "sampled",
    horizon: Horizon = None,
    scheme: Scheme = None,
    buffer: Buffer = None,
    multilabel: Multilabel = False,
    folds: Folds = None,
    subset: Subset = False,
    form: Annotated[
        Literal["table", "csv", "json", "latex"], typer.Option("--format", help="How to print the result.")
    ] = "table",
    home: HomeOption = None,
) -> None:
    bench = Benchmark(version_folder(version, home))
    places = [_place(side, bench, home) for side in (a, b)]
    stored = [stored_specs(own.folder.path) for _, own in places]
    named = [runs_named(name, specs) for (name, _), specs in zip(places, stored, strict=True)]
    given = {"task": task, "horizon": horizon, "scheme": scheme, "buffer": buffer, "multilabel": multilabel}
    choice = window_choice(given | {"folds": folds}, *named)
    windows = choice | {"sampling": "sampled" if choice["task"] == "action" else sampling}
    sides = [
        file_side(bench, Path(name), windows, subset=subset)
        if not runs and Path(name).is_file()
        else run_side(own, plainest_run(name, specs, choice), windows["sampling"], beside=bench)
        for (name, own), specs, runs in zip(places, stored, named, strict=True)
    ]
    result = compare_sides(bench, windows, *sides)
    if form == "latex":
        print(result.latex())
        return
    print_scores(result.table, ["a", "b", "difference"], bench, windows, dict(zip("ab", sides, strict=True)), form)
    say(result.verdict(), to_stderr=form != "table")


def _place(side: str, bench: Benchmark, home: Path | None) -> tuple[str, Benchmark]:
    name, at, version = side.partition("@")
    return (name, Benchmark(version_folder(version, home))) if at and not Path(side).is_file() else (side, bench)
