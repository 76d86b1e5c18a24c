"""Erasing routes from a version or a release, and writing its documents again so that they stay true."""

from collections.abc import Collection

import polars as pl

from baton_assets.corpus.decoded_route import DecodedRoute
from baton_assets.home.folder import Home
from baton_assets.home.versions import read_plan
from baton_assets.privacy.terms import SAMPLE, TERMS
from baton_assets.release.contents import blank_absent
from baton_assets.release.documents import WITH_FIGURES, write_documents
from baton_assets.release.reproduction import RESULTS
from baton_assets.versions.composition import DAYLIGHT
from baton_assets.versions.datasheet import DATASHEET, write_datasheet
from baton_assets.versions.daylight import write_daylight
from baton_assets.withdrawal.version_folder import erase_routes
from baton_models.store.folder import VersionFolder, VersionInfo
from baton_models.support.errors import BatonError


def erase_and_describe(
    folder: VersionFolder, route_ids: Collection[str], home: Home | None = None, revision: int | None = None
) -> None:
    """Away from its home, a copy loses its hours of day and night: they can't be counted again."""

    def describe(info: VersionInfo) -> None:
        if (folder.path / SAMPLE / "version.json").exists():
            sample = VersionFolder(folder.path / SAMPLE)
            erase_routes(sample, route_ids, lambda _: blank_absent(sample), info.revision)
        blank_absent(folder)
        (folder.path / RESULTS).unlink(missing_ok=True)
        if (folder.path / DAYLIGHT).exists():
            _recount_daylight(folder, info, home)
        try:
            if (folder.path / TERMS).exists():
                write_documents(folder, info)
            elif (folder.path / DATASHEET).exists():
                write_datasheet(folder, info)
        except (BatonError, pl.exceptions.PolarsError):
            # A damaged copy must not hold up a withdrawal. What can't be put right goes.
            for name in (DATASHEET, *WITH_FIGURES):
                (folder.path / name).unlink(missing_ok=True)

    erase_routes(folder, route_ids, describe, revision)


def _recount_daylight(folder: VersionFolder, info: VersionInfo, home: Home | None) -> None:
    plan, held = read_plan(home, info.name) if home else None, set(folder.routes()["route_id"])
    routes = (
        [DecodedRoute(home, one, plan.recipe) for one in plan.members if one.route_id in held] if home and plan else []
    )
    if plan and len(routes) == len(held) and all(route.path.exists() for route in routes):
        write_daylight(folder, routes)
    else:
        (folder.path / DAYLIGHT).unlink()
