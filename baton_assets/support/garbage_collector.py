"""Python's garbage collector, set for a process that imports much and lives for one job."""

import atexit
import gc


def collect_seldom() -> None:
    """By default it takes a sixth of the imports' time, and then half a second at exit."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
