"""The allow-list: which of a version's files go into a release. Nothing else is ever copied."""

import re
import shutil
from collections.abc import Collection
from pathlib import Path

import polars as pl

from baton_assets.release.composition import DAYLIGHT, undated
from baton_assets.release.verification import recorded_checksums
from baton_models.errors import BatonError
from baton_models.features import feature_names
from baton_models.files import sha256, write_table
from baton_models.folder import ROUTE_TABLES, VersionFolder, VersionInfo
from baton_models.tables import PARTS, SCHEMES

SAMPLE_ROUTES_PER_PART = 2
_REWRITTEN = ("version.json", "routes.parquet", "splits.parquet")


def copy_version(version: VersionFolder, target: Path, route_ids: Collection[str], suffix: str) -> VersionFolder:
    """Copy these routes as a version of their own. A part of a version gets the suffix, so its scores say so."""
    recorded, copy = recorded_checksums(version.path), VersionFolder(target)
    whole = not suffix
    names = ["audit.json", "CHANGELOG.md", *([DAYLIGHT] if whole and DAYLIGHT in recorded else [])]
    names += [f"{table}/{route_id}.parquet" for table in ROUTE_TABLES for route_id in route_ids]
    for feature in feature_names(version):
        files = [name for route_id in route_ids if (name := f"features/{feature}/{route_id}.parquet") in recorded]
        names += [*files, f"features/{feature}/audit.json"] if files else []
    for name in _REWRITTEN:
        _require_intact(version.path / name, version, name, recorded)
    for name in names:
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        if (version.path / name).is_file():
            shutil.copyfile(version.path / name, target / name)
        _require_intact(target / name, version, name, recorded)

    kept = pl.col("route_id").is_in(list(route_ids))
    write_table(target / "routes.parquet", version.routes().filter(kept).with_columns(undated()))
    write_table(target / "splits.parquet", version.splits().filter(kept))
    copy.write_info(version.info() if whole else _info_of_part(version.info(), copy, suffix))
    return copy


def _require_intact(file: Path, version: VersionFolder, name: str, recorded: dict[str, str]) -> None:
    if not file.is_file() or sha256(file) != recorded.get(name):
        raise BatonError(
            f"{version.path / name} is missing or has changed since it was audited, so nothing is released; "
            "`baton verify` on the version lists all such files"
        )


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
