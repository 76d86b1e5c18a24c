"""Bringing routes up to date, and entering the outcome in the ledger."""

import shutil
import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from baton_assets.corpus.cameras import damage_notes
from baton_assets.corpus.decoding import STEPS, Failed, Processed, RouteJob, process
from baton_assets.corpus.duplicates import count_once
from baton_assets.corpus.intake import register
from baton_assets.corpus.staleness import decode_digest, derived_digests, processed_from
from baton_assets.home.folder import Home
from baton_assets.home.routes import Findings, Route, all_routes, enter_failure, enter_findings, set_settled
from baton_assets.home.sources import stored_sources
from baton_assets.home.versions import corrections_in_force, members
from baton_assets.home.withdrawals import any_barred, begin_withdrawal
from baton_assets.recordings.content import signal_file
from baton_assets.recordings.discovery import find
from baton_assets.recordings.storage import as_it_is_now
from baton_assets.support.pool import cores, spread

_FLUSH_S = 1
_OUTDATED = "kept as an earlier Baton decoded it, since source files are gone"


@dataclass(frozen=True)
class Outcome:
    route: Route
    """Its row before the work."""
    result: Processed | Failed | None
    """None for a held route."""
    processed_from: str


def refresh(home: Home, route_ids: Sequence[str], steps: Collection[str] = STEPS) -> Iterator[list[Outcome]]:
    """Decode what is new or changed and derive what is missing. A route without consent is not opened.

    Outcomes come in batches, so that they can be reported while the workers go on. A route that turns out to be a
    withdrawn drive is entered for erasure, which the caller must finish.
    """
    recipe, corrections = home.recipe(), corrections_in_force(home)
    _look_again(home, route_ids)
    with home.ledger.transaction():
        routes, stored = {one.route_id: one for one in all_routes(home, route_ids)}, stored_sources(home, route_ids)
    # The largest first, so that no core waits for one at the end.
    consented = sorted((one for one in routes.values() if one.consented), key=lambda one: -stored[one.route_id].bytes)
    jobs = [
        RouteJob(
            home,
            route.route_id,
            stored[route.route_id].text,
            route.decoding,
            route.decoded_from == decode_digest(route),
            recipe,
            corrections.get(route.route_id, ()),
            threads=max(1, cores() // len(consented)),
            steps=steps,
        )
        for route in consented
    ]

    def outcome(route_id: str, result: Processed | Failed | None) -> Outcome:
        route = routes[route_id]
        return Outcome(route, result, processed_from(route, derived_digests(recipe, corrections.get(route_id, ()))))

    yield [outcome(route_id, None) for route_id, route in routes.items() if not route.consented]
    for results in _flushed(home, filter(None, spread(process, jobs, "decoding", on="processes"))):
        with home.ledger.transaction():
            entered = [result for result in results if _enter(home, routes[result.route_id], result)]
        for result in entered:
            _delete_replaced(home, routes[result.route_id])
        yield [outcome(result.route_id, result) for result in entered]
    if recut := count_once(home, route_ids):
        yield from refresh(home, recut, steps)


def _look_again(home: Home, route_ids: Sequence[str]) -> None:
    """A file that has changed since it was listed may be someone else's by now, and must not be read as this route.

    And files that were left from another recording are this one's after all, if it has since got the same owner.
    """
    changed: dict[tuple[Path, str | None], set[str]] = defaultdict(set)
    for stored in stored_sources(home, [one.route_id for one in all_routes(home, route_ids) if one.consented]).values():
        source, listed = stored.source, signal_file(stored.source)
        if (now := as_it_is_now(listed)) and (now != listed or source.leftovers):
            changed[Path(source.path if Path(source.path).exists() else listed.path), source.car].add(listed.label)
    if changed:
        found = ((new, labels) for (place, car), labels in changed.items() for new in find(place, car))
        register(home, [new for new, labels in found if any(file.label in labels for file in new.copies)])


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


def _enter(home: Home, route: Route, result: Processed | Failed) -> bool:
    """False if the route turns out to be a withdrawn drive under another name."""
    if isinstance(result, Failed):
        enter_failure(home, route, result.cause, result.passing)
        return True
    marks = [home.pseudonym("m", mark) for mark in result.marks]
    if any_barred(home, marks):
        begin_withdrawal(home, [], [route.route_id])
        return False
    # What this run did not derive stays as it was, unless it was of another decoding.
    unknown = replace(route, faults=None, duration_s=None, events_file=None, actions_file=None)
    kept, quality = route if route.decoding == result.decoding else unknown, result.quality
    damage = damage_notes(home.route(route.route_id) / result.decoding)
    findings = Findings(
        decoded_from=route.decoded_from if result.outdated else decode_digest(route),
        decoding=result.decoding,
        faults="; ".join(quality.faults) if quality else kept.faults,
        duration_s=quality.duration_s if quality else kept.duration_s,
        vehicle_rows=result.decoded.rows["vehicle_dynamics"],
        vehicle_model=result.decoded.vehicle_model,
        notes="; ".join([*result.decoded.notes, *damage, *([_OUTDATED] if result.outdated else [])]) or None,
        events_file=result.files.get("events", kept.events_file),
        actions_file=result.files.get("actions", kept.actions_file),
    )
    enter_findings(home, route, findings, marks)
    return True


def _delete_replaced(home: Home, before: Route) -> None:
    """Delete the decoding that the route had, unless it still has it or a version froze it."""
    if before.decoding:
        with home.lock("decodings"):
            frozen = [one.decoding for one in members(home, [before.route_id])]
            if before.decoding not in (*frozen, *(one.decoding for one in all_routes(home, [before.route_id]))):
                shutil.rmtree(home.route(before.route_id) / before.decoding, ignore_errors=True)


def note_done(home: Home, outcomes: Sequence[Outcome]) -> None:
    """Note that these routes need no more work until their files, consent, decoder or recipe change."""
    done = [one for one in outcomes if not (isinstance(one.result, Failed) and one.result.passing)]
    set_settled(home, {one.route.route_id: one.processed_from for one in done})
