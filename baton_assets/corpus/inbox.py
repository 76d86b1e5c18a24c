"""The inbox: recordings dropped there are taken in on a schedule, unless they have been withdrawn."""

import time

from baton_assets.corpus.intake import Intake, register
from baton_assets.home.folder import Home
from baton_assets.recordings.discovery import find
from baton_models.support.errors import UsageError

QUIET_S = 30
"""A route is still arriving until none of its files has changed for this long."""


def take_in(home: Home) -> Intake:
    """Register the routes that have arrived whole. The caller settles the home, which erases the withdrawn ones."""
    now, whole = time.time_ns(), Intake()
    # A file dated in the future comes from a wrong clock, not from a copy under way.
    quiet = [new for new in find(home.inbox) if all(abs(now - file.mtime_ns) > QUIET_S * 1e9 for file in new.copies)]
    # The home's own kind goes first and apart, so that a drive of the other kind is refused alone.
    for simulated in (home.simulated, not home.simulated):
        sources = [source for source in quiet if source.simulated == simulated]
        try:
            intake = register(home, sources)
        except UsageError as error:
            whole.refused += [str(error)] * len(sources)
            continue
        whole.route_ids += intake.route_ids
        whole.withdrawn += intake.withdrawn
        whole.told += intake.told
    return whole
