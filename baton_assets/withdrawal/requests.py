"""Withdrawal requests: text files in the home's withdrawals/ folder, with WHO or WHO,ROUTE on each line."""

import sys
import time
from pathlib import Path

import charset_normalizer

from baton_assets.home.folder import Home
from baton_assets.home.withdrawals import begin_withdrawal
from baton_assets.withdrawal.naming import Named, find_named
from baton_assets.withdrawal.receipt import receipt
from baton_assets.withdrawal.scope import find_scope
from baton_models.support.errors import BatonError, UsageError

QUIET_S = 3
MAX_BYTES = 1 << 20


def request_files(home: Home) -> list[Path]:
    return sorted(file for file in home.requests.iterdir() if file.is_file() and not file.name.startswith("."))


def read_request(home: Home, file: Path, only_look: bool = False) -> list[Named]:
    """Every line must name someone, so that a typing slip erases nothing and is not lost."""
    if file.stat().st_size > MAX_BYTES:
        raise UsageError(f"{file}: larger than the {MAX_BYTES:,} bytes that a request may have")
    text = str(charset_normalizer.from_path(file, cp_isolation=["utf_8", "utf_16", "cp1252"]).best() or "")
    lines = [line.replace(";", ",").replace("\t", ",").partition(",") for line in text.splitlines()]
    wanted = [
        (who.strip(' "'), route.strip(' ",') or None)
        for who, _, route in lines
        if who.strip(' "') or route.strip(' ",')
    ]
    if not wanted:
        raise UsageError(f"{file}: it names nobody")
    try:
        return [named for who, route in wanted if (named := find_named(home, who, route, only_look))]
    except UsageError as error:
        raise UsageError(f"{file}: {error}") from None


def accept_requests(home: Home) -> list[str]:
    """Begin each request's withdrawal and delete its file. A file that can't be acted on stays: give each cause."""
    refused = []
    for file in request_files(home):
        if abs(time.time() - file.stat().st_mtime) < QUIET_S:
            continue
        try:
            request = read_request(home, file)
        except (BatonError, OSError) as error:
            refused.append(str(error))
            continue
        for named in request:
            scope = find_scope(home, named)
            begin_withdrawal(home, scope.devices, scope.route_ids, scope.drives)
            print(
                f"Receipt for the withdrawal request {file.name}, which is now carried out.\n{receipt(scope)}",
                file=sys.stderr,
                flush=True,
            )
        file.unlink()
    return refused
