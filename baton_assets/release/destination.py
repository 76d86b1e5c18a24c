"""How a folder leaves the home: it is built beside its place, logged, and appears there by one rename."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from baton_assets.home.folder import Home
from baton_assets.home.guard import require_unchanged
from baton_assets.home.releases import Release, log_release, unlog_releases
from baton_assets.home.routes import all_routes
from baton_assets.privacy.terms import TERMS
from baton_models.store.folder import VersionInfo
from baton_models.support.errors import BatonError, UsageError
from baton_models.support.files import scratch_folder
from baton_models.support.wording import counted

_HOMES_OWN = ("versions", "routes", "drafts", "dagster", "dagster-postgres", "inbox", "withdrawals", "locks")


@dataclass(frozen=True)
class Entry:
    """A line of the log of releases."""

    info: VersionInfo
    tier: str
    route_ids: Sequence[str]
    recipient: str | None = None
    purpose: str | None = None
    identity_check: str | None = None
    sign_off: str | None = None


def check_destination(home: Home | None, out: Path) -> None:
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise UsageError(f"{out} is there already, and nothing is written over: give --out a new or empty folder")
    if out == Path.cwd():
        raise UsageError(f"{out} is the folder that you are in, and would be replaced: give --out a new folder")
    if home and any(out.is_relative_to(home.path / name) for name in _HOMES_OWN):
        raise UsageError(f"{out} lies among the home's own files: use {home.path / 'releases'}, or a folder outside")
    if holder := next(
        (
            parent
            for parent in out.parents
            if (parent / "version.json").exists() and (parent / "routes.parquet").exists()
        ),
        None,
    ):
        raise UsageError(f"{out} lies inside {holder}, which must stay as it is")


def move_into_place(scratch: Path, out: Path) -> None:
    out.parent.mkdir(parents=True, exist_ok=True)
    try:
        scratch.rename(out)
    except OSError:
        check_destination(None, out)
        raise


def require_consent(home: Home, route_ids: Sequence[str]) -> None:
    """A published version keeps a route whose contributor has since said no, until they are withdrawn."""
    if lacking := sorted(route.route_id for route in all_routes(home, route_ids) if not route.consented):
        raise BatonError(
            f"there is no consent any more for {counted(len(lacking), 'route')} ({', '.join(lacking[:3])}), so nothing "
            "leaves the home. `baton status` says whose they are: run `baton withdraw` or `baton consent add` for them"
        )


@contextmanager
def leaving(home: Home, out: Path, entry: Entry, replace: bool = False) -> Iterator[Path]:
    """Yield a scratch folder, which becomes `out` and is logged if the block ends well.

    A withdrawal waits for the block; if one has begun by its end, nothing appears. If the command is killed, a
    withdrawal still finds the scratch folder: in the home it lies in drafts/, and outside it is in the log. With
    `replace`, it takes the place of an earlier release at `out`, and keeps that one's runs.
    """
    with home.writing(), scratch_folder(home.drafts / out.name if out.is_relative_to(home.path) else out) as scratch:
        rows = [log(home, scratch, entry)]
        try:
            require_unchanged(home, entry.info)
            yield scratch
            rows.append(log(home, out, entry))
            require_unchanged(home, entry.info)
            require_consent(home, entry.route_ids)
            with scratch_folder(scratch) as replaced:
                if replace and (out / TERMS).exists():
                    if (out / "runs").exists():
                        (out / "runs").rename(scratch / "runs")
                    out.rename(replaced / "release")
                move_into_place(scratch, out)
            rows.pop()
        finally:
            unlog_releases(home, rows)


def log(home: Home, out: Path, entry: Entry) -> int:
    made = (date.today().isoformat(), entry.info.name, entry.info.revision, entry.tier)
    asked = (entry.recipient, entry.purpose, entry.identity_check, entry.sign_off)
    return log_release(home, Release(*made, *asked, path=str(out), routes=list(entry.route_ids)))
