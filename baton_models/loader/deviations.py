"""Whether the windows that someone scored are the benchmark's own, so that a result never passes for what it is not."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import polars as pl

from baton_models.store.folder import VersionFolder, VersionInfo
from baton_models.store.labels import label_array, label_form
from baton_models.tables import SCHEMES


def deviations(
    folder: VersionFolder,
    info: VersionInfo,
    routes: pl.DataFrame,
    stored_windows: Callable[..., pl.DataFrame],
    windows: pl.DataFrame,
    about: Mapping[str, Any],
) -> dict[str, bool]:
    """`subset` unless `windows` are a whole part under some scheme, and `own_labels` if a label has been changed.

    `routes` and `stored_windows` are the benchmark's `routes` and `windows`.
    """
    if windows.is_empty():
        return {"subset": True}
    part, splits = about["part"], folder.splits()
    scored = windows.filter(part=part) if part else windows
    usable = [scheme for scheme in SCHEMES if part and scheme not in info.unusable_schemes]
    parts = {scheme: set(splits.filter(scheme=scheme, part=part)["route_id"]) for scheme in usable}
    # Windows don't say which scheme they came from, so the smallest part that holds their routes stands for it.
    holding = [scheme for scheme, held in parts.items() if held >= set(scored["route_id"])]
    scheme = min(holding, key=lambda scheme: len(parts[scheme]), default=None)
    horizon, sampling = about.get("horizon_s", 3), about.get("sampling", "sampled")
    multilabel = label_form(windows) == "multilabel"
    whole = stored_windows(about["task"], part if scheme else None, horizon, scheme, sampling, multilabel=multilabel)
    given, stored = (
        one.join(other, on="window_id", how="semi").sort("window_id")
        for one, other in ((scored, whole), (whole, scored))
    )
    wanted = parts[scheme] if scheme else set(folder.routes()["route_id"])
    found = {
        "subset": len(given) < len(whole) or not wanted <= set(routes["route_id"]),
        "own_labels": not np.array_equal(label_array(given), label_array(stored)),
    }
    return {name: True for name, holds in found.items() if holds}
