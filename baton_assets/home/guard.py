"""Writing what was computed from a version, unless a withdrawal has changed that version meanwhile."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path

from baton_assets.home.folder import Home
from baton_assets.home.withdrawals import Withdrawn, withdrawals_pending
from baton_models.store.folder import VersionFolder, VersionInfo
from baton_models.support.files import Guard


def guard_of(folder: VersionFolder) -> Guard:
    """Take it before reading the folder, and write inside it: it refuses once a withdrawal has changed the folder."""
    if (home := home_around(folder.path)) is None:
        return nullcontext
    with home.writing():
        return partial(_while_unchanged, home, folder, folder.info())


@contextmanager
def watched(home: Home, version: str) -> Iterator[Guard]:
    """A withdrawal can also take a file from under a reader. Then that is the cause to report."""
    guard = guard_of(VersionFolder(home.versions / version))
    try:
        yield guard
    finally:
        with guard():
            pass


def require_unchanged(home: Home, info: VersionInfo) -> None:
    """For what leaves the home, where no erasure could follow it. So even a withdrawal that has only begun stops it."""
    if withdrawals_pending(home) or VersionFolder(home.versions / info.name).stored_info().revision != info.revision:
        raise _withdrawn(info)


def home_around(path: Path) -> Home | None:
    """The home that this path lies in, at any depth."""
    homes = (one for one in (path, *path.parents) if (one / "ledger.db").is_file() and (one / "versions").is_dir())
    return next(map(Home, homes), None)


@contextmanager
def _while_unchanged(home: Home, folder: VersionFolder, before: VersionInfo) -> Iterator[None]:
    with home.writing():
        if folder.stored_info().revision != before.revision:
            raise _withdrawn(before)
        yield


def _withdrawn(info: VersionInfo) -> Withdrawn:
    return Withdrawn(f"a withdrawal changed {info.name} meanwhile, so nothing of this was written: run it again")
