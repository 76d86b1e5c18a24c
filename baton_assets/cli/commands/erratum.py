"""Correct a published version by a numbered patch, VERSION-patchN. Later versions keep the correction."""

from typing import Annotated

import typer

from baton_assets.cli.freezing import publish_patch
from baton_assets.cli.options import HomeOption, VersionArgument, open_home
from baton_assets.protocol.correction import Correction
from baton_assets.versions import errata
from baton_models.support.errors import UsageError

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
    home: HomeOption = None,
) -> None:

    events = [event for event in (remove_event, add_event) if event]
    if [drop, bool(events), bool(action)].count(True) != 1 or len({kind for kind, _ in events}) > 1:
        raise UsageError(
            "give one correction: --drop, --action, or --remove-event and --add-event for one kind of event"
        )
    opened = open_home(home)
    with opened.lock("errata"):
        base = errata.base_of(opened, version)
        with opened.writing():
            revision = errata.route_of(opened, base, route)
            if action:
                fix = errata.action_correction(revision, *action)
            elif events:
                old_s, new_s = (event[1] if event else None for event in (remove_event, add_event))
                fix = errata.event_correction(revision, events[0][0], old_s, new_s)
            else:
                fix = Correction(what="drop_route")
        publish_patch(opened, base, reason, {revision.route_id: fix})
