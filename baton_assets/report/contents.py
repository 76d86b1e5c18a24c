"""The report's sections on the data itself: what a version is made of, its labels and splits, and its audit."""

import polars as pl

from baton_assets.privacy.forbidden import PSEUDONYM
from baton_assets.protocol.audit.findings import CHECKS, Finding, read_findings
from baton_assets.release.contents import whole_name
from baton_assets.report import plots
from baton_assets.report.blocks import Cell, Part, Plot, Section, Table, hours_text
from baton_assets.versions.composition import TOP, Composition
from baton_models.store.folder import VersionFolder
from baton_models.support.wording import counted
from baton_models.tables import ACTIONS, KINDS, PARTS, SCHEMES, SUBTYPES
from baton_models.training.naming import version_caption

LISTED = 8
"""Longer lists of cars or software end in one row for the rest."""
_EVIDENCE = {
    "coverage_null_shares": ("Null shares by label", "source", "task", "positives", "negatives", "gap"),
    "probe_single_feature": ("Single-feature probe", "task", "horizon_s", "statistic", "auroc"),
    "probe_reconstruction": ("Reconstruction probe", "task", "horizon_s", "base_rate", "auprc", "auprc_withheld"),
}
"""A title, and the only columns of the audit's rows that are shown. Others can name a route."""


def composition_section(folder: VersionFolder, made_of: Composition) -> Section:
    caption = f"{version_caption(folder.info())} · all routes"
    blocks: list[Table | Plot] = []
    if share := made_of.imbalance:
        top = f"The largest {TOP} hold {share.top_share:.0%} of the hours. " if made_of.contributors > TOP else ""
        note = f"{top}The median contributor gave {hours_text(share.median_hours)} h; Gini {share.gini:.2f}."
        blocks.append(Plot("Hours per contributor", plots.svg(plots.contribution(share.hours, caption)), note))
    blocks += [
        _shares("Coverage", caption, made_of.coverage, len(made_of.coverage)),
        _shares("Vehicle models", caption, made_of.vehicle_models),
        _shares("What assisted the driver", caption, made_of.stacks),
        _shares("Software", caption, made_of.software),
        _shares("Hardware", caption, made_of.hardware),
        _shares("Rate of the vehicle log", caption, made_of.vehicle_rates),
    ]
    if made_of.daylight:
        hours = made_of.daylight.model_dump()
        rows = [[Cell(name), Cell(hours_text(one)), _share(one, sum(hours.values()))] for name, one in hours.items()]
        blocks.append(Table("Day and night", caption, ("", "hours", "share"), rows, "By the sun's height."))
    text = "Who drove what, and what was recorded. Scores hold for driving like this, and for no other."
    return Section("Composition", text, [Part(blocks=blocks)])


def labels_section(folder: VersionFolder) -> Section:
    info, routes = folder.info(), folder.routes()
    caption = f"{version_caption(info)} · all routes"
    events = folder.scan("events", routes["route_id"]).collect()
    kinds = [
        [Cell(subtype or "unknown"), *(Cell(f"{len(own.filter(kind=kind)):,}") for kind in KINDS)]
        for subtype in (*SUBTYPES, None)
        if len(own := events.filter(pl.col("subtype").eq_missing(subtype))) or subtype
    ]
    overridden = events.filter(kind="takeover")["override_onset_s"].is_not_null()
    note = f"The driver overrode in {overridden.sum():,} of {counted(len(overridden), 'takeover')}."
    seconds = dict(folder.scan("actions", routes["route_id"]).group_by("action").len().collect().rows())
    actions = [
        [Cell(name), Cell(f"{seconds.get(name, 0):,}"), _share(seconds.get(name, 0), sum(seconds.values()))]
        for name in ACTIONS
    ]
    placed = folder.splits().join(routes, on="route_id")
    splits = [
        [Cell(scheme, reason=info.unusable_schemes.get(scheme))]
        + [_part(placed.filter(scheme=scheme, part=part)) for part in PARTS]
        for scheme in SCHEMES
    ]
    blocks = [
        Table("Events", caption, ("subtype", "handovers", "takeovers"), kinds, note),
        Table("Actions", caption, ("", "seconds", "share"), actions),
        Table("Splits", caption, ("scheme", *PARTS), splits, wide=True, stacked=True),
    ]
    return Section("Labels", "Rules on the car's own signals give every label.", [Part(blocks=blocks)])


def audit_section(folder: VersionFolder) -> Section:
    if not (folder.path / "audit.json").exists():
        return Section("Audit", "This folder holds no audit.json, so nothing is known of its audit.", [])
    info, findings = folder.info(), read_findings(folder.path)
    whole = info.model_copy(update={"name": whole_name(info), "revision": 1})
    caption = f"{version_caption(whole)} · as audited at freezing"
    rows = [
        [
            Cell(CHECKS.get(found.check, found.check), PSEUDONYM.sub("…", found.summary)),
            Cell(found.status, status=found.status.split()[0]),
        ]
        for found in findings
    ]
    tally = pl.Series([found.status for found in findings]).value_counts().sort(pl.nth(1, 0), descending=True).rows()
    text = f"Of {counted(len(findings), 'check')}: {', '.join(f'{count} {status}' for status, count in tally)}."
    caution = (
        "" if whole == info else "Its figures count routes that were since withdrawn, or that this copy leaves out."
    )
    probed = f"{caption} · each task's default inputs · sampled windows"
    more = [_evidence(found, probed) for found in findings if found.check in _EVIDENCE and found.rows]
    table = Table("Checks", caption, ("check", "outcome"), rows, wide=True, prose=True)
    return Section("Audit", text, [Part(caution=caution, blocks=[table], more=more)])


def _evidence(found: Finding, caption: str) -> Table:
    title, *columns = _EVIDENCE[found.check]
    rows = [[_value(name, row.get(name)) for name in columns] for row in found.rows]
    return Table(title, caption, columns, rows, CHECKS[found.check], wide=True)


def _value(name: str, value: object) -> Cell:
    if isinstance(value, float):
        return Cell(f"{value:g}" if name == "horizon_s" else f"{value:.3f}")
    return Cell("–" if value is None else str(value))


def _part(routes: pl.DataFrame) -> Cell:
    if routes.is_empty():
        return Cell("–")
    events = routes.select(pl.sum("handovers") + pl.sum("takeovers")).item()
    detail = f"{counted(routes['contributor_id'].n_unique(), 'contributor')}, {counted(events, 'event')}"
    return Cell(counted(len(routes), "route"), detail)


def _share(part: float, whole: float) -> Cell:
    if not whole:
        return Cell("–")
    return Cell("<1%" if 0 < part / whole < 0.005 else f"{part / whole:.0%}", bar=part / whole)


def _shares(title: str, caption: str, groups: pl.DataFrame, listed: int = LISTED) -> Table:
    groups = groups.select("name", "routes", "hours", "share")
    if len(groups) > listed + 1:
        rest = groups[listed:].sum().with_columns(name=pl.lit(f"{len(groups) - listed} others"))
        groups = pl.concat([groups[:listed], rest], how="vertical_relaxed")
    rows = [
        [
            Cell(name.replace("_", " ").replace("features/", "features: ")),
            Cell(f"{routes:,}"),
            Cell(hours_text(hours)),
            _share(share, 1),
        ]
        for name, routes, hours, share in groups.rows()
    ]
    return Table(title, caption, ("", "routes", "hours", "share"), rows)
