"""The code location that `baton ui` and `dagster dev` load. It opens nothing, so it loads whatever the home holds."""

import dagster as dg

from baton_assets.defs import build_definitions
from baton_assets.home.folder import Home, home_path


@dg.definitions
def defs() -> dg.Definitions:
    return build_definitions(Home(home_path(None)))
