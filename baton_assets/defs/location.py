"""The code location that `baton ui` and `dagster dev` load."""

import dagster as dg

from baton_assets.defs import build_definitions
from baton_assets.home.folder import Home, home_path


@dg.definitions
def defs() -> dg.Definitions:
    return build_definitions(Home.open(home_path(None)))
