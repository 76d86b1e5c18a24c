"""The `baton` command. Each module here that defines `app` adds its commands."""

import importlib
import os
import pkgutil
import sys

import typer

from baton_assets.cli.options import HomeOption
from baton_assets.garbage import collect_seldom
from baton_models.errors import BatonError, UsageError


def _root(home: HomeOption = None) -> None:
    """From drive recordings to the BATON benchmark. Start with `baton demo`."""
    if home:
        os.environ["BATON_HOME"] = str(home)


def build_app() -> typer.Typer:
    app = typer.Typer(
        name="baton", callback=_root, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode="markdown"
    )
    for module in pkgutil.iter_modules(__path__):
        if commands := getattr(importlib.import_module(f"{__name__}.{module.name}"), "app", None):
            app.add_typer(commands)
    return app


def main(arguments: list[str] | None = None) -> None:
    if arguments is None:
        collect_seldom()
    try:
        build_app()(arguments, prog_name="baton")
    except (BatonError, OSError) as error:
        print(f"baton: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, UsageError) else 1)
