"""How much of a version's windows its features cover, by class and by day and night."""

import polars as pl

from baton_assets.corpus.decoded_route import DecodedRoute
from baton_assets.features.audit import null_share, sampled_windows
from baton_assets.home.folder import Home
from baton_assets.home.versions import read_plan, require_published
from baton_assets.protocol.sun import light
from baton_models.loader.features import feature_names
from baton_models.store.folder import VersionFolder
from baton_models.support.files import read_table

_GROUPS = ["feature", "task", "class", "light"]
_SUMS = {**dict.fromkeys(_GROUPS, pl.String), "windows": pl.Int64, "covered": pl.Float64, "all_windows": pl.Int64}


def feature_coverage(home: Home, version: str) -> pl.DataFrame:
    """Per feature, task, class and light: the windows on routes that have the feature, the share of their steps that
    it covers, and the windows on all routes."""
    require_published(home, version)
    folder, parts = VersionFolder(home.versions / version), [pl.DataFrame(schema=_SUMS)]
    with home.writing():
        plan, names = read_plan(home, version), feature_names(folder)
        assert plan is not None
        for route in (DecodedRoute(home, member, plan.recipe) for member in plan.members):
            label = pl.col("label").replace_strict({0: "negative", 1: "positive"}, return_dtype=pl.String)
            transitions = sampled_windows(folder, route.route_id).select("task", label.alias("class"), "end_s")
            actions = read_table(folder.file("action_windows", route.route_id), ["label", "end_s"])
            windows = pl.concat(
                [transitions, actions.select(pl.lit("action").alias("task"), pl.col("label").alias("class"), "end_s")]
            )
            end_s = windows["end_s"].to_numpy()
            windows = windows.with_columns(
                light=pl.Series(
                    light(read_table(route.file("gps")), route.facts.decoded.started_at, end_s), dtype=pl.String
                )
            )
            for name in names:
                file = folder.file(f"features/{name}", route.route_id)
                covered = 1 - null_share(name, read_table(file), end_s, plan.recipe) if file.exists() else None
                rows = windows.with_columns(feature=pl.lit(name), covered=pl.lit(covered, pl.Float64)).group_by(_GROUPS)
                parts.append(rows.agg(windows=pl.count("covered"), covered=pl.sum("covered"), all_windows=pl.len()))
    sums = pl.concat(parts, how="vertical_relaxed").group_by(_GROUPS).sum().sort(_GROUPS)
    return sums.with_columns((pl.col("covered") / pl.col("windows")).round(4).fill_nan(None))
