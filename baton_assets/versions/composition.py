"""What a version is made of, measured from its folder alone, so that a release gives the same figures."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from pydantic import BaseModel

from baton_models.loader.features import feature_names, feature_routes
from baton_models.schema.channels import STREAMS
from baton_models.store.folder import VersionFolder
from baton_models.tables import CAMERAS

DAYLIGHT = "daylight.json"
TOP = 5
UNKNOWN = "unknown"


class Daylight(BaseModel):
    """Hours by the sun's height, over all routes. One route's figure would tell when and where it was driven."""

    day: float
    twilight: float
    night: float
    unknown: float
    """Without a GPS position and date."""


@dataclass(frozen=True)
class Imbalance:
    hours: list[float]
    """Of each contributor, largest first."""
    median_hours: float
    top_share: float
    """The share of all hours that the TOP largest contributors hold."""
    gini: float
    """0 if all gave the same, and near 1 if one gave everything."""


@dataclass(frozen=True)
class Composition:
    """Each frame has the columns name, routes, contributors, hours and share, which is of all hours."""

    routes: int
    contributors: int
    hours: float
    assisted_hours: float
    handovers: int
    takeovers: int
    coverage: pl.DataFrame
    """The routes that have each stream, camera and feature."""
    vehicle_rates: pl.DataFrame
    stacks: pl.DataFrame
    vehicle_models: pl.DataFrame
    software: pl.DataFrame
    hardware: pl.DataFrame
    imbalance: Imbalance | None
    """Null for a version that withdrawals have emptied."""
    daylight: Daylight | None
    """Null where the totals can't be known: in a copy that routes were erased from, away from its home."""


def composition(folder: VersionFolder) -> Composition:
    routes = folder.routes().sort("route_id").with_columns(hours=pl.col("duration_s") / 3600)
    stored = folder.path / DAYLIGHT
    rate = pl.col("vehicle_dynamics_hz")
    return Composition(
        routes=len(routes),
        contributors=routes["contributor_id"].n_unique(),
        hours=float(routes["hours"].sum()),
        assisted_hours=float((routes["hours"] * routes["assisted_share"]).sum()),
        handovers=int(routes["handovers"].sum()),
        takeovers=int(routes["takeovers"].sum()),
        coverage=_coverage(folder, routes),
        vehicle_rates=_shares(routes, pl.when(rate >= 50).then(pl.lit("full rate")).otherwise(pl.lit("thinned"))),
        stacks=_shares(routes, pl.col("stack")),
        vehicle_models=_shares(routes, pl.col("vehicle_model")),
        software=_shares(routes, undated()),
        hardware=_shares(routes, pl.col("device_type")),
        imbalance=_imbalance(routes),
        daylight=Daylight.model_validate_json(stored.read_bytes()) if stored.exists() else None,
    )


def undated(software: str = "software") -> pl.Expr:
    """Some forks number a build by its date, which is close to the drive's. Only the year stays."""
    year_first = r"^(20\d\d|19|2\d)\.(0?[1-9]|1[0-2])(\.?\d\d?)?\b.*"
    year_last = r"^\d\d?\.\d\d?\.(20\d\d)\b.*"
    return pl.col(software).str.replace(year_last, "${1}").str.replace(year_first, "${1}")


def _totals(routes: pl.DataFrame) -> dict[str, pl.Expr]:
    hours = pl.col("hours").sum()
    return {
        "routes": pl.len(),
        "contributors": pl.col("contributor_id").n_unique(),
        "hours": hours.round(6),
        "share": (hours / (routes["hours"].sum() or 1)).round(6),
    }


def _shares(routes: pl.DataFrame, name: pl.Expr) -> pl.DataFrame:
    grouped = routes.group_by(name.fill_null(UNKNOWN).alias("name")).agg(**_totals(routes))
    return grouped.sort("hours", "name", descending=[True, False])


def _coverage(folder: VersionFolder, routes: pl.DataFrame) -> pl.DataFrame:
    flags = ("gps", "can", "forecast", *(f"{camera}_video" for camera in CAMERAS))
    having = {name: pl.col(f"{name}_hz").is_not_null() for name in STREAMS}
    having |= {name: pl.col(f"has_{name}") for name in flags}
    for name in feature_names(folder):
        having[f"features/{name}"] = pl.col("route_id").is_in(feature_routes(folder, name))
    return pl.concat(routes.filter(has).select(name=pl.lit(name), **_totals(routes)) for name, has in having.items())


def _imbalance(routes: pl.DataFrame) -> Imbalance | None:
    hours = np.sort(routes.group_by("contributor_id").agg(pl.sum("hours"))["hours"].to_numpy())
    if not hours.sum():
        return None
    ranks = 2 * np.arange(1, len(hours) + 1) - len(hours) - 1
    return Imbalance(
        hours=hours[::-1].tolist(),
        median_hours=float(np.median(hours)),
        top_share=float(hours[-TOP:].sum() / hours.sum()),
        gini=float(ranks @ hours / (len(hours) * hours.sum())),
    )
