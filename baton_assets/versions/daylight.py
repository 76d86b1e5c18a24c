"""Day and night by solar time. Positions and dates are read inside the home, and only totals leave it."""

import json
from collections import Counter
from collections.abc import Iterable
from datetime import datetime

import numpy as np
import polars as pl

from baton_assets.corpus.decoded_route import DecodedRoute, is_written
from baton_assets.protocol.sun import light
from baton_assets.versions.composition import DAYLIGHT, Daylight
from baton_models.store.folder import VersionFolder
from baton_models.support.files import read_table, write_text

STEP_S = 60


def light_seconds(stretches: pl.DataFrame, gps: pl.DataFrame, started_at: datetime | None) -> dict[str, float]:
    """A route's seconds of day, twilight and night, judged once a minute."""
    seconds: dict[str, float] = dict.fromkeys(Daylight.model_fields, 0.0)
    for start_s, end_s in stretches.select("start_s", "end_s").rows():
        edges = np.append(np.arange(start_s, end_s, STEP_S), end_s)
        lights = light(gps, started_at, (edges[1:] + edges[:-1]) / 2)
        for name in seconds:
            seconds[name] += float(np.diff(edges)[lights == name].sum())
    return seconds


def write_daylight(folder: VersionFolder, routes: Iterable[DecodedRoute]) -> None:
    """Call it inside `home.writing()` or `home.erasing()`."""
    seconds: Counter[str] = Counter()
    for route in routes:
        seconds.update(_remembered(route))
    totals = Daylight(**{name: round(seconds[name] / 3600, 2) for name in Daylight.model_fields})
    write_text(folder.path / DAYLIGHT, totals.model_dump_json(indent=2) + "\n")


def _remembered(route: DecodedRoute) -> dict[str, float]:
    memo = route.path / "derived" / f"daylight-{route.recipe.signals.digest()}.json"
    if not is_written(memo):
        gps = read_table(route.file("gps"), ["time_s", "latitude", "longitude"])
        seconds = light_seconds(read_table(route.file("stretches")), gps, route.facts.decoded.started_at)
        write_text(memo, json.dumps(seconds))
    return json.loads(memo.read_bytes())
