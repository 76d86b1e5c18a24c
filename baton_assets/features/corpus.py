"""Making the missing features of many routes."""

import os
from collections.abc import Collection
from functools import partial

from tqdm import tqdm

from baton_assets.corpus.feature_store import wanted_decodings
from baton_assets.features.routes import NoModel, Outcome, make_features
from baton_assets.features.settings import Settings
from baton_assets.home.folder import Home
from baton_assets.support.pool import spread


def extract_features(
    home: Home, route_ids: Collection[str], settings: Settings, kind: str
) -> tuple[list[Outcome], str | None]:
    """The routes' outcomes, and why the work could not go on, if so."""
    wanted = wanted_decodings(home)
    jobs = [wanted[one] for one in route_ids if one in wanted]
    work = partial(make_features, settings=settings, kind=kind)
    if os.environ.get("BATON_DASK_ADDRESS"):
        finished = spread(work, jobs, kind)
    else:
        # On one machine a route already keeps every core, or the GPU, busy.
        finished = map(work, tqdm(jobs, kind, unit="route", leave=False, disable=None))
    outcomes = []
    try:
        for outcome in finished:
            outcomes.append(outcome)
    except NoModel as error:
        return outcomes, f"no {kind} features: {error}"
    return outcomes, None
