"""The packages that only the `media` extra installs."""

from collections.abc import Iterator
from contextlib import contextmanager

from baton_models.errors import BatonError


@contextmanager
def needs_media() -> Iterator[None]:
    """Around imports: a missing package becomes the line that installs it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise BatonError(f'{error.name} is missing; in Baton\'s folder run: pip install ".[media]"') from None
