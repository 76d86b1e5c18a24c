"""Find routes, read them in place, and decode the new or changed ones. Without an owner and consent, one is held."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from baton_assets.cli.options import HomeOption, open_home
from baton_assets.corpus.intake import Intake, register
from baton_assets.corpus.staleness import may_retry, stale_routes
from baton_assets.home.consent import has_said_no
from baton_assets.home.folder import Home
from baton_assets.home.overlaps import overlaps
from baton_assets.home.routes import Route, all_routes
from baton_assets.recordings.discovery import find
from baton_assets.recordings.source import is_hub_address
from baton_assets.withdrawal.finishing import finish_withdrawals, is_unsettled
from baton_models.support.errors import UsageError
from baton_models.support.wording import counted

# Dagster and the Hub's client take seconds to load, so they are imported only once there is work for them.

app = typer.Typer()


@app.command()
def ingest(
    paths: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="PATH…", help="Folders, files, archives, or hf://datasets/OWNER/NAME. Default: the home's inbox."
        ),
    ] = None,
    consent: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Record this basis of consent for the routes' contributors.")
    ] = None,
    contributor: Annotated[
        str | None, typer.Option(metavar="NAME", help="Whose drives these are, where they name no device.")
    ] = None,
    car: Annotated[
        str | None, typer.Option(metavar="NAME", help="opendbc's name for the car, where a recording has none.")
    ] = None,
    columns: Annotated[
        Path | None,
        typer.Option(metavar="FILE", exists=True, help="A TOML file that maps a wide CSV's columns to channels."),
    ] = None,
    home: HomeOption = None,
) -> None:
    if absent := [path for path in paths or () if not is_hub_address(path) and not Path(path).exists()]:
        raise UsageError(f"{absent[0]} does not exist")
    opened = open_home(home, create=True)
    local = [_fetched(path) if is_hub_address(path) else Path(path) for path in paths or ()]
    readable = ingest_paths(opened, local, consent, contributor, car, columns)
    if is_unsettled(opened):
        from baton_assets.cli.freezing import settle_and_say

        settle_and_say(opened)
    if not readable:
        raise typer.Exit(1)


def _fetched(address: str) -> Path:
    from baton_assets.recordings import hub

    return hub.fetch(hub.list_dataset(address))


def ingest_paths(
    home: Home,
    paths: list[Path],
    consent: str | None,
    contributor: str | None = None,
    car: str | None = None,
    columns: Path | None = None,
) -> bool:
    """Whether every route that was found could be read."""
    sources = [] if paths else find(home.inbox, car, columns)
    for path in paths:
        if not (found := find(path, car, columns)):
            raise UsageError(f"{path}: no recording found; docs/recordings.md lists the formats that Baton reads")
        sources += found
    return decode_and_report(home, register(home, sources, consent, contributor))


def decode_and_report(home: Home, intake: Intake) -> bool:
    """Whether every route of the intake could be read."""
    for line in intake.told:
        print(line, flush=True)
    finish_withdrawals(home)
    before = after = all_routes(home)
    stale = stale_routes(home, before)
    if stale or any(map(may_retry, before)):
        from baton_assets.defs.launch import launcher

        with launcher(home) as launch:
            launch.ingest(retry_failed=True)
        finish_withdrawals(home)
        after = all_routes(home)
    changed = {route_id for route_id, _ in _decoded(after) - _decoded(before)}
    return _report(home, after, {*intake.route_ids, *changed, *stale}, len(changed), intake.withdrawn)


def _said_no(home: Home, route: Route) -> bool:
    return bool(route.device_id and has_said_no(home, route.device_id))


def _decoded(routes: list[Route]) -> set[tuple[str, str | None]]:
    return {(route.route_id, route.decoded_from) for route in routes if route.decoding}


def _report(home: Home, known: list[Route], route_ids: set[str], decoded: int, withdrawn: int) -> bool:
    paths = {route.route_id: route.source_path for route in known}
    found = sorted((route for route in known if route.route_id in route_ids), key=lambda route: route.source_path)
    counts, left_out = Counter(route.status for route in found), overlaps(home)
    hours = sum(route.duration_s or 0 for route in found if route.status == "accepted") / 3600
    others = "".join(f", {counts[status]} {status}" for status in ("rejected", "held", "failed") if counts[status])
    accepted = f"{counts['accepted']} accepted ({hours:.2f} h)"
    print(f"{counted(len(found) - counts['copy'], 'route')}: {accepted}{others}; {decoded} decoded now.")
    for route in found:
        if route.duplicate_of:
            print(f"  copy: {route.source_path} is the same drive as {paths[route.duplicate_of]}")
        elif seconds := sum(end - start for start, end in left_out.get(route.route_id, ())):
            print(f"  overlap: {route.source_path} leaves out {seconds:.0f} s that another route has")
        if route.status in ("failed", "rejected"):
            where = "" if route.status == "failed" else f"{route.source_path}: "
            print(f"  {route.status} {route.route_id}: {where}{route.reason}")
    if withdrawn := withdrawn + len(route_ids) - len(found):
        print(f"Left out, as withdrawn: {counted(withdrawn, 'route')}.")
    owned = [route.owner is not None for route in found if route.status == "held" and not _said_no(home, route)]
    if not all(owned):
        print("Some held routes name no device. Say whose they are: ingest each person's with --contributor NAME.")
    if any(owned):
        print("Held routes wait for consent: give --consent TEXT, or use `baton consent add`.")
    return not counts["failed"]
