"""Run Dagster's UI, and the daemon that watches the inbox and withdrawal requests, until Ctrl-C."""

import os
import socket
import sys
from typing import Annotated

import typer

from baton_assets.cli.options import HomeOption, open_home
from baton_assets.defs.launch import dagster_home, open_instance
from baton_models.support.errors import BatonError

app = typer.Typer()

LOOPBACK = "127.0.0.1"


@app.command()
def ui(
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port, on loopback.")] = 3000, home: HomeOption = None
) -> None:

    try:
        socket.create_server((LOOPBACK, port)).close()
    except OSError as error:
        raise BatonError(
            f"port {port} can't be used ({os.strerror(error.errno or 0)}): choose another with --port"
        ) from None
    opened = open_home(home, create=True)
    opened.recipe()
    open_instance(opened).dispose()
    os.environ.update(BATON_HOME=str(opened.path), PWD=str(dagster_home(opened)))
    print(f"Baton's UI for {opened.path} will be at http://{LOOPBACK}:{port}", flush=True)
    # From there Dagster finds no .env or dagster.yaml that belongs to something else.
    os.chdir(dagster_home(opened))
    for kind in ("SCHEDULE", "SENSOR"):
        # Dagster gives up on a tick after a minute, and the first look into large archives takes longer.
        os.environ.setdefault(f"DAGSTER_{kind}_GRPC_TIMEOUT_SECONDS", "3600")
    command = f"-W ignore -m dagster dev -m baton_assets.defs.location -h {LOOPBACK} -p {port} --log-level warning"
    os.execv(sys.executable, [sys.executable, *command.split()])
