"""Correct a published version by a numbered patch, VERSION-patchN. Later versions keep the correction."""

from typing import Annotated

import typer

from baton_assets.cli.freezing import say_patches
from baton_assets.cli.options import HomeOption, VersionArgument, open_home
from baton_assets.defs.assets.changes import Correcting
from baton_assets.defs.launch import launcher
from baton_assets.versions.errata import Erratum, uncorrected

app = typer.Typer()

Event = tuple[str, float] | None


@app.command()
def erratum(
    version: VersionArgument,
    route: Annotated[str, typer.Option(metavar="ROUTE", help="The route to correct: its route_id or its name.")],
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why. It is published in the changelog.")],
    drop: Annotated[bool, typer.Option("--drop", help="Drop the route.")] = False,
    remove_event: Annotated[Event, typer.Option(metavar="KIND TIME", help="Remove this event.")] = None,
    add_event: Annotated[
        Event, typer.Option(metavar="KIND TIME", help="Add one; with --remove-event, move it.")
    ] = None,
    action: Annotated[
        tuple[str, float, float] | None, typer.Option(metavar="ACTION FROM TO", help="Relabel these seconds.")
    ] = None,
    all_versions: Annotated[
        bool, typer.Option("--all-versions", help="Also patch every other version that has the same fault.")
    ] = False,
    home: HomeOption = None,
) -> None:
    stated, opened = Erratum(route, reason, drop, remove_event, add_event, action), open_home(home)
    with launcher(opened) as launch:
        patches = launch.run("erratum", request=Correcting.of(version, stated, all_versions))
    say_patches(opened, patches)
    for name, route_ids in uncorrected(opened).items():
        print(
            f"{name} still holds {', '.join(route_ids)} with a fault that an erratum mended in another version. "
            f"To patch it too, repeat that erratum on {name}, or with --all-versions."
        )
