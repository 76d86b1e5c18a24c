"""An adopted version inside the home. Each route keeps its own share of the authors' tables, and takes it along if
it is withdrawn.

routes/ROUTE_ID/DECODING/adopted/VERSION/published.parquet    its rows of every file, as text
routes/ROUTE_ID/DECODING/adopted/VERSION/adoption.json        which files those were
routes/ROUTE_ID/DECODING/adopted/VERSION/TABLE.parquet        the same as Baton's tables
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl
from pydantic import BaseModel

from baton_assets.corpus.decoded_route import DecodedRoute
from baton_assets.corpus.integrity import intact_checksum, record_table, store_table
from baton_assets.home.folder import Home
from baton_assets.home.versions import Plan, was_adopted
from baton_assets.protocol.authors_layout import split_file
from baton_assets.protocol.relabelling import correct_actions, correct_events
from baton_assets.protocol.splits import GROUP_NAMES, HELD_OUT, Assignment, sides
from baton_models.support.checksums import read_checksums
from baton_models.support.errors import BatonError
from baton_models.support.files import read_table, sha256
from baton_models.support.wording import counted
from baton_models.tables import PARTS, SCHEMES

PUBLISHED_TABLES = ("events", "actions", "transition_windows", "action_windows")
_CORRECTED_BY = {
    **dict.fromkeys(("events", "transition_windows", "statistics"), "event"),
    **dict.fromkeys(("actions", "action_windows"), "action"),
}


class Adoption(BaseModel):
    digest: str
    """Of all the tables, to know them again."""
    files: dict[str, list[str]]
    """Each file that was there, and its columns."""
    known_as: str | None = None
    """`benchmark_v2`, for the very tables of the paper."""


@dataclass
class AdoptedRoute(DecodedRoute):
    """Its labels and windows are the authors'. Once an erratum corrects its labels, Baton draws its windows anew."""

    version: str

    @property
    def adopted(self) -> Path:
        return self.path / "adopted" / self.version

    def adoption(self) -> Adoption:
        return Adoption.model_validate_json((self.adopted / "adoption.json").read_bytes())

    def file(self, name: str) -> Path:
        if name in PUBLISHED_TABLES and not self._is_corrected(name):
            return self._published(name)
        if name in ("events", "actions") and not self.has(name):
            published, fixes = read_table(self._published(name)), self.pinned.corrections
            origin_s, rules = self.recorded_origin_s, self.recipe.events
            if name == "events":
                corrected = correct_events(self.route_id, published, self.stretches, fixes, origin_s, rules)
            else:
                corrected = correct_actions(published, fixes, origin_s)
            store_table(self._derived(name, ".parquet"), corrected)
        return super().file(name)

    def _derived(self, name: str, suffix: str) -> Path:
        own = super()._derived(name, suffix)
        if name not in _CORRECTED_BY:
            return own
        return self.adopted / (own.name if self._is_corrected(name) else f"{name}{suffix}")

    def _is_corrected(self, name: str) -> bool:
        return any(fix.what == _CORRECTED_BY[name] for fix in self.pinned.corrections)

    def _published(self, name: str) -> Path:
        """The authors' table can't be derived again. Without a record of its own, the version's checksum decides."""
        file = self.adopted / f"{name}.parquet"
        if not intact_checksum(file):
            frozen = read_checksums(self.home.versions / self.version).get(f"{name}/{self.route_id}.parquet")
            if not file.exists() or sha256(file) != frozen:
                raise BatonError(f"{file} has changed since it was adopted: restore it, or adopt under another name")
            record_table(file, sha256(file))
        if name == "events" and "trigger" not in (events := read_table(file)):
            # Adopted in format 1, which recorded no trigger.
            store_table(file, events.with_columns(trigger=pl.lit(None, pl.String)))
        return file


def is_adopted(home: Home, plan: Plan) -> bool:
    """Only adoption gives a reason to a version that is no patch."""
    return was_adopted(home, plan.family)


def adopted_routes(home: Home, plan: Plan) -> list[AdoptedRoute]:
    return [AdoptedRoute(home, member, plan.recipe, plan.family) for member in plan.members]


def routes_of(home: Home, plan: Plan) -> list[DecodedRoute]:
    """A version's routes, with the labels that it froze."""
    if is_adopted(home, plan):
        return list(adopted_routes(home, plan))
    return [DecodedRoute(home, member, plan.recipe) for member in plan.members]


def published_rows(routes: Sequence[AdoptedRoute], file: str) -> pl.DataFrame:
    """These routes' rows of one file, in its order, each with the route's `pseudonym`."""
    paths = [route.adopted / "published.parquet" for route in routes]
    rows = pl.scan_parquet(paths, glob=False, hive_partitioning=False).filter(file=file).sort("row")
    return rows.select("pseudonym", *routes[0].adoption().files[file]).collect()


def with_published_splits(own: Assignment, routes: Sequence[AdoptedRoute]) -> Assignment:
    """As they were published, faults and all. A route in two parts can't be served, so its scheme is left out."""
    table, left_out, unusable = own.table, dict(own.left_out), dict(own.unusable)
    for scheme in (scheme for scheme in SCHEMES if split_file(scheme) in routes[0].adoption().files):
        rows = published_rows(routes, split_file(scheme)).select(
            scheme=pl.lit(scheme), route_id="pseudonym", part="part"
        )
        if (rows := rows.unique())["route_id"].is_duplicated().any():
            table, unusable[scheme] = table.remove(scheme=scheme), "its published split lists a route in two parts"
            left_out.pop(scheme, None)
            continue
        table = pl.concat([table.remove(scheme=scheme), rows])
        left_out[scheme] = sorted({route.route_id for route in routes} - set(rows["route_id"]))
        unusable.pop(scheme, None)
        if empty := [part for part in PARTS if part not in rows["part"]]:
            unusable[scheme] = f"no route of its published {empty[0]} part was adopted"
    ordered = table.sort(pl.col("scheme").cast(pl.Enum(SCHEMES)), "route_id", "part")
    return Assignment(ordered, {scheme: missing for scheme, missing in left_out.items() if missing}, unusable)


def published_leaks(routes: pl.DataFrame, splits: pl.DataFrame) -> dict[str, str]:
    """Per scheme that has a contributor or a car on two sides, how many. It is still the authors' benchmark."""
    leaks = {}
    for scheme in HELD_OUT:
        groups = sides(routes, splits, scheme)["group"]
        if count := groups.filter(groups.is_duplicated()).n_unique():
            leaks[scheme] = f"as published, it has {counted(count, GROUP_NAMES[scheme])} on two sides"
    return leaks
