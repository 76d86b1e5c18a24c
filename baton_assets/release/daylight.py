"""Day and night by solar time. Positions and dates are read inside the home, and only totals leave it."""

import json
from collections import Counter
from collections.abc import Iterable
from datetime import datetime, timedelta

import numpy as np
import polars as pl
from astral import Observer
from astral.sun import elevation

from baton_assets.corpus.revision import Revision
from baton_assets.release.composition import DAYLIGHT, Daylight
from baton_models.files import read_table, write_text
from baton_models.folder import VersionFolder

SUNSET_DEG, DUSK_DEG = -0.833, -6.0
"""The height of the sun's centre at sunset, and at the end of civil twilight."""
STEP_S = 60


def light_seconds(stretches: pl.DataFrame, gps: pl.DataFrame, started_at: datetime | None) -> dict[str, float]:
    """A route's seconds of day, twilight and night, judged once a minute at the next fix."""
    seconds: dict[str, float] = dict.fromkeys(Daylight.model_fields, 0.0)
    for start_s, end_s in stretches.select("start_s", "end_s").rows():
        if started_at is None or gps.is_empty():
            seconds["unknown"] += end_s - start_s
            continue
        edges = np.append(np.arange(start_s, end_s, STEP_S), end_s)
        middles = (edges[1:] + edges[:-1]) / 2
        fixes = gps[np.searchsorted(gps["time_s"].to_numpy(), middles).clip(max=len(gps) - 1)]
        for time_s, length_s, place in zip(middles, np.diff(edges), fixes["latitude", "longitude"].rows(), strict=True):
            height = elevation(Observer(*place), started_at + timedelta(seconds=time_s), with_refraction=False)
            seconds["day" if height > SUNSET_DEG else "twilight" if height > DUSK_DEG else "night"] += float(length_s)
    return seconds


def write_daylight(folder: VersionFolder, routes: Iterable[Revision]) -> None:
    """Call it inside `home.writing()` or `home.erasing()`."""
    seconds: Counter[str] = Counter()
    for route in routes:
        seconds.update(_remembered(route))
    totals = Daylight(**{name: round(seconds[name] / 3600, 2) for name in Daylight.model_fields})
    write_text(folder.path / DAYLIGHT, totals.model_dump_json(indent=2) + "\n")


def _remembered(route: Revision) -> dict[str, float]:
    memo = route.path / "derived" / f"daylight-{route.recipe.signals.digest()}.json"
    if not memo.exists():
        gps = read_table(route.file("gps"), ["time_s", "latitude", "longitude"])
        seconds = light_seconds(read_table(route.file("stretches")), gps, route.facts.decoded.started_at)
        write_text(memo, json.dumps(seconds))
    return json.loads(memo.read_bytes())
