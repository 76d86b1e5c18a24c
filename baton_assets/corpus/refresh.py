"""Bringing routes up to date, and entering the outcome in the ledger."""

import json
import shutil
import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from baton_assets.corpus.aliases import has_withdrawn_alias, tie_alias
from baton_assets.corpus.decoding import Failed, Processed, RouteJob, process
from baton_assets.corpus.duplicates import mark_duplicates
from baton_assets.corpus.staleness import decode_stamp, derived_stamps, stamp
from baton_assets.home.folder import Home
from baton_assets.home.ledger import LISTED
from baton_assets.home.versions import corrections_in_force, seniority
from baton_assets.recordings.source import Source
from baton_assets.support.pool import cores, spread
from baton_assets.withdrawal.finishing import withdraw_routes

_FLUSH_S = 1
_OUTDATED = "kept as an earlier Baton decoded it, since source files are gone"


@dataclass(frozen=True)
class Outcome:
    route: sqlite3.Row
    """Its row before the work."""
    result: Processed | Failed | None
    """None for a held route."""
    stamp: str


def routes_by_id(home: Home, route_ids: Sequence[str]) -> list[sqlite3.Row]:
    size = "SELECT sum(json_extract(value, '$.size')) FROM json_each(source, '$.files')"
    query = f"SELECT *, ({size}) AS bytes FROM route_states JOIN sources USING (route_id) WHERE route_id {LISTED}"
    return home.ledger.rows(query, json.dumps(list(route_ids)))


def refresh(home: Home, route_ids: Sequence[str]) -> Iterator[list[Outcome]]:
    """Decode what is new or changed and derive what is missing. A route without consent is not opened.

    Outcomes come in batches, so that they can be reported while the workers go on.
    """
    recipe, corrections = home.recipe(), corrections_in_force(home)
    routes = {route["route_id"]: route for route in routes_by_id(home, route_ids)}
    # The largest first, so that no core waits for one at the end.
    consented = sorted((route for route in routes.values() if route["consented"]), key=lambda route: -route["bytes"])
    jobs = [
        RouteJob(
            home,
            route["route_id"],
            route["source"],
            route["revision"],
            route["decoded_from"] == decode_stamp(route),
            recipe,
            corrections.get(route["route_id"], ()),
            threads=max(1, cores() // len(consented)),
        )
        for route in consented
    ]

    def outcome(route_id: str, result: Processed | Failed | None) -> Outcome:
        route = routes[route_id]
        return Outcome(route, result, stamp(route, derived_stamps(recipe, corrections.get(route_id, ()))))

    yield [outcome(route_id, None) for route_id, route in routes.items() if not route["consented"]]
    for results in _flushed(home, filter(None, spread(process, jobs, "decoding", on="processes"))):
        barred = [result.route_id for result in results if not _enter(home, routes[result.route_id], result)]
        if barred:
            withdraw_routes(home, barred)
        yield [outcome(result.route_id, result) for result in results if result.route_id not in barred]
    mark_duplicates(home, seniority(home))


def _flushed(home: Home, results: Iterable[Processed | Failed]) -> Iterator[list[Processed | Failed]]:
    """The results once their files are on the disk, so that the ledger never names what a power cut could lose."""
    waiting, flushed_at = [], time.monotonic()
    for result in results:
        waiting.append(result)
        if time.monotonic() - flushed_at > _FLUSH_S:
            home.flush()
            yield waiting
            waiting, flushed_at = [], time.monotonic()
    if waiting:
        home.flush()
        yield waiting


def _enter(home: Home, route: sqlite3.Row, result: Processed | Failed) -> bool:
    """False if the route turns out to be a withdrawn drive under another name."""
    # If another command has meanwhile found more of its files, this result is out of date.
    current = " WHERE route_id = :route_id AND source_digest = :source_digest"
    key = {"route_id": route["route_id"], "source_digest": route["source_digest"]}
    with home.ledger.transaction() as db:
        if isinstance(result, Failed):
            db.execute("UPDATE routes SET failure = :cause" + current, key | {"cause": result.cause})
            return True
        marks = [home.pseudonym("m", mark) for mark in result.marks]
        source = Source.model_validate_json(route["source"])
        barred = db.execute(f"SELECT 1 FROM barred WHERE pseudonym {LISTED}", (json.dumps(marks),)).fetchone()
        if barred or has_withdrawn_alias(db, home, source):
            return False
        values = {
            "decoded_from": route["decoded_from"] if result.outdated else decode_stamp(route),
            "revision": result.revision,
            "failure": None,
            "faults": "; ".join(result.quality.faults),
            "duration_s": result.quality.duration_s,
            "vehicle_rows": result.decoded.rows["vehicle_dynamics"],
            "vehicle_model": result.decoded.vehicle_model,
            "notes": "; ".join([*result.decoded.notes, *([_OUTDATED] if result.outdated else [])]) or None,
            "events_file": result.files["events"],
            "actions_file": result.files["actions"],
        }
        assignments = ", ".join(f"{name} = :{name}" for name in values)
        if db.execute(f"UPDATE routes SET {assignments}{current}", key | values).rowcount:
            db.executemany("INSERT OR IGNORE INTO marks VALUES (?, ?)", [(result.route_id, mark) for mark in marks])
            tie_alias(db, home, route["device_id"], source)
    if route["revision"] not in (None, result.revision):
        _drop_replaced(home, result.route_id, route["revision"])
    return True


def _drop_replaced(home: Home, route_id: str, revision: str) -> None:
    """Delete a revision that is no longer the route's own, unless a version froze it."""
    query = "SELECT revision FROM routes WHERE route_id = ? UNION SELECT revision FROM members WHERE route_id = ?"
    with home.lock("revisions"):
        if revision not in home.ledger.column(query, route_id, route_id):
            shutil.rmtree(home.route(route_id) / revision, ignore_errors=True)


def settle(home: Home, outcomes: Sequence[Outcome]) -> None:
    """Note that these routes need no more work until their files, consent, decoder or recipe change."""
    done = [one for one in outcomes if not (isinstance(one.result, Failed) and one.result.passing)]
    with home.ledger.transaction() as db:
        db.executemany(
            "UPDATE routes SET settled = ? WHERE route_id = ?", [(one.stamp, one.route["route_id"]) for one in done]
        )
