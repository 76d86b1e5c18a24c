"""Where a route's files lie in a fleet's folder."""

import math
from pathlib import Path

from baton_assets.recordings.simulator.plan import SEGMENT_S, Route, keyed


def segments(route: Route) -> int:
    return math.ceil(route.duration_s / SEGMENT_S)


def route_folder(route: Route, folder: Path) -> Path:
    """The folder that holds all of a route's recording."""
    group = "logs" if route.raw_log else "sample" if route.driver.numbered else route.car
    return folder / group / route.driver.device / route.name


def bundle_folder(route: Route) -> str:
    """Where its CSV files lie within that folder, in one of the authors' layouts."""
    if route.raw_log or route.driver.numbered:
        return ""
    return str(keyed("layout", *route.seed).choice([f"route_0-{segments(route) - 1}", "ACM_MM/route_1", ""]))


def source_name(route: Route) -> str:
    """The name under which the route is found, as `Source.name`."""
    return Path(route.name, bundle_folder(route)).as_posix()
