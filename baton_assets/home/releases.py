"""The ledger's log of what has been written out of the home, for whom and why."""

import json
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass

from baton_assets.home.folder import Home
from baton_assets.home.ledger import LISTED


@dataclass(frozen=True)
class Release:
    """A release, an export, or any other copy of some routes' data."""

    made_on: str
    version: str
    revision: int
    tier: str
    recipient: str | None
    purpose: str | None
    identity_check: str | None
    sign_off: str | None
    path: str
    routes: Sequence[str]


def logged_releases(home: Home) -> list[Release]:
    rows = map(dict, home.ledger.rows("SELECT * FROM releases ORDER BY rowid"))
    return [Release(**row | {"routes": json.loads(row["routes"] or "[]")}) for row in rows]


def log_release(home: Home, release: Release) -> int:
    """Give the entry's number."""
    row = asdict(release)
    with home.ledger.transaction():
        home.ledger.change(
            f"INSERT INTO releases ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})", *row.values()
        )
        return home.ledger.column("SELECT last_insert_rowid()")[0]


def unlog_releases(home: Home, numbers: Collection[int]) -> None:
    home.ledger.change(f"DELETE FROM releases WHERE rowid {LISTED}", list(numbers))
