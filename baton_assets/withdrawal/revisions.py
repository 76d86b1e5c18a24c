"""A version's revision rises with each withdrawal from it. The ledger holds the number that its folder must have."""

import json
import os
from collections import defaultdict
from collections.abc import Collection, Mapping

from baton_assets.home.folder import Home
from baton_assets.home.versions import members, remove_members
from baton_assets.home.withdrawals import raise_revisions, revisions


def heading(revision: int) -> str:
    """In a version's changelog, once the routes of that revision are erased."""
    return f"## Revision {revision}\n"


def versions_holding(home: Home, route_ids: Collection[str]) -> dict[str, set[str]]:
    """Each published version with those of the routes that it has, also one that is linked to a disk that is away."""
    found = defaultdict(set)
    for member in members(home, route_ids):
        if os.path.lexists(home.versions / member.version) or not home.versions.is_dir():
            found[member.version].add(member.route_id)
    return dict(sorted(found.items()))


def take_out_of_versions(home: Home, route_ids: Collection[str], told: Mapping[str, int] | None = None) -> None:
    """In the ledger alone. Each version that had one gets its next revision, or the later one that a notice `told`."""
    with home.ledger.transaction():
        known = revisions(home)
        now = {name: max(known.get(name, 1), _stored(home, name)[0] or 1) for name in versions_holding(home, route_ids)}
        raise_revisions(home, {name: max(number + 1, (told or {}).get(name, 0)) for name, number in now.items()})
        remove_members(home, route_ids)


def lagging(home: Home) -> dict[str, int]:
    """The versions whose folders have yet to be brought to the ledger's revision, each with that revision."""
    due = {}
    for name, revision in revisions(home).items():
        stored, half_done = _stored(home, name)
        if stored is None and (home.versions / name).is_dir():
            changelog = home.versions / name / "CHANGELOG.md"
            stored = revision if changelog.exists() and heading(revision).encode() in changelog.read_bytes() else 0
        if stored is not None and (stored < revision or half_done):
            due[name] = revision
    return due


def out_of_reach(home: Home) -> list[str]:
    """Versions that a withdrawal changed, and whose links lead nowhere. The next command that finds one erases it."""
    linked = (name for name in revisions(home) if (home.versions / name).is_symlink() or not home.versions.is_dir())
    return [name for name in linked if not (home.versions / name).is_dir()]


def _stored(home: Home, name: str) -> tuple[int | None, bool]:
    """Its folder's revision, which is None if that can't be read, and whether an erasure was cut off there."""
    try:
        info = json.loads((home.versions / name / "version.json").read_bytes())
        return int(info["revision"]), bool(info.get("withdrawal_pending"))
    except (OSError, ValueError, LookupError, TypeError):
        return None, False
