"""Write a version as the authors' benchmark tables, so that their scripts can read it."""

from pathlib import Path
from typing import Annotated

import typer

from baton_assets.authors.exporting import export as write
from baton_assets.cli.options import HomeOption, VersionOrDir, owning_home, version_folder
from baton_assets.home.folder import Home
from baton_assets.release.outputs import outside
from baton_models.store.folder import VersionFolder
from baton_models.support.wording import counted

app = typer.Typer()


@app.command()
def export(
    version: VersionOrDir,
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new or empty folder, outside the home.")],
    signals: Annotated[bool, typer.Option("--signals", help="Add each route's streams as a CSV bundle.")] = False,
    real_names: Annotated[
        bool, typer.Option("--real-names", help="Device ids and route names, not pseudonyms. Never share the result.")
    ] = False,
    home: HomeOption = None,
) -> None:
    folder, out = version_folder(version, home), outside(out)
    owner = owning_home(folder)
    routes = write(VersionFolder(folder), Home(owner) if owner else None, out, real_names, signals)
    names = "device ids and route names: keep it to yourself" if real_names else "pseudonyms"
    print(f"Exported {counted(routes, 'route')} to {out}, under their {names}.")
