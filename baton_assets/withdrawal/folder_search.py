"""Finding the versions, releases and copies of them that lie anywhere in a home."""

import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from baton_assets.home.folder import Home
from baton_assets.withdrawal.version_folder import DAMAGE
from baton_models.store.folder import VersionFolder

_HOLDS_NO_VERSION = {"routes", "dagster", "dagster-postgres", "drafts", "locks"}


def folders_holding(home: Home, route_ids: Collection[str]) -> list[VersionFolder]:
    """Every version, release or copy of one, anywhere in the home, that holds one of the routes or might."""

    def has_one(folder: VersionFolder) -> bool:
        try:
            return folder.stored_info().withdrawal_pending or folder.routes()["route_id"].is_in(list(route_ids)).any()
        except DAMAGE:
            return any(file.stem in route_ids for file in folder.path.glob("*/r*.parquet"))

    found = {folder.resolve(): VersionFolder(folder) for folder in _version_folders(home, home.path, 0)}
    return list(filter(has_one, found.values()))


def _version_folders(home: Home, folder: Path, depth: int) -> Iterator[Path]:
    """Links are followed as far down as versions/NAME and releases/NAME, but never out of the inbox."""
    if depth and any((folder / name).is_file() for name in ("version.json", "routes.parquet")):
        yield folder
        if (folder / "version.json").is_file() and (folder / "routes.parquet").is_file():
            return
    with suppress(PermissionError, FileNotFoundError):
        for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
            follow = depth < 2 and folder != home.inbox
            if entry.is_dir(follow_symlinks=follow) and (depth or entry.name not in _HOLDS_NO_VERSION):
                yield from _version_folders(home, Path(entry.path), depth + 1)
