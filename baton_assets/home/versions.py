"""The ledger's record of versions: which are published, and which decoding of each route they froze."""

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

from baton_assets.home.folder import Home
from baton_assets.home.ledger import LISTED
from baton_assets.home.overlaps import overlaps
from baton_assets.home.routes import all_routes
from baton_assets.protocol.correction import CORRECTIONS, Correction
from baton_models.schema.recipe import Recipe
from baton_models.support.errors import UsageError


@dataclass(frozen=True)
class Pinned:
    """A route as one version holds it."""

    route_id: str
    decoding: str
    corrections: tuple[Correction, ...] = ()


@dataclass(frozen=True)
class Plan:
    name: str
    family: str
    patch: int
    parent: str | None
    recipe: Recipe
    reason: str | None
    members: tuple[Pinned, ...]
    request: str | None = None
    """What its freeze asked for."""


@dataclass(frozen=True)
class Member:
    version: str
    route_id: str
    decoding: str


def check_name(name: str) -> None:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}", name):
        raise UsageError(f"{name!r} can't name a version: use up to 64 letters, digits, '.', '_' and '-'")


def is_published(home: Home, name: str) -> bool:
    return (home.versions / name / "version.json").exists()


def published(home: Home) -> list[str]:
    """Oldest first; a patch follows the version that it corrects."""
    names = home.ledger.column("SELECT name FROM versions ORDER BY position, patch")
    return [name for name in names if is_published(home, name)]


def require_published(home: Home, name: str) -> None:
    if name not in (known := published(home)):
        raise UsageError(f"there is no version {name}; published: {', '.join(known) or 'none'}")


def members(home: Home, route_ids: Collection[str] | None = None) -> list[Member]:
    """Of every version and plan; only of these routes, if they are given."""
    if route_ids is None:
        return home.ledger.typed(Member, "members")
    return home.ledger.typed(Member, f"members WHERE route_id {LISTED}", list(route_ids))


def remove_members(home: Home, route_ids: Collection[str]) -> None:
    home.ledger.change(f"DELETE FROM members WHERE route_id {LISTED}", list(route_ids))


def without_consent(home: Home) -> list[str]:
    """In words: the published routes that have lost their consent, by a no or by an undone tie."""
    lacking = {route.route_id: route.owner or route.route_id for route in all_routes(home) if not route.consented}
    holding: dict[str, set[str]] = defaultdict(set)
    for member in members(home, lacking):
        if is_published(home, member.version):
            holding[lacking[member.route_id]].add(member.version)
    return [
        f"{who} has no consent, and has routes in {', '.join(sorted(names))}, which can't be released until you run "
        f"`baton withdraw` or `baton consent add` for them."
        for who, names in holding.items()
    ]


def family_of(home: Home, name: str) -> str:
    """The version that a patch corrects; of any other version, its own name."""
    return home.ledger.column("SELECT family FROM versions WHERE name = ?", name)[0]


def was_adopted(home: Home, family: str) -> bool:
    return bool(home.ledger.rows("SELECT 1 FROM versions WHERE name = ? AND reason NOT NULL", family))


def read_plan(home: Home, name: str) -> Plan | None:
    rows = home.ledger.rows("SELECT * FROM versions WHERE name = ?", name)
    if not rows:
        return None
    pinned = tuple(
        Pinned(row["route_id"], row["decoding"], CORRECTIONS.validate_json(row["corrections"]))
        for row in home.ledger.rows("SELECT * FROM members WHERE version = ? ORDER BY route_id", name)
    )
    row = rows[0]
    recipe = Recipe.model_validate_json(row["recipe"])
    return Plan(name, row["family"], row["patch"], row["parent"], recipe, row["reason"], pinned, row["request"])


def write_plan(home: Home, plan: Plan, corrections: dict[str, Correction] | None = None) -> None:
    """Replace an unpublished version's plan. A patch brings the corrections that it is the first to make."""
    ledger = home.ledger
    with ledger.transaction():
        delete_plan(home, plan.name)
        query = "SELECT coalesce(max(position) FILTER (WHERE name = ?), max(position) + 1, 0) FROM versions"
        (position,) = ledger.column(query, plan.family)
        row = (plan.name, plan.family, plan.patch, position, plan.parent, plan.recipe.model_dump_json(), plan.reason)
        ledger.change("INSERT INTO versions VALUES (?, ?, ?, ?, ?, ?, ?, ?)", *row, plan.request)
        # Selecting from routes leaves out any that was withdrawn while the plan was made.
        ledger.change_each(
            "INSERT INTO members SELECT ?, route_id, ?, ? FROM routes WHERE route_id = ?",
            [(plan.name, m.decoding, CORRECTIONS.dump_json(m.corrections).decode(), m.route_id) for m in plan.members],
        )
        ledger.change_each(
            "INSERT INTO corrections SELECT ?, route_id, ? FROM routes WHERE route_id = ?",
            [(plan.name, fix.model_dump_json(), route_id) for route_id, fix in (corrections or {}).items()],
        )


def delete_plan(home: Home, name: str) -> None:
    home.ledger.change("DELETE FROM versions WHERE name = ?", name)


def corrections_in_force(home: Home) -> dict[str, tuple[Correction, ...]]:
    """Per route, its errata and the spans that it leaves to another. The corpus and every later version follow them."""
    found = errata_in_force(home)
    for route_id, spans in overlaps(home).items():
        left_out = tuple(Correction(what="overlap", old_s=start_s, new_s=end_s) for start_s, end_s in spans)
        found[route_id] = found.get(route_id, ()) + left_out
    return found


def errata_in_force(home: Home) -> dict[str, tuple[Correction, ...]]:
    """Per route, what published errata said of it."""
    found: dict[str, tuple[Correction, ...]] = defaultdict(tuple)
    for row in home.ledger.rows("SELECT * FROM corrections ORDER BY rowid"):
        if is_published(home, row["patch"]):
            found[row["route_id"]] += (Correction.model_validate_json(row["correction"]),)
    return dict(found)


def seniority(home: Home, route_ids: Collection[str] | None = None) -> dict[str, int]:
    """Per published route, or of these, the place of the first version that held it."""
    order = {name: place for place, name in enumerate(published(home))}
    first: dict[str, int] = {}
    for member in members(home, route_ids):
        if member.version in order:
            first[member.route_id] = min(first.get(member.route_id, len(order)), order[member.version])
    return first
