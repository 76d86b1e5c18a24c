"""Building a planned version in drafts/, stage by stage, and publishing it by one rename.

Each stage also does whatever the earlier ones left undone, so no order of calls can publish without the audit.
"""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from enum import IntEnum
from pathlib import Path

from baton_assets.corpus.decoded_route import DecodedRoute, is_written
from baton_assets.corpus.decoding import restore_decoding
from baton_assets.corpus.integrity import is_intact_decoding
from baton_assets.home.folder import Home
from baton_assets.home.routes import route_contributors
from baton_assets.home.versions import Plan, check_name, is_published, published, read_plan
from baton_assets.home.withdrawals import Withdrawn, withdrawals_pending
from baton_assets.protocol.audit.findings import Finding
from baton_assets.support.digests import digest
from baton_assets.support.pool import spread
from baton_assets.versions import audit_process
from baton_assets.versions.adopted import adopted_routes, is_adopted, published_leaks, routes_of, with_published_splits
from baton_assets.versions.auditing import audit_folder
from baton_assets.versions.changes import SPLITS_ANEW, changelog
from baton_assets.versions.datasheet import write_datasheet
from baton_assets.versions.daylight import write_daylight
from baton_assets.versions.manifest import route_table, split_routes
from baton_assets.versions.planning import Request, is_overtaken, write_requested
from baton_models.store.folder import ROUTE_TABLES, VersionFolder, VersionInfo
from baton_models.support.checksums import CHECKSUMS, read_checksums, write_checksums
from baton_models.support.errors import BatonError
from baton_models.support.files import (
    PARTIAL,
    atomic_folder,
    link,
    make_read_only,
    sha256,
    write_table,
    write_text,
)


class Stage(IntEnum):
    MANIFEST = 0
    SPLITS = 1
    WINDOWS = 2
    STATISTICS = 3
    AUDIT = 4
    PUBLISH = 5


class AuditFailed(BatonError):
    def __init__(self, version: str, failed: Sequence[Finding]) -> None:
        lines = [f"  {one.check}: {one.summary}" + "".join(f"\n    {row}" for row in one.rows[:5]) for one in failed]
        super().__init__("\n".join([f"{version} failed its audit, and is not published:", *lines]))


def build(home: Home, name: str, stage: Stage) -> VersionFolder:
    """The version's folder, built up to the stage: its draft, or the published folder if there is one."""
    check_name(name)
    with home.lock(f"version-{name}"):
        while True:
            if withdrawals_pending(home):
                raise Withdrawn(f"a withdrawal came while {name} was being built: run it again")
            if is_published(home, name):
                return VersionFolder(home.versions / name)
            audit_process.prepare()
            plan, people = read_plan(home, name), route_contributors(home)
            if plan is None or not plan.members:
                raise BatonError(f"{name} has no routes: materialize its version_manifest, or run `baton freeze`")
            if is_overtaken(home, plan):
                plan = write_requested(home, name, Request.of(plan))
            # Each plan has a draft of its own, so that nothing is reused from another.
            owners = [people.get(member.route_id) for member in plan.members]
            draft = VersionFolder(home.drafts / name / digest(plan, owners))
            if stage == Stage.MANIFEST and not all(map(is_written, draft.path.parent.rglob("*.*"))):
                shutil.rmtree(draft.path.parent, ignore_errors=True)
            routes = routes_of(home, plan)
            # These two stages link no table, and the one after each looks at all of the routes' files again.
            if stage not in (Stage.SPLITS, Stage.AUDIT) or not all(
                (draft.path / one).exists() for one in _tables(stage)
            ):
                _derive_lacking(home, routes, draft, _tables(stage))
            with home.writing():
                if not withdrawals_pending(home) and read_plan(home, name) == plan:
                    _advance(home, plan, routes, people, draft, stage)
                    if stage < Stage.PUBLISH:
                        return draft
                    # One at a time, so that of two freezes that run together the later inherits from the earlier.
                    with home.lock("publishing"):
                        if not is_overtaken(home, plan):
                            return _publish(home, plan, draft)


def _tables(stage: Stage) -> Sequence[str]:
    if stage < Stage.WINDOWS:
        return ["events"]
    return [table for table in ROUTE_TABLES if table != "statistics" or stage >= Stage.STATISTICS]


def _derive_lacking(home: Home, routes: list[DecodedRoute], draft: VersionFolder, tables: Sequence[str]) -> None:
    with home.writing():
        lacking = [one for one in routes if not (is_intact_decoding(one.path) and all(map(one.has, tables)))]
    if lacking and any((draft.path / table).exists() for table in ROUTE_TABLES):
        _unlink_changed(draft, lacking)
    list(spread(_derive, [(route, tables) for route in lacking], "windows"))


def _unlink_changed(draft: VersionFolder, routes: list[DecodedRoute]) -> None:
    """A draft shares its files with the routes. If one of those was changed meanwhile, the table is linked anew."""
    for table in ROUTE_TABLES:
        if not all(is_intact_decoding(route.path) and route.has(table) for route in routes):
            shutil.rmtree(draft.path / table, ignore_errors=True)


def _derive(job: tuple[DecodedRoute, Sequence[str]]) -> None:
    # A copy, so that the frames which it loads are let go with it.
    route = replace(job[0])
    with route.home.writing():
        if route.path.exists():
            restore_decoding(route)
            for table in job[1]:
                route.file(table)


def _advance(
    home: Home, plan: Plan, routes: list[DecodedRoute], people: dict[str, str], draft: VersionFolder, stage: Stage
) -> None:
    if not (draft.path / "routes.parquet").exists():
        shutil.rmtree(draft.path.parent, ignore_errors=True)
        write_table(draft.path / "routes.parquet", route_table(routes, people))
    if stage >= Stage.SPLITS and not (draft.path / "version.json").exists():
        _write_splits(home, plan, routes, people, draft)
    for table in _tables(stage):
        if not (draft.path / table).exists():
            _link_table(draft.path / table, routes)
    if stage >= Stage.AUDIT:
        failed = [finding for finding in audit_folder(home, plan, draft) if finding.status == "failed"]
        if failed and stage == Stage.PUBLISH:
            raise AuditFailed(plan.name, failed)


def _write_splits(
    home: Home, plan: Plan, routes: list[DecodedRoute], people: dict[str, str], draft: VersionFolder
) -> None:
    splits = split_routes(home, plan, routes, people)
    info = VersionInfo(name=plan.name, parent=plan.parent, simulated=home.simulated, recipe=plan.recipe)
    if is_adopted(home, plan) and not plan.patch:
        adopted = adopted_routes(home, plan)
        splits = with_published_splits(splits, adopted)
        info.leaking_schemes = published_leaks(draft.routes(), splits.table)
        info.known_as = None if home.simulated else adopted[0].adoption().known_as
    info.unusable_schemes, info.left_out = splits.unusable, splits.left_out
    write_table(draft.path / "splits.parquet", splits.table)
    draft.write_info(info)


def _link_table(folder: Path, routes: list[DecodedRoute]) -> None:
    with atomic_folder(folder) as scratch:
        for route in routes:
            link(replace(route).file(folder.name), scratch / f"{route.route_id}.parquet")


def _publish(home: Home, plan: Plan, draft: VersionFolder) -> VersionFolder:
    parent = VersionFolder(home.versions / plan.parent) if plan.parent else None
    erratum, origin = (plan.reason, None) if plan.patch else (None, plan.reason)
    if not (parent or origin) and published(home):
        origin = SPLITS_ANEW
    write_text(draft.path / "CHANGELOG.md", changelog(parent, draft, erratum) + (f"\n{origin}\n" if origin else ""))
    write_daylight(draft, routes_of(home, plan))
    write_datasheet(draft, draft.info())
    for leftover in draft.path.glob(f".*{PARTIAL}"):
        leftover.unlink()
    own = [file.name for file in draft.path.iterdir() if file.is_file() and file.name != CHECKSUMS]
    write_checksums(draft.path, read_checksums(draft.path) | {name: sha256(draft.path / name) for name in own})
    for name in (*own, CHECKSUMS):
        make_read_only(draft.path / name)
    home.flush()
    draft.path.rename(home.versions / plan.name)
    shutil.rmtree(draft.path.parent)
    home.flush()
    return VersionFolder(home.versions / plan.name)
