"""Train again the models that a withdrawal deleted, if that was cut off."""

import typer

from baton_assets.cli.freezing import rebuild_versions
from baton_assets.cli.options import HomeOption, open_home
from baton_assets.home.withdrawals import rebuilds

app = typer.Typer()


@app.command()
def rebuild(home: HomeOption = None) -> None:
    opened = open_home(home)
    if not rebuilds(opened):
        print("Nothing is left to rebuild.")
    rebuild_versions(opened)
