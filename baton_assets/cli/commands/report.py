"""Write one offline HTML page with a version's composition, audit and results, and print its path."""

import os
from pathlib import Path
from typing import Annotated

import typer

from baton_assets.cli.options import HomeOption, VersionOrDir, open_home, owning_home, version_folder
from baton_assets.defs.assets.report import Reporting
from baton_assets.defs.launch import launcher
from baton_assets.home.guard import home_around
from baton_assets.release.outputs import outside
from baton_assets.report import page
from baton_models.store.folder import VersionFolder
from baton_models.support.errors import UsageError
from baton_models.support.files import write_text

app = typer.Typer()


@app.command()
def report(
    version: VersionOrDir,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a copy there, outside the home.")] = None,
    width: Annotated[
        list[float] | None,
        typer.Option(metavar="W", help="A wanted width of the 95% interval; repeatable. Default: 0.2, 0.1 and 0.05."),
    ] = None,
    home: HomeOption = None,
) -> None:

    folder, widths = VersionFolder(version_folder(version, home)), width or []
    copy = outside(out, ".html", ".htm") if out else None
    if copy and not home_around(folder.path):
        write_text(copy, page.report_page(folder, widths))
        print(copy)
        return
    if owner := owning_home(folder.path):
        with launcher(open_home(owner)) as launch:
            launch.run("write_report", folder.path.name, Reporting(tuple(widths)))
    elif os.access(folder.path, os.W_OK):
        page.write_report(folder, widths)
    else:
        raise UsageError(f"{folder.path} is read-only: say with --out where the report goes")
    if copy:
        page.copy_report(folder, copy)
    print(copy or page.report_file(folder))
