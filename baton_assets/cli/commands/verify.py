"""Name each changed, missing or extra file of a copy; with a notice, check it for withdrawn routes, or erase them."""

from pathlib import Path
from typing import Annotated

import typer

from baton_assets.cli.options import HomeOption, owning_home, version_folder
from baton_assets.support.verification import verify as check
from baton_assets.withdrawal.notice import read_notice
from baton_models.support.errors import UsageError
from baton_models.support.wording import counted

app = typer.Typer()


@app.command()
def verify(
    folder: Annotated[str, typer.Argument(metavar="DIR", help="A release, an export, or a version's folder or name.")],
    notice: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A withdrawal notice: also name the withdrawn routes in it.")
    ] = None,
    purge: Annotated[
        bool, typer.Option("--purge", help="Erase those routes from the copy, and the models trained in it.")
    ] = False,
    home: HomeOption = None,
) -> None:
    if purge and not notice:
        raise UsageError("--purge needs the maintainer's withdrawal notice: give --notice FILE")
    given = Path(folder).expanduser().absolute()
    path = given.resolve() if given.is_dir() else version_folder(folder, home)
    if purge and (owning_home(path) or owning_home(given)):
        raise UsageError(f"{path} is a home's own version: there, `baton withdraw` erases a route")
    verdict, withdrawn = check(path), []
    if notice:
        # Erasing loads most of Baton, and would make a plain check several times slower.
        from baton_assets.withdrawal.copies import erase_from_copy, withdrawn_in

        told = read_notice(notice)
        withdrawn = withdrawn_in(path, told)
        if purge and (erased := erase_from_copy(path, told, verdict)):
            print(f"Erased {counted(len(withdrawn), 'withdrawn route')} and all of runs/. Train your models again.")
            verdict, withdrawn = erased, []
    for what, name in verdict.faults:
        print(f"{what}: {name if name.isprintable() else ascii(name)}")
    if withdrawn:
        print(*(f"withdrawn: {route_id}" for route_id in withdrawn), "Add --purge to erase them.", sep="\n")
    if verdict.faults or withdrawn:
        print(f"{path} is not as it should be: faulty files: {len(verdict.faults)}; withdrawn routes: {len(withdrawn)}")
        raise typer.Exit(1)
    print(f"{path}: all {verdict.files:,} files are intact{', and no withdrawn route is left' if notice else ''}.")
