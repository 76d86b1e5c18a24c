"""Where reports, pictures and annotation kits are written, so that a withdrawal deletes each one or lists it."""

import shutil
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from baton_assets.home import Home
from baton_assets.release.destination import Entry, check_destination, log
from baton_assets.versions.training import write_guard
from baton_models.errors import UsageError
from baton_models.files import atomic
from baton_models.folder import VersionFolder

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


def outside(out: Path, *suffixes: str) -> Path:
    """The place for a copy: a file with one of the suffixes, or without any a new or empty folder."""
    path = out.expanduser().resolve()
    if home := home_around(path):
        raise UsageError(f"--out {out} lies in the home {home.path}, where a withdrawal would miss it: go outside it")
    if suffixes and (path.suffix.lower() not in suffixes or path.is_dir()):
        raise UsageError(f"--out must name a {' or '.join(suffixes)} file, not {out}")
    if not suffixes:
        check_destination(None, path)
    return path


def note_copy(folder: VersionFolder, out: Path, kind: str, route_ids: Iterable[str]) -> None:
    """Enter a copy in the ledger. Call it inside the guard and before writing, so that no copy goes unlisted."""
    if home := home_around(folder.path):
        log(home, out, Entry(folder.info(), kind, sorted(set(route_ids))))


def copy_file(source: Path, target: Path) -> None:
    with atomic(target) as scratch:
        shutil.copyfile(source, scratch)
