"""Dagster's view of a home."""

import importlib
import pkgutil
import warnings

import dagster as dg

from baton_assets.defs import assets
from baton_assets.defs.liveness import home_resource
from baton_assets.home.folder import Home

for _category in (dg.PreviewWarning, dg.BetaWarning):
    warnings.filterwarnings("ignore", category=_category)

_UPSTREAM_FIRST = ("routes", "corpus", "changes", "features", "version_features", "versions", "studies", "models")


def build_definitions(home: Home, job: str | None = None) -> dg.Definitions:
    """All of them, or just enough to run one job, which spares a command the other modules' imports."""
    names = dict.fromkeys([*_UPSTREAM_FIRST, *(module.name for module in pkgutil.iter_modules(assets.__path__))])
    # Steps share one process: each spreads its own work over the cores, and a process a step costs seconds.
    parts = [dg.Definitions(resources={"home": home_resource(home)}, executor=dg.in_process_executor)]
    for name in (*(f"{assets.__name__}.{name}" for name in names), f"{__name__}.automation"):
        parts.append(importlib.import_module(name).definitions(home))
        if any(one.name == job for one in parts[-1].jobs or ()):
            break
    return dg.Definitions.merge(*parts)
