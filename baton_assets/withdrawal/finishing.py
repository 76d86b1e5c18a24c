"""Carrying out the withdrawals that the ledger holds. Whatever cuts one off, the next command finishes it."""

import json
from collections.abc import Sequence
from pathlib import Path

from baton_assets.home.folder import Home
from baton_assets.home.withdrawals import begin_withdrawal, withdrawals_pending


def finish_withdrawals(home: Home) -> None:
    """Never call this inside `home.writing()`."""
    if withdrawals_pending(home):
        from baton_assets.withdrawal.erasure import erase

        with home.erasing():
            for row in home.ledger.rows("SELECT * FROM withdrawals ORDER BY id"):
                erase(home, row["id"], json.loads(row["devices"]), json.loads(row["routes"]))


def served_version(home: Home, name: str) -> Path:
    """A published version's folder, once no withdrawal is left half done."""
    from baton_assets.home.versions import require_published

    finish_withdrawals(home)
    require_published(home, name)
    return home.versions / name


def withdraw_routes(home: Home, route_ids: Sequence[str]) -> None:
    begin_withdrawal(home, [], route_ids)
    finish_withdrawals(home)
