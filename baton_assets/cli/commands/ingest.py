"""Find routes, read them in place, and decode the new or changed ones. Without consent a route is held."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from baton_assets.cli.freezing import untie_versions
from baton_assets.cli.options import HomeOption, open_home
from baton_assets.corpus import inbox
from baton_assets.corpus.duplicates import copies
from baton_assets.corpus.identity import Arrival
from baton_assets.corpus.intake import register
from baton_assets.corpus.staleness import outstanding
from baton_assets.defs.launch import launcher
from baton_assets.home.folder import Home
from baton_assets.recordings.discovery import find
from baton_models.support.errors import UsageError
from baton_models.support.wording import counted

app = typer.Typer()


@app.command()
def ingest(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(metavar="PATH…", exists=True, help="Folders, files or archives. Default: the home's inbox."),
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
    home: HomeOption = None,
) -> None:
    opened = open_home(home)
    readable = ingest_paths(opened, paths or [], consent, contributor, car)
    untie_versions(opened)
    if not readable:
        raise typer.Exit(1)


def ingest_paths(
    home: Home, paths: list[Path], consent: str | None, contributor: str | None = None, car: str | None = None
) -> bool:
    """Whether every route that was found could be read."""

    arrivals = [] if paths else inbox.arrivals(home, car, contributor)
    for path in paths:
        if not (found := find(path, car)):
            raise UsageError(f"{path}: no recording found: no openpilot log, CSV bundle, comma2k19 segment or candump")
        arrivals += [Arrival(source, path.resolve(), contributor) for source in found]
    intake = register(home, arrivals, consent)
    if intake.barred:
        inbox.clear_withdrawn(home)
    before, stale = _revisions(home), outstanding(home, retry_failed=False)
    if outstanding(home, retry_failed=True):
        with launcher(home) as launch:
            launch.ingest(retry_failed=True)
    changed = {route_id for route_id, _ in _revisions(home) - before}
    readable = _report(home, {*intake.route_ids, *changed, *stale}, len(changed), intake.barred)
    for shorter, longer in intake.passed_over:
        print(f"  not read: {shorter}, since {longer} has the same device and route name and is longer")
    return readable


def _revisions(home: Home) -> set[tuple[str, str]]:
    return set(map(tuple, home.ledger.rows("SELECT route_id, decoded_from FROM routes WHERE revision NOT NULL")))


def _report(home: Home, route_ids: set[str], decoded: int, barred: int) -> bool:
    routes = [
        row for row in home.ledger.rows("SELECT * FROM corpus ORDER BY source_path") if row["route_id"] in route_ids
    ]
    known = route_ids.intersection(home.ledger.column("SELECT route_id FROM routes"))
    counts = Counter(route["status"] for route in routes)
    hours = sum(route["duration_s"] for route in routes if route["status"] == "accepted") / 3600
    others = [f"{counts[status]} {status}" for status in ("rejected", "held", "failed") if counts[status]]
    print(
        ", ".join([f"{counted(len(routes), 'route')}: {counts['accepted']} accepted ({hours:.2f} h)", *others])
        + f"; {decoded} decoded now."
    )
    for route in routes:
        if route["status"] in ("failed", "rejected"):
            where = "" if route["status"] == "failed" else f"{route['source_path']}: "
            print(f"  {route['status']} {route['route_id']}: {where}{route['reason']}")
    for copy, kept in copies(home):
        if copy["route_id"] in route_ids:
            print(f"  copy: {copy['source_path']} is the same drive as {kept}")
    if barred := barred + len(route_ids) - len(known):
        print(f"Left out, as withdrawn: {counted(barred, 'route')}.")
    if counts["held"]:
        print("Held routes wait for consent: give --consent TEXT, or use `baton consent add`.")
    return not counts["failed"]
