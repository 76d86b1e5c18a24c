"""Make a version from the authors' benchmark tables and the ingested bundles, keeping their windows and splits."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from baton_assets.authors.adopting import Planned, discard_plan
from baton_assets.authors.differences import compare_labels
from baton_assets.cli.freezing import freeze_version
from baton_assets.cli.options import HomeOption, open_home
from baton_assets.cli.output import print_rows
from baton_assets.defs.assets.changes import Adopting
from baton_assets.defs.launch import launcher
from baton_assets.home.folder import Home
from baton_assets.home.versions import read_plan
from baton_models.store.folder import VersionFolder
from baton_models.support.errors import BatonError
from baton_models.support.wording import counted

app = typer.Typer()


@app.command()
def adopt(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="The folder that holds routes.csv.", exists=True, file_okay=False)
    ],
    name: Annotated[
        str | None, typer.Option(metavar="VERSION", help="Default: the folder's name if it is free, else `adopted`.")
    ] = None,
    recipe: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Thresholds, as TOML. Default: an export's own, or the protocol's."),
    ] = None,
    home: HomeOption = None,
) -> None:
    opened = open_home(home, create=True)
    with launcher(opened) as launch:
        planned = launch.run("adopt", request=Adopting(folder.resolve(), name, recipe))
    publish_adoption(opened, planned)


def publish_adoption(home: Home, planned: Planned) -> None:
    for their_id, why in planned.missed.items():
        print(f"baton: left out {their_id}: {why}", file=sys.stderr)
    try:
        freeze_version(home, planned.name)
    except BatonError:
        discard_plan(home, planned.name)
        raise
    _report_differences(home, planned.name)


def _report_differences(home: Home, name: str) -> None:
    plan, found = read_plan(home, name), compare_labels(home, name)
    assert plan is not None
    # The reason counts the routes as they were adopted.
    since = f"Routes have been withdrawn since it was adopted, and {len(plan.members):,} are left."
    withdrawn = VersionFolder(home.versions / name).info().revision > 1
    print(f"\n{since if withdrawn else plan.reason}\n\nTheir labels beside Baton's:")
    print_rows(found.counts.columns, found.counts.rows())
    if len(found.doubtful):
        print(f"\nTheir clock seems shifted, or few actions agree, on {counted(len(found.doubtful), 'route')}:")
        print_rows(found.doubtful.columns, found.doubtful.head(20).rows())
    listed = f"{counted(found.differences, 'difference')}, listed in {found.folder / 'differences.csv'}"
    print(f"\n{listed}. routes.csv beside it counts them by route." if found.differences else "\nNo label differs.")
