"""Where reports, pictures and annotation kits are written, so that a withdrawal deletes each one or lists it."""

from collections.abc import Iterable
from pathlib import Path

from baton_assets.home.guard import home_around
from baton_assets.release.destination import Entry, check_destination, log
from baton_models.store.folder import VersionFolder
from baton_models.support.errors import UsageError


def outside_homes(out: Path) -> Path:
    path = out.expanduser().resolve()
    if home := home_around(path):
        raise UsageError(f"--out {out} lies in the home {home.path}, where a withdrawal would miss it: go outside it")
    return path


def outside(out: Path, *suffixes: str) -> Path:
    """The place for a copy: a file with one of the suffixes, or without any a new or empty folder."""
    path = outside_homes(out)
    if suffixes and (path.suffix.lower() not in suffixes or path.is_dir()):
        raise UsageError(f"--out must name a {' or '.join(suffixes)} file, not {out}")
    if not suffixes:
        check_destination(None, path)
    return path


def note_copy(folder: VersionFolder, out: Path, kind: str, route_ids: Iterable[str]) -> None:
    """Enter a copy in the ledger. Call it inside the guard and before writing, so that no copy goes unlisted."""
    if home := home_around(folder.path):
        log(home, out, Entry(folder.info(), kind, sorted(set(route_ids))))
