"""Withdrawal. Its intent is entered in the ledger first, so whatever cuts it off, the next command finishes it."""

import json
from collections.abc import Sequence

from baton_assets.home.folder import Home


def begin_withdrawal(home: Home, devices: Sequence[str], route_ids: Sequence[str], drives: Sequence[str] = ()) -> None:
    """From this commit on, nothing of these devices, routes or drives is taken in again."""
    with home.ledger.transaction() as db:
        db.executemany("INSERT OR IGNORE INTO barred VALUES (?)", zip([*devices, *route_ids, *drives]))
        db.execute(
            "INSERT INTO withdrawals (devices, routes) VALUES (?, ?)", (json.dumps(devices), json.dumps(route_ids))
        )


def withdrawals_pending(home: Home) -> bool:
    return bool(home.ledger.rows("SELECT 1 FROM withdrawals"))
