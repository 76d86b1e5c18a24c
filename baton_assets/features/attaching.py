"""Adding its routes' features to a published version, and replacing changed ones, if they pass their audit."""

import shutil
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import BaseModel

from baton_assets.corpus import feature_store
from baton_assets.corpus.decoded_route import DecodedRoute
from baton_assets.features.audit import absence, feature_faults
from baton_assets.home.folder import Home
from baton_assets.home.versions import read_plan, require_published
from baton_assets.protocol.audit.findings import Finding
from baton_assets.protocol.audit.validation import validate
from baton_assets.versions import audit_process
from baton_models.store.folder import VersionFolder
from baton_models.support.checksums import CHECKSUMS, read_checksums, write_checksums
from baton_models.support.files import link, read_table, scratch_folder, sha256, write_text
from baton_models.training.run_folder import drop_outdated_scores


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
    replaced: int = 0
    """How many routes' earlier rows were taken out, because their source has changed."""
    checksum: str | None = None


Offers = dict[str, tuple[Path, feature_store.Record]]
"""By route, its own file of one feature."""


def attach(home: Home, version: str) -> list[Attached]:
    """Give the version every feature that the decodings which it froze have, as they have it now."""
    require_published(home, version)
    with home.lock(f"features-{version}"), home.writing():
        folder, plan = VersionFolder(home.versions / version), read_plan(home, version)
        assert plan is not None
        offers: dict[str, Offers] = {}
        changed: list[tuple[str, str]] = []
        for route in (DecodedRoute(home, member, plan.recipe) for member in plan.members):
            for name, record in feature_store.records(route).items():
                if record.rows or folder.file(f"features/{name}", route.route_id).exists():
                    offers.setdefault(name, {})[route.route_id] = feature_store.feature_file(route, name), record
            changed += [(name, route.route_id) for name in feature_store.saved_over(route)]
        attached = [_attach(folder, name, offers.get(name, {})) for name in sorted({*offers, *dict(changed)})]
        for one in attached:
            one.faults += [
                f"{route_id}: its {name} file has been saved over; extract or import it again"
                for name, route_id in changed
                if name == one.name
            ]
        drop_outdated_scores(folder.path)
        return attached


def _attach(version: VersionFolder, name: str, offers: Offers) -> Attached:
    target = version.path / "features" / name
    held = {file.stem: file for file in sorted(target.glob("*.parquet"))}
    audit = FeatureAudit.model_validate_json((target / "audit.json").read_bytes()) if held else None
    stale = {one for one in held.keys() & offers.keys() if not _same(held[one], offers[one][0])}
    kept = {route_id: file for route_id, file in held.items() if route_id not in stale}
    # The method can change only once no route has rows of the earlier one.
    methods = Counter(record.method for _, record in offers.values())
    method = audit.method if audit and kept else max(methods, key=methods.__getitem__, default="")
    new, faults = _sound(version, name, {one: offer for one, offer in offers.items() if one not in kept}, method)
    if not new and not stale:
        return Attached(name, len(held), audit.findings[-1].status if audit else "failed", faults, 0, _checksum(target))
    finding = _absence(version, name, kept | new)
    status = finding.status if finding else "failed"
    if finding and status == "failed":
        gaps = "; ".join(f"{row['task']} {row['positives']:.0%} against {row['negatives']:.0%}" for row in finding.rows)
        faults.append(
            f"{name} is not added to {len(new)} routes: its absence would give labels away "
            f"(missing in positive and negative windows: {gaps})"
        )
        new, finding = {}, _absence(version, name, kept)
    if finding is None or finding.status == "failed":
        kept = {}
        shutil.rmtree(target, ignore_errors=True)
    elif new or stale:
        whole = Finding(check="feature_tables", status="passed", summary="every route's schema, ranges and time stamps")
        _publish(target, new, stale, FeatureAudit(method=method, findings=[whole, finding]))
    return Attached(name, len(kept) + len(new), status, faults, len(stale), _checksum(target))


def _same(held: Path, own: Path) -> bool:
    return held.samefile(own) or sha256(held) == sha256(own)


def _checksum(target: Path) -> str | None:
    return sha256(target / CHECKSUMS) if (target / CHECKSUMS).exists() else None


def _sound(version: VersionFolder, name: str, offers: Offers, method: str) -> tuple[dict[str, Path], list[str]]:
    """The routes' files that pass, and why each of the others doesn't."""
    files, faults = {}, []
    for route_id, (file, record) in offers.items():
        found = list(feature_faults(name, read_table(file), read_table(version.file("stretches", route_id))))
        if record.method != method:
            found.append(f"it was made by another method ({record.method}) than the others ({method})")
        faults += [f"{route_id} is left out of {name}: {fault}" for fault in found[:1]]
        if record.rows and not found:
            files[route_id] = file
    return files, faults


def _absence(version: VersionFolder, name: str, files: dict[str, Path]) -> Finding | None:
    return audit_process.begin(validate, [absence(version, name, files)])()[0] if files else None


def _publish(target: Path, files: dict[str, Path], stale: set[str], audit: FeatureAudit) -> None:
    with scratch_folder(target) as scratch:
        write_text(scratch / "audit.json", audit.model_dump_json(indent=2) + "\n")
        for route_id, file in files.items():
            link(file, scratch / f"{route_id}.parquet")
        earlier = read_checksums(target) if (target / CHECKSUMS).exists() else {}
        for route_id in stale:
            (target / f"{route_id}.parquet").unlink()
        earlier = {name: checksum for name, checksum in earlier.items() if (target / name).exists()}
        write_checksums(scratch, earlier | {file.name: sha256(file) for file in scratch.iterdir()})
        if not target.exists():
            scratch.rename(target)
            return
        # The audit and the checksums are moved first, so that no route's file is ever there without them.
        for file in sorted(scratch.iterdir(), key=lambda file: file.suffix == ".parquet"):
            file.replace(target / file.name)
