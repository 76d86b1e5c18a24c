"""From each seed's gains to each cell's call, and from those to the verdict."""

from typing import Literal

import polars as pl

from baton_models.transfer.plan import Rule

Verdict = Literal["transfer", "no transfer", "too little data to judge"]


def call_cells(comparison: pl.DataFrame, rule: Rule) -> pl.DataFrame:
    """Per cell, rival and metric: the means over seeds, and BEATS, WORSE or INCONCLUSIVE."""

    def on_enough_seeds(holds: pl.Expr) -> pl.Expr:
        return holds.sum() >= rule.min_seeds

    call = (
        pl.when(on_enough_seeds(pl.col("low") > 0))
        .then(pl.lit("BEATS"))
        .when(on_enough_seeds(pl.col("high") < 0))
        .then(pl.lit("WORSE"))
        .otherwise(pl.lit("INCONCLUSIVE"))
    )
    return comparison.group_by("rival", "metric", "mode", "event", maintain_order=True).agg(
        pl.col("pretrained", "other", "gain").mean(),
        call=call,
        seed_spread=pl.col("other").max() - pl.col("other").min(),
        gaining_seeds=(pl.col("gain") >= rule.min_gain).sum(),
        judged=on_enough_seeds(pl.col("low").is_not_null()),
    )


def conditions(cells: pl.DataFrame, rule: Rule) -> pl.DataFrame:
    """condition, found, met. `met` is null where an engaged cell has too few events or contributors to tell."""
    rows = []
    for cell in cells.filter(rival="scratch", metric="pr_auc").iter_rows(named=True):
        name, call = f"{cell['mode']} {cell['event']}", cell["call"] if cell["judged"] else "no interval"
        if cell["mode"] == "manual":
            rows.append((f"{name} is not WORSE", call, call != "WORSE"))
        elif cell["event"] in rule.engaged_events:
            gains = f"{name} gains {rule.min_gain:g} or more on {rule.min_seeds} seeds"
            met = cell["gaining_seeds"] >= rule.min_seeds
            rows.append((gains, f"on {cell['gaining_seeds']}", None if cell["gain"] is None else met))
            rows.append((f"{name} BEATS scratch", call, call == "BEATS" if cell["judged"] else None))
    return pl.DataFrame(rows, {"condition": pl.String, "found": pl.String, "met": pl.Boolean}, orient="row")


def verdict(checked: pl.DataFrame) -> Verdict:
    """One failed condition decides. One that can't be judged is never taken as met."""
    if not checked["met"].all():
        return "no transfer"
    return "too little data to judge" if checked["met"].has_nulls() else "transfer"
