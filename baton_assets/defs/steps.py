"""What every asset and op does around its own work, however it was started.

    @dg.asset(...)
    @step("model")
    def name(context: dg.AssetExecutionContext, home: Home, request: Request) -> ...

It settles the home first, gets its request from the run's config, and fails with a cause that names nobody.
"""

import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, TypeVar

import dagster as dg

from baton_assets.defs.run_config import RequestForm
from baton_assets.defs.scrubbing import scrubbed
from baton_assets.home.folder import Home
from baton_assets.withdrawal.finishing import finish_withdrawals
from baton_models.support.errors import BatonError

Result = TypeVar("Result")

FORMS: dict[str, RequestForm] = {}
"""By the step's name, for each step that takes a request."""
_FAULTS_TOLD = 20


class Incomplete(BatonError):
    """Raise it once all the rest is done and reported. The run fails, and a command still gets its reply."""

    def __init__(self, faults: Sequence[str]) -> None:
        more = [f"and {len(faults) - _FAULTS_TOLD} more"] if len(faults) > _FAULTS_TOLD else []
        super().__init__("\n  ".join(["the rest is done, but:", *faults[:_FAULTS_TOLD], *more]))


@dataclass
class Call:
    """What a command and its run tell each other in memory, because it may hold a path, a name or a key."""

    request: object = None
    secrets: list[str] = field(default_factory=list)
    reply: Any = None
    error: Exception | None = None


_CALL: ContextVar[Call | None] = ContextVar("call", default=None)
"""None in a run from the UI or the daemon."""


@contextmanager
def calling(call: Call) -> Iterator[None]:
    token = _CALL.set(call)
    try:
        yield
    finally:
        _CALL.reset(token)


def reply(result: Result) -> Result:
    """Hand the result to the command that started this run, if one did."""
    if call := _CALL.get():
        call.reply = result
    return result


def step(*public: str, **defaults: object) -> Callable[[Callable[..., Any]], Callable[..., Iterator[Any]]]:
    """`public` names the request's fields of text that Dagster may store. `defaults` are the UI's own."""

    def decorate(work: Callable[..., Any]) -> Callable[..., Iterator[Any]]:
        types = inspect.get_annotations(work)
        form = RequestForm(types["request"], public, defaults) if "request" in types else None
        if form:
            FORMS[work.__name__] = form

        def run(context: Any, home: Home, config: Any) -> Iterator[Any]:
            call = _CALL.get() or Call()
            with scrubbed(home, call.secrets, quiet=_CALL.get() is not None):
                try:
                    given = form and isinstance(call.request, form.request_type)
                    request = [call.request if given else form.request(config)] if form else []
                    finish_withdrawals(home)
                    made = work(context, home, *request)
                    yield from made if isinstance(made, Iterator) else [] if made is None else [made]
                except Exception as error:
                    call.error = error
                    raise

        def run_without_config(context: Any, home: Home) -> Iterator[Any]:
            yield from run(context, home, None)

        # Dagster reads from these what the step needs.
        shown: Callable[..., Iterator[Any]] = run if form else run_without_config
        shown.__annotations__ = {"context": types["context"], "home": dg.ResourceParam[Home]}
        shown.__annotations__ |= {"config": form.config_type} if form else {}
        shown.__name__, shown.__doc__ = work.__name__, work.__doc__
        return shown

    return decorate
