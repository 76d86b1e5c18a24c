"""Gathering the audit's evidence from a version's files, as they lie on disk."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from baton_assets.corpus.cut_recording import recut
from baton_assets.corpus.decoded_route import DecodedRoute
from baton_assets.corpus.profiles import files_digest, profile_files
from baton_assets.home import withdrawals
from baton_assets.home.folder import Home
from baton_assets.home.versions import Pinned, Plan, read_plan
from baton_assets.protocol.audit import disjointness
from baton_assets.protocol.audit.causality import RECUT_ROUTES, Comparison, causality, compare_cut
from baton_assets.protocol.audit.coverage import coverage, event_counts
from baton_assets.protocol.audit.findings import (
    CHECKS,
    FINDINGS,
    REPEATED,
    SUITES,
    SUITES_FILE,
    TOO_FEW,
    Finding,
    read_findings,
)
from baton_assets.protocol.audit.probes import probes
from baton_assets.protocol.audit.profile import Profile
from baton_assets.protocol.audit.validation import Evidence, validate
from baton_assets.protocol.grid import can_streams
from baton_assets.support.digests import digest
from baton_assets.support.pool import spread
from baton_assets.versions import audit_process
from baton_assets.versions.manifest import ancestors, inherited_splits
from baton_models.schema.catalogue import catalogue_of
from baton_models.store.folder import ROUTE_TABLES, VersionFolder
from baton_models.support.checksums import write_checksums
from baton_models.support.files import read_table, sha256, write_text
from baton_models.tables import KINDS, tables_of

PROBED_EVENTS = 300
"""The probes read a seeded draw of whole routes that holds this many events of each kind, or all routes."""


def audit_folder(home: Home, plan: Plan, draft: VersionFolder) -> list[Finding]:
    """Audit a draft, and write its findings, suites and the audited files' checksums. Call it in `home.writing()`."""
    digests = [files_digest(_files(draft, member)) for member in plan.members]
    own = [sha256(draft.path / name) for name in ("routes.parquet", "splits.parquet", "version.json")]
    audited, state = draft.path.with_name("audited"), digest(digests, own)
    if not (audited.exists() and audited.read_text() == state and (draft.path / "audit.json").exists()):
        profiles = _profiles(home, plan, draft, lambda table, route_id: read_table(draft.file(table, route_id)))
        findings = _findings(home, plan, draft, profiles)
        suites = [suite for finding in findings for suite in finding.suites]
        write_text(draft.path / SUITES_FILE, SUITES.dump_json(suites, indent=2).decode() + "\n")
        _write_findings(draft.path / "audit.json", findings)
        sums = {f"{table}/{one}.parquet": value for one in profiles for table, value in profiles[one].checksums.items()}
        write_checksums(draft.path, sums)
        write_text(audited, state)
    return read_findings(draft.path)


def current_findings(home: Home, name: str) -> list[Finding]:
    """The audit of a published version as it is now. After a withdrawal it is repeated once, and kept in `runs/`."""
    version = VersionFolder(home.versions / name)
    with home.writing():
        plan = read_plan(home, name)
        if plan and version.info().revision > 1 and not (version.path / REPEATED).exists():
            findings = [Finding(check=check, status=TOO_FEW, summary="no route is left") for check in CHECKS]
            if plan.members:
                profiles = _profiles(home, plan, version, lambda table, one: version.scan(table, [one]).collect())
                findings = _findings(home, plan, version, profiles)
            _write_findings(version.path / REPEATED, findings)
        return read_findings(version.path)


def _write_findings(file: Path, findings: list[Finding]) -> None:
    write_text(file, FINDINGS.dump_json(findings, indent=2).decode() + "\n")


def _files(folder: VersionFolder, member: Pinned) -> dict[str, Path]:
    return {table: folder.file(table, member.route_id) for table in ROUTE_TABLES}


def _profiles(
    home: Home, plan: Plan, folder: VersionFolder, read: Callable[[str, str], pl.DataFrame]
) -> dict[str, Profile]:
    def profile(member: Pinned) -> tuple[str, Profile]:
        route, files = DecodedRoute(home, member, plan.recipe), _files(folder, member)
        return member.route_id, profile_files(route, files, lambda table: read(table, member.route_id))

    return dict(sorted(spread(profile, plan.members, "audit", on="here")))


def _findings(home: Home, plan: Plan, folder: VersionFolder, profiles: dict[str, Profile]) -> list[Finding]:
    """The second process validates the tables and fits the probes while this one rebuilds windows."""
    validated = audit_process.begin(validate, list(_table_evidence(home, plan, folder, profiles)))
    later = []
    if all(profile.whole for profile in profiles.values()):
        drawn = sorted(plan.members, key=lambda member: digest(plan.recipe.splits.seed, member.route_id))
        windows, values = _probed(folder, folder.routes(), drawn, profiles)
        probed = audit_process.begin(probes, windows, values, event_counts(profiles), plan.recipe)
        later = audit_process.begin(validate, [_causality(home, plan, folder, drawn), *probed()])()
    found = {finding.check: finding for finding in (*validated(), *later)}
    broken = "not run: the tables are not whole"
    return [found.get(name) or Finding(check=name, status="failed", summary=broken) for name in CHECKS]


def _table_evidence(home: Home, plan: Plan, folder: VersionFolder, profiles: dict[str, Profile]) -> Iterator[Evidence]:
    routes, splits = folder.routes(), folder.splits()
    marks = {member.route_id: DecodedRoute(home, member, plan.recipe).marks() for member in plan.members}
    yield from coverage(routes, splits, profiles, marks, plan.recipe)
    yield disjointness.groups(routes, splits, folder.info().leaking_schemes)
    yield disjointness.channels(catalogue_of(plan.recipe))
    yield disjointness.assignments(splits, inherited_splits(ancestors(home, plan)))
    # A withdrawal that began during this audit is waiting for it, and then erases its routes from the version.
    barred = [] if withdrawals.withdrawals_pending(home) else withdrawals.barred(home)
    yield disjointness.withdrawn(routes, barred)


def _causality(home: Home, plan: Plan, folder: VersionFolder, drawn: list[Pinned]) -> Evidence:
    draws = Counter(drawn[index % len(drawn)] for index in range(plan.recipe.audit.causality_windows))
    rebuilt = spread(partial(_rebuild, home, plan, folder), list(draws.items()), "causality", on="here")
    comparisons = [comparison for comparisons in rebuilt for comparison in comparisons]
    routes = [DecodedRoute(home, member, plan.recipe) for member in drawn[:RECUT_ROUTES]]
    return causality(comparisons, spread(recut, routes, "causality", on="here"))


def _probed(
    draft: VersionFolder, routes: pl.DataFrame, drawn: list[Pinned], profiles: dict[str, Profile]
) -> tuple[pl.DataFrame, np.ndarray]:
    people = dict(routes.select("route_id", "contributor_id").rows())
    chosen: list[str] = []
    events: Counter[str] = Counter()
    for route_id in (member.route_id for member in drawn if profiles[member.route_id].events):
        if min(events[kind] for kind in KINDS) >= PROBED_EVENTS and len({people[one] for one in chosen}) > 3:
            break
        chosen.append(route_id)
        events.update(profiles[route_id].events)
    statistics = [read_table(draft.file("statistics", route_id)) for route_id in chosen]
    values = pl.concat([tables_of(draft.info().catalogue)["statistics"].empty(), *statistics])
    owners = pl.Series(chosen, dtype=pl.String).gather(np.repeat(np.arange(len(chosen)), list(map(len, statistics))))
    rows = values.select("end_s", route_id=owners).with_row_index("row")
    windows = draft.scan("transition_windows", chosen).filter(sampling="sampled").collect()
    windows = windows.join(rows, on=["route_id", "end_s"], maintain_order="left")
    named = windows.with_columns(contributor_id=pl.col("route_id").replace(people))
    return named, values.drop("end_s").to_numpy(order="c")


def _rebuild(home: Home, plan: Plan, draft: VersionFolder, draw: tuple[Pinned, int]) -> list[Comparison]:
    member, count = draw
    stored = {name: read_table(draft.file(name, member.route_id)) for name in ("stretches", "grid", "statistics")}
    ends = stored["statistics"]["end_s"]
    if len(ends) < count:
        ends = read_table(draft.file("action_windows", member.route_id), ["end_s"])["end_s"]
    order = np.random.PCG64([plan.recipe.windows.seed, *member.route_id.encode()]).random_raw(len(ends)).argsort()
    route = DecodedRoute(home, member, plan.recipe)
    streams = route.streams | can_streams(route.path, plan.recipe)
    return [compare_cut(member.route_id, end_s, streams, stored, plan.recipe) for end_s in ends.gather(order[:count])]
