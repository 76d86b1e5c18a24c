"""Keeping what Dagster shows equal to the ledger: each route's state, the corpus's summary, and what is erased.

These change without any asset being made, as when consent is recorded. Only what has changed is reported.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import dagster as dg

from baton_assets.defs.erased_results import erased_but_shown, erased_events
from baton_assets.defs.events import Event, evaluations, materializations
from baton_assets.defs.metadata import in_home, table
from baton_assets.defs.partitions import ROUTES, mirror_partitions
from baton_assets.defs.scrubbing import Scrubber
from baton_assets.home.folder import Home
from baton_assets.home.overlaps import overlaps
from baton_assets.home.routes import Route, all_routes
from baton_assets.support.digests import digest
from baton_models.store.folder import VersionFolder
from baton_models.support.files import write_text
from baton_models.support.wording import counted

MANIFEST = dg.AssetSpec(
    "route_manifest",
    description="A route's owner, its state, and a note in the home of where its recording lies.",
    code_version="1",
    group_name="routes",
    partitions_def=ROUTES,
    skippable=True,
)
STATE = dg.AssetCheckSpec(
    "route_state",
    asset=MANIFEST.key,
    description="The route is accepted. If it is held, rejected, failed or a copy: why, and what to do.",
    partitions_def=ROUTES,
)
CORPUS = dg.AssetSpec(
    "corpus",
    deps=[MANIFEST.key],
    description="Start here: the hours and contributors, all that is not accepted and why, and what to do.",
    code_version="1",
    group_name="routes",
    skippable=True,
)
ALL_CLEAR = dg.AssetCheckSpec(
    "nothing_waits_for_you",
    asset=CORPUS.key,
    description="No route is held or has failed, nothing was refused, and the daemon has given up on nothing.",
)
_TO_DO = {
    "held": "Record their consent: `baton consent add CONTRIBUTOR --basis TEXT`.",
    "failed": "Mend or replace the file. The route is then read again.",
    "rejected": "Nothing. It enters no version, and stays in the SQL views.",
    "copy": "Nothing. The other copy stands for it.",
    "waiting": "Nothing. The schedule decodes it, as does `baton ingest`.",
}
_UNOWNED = "Say whose it is: `baton consent add ROUTE --contributor NAME --basis TEXT`."
_SAID_NO = "Nothing. To erase it from the inbox and the ledger too, run the job withdraw."
_ROUTES_LISTED = 200


def changes(home: Home, instance: dg.DagsterInstance) -> Iterator[Event]:
    """An event for each change. Yield them from a step: outside a run, a partition's check is stored once."""
    mirror_partitions(home, instance)
    yield from route_events(home, instance)
    yield from corpus_events(home, instance)
    with home.lock("mirror-erased"):
        for version, asset in erased_but_shown(home, instance):
            yield from erased_events(instance, VersionFolder(home.versions / version).stored_info(), asset)


def unreported(home: Home, instance: dg.DagsterInstance) -> list[tuple[str, str]]:
    """The routes and results for which `changes` has an event."""
    with _reported(home, instance, "routes") as reported:
        routes = _digests(all_routes(home)).items() - reported.items()
    return [*sorted(routes), *erased_but_shown(home, instance)]


def _digests(routes: Sequence[Route]) -> dict[str, str]:
    return {one.route_id: digest(one.source_digest, one.contributor_id, one.status, one.reason) for one in routes}


@contextmanager
def _reported(home: Home, instance: dg.DagsterInstance, what: str) -> Iterator[dict[str, Any]]:
    """What was last reported. It lies with Dagster's storage, so that deleting that makes all be reported again."""
    file = Path(instance.root_directory) / f"reported_{what}.json"
    with home.lock(f"mirror-{what}"):
        before = {}
        with suppress(FileNotFoundError, ValueError):
            before = json.loads(file.read_bytes())
        yield (now := dict(before))
        if now != before:
            write_text(file, json.dumps(now))


def note_problems(home: Home, instance: dg.DagsterInstance, where: str, causes: Sequence[str]) -> bool:
    """Replace the problems that the corpus's summary lists under `where`. Whether they have changed."""
    told = list(map(Scrubber(home), causes))
    with _reported(home, instance, "problems") as problems:
        before = problems.pop(where, [])
        problems |= {where: told} if told else {}
    return told != before


def _state(route: Route, scrub: Scrubber) -> dict[str, str]:
    state = "waiting" if route.status == "held" and route.consented else route.status
    if state == "accepted":
        return {"state": state}
    to_do = _TO_DO[state]
    if state == "held":
        to_do = _UNOWNED if not route.contributor_id else _SAID_NO if "said no" in str(route.reason) else to_do
    return {"state": state, "reason": scrub(route.reason or ""), "what to do": to_do}


def route_events(home: Home, instance: dg.DagsterInstance, route_ids: Collection[str] | None = None) -> Iterator[Event]:
    """The manifest and the check of these routes; by default, of each route that has changed."""
    with _reported(home, instance, "routes") as reported:
        routes, scrub = all_routes(home, route_ids), Scrubber(home)
        now = _digests(routes)
        manifests, checks, shared = {}, {}, overlaps(home)
        for route in routes:
            if route_ids is not None or reported.get(route.route_id) != now[route.route_id]:
                state = _state(route, scrub)
                shown: dict[str, Any] = {
                    **state,
                    "contributor": route.contributor_id,
                    "folder noted in": _note_folder(home, route),
                }
                if spans := shared.get(route.route_id):
                    shown["seconds left to an overlapping route"] = round(sum(end - start for start, end in spans))
                manifests[route.route_id] = digest(route.source_digest, int(route.consented)), shown
                checks[route.route_id] = dg.AssetCheckResult(
                    passed=route.status == "accepted",
                    severity=dg.AssetCheckSeverity.ERROR if route.status == "failed" else dg.AssetCheckSeverity.WARN,
                    description=": ".join(filter(None, (state["state"], state.get("reason")))),
                    metadata=shown,
                )
        yield from materializations(instance, MANIFEST, manifests)
        yield from evaluations(instance, STATE.key, checks)
        if route_ids is None:
            reported.clear()
        reported |= now


def _note_folder(home: Home, route: Route) -> dg.MetadataValue:
    """The path lies in the route's own folder, where a withdrawal erases it."""
    file = home.route(route.route_id) / "source.txt"
    with home.writing():
        if file.parent.exists():
            file.write_text(f"{route.source_path}\n", errors="surrogateescape")
    return in_home(home, file)


def corpus_events(home: Home, instance: dg.DagsterInstance, always: bool = False) -> Iterator[Event]:
    with _reported(home, instance, "problems") as noted:
        problems = [
            {"where": where, "count": count, "cause": cause}
            for where, causes in sorted(noted.items())
            for cause, count in Counter(causes).items()
        ]
    with _reported(home, instance, "corpus") as reported:
        routes = all_routes(home)
        now = digest(problems, _digests(routes))
        if always or reported.get("digest") != now:
            metadata, waiting = _summary(home, routes, problems, len(noted.get("inbox", ())))
            yield from materializations(instance, CORPUS, {None: (now, metadata)})
            check = dg.AssetCheckResult(
                passed=not waiting, severity=dg.AssetCheckSeverity.WARN, description="; ".join(waiting) or None
            )
            yield from evaluations(instance, ALL_CLEAR.key, {None: check})
            reported["digest"] = now


def _summary(
    home: Home, routes: Sequence[Route], problems: list[dict[str, Any]], refused: int
) -> tuple[dict[str, Any], list[str]]:
    """The corpus's metadata, and what waits for the maintainer."""
    scrub, accepted = Scrubber(home), [route for route in routes if route.status == "accepted"]
    by_state = defaultdict(list)
    for route in (route for route in routes if route.status != "accepted"):
        state = _state(route, scrub)
        by_state[state["state"]].append({"route": route.route_id, "contributor": route.contributor_id, **state})
    others = [row for state in _TO_DO for row in by_state[state]]
    kinds = Counter((row["state"], row["what to do"]) for row in others)
    metadata = {
        "hours": round(sum(route.duration_s or 0 for route in accepted) / 3600, 3),
        "contributors": len({route.contributor_id for route in accepted}),
        "accepted": len(accepted),
        **{state: len(by_state[state]) for state in _TO_DO},
        "refused": refused,
        "what to do": table([{"state": state, "routes": n, "what to do": what} for (state, what), n in kinds.items()]),
        "not accepted": table(
            [
                {name: row[name] for name in ("state", "reason", "route", "contributor")}
                for row in others[:_ROUTES_LISTED]
            ]
        ),
        "other problems": table(problems),
        "a route's folder is noted in": dg.MetadataValue.path("HOME/routes/ROUTE/source.txt"),
    }
    open_rows = Counter(row["state"] for row in others if not str(row["what to do"]).startswith("Nothing"))
    waiting = [f"{counted(count, 'route')} {state}" for state, count in open_rows.items()]
    return metadata, [*waiting, *(f"{one['where']}: {one['cause']}" for one in problems[:5])]
