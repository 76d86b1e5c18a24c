"""The packages that only one of Baton's extras installs."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from baton_models.errors import BatonError

Extra = Literal["neural", "media", "cluster", "viewer"]


@contextmanager
def needs_extra(extra: Extra) -> Iterator[None]:
    """Around imports: a missing package becomes the line that installs it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise BatonError(f'{error.name} is missing; in Baton\'s folder run: pip install ".[{extra}]"') from None
