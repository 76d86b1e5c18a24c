"""`baton freeze`, `baton diff` and `baton audit`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from baton_assets.cli.erratum import untie_versions
from baton_assets.cli.features import print_feature_faults
from baton_assets.cli.options import FormatOption, HomeOption, VersionArgument, VersionOrDir, open_home, version_folder
from baton_assets.cli.output import print_rows
from baton_assets.home import Home
from baton_models.wording import counted

if TYPE_CHECKING:
    from baton_models.recipe import Recipe

app = typer.Typer()


@app.command()
def freeze(
    version: VersionArgument,
    parent: Annotated[
        str | None, typer.Option(metavar="VERSION", help="Inherit its routes and splits. Default: the latest.")
    ] = None,
    recipe: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Thresholds, as TOML. Default: the home's recipe.toml, else the parent's."),
    ] = None,
    home: HomeOption = None,
) -> None:
    """Build, audit and publish a version. Freezing a published version again changes nothing."""
    from baton_models.recipe import read_recipe

    opened = open_home(home)
    freeze_version(opened, version, parent, read_recipe(recipe) if recipe else None)
    untie_versions(opened)


def freeze_version(home: Home, version: str, parent: str | None = None, recipe: "Recipe | None" = None) -> None:
    from baton_assets.governance.versions import is_published
    from baton_assets.versions import auditor
    from baton_assets.versions.planning import check_request

    check_request(home, version, parent, recipe)
    if not (existed := is_published(home, version)):
        auditor.prepare()
    from baton_assets.defs.launch import launcher

    with launcher(home) as launch:
        if not existed:
            launch.ingest()
        launch.freeze(version, parent, recipe.model_dump_json() if recipe else None)
    print(f"{version} {'was already' if existed else 'is'} published in {home.versions / version}")
    _describe(home.versions / version)
    print_feature_faults(home, version)


def _describe(path: Path) -> None:
    from baton_assets.benchmark.audit.findings import TOO_FEW, read_findings
    from baton_assets.versions.changes import in_words, recipe_changes, totals
    from baton_models.features import feature_names
    from baton_models.folder import VersionFolder
    from baton_models.recipe import Recipe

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
    for name, usual, value in recipe_changes(Recipe(), info.recipe):
        print(f"  recipe: {name} is {value}, where the protocol has {usual}")
    for scheme, why in info.unusable_schemes.items():
        print(f"  {scheme} is left out: {why}")
    for scheme, routes in info.left_out.items():
        print(f"  {scheme} leaves out {counted(len(routes), 'route')}, which version.json lists")


@app.command()
def diff(
    old: Annotated[str, typer.Argument(help="A version's name or folder.")],
    new: Annotated[str, typer.Argument(help="Another.")],
    form: FormatOption = "table",
    home: HomeOption = None,
) -> None:
    """Compare two versions: their totals, routes, labels, splits and recipes."""
    from baton_assets.versions.changes import difference, totals
    from baton_models.folder import VersionFolder

    before, after = (VersionFolder(version_folder(name, home)) for name in (old, new))
    change, sums = difference(before, after), totals(after)
    rows: list[tuple[object, ...]] = [("total", what, count, sums[what]) for what, count in totals(before).items()]
    rows += [("recipe", *row) for row in change.recipe]
    routes = {"added": change.added, "removed": change.removed, "signals": change.regrown, "labels": change.relabelled}
    rows += [(what, route_id, None, None) for what, route_ids in routes.items() for route_id in route_ids]
    print_rows(["change", "of", "old", "new"], [*rows, *change.reassigned], form)


@app.command()
def audit(version: VersionOrDir, form: FormatOption = "table", home: HomeOption = None) -> None:
    """Show what each check of a version's audit found."""
    from baton_assets.benchmark.audit.findings import read_findings

    findings = read_findings(version_folder(version, home))
    print_rows(["check", "status", "summary"], [(one.check, one.status, one.summary) for one in findings], form)
