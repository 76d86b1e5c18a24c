"""Score recordings that are in no home: the risk of an event along each drive, and alarms at a budget.

Nothing of the recordings is stored, and no score reads past its own instant.
"""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from baton_assets.cli.options import HomeOption, VersionOrDir, version_folder
from baton_assets.cli.output import print_rows
from baton_assets.cli.results import say
from baton_assets.cli.window_options import Horizon, ModelName, Scheme, Seed, Task
from baton_assets.prediction import drives
from baton_models.metrics.presentation import SIMULATED
from baton_models.support.errors import UsageError
from baton_models.support.files import atomic, write_table
from baton_models.support.wording import counted
from baton_models.training.finding import named_run
from baton_models.training.naming import run_name, version_caption, version_notes

app = typer.Typer()


@app.command()
def predict(
    version: VersionOrDir,
    paths: Annotated[list[Path], typer.Argument(metavar="PATH…", help="Logs, bundles, archives or folders of them.")],
    model: ModelName,
    task: Task = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A .csv, .parquet or .png file. Default: CSV to standard output."),
    ] = None,
    budget: Annotated[float, typer.Option(metavar="N", help="False alarms an hour, as on val.")] = drives.BUDGET,
    horizon: Horizon = None,
    scheme: Scheme = None,
    seed: Seed = None,
    car: Annotated[str | None, typer.Option(metavar="NAME", help="The car, where a recording names none.")] = None,
    columns: Annotated[Path | None, typer.Option(metavar="FILE", help="A column map for wide CSV files.")] = None,
    home: HomeOption = None,
) -> None:
    if out and (out.suffix.lower() not in (".csv", ".parquet", ".png") or out.is_dir()):
        raise UsageError(f"--out must name a .csv, .parquet or .png file, not {out}")
    folder = version_folder(version, home)
    spec = named_run(folder, model, task=task, horizon=horizon, scheme=scheme)
    result = drives.predict(folder, paths, spec, budget=budget, seed=seed, car=car, columns=columns)
    with redirect_stdout(sys.stderr):
        _describe(result)
    if result.drives and out:
        _write(result, out.expanduser())
        print(out)
    elif result.drives:
        print_rows(result.table.columns, result.table.iter_rows(), "csv")
    if result.faults:
        raise typer.Exit(1)


def _describe(result: drives.Predicted) -> None:
    say(f"{run_name(result.spec)} for {result.spec.task}, fitted on {version_caption(result.info)}.")
    say(f"A score above {result.alarm.threshold:.4g} alarms: {result.alarm.rule}.")
    for drive in result.drives:
        say(f"{drive.name}: {counted(len(drive.table), 'instant')}, {drive.table['alarm'].sum():,} with an alarm.")
        lacking = [f"it lacks {', '.join(drive.lacking)}, so its risk is less sure"] if drive.lacking else []
        for note in (*lacking, *drive.notes):
            say(f"  {note}")
    for note in version_notes(result.info):
        say(note.replace(SIMULATED, "The model was fitted on simulated drives: it says nothing about real driving."))
    for fault in result.faults:
        print(f"baton: {fault}")


def _write(result: drives.Predicted, out: Path) -> None:
    if out.suffix.lower() == ".parquet":
        write_table(out, result.table)
        return
    with atomic(out) as scratch:
        if out.suffix.lower() == ".png":
            # Matplotlib takes longer to load than a drive takes to score.
            from baton_assets.prediction.picture import write_picture

            write_picture(result, scratch)
        else:
            with scratch.open("w", encoding="utf-8", newline="") as file, redirect_stdout(file):
                print_rows(result.table.columns, result.table.iter_rows(), "csv")
