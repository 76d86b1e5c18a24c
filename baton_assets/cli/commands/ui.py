"""Run Dagster's UI, and the daemon that watches the inbox and withdrawal requests, until Ctrl-C."""

from typing import Annotated

import typer

from baton_assets.cli.options import HomeOption
from baton_assets.defs.server import serve
from baton_assets.home.folder import Home, home_path

app = typer.Typer()


@app.command()
def ui(
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port, on loopback.")] = 3000, home: HomeOption = None
) -> None:
    # An erasure that is left over is the daemon's, so that the UI can show why if it fails.
    serve(Home.open(home_path(home)), port)
