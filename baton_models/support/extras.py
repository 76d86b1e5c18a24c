"""The packages that only one of Baton's extras installs."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from baton_models.support.errors import BatonError

Extra = Literal["neural", "media", "cluster", "viewer", "mf4"]


@contextmanager
def needs_extra(extra: Extra) -> Iterator[None]:
    """Around imports: a missing package becomes the line that installs it."""
    try:
        yield
    except ModuleNotFoundError as error:
        from importlib.metadata import packages_distributions, version

        # Pinned, so that pip adds to this Baton and never looks for another package of that name.
        name = min(packages_distributions().get("baton_models", ["baton"]))
        line = f'pip install "{name}[{extra}]=={version(name)}"'
        raise BatonError(f"{error.name} is missing; in Baton's environment run: {line}") from None
