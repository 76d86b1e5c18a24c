"""Building a release: copy by allow-list, describe, scan, and let it appear."""

from dataclasses import dataclass
from importlib.metadata import version as installed_version
from pathlib import Path

from baton_assets.corpus.decoded_route import DecodedRoute
from baton_assets.home.folder import Home
from baton_assets.home.versions import read_plan, require_published
from baton_assets.privacy.forbidden import Forbidden
from baton_assets.privacy.scan import Blocked, scan
from baton_assets.privacy.terms import SAMPLE, TERMS, Terms
from baton_assets.release import spot_check
from baton_assets.release.clocks import require_undated
from baton_assets.release.contents import copy_version, private_channels, sample_routes, usable_scheme
from baton_assets.release.destination import Entry, check_destination, leaving, require_consent
from baton_assets.release.documents import write_documents
from baton_assets.release.reproduction import RESULTS, write_reproduction
from baton_assets.release.request import Request
from baton_assets.support.verification import files_in, seal
from baton_assets.versions.errata import route_of
from baton_models.store.folder import VersionFolder
from baton_models.support.errors import BatonError
from baton_models.support.files import write_text


@dataclass(frozen=True)
class Released:
    path: Path
    tier: str
    revision: int
    routes: int
    videos: int
    files: int
    size: int
    private_channels: list[str]
    """The version's channels that it does not hold."""


def release(home: Home, name: str, request: Request) -> Released | spot_check.SpotCheck:
    """The release; or, where nothing may leave yet, the spot check that waits for its sign-off."""
    require_published(home, name)
    version = VersionFolder(home.versions / name)
    with home.writing():
        info, routes = version.info(), _routes(home, name, request)
        if request.tier == "public":
            require_undated(home, version)
    route_ids = [route.route_id for route in routes]
    require_consent(home, route_ids)
    if request.out:
        check_destination(home, request.out)
    check = spot_check.prepare(home, info, routes, request) if request.needs_sign_off else None
    if check and (request.sign_off or "").strip().lower() != check.code:
        return check
    clips, code = (check.clips, check.code) if check else ([], None)
    # Where releases/ is a link to another disk, it is outside the home, and a receipt must list what lies there.
    out = request.out or (home.path / "releases").resolve() / "-".join(filter(None, (name, request.tier, code)))

    entry = Entry(info, request.tier, route_ids, request.recipient, request.purpose, request.identity_check, code)
    with home.lock(f"features-{name}"), leaving(home, out, entry, replace=not request.out) as scratch:
        if request.tier != "public":
            scratch.chmod(0o700)
        folder, suffix = VersionFolder(scratch), "" if len(routes) == len(version.routes()) else "subset"
        copy_version(version, scratch, route_ids, suffix, request.tier)
        if clips:
            spot_check.copy_video(clips, scratch)
        if request.tier == "public":
            copy_version(version, scratch / SAMPLE, sample_routes(version), SAMPLE, "public")
            seal(scratch / SAMPLE)
            write_reproduction(version, scratch)
            if private_channels(info):
                # The version's runs may have read channels that the release lacks.
                (scratch / RESULTS).unlink(missing_ok=True)
        write_text(scratch / TERMS, _terms(request, usable_scheme(folder.info())).model_dump_json(indent=2) + "\n")
        write_documents(folder, folder.info())
        seal(scratch)
        if findings := scan(scratch, Forbidden.of(home, request.tier, request.creators)):
            raise Blocked(findings)
        sizes = [(scratch / file).stat().st_size for file in files_in(scratch)]
    return Released(
        out, request.tier, info.revision, len(routes), len(clips), len(sizes), sum(sizes), private_channels(info)
    )


def _routes(home: Home, name: str, request: Request) -> list[DecodedRoute]:
    plan = read_plan(home, name)
    if plan is None or not plan.members:
        raise BatonError(f"{name} has no route left to release")
    asked = {route_of(home, plan, route).pinned for route in request.routes}
    return [DecodedRoute(home, member, plan.recipe) for member in plan.members if member in asked or not asked]


def _terms(request: Request, scheme: str | None) -> Terms:
    return Terms(
        tier=request.tier,
        made_by=installed_version("baton"),
        creators=[" ".join(name.split()) for name in request.creators] or ["The corpus's maintainers"],
        recipient=request.recipient and " ".join(request.recipient.split()),
        purpose=request.purpose and " ".join(request.purpose.split()),
        scheme=scheme,
    )
