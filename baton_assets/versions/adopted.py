"""An adopted version inside the home. Each route keeps its own share of the authors' tables, and takes it along if
it is withdrawn.

routes/ROUTE_ID/REVISION/adopted/VERSION/published.parquet    its rows of every file, as text
routes/ROUTE_ID/REVISION/adopted/VERSION/adoption.json        which files those were
routes/ROUTE_ID/REVISION/adopted/VERSION/TABLE.parquet        the same as Baton's tables
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl
from pydantic import BaseModel

from baton_assets.corpus.revision import Revision
from baton_assets.home.folder import Home
from baton_assets.home.versions import Plan
from baton_assets.protocol.authors_layout import split_file
from baton_assets.protocol.relabelling import correct_actions, correct_events
from baton_assets.protocol.splits import Assignment
from baton_models.support.files import read_table, write_table
from baton_models.tables import PARTS, SCHEMES

_CORRECTED_BY = {
    **dict.fromkeys(("events", "transition_windows", "statistics"), "event"),
    **dict.fromkeys(("actions", "action_windows"), "action"),
}


class Adoption(BaseModel):
    digest: str
    """Of all the tables, to know them again."""
    files: dict[str, list[str]]
    """Each file that was there, and its columns."""


@dataclass
class AdoptedRevision(Revision):
    """Its labels and windows are the authors'. Once an erratum corrects its labels, Baton draws its windows anew."""

    version: str

    @property
    def adopted(self) -> Path:
        return self.path / "adopted" / self.version

    def adoption(self) -> Adoption:
        return Adoption.model_validate_json((self.adopted / "adoption.json").read_bytes())

    def file(self, name: str) -> Path:
        if name in ("events", "actions") and not self.has(name):
            published, fixes = read_table(self.adopted / f"{name}.parquet"), self.pinned.corrections
            origin_s, rules = self.recorded_origin_s, self.recipe.events
            if name == "events":
                corrected = correct_events(self.route_id, published, self.stretches, fixes, origin_s, rules)
            else:
                corrected = correct_actions(published, fixes, origin_s)
            write_table(self._derived(name, ".parquet"), corrected)
        return super().file(name)

    def _derived(self, name: str, suffix: str) -> Path:
        own = super()._derived(name, suffix)
        if name not in _CORRECTED_BY:
            return own
        corrected = any(fix.what == _CORRECTED_BY[name] for fix in self.pinned.corrections)
        return self.adopted / (own.name if corrected else f"{name}{suffix}")


def is_adopted(home: Home, plan: Plan) -> bool:
    """Only adoption gives a reason to a version that is no patch."""
    return bool(home.ledger.rows("SELECT 1 FROM versions WHERE name = ? AND reason NOT NULL", plan.family))


def adopted_routes(home: Home, plan: Plan) -> list[AdoptedRevision]:
    return [AdoptedRevision(home, member, plan.recipe, plan.family) for member in plan.members]


def routes_of(home: Home, plan: Plan) -> list[Revision]:
    """A version's routes, with the labels that it froze."""
    if is_adopted(home, plan):
        return list(adopted_routes(home, plan))
    return [Revision(home, member, plan.recipe) for member in plan.members]


def published_rows(routes: Sequence[AdoptedRevision], file: str) -> pl.DataFrame:
    """These routes' rows of one file, in its order, each with the route's `pseudonym`."""
    paths = [route.adopted / "published.parquet" for route in routes]
    rows = pl.scan_parquet(paths, glob=False, hive_partitioning=False).filter(file=file).sort("row")
    return rows.select("pseudonym", *routes[0].adoption().files[file]).collect()


def with_published_splits(own: Assignment, routes: Sequence[AdoptedRevision]) -> Assignment:
    """As they were published, faults and all: finding those is the audit's job."""
    table, left_out, unusable = own.table, dict(own.left_out), dict(own.unusable)
    for scheme in (scheme for scheme in SCHEMES if split_file(scheme) in routes[0].adoption().files):
        rows = published_rows(routes, split_file(scheme)).select(
            scheme=pl.lit(scheme), route_id="pseudonym", part="part"
        )
        table = pl.concat([table.remove(scheme=scheme), rows.unique()])
        left_out[scheme] = sorted({route.route_id for route in routes} - set(rows["route_id"]))
        unusable.pop(scheme, None)
        if empty := [part for part in PARTS if part not in rows["part"]]:
            unusable[scheme] = f"no route of its published {empty[0]} part was adopted"
    ordered = table.sort(pl.col("scheme").cast(pl.Enum(SCHEMES)), "route_id", "part")
    return Assignment(ordered, {scheme: missing for scheme, missing in left_out.items() if missing}, unusable)
