"""Compare two versions: their totals, routes, labels, splits and recipes."""

from typing import Annotated

import typer

from baton_assets.cli.options import FormatOption, HomeOption, version_folder
from baton_assets.cli.output import print_rows
from baton_assets.versions.changes import difference, totals
from baton_models.store.folder import VersionFolder

app = typer.Typer()


@app.command()
def diff(
    old: Annotated[str, typer.Argument(help="A version's name or folder.")],
    new: Annotated[str, typer.Argument(help="Another.")],
    form: FormatOption = "table",
    home: HomeOption = None,
) -> None:
    before, after = (VersionFolder(version_folder(name, home)) for name in (old, new))
    change, sums = difference(before, after), totals(after)
    rows: list[tuple[object, ...]] = [("total", what, count, sums[what]) for what, count in totals(before).items()]
    rows += [("recipe", *row) for row in change.recipe]
    routes = {"added": change.added, "removed": change.removed, "signals": change.regrown, "labels": change.relabelled}
    rows += [(what, route_id, None, None) for what, route_ids in routes.items() for route_id in route_ids]
    print_rows(["change", "of", "old", "new"], [*rows, *change.reassigned], form)
