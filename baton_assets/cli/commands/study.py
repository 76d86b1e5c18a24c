"""Fill in one of the paper's tables, as Parquet, Markdown and LaTeX. Finished runs are not trained again."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from baton_assets.cli.options import HomeOption, VersionOrDir, open_home, owning_home, version_folder
from baton_assets.cli.output import print_rows
from baton_assets.cli.results import say
from baton_assets.defs.assets.studies import Studying
from baton_assets.defs.launch import launcher
from baton_models.studies import text
from baton_models.studies.catalogue import STUDIES, find_study
from baton_models.studies.own_rows import with_own_rows
from baton_models.studies.running import Outcome, plan_studies, run_studies

app = typer.Typer()

FeatureOption = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME", help="Which variant to read where there are several, such as pose.yolo."),
]


def _list(asked: bool) -> None:
    if asked:
        print_rows(("study", "shows"), ((name, one.title) for name, one in STUDIES.items()))
        raise typer.Exit


@app.command()
def study(
    name: Annotated[str, typer.Argument(metavar="NAME", help="A study's name, or `all`.")],
    version: VersionOrDir,
    quick: Annotated[bool, typer.Option("--quick", help="One seed and small models; marked so in each table.")] = False,
    feature: FeatureOption = None,
    own_rows: Annotated[
        list[str] | None,
        typer.Option("--with", metavar="MODEL_OR_FILE", help="Add a row for your model, or your file of predictions."),
    ] = None,
    plan: Annotated[bool, typer.Option("--plan", help="List the work and estimate its time; fit nothing.")] = False,
    _: Annotated[bool, typer.Option("--list", callback=_list, is_eager=True, help="Name the studies.")] = False,
    home: HomeOption = None,
) -> None:
    names, variants = list(STUDIES) if name == "all" else [name], feature or []
    own = tuple(own_rows or ())
    with_own_rows(find_study(names[0]), own)
    folder = version_folder(version, home)
    if plan:
        print("\n".join(plan_studies(folder, names, quick, tuple(variants), own).lines()))
        return
    outcomes = train_studies(folder, Studying(tuple(names), quick, tuple(variants), own))
    for outcome in outcomes:
        print_study(outcome)
    if faults := dict.fromkeys(fault for outcome in outcomes for fault in outcome.faults):
        print("\n".join(f"baton: {fault}" for fault in faults), file=sys.stderr)
        raise typer.Exit(1)


def train_studies(folder: Path, asked: Studying) -> list[Outcome]:
    """Through Dagster, if the version is in a home."""
    if not (owner := owning_home(folder)):
        return list(run_studies(folder, asked.names, asked.quick, variants=asked.features, own_rows=asked.own_rows))
    with launcher(open_home(owner)) as launch:
        return launch.run("study", folder.name, asked)


def print_study(outcome: Outcome) -> None:
    say(text.heading(outcome.study, outcome.table))
    for grid in text.grids(outcome.study, outcome.table):
        if not grid.detail:
            print()
            say(grid.caption)
            print_rows(grid.rows[0], grid.rows[1:])
    print()
    for note in text.notes(outcome.table):
        say(note)
    print(f"With intervals and every metric: {outcome.files[0].with_suffix('')}.{{parquet,md,tex}}\n")
