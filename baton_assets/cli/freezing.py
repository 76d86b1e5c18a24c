"""Publishing a version or a patch from a command, and saying what was published."""

import sys
from pathlib import Path

from baton_assets.defs.assets.versions import Freezing
from baton_assets.defs.launch import launcher
from baton_assets.features.attaching import Attached
from baton_assets.home.folder import Home
from baton_assets.home.versions import is_published, published
from baton_assets.protocol.audit.findings import TOO_FEW, read_findings
from baton_assets.versions import audit_process
from baton_assets.versions.changes import SPLITS_ANEW, in_words, totals
from baton_assets.versions.planning import check_request
from baton_assets.versions.restoring import restore_tables
from baton_models.loader.features import feature_names
from baton_models.schema.recipe import Recipe
from baton_models.store.folder import VersionFolder
from baton_models.support.wording import counted


def freeze_version(
    home: Home, version: str, parent: str | None = None, recipe: Recipe | None = None, no_parent: bool = False
) -> None:
    check_request(home, version, parent, recipe, no_parent)
    if existed := is_published(home, version):
        if restored := restore_tables(home, version):
            print(f"Put back {counted(len(restored), 'file')} of {version} that had been changed or deleted.")
    else:
        audit_process.prepare()

    with launcher(home) as launch:
        if not existed:
            launch.ingest()
        as_json = recipe.model_dump_json(exclude_unset=True) if recipe else None
        features = launch.run("freeze", version, Freezing(parent, as_json, no_parent))
    print(f"{version} {'was already' if existed else 'is'} published in {home.versions / version}")
    _describe(home.versions / version, features)
    if no_parent and published(home)[0] != version:
        print(f"  {SPLITS_ANEW}")


def _describe(path: Path, features: list[Attached]) -> None:
    info, findings = VersionFolder(path).info(), read_findings(path)
    held = in_words(totals(VersionFolder(path)))
    print(f"  {held}{' (simulated)' if info.simulated else ''}; parent: {info.parent or 'none'}")
    unjudged = [finding.check for finding in findings if finding.status == TOO_FEW]
    print(
        f"  audit: {len(findings) - len(unjudged)} checks passed"
        + (f"; {TOO_FEW}: {', '.join(unjudged)}" if unjudged else "")
    )
    if names := feature_names(VersionFolder(path)):
        print(f"  features: {', '.join(names)}")
    for name, usual, value in info.recipe.changes_from(Recipe()):
        print(f"  recipe: {name} is {value}, where the protocol has {usual}")
    for scheme, why in info.unusable_schemes.items():
        print(f"  {scheme} is left out: {why}")
    for scheme, how in info.leaking_schemes.items():
        print(f"  warning: {scheme} leaks: {how}. It is kept, and every score on it is marked")
    for scheme, routes in info.left_out.items():
        print(f"  {scheme} leaves out {counted(len(routes), 'route')}, which version.json lists")
    for fault in (fault for one in features for fault in one.faults):
        print(f"  features: {fault}", file=sys.stderr)


def settle_and_say(home: Home) -> None:
    with launcher(home) as launch:
        patches = launch.run("settle")
    say_tie_patches(home, patches)


def say_tie_patches(home: Home, patches: list[str]) -> None:
    for patch in patches:
        print(f"One person turned out to be in two parts of cross_driver, so {patch} takes their newer routes out.")
        say_patches(home, [patch])


def say_patches(home: Home, patches: list[str]) -> None:
    """Report new patches, here and in Dagster, and bring the corpus up to date with their corrections."""
    with launcher(home) as launch:
        for patch in patches:
            features = launch.run("freeze", patch)
            print(f"{patch} is published in {home.versions / patch}")
            _describe(home.versions / patch, features)
        launch.ingest()
