"""Does pretraining on another cabin corpus help to predict the driver? Run the study, and print its report."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from baton_assets.cli.options import HomeOption, VersionArgument, open_home
from baton_assets.defs.launch import launcher
from baton_assets.home.versions import require_published
from baton_assets.transfer.running import Request
from baton_models.support.errors import BatonError

app = typer.Typer()

NAMED = 10


@app.command()
def transfer(
    version: VersionArgument,
    corpus: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            envvar="BATON_CORPUS",
            help="The second corpus, in AIDE's layout. Only a simulated home has a default: a simulated one.",
        ),
    ] = None,
    quick: Annotated[bool, typer.Option("--quick", help="A narrow trunk and short training; marked so.")] = False,
    home: HomeOption = None,
) -> None:
    opened = open_home(home)
    require_published(opened, version)
    with launcher(opened) as running:
        result = running.run("transfer", version, Request(corpus and corpus.expanduser().resolve(), quick))
    print(result.report, end="")
    print(f"The report is {result.outputs.path / 'report.md'}", file=sys.stderr)
    if result.faults:
        raise BatonError(
            "\n  ".join([f"unreadable clips were left out ({len(result.faults)}):", *result.faults[:NAMED]])
        )
