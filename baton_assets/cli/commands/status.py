"""Show the corpus, what is held or failed and why, the versions, and what is stale."""

import json
import sqlite3
from collections import Counter
from typing import Annotated

import typer

from baton_assets.cli.options import HomeOption, open_home
from baton_assets.corpus.duplicates import copies
from baton_assets.corpus.staleness import stale_routes
from baton_assets.home.folder import Home
from baton_assets.home.versions import published
from baton_assets.withdrawal.requests import read_request, request_files
from baton_models.support.errors import BatonError
from baton_models.support.wording import counted

app = typer.Typer()

LISTED = 20


@app.command()
def status(
    everything: Annotated[
        bool, typer.Option("--all", help=f"List every route, not the first {LISTED} of each status.")
    ] = False,
    home: HomeOption = None,
) -> None:
    opened = open_home(home)
    routes = opened.ledger.rows("SELECT * FROM corpus ORDER BY source_path, name")
    print(f"Home: {opened.path}{' (simulated drives)' if opened.simulated else ''}")
    _corpus(routes, None if everything else LISTED)
    if set_aside := copies(opened):
        print(f"\n{len(set_aside)} set aside as a copy:")
        for copy, kept in set_aside[: None if everything else LISTED]:
            print(f"  {copy['source_path']}\n    the same drive as {kept}")
    _versions(opened, routes)
    _stale(opened)


def _corpus(routes: list[sqlite3.Row], listed: int | None) -> None:
    if not routes:
        print("No routes yet: try `baton ingest PATH --consent TEXT`, or `baton demo`.")
        return
    accepted = [route for route in routes if route["status"] == "accepted"]
    hours, people = (
        sum(route["duration_s"] for route in accepted) / 3600,
        {route["contributor_id"] for route in accepted},
    )
    given = f"{hours:.2f} h from {counted(len(people), 'contributor')}"
    print(f"Corpus: {counted(len(routes), 'route')}; {len(accepted)} accepted, with {given}")
    for name in ("held", "failed", "rejected"):
        if found := [route for route in routes if route["status"] == name]:
            print(f"\n{len(found)} {name}:")
            for route in found[:listed]:
                print(f"  {route['route_id']}  {route['source_path']}\n    {route['reason']}")
            if len(found) > len(found[:listed]):
                print("  … `baton status --all` lists the rest")
    if noted := sum(bool(route["notes"]) for route in routes):
        print(f"\n{counted(noted, 'route')} with something skipped or lost: see `notes` in the `routes` view.")


def _versions(home: Home, routes: list[sqlite3.Row]) -> None:

    names = published(home)
    print("\nVersions:" + ("" if names else " none; `baton freeze NAME` makes one"))
    counts = home.ledger.mapping("SELECT version, count(*) FROM members GROUP BY version")
    for name in names:
        info = json.loads((home.versions / name / "version.json").read_bytes())
        runs = len(list((home.versions / name).glob("runs/*/run.json")))
        print(
            f"  {name}  revision {info['revision']}, "
            f"{counted(counts.get(name, 0), 'route')}, {counted(runs, 'trained run')}"
        )
        for scheme, why in info["unusable_schemes"].items():
            print(f"    {scheme} is unusable: {why}")
    if names:
        frozen = home.ledger.mapping("SELECT route_id, revision FROM members WHERE version = ?", names[-1])
        newer = [r for r in routes if r["status"] == "accepted" and frozen.get(r["route_id"]) != r["revision"]]
        if newer:
            print(f"  {counted(len(newer), 'accepted route')} new or changed since {names[-1]}")


def _stale(home: Home) -> None:

    lines = [
        f"{counted(count, 'route')} with stale {', '.join(assets)}: run `baton ingest`"
        for assets, count in Counter(stale_routes(home).values()).items()
    ]
    lines += [
        f"a withdrawal changed {version}, and its models are not rebuilt yet: run `baton rebuild`"
        for version in home.ledger.column("SELECT version FROM rebuilds ORDER BY version")
    ]
    if any(home.requests.iterdir()):
        lines += _requests(home)
    print("\nStale:" + ("".join(f"\n  {line}" for line in lines) or " nothing"))


def _requests(home: Home) -> list[str]:

    lines = []
    for file in request_files(home):
        try:
            read_request(home, file)
            lines.append(f"{file}: a withdrawal request, which waits for `baton ui` to run")
        except BatonError as error:
            lines.append(f"{error}; this withdrawal request is not acted on")
    return lines
