"""The options and arguments that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from baton_assets.home.folder import Home, home_path
from baton_assets.withdrawal.finishing import finish_withdrawals
from baton_models.support.errors import UsageError

Format = Literal["table", "csv", "json"]

HomeOption = Annotated[
    Path | None,
    typer.Option("--home", metavar="DIR", help="Where all state lives. Default: BATON_HOME, else ./baton-data."),
]
FormatOption = Annotated[Format, typer.Option("--format", help="How to print the result.")]
VersionArgument = Annotated[str, typer.Argument(metavar="VERSION", help="A version's name.")]
VersionOrDir = Annotated[
    str, typer.Argument(metavar="VERSION_OR_DIR", help="A version's name, or the folder of a version or a release.")
]


def open_home(home: Path | None, create: bool = False) -> Home:
    """A withdrawal that was cut off is finished before anything is served."""
    opened = Home.open(home_path(home), create)
    finish_withdrawals(opened)
    return opened


def version_folder(version_or_dir: str, home: Path | None) -> Path:
    """The home's version of that name, else the folder at that path. Naming a folder makes no home."""
    versions, given = home_path(home) / "versions", Path(version_or_dir).expanduser().absolute()
    # A home's version may be a link to another disk, and is the home's all the same.
    path = owner.resolve() / "versions" / given.name if (owner := owning_home(given)) else given.resolve()
    if Path(version_or_dir).name == version_or_dir and (versions / version_or_dir / "version.json").exists():
        path = versions / version_or_dir
    if not (path / "version.json").exists():
        known = ", ".join(sorted(file.parent.name for file in versions.glob("*/version.json"))) or "none"
        raise UsageError(f"{version_or_dir} is neither a version in {versions.parent} ({known}) nor a version's folder")
    if owner := owning_home(path):
        open_home(owner)
    return path


def owning_home(folder: Path) -> Path | None:
    """The home whose published version this folder is."""
    home = folder.parent.parent
    return home if folder.parent.name == "versions" and folder.name != ".." and (home / "ledger.db").exists() else None
