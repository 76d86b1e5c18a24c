"""Build, audit and publish a version. Freezing a published version again changes nothing."""

from pathlib import Path
from typing import Annotated

import typer

from baton_assets.cli.freezing import freeze_version, settle_and_say
from baton_assets.cli.options import HomeOption, VersionArgument, open_home
from baton_assets.withdrawal.finishing import is_unsettled
from baton_models.schema.recipe import read_recipe

app = typer.Typer()


@app.command()
def freeze(
    version: VersionArgument,
    parent: Annotated[
        str | None, typer.Option(metavar="VERSION", help="Inherit its routes and splits. Default: the latest.")
    ] = None,
    no_parent: Annotated[
        bool, typer.Option("--no-parent", help="Draw the splits anew. Its scores can't be set beside earlier ones.")
    ] = False,
    recipe: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Thresholds, as TOML. Default: the home's recipe.toml, else the parent's."),
    ] = None,
    home: HomeOption = None,
) -> None:
    opened = open_home(home)
    freeze_version(opened, version, parent, read_recipe(recipe) if recipe else None, no_parent)
    if is_unsettled(opened):
        settle_and_say(opened)
