"""Adding routes' features to a published version, once they pass their audit. What a version holds never changes."""

import shutil
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import BaseModel

from baton_assets.benchmark.audit.findings import Finding
from baton_assets.benchmark.audit.validation import validate
from baton_assets.corpus.revision import Revision
from baton_assets.governance.versions import read_plan, require_published
from baton_assets.home import Home
from baton_assets.media import store
from baton_assets.media.audit import absence, feature_faults
from baton_models.checksums import CHECKSUMS, read_checksums, write_checksums
from baton_models.files import PARTIAL, link, read_table, sha256, write_text
from baton_models.folder import VersionFolder


class FeatureAudit(BaseModel):
    """features/NAME/audit.json. It names no route."""

    method: str
    findings: list[Finding]


@dataclass
class Attached:
    name: str
    routes: int
    """How many of the version's routes have the feature now."""
    audit: str
    faults: list[str] = field(default_factory=list)
    """Why a route, or the whole feature, was left out."""


def attach(home: Home, version: str) -> list[Attached]:
    """Give the version every feature that the revisions which it froze have, and that it still lacks."""
    require_published(home, version)
    with home.lock(f"features-{version}"), home.writing():
        folder, plan = VersionFolder(home.versions / version), read_plan(home, version)
        assert plan is not None
        offers: dict[str, list[tuple[Revision, store.Record]]] = {}
        for route in (Revision(home, member, plan.recipe) for member in plan.members):
            for name, record in store.records(route).items():
                if record.rows:
                    offers.setdefault(name, []).append((route, record))
        return [_attach(folder, name, offers[name]) for name in sorted(offers)]


def _attach(version: VersionFolder, name: str, offers: list[tuple[Revision, store.Record]]) -> Attached:
    target = version.path / "features" / name
    held = {file.stem: file for file in sorted(target.glob("*.parquet"))}
    audit = FeatureAudit.model_validate_json((target / "audit.json").read_bytes()) if held else None
    method = audit.method if audit else Counter(record.method for _, record in offers).most_common(1)[0][0]
    new, faults = {}, []
    for route, record in (offer for offer in offers if offer[0].route_id not in held):
        file = store.feature_file(route, name)
        found = list(feature_faults(name, read_table(file), read_table(version.file("stretches", route.route_id))))
        if record.method != method:
            found.append(f"it was made by another method ({record.method}) than the others ({method})")
        faults += [f"{route.route_id} is left out of {name}: {fault}" for fault in found[:1]]
        if not found:
            new[route.route_id] = file
    if not new:
        return Attached(name, len(held), audit.findings[-1].status if audit else "failed", faults)
    (finding,) = validate([absence(version, name, held | new)])
    if finding.status == "failed":
        gaps = "; ".join(f"{row['task']} {row['positives']:.0%} against {row['negatives']:.0%}" for row in finding.rows)
        faults.append(
            f"{name} is not added to {len(new)} routes: its absence would give labels away "
            f"(missing in positive and negative windows: {gaps})"
        )
        return Attached(name, len(held), "failed", faults)
    whole = Finding(check="feature_tables", status="passed", summary="every route's schema, ranges and time stamps")
    _publish(target, new, FeatureAudit(method=method, findings=[whole, finding]))
    return Attached(name, len(held) + len(new), finding.status, faults)


def _publish(target: Path, files: dict[str, Path], audit: FeatureAudit) -> None:
    scratch = target.with_name(f".{target.name}{PARTIAL}")
    shutil.rmtree(scratch, ignore_errors=True)
    write_text(scratch / "audit.json", audit.model_dump_json(indent=2) + "\n")
    for route_id, file in files.items():
        link(file, scratch / f"{route_id}.parquet")
    earlier = read_checksums(target) if (target / CHECKSUMS).exists() else {}
    write_checksums(scratch, earlier | {file.name: sha256(file) for file in scratch.iterdir()})
    if not target.exists():
        scratch.rename(target)
        return
    # The records go first, so that no route's file is ever there without them.
    for file in sorted(scratch.iterdir(), key=lambda file: file.suffix == ".parquet"):
        file.replace(target / file.name)
    scratch.rmdir()
