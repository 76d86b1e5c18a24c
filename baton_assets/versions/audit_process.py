"""A second process for the audit. Its libraries take seconds to import, which it does while a version is built."""

import importlib
import sys
from collections.abc import Callable
from concurrent.futures import Executor
from functools import partial
from typing import TypeVar

import loky

from baton_assets.support.garbage_collector import collect_seldom
from baton_assets.support.pool import cores, result_of

Result = TypeVar("Result")

_LIBRARIES = ("great_expectations", "xgboost", "baton_assets.protocol.audit.probes")


def prepare() -> None:
    if _is_worth_it():
        _process().submit(_load)


def begin(work: Callable[..., Result], *arguments: object) -> Callable[[], Result]:
    """Start the work there, and give the call that waits for its result."""
    if not _is_worth_it():
        return partial(work, *arguments)
    return partial(result_of, _process().submit(work, *arguments))


def _is_worth_it() -> bool:
    return cores() > 1 and _LIBRARIES[0] not in sys.modules


def _process() -> Executor:
    # With the time-out, it ends by itself after a command that was killed.
    return loky.get_reusable_executor(1, timeout=10, initializer=collect_seldom)


def _load() -> None:
    for name in _LIBRARIES:
        importlib.import_module(name)
