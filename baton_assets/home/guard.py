"""Writing what was computed from a version, unless a withdrawal has changed that version meanwhile."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

from baton_assets.home.folder import Home
from baton_assets.home.withdrawals import Withdrawn
from baton_models.store.folder import VersionFolder


def write_guard(home: Home, version: str) -> Callable[[], AbstractContextManager[None]]:
    """Call this before reading the version, and write each result inside the guard that it gives."""
    folder = VersionFolder(home.versions / version)
    with home.writing():
        revision = folder.info().revision

    @contextmanager
    def guard() -> Iterator[None]:
        with home.writing():
            if folder.info().revision != revision:
                raise Withdrawn(f"a withdrawal changed {version} meanwhile, so this result was dropped: run it again")
            yield

    return guard


@contextmanager
def watched(home: Home, version: str) -> Iterator[Callable[[], AbstractContextManager[None]]]:
    """A withdrawal can also take a file from under a reader. Then that is the cause to report."""
    guard = write_guard(home, version)
    try:
        yield guard
    finally:
        with guard():
            pass


Guard = Callable[[], AbstractContextManager[object]]


def home_around(path: Path) -> Home | None:
    """The home that this path lies in, at any depth."""
    homes = (one for one in (path, *path.parents) if (one / "ledger.db").is_file() and (one / "versions").is_dir())
    return next(map(Home, homes), None)


def guard_of(folder: VersionFolder) -> Guard:
    """Take it before reading the folder, and write inside it: it refuses once a withdrawal has changed the folder."""
    home = home_around(folder.path)
    if home is None:
        return nullcontext
    return write_guard(home, folder.path.name if folder.path.parent == home.versions else str(folder.path))
