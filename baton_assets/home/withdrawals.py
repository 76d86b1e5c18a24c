"""The ledger's record of withdrawals: what is barred, what is yet to be erased, and what must then be made again."""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from baton_assets.home.folder import Home
from baton_assets.home.ledger import LISTED
from baton_models.support.errors import BatonError


class Withdrawn(BatonError):
    """A withdrawal changed the version while something was being computed from it."""


@dataclass(frozen=True)
class Withdrawal:
    """One that has begun and not ended."""

    number: int
    devices: list[str]
    route_ids: list[str]


@dataclass(frozen=True)
class Rebuild:
    """A version that a withdrawal changed, until its runs are trained again."""

    version: str
    specs: list[dict[str, Any]]
    """Of the runs that were erased."""
    reported: bool
    """Dagster has seen the version as it is now."""


def begin_withdrawal(home: Home, devices: Sequence[str], route_ids: Sequence[str], drives: Sequence[str] = ()) -> None:
    """From this commit on, nothing of these devices, routes or drives is taken in again.

    It erases nothing. The command or job that was called does that, or the next one if this one is cut off.
    """
    with home.ledger.transaction():
        bar(home, [*devices, *route_ids, *drives])
        home.ledger.change("INSERT INTO withdrawals (devices, routes) VALUES (?, ?)", devices, route_ids)


def pending_withdrawals(home: Home) -> list[Withdrawal]:
    rows = home.ledger.rows("SELECT id, devices, routes FROM withdrawals ORDER BY id")
    return [Withdrawal(number, json.loads(devices), json.loads(routes)) for number, devices, routes in rows]


def withdrawals_pending(home: Home) -> bool:
    return bool(home.ledger.rows("SELECT 1 FROM withdrawals"))


def end_withdrawal(home: Home, withdrawal: Withdrawal) -> None:
    home.ledger.change("DELETE FROM withdrawals WHERE id = ?", withdrawal.number)


def note_inbox_due(home: Home, due: bool = True) -> None:
    """Withdrawn drives have arrived in the inbox again, and wait to be erased."""
    home.ledger.set("inbox_due", "yes" if due else None)


def inbox_due(home: Home) -> bool:
    return home.ledger.setting("inbox_due") is not None


def note_notice(home: Home, digest: str) -> None:
    home.ledger.set("notice", digest)


def note_notice_outdated(home: Home) -> None:
    """The next `finish_withdrawals` then writes it anew."""
    note_notice(home, "outdated")


def last_notice(home: Home) -> str | None:
    """The digest of the notice that this ledger last wrote."""
    return home.ledger.setting("notice")


def bar(home: Home, pseudonyms: Iterable[str]) -> int:
    """Give how many of them were not barred before."""
    statement = "INSERT INTO barred (pseudonym) VALUES (?) ON CONFLICT DO UPDATE SET times = lifted + 1"
    return home.ledger.change_each(f"{statement} WHERE times = lifted", zip(pseudonyms))


def lift_bar(home: Home, pseudonym: str) -> None:
    home.ledger.change("UPDATE barred SET lifted = times WHERE pseudonym = ?", pseudonym)


def any_barred(home: Home, pseudonyms: Collection[str]) -> bool:
    return bool(home.ledger.rows(f"SELECT 1 FROM barred WHERE times > lifted AND pseudonym {LISTED}", list(pseudonyms)))


def barred(home: Home) -> list[str]:
    return home.ledger.column("SELECT pseudonym FROM barred WHERE times > lifted ORDER BY 1")


def times_barred(home: Home) -> dict[str, int]:
    """All that was ever barred, with how often. Only a person can come back, and so be barred twice."""
    return home.ledger.mapping("SELECT pseudonym, times FROM barred ORDER BY 1")


def new_bars(home: Home, times: Mapping[str, int]) -> set[str]:
    """Those that have been barred more often than this ledger knows."""
    known = times_barred(home)
    return {pseudonym for pseudonym, count in times.items() if count > known.get(pseudonym, 0)}


def catch_up_bars(home: Home, times: Mapping[str, int]) -> None:
    """Bar whatever has been barred more often than this ledger knows."""
    statement = "INSERT INTO barred VALUES (?1, ?2, 0) ON CONFLICT DO UPDATE SET times = max(times, ?2)"
    home.ledger.change_each(statement, times.items())


def revisions(home: Home) -> dict[str, int]:
    """The revision that withdrawals have brought each version to. One that none has changed may be missing."""
    return home.ledger.mapping("SELECT version, revision FROM revisions ORDER BY 1")


def raise_revisions(home: Home, to: Mapping[str, int]) -> None:
    statement = "INSERT INTO revisions VALUES (?1, ?2) ON CONFLICT DO UPDATE SET revision = max(revision, ?2)"
    home.ledger.change_each(statement, to.items())


def rebuilds(home: Home) -> dict[str, Rebuild]:
    rows = home.ledger.rows("SELECT version, specs, reported FROM rebuilds ORDER BY version")
    return {version: Rebuild(version, json.loads(specs), bool(reported)) for version, specs, reported in rows}


def note_rebuild(home: Home, version: str, specs: Sequence[dict[str, Any]]) -> None:
    with home.ledger.transaction():
        earlier = rebuilds(home).get(version)
        specs = [*specs, *(spec for spec in (earlier.specs if earlier else ()) if spec not in specs)]
        home.ledger.change("REPLACE INTO rebuilds VALUES (?, ?, 0)", version, specs)


def advance_rebuild(home: Home, version: str, trained: bool = False, reported: bool = False) -> None:
    """Note a step of a version's rebuild, which ends once the version has been both trained again and reported."""
    with home.ledger.transaction():
        statement = "UPDATE rebuilds SET specs = iif(?, '[]', specs), reported = max(?, reported) WHERE version = ?"
        home.ledger.change(statement, trained, reported, version)
        if trained:
            home.ledger.change("DELETE FROM rebuilds WHERE version = ? AND reported", version)
