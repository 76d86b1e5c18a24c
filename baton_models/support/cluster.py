"""The Dask cluster that BATON_DASK_ADDRESS names."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from baton_models.support.errors import BatonError
from baton_models.support.extras import needs_extra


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
