"""Show the corpus, what is held or failed and why, the versions, and what is stale."""

import json
from collections import Counter
from typing import Annotated

import typer

from baton_assets.cli.options import HomeOption, open_home
from baton_assets.corpus.staleness import stale_routes
from baton_assets.home.folder import Home
from baton_assets.home.routes import Route, all_routes
from baton_assets.home.versions import errata_in_force, members, published, without_consent
from baton_assets.home.withdrawals import rebuilds
from baton_assets.withdrawal.revisions import out_of_reach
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
    everyone = sorted(all_routes(opened), key=lambda route: (route.source_path, route.name))
    routes = [route for route in everyone if not route.duplicate_of]
    print(f"Home: {opened.path}{' (simulated drives)' if opened.simulated else ''}")
    _corpus(routes, None if everything else LISTED)
    if copies := [route for route in everyone if route.duplicate_of]:
        paths = {route.route_id: route.source_path for route in routes}
        print(f"\n{len(copies)} set aside as a copy:")
        for copy in copies[: None if everything else LISTED]:
            print(f"  {copy.source_path}\n    the same drive as {paths.get(copy.duplicate_of or '')}")
    _versions(opened, routes)
    if to_decide := _to_decide(opened):
        print("\nFor you to decide:", *to_decide, sep="\n  ")
    print("\nStale:" + ("".join(f"\n  {line}" for line in _stale(opened)) or " nothing"))


def _corpus(routes: list[Route], listed: int | None) -> None:
    if not routes:
        print("No routes yet: try `baton ingest PATH --consent TEXT`, or `baton demo`.")
        return
    accepted = [route for route in routes if route.status == "accepted"]
    hours = sum(route.duration_s or 0 for route in accepted) / 3600
    people = counted(len({route.contributor_id for route in accepted}), "contributor")
    print(f"Corpus: {counted(len(routes), 'route')}; {len(accepted)} accepted, with {hours:.2f} h from {people}")
    for name in ("held", "failed", "rejected"):
        if found := [route for route in routes if route.status == name]:
            print(f"\n{len(found)} {name}:")
            for route in found[:listed]:
                whose = f" ({route.owner})" if name == "held" and route.owner else ""
                print(f"  {route.route_id}  {route.source_path}\n    {route.reason}{whose}")
            if len(found) > len(found[:listed]):
                print("  … `baton status --all` lists the rest")
    if noted := sum(bool(route.notes) for route in routes):
        print(f"\n{counted(noted, 'route')} with something skipped or lost: see `notes` in the `routes` view.")


def _versions(home: Home, routes: list[Route]) -> None:
    names, frozen = published(home), members(home)
    print("\nVersions:" + ("" if names else " none; `baton freeze NAME` makes one"))
    counts = Counter(member.version for member in frozen)
    for name in names:
        try:
            info = json.loads((home.versions / name / "version.json").read_bytes())
        except ValueError:
            print(f"  {name}  its version.json is damaged: restore that file from a backup")
            continue
        runs = counted(len(list((home.versions / name).glob("runs/*/run.json"))), "trained run")
        print(f"  {name}  revision {info['revision']}, {counted(counts[name], 'route')}, {runs}")
        for scheme, why in info["unusable_schemes"].items():
            print(f"    {scheme} is unusable: {why}")
    if names:
        latest = {member.route_id: member.decoding for member in frozen if member.version == names[-1]}
        if newer := [one for one in routes if one.status == "accepted" and latest.get(one.route_id) != one.decoding]:
            print(f"  {counted(len(newer), 'accepted route')} new or changed since {names[-1]}")


# What follows loads most of Baton, so each part is imported only if the home gives it something to do.


def _to_decide(home: Home) -> list[str]:
    lines = without_consent(home)
    if home.began_in_format_1:
        from baton_assets.corpus.format_1 import doubts

        lines += doubts(home)
    if errata_in_force(home):
        from baton_assets.versions.errata import uncorrected

        lines += [
            f"{name} still has a fault that an erratum mended in another version, in {', '.join(route_ids)}"
            for name, route_ids in uncorrected(home).items()
        ]
    return lines


def _stale(home: Home) -> list[str]:
    try:
        stale = Counter(stale_routes(home).values())
        lines = [f"{counted(n, 'route')} with stale {', '.join(what)}: run `baton ingest`" for what, n in stale.items()]
    except BatonError as error:
        lines = [str(error)]
    lines += [f"{name} holds withdrawn routes, and its disk is away: bring it back" for name in out_of_reach(home)]
    lines += [
        f"a withdrawal changed {name}, and its models are not rebuilt yet: run `baton rebuild`"
        for name in rebuilds(home)
    ]
    if any(home.requests.iterdir()):
        from baton_assets.withdrawal.requests import read_request, request_files

        for file in request_files(home):
            try:
                read_request(home, file, only_look=True)
                lines.append(f"{file}: a withdrawal request, which waits for `baton ui` to run")
            except BatonError as error:
                lines.append(f"{error}; this withdrawal request is not acted on")
    return lines
