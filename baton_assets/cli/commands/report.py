"""Write one offline HTML page with a version's composition, audit and results, and print its path."""

import os
from pathlib import Path
from typing import Annotated

import typer

from baton_assets.cli.options import HomeOption, VersionOrDir, open_home, owning_home, version_folder
from baton_assets.defs.assets.report import Reporting
from baton_assets.defs.launch import launcher
from baton_assets.release.outputs import outside
from baton_assets.report import page
from baton_models.store.folder import VersionFolder
from baton_models.support.errors import UsageError

app = typer.Typer()


@app.command()
def report(
    version: VersionOrDir,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Write it there instead, outside the home.")] = None,
    width: Annotated[
        list[float] | None,
        typer.Option(metavar="W", help="A wanted width of the 95% interval; repeatable. Default: 0.2, 0.1 and 0.05."),
    ] = None,
    home: HomeOption = None,
) -> None:

    folder, widths = VersionFolder(version_folder(version, home)), width or []
    if out:
        print(page.write_report(folder, widths, outside(out, ".html", ".htm")))
        return
    if owner := owning_home(folder.path):
        with launcher(open_home(owner)) as launch:
            launch.run("write_report", folder.path.name, Reporting(tuple(widths)))
    elif os.access(folder.path, os.W_OK):
        page.write_report(folder, widths)
    else:
        raise UsageError(f"{folder.path} is read-only: say with --out where the report goes")
    print(page.report_file(folder))
