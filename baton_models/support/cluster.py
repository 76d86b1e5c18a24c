"""Who does the work, as the environment says: BATON_WORKERS cores, or the Dask cluster at BATON_DASK_ADDRESS."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from baton_models.support.errors import BatonError, UsageError
from baton_models.support.extras import needs_extra


def workers_asked_for() -> int:
    """BATON_WORKERS, or 0 if it is not set."""
    if not (text := os.environ.get("BATON_WORKERS", "").strip() or "0").isdecimal():
        raise UsageError(f"BATON_WORKERS is a number of cores, not {text!r}")
    return int(text)


@contextmanager
def cluster_client() -> Iterator[Any]:
    """A `distributed.Client`, or None if no cluster is set."""
    if not (address := os.environ.get("BATON_DASK_ADDRESS")):
        yield None
        return
    with needs_extra("cluster"):
        from distributed import Client
    try:
        client = Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise BatonError(f"BATON_DASK_ADDRESS names {address}, where no Dask scheduler answers: {error}") from None
    with client:
        yield client
