"""The allow-list: which of a version's files and columns go into a release. Nothing else is ever copied."""

import re
import shutil
from collections.abc import Callable, Collection
from pathlib import Path

import polars as pl

from baton_assets.privacy.forbidden import PSEUDONYM
from baton_assets.privacy.terms import SAMPLE, Tier
from baton_assets.recordings import facts
from baton_assets.release.tables import RouteWriter
from baton_assets.support.pool import spread
from baton_assets.support.verification import checksum, each_file, recorded_checksums
from baton_assets.versions.composition import DAYLIGHT, undated
from baton_models.loader.features import feature_names
from baton_models.store.feature_tables import public_name
from baton_models.store.folder import FORMAT, ROUTE_TABLES, VersionFolder, VersionInfo
from baton_models.support.errors import BatonError
from baton_models.support.files import write_table, write_text
from baton_models.tables import PARTS, SCHEMES

SAMPLE_ROUTES_PER_PART = 2
_FREE_TEXT: dict[str, Callable[[str | None], str | None]] = {
    "vehicle_model": facts.known_car,
    "software": facts.software,
    "device_type": facts.device_type,
}


def copy_version(version: VersionFolder, target: Path, route_ids: Collection[str], suffix: str, tier: Tier) -> None:
    """Copy these routes as a version of their own. A part of a version gets the suffix, so its scores say so."""
    recorded, copy = recorded_checksums(version.path), VersionFolder(target)
    renamed = {name: public_name(name) if tier == "public" else name for name in feature_names(version)}
    features = {
        route_id: [pair for pair in renamed.items() if f"features/{pair[0]}/{route_id}.parquet" in recorded]
        for route_id in route_ids
    }
    as_they_are = {name: name for name in ("audit.json", "CHANGELOG.md")}
    as_they_are |= {name: name for name in ("expectations.json", DAYLIGHT) if name in recorded and not suffix}
    # Away from the Parquet files, so that a feature's folder reads as one table.
    as_they_are |= {f"features/{old}/audit.json": f"audits/{new}.json" for own in features.values() for old, new in own}
    names = ["version.json", "routes.parquet", "splits.parquet", *as_they_are]
    for route_id, own in features.items():
        names += [f"{table}/{route_id}.parquet" for table in (*ROUTE_TABLES, *(f"features/{old}" for old, _ in own))]
    _require_audited(version, names, recorded)

    kept = pl.col("route_id").is_in(list(route_ids))
    write_table(target / "routes.parquet", _without_free_text(version.routes().filter(kept)))
    write_table(target / "splits.parquet", version.splits().filter(kept))
    info = _without_private_channels(version.info())
    copy.write_info(info := _info_of_part(info, copy, suffix) if suffix else info)
    for source, name in as_they_are.items():
        (target / name).parent.mkdir(exist_ok=True)
        shutil.copyfile(version.path / source, target / name)
    blank_absent(copy)
    placed = copy.splits().filter(pl.col("scheme").eq_missing(None if suffix == SAMPLE else usable_scheme(info)))
    writer = RouteWriter(version, copy, info, features, dict(placed.select("route_id", "part").rows()))
    list(spread(writer.write, sorted(route_ids), "tables", on="here"))


def _require_audited(version: VersionFolder, names: list[str], recorded: dict[str, str]) -> None:
    found = each_file(lambda name: checksum(version.path / name), names)
    for name in names:
        if name not in recorded or found.get(name) != recorded[name]:
            raise BatonError(
                f"{version.path / name} is missing or has changed since it was audited, so nothing is released; "
                "`baton verify` on the version lists all such files"
            )


def _without_free_text(routes: pl.DataFrame) -> pl.DataFrame:
    """By today's rules, since an older Baton may have frozen a folder's or a person's name as a car."""
    cleaned = (pl.Series(name, list(map(clean, routes[name])), pl.String) for name, clean in _FREE_TEXT.items())
    year = routes.select(undated()).to_series().str.extract(r"^(\d{2,4})$")
    return routes.with_columns(cleaned).with_columns(undated().fill_null(year))


def private_channels(info: VersionInfo) -> list[str]:
    return [channel.name for channel in info.catalogue.channels if channel.private]


def _without_private_channels(info: VersionInfo) -> VersionInfo:
    private = private_channels(info)
    channels = {name: own for name, own in info.recipe.channels.items() if name not in private}
    recipe = info.recipe.model_copy(update={"channels": channels})
    return info.model_copy(update={"format": FORMAT, "recipe": recipe, "catalogue": info.catalogue.without(private)})


def blank_absent(folder: VersionFolder) -> None:
    """Blank each pseudonym in the changelog whose data the folder doesn't hold. An erratum's reason may name one."""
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
