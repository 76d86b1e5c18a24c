"""Score a file of predictions on the test part.

Every test window needs one row. Rows for val are optional: the metrics that need a threshold are null without them.
For actions, give a column `label` with the predicted action, or a column of scores for each action.
"""

import sys
from collections.abc import Mapping, Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Any, Literal

import polars as pl
import typer

from baton_assets.cli.options import Format, FormatOption, HomeOption, VersionOrDir, version_folder
from baton_assets.cli.output import print_rows
from baton_assets.cli.results import caution, describe, print_metrics, say
from baton_models.loader.benchmark import Benchmark
from baton_models.loader.predictions import scored_file
from baton_models.metrics.bootstrap import summarise
from baton_models.metrics.evaluation import measure_part
from baton_models.store.folder import VersionInfo
from baton_models.training.naming import version_stamp

app = typer.Typer()

TASK_HELP = "handover, takeover, anticipation or action."
Sampling = Annotated[Literal["sampled", "continuous"], typer.Option(help="Which windows are scored.")]
Horizon = Annotated[float, typer.Option(metavar="SECONDS", help="How far ahead an event counts.")]
Scheme = Annotated[str, typer.Option(metavar="NAME", help="cross_driver, cross_vehicle, random or within_driver.")]
Buffer = Annotated[
    float | None, typer.Option(metavar="SECONDS", help="An anticipation buffer other than the recipe's.")
]
Multilabel = Annotated[bool, typer.Option("--multilabel", help="The multi-label form of the action task.")]
Subset = Annotated[bool, typer.Option("--subset", help="Score only the windows that a file has; the result says so.")]


@app.command()
def evaluate(
    version: VersionOrDir,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="CSV or Parquet with the columns window_id and score.")],
    task: Annotated[str, typer.Option(metavar="NAME", help=TASK_HELP)],
    sampling: Sampling = "sampled",
    horizon: Horizon = 3,
    scheme: Scheme = "cross_driver",
    buffer: Buffer = None,
    multilabel: Multilabel = False,
    route: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Score only this test route; repeatable.")
    ] = None,
    subset: Subset = False,
    form: FormatOption = "table",
    home: HomeOption = None,
) -> None:

    bench = Benchmark(version_folder(version, home))
    choice: dict[str, Any] = {"task": task, "horizon": horizon, "scheme": scheme, "sampling": sampling}
    choice |= {"buffer": buffer, "multilabel": multilabel}
    scored = scored_file(bench, choice, file, route or (), subset)
    table = summarise([measure_part(scored, "test")]).drop("std")
    report(table, ["value"], bench.info, choice, len(bench.windows(**choice)), {"predictions": str(file)}, form)


def report(
    table: pl.DataFrame,
    columns: Sequence[str],
    info: VersionInfo,
    choice: Mapping[str, Any],
    test_windows: int,
    sources: Mapping[str, str],
    form: Format,
) -> None:
    """Print metrics with what they were measured on. CSV holds figures alone, and the rest goes to standard error."""
    values = dict(table.select("metric", columns[0]).rows())
    is_subset = values["windows"] < test_windows
    with redirect_stdout(sys.stdout if form == "table" else sys.stderr):
        say(f"{version_stamp(info)}: scores on the test part")
        say(describe(choice))
        for name, source in sources.items():
            say(f"{name}: {source}")
        if is_subset:
            say(f"A subset: {values['windows']:,.0f} of {test_windows:,} test windows, so not the benchmark's result.")
        if form == "table":
            print()
            print_metrics(table, columns)
        elif form == "csv":
            for (reason,), rows in table.drop_nulls("reason").group_by("reason", maintain_order=True):
                say(f"{rows['metric'][0]}{f' and {len(rows) - 1} more' if len(rows) > 1 else ''}: {reason}")
        if warning := caution(values, info):
            say(warning)
    if form == "csv":
        print_rows(table.columns[:-1], table.drop("reason").rows(), form)
    elif form == "json":
        about = {
            "version": info.name,
            "revision": info.revision,
            "simulated": info.simulated,
            **choice,
            "subset": is_subset,
        }
        if choice["task"] == "action":
            about |= {"horizon": None, "sampling": None}
        print_rows([*table.columns, *about], ([*row, *about.values()] for row in table.rows()), form)
