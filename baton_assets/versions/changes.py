"""How two versions differ, and the changelog that says so."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from baton_models.store.folder import VersionFolder
from baton_models.support.checksums import read_checksums
from baton_models.support.files import read_table
from baton_models.tables import KINDS

SPLITS_ANEW = "Its splits were drawn anew, so its scores can't be set beside those of earlier versions."


@dataclass(frozen=True)
class Difference:
    added: list[str]
    removed: list[str]
    regrown: list[str]
    """Routes whose signals differ."""
    relabelled: list[str]
    """Routes with the same signals, and other events, actions or windows."""
    reassigned: list[tuple[str, str, str | None, str | None]]
    """A scheme, a route that both versions hold, and its part in each."""
    recipe: list[tuple[str, object, object]]


def totals(version: VersionFolder) -> dict[str, float]:
    routes = version.routes()
    return {
        "routes": len(routes),
        "hours": round(float(routes["duration_s"].sum()) / 3600, 2),
        "contributors": routes["contributor_id"].n_unique(),
        "vehicle models": routes["vehicle_model"].drop_nulls().n_unique(),
        **{f"{kind}s": int(routes[f"{kind}s"].sum()) for kind in KINDS},
    }


def in_words(counts: dict[str, float]) -> str:
    return ", ".join(f"{count:,} {what.removesuffix('s') if count == 1 else what}" for what, count in counts.items())


def difference(old: VersionFolder, new: VersionFolder) -> Difference:
    before, after = (set(version.routes()["route_id"]) for version in (old, new))
    old_sums, new_sums = read_checksums(old.path), read_checksums(new.path)

    def changed(*tables: str) -> set[str]:
        files = {f"{table}/{route_id}.parquet": route_id for table in tables for route_id in before & after}
        return {
            route_id
            for file, route_id in files.items()
            if old_sums.get(file) != new_sums.get(file) and _differ(old.path / file, new.path / file)
        }

    regrown = changed("grid")
    parts = old.splits().join(new.splits(), on=["scheme", "route_id"], how="full", coalesce=True)
    moved = parts.filter(
        pl.col("route_id").is_in(list(before & after)), pl.col("part").ne_missing(pl.col("part_right"))
    )
    return Difference(
        added=sorted(after - before),
        removed=sorted(before - after),
        regrown=sorted(regrown),
        relabelled=sorted(changed("events", "actions", "transition_windows", "action_windows") - regrown),
        reassigned=moved.sort("scheme", "route_id").rows(),
        recipe=new.info().recipe.changes_from(old.info().recipe),
    )


def _differ(old: Path, new: Path) -> bool:
    """In the columns that both files have: a new format or recipe may add one."""
    before, after = read_table(old), read_table(new)
    shared = [column for column in before.columns if column in after.columns]
    return not before[shared].equals(after[shared])


def summary(change: Difference) -> list[str]:
    counts = {
        "Routes added": len(change.added),
        "Routes removed": len(change.removed),
        "Routes with other signals": len(change.regrown),
        "Routes with other labels": len(change.relabelled),
        "Routes that left a scheme": len({route for _, route, _, part in change.reassigned if part is None}),
    }
    lines = [f"{what}: {count}" for what, count in counts.items() if count]
    return lines + [f"Recipe: {name} went from {old} to {new}" for name, old, new in change.recipe]


def changelog(parent: VersionFolder | None, version: VersionFolder, reason: str | None) -> str:
    """It holds counts and no route's name, so a withdrawal finds nothing in it to erase."""
    info = version.info()
    held = in_words(totals(version))
    lines = [f"# {info.name}", "", f"{'Simulated drives. ' if info.simulated else ''}Frozen with {held}.", ""]
    if reason:
        lines += [f"Erratum: {reason}", ""]
    if parent:
        changes = summary(difference(parent, version)) or ["Nothing changed"]
        lines += [f"Since {info.parent}:", "", *(f"- {line}" for line in changes), ""]
    lines += [f"The scheme {scheme} can't be used: {why}.\n" for scheme, why in info.unusable_schemes.items()]
    lines += [f"The scheme {scheme} leaks: {how}.\n" for scheme, how in info.leaking_schemes.items()]
    return "\n".join(lines)
