"""What a command and its run tell each other in memory, because it may hold a path, an address or a key."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

import dagster as dg

from baton_models.support.errors import BatonError

if TYPE_CHECKING:
    from baton_assets.defs.launch import Launcher

Result = TypeVar("Result")


@dataclass
class _Call:
    request: Any
    result: Any = None
    error: Exception | None = None


_CALL: ContextVar[_Call | None] = ContextVar("call", default=None)
"""None in a run from the UI."""


def call(
    launcher: "Launcher", job: str, version: str | None, request: object, tags: Mapping[str, str] | None = None
) -> Any:
    """Run a job whose assets use `serve`, and give the last one's result or raise its error."""
    made = _Call(request)
    token = _CALL.set(made)
    try:
        with suppress(dg.Failure):
            launcher.run(job, version, tags=tags)
    finally:
        _CALL.reset(token)
    if made.error:
        raise made.error
    return made.result


def reply(result: Result) -> Result:
    """In an asset: hand the result to the command that called, if one did."""
    if made := _CALL.get():
        made.result = result
    return result


def serve(work: Callable[[Any], Result], from_config: Callable[[], object], command: str) -> Result:
    """In an asset: do the work for the command's request, or for the run config's. Dagster hears no error's cause."""
    made = _CALL.get()
    try:
        result = work(made.request if made else from_config())
    except (BatonError, OSError) as error:
        if made:
            made.error = error
    else:
        return reply(result)
    raise dg.Failure(f"The cause may name a file or an address, so only `baton {command}` prints it.")
