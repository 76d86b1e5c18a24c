"""Erasing withdrawn routes from a home. Every step can be run again, and the ledger's rows go last."""

import json
import shutil
from collections.abc import Sequence

from baton_assets.corpus.inbox import clear_withdrawn
from baton_assets.home.folder import Home
from baton_assets.home.ledger import LISTED
from baton_assets.recordings.source import DEVICE_ID
from baton_assets.withdrawal.documents import purge_whole
from baton_assets.withdrawal.notice import issue_notice
from baton_assets.withdrawal.scope import folders_holding, routes_reached, sources_of
from baton_models.store.folder import VersionFolder
from baton_models.training.run_folder import stored_specs


def erase(home: Home, withdrawal: int, devices: Sequence[str], route_ids: Sequence[str]) -> None:
    """Call it inside `home.erasing()`."""
    route_ids = routes_reached(home, devices, route_ids)
    routes, people = json.dumps(route_ids), json.dumps(list(devices))
    with home.ledger.transaction() as db:
        db.execute("INSERT OR IGNORE INTO barred SELECT value FROM json_each(?)", (routes,))
        db.execute(f"INSERT OR IGNORE INTO barred SELECT mark FROM marks WHERE route_id {LISTED}", (routes,))
    for folder in folders_holding(home, route_ids):
        if folder.path.parent == home.versions:
            _note_rebuild(home, folder)
        purge_whole(folder, route_ids, home)
    issue_notice(home)
    for doomed in (home.drafts, *map(home.route, route_ids)):
        if doomed.exists():
            shutil.rmtree(doomed)
    # A person's name could stand in anyone's file name; a device id could not.
    names = home.ledger.column(f"SELECT name FROM devices WHERE device_id {LISTED}", people)
    clear_withdrawn(home, sources_of(home, route_ids), list(filter(DEVICE_ID.fullmatch, names)))
    home.flush()
    with home.ledger.transaction() as db:
        db.execute(f"DELETE FROM routes WHERE route_id {LISTED}", (routes,))
        db.execute(f"DELETE FROM devices WHERE device_id {LISTED}", (people,))
        db.execute("DELETE FROM withdrawals WHERE id = ?", (withdrawal,))
    home.ledger.compact()


def _note_rebuild(home: Home, version: VersionFolder) -> None:
    specs = [spec.model_dump(mode="json") for spec in stored_specs(version.path)]
    with home.ledger.transaction() as db:
        for (earlier,) in db.execute("SELECT specs FROM rebuilds WHERE version = ?", (version.path.name,)).fetchall():
            specs += [spec for spec in json.loads(earlier) if spec not in specs]
        db.execute("INSERT OR REPLACE INTO rebuilds VALUES (?, ?, 0)", (version.path.name, json.dumps(specs)))
