"""The allow-list: which of a version's files go into a release. Nothing else is ever copied."""

import re
import shutil
from collections.abc import Collection
from pathlib import Path

import polars as pl

from baton_assets.privacy.forbidden import MAP_PRINT, PSEUDONYM
from baton_assets.privacy.terms import Tier
from baton_assets.support.verification import checksum, each_file, recorded_checksums
from baton_assets.versions.composition import DAYLIGHT, undated
from baton_models.loader.features import feature_names
from baton_models.store.folder import ROUTE_TABLES, VersionFolder, VersionInfo
from baton_models.support.errors import BatonError
from baton_models.support.files import read_table, write_table, write_text
from baton_models.tables import PARTS, SCHEMES

SAMPLE_ROUTES_PER_PART = 2
MAPPED, COARSE = "road", "road.coarse"
"""The map-matched road feature, and what the public tier gets in its place."""
_REWRITTEN = ("version.json", "routes.parquet", "splits.parquet", "CHANGELOG.md")


def copy_version(
    version: VersionFolder, target: Path, route_ids: Collection[str], suffix: str, tier: Tier
) -> dict[str, str]:
    """Copy these routes as a version of their own. A part of a version gets the suffix, so its scores say so.

    Gives the checksums of the files that went as they were.
    """
    recorded, copy = recorded_checksums(version.path), VersionFolder(target)
    names = ["audit.json", *([DAYLIGHT] if not suffix and DAYLIGHT in recorded else [])]
    names += [f"{table}/{route_id}.parquet" for table in ROUTE_TABLES for route_id in route_ids]
    for feature in feature_names(version):
        files = [name for route_id in route_ids if (name := f"features/{feature}/{route_id}.parquet") in recorded]
        names += [*files, f"features/{feature}/audit.json"] if files else []
    for parent in {name.rpartition("/")[0] for name in names}:
        (target / parent).mkdir(parents=True, exist_ok=True)

    def copied(name: str) -> str | None:
        source = version.path / name
        return checksum(shutil.copyfile(source, target / name)) if source.is_file() else None

    found = each_file(copied, names)
    own = {name: checksum(version.path / name) for name in _REWRITTEN}
    for name in (*own, *names):
        if name not in recorded or (own.get(name) or found.get(name)) != recorded[name]:
            raise BatonError(
                f"{version.path / name} is missing or has changed since it was audited, so nothing is released; "
                "`baton verify` on the version lists all such files"
            )

    kept = pl.col("route_id").is_in(list(route_ids))
    write_table(target / "routes.parquet", version.routes().filter(kept).with_columns(undated()))
    write_table(target / "splits.parquet", version.splits().filter(kept))
    copy.write_info(_info_of_part(version.info(), copy, suffix) if suffix else version.info())
    shutil.copyfile(version.path / "CHANGELOG.md", target / "CHANGELOG.md")
    blank_absent(copy)
    if tier == "public" and (target / "features" / MAPPED).exists():
        for file in (target / "features" / MAPPED).rename(target / "features" / COARSE).glob("*.parquet"):
            write_table(file, read_table(file).with_columns(pl.lit(None, pl.Float32).alias(one) for one in MAP_PRINT))
    return found


def blank_absent(folder: VersionFolder) -> None:
    """An erratum's reason may name a route or a contributor. That must not outlast their data."""
    file, routes = folder.path / "CHANGELOG.md", folder.routes()
    held = {*routes["route_id"], *routes["contributor_id"]}
    text = file.read_text(encoding="utf-8")
    write_text(file, PSEUDONYM.sub(lambda found: found[0] if found[0].lower() in held else "…", text))


def _info_of_part(info: VersionInfo, part: VersionFolder, suffix: str) -> VersionInfo:
    splits, held = part.splits(), set(part.routes()["route_id"])
    unusable = {
        scheme: f"this {suffix} has no route in its {empty[0]} part"
        for scheme in SCHEMES
        if (empty := [name for name in PARTS if splits.filter(scheme=scheme, part=name).is_empty()])
    }
    left_out = {scheme: kept for scheme, routes in info.left_out.items() if (kept := sorted(held.intersection(routes)))}
    changes = {"unusable_schemes": unusable | info.unusable_schemes, "left_out": left_out}
    return info.model_copy(update={"name": f"{info.name} ({suffix})", **changes})


def whole_name(info: VersionInfo) -> str:
    """The version that this is, or is a part of."""
    return re.sub(r" \(\w+\)$", "", info.name)


def usable_scheme(info: VersionInfo) -> str | None:
    return next((scheme for scheme in SCHEMES if scheme not in info.unusable_schemes), None)


def sample_routes(version: VersionFolder) -> list[str]:
    """From each part, the shortest routes that have both kinds of event, so that the sample can be trained on."""
    scheme = usable_scheme(version.info())
    parts = version.splits().filter(pl.col("scheme").eq_missing(scheme))
    routes = version.routes().join(parts, on="route_id", how="inner" if scheme else "left")
    ordered = routes.sort(pl.min_horizontal("handovers", "takeovers") == 0, "duration_s", "route_id")
    return sorted(ordered.group_by("part").head(SAMPLE_ROUTES_PER_PART)["route_id"])
