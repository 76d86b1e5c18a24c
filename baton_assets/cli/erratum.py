"""`baton erratum`."""

from typing import TYPE_CHECKING, Annotated

import typer

from baton_assets.cli.options import HomeOption, VersionArgument, open_home
from baton_assets.home import Home
from baton_models.errors import UsageError

if TYPE_CHECKING:
    from baton_assets.benchmark.correction import Correction
    from baton_assets.governance.versions import Plan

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
    """Correct a published version by a numbered patch, VERSION-patchN. Later versions keep the correction."""
    from baton_assets.benchmark.correction import Correction
    from baton_assets.versions import errata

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
        _publish_patch(opened, base, reason, {revision.route_id: fix})


def untie_versions(home: Home) -> None:
    """Patch each version in which one person turns out to be in two parts."""
    if not any(home.versions.iterdir()):
        return
    from baton_assets.versions.errata import tied_versions

    with home.lock("errata"):
        for base in tied_versions(home):
            why = "Devices in different parts turned out to be one person's, so the newer routes leave the scheme."
            _publish_patch(home, base, why, {})


def _publish_patch(home: Home, base: "Plan", reason: str, fixes: dict[str, "Correction"]) -> None:
    from baton_assets.cli.freeze import freeze_version
    from baton_assets.defs.launch import launcher
    from baton_assets.versions.errata import plan_patch

    freeze_version(home, plan_patch(home, base, reason, fixes))
    with launcher(home) as launch:
        launch.ingest()
