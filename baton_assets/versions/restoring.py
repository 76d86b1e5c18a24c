"""Mending a published version whose files have been changed."""

from dataclasses import replace
from itertools import product

from baton_assets.corpus.decoding import restore_decoding
from baton_assets.home.folder import Home
from baton_assets.home.versions import read_plan
from baton_assets.versions.adopted import routes_of
from baton_models.store.folder import ROUTE_TABLES
from baton_models.support.checksums import changed_files, read_checksums
from baton_models.support.errors import BatonError
from baton_models.support.files import atomic, link, sha256


def restore_tables(home: Home, name: str) -> list[str]:
    """Put back each route's table of a published version that was changed or deleted, and give their names.

    A table is derived again from the recording, and is taken only if it has the checksum that was frozen.
    """
    folder, restored = home.versions / name, []
    with home.lock(f"version-{name}"), home.writing():
        changed, plan = set(changed_files(folder)), read_plan(home, name)
        frozen = read_checksums(folder) if changed else {}
        for route, table in product(routes_of(home, plan) if plan and changed else (), ROUTE_TABLES):
            if (file := f"{table}/{route.route_id}.parquet") in changed:
                restore_decoding(route)
                if sha256(derived := replace(route).file(table)) == frozen[file]:
                    with atomic(folder / file) as scratch:
                        link(derived, scratch)
                    restored.append(file)
        if lost := sorted(changed.difference(restored)):
            raise BatonError(f"{folder / lost[0]} has changed and can't be made again: restore it from a backup")
    return restored
