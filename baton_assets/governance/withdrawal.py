"""Withdrawal. Its intent is entered in the ledger first, so whatever cuts it off, the next command finishes it."""

import json
from collections.abc import Sequence
from pathlib import Path

from baton_assets.home import Home


def begin_withdrawal(home: Home, devices: Sequence[str], route_ids: Sequence[str], drives: Sequence[str] = ()) -> None:
    """From this commit on, nothing of these devices, routes or drives is taken in again."""
    with home.ledger.transaction() as db:
        db.executemany("INSERT OR IGNORE INTO barred VALUES (?)", zip([*devices, *route_ids, *drives]))
        db.execute(
            "INSERT INTO withdrawals (devices, routes) VALUES (?, ?)", (json.dumps(devices), json.dumps(route_ids))
        )


def withdrawals_pending(home: Home) -> bool:
    return bool(home.ledger.rows("SELECT 1 FROM withdrawals"))


def finish_withdrawals(home: Home) -> None:
    """Never call this inside `home.writing()`."""
    if withdrawals_pending(home):
        from baton_assets.governance.erasure import erase

        with home.erasing():
            for row in home.ledger.rows("SELECT * FROM withdrawals ORDER BY id"):
                erase(home, row["id"], json.loads(row["devices"]), json.loads(row["routes"]))


def served_version(home: Home, name: str) -> Path:
    """A published version's folder, once no withdrawal is left half done."""
    from baton_assets.governance.versions import require_published

    finish_withdrawals(home)
    require_published(home, name)
    return home.versions / name


def withdraw_routes(home: Home, route_ids: Sequence[str]) -> None:
    begin_withdrawal(home, [], route_ids)
    finish_withdrawals(home)
