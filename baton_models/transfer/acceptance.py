"""From each seed's gains to each cell's call, and from those to the verdict."""

from typing import Literal

import polars as pl
from scipy.special import stdtrit

from baton_models.transfer.plan import Rule

Verdict = Literal["transfer", "no transfer", "too little data to judge"]


def call_cells(comparison: pl.DataFrame, rule: Rule) -> pl.DataFrame:
    """Per cell, rival and metric: the means over seeds, and BEATS, WORSE or INCONCLUSIVE.

    A seed's interval covers the choice of test drivers alone. `least_gain` covers the luck of training: it is
    Student's lower bound on the mean of the seeds' gains.
    """

    def on_enough_seeds(holds: pl.Expr) -> pl.Expr:
        return holds.sum() >= rule.min_seeds

    call = (
        pl.when(on_enough_seeds(pl.col("low") > 0))
        .then(pl.lit("BEATS"))
        .when(on_enough_seeds(pl.col("high") < 0))
        .then(pl.lit("WORSE"))
        .otherwise(pl.lit("INCONCLUSIVE"))
    )
    gain, seeds = pl.col("gain"), comparison["seed"].n_unique()
    return comparison.group_by("rival", "metric", "mode", "event", maintain_order=True).agg(
        pl.col("pretrained", "other", "gain").mean(),
        least_gain=gain.mean() - stdtrit(seeds - 1, rule.seed_confidence) * gain.std() / seeds**0.5,
        call=call,
        gaining_seeds=(gain >= rule.min_gain).sum(),
        judged=on_enough_seeds(pl.col("low").is_not_null()),
    )


def conditions(cells: pl.DataFrame, rule: Rule) -> pl.DataFrame:
    """condition, rule (`published` or `Baton's`), found, met. `met` is null where an engaged cell has too little."""
    rows = []
    for cell in cells.filter(rival="scratch", metric="pr_auc").iter_rows(named=True):
        name, call, least = f"{cell['mode']} {cell['event']}", cell["call"], cell["least_gain"]
        called = call if cell["judged"] else None
        if cell["mode"] == "manual":
            rows.append((f"{name} is not WORSE", "published", called or "no interval", call != "WORSE"))
        elif cell["event"] in rule.engaged_events:
            gains = f"{name} gains {rule.min_gain:g} or more on {rule.min_seeds} seeds"
            gaining = None if cell["gain"] is None else f"on {cell['gaining_seeds']}"
            steady = f"{name} gains beyond the luck of training"
            bound = None if least is None else f"at least {least:+.3f}"
            rows += [
                (gains, "published", gaining, cell["gaining_seeds"] >= rule.min_seeds),
                (f"{name} BEATS scratch", "published", called, call == "BEATS"),
                (steady, "Baton's", bound, least is not None and least > 0),
            ]
    schema = {"condition": pl.String, "rule": pl.String, "found": pl.String, "met": pl.Boolean}
    found = pl.col("found")
    return pl.DataFrame(rows, schema, orient="row").with_columns(
        found.fill_null("too little data"), met=pl.when(found.is_not_null()).then("met")
    )


def verdict(checked: pl.DataFrame) -> Verdict:
    """One failed condition decides. One that can't be judged is never taken as met."""
    if not checked["met"].all():
        return "no transfer"
    return "too little data to judge" if checked["met"].has_nulls() else "transfer"
