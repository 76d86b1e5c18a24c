"""How much of this machine a fit may use."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

import polars as pl

from baton_models.support.errors import UsageError


@dataclass(frozen=True)
class Share:
    cores: int
    gpu: bool = True
    """Whether a GPU may be used, if there is one."""


_given: ContextVar[Share | None] = ContextVar("share", default=None)


def share() -> Share:
    """The whole machine, or BATON_WORKERS of its cores, unless the caller is inside `limited_to`."""
    return _given.get() or Share(workers_asked_for() or pl.thread_pool_size())


def workers_asked_for() -> int:
    """BATON_WORKERS, or 0 if it is not set."""
    if not (text := os.environ.get("BATON_WORKERS", "").strip() or "0").isdecimal():
        raise UsageError(f"BATON_WORKERS is a number of cores, not {text!r}")
    return int(text)


@contextmanager
def limited_to(given: Share) -> Iterator[None]:
    token = _given.set(given)
    try:
        yield
    finally:
        _given.reset(token)
