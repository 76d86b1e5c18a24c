"""Dagster's view of a home. Each module here that defines `definitions(home)` adds to it."""

import importlib
import pkgutil
import warnings

import dagster as dg

from baton_assets.home.folder import Home

for _category in (dg.PreviewWarning, dg.BetaWarning):
    warnings.filterwarnings("ignore", category=_category)

QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}
"""Run config. The UI shows every event, and on the terminal they would bury results and receipts."""


def build_definitions(home: Home) -> dg.Definitions:
    names = [module.name for module in pkgutil.iter_modules(__path__) if module.name != "location"]
    modules = [importlib.import_module(f"{__name__}.{name}") for name in names]
    parts = [module.definitions(home) for module in modules if hasattr(module, "definitions")]
    # Steps share one process: each spreads its own work over the cores, and a process a step costs seconds.
    return dg.Definitions.merge(dg.Definitions(resources={"home": home}, executor=dg.in_process_executor), *parts)
