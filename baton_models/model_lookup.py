"""How a model's name finds it.

A model is a module of `baton_models.baselines` with a `MODEL`, an entry point in the group `baton.models`, or any
`package.module:name`. It is imported only when asked for, so listing the names needs no torch.
"""

import importlib.metadata
import pkgutil
import sys
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from baton_models.support.errors import BatonError, UsageError
from baton_models.support.extras import needs_extra

ENTRY_POINTS = "baton.models"


class Declaration:
    """The part of a `Model` that says which runs it accepts."""

    tasks: tuple[str, ...]
    inputs: str | None
    needs: Callable[[Any], tuple[str, ...]]
    options: Mapping[str, Any]


def baseline_names() -> list[str]:
    return sorted(module.name for module in pkgutil.iter_modules([str(Path(__file__).with_name("baselines"))]))


def model_names() -> list[str]:
    return sorted({*baseline_names(), *importlib.metadata.entry_points(group=ENTRY_POINTS).names})


def find_declaration(name: str) -> Declaration:
    target = _target(name)
    try:
        with needs_extra("neural") if name in baseline_names() else nullcontext():
            model = pkgutil.resolve_name(target)
    except ModuleNotFoundError as error:
        raise UsageError(f"model {name} needs the module {error.name}: it is not installed or here") from None
    except (AttributeError, ValueError) as error:
        if isinstance(error, BatonError):
            raise
        raise UsageError(f"model {name} can't be loaded: {error}") from None
    if not isinstance(model, Declaration):
        raise UsageError(f"{target} is a {type(model).__name__}, not a baton_models.Model")
    return model


def model_module(name: str) -> str:
    return _target(name).partition(":")[0]


def _target(name: str) -> str:
    if name in baseline_names():
        return f"baton_models.baselines.{name}:MODEL"
    if ":" in name:
        # `python` finds a module in the working directory, and people expect the same of a command.
        if str(Path.cwd()) not in sys.path:
            sys.path.append(str(Path.cwd()))
        return name
    for entry_point in importlib.metadata.entry_points(group=ENTRY_POINTS, name=name):
        return entry_point.value
    raise UsageError(f"unknown model {name!r}; choose from {', '.join(model_names())}, or give package.module:name")
