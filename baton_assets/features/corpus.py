"""Making the missing features of many routes."""

import asyncio
import os
from collections.abc import Collection
from dataclasses import replace
from functools import partial

from tqdm import tqdm

from baton_assets.corpus.feature_store import wanted_decodings
from baton_assets.features.routes import NoModel, Outcome, make_features
from baton_assets.features.settings import Settings, default_encoder
from baton_assets.home.folder import Home
from baton_assets.support.pool import spread
from baton_models.support.cluster import cluster_client
from baton_models.support.machine import torch_has_gpu


def extract_features(
    home: Home, route_ids: Collection[str], settings: Settings, kind: str
) -> tuple[list[Outcome], str | None]:
    """The routes' outcomes, and why the work could not go on, if so."""
    wanted = wanted_decodings(home)
    jobs = [wanted[one] for one in route_ids if one in wanted]
    if os.environ.get("BATON_DASK_ADDRESS"):
        # Chosen once: else each route's encoder would depend on the worker that it fell to.
        with_gpu = _workers_with_gpu() if kind == "video" else []
        settings = replace(settings, encoder=settings.encoder or default_encoder(bool(with_gpu)))
        finished = spread(partial(make_features, settings=settings, kind=kind), jobs, kind, workers=with_gpu or None)
    else:
        work = partial(make_features, settings=settings, kind=kind)
        # On one machine a route already keeps every core, or the GPU, busy.
        finished = map(work, tqdm(jobs, kind, unit="route", leave=False, disable=None))
    outcomes = []
    try:
        for outcome in finished:
            outcomes.append(outcome)
    except NoModel as error:
        return outcomes, f"no {kind} features: {error}"
    return outcomes, None


def encodes_on_gpu() -> bool:
    """On the cluster if one is set, and else on this machine."""
    return bool(_workers_with_gpu()) if os.environ.get("BATON_DASK_ADDRESS") else torch_has_gpu()


def _workers_with_gpu() -> list[str]:
    with cluster_client() as client:
        # In a thread, so that the worker goes on answering while it imports torch.
        return [address for address, seen in client.run(asyncio.to_thread, torch_has_gpu).items() if seen]
