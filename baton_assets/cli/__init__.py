"""The `baton` command. Only the command that is named is imported, so each starts as fast as its own work allows."""

import ast
import importlib
import os
import sys
from importlib import metadata
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from baton_assets.support.garbage_collector import collect_seldom
from baton_models.support.errors import BatonError, UsageError

_FILES = {file.stem.replace("_", "-"): file for file in sorted(Path(__file__).with_name("commands").glob("[a-z]*.py"))}
_SETTINGS: dict[str, Any] = {"pretty_exceptions_enable": False, "rich_markup_mode": "markdown"}


def command_names() -> list[str]:
    return list(_FILES)


def load_command(name: str) -> Any:
    module = importlib.import_module(f"{__name__}.commands.{_FILES[name].stem}")
    holder = typer.Typer(**_SETTINGS)
    holder.add_typer(module.app, name=name if len(module.app.registered_commands) > 1 else None)
    command = typer.main.get_group(holder).commands[name]
    command.help = module.__doc__
    return command


class _Commands(TyperGroup):
    def list_commands(self, _: Any) -> list[str]:
        return command_names()

    def get_command(self, _: Any, name: str) -> Any:
        """For the list in `--help`: the command's name and summary alone."""
        return TyperCommand(name, help=ast.get_docstring(ast.parse(_FILES[name].read_bytes())))

    def resolve_command(self, context: Any, arguments: list[str]) -> Any:
        name, *rest = arguments
        if name not in _FILES:
            context.fail(f"No such command {name!r}. Choose from {', '.join(_FILES)}.")
        return name, load_command(name), rest


def _print_version(asked: bool) -> None:
    if asked:
        print(f"baton {metadata.version('baton')}")
        raise typer.Exit


app = typer.Typer(name="baton", cls=_Commands, no_args_is_help=True, **_SETTINGS)


@app.callback()
def _root(
    home: Annotated[Path | None, typer.Option(metavar="DIR", help="The home, as each command's --home.")] = None,
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print Baton's version.")] = False,
) -> None:
    """From drive recordings to the BATON benchmark. Start with `baton demo`."""
    if home:
        os.environ["BATON_HOME"] = str(home)


def main(arguments: list[str] | None = None) -> None:
    if arguments is None:
        collect_seldom()
    try:
        app(arguments, prog_name="baton")
    except (BatonError, OSError) as error:
        print(f"baton: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, UsageError) else 1)
